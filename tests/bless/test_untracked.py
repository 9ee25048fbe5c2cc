import subprocess

TEST = "import book\ndef test_it(wickra): wickra.verify({'sharpe': book.SHARPE})"
ADVICE = "`git commit -a` would miss the new files, so first: git add test_it.frozen"


def test_a_bless_names_what_a_commit_would_leave_out(project, need):
    def git(*arguments):
        subprocess.run([need("git"), *arguments], cwd=project.path, check=True, capture_output=True)

    def bless(sharpe):
        project.write("book.py", f"SHARPE = {sharpe}")
        result = project.bless()
        assert result.ret == 0
        return result.stdout

    project.write("test_it.py", TEST)
    bless("1.5").no_fnmatch_line("*git *")
    git("init")
    git("add", "test_it.frozen")
    bless("2.25").fnmatch_lines(["wrote test_it.frozen/code/*", ADVICE])

    git("add", "test_it.frozen")
    project.write(".gitignore", "code/\n")
    output = bless("3.125")
    output.fnmatch_lines(["git ignores test_it.frozen/code/*.json, which other checkouts need*"])
    output.no_fnmatch_line(ADVICE)
