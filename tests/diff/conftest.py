import json
import textwrap

import pytest
from click.testing import CliRunner

from pytest_wickra.cli import main


class Desk:
    """A folder with files to compare, and the command."""

    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        if not isinstance(content, str):
            content = json.dumps(content)
        (self.path / name).write_bytes(textwrap.dedent(content).lstrip("\n").encode())
        return name

    def run(self, *args, code):
        done = CliRunner().invoke(main, ["diff", *map(str, args)], catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done.output

    def json(self, *args, code=1):
        return json.loads(self.run(*args, "--format", "json", code=code))


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Desk(tmp_path)
