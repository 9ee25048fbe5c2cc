"""The record of a backtest's code. Users commit it, so its fields and digests must not change."""

from functools import cached_property
from hashlib import sha256
from typing import TypeAlias

import msgspec

# {posix path from the project's root: {unit: digest}}
Modules: TypeAlias = dict[str, dict[str, str]]

# Units that have no name in the source.
IMPORTS = "(imports)"
MODULE_LEVEL = "(module level)"
ORDER = "(order of statements)"
WHOLE_FILE = "(file)"

UNIT_DIGEST_LENGTH = 12
_CODE_DIGEST_LENGTH = 20


class Code(msgspec.Struct, frozen=True, dict=True, omit_defaults=True):
    """Records share their dicts, so treat them as read-only."""

    # Such as "3.12". None for a command, whose interpreter and packages are not known.
    python: str | None
    packages: dict[str, str]
    modules: Modules
    # The case's own test and fixtures. They are kept apart so that cases can share the rest.
    tests: Modules = {}

    def to_bytes(self) -> bytes:
        """JSON with a line per unit. Equal records give equal bytes."""
        return msgspec.json.format(msgspec.json.encode(self, order="deterministic")) + b"\n"

    @cached_property
    def digest(self) -> str:
        # Built on the shared part's digest, which is computed once for all its cases.
        content = (self.shared.digest, self.tests) if self.tests else self
        text = msgspec.json.encode(content, order="sorted")
        return sha256(text).hexdigest()[:_CODE_DIGEST_LENGTH]

    @cached_property
    def shared(self) -> "Code":
        """This record without `tests`."""
        return Code(self.python, self.packages, self.modules) if self.tests else self

    def with_tests(self, tests: Modules) -> "Code":
        """The inverse of `shared`."""
        code = Code(self.python, self.packages, self.modules, tests)
        vars(code)["shared"] = self.shared
        return code
