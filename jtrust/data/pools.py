"""Typical values of each column, from which rows are made up to recognise a user's own estimator or function by."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from jtrust.data.blocks import evenly_spaced
from jtrust.data.dates import is_date
from jtrust.data.nested import is_nested
from jtrust.data.schema import CATEGORY, DATE, NUMBER
from jtrust.parts import saved_part

# A word or category that this many rows share identifies nobody, so a saved model may hold it.
FEWEST_ROWS_TO_KEEP_A_VALUE = 5
MOST_VALUES_IN_A_POOL, MOST_VALUES_IN_ALL, FEWEST_VALUES_IN_A_POOL = 512, 50_000, 16
MOST_DATES_IN_A_POOL = 64
SAMPLE_ROWS = 20_000
# A small pool of quantiles needs only a small sample.
ROWS_FOR_A_QUANTILE = 40
WORDS_IN_A_PHRASE = 6
NUMPY_NUMBER = re.compile(r"(u?int|float)\d+")
# For a column that is no feature, and of which a model may hold nothing. The numbers fit every integer type.
ANY_YEARS, ANY_NUMBERS, ANY_TEXT = (1990, 2030), range(128), "?"


def _common(values: pd.Series, most: int) -> list:
    counts = values.value_counts()
    return counts[counts >= FEWEST_ROWS_TO_KEEP_A_VALUE].index[:most].tolist()


def _phrases(text: pd.Series, size: int) -> list[str]:
    words = _common(text.str.split().explode(), size) or [ANY_TEXT]
    return [" ".join(phrase) for phrase in np.random.default_rng(0).choice(words, (size, WORDS_IN_A_PHRASE))]


def _dates(known: pd.Series, days: pd.Series | None) -> list[str]:
    """A fixed grid over the years of `days`, written like the `known` cells. A quantile would be someone's own date."""
    first, last = ANY_YEARS
    if days is not None and days.notna().any():
        first, last = (1970 + days.quantile([0.05, 0.95]) // 365.25).clip(1700, 2200).astype(int)
    # These read the same whether the day or the month comes first.
    grid = [pd.Timestamp(year, month, month) for year in range(first, last + 1) for month in range(1, 13)]
    with warnings.catch_warnings(action="ignore"):
        form = guess_datetime_format(cell) if isinstance(cell := known.iloc[0], str) else None
    return [day.strftime(form or "%Y-%m-%d") for day in grid[evenly_spaced(len(grid), MOST_DATES_IN_A_POOL)]]


def _values(known: pd.Series, feature: pd.Series | None, kind: str | None, size: int) -> list:
    """For the `known` cells of a column of this `kind`, which is parsed as `feature` unless it is none."""
    if isinstance(known.dtype, pd.CategoricalDtype):
        known = known.astype(known.cat.categories.dtype)
    known = known.infer_objects()
    if known.dtype.kind == "b":
        return [False, True]
    if known.dtype.kind in "iufm":
        quantiles = pd.Series(ANY_NUMBERS, dtype=known.dtype) if feature is None else known.quantile(_levels(size))
        if known.dtype.kind == "m":
            return quantiles.astype(str).tolist()
        if kind == CATEGORY:
            return _common(known, size) or [0]
        return (quantiles if known.dtype.kind == "f" else quantiles.round()).tolist()
    text = known.astype(str)
    if known.dtype.kind == "M" or kind == DATE or is_date(text.head(size)).all():
        return _dates(known, feature if kind == DATE else None)
    if feature is None:
        return [ANY_TEXT]
    return (_common(text, size) if kind in (CATEGORY, NUMBER) else []) or _phrases(text, size)


@saved_part
@dataclass(frozen=True)
class Pool:
    """The type of one column, and values for it that no row can be traced by. Part of the saved format."""

    name: str
    dtype: str
    values: list

    @property
    def holds_text(self) -> bool:
        return isinstance(self.values[0], str)

    def drawn(self, positions: np.ndarray) -> np.ndarray | pd.Series:
        """The values at these `positions`, in the column's own type."""
        if NUMPY_NUMBER.fullmatch(self.dtype):
            return np.array(self.values).astype(self.dtype)[positions]
        return pd.Series(self.values).astype(self.dtype).iloc[positions].reset_index(drop=True)


def _levels(size: int) -> np.ndarray:
    return (np.arange(size) + 0.5) / size


def _pools_of_numbers(rows: pd.DataFrame, size: int) -> dict[str, Pool]:
    """By name, the pools of the columns that are NumPy numbers without gaps, found in one block."""
    dtypes = {name: str(dtype) for name, dtype in rows.dtypes.items() if NUMPY_NUMBER.fullmatch(str(dtype))}
    sample = rows.iloc[evenly_spaced(len(rows), ROWS_FOR_A_QUANTILE * size)][list(dtypes)]
    if not sample.size:
        return {}
    pools = {}
    for name, quantiles in zip(dtypes, np.quantile(sample.to_numpy(np.float64), _levels(size), axis=0).T, strict=True):
        if not np.isnan(quantiles).any():
            values = quantiles if dtypes[name].startswith("float") else quantiles.round()
            pools[name] = Pool(name, dtypes[name], values.tolist())
    return pools


def pools_of(rows: pd.DataFrame, features: pd.DataFrame, kinds: dict[str, str]) -> list[Pool]:
    """One for each column of `rows`. Those that are not among the parsed `features` get values that are not theirs."""
    size = int(np.clip(MOST_VALUES_IN_ALL // rows.shape[1], FEWEST_VALUES_IN_A_POOL, MOST_VALUES_IN_A_POOL))
    of_numbers = _pools_of_numbers(rows[[name for name in rows if kinds.get(name) == NUMBER]], size)

    def pool(name: str) -> Pool:
        known = rows[name].dropna()
        if known.empty:
            return Pool(name, "float64", [np.nan])
        known = known.iloc[evenly_spaced(len(known), SAMPLE_ROWS)]
        if is_nested(known):
            return Pool(name, "object", [ANY_TEXT])
        feature, kind = (features[name], kinds[name]) if name in features else (None, None)
        return Pool(name, str(known.dtype), _values(known, feature, kind, size))

    return [of_numbers.get(name) or pool(name) for name in rows]


def made_up_rows(pools: list[Pool], count: int) -> pd.DataFrame:
    """`count` rows from `pools`, the same on every machine: NumPy promises never to change `RandomState`'s stream."""
    random = np.random.RandomState(0)
    return pd.DataFrame({pool.name: pool.drawn(random.randint(len(pool.values), size=count)) for pool in pools})
