"""JSON with one object for each row: on a line of its own (JSON Lines), or in one array."""

import io
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from jtrust.data.files.origin import Contents, Format, Origin
from jtrust.data.files.reading import Reading
from jtrust.data.files.streams import is_gzipped, open_text, survey
from jtrust.data.files.typed import with_shared_type
from jtrust.errors import InputError, require
from jtrust.limits import within_cells, within_expansion, within_limit

# What it takes to hold one parsed line, however short, and then to tidy it.
BYTES_PER_OBJECT = 200
# Parsed lines take many times the memory of typed columns, so only this many are held at once.
LINES_IN_A_BATCH = 50_000
EXPECTED = "jtrust reads JSON with one object for each row: all in one array, or each on its own line (JSON Lines)"
ARRAY_START = re.compile(r"\s*\[\s*(?=[{\]])")
AFTER_AN_ITEM = re.compile(r"\s*(?:,\s*|(?=\]))")
Row = dict[str, object]


def _parsed(line: str, number: int) -> Row:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"line {number} is not a whole JSON value. {EXPECTED}") from error
    require(isinstance(row, dict), f"line {number} is not a JSON object. {EXPECTED}")
    return row


def _packed(values: list[object]) -> pd.Series:
    """Typed if that loses nothing, whatever the later lines hold."""
    column = pd.Series(values, dtype=object)
    return column.infer_objects() if len(set(map(type, values))) == 1 else column


def array_items(text: str) -> Iterator[tuple[int, Row]]:
    """Each object of the JSON array `text`, after the position at which it starts. Only one is parsed at a time."""
    decoder, gap = json.JSONDecoder(), ARRAY_START.match(text)
    while gap and not text.startswith("]", gap.end()):
        try:
            row, end = decoder.raw_decode(text, gap.end())
        except RecursionError as error:
            raise InputError("its values are nested too deeply") from error
        require(isinstance(row, dict), f"its array holds something other than objects. {EXPECTED}")
        yield gap.end(), row
        gap = AFTER_AN_ITEM.match(text, end)
    require(gap and text[gap.end() :].strip() == "]", f"it is not one whole JSON array. {EXPECTED}")


def _batches(rows: Iterator[tuple[int, Row]]) -> Iterator[dict[int, Row]]:
    """The `rows` by record, some at a time."""
    while batch := dict(itertools.islice(rows, LINES_IN_A_BATCH)):
        yield batch


def _joined(parts: list[pd.Series]) -> pd.Series:
    if len({part.dtype for part in parts}) > 1:
        parts = [part.astype(object) for part in parts]
    return with_shared_type(pd.concat(parts, ignore_index=True))


def _frame(rows: Iterator[tuple[int, Row]], stored: int) -> pd.DataFrame:
    """These `rows`, each after its record, from a file of `stored` bytes."""
    records: list[np.ndarray] = []
    parts: dict[str, list[pd.Series]] = {}
    for batch in _batches(rows):
        earlier = sum(map(len, records))
        names = dict.fromkeys(itertools.chain(parts, *batch.values()))
        within_cells(earlier + len(batch), len(names), stored)
        for name in names:
            if name not in parts:
                parts[name] = [_packed([None] * earlier)] if earlier else []
            parts[name].append(_packed([row.get(name) for row in batch.values()]))
        records.append(np.array(list(batch)))
    require(records, "it is empty")
    columns = {name: _joined(parts.pop(name)) for name in list(parts)}
    index = np.concatenate(records)
    return pd.DataFrame(columns, pd.RangeIndex(len(index)), copy=False).set_axis(index)


def _holds_a_table(values: list[object]) -> bool:
    """Whether an object with these `values` is a whole table, by columns or with its rows under one key."""
    has_rows = any(isinstance(value, list) and value and isinstance(value[0], dict | list) for value in values)
    return has_rows or all(isinstance(value, dict | list) for value in values)


def read_json_rows(path: Path, reading: Reading) -> Contents:
    """The objects in the file at `path`, whose encoding `reading` gives. A key that a row lacks has no value there."""
    with open_text(path, reading.encoding) as stream:
        is_array = bool(ARRAY_START.match(stream.read(io.DEFAULT_BUFFER_SIZE)))
    lines, stored = survey(path, reading.encoding, any_line_length=is_array).lines - 1, path.stat().st_size
    rows: Iterator[tuple[int, Row]]
    # Row by row, because the table readers round long integers or refuse a key whose type varies.
    with open_text(path, reading.encoding) as stream:
        if is_array:
            rows = enumerate(row for _, row in array_items(stream.read()))
        else:
            within_limit("rows", lines)
            within_expansion(stored, lines * BYTES_PER_OBJECT, "If it is really that large, unpack it first.")
            rows = ((at, _parsed(line, at + 1)) for at, line in enumerate(stream) if line.strip())
        frame = _frame(rows, stored)
    is_one_document = not is_array and len(frame) == 1 and _holds_a_table(frame.iloc[0].tolist())
    require(not (is_one_document and ".json" in path.suffixes), f"it is one JSON document. {EXPECTED}")
    return Contents(frame, Origin(path, Format.JSON, encoding=reading.encoding, gzipped=is_gzipped(path)))
