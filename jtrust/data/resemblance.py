"""Finding, from the cells alone, a column that says whose row it is.

Rows with equal ids resemble each other, and rows with neighbouring ids do not. For a measurement such as age, a
neighbouring value is about as good as an equal one. So each row is compared with a row of the same value and with a row
of the next value, and the difference is stated as a share of the distance between random rows. This is an intraclass
correlation that leaves out any smooth trend.
"""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.data.blocks import evenly_spaced
from jtrust.data.cells import plain_numbers

# A value that a larger share of the rows has is a category, and one that a smaller share has may well be one person's.
COMMON_SHARE, RARE_SHARE = 0.05, 0.01
# Correlations in the features and in the label must add up to this. In public tables of repeated measurements, ids
# reach 0.9 or more unless a person's rows hardly agree. Adult's sampling weight, which is no id, reaches 0.5.
ALIKE = 0.6
# With less than this from the features, a column may just as well be a category that decides the label.
ALIKE_IN_FEATURES = 0.25
# Hundreds of columns may be tried, so chance must be ruled out by this many standard errors.
STANDARD_ERRORS = 4
MOST_PAIRS, MOST_COLUMNS_COMPARED = 2000, 32
MOST_CELLS_SAMPLED, FEWEST_ROWS_SAMPLED = 2_000_000, 5000


def _as_numbers(column: pd.Series) -> np.ndarray:
    """The numbers in `column`, or else codes that are equal where its cells are. NaN where there is no value."""
    if not isinstance(column.dtype, pd.CategoricalDtype) and (numbers := plain_numbers(column)) is not None:
        return numbers
    codes = pd.factorize(column)[0]
    return np.where((codes < 0) | (column == "").to_numpy(bool, na_value=True), np.nan, codes)


class _Pairs(NamedTuple):
    """Some `rows`, each with a row of the `same` value and one of the `next`. `are_rare` says that most values are."""

    rows: np.ndarray
    same: np.ndarray
    next: np.ndarray
    are_rare: bool

    @classmethod
    def of(cls, values: np.ndarray, random: np.random.Generator) -> "_Pairs | None":
        """`None` unless many of the `values` are uncommon, and some of those repeat."""
        order = np.argsort(values)[: np.sum(~np.isnan(values))]
        _, starts, sizes = np.unique(values[order], return_index=True, return_counts=True)
        is_uncommon = sizes <= COMMON_SHARE * len(values)
        groups = np.repeat(np.arange(len(sizes)), sizes)
        places = np.flatnonzero((is_uncommon & (sizes > 1))[groups])
        if not len(places) or is_uncommon.sum() < 1 / COMMON_SHARE:
            return None
        places = random.choice(places, min(len(places) // 2, MOST_PAIRS), replace=False)
        own = groups[places]
        steps = random.integers(1, sizes[own], len(own))
        same = starts[own] + (places - starts[own] + steps) % sizes[own]
        beside = np.where(own + 1 < len(sizes), own + 1, own - 1)
        following = starts[beside] + random.integers(0, sizes[beside], len(beside))
        are_rare = sizes[sizes <= RARE_SHARE * len(values)].sum() > len(order) / 2
        return cls(order[places], order[same.astype(int)], order[following], bool(are_rare))


class _Distances:
    """How far apart two rows are in each of some `columns`, where two random rows are 1 apart on average."""

    def __init__(self, columns: pd.DataFrame) -> None:
        columns = columns.loc[:, columns.nunique(dropna=False) > 1]
        self.names = columns.columns
        self.is_ordered = np.array([dtype.kind == "f" for dtype in columns.dtypes], bool)
        self.cells = np.zeros(columns.shape)
        self.usual = np.ones(columns.shape[1])
        for at, (_, column) in enumerate(columns.items()):
            if self.is_ordered[at]:
                self.cells[:, at] = column.rank(na_option="top")
                self.usual[at] = 2 * self.cells[:, at].var()
            else:
                self.cells[:, at] = codes = pd.factorize(column, use_na_sentinel=False)[0]
                self.usual[at] = 1 - np.sum((np.bincount(codes) / len(codes)) ** 2)

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        differences = self.cells[rows] - self.cells[others]
        return np.where(self.is_ordered, differences**2, differences != 0) / self.usual

    def correlation(self, pairs: _Pairs, leave_out: str) -> float:
        """Averaged over the columns other than `leave_out`, and 0 unless it is clearly positive."""
        gains = self.between(pairs.rows, pairs.next) - self.between(pairs.rows, pairs.same)
        gains = gains[:, self.names != leave_out]
        return _if_clear(gains.mean(axis=1)) if gains.size else 0.0


def _if_clear(gains: np.ndarray) -> float:
    is_clear = len(gains) > STANDARD_ERRORS**2 and gains.mean() > STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
    return float(gains.mean()) if is_clear else 0.0


def _is_code(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether `values` only name things: they are whole numbers that count up, or whose order says nothing."""
    distinct, first = np.unique(values, return_index=True)
    distinct, first = distinct[~np.isnan(distinct)], first[~np.isnan(distinct)]
    if (distinct % 1).any():
        return False
    if 2 * len(distinct) > np.ptp(distinct) or np.ptp(labels[first]) == 0:
        return True
    trend = np.corrcoef(np.arange(len(first)), pd.Series(labels[first]).rank())[0, 1]
    return bool(abs(trend) * len(first) ** 0.5 < STANDARD_ERRORS)


class UnitColumn(NamedTuple):
    """A column whose equal values mark rows that resemble each other.

    Attributes:
        name: the column's.
        is_code: whether it is an id, and not a measurement that each unit keeps, such as a date of birth.
        in_features: the correlation in the other features.
        in_label: the correlation in the label.
        has_rare_values: whether most rows have a value that few others share.
    """

    name: str
    is_code: bool
    in_features: float
    in_label: float
    has_rare_values: bool

    @property
    def correlation(self) -> float:
        """The evidence that it ties rows together. Any useful category agrees with the label, so that may not count."""
        if not self.is_code:
            return self.in_features if self.has_rare_values else 0.0
        counts_label = self.has_rare_values or self.in_features >= ALIKE_IN_FEATURES
        return self.in_features + counts_label * self.in_label

    @property
    def may_be_a_category(self) -> bool:
        """Whether it has only a few dozen values, or its rows agree in little but their label."""
        return not self.has_rare_values or self.in_features < ALIKE_IN_FEATURES


def likeliest_unit_column(
    columns: pd.DataFrame, features: pd.DataFrame, labels: np.ndarray, never_codes: Container[str]
) -> UnitColumn | None:
    """The one of `columns` whose rows resemble each other most, if any do. Ids come before measurements.

    Args:
        columns: those to try.
        features: the parsed features of the same rows.
        labels: their class numbers, or their values as floats.
        never_codes: columns that hold dates or free text.
    """
    random = np.random.default_rng(0)
    rows = random.permutation(len(labels))[: max(MOST_CELLS_SAMPLED // columns.shape[1], FEWEST_ROWS_SAMPLED)]
    in_features = _Distances(features.iloc[rows, evenly_spaced(features.shape[1], MOST_COLUMNS_COMPARED)])
    in_label = _Distances(pd.DataFrame({0: labels[rows]}))
    found = []
    for name, column in columns.iloc[rows].items():
        values = _as_numbers(column)
        if pairs := _Pairs.of(values, random):
            is_code = name not in never_codes and _is_code(values, labels[rows])
            by_features, by_label = in_features.correlation(pairs, name), in_label.correlation(pairs, name)
            found.append(UnitColumn(name, is_code, by_features, by_label, pairs.are_rare))
    alike = [one for one in found if one.correlation >= ALIKE]
    return max(alike, key=lambda one: (one.is_code, one.correlation), default=None)
