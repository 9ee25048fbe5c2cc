"""A JSON file with the position of each part, so that errors have lines and edits change little."""

import codecs
import json
import re
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from pytest_wickra.errors import SuiteError, TooLargeError
from pytest_wickra.report.snapshot import has_frames
from pytest_wickra.support.files import LFS_POINTER, atomic_write, shown_path
from pytest_wickra.support.json_text import MAX_DEPTH, load_json, locate_syntax_error

MAX_FILE_BYTES = 2**30
# Splits an object, and leaves its values as text.
MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ENCODING_OF_BOM = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}
_KEY = re.compile(rb'\s*[{,]\s*("[^"\\]*(?:\\.[^"\\]*)*")\s*:\s*')
_AFTER_A_VALUE = b" \t\r\n,}"
_CLOSE = re.compile(rb"\s*(?:\{\s*)?\}")
_NEXT_ITEM = re.compile(rb"\s*[\[,]\s*")
_CONFLICT_MARKER = re.compile(rb"^<{7} ", re.MULTILINE)


_Content = TypeVar("_Content")


class _Header(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]


class Member(msgspec.Struct, frozen=True, order=True, gc=False):
    """One `"key": value` of an object. Positions count bytes of the document's text."""

    key_start: int
    start: int
    end: int


class Edit(NamedTuple):
    start: int
    end: int
    text: bytes


@dataclass(frozen=True)
class Document:
    path: Path
    # UTF-8 without a BOM, whatever the file uses.
    text: bytes
    bom: bytes = b""

    @classmethod
    def read(cls, path: Path) -> "Document":
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise SuiteError(f"{shown_path(path)}: larger than the limit of 1 GiB")
            return cls.from_bytes(path, path.read_bytes())
        except OSError as error:
            raise SuiteError(f"{shown_path(path)}: cannot be read: {error.strerror}") from None

    @classmethod
    def from_bytes(cls, path: Path, data: bytes) -> "Document":
        if data.isascii():
            return cls(path, data)
        bom = next(bom for bom in _ENCODING_OF_BOM if data.startswith(bom))
        try:
            return cls(path, data[len(bom) :].decode(_ENCODING_OF_BOM[bom]).encode(), bom)
        except UnicodeDecodeError as error:
            raise cls(path, data).error(error.start, "not valid UTF-8; save it as UTF-8") from None

    def edited(self, edits: Iterable[Edit] = ()) -> bytes:
        """The file's bytes after the edits, whose LFs become the file's own line ends."""
        newline = b"\r\n" if re.match(rb"[^\n]*\r\n", self.text) else b"\n"
        pieces, position = [], 0
        for edit in sorted(edits):
            pieces += [self.text[position : edit.start], edit.text.replace(b"\n", newline)]
            position = edit.end
        text = b"".join([*pieces, self.text[position:]])
        return self.bom + text.decode().encode(_ENCODING_OF_BOM[self.bom]) if self.bom else text

    def with_text(self, text: bytes) -> bytes:
        """The file's bytes with all its text replaced, in its own encoding and line ends."""
        return self.edited([Edit(0, len(self.text), text)])

    def check_writable(self, data: bytes) -> None:
        """Raises SuiteError if the file may not become `data`, or could then not be read."""
        name = shown_path(self.path)
        if len(data) > MAX_FILE_BYTES:
            raise TooLargeError(f"{name} would grow past the limit of 1 GiB")
        # Replacing it would succeed, as that takes only the right to write to its folder.
        is_read_only = self.path.exists() and not self.path.stat().st_mode & stat.S_IWUSR
        if is_read_only and data != self.edited():
            raise SuiteError(f"{name} is read-only; make it writable and bless again")

    def save(self, data: bytes) -> bool:
        """Replace the file atomically, unless it was edited since it was read. False if equal."""
        name, before = shown_path(self.path), self.edited()
        if data == before:
            return False
        self.check_writable(data)

        def refuse_if_edited() -> None:
            if (self.path.read_bytes() if self.path.exists() else b"") != before:
                raise SuiteError(f"{name} was edited while it was being written; bless again")

        try:
            with atomic_write(self.path, last_check=refuse_if_edited) as file:
                file.write(data)
        except OSError as error:
            cause = error.strerror or error
            raise SuiteError(f"{name} could not be written and is unchanged: {cause}") from None
        return True

    def line_at(self, position: int) -> int:
        return self.text.count(b"\n", 0, position) + 1

    def error(self, position: int, cause: str) -> SuiteError:
        return SuiteError(f"{shown_path(self.path)}:{self.line_at(position)}: {cause}")

    def members(self) -> dict[str, Member]:
        """The members of the top-level object. The whole text is checked to be JSON."""
        try:
            values = MEMBERS.decode(self.text)
        except msgspec.ValidationError:
            raise self.error(0, "expected a JSON object") from None
        except msgspec.DecodeError as error:
            raise self._syntax_error(str(error)) from None
        except RecursionError:
            raise self.error(0, f"JSON nested more than {MAX_DEPTH} levels deep") from None
        return self._locate(values, 0)[0]

    def objects_in(self, array: Member) -> list[tuple[int, dict[str, Member]]]:
        """Where each object of an array starts, and its members."""
        text = memoryview(self.text)[array.start : array.end]
        try:
            objects = msgspec.json.decode(text, type=list[dict[str, msgspec.Raw]])
        except msgspec.ValidationError as error:
            raise self.error(array.start, f"expected an array of objects: {error}") from None
        located, position = [], array.start
        for values in objects:
            separator = _NEXT_ITEM.match(self.text, position)
            assert separator, "the text has been parsed as an array"
            members, position = self._locate(values, separator.end())
            located.append((separator.end(), members))
        return located

    def value(self, member: Member) -> Any:
        text = self.text[member.start : member.end]
        try:
            return msgspec.json.decode(text) if text.startswith(b'"') else load_json(text)
        except (ValueError, msgspec.DecodeError) as error:
            raise self.error(member.start, str(error)) from None

    def _locate(self, values: Mapping[str, Any], position: int) -> tuple[dict[str, Member], int]:
        """Find parsed members in the text. Only a repeated key can make the two disagree."""
        text, members, remaining = self.text, {}, iter(values.items())
        while key := _KEY.match(text, position):
            name, raw = next(remaining, ("", b""))
            start = key.end()
            position = start + len(raw)
            is_same_key = key[1][1:-1] == name.encode() or json.loads(key[1]) == name
            # The whole value, and not `1` where the text has `12`.
            is_same_value = text.startswith(raw, start) and text[position] in _AFTER_A_VALUE
            if not (is_same_key and is_same_value):
                raise self.error(key.start(1), f"the key {key[1].decode()} appears twice")
            members[name] = Member(key.start(1), start, position)
        close = _CLOSE.match(text, position)
        assert close, "the text has been parsed as an object"
        return members, close.end()

    def _syntax_error(self, message: str) -> SuiteError:
        if conflict := _CONFLICT_MARKER.search(self.text):
            return self.error(conflict.start(), "invalid JSON: an unresolved merge conflict")
        if self.text.startswith(LFS_POINTER):
            return self.error(0, "a Git LFS pointer, not the file itself; run `git lfs pull`")
        if found := locate_syntax_error(self.text, message):
            return self.error(found[0], f"invalid JSON: {found[1]}")
        return self.error(len(self.text.rstrip()), "invalid JSON: the file ends too early")


def decode_versioned(
    document: Document, kind: type[_Content], newest: int, noun: str, advice: str
) -> _Content:
    """Raises SuiteError, with the advice if the file is damaged."""
    try:
        version = msgspec.json.decode(document.text, type=_Header).version
        if version > newest:
            raise document.error(0, f"a {noun} of version {version} needs a newer pytest-wickra")
        return msgspec.json.decode(document.text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        try:
            document.members()  # For a syntax error, this knows the line.
        except SuiteError as syntax_error:
            raise SuiteError(f"{syntax_error}; {advice}") from None
        raise document.error(0, f"not a valid {noun} ({error}); {advice}") from None


def lay_out(canonical: bytes, indent: bytes, step: bytes, depth: int = MAX_DEPTH) -> bytes:
    """An object gets a line per member and an array a line per item, so a diff shows rows."""
    inner = indent + step
    if not depth:
        return canonical
    if canonical.startswith(b'{"'):
        members = MEMBERS.decode(canonical)
        lines = [
            b"%b: %b" % (msgspec.json.encode(key), lay_out(bytes(value), inner, step, depth - 1))
            for key, value in members.items()
        ]
    elif canonical.startswith(b"[") and canonical != b"[]":
        lines = list(map(bytes, msgspec.json.decode(canonical, type=list[msgspec.Raw])))
        if has_frames(canonical):
            lines = [lay_out(line, inner, step, depth - 1) for line in lines]
    else:
        return canonical
    body = (b",\n" + inner).join(lines)
    return b"%b\n%b%b\n%b%b" % (canonical[:1], inner, body, indent, canonical[-1:])
