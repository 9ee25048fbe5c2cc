"""From a file's bytes to its content: out of its archive, and into UTF-8."""

import codecs
import io
import re
import zlib
from typing import IO

from pytest_wickra.datasets.limits import check_size
from pytest_wickra.datasets.notes import Notes, listed
from pytest_wickra.errors import DatasetError

_BEST_DEFLATE_RATIO = 1032
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UNREAD_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    rb"\x28\xb5\x2f\xfd": "a Zstandard archive; unpack it, or use .gz or .zip",
    rb"\xfd7zXZ": "an xz archive; unpack it, or use .gz or .zip",
    rb"BZh[1-9]1AY": "a bzip2 archive; unpack it, or use .gz or .zip",
    rb"7z\xbc\xaf|Rar!|(?s:.{257})ustar": "an archive; unpack it, or use .gz or .zip",
    rb"\x1f\x8b|PK\x03\x04": "an archive inside an archive; unpack it",
    rb"\x89HDF|\x80[\x02-\x05]|SQLite format|%PDF|FEA1": "a format that is not read; export as CSV",
    rb"version https://git-lfs": "a Git LFS pointer, not the data; run `git lfs pull`",
}
_MARKUP = re.compile(
    rb"\s*<(!doctype|!--|\?xml|html|head|body|meta|table|title|script|div|h1|br)\b", re.I
)


def unpacked(data: bytes, notes: Notes) -> bytes:
    try:
        if data.startswith(b"\x1f\x8b"):
            notes.inferred.append("unpacked from gzip")
            return _from_gzip(data)
        if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return _from_zip(data, notes)
    except (OSError, EOFError, ValueError, OverflowError, RuntimeError, zlib.error) as error:
        raise DatasetError(f"the archive is damaged, cut short or encrypted ({error})") from None
    return data


def utf8_text(data: bytes, notes: Notes) -> bytes:
    """With `\\n` for every line end and no byte-order marks, of which joined files have several."""
    for signature, what in _UNREAD_FORMATS.items():
        if re.match(signature, data):
            raise DatasetError(what)
    if (encoding := _encoding(data)) != "utf-8":
        notes.inferred.append(f"encoding {encoding}")
        try:
            data = data.decode(encoding, "replace" if encoding == "cp1252" else "strict").encode()
        except UnicodeDecodeError:
            raise DatasetError(f"the {encoding} text is damaged or cut short") from None
    if not data.isascii():
        data = data.replace(codecs.BOM_UTF8, b"")
    if b"\r" in data:
        has_lone_return = re.search(rb"\r[^\n]", data) or data.endswith(b"\r")
        data = re.sub(rb"\r\n?", b"\n", data) if has_lone_return else data.replace(b"\r", b"")
    data = data.removesuffix(b"\x1a")  # How DOS programs end a file.
    if (nul := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, nul) + 1
        raise DatasetError(f"line {line}: binary data, not text; the file is damaged or no table")
    if _MARKUP.match(data):
        raise DatasetError("an HTML page or XML, not candle data; did the download fail?")
    if not data or data.isspace():
        raise DatasetError("the file is empty")
    return data


def _encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    if re.match(rb"([^\0]\0){8}", data):
        return "utf-16-le"
    if re.match(rb"(\0[^\0]){8}", data):
        return "utf-16-be"
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def _from_gzip(data: bytes) -> bytes:
    import gzip

    # The last four bytes give the size, unless the file was cut and they are noise.
    stated = int.from_bytes(data[-4:], "little")
    if stated <= len(data) * _BEST_DEFLATE_RATIO:
        check_size(stated, "the archive is cut short, or the unpacked file")
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        return _read_within_limit(stream)


def _from_zip(data: bytes, notes: Notes) -> bytes:
    import lzma
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # macOS adds hidden files of its own to what it packs.
            names = [n for n in archive.namelist() if not re.search(r"(^|/)(\.\w|__MACOSX)|/$", n)]
            if "[Content_Types].xml" in names or "content.xml" in names:
                raise DatasetError("a spreadsheet workbook; save the sheet as CSV")
            if len(names) != 1:
                raise DatasetError(f"the zip holds {len(names)} files, not one: {listed(names)}")
            check_size(archive.getinfo(names[0]).file_size, "the unpacked file")
            notes.inferred.append(f"unpacked {names[0]} from the zip")
            with archive.open(names[0]) as stream:
                return _read_within_limit(stream)
    except (zipfile.BadZipFile, lzma.LZMAError) as error:
        raise ValueError(error) from None


def _read_within_limit(stream: IO[bytes] | io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(2**20):
        check_size(content.tell() + len(chunk), "the unpacked file")
        content.write(chunk)
    return content.getvalue()
