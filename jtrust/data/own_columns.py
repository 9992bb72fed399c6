"""Rows for a user's own estimator or function: in their own columns, and in the types that those had in training."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from jtrust.data.cells import TRUTH_VALUES, as_text, plain_numbers, truth_values
from jtrust.data.pools import Pool
from jtrust.data.schema import BINARY, NESTED, NUMBER
from jtrust.data.table import Table


def _with_nulls(text: pd.Series) -> pd.Series:
    return text.where(as_text(text) != "")


def typed_like_pandas(text: pd.Series) -> pd.Series:
    """A text file's cells as `pandas.read_csv` would give them: numbers, truth values, or text with NaN for blanks."""
    filled = _with_nulls(text)
    if filled.notna().any() and (truths := truth_values(filled)) is not None:
        return truths
    return filled if plain_numbers(filled) is None else pd.to_numeric(filled)


def _as_in_training(table: Table, column: pd.Series, pool: Pool) -> pd.Series:
    """`column` of `table` in the type of its `pool`, cell by cell, so that no cell's type depends on another."""
    if pool.dtype.startswith("datetime64"):
        times = pd.Series(pd.to_datetime(table.dates(pool.name), unit="D", utc=True)).dt.round("ms")
        column = times if "," in pool.dtype else times.dt.tz_localize(None)
    elif pool.holds_text and pd.api.types.is_numeric_dtype(column):
        column = column.astype(str).str.removesuffix(".0")
    elif not pool.holds_text and isinstance(column.dtype, pd.StringDtype):
        numbers = pd.to_numeric(column, errors="coerce")
        truths = column.str.lower().map(TRUTH_VALUES)
        column = numbers.astype(object).fillna(truths).fillna(column).infer_objects()
    with suppress(TypeError, ValueError):
        cast = column.astype(pool.dtype)
        # A cast to whole numbers or truth values cuts a value short without complaint.
        if cast.dtype.kind not in "iub" or (cast == column).all():
            return cast
    return column


def own_columns(
    table: Table, features: pd.DataFrame, kinds: dict[str, str], names: list[str], pools: Sequence[Pool] = ()
) -> pd.DataFrame:
    """The rows of `features` with the cells that the user gave, but with numbers as numbers.

    Args:
        table: all the rows.
        features: the parsed columns of the rows that are wanted.
        kinds: how each column was read.
        names: the columns that are wanted.
        pools: those of the training table, if `table` is another.
    """
    as_given = {
        name: table.given[name] for name in names if name in table.given and kinds.get(name) in (NESTED, BINARY)
    }
    found = [name if name in as_given else table.find(name) for name in names]
    in_training = {pool.name: pool for pool in pools}
    if table.typed_numbers.issuperset(found) and not table.reading.missing:
        rows = table.frame[found].set_axis(names, axis="columns")
        if not pools or list(map(str, rows.dtypes)) == [pool.dtype for pool in pools]:
            return rows.iloc[features.index]
    stated_as_words = {table.find(name) for name in table.reading.categorical if table.has(name)}

    def cells(name: str) -> pd.Series:
        if name in as_given:
            return as_given[name].iloc[features.index]
        column, pool = table.column(name), in_training.get(name)
        is_text = pd.api.types.is_string_dtype(column.dtype)
        if kinds.get(name) == NUMBER and (is_text or table.reading.missing) and not table.unit_of(name):
            column = features[name].reindex(column.index)
        elif is_text and table.is_text_file and column.name not in stated_as_words:
            column = _with_nulls(column) if pool else typed_like_pandas(column)
        if pool and str(column.dtype) != pool.dtype:
            column = _as_in_training(table, column, pool)
        return column.iloc[features.index]

    return pd.DataFrame({name: cells(name) for name in names})
