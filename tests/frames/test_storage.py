"""A small frame is text, and a large one a Parquet file that is part of its case."""

import io
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

LARGE = "def test_it(wickra): wickra.verify({'w': wide() + LATER, 'pnl': 1.5})"
ENGINE = "import numpy as np, pandas as pd\nreturn {'w': pd.DataFrame(np.eye(120) * capital)}"


def test_a_small_frame_has_a_row_to_a_line(desk):
    desk.freeze("def test_it(wickra): wickra.verify({'books': [BOOK]})")
    lines = [line.strip() for line in desk.files()["test_it.json"].decode().splitlines()]
    assert {'["2024-01-30",51.5,1],', '{"kind":"float","name":"a"},'} <= set(lines)
    assert not desk.parquets()


def test_a_large_frame_is_a_parquet_file_that_any_reader_opens(desk):
    desk.freeze(LARGE)
    (file,), files = desk.parquets(), desk.files()
    assert pq.ParquetFile(file).read().shape == (300, 41)
    assert len(files["test_it.json"]) < 12_000
    desk.bless().stdout.fnmatch_lines(["0 blessed, 1 unchanged"])
    assert desk.files() == files


def test_the_values_count_and_not_the_bytes_of_the_file(desk):
    desk.freeze(LARGE)
    (file,) = desk.parquets()
    pq.write_table(pq.ParquetFile(io.BytesIO(file.read_bytes())).read(), file, compression="gzip")
    files = desk.files()
    desk.run().assert_outcomes(passed=1)
    assert desk.bless().ret == 0
    assert desk.files() == files


def other_values(data):
    table, file = pq.ParquetFile(io.BytesIO(data)).read(), io.BytesIO()
    pq.write_table(table.set_column(4, "S3", table["S4"]), file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (None, "is missing"),
        (lambda data: data[:5000], "is damaged"),
        (lambda data: data[:5000] + bytes(8) + data[5008:], "is damaged"),
        (other_values, "is damaged"),
        (
            lambda _: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
            "is a Git LFS pointer",
        ),
    ],
)
def test_a_file_that_is_not_whole_fails_its_case_until_a_bless(desk, spoil, words):
    desk.freeze(LARGE)
    (file,), files = desk.parquets(), desk.files()
    file.write_bytes(spoil(file.read_bytes())) if spoil else file.unlink()
    output = desk.run().stdout
    output.fnmatch_lines([f"*{file.name} {words}*", "*1 failed*"])
    assert ("To accept it" in output.str()) == ("LFS" not in words)
    assert desk.bless().ret == 0
    assert desk.files() == files


def test_a_change_is_told_from_the_summary_when_the_file_is_missing(desk):
    desk.freeze(LARGE)
    desk.parquets()[0].unlink()
    desk.later()
    desk.run().stdout.fnmatch_lines(["*is missing*", "*w: 40 of 40 columns*by at least 1*"])


@pytest.mark.parametrize("flags", [(), ("-n1",)])
@pytest.mark.slow
def test_a_bless_replaces_the_file_and_a_small_result_drops_it(desk, flags):
    desk.freeze(LARGE)
    before = desk.parquets()
    desk.later()
    assert desk.bless(*flags).ret == 0
    assert len(desk.parquets()) == 1
    assert desk.parquets() != before
    desk.run().assert_outcomes(passed=1)
    desk.freeze("def test_it(wickra): wickra.verify(1.5)")
    assert not desk.parquets()


def test_a_bless_that_cannot_write_leaves_the_case_whole(desk):
    desk.freeze(LARGE)
    files = desk.files()
    (desk.folder / "test_it.json").chmod(0o444)
    desk.later()
    assert desk.bless().ret == 1
    assert desk.files() == files


def test_nothing_is_written_for_a_test_that_fails(desk):
    desk.write(LARGE + "; assert False")
    assert desk.bless().ret == 1
    assert not desk.parquets()


def test_the_file_follows_a_rename_and_goes_with_its_case(desk):
    other = "\ndef test_other(wickra): wickra.verify(1.5)"
    desk.freeze(LARGE + other)
    desk.project.write("test_it.frozen/mine.parquet", "not ours")
    desk.freeze(LARGE.replace("test_it", "test_renamed") + other)
    assert [path.name.split(".")[0] for path in desk.parquets()] == ["mine", "test_renamed"]
    desk.run().assert_outcomes(passed=2)
    desk.write(other)
    assert desk.run("--wickra-prune").ret == 0
    assert set(desk.files()) == {"mine.parquet", "test_other.json"}


def test_a_variant_has_its_own_file_while_it_needs_one(desk):
    desk.freeze(LARGE)
    plain = desk.files()
    desk.later()
    assert desk.bless("--wickra-variant=new").ret == 0
    assert len(desk.parquets()) == 2
    desk.run("--wickra-variant=new").assert_outcomes(passed=1)
    (desk.project.path / "later").unlink()
    assert desk.bless("--wickra-variant=new").ret == 0
    assert desk.files() == plain


def test_compact_keeps_no_file_and_is_still_red(desk):
    desk.freeze(LARGE.replace("})", "}, freeze='compact')"))
    assert not desk.parquets()
    desk.run().assert_outcomes(passed=1)
    desk.later()
    desk.run().assert_outcomes(failed=1)


def test_a_row_that_was_edited_by_hand_is_red(desk):
    desk.freeze("def test_it(wickra): wickra.verify(BOOK)")
    text = desk.files()["test_it.json"]
    for edit in (b"51.25,1]", b'"x",1]', b"51.5]"):
        (desk.folder / "test_it.json").write_bytes(text.replace(b"51.5,1]", edit))
        desk.run().stdout.fnmatch_lines(["*edited by hand*", "*1 failed*"])


@pytest.mark.slow
def test_a_suite_keeps_its_files_through_store_renames_and_prune(project):
    def parquets():
        return [path.name.split(".")[0] for path in sorted(project.path.glob("cases/*/*.parquet"))]

    project.use_engine(ENGINE)
    project.freeze(project.case("one"), project.case("two", capital=5))
    for storage in ("files", "inline"):
        assert project.cli("store", "--suite", project.suite, "--to", storage).returncode == 0
        project.run().assert_outcomes(passed=2, warnings=0)
    project.edit(lambda case: case.update(id="first"))
    project.run().assert_outcomes(passed=2)
    assert project.bless().ret == 0
    assert parquets() == ["one", "two"]
    project.write_suite(project.cases()["first"])
    assert project.run("--wickra-prune").ret == 0
    assert parquets() == ["one"]
    project.run().assert_outcomes(passed=1)


def test_what_pandas_2_has_frozen_passes_with_the_same_digests(project):
    """These files also fix the recipes of the form, so they are never blessed again."""
    shutil.copytree(Path(__file__).parent / "pandas-2", project.path, dirs_exist_ok=True)
    result = project.run()
    result.assert_outcomes(passed=3)
    result.stdout.no_fnmatch_line("*not byte-exact*")
