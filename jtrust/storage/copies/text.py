"""CSV and TSV, byte for byte. `csv` does not say where a cell lies, so its grammar is repeated here as patterns."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from jtrust.data.files import Dialect
from jtrust.storage.copies.edits import Edits, Splice, write_spliced


def _field_pattern(dialect: Dialect) -> str:
    separator, escape = re.escape(dialect.separator), re.escape(dialect.escape or "")
    escaped = rf"|{escape}[\s\S]" if escape else ""
    bare = rf"(?:[^{separator}{escape}\r\n]++{escaped})*+"
    # Where spaces line the columns up, those before a field are part of it.
    padding = " *+" if dialect.separator == " " and dialect.skipinitialspace else ""
    if not dialect.quote:
        return padding + bare
    quote = re.escape(dialect.quote)
    spaces = " *" if dialect.skipinitialspace else ""
    return rf"{padding}(?:{spaces}{quote}(?:[^{quote}{escape}]++|{quote}{quote}{escaped})*+{quote})?+{bare}"


def _as_field(cell: str, old: str, dialect: Dialect) -> str:
    """The new field, with the spaces and quotes of the `old` one."""
    quote, escape = dialect.quote or "", dialect.escape or ""
    core = old.strip(" ")
    was_quoted = bool(quote) and core.startswith(quote)
    if was_quoted:
        core = core.strip(quote).strip(" ")
    if escape:
        cell = cell.replace(escape, escape * 2)
    needs_quotes = any(mark and mark in cell for mark in (dialect.separator, quote, "\r", "\n"))
    if quote:
        cell = cell.replace(quote, (escape or quote) + quote)
    if quote and needs_quotes and not was_quoted:
        return quote + cell + quote
    if not core:
        return quote + cell + quote if was_quoted else cell
    return old.replace(core, cell, 1)


def _splices(edits: Edits, text: str) -> Iterator[Splice]:
    dialect = edits.origin.dialect or Dialect()
    field, separator = _field_pattern(dialect), re.escape(dialect.separator)
    one_field = re.compile(field)
    for number, record in enumerate(re.finditer(rf"{field}(?:{separator}{field})*+(?:\r\n|\r|\n|\Z)", text)):
        if number not in edits.cells:
            continue
        start = end = record.start() - 1
        # A record may stop short of a blank label.
        lacking = 0
        for position in range(edits.position + 1):
            if position and not text.startswith(dialect.separator, end):
                start, lacking = end, edits.position + 1 - position
                break
            match = one_field.match(text, end + 1)
            assert match, "a field can be empty"
            start, end = match.span()
        cell = _as_field(str(edits.cells[number]), text[start:end], dialect)
        yield Splice(start, end, dialect.separator * lacking + cell)


def write(edits: Edits, target: Path) -> None:
    """Write the copy with these `edits` to `target`."""
    write_spliced(edits.origin, target, partial(_splices, edits))
