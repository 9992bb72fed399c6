"""Opening files that may be compressed, and measuring them before they are held in memory."""

import gzip
import io
import zipfile
from pathlib import Path
from typing import NamedTuple

from jtrust.errors import require
from jtrust.limits import within_expansion, within_limit

CHUNK_CHARACTERS = 2**20
# A parser holds text several times over: as read, as tokens, and as cells.
COPIES_OF_TEXT = 4


class Survey(NamedTuple):
    lines: int
    has_quotes: bool
    has_backslashes: bool


def is_gzipped(path: Path) -> bool:
    """Whether the file at `path` starts as gzip files do, whatever its name."""
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    """The unpacked bytes of the file at `path`."""
    return gzip.open(path) if is_gzipped(path) else path.open("rb")


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    """The text of the file at `path` in `encoding`, with every kind of line end as a newline."""
    return io.TextIOWrapper(open_bytes(path), encoding)


def survey(path: Path, encoding: str, any_line_length: bool = False) -> Survey:
    """One pass over the text at `path`, in `encoding`, that stops as soon as it proves too large.

    `any_line_length` is for a JSON array, whose rows may all be on one line.
    """
    stored = path.stat().st_size
    characters = lines = open_line = 0
    has_quotes = has_backslashes = False
    with open_text(path, encoding) as stream:
        while chunk := stream.read(CHUNK_CHARACTERS):
            is_text = characters or "\0" not in chunk[: io.DEFAULT_BUFFER_SIZE]
            require(is_text, "it holds NUL characters, which text does not. If it is UTF-16, set read.encoding=utf-16")
            characters += len(chunk)
            within_limit("bytes in one file", characters, "That is after unpacking.")
            within_expansion(stored, COPIES_OF_TEXT * characters, "If it is really that large, unpack it first.")
            first_end = chunk.find("\n")
            open_line += len(chunk) if first_end < 0 else first_end
            if not any_line_length:
                within_limit("characters in one line", open_line, f"See line {lines + 1}.")
            if first_end >= 0:
                open_line = len(chunk) - chunk.rfind("\n") - 1
            lines += chunk.count("\n")
            has_quotes |= '"' in chunk
            has_backslashes |= "\\" in chunk
    return Survey(lines + 1, has_quotes, has_backslashes)


def unpacked_bytes(path: Path) -> int:
    """The size of all that the zip archive at `path` holds."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    within_limit("bytes in one file", size, "That is after unpacking.")
    return size
