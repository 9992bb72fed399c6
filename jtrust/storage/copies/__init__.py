"""A copy of a table's file that differs from it only in some cells of one column. One module for each format."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from jtrust.data.cells import name_key, name_keys
from jtrust.data.files import Format
from jtrust.data.table import Table, as_table
from jtrust.errors import InputError, require
from jtrust.storage.copies import json_rows, matrix, parquet, text, workbook
from jtrust.storage.copies.edits import Edits

WRITERS: dict[Format, Callable[[Edits, Path], None]] = {
    Format.TEXT: text.write,
    Format.JSON: json_rows.write,
    Format.WORKBOOK: workbook.write,
    Format.PARQUET: parquet.write,
    Format.MATRIX: matrix.write,
}
# A file of float32 keeps a number this closely.
SAME_NUMBER = 1e-6


def _holds(written: object, cell: object) -> bool:
    if isinstance(cell, float) and isinstance(written, float | np.floating):
        return math.isclose(written, cell, rel_tol=SAME_NUMBER)
    return name_key(written) == name_key(cell)


def _require_same(copy: Table, table: Table, name: str, cells: dict[int, object]) -> None:
    """Guards against a file that has changed since it was read, and against a cell that its format cannot hold."""
    failure = f"Cannot write a faithful copy of {table.source}"
    changed = f"{failure}: it has changed since it was read. Run correct again."
    require(copy.frame.drop(columns=name).equals(table.frame.drop(columns=name)), changed)
    is_kept = ~np.isin(np.arange(len(table)), list(cells))
    found = np.asarray(name_keys(copy.frame[name]))
    require((found == np.asarray(name_keys(table.frame[name])))[is_kept].all(), changed)
    for row, cell in cells.items():
        written = copy.frame[name].iloc[row]
        require(_holds(written, cell), f"{failure}: its column {name!r} cannot hold {cell!r}.")


def write_copy(table: Table, name: str, cells: dict[int, object], stem: Path) -> None:
    """Copy the file that `table` was read from, with new cells, and check the copy by reading it.

    Args:
        table: a table that has an `origin`.
        name: the column that changes.
        cells: its new cells, by data row.
        stem: where to write, without the extension, which is the original's.
    """
    origin = table.origin
    assert origin is not None
    extensions = origin.path.suffixes[-2:] if origin.gzipped else origin.path.suffixes[-1:]
    if origin.path.is_dir():
        extensions = [".parquet"]
    target = stem.with_name(stem.name + "".join(extensions))
    by_record = {int(origin.records[row]): cell for row, cell in cells.items()}
    WRITERS[origin.format](Edits(origin, name, by_record), target)
    try:
        copy = as_table(target, "the copy", table.reading)
    except InputError as error:
        raise InputError(f"Cannot write a faithful copy of {table.source}, since it would not open: {error}") from error
    _require_same(copy, table, name, cells)
