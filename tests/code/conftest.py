import sys
from importlib import import_module, invalidate_caches
from textwrap import dedent

import pytest

from pytest_wickra.code import CodeReader, code_changes


class Repo:
    """A user's project, whose root is on the import path."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        invalidate_caches()

    def edit(self, name, old, new):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        self.write({name: text.replace(old, new).encode()})

    def forget(self):
        for name, module in list(sys.modules.items()):
            attributes = getattr(module, "__dict__", {})
            place = attributes.get("__file__") or attributes.get("__path__")
            if str(self.root.parent) in str(place).replace("\\\\", "\\"):
                del sys.modules[name]

    def load(self, module):
        self.forget()
        return import_module(module)

    def reader(self):
        return CodeReader(self.root)

    def code(self, module="adapter", **options):
        return self.reader().of_function(self.load(module).engine, **options)

    @staticmethod
    def changes(old, new):
        return [(change.verb, change.name, change.unit) for change in code_changes(old, new)]


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repo = Repo(tmp_path / "project")
    repo.root.mkdir()
    monkeypatch.setattr(sys, "path", [str(repo.root), *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield repo
    repo.forget()
