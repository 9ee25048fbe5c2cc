"""From a compressed file or a zip to the one file in it."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import IO

from pytest_wickra.data.limits import check_size
from pytest_wickra.data.notes import Notes, listed
from pytest_wickra.errors import DatasetError

_SIGNATURES = {
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9]1AY",
    "xz": rb"\xfd7zXZ",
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
        content = io.BytesIO()
        for chunk in _chunks(data, kind):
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


def _chunks(data: bytes, kind: str) -> Iterator[bytes]:
    """Python's own files for bz2 and xz stop without a word at a damaged later stream."""
    if kind == "xz":
        return _xz_chunks(data)
    if kind in ("zstd", "bz2"):
        stream = import_module("pyarrow").input_stream(memoryview(data), kind)
    else:
        stream = gzip.open(io.BytesIO(data)) if kind == "gzip" else _only_file(data)  # noqa: SIM115
    return iter(partial(stream.read, 2**20), b"")


def _xz_chunks(data: bytes) -> Iterator[bytes]:
    while data := data.lstrip(b"\0"):
        stream = import_module("lzma").LZMADecompressor()
        while not stream.eof:
            yield stream.decompress(data, 2**20)
            if stream.needs_input and not stream.eof:
                raise EOFError("it ends within a stream")
            data = stream.unused_data


def _only_file(data: bytes) -> IO[bytes]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    # macOS adds hidden files of its own to what it packs.
    names = [n for n in archive.namelist() if not re.search(r"(^|/)(\.\w|__MACOSX)|/$", n)]
    if len(names) != 1:
        cause = f"the zip holds {len(names)} files, not one: {listed(names)}"
        raise DatasetError(f"{cause}; unpack the one that has the rows")
    return archive.open(names[0])
