import json
import subprocess

import pytest
from click.testing import CliRunner

from pytest_wickra.cli.review import review


class Repo:
    """The `project`, under git."""

    def __init__(self, project):
        self.project, self.path, self.write = project, project.path, project.write
        self.git("init", "-q", "-b", "main")
        self.write(".gitignore", "__pycache__\n.pytest_cache\nstdout\nstderr\n")

    def git(self, *args):
        identity = "-c", "user.name=A", "-c", "user.email=a@example.com"
        done = subprocess.run(["git", *identity, *args], capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "More", "--allow-empty")

    def replace(self, name, old, new):
        text = (self.path / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def bless(self, *args):
        result = self.project.bless(*args)
        assert result.ret == 0, result.stdout.str()

    def text(self, *args, exit_code=0):
        result = CliRunner().invoke(review, args, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    def review(self, *args):
        return json.loads(self.text(*args, "--format=json"))

    def ids(self, *args):
        """By list, without the empty ones."""
        lists = ((key, each) for key, each in self.review(*args).items() if type(each) is list)
        return {key: [entry["id"] for entry in each] for key, each in lists if each}

    def weakened(self):
        return [f"{each['id']}: {each['text']}" for each in self.review()["weakened"]]


@pytest.fixture
def repo(project, need, monkeypatch):
    need("git")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return Repo(project)
