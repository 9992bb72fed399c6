"""JSON Lines and JSON arrays, byte for byte."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from jtrust.data.files.json_rows import ARRAY_START, array_items
from jtrust.storage.copies.edits import Edits, Splice, write_spliced

# What lies between an object's keys and values.
PUNCTUATION = re.compile(r"\s*[{:,]?\s*")


def _next_token(text: str, position: int) -> int:
    match = PUNCTUATION.match(text, position)
    assert match, "the pattern can be empty"
    return match.end()


def _splice(text: str, start: int, name: str, cell: object, ensure_ascii: bool) -> Splice:
    """Puts `cell` under the key `name` of the object that comes next in `text` from `start` on."""
    decoder = json.JSONDecoder()
    value = json.dumps(cell, ensure_ascii=ensure_ascii, default=str)
    position = _next_token(text, start)
    while text[position] != "}":
        key, position = decoder.raw_decode(text, position)
        start = _next_token(text, position)
        old, end = decoder.raw_decode(text, start)
        if key.strip() == name:
            return Splice(start, end, f"[{value}]" if isinstance(old, list) else value)
        position = _next_token(text, end)
    return Splice(position, position, f", {json.dumps(name)}: {value}")


def _splices(edits: Edits, text: str) -> Iterator[Splice]:
    if ARRAY_START.match(text):
        starts = (start for start, _ in array_items(text))
    else:
        starts = (line.start() for line in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", text))
    for record, start in enumerate(starts):
        if record in edits.cells:
            yield _splice(text, start, edits.name, edits.cells[record], text.isascii())


def write(edits: Edits, target: Path) -> None:
    """Write the copy with these `edits` to `target`."""
    write_spliced(edits.origin, target, partial(_splices, edits))
