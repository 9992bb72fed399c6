"""Which rows belong together, such as those of one customer, and which are the latest."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from jtrust.data.blocks import evenly_spaced
from jtrust.data.cells import PLAIN_NUMBER, looks_like_id, plain_numbers
from jtrust.data.encoders.category import MOST_CATEGORIES
from jtrust.data.repeats import find_copies
from jtrust.data.resemblance import UnitColumn, likeliest_unit_column
from jtrust.data.schema import CATEGORY, DATE, NUMBER, TEXT
from jtrust.data.table import Table

NO_UNIT = "none"
# Names of columns that say whose row it is. Words such as `device` may be plain categories unless a number follows.
PERSON_ID = re.compile(
    r"(?i)(customer|client|user|patient|person|subject|member|account|student|employee|device)"
    r"[\W_]*(id|no\.?|nr|num|number|key)"
)
PERSON = re.compile(
    rf"{PERSON_ID.pattern}|customer|client|user(name)?|patient|participant|person|household|e-?mail([\W_]*address)?"
)
ADDRESS = re.compile(r"(?i)(.*[\W_])?(addr(ess)?|street|phone|e-?mail)([\W_]*(\d|address|line|name|number))*")
# These repeat only because several files were joined.
ROW_COUNTER = re.compile(r"(?i)index|row|unnamed: \d+")
# A column such as `store_id` with no more values than this is a category: new rows will have the same values.
MOST_VALUES_OF_A_CATEGORY_ID = 20
# Real categories have a few common values. Codes that name customers have none.
LARGEST_SHARE_OF_A_CODE = 0.01
# The values of a column such as a name are shared by fewer units than this, on average.
MOST_UNITS_FOR_AN_ID = 1.5
EMAIL_ADDRESS = r"(?:.{0,60}<)?[^@\s]+@[^@\s]+\.\w+>?"
# With more values than this, a column such as `patient_id` is hardly a category.
MOST_KINDS_OF_PERSON = 5
SAMPLE_CELLS = 500
SHORTEST_HASH, LONGEST_ADDRESS = 16, 100


class RowUnits(NamedTuple):
    """Rows with equal `keys` form one unit. `columns`, and `copies` of a row, are what joined them."""

    keys: np.ndarray
    columns: list[str]
    copies: bool

    def summary(self) -> dict[str, object]:
        return {"count": len(np.unique(self.keys)), "columns": self.columns, "copies": self.copies}

    def in_words(self) -> str:
        """What was taken to be independent."""
        causes = [f"rows with the same {name!r}" for name in self.columns]
        if self.copies:
            causes.append("copies of a row")
        sizes = np.unique(self.keys, return_counts=True)[1]
        if sizes.max() == 1:
            return (
                f"Each of the {len(self.keys):,} rows counts as independent of the others. If some belong together, "
                "as those of one person do, set unit=COLUMN."
            )
        return (
            f"The {len(self.keys):,} rows count as {len(sizes):,} independent units of up to {sizes.max():,} rows: "
            f"{' and '.join(causes)} belong together. To change that, set unit=COLUMN, or unit={NO_UNIT}."
        )


def means_no_unit(table: Table, unit: object) -> bool:
    """Whether the option `unit` says that all rows are independent."""
    return str(unit).lower() in (NO_UNIT, "false") and unit is not None and not table.has(unit)


def _keys(table: Table, name: str) -> np.ndarray:
    """Equal where the column's values are. A row without a value belongs to nobody else."""
    column = table.column(name)
    if pd.api.types.is_numeric_dtype(column) and not table.reading.missing:
        codes = pd.factorize(column)[0]
    else:
        keys = table.categories(name)
        codes = np.where(keys == "", -1, keys.codes)
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def _looks_like_codes(column: pd.Series) -> bool:
    """Values such as `C00123` or an e-mail address."""
    first = str(column.iloc[0])
    # One short number settles it, and spares a wide table a closer look at every column.
    if pd.api.types.is_numeric_dtype(column) or (len(first) < SHORTEST_HASH and PLAIN_NUMBER.fullmatch(first)):
        return False
    sample = column.iloc[evenly_spaced(len(column), SAMPLE_CELLS)].dropna().astype(str)
    sample = sample[sample != ""]
    one_word = sample.str.fullmatch(r"[\w.@-]+")
    coded = sample.str.contains("@") | sample.str.fullmatch(rf"(?i)[a-z]+[_-]?\d{{3,}}|[0-9a-f-]{{{SHORTEST_HASH},}}")
    return bool(len(sample) and (one_word & coded).all() and plain_numbers(sample) is None)


def _names_units(table: Table, name: str) -> bool:
    if ROW_COUNTER.fullmatch(name):
        return False
    named = looks_like_id(name) or PERSON.fullmatch(name)
    if not named and (name in table.typed_numbers or not _looks_like_codes(table.frame[name])):
        return False
    keys = _keys(table, name)
    sizes = np.unique(keys[keys >= 0], return_counts=True)[1]
    if sizes.max(initial=1) == 1:
        return False
    if named:
        return len(sizes) > MOST_VALUES_OF_A_CATEGORY_ID
    return len(sizes) > MOST_CATEGORIES and sizes.max() <= LARGEST_SHARE_OF_A_CODE * len(table)


def unit_columns(table: Table, unit: object, id_column: object, not_ids: list[str]) -> list[str]:
    """The columns whose repeated values tie rows together.

    Args:
        table: the user's rows.
        unit: the column that the user named, `none`, or `None` to look for one.
        id_column: the user's column of ids, or `None`.
        not_ids: columns that have another job, such as the label.
    """
    if means_no_unit(table, unit):
        return []
    if unit is not None:
        return [table.find(unit)]
    if id_column is not None and len(np.unique(_keys(table, table.find(id_column)))) < len(table):
        return [table.find(id_column)]
    taken = {table.find(name) for name in [*not_ids, *table.reading.named_columns] if table.has(name)}
    return [name for name in table.frame.columns.tolist() if name not in taken and _names_units(table, name)]


def _first_of_equals(keys: np.ndarray) -> np.ndarray:
    """For each row, the first row that has its key."""
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    return first[groups]


def find_units(table: Table, features: pd.DataFrame, columns: list[str], independent: bool = False) -> RowUnits:
    """Rows are one unit if a chain of shared values and copies connects them.

    Args:
        table: the user's rows.
        features: their parsed feature columns, in which to look for copies.
        columns: from `unit_columns`.
        independent: whether the user has said that all rows are.
    """
    rows = np.arange(len(table))
    if independent:
        return RowUnits(rows, [], copies=False)
    copied = _first_of_equals(find_copies(features))
    partners = np.concatenate([copied, *(_first_of_equals(_keys(table, name)) for name in columns)])
    links = (np.ones(len(partners), bool), (np.resize(rows, len(partners)), partners))
    _, keys = connected_components(coo_array(links, shape=(len(rows), len(rows))), directed=False)
    return RowUnits(keys, columns, copies=bool((copied != rows).any()))


def with_found_units(
    table: Table, features: pd.DataFrame, kinds: dict[str, str], labels: np.ndarray, units: RowUnits, taken: list[str]
) -> tuple[RowUnits, list[UnitColumn]]:
    """`units`, joined further by any columns whose equal values mark rows that resemble each other, and those columns.

    Args:
        table: the user's rows.
        features: their parsed feature columns.
        kinds: how those were read.
        labels: class numbers, or values as floats.
        units: those that are known already.
        taken: columns that have another job, such as the label.
    """

    def found_in_table(names: Iterable[str]) -> set[str]:
        return {table.find(name) for name in names if table.has(name)}

    skipped, not_others = found_in_table(taken), found_in_table([*taken, *features])
    others = [name for name in table.frame if name not in not_others]
    parsed = [name for name in features if kinds[name] in (NUMBER, CATEGORY, DATE, TEXT)]
    parsed = [name for name in parsed if table.find(name) not in skipped]
    columns = pd.concat([table.frame[others], features[parsed]], axis="columns")
    never_codes = {name for name in parsed if kinds[name] in (DATE, TEXT)}
    found: list[UnitColumn] = []
    while not table.holds_images and columns.shape[1]:
        # One row stands for each unit, so that what is known already is not found again.
        rows = np.unique(units.keys, return_index=True)[1]
        column = likeliest_unit_column(columns.iloc[rows], features.iloc[rows], labels[rows], never_codes)
        if column is None:
            break
        found.append(column)
        columns = columns.drop(columns=column.name)
        units = find_units(table, features, [*units.columns, column.name])
    return units, found


def identifying_columns(table: Table, features: pd.DataFrame, kinds: dict[str, str], units: RowUnits) -> list[str]:
    """Those of the `features` that say who a row is about. A model would store them, and new people have others."""

    def identifies(name: str) -> bool:
        column = features[name]
        if PERSON_ID.fullmatch(name) and column.nunique() > MOST_VALUES_OF_A_CATEGORY_ID:
            return True
        if kinds[name] == NUMBER:
            return False
        sample = column.iloc[evenly_spaced(len(column), SAMPLE_CELLS)].astype(str)
        if sample[sample != ""].str.fullmatch(EMAIL_ADDRESS).mean() > 0.5:
            return True
        if kinds[name] == TEXT:
            # A column called `email` may hold whole messages.
            return bool(ADDRESS.fullmatch(name)) and sample.str.len().median() <= LONGEST_ADDRESS
        if column.nunique() <= MOST_VALUES_OF_A_CATEGORY_ID:
            return False
        units_per_value = pd.Series(units.keys).groupby(column.cat.codes).nunique().mean()
        return bool(ADDRESS.fullmatch(name) or (units.columns and units_per_value < MOST_UNITS_FOR_AN_ID))

    chosen = {table.find(name) for name in table.reading.named_columns}
    tried = [name for name in features if kinds[name] in (CATEGORY, TEXT) or PERSON_ID.fullmatch(name)]
    return [name for name in tried if name not in chosen and identifies(name)]


def few_people(features: pd.DataFrame, taken: list[str]) -> list[str]:
    """The `features`, other than those `taken`, that are named like people's ids but have only a few values."""
    named = [name for name in features if PERSON_ID.fullmatch(name) and name not in taken]
    return [
        name
        for name in named
        if MOST_KINDS_OF_PERSON < features[name].nunique() <= MOST_VALUES_OF_A_CATEGORY_ID < len(features) / 2
    ]


def row_times(table: Table, name: str, kind: str) -> np.ndarray:
    """When each row happened, as a number.

    Args:
        table: the user's rows.
        name: the column that `time` names.
        kind: how that column reads.
    """
    if kind not in (NUMBER, DATE):
        raise table.column_error(name, "time= needs dates or numbers")
    times = table.dates(name) if kind == DATE else table.numbers(name)
    if np.isnan(times).any():
        raise table.column_error(name, f"data row {np.isnan(times).argmax()} has no time. Fill it or remove the row")
    if np.ptp(times) == 0:
        raise table.column_error(name, "every row has the same time, so none is the latest")
    return times
