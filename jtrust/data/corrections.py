"""Verdicts as cells of the label column's own type and notation, and frames with those cells put in."""

from contextlib import suppress

import numpy as np
import pandas as pd

from jtrust.data.cells import PLAIN_NUMBER, as_text, decimal_marks
from jtrust.data.labels import class_names, label_column
from jtrust.data.nested import is_list
from jtrust.data.table import Table


def _number_as_text(value: float, table: Table, name: str) -> str:
    text = repr(value).removesuffix(".0")
    if table.reading.decimal:
        marks = {table.reading.decimal}
    else:
        marks = decimal_marks(as_text(table.frame[name])) or {table.conventions.get(name, "point")}
    return text.replace(".", ",") if marks == {"comma"} else text


def as_cells(table: Table, name: str, labels: pd.Series) -> dict[int, object]:
    """Plain Python values, by data row.

    Args:
        table: the table that gets the cells.
        name: its label column.
        labels: the right labels, by data row.
    """
    column = table.frame[name]
    stored = pd.api.types.infer_dtype(column.dropna().head(1000).astype(object))
    holds_numbers = stored in ("integer", "floating", "mixed-integer-float", "decimal")
    holds_text = stored == "string"

    numbers = {label: number for number, label in enumerate(class_names(label_column(table, name)))}

    def as_cell(label: object) -> object:
        label = numbers.get(label, label)  # type: ignore[call-overload]
        if isinstance(label, np.generic):
            label = label.item()
        if holds_numbers and isinstance(label, str) and PLAIN_NUMBER.fullmatch(label):
            label = float(label.replace(",", "."))
        if isinstance(label, float) and holds_text:
            return _number_as_text(label, table, name)
        if isinstance(label, float) and label.is_integer() and stored == "integer":
            return int(label)
        return label.strip() if isinstance(label, str) and table.origin else label

    return {row: as_cell(label) for row, label in labels.items()}


def with_cells(frame: pd.DataFrame, name: str, cells: dict[int, object]) -> pd.DataFrame:
    """A copy of `frame` with the same index and types, unless a new cell needs a wider one.

    Args:
        frame: the user's own frame.
        name: its label column, as a table spells it.
        cells: the new cells, by position.
    """
    copy = frame.copy(deep=False)
    for position in np.flatnonzero([str(own).strip() == name for own in frame.columns]):
        column = frame.iloc[:, position]
        values = column.to_numpy(object, copy=True)
        for row, cell in cells.items():
            values[row] = [cell] if is_list(values[row]) else cell
        changed = pd.Series(values, index=frame.index, dtype=object)
        dtype = column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            new = [cell for cell in dict.fromkeys(cells.values()) if cell not in dtype.categories]
            dtype = column.cat.add_categories(new).dtype
        copy.isetitem(position, _as_type(changed, dtype, cells).array)
    return copy


def _as_type(values: pd.Series, dtype: object, cells: dict[int, object]) -> pd.Series:
    with suppress(TypeError, ValueError, OverflowError):
        typed = values.astype(dtype)
        # A cast to whole numbers or booleans cuts a value short without complaint.
        if typed.dtype.kind not in "iub" or typed.iloc[list(cells)].tolist() == list(cells.values()):
            return typed
    return values.infer_objects()
