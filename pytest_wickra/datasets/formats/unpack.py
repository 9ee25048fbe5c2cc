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
    if (kind := _packing(data)) is None:
        return data
    try:
        if is_workbook(data):
            return data
        notes.inferred.append(f"unpacked from {kind}")
        stream, content = _open(data, kind), io.BytesIO()
        while chunk := stream.read(2**20):
            check_size(content.tell() + len(chunk), "the unpacked file")
            content.write(chunk)
        if _packing(data := content.getvalue()) and not is_workbook(data):
            raise DatasetError("an archive inside an archive; unpack it")
    except DatasetError:
        raise
    except Exception as error:  # Each library has several errors of its own for damage.
        raise DatasetError(f"the archive is damaged, cut short or encrypted ({error})") from None
    return data


def is_workbook(data: bytes) -> bool:
    """An .xls file, or a zip of a spreadsheet's parts, which must fit the limit together."""
    if _packing(data) != "zip":
        return data.startswith(b"\xd0\xcf\x11\xe0")
    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    check_size(sum(part.file_size for part in parts), "the unpacked file")
    return any(part.filename in _WORKBOOK_PARTS for part in parts)


def _packing(data: bytes) -> str | None:
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, data)), None)


def _open(data: bytes, kind: str) -> Any:
    # Python has zstd only from 3.14, and its bz2 stops without a word at a damaged later stream.
    if kind in ("zstd", "bz2"):
        return import_module("pyarrow").input_stream(memoryview(data), kind)
    if kind != "zip":
        return import_module(kind).open(io.BytesIO(data))
    archive = zipfile.ZipFile(io.BytesIO(data))
    # macOS adds hidden files of its own to what it packs.
    names = [n for n in archive.namelist() if not re.search(r"(^|/)(\.\w|__MACOSX)|/$", n)]
    if len(names) != 1:
        raise DatasetError(f"the zip holds {len(names)} files, not one: {listed(names)}")
    return archive.open(names[0])
