"""From a compressed file or a zip to the one file in it."""

import io
import re
import zipfile
from importlib import import_module
from typing import Any

from pytest_wickra.datasets.limits import check_size
from pytest_wickra.datasets.notes import Notes, listed
from pytest_wickra.errors import DatasetError

_SIGNATURES = {
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9]1AY",
    "lzma": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18",
}
_WORKBOOK_PARTS = ("[Content_Types].xml", "content.xml")


def unpacked(data: bytes, notes: Notes) -> bytes:
    """A file that is not packed comes back as it is, and so does a workbook."""
    kind = _packing(data)
    if kind is None:
        return data
    try:
        content = _from_zip(data, notes) if kind == "zip" else _decompressed(data, kind, notes)
        if content is not data and _packing(content) and not is_workbook(content):
            raise DatasetError("an archive inside an archive; unpack it")
    except DatasetError:
        raise
    except Exception as error:  # Each library has several errors of its own for damage.
        raise DatasetError(f"the archive is damaged, cut short or encrypted ({error})") from None
    return content


def is_workbook(data: bytes) -> bool:
    """An .xls file, or a zip of a spreadsheet's parts, which must fit the limit together."""
    if _packing(data) != "zip":
        return data.startswith(b"\xd0\xcf\x11\xe0")
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    check_size(sum(part.file_size for part in parts), "the unpacked file")
    return any(part.filename in _WORKBOOK_PARTS for part in parts)


def _packing(data: bytes) -> str | None:
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, data)), None)


def _decompressed(data: bytes, kind: str, notes: Notes) -> bytes:
    notes.inferred.append(f"unpacked from {kind}")
    if kind == "zstd":  # The standard library has it only from Python 3.14.
        return _read_within_limit(import_module("pyarrow").input_stream(memoryview(data), kind))
    return _read_within_limit(import_module(kind).open(io.BytesIO(data)))


def _from_zip(data: bytes, notes: Notes) -> bytes:
    if is_workbook(data):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    # macOS adds hidden files of its own to what it packs.
    names = [n for n in archive.namelist() if not re.search(r"(^|/)(\.\w|__MACOSX)|/$", n)]
    if len(names) != 1:
        raise DatasetError(f"the zip holds {len(names)} files, not one: {listed(names)}")
    notes.inferred.append(f"unpacked {names[0]} from the zip")
    return _read_within_limit(archive.open(names[0]))


def _read_within_limit(stream: Any) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(2**20):
        check_size(content.tell() + len(chunk), "the unpacked file")
        content.write(chunk)
    return content.getvalue()
