"""From a text file's bytes to UTF-8, and what to say of a file that is no text."""

import re

from charset_normalizer import CharsetMatch, from_bytes

from pytest_wickra.data.notes import Notes
from pytest_wickra.errors import DatasetError

# A table has too few letters for statistics, so of the encodings that fit, the first here counts.
# GB2312 stands for GBK, whose further characters would also fit Western words.
_NARROW = ["ascii", "utf_8", "gb2312", "cp1252", "latin_1"]
_WIDE = ["utf_32", "utf_16", "utf_16_le", "utf_16_be"]
_NOT_TABLES = {
    rb"7z\xbc\xaf|Rar!|(?s:.{257})ustar": "an archive; unpack it, or use .gz or .zip",
    rb"\x89HDF|\x80[\x02-\x05]|SQLite format|%PDF|FEA1": "a format that is not read; export as CSV",
    rb"version https://git-lfs": "a Git LFS pointer, not the data; run `git lfs pull`",
}
_MARKUP = rb"(?i)\s*<(!doctype|!--|\?xml|html|head|body|meta|table|title|script|div|h1|br)\b"


def utf8_text(data: bytes, encoding: str | None, notes: Notes) -> bytes:
    """With `\\n` for every line end and no byte-order marks, of which joined files have several."""
    for signature, what in _NOT_TABLES.items():
        if re.match(signature, data):
            raise DatasetError(what)
    data = _as_utf8(data, encoding, notes).replace("\N{BYTE ORDER MARK}".encode(), b"")
    if b"\r" in data:
        has_lone_return = re.search(rb"\r[^\n]", data) or data.endswith(b"\r")
        data = re.sub(rb"\r\n?", b"\n", data) if has_lone_return else data.replace(b"\r", b"")
    data = data.removesuffix(b"\x1a")  # How DOS programs end a file.
    if (nul := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, nul) + 1
        raise DatasetError(f"line {line}: binary data, not text; the file is damaged or no table")
    if re.match(_MARKUP, data):
        raise DatasetError("an HTML page or XML, not candle data; did the download fail?")
    if not data or data.isspace():
        raise DatasetError("the file is empty")
    return data


def _as_utf8(data: bytes, encoding: str | None, notes: Notes) -> bytes:
    if encoding is None:
        fitting = from_bytes(data, cp_isolation=_NARROW + _WIDE, threshold=float("inf"))
        encoding = min(fitting, key=_rank).encoding
        if encoding in ("ascii", "utf_8"):
            return data
        notes.inferred.append(f"encoding {encoding}")
    try:
        return data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        line, value = data.count(b"\n", 0, error.start) + 1, data[error.start : error.end]
        cause = f"line {line}: {value!r} is not {encoding} text"
    except (LookupError, ValueError):
        cause = f"{encoding!r} is not an encoding"
    raise DatasetError(f"{cause}; set the option encoding to the file's, such as 'shift_jis'")


def _rank(match: CharsetMatch) -> tuple[bool, int]:
    """Wide text that is read as narrow is full of NULs."""
    order = _NARROW.index(match.encoding) if match.encoding in _NARROW else len(_NARROW)
    return "\0" in str(match)[:20], order
