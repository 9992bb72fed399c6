"""Tidying a table's rows and columns, wherever it came from."""

import re
from collections.abc import Hashable
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from jtrust.data import cells, nested
from jtrust.data.files.matrix import matrix_frame
from jtrust.data.files.origin import Contents
from jtrust.data.files.typed import class_names_in, from_arrow, with_shared_type
from jtrust.errors import InputError, require

UNNAMED = re.compile(r"Unnamed: \d+")
# The names under which pandas and Arrow save an index that has none.
SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|__null_dask_index__")


def given_frame(data: object) -> Contents | None:
    """The contents of `data`, if it is a pandas, polars or Arrow frame."""
    if isinstance(data, pd.DataFrame):
        return Contents(data, row_keys=data.index)
    if hasattr(data, "to_arrow") and isinstance(arrow := data.to_arrow(), pa.Table):
        data = arrow
    if isinstance(data, pa.Table):
        return Contents(from_arrow(data), class_names=class_names_in(data.schema))
    if hasattr(data, "to_pandas") and isinstance(frame := data.to_pandas(), pd.DataFrame):
        return Contents(frame)
    return None


def without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame` without the rows in which every cell is blank."""
    empty = frame
    for position in range(frame.shape[1]):
        column = empty.iloc[:, position]
        empty = empty[column.isna() if nested.is_nested(column) else cells.is_blank(column)]
        if not len(empty):
            return frame
    return frame.drop(index=empty.index)


def is_stray(column: pd.Series) -> bool:
    """Whether a `column` without a name is so blank that it holds only remarks, or text that spilt over."""
    return bool(cells.is_blank(column).mean() > 0.5)


def _refuse_shifted_rows(last_named: pd.Series, strays: pd.DataFrame, source: str) -> None:
    """A separator inside a cell pushes the row's last value out from under its name."""
    text = strays.apply(cells.as_text)
    pushed_out = text.where(text != "").ffill(axis="columns").iloc[:, -1].dropna()
    own = cells.as_text(last_named)
    usual = own.drop(index=pushed_out.index)
    shifted = pushed_out.index[pushed_out.isin(usual) & ~own[pushed_out.index].isin(usual)]
    if len(shifted):
        raise InputError(
            f"Line {shifted[0] + 1} of {source} has its {last_named.name!r} under no column name. "
            "Put quotes around cells that hold the separator."
        )


def without_stray_rows(frame: pd.DataFrame, source: str, notes: list[str]) -> pd.DataFrame:
    """A file's `frame` without rows that have cells only beside the table. Adds to the `notes` on `source`."""
    names = frame.columns.tolist()
    unnamed = [at for at, name in enumerate(names) if name == ""]
    strays = [at for at in unnamed if is_stray(frame.iloc[:, at]) and not cells.is_blank(frame.iloc[:, at]).all()]
    named = [at for at, name in enumerate(names) if name != ""]
    if not strays or not named:
        return frame
    if beyond := [at for at in strays if at > named[-1]]:
        spilt = frame.iloc[:, beyond].set_axis(beyond, axis="columns")
        _refuse_shifted_rows(frame.iloc[:, named[-1]], spilt, source)
    notes.append(f"{source}: a few cells lie under no column name, and were left out.")
    inside = [at for at in range(frame.shape[1]) if at not in strays]
    return frame.loc[without_empty_rows(frame.iloc[:, inside]).index]


def distinct_names(frame: pd.DataFrame, fields: list[int], source: str, notes: list[str]) -> dict[str, int]:
    """The columns of `frame` to keep, as positions by name.

    Args:
        frame: the table.
        fields: each column's place in its file, which names a column that has no name.
        source: the table's name in messages.
        notes: gains a line for identical columns that were merged.
    """
    kept: dict[str, int] = {}
    first_by_key: dict[str, int] = {}
    for position, given in enumerate(frame.columns.tolist()):
        name = str(given).strip()
        if not name and cells.is_blank(frame.iloc[:, position]).all():
            continue
        name = name or f"Unnamed: {fields[position]}"
        first = first_by_key.setdefault(cells.name_key(name), position)
        if first == position:
            kept[name] = position
            continue
        same = frame.iloc[:, first].equals(frame.iloc[:, position])
        if same:
            notes.append(f"{source}: the identical columns named {name!r} were merged.")
        else:
            # Such as `ID` and `id`, which are then told apart by their exact spelling.
            require(name not in kept, f"{source} has two different columns named {name!r}. Rename one.")
            kept[name] = position
    return kept


def index_columns(row_keys: pd.Index, frame: pd.DataFrame) -> pd.DataFrame:
    """The named levels of `row_keys` that `frame` does not already have as columns."""
    if not any(map(cells.name_key, row_keys.names)):
        return pd.DataFrame()
    taken = {cells.name_key(name) for name in frame.columns} | {""}
    levels: dict[Hashable, pd.Index] = {
        str(name).strip(): row_keys.get_level_values(level)
        for level, name in enumerate(row_keys.names)
        if cells.name_key(name) not in taken
    }
    return pd.DataFrame(levels)


class Flat(NamedTuple):
    """A `frame` whose cells are all plain values.

    Attributes:
        frame: the cells.
        given: each column of lists, objects or bytes, as it was given.
        vectors: for those that are embeddings, the columns that have taken their place.
        nested: those that hold more than one value in some cell, which `frame` describes in words.
    """

    frame: pd.DataFrame
    given: dict[str, pd.Series]
    vectors: dict[str, list[str]]
    nested: frozenset[str]


def flattened(frame: pd.DataFrame) -> Flat:
    """`frame` with an embedding as one column per dimension, and a list of one as its item."""
    of_objects = [name for name, dtype in frame.dtypes.items() if dtype.kind in "OSV"]
    given = {name: frame[name] for name in of_objects if nested.is_nested(frame[name])}
    frame, vectors, described = frame.copy(deep=False), {}, set()
    for name, column in given.items():
        matrix = nested.as_vectors(column)
        # A whole number in a list of one is a class.
        if matrix is not None and (matrix[0].size > 1 or matrix.dtype.kind == "f"):
            spread = matrix_frame(matrix, f"{name}_")
            frame, vectors[name] = pd.concat([frame.drop(columns=name), spread], axis="columns"), list(spread)
        elif nested.is_nested(plain := nested.unwrapped(column)):
            frame[name] = pd.Series(map(nested.described, plain), dtype=str)
            described.add(name)
        else:
            frame[name] = with_shared_type(plain)
    return Flat(frame, given, vectors, frozenset(described))
