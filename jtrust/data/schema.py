"""Deciding what kind of feature each column is."""

import itertools
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jtrust.data import cells, dates, durations, frames, nested
from jtrust.data.blocks import evenly_spaced
from jtrust.data.cells import looks_like_id
from jtrust.data.conventions import unit_key
from jtrust.data.embedding.images import are_image_paths
from jtrust.data.encoders import ENCODERS, CategoryColumn, DateColumn, NumberColumn, TextColumn, own_kind
from jtrust.data.encoders.category import MOST_CATEGORIES
from jtrust.data.encoders.kinds import without_model
from jtrust.data.frames import UNNAMED
from jtrust.data.table import Table
from jtrust.data.words import length_in_words
from jtrust.errors import require

NUMBER, DATE, CATEGORY, TEXT = NumberColumn.kind, DateColumn.kind, CategoryColumn.kind, TextColumn.kind
IDENTIFIER, EMPTY = "id (left out)", "empty (left out)"
NESTED, BINARY = "lists or objects (left out)", "bytes, such as images (left out)"
ABOUT_BINARY = "To learn from images, save them as files, list their paths in a column, and set encoder=NAME"
IMAGE_PATHS = "image paths (left out without encoder)"
# Where there is no other feature, they cannot be left out.
NEEDED_IMAGE_PATHS = "image paths"
CODE_NAME = re.compile(r"(?i)(.*[\W_])?(code|ticket|ref|reference|invoice|sku|zip|postcode|serial|no|nr)\.?")
# Letters beside a number that make it an amount, not a code: 12kg, 5K, about 30, USD 100, 1E5.
UNIT_AFTER = r"[<>~]?[\d.,]+ ?(?:[a-z][a-z./ ]*|K|M|KG|[KMG]B|USD|EUR|GBP|[eE][+-]?\d+)"
WORD_BEFORE = r"(?:[A-Z]?[a-z]{2,}\.? |USD ?|EUR ?|GBP ?)[\d.,]+"
# Fewer cells with letters may be typing mistakes, which the user should hear of.
FEWEST_CODES = 3
SAMPLE_CELLS = 2000
FEWEST_ROWS_FOR_AN_ID = 20
# Shares of a column's cells that are distinct: more than this are no categories, and more than that are ids.
VARIED_SHARE, NEARLY_UNIQUE_SHARE = 0.3, 0.9
FEWEST_WORDS_IN_A_TEXT = 3
# A few levels such as 1, 2, 3+ are categories. More numbers than this among some words are numbers with mistakes...
MOST_NUMBERED_LEVELS = 10
# ...and so are fewer, if they fill this share of the cells.
MEASURED_SHARE = 0.8


def _is_numeric_id(name: str, column: pd.Series, values: np.ndarray) -> bool:
    """By name too: distinct whole numbers may just as well be scores."""
    known = ~np.isnan(values)
    # The cells are compared, since long ids can be equal as floats.
    return looks_like_id(name) and bool((values[known] % 1 == 0).all()) and column[known].is_unique


def _holds_codes(name: str, text: pd.Series) -> bool:
    """Whether a column of mostly numbers is one of codes, some of which have letters, as 17599 and PC 17599."""
    lettered = text[text.str.contains("[A-Za-z]")].drop_duplicates()
    with_digits = lettered[lettered.str.contains(r"\d")]
    if not len(with_digits) or text.str.fullmatch(r"[+-]?\d*[.,]\d+").mean() > 0.5:
        return False
    if looks_like_id(name) or CODE_NAME.fullmatch(name):
        return True
    codes = (~with_digits.str.fullmatch(f"(?:{UNIT_AFTER}|{WORD_BEFORE})")).sum()
    return codes >= FEWEST_CODES and 2 * codes >= len(lettered)


def _measured_kind(table: Table, name: str, text: pd.Series, sample: pd.Series) -> str | None:
    """Date or number, if the column is either."""
    distinct = sample.drop_duplicates()
    for kind, test in [(DATE, dates.is_date), (NUMBER, cells.is_number), (NUMBER, durations.is_duration)]:
        matches = test(distinct)
        share = sample.isin(distinct[matches]).mean()
        if share <= 0.5:
            continue
        if test is cells.is_number and _holds_codes(name, text):
            return None
        # Durations are often among the levels of a question, beside "never" or "2 weeks".
        fills_most = share >= MEASURED_SHARE and test is not durations.is_duration
        if share == 1 or matches.sum() > MOST_NUMBERED_LEVELS or fills_most:
            return kind
        table.notes.append(f"Column {name!r} mixes {kind}s and words, and was read as categories.")
    # A few levels such as 100m and 200m lose nothing as categories.
    may_be_measured = len(distinct) > MOST_NUMBERED_LEVELS and not (looks_like_id(name) or CODE_NAME.fullmatch(name))
    if not (may_be_measured and (unit := cells.shared_unit(distinct))):
        return None
    bare_text, bare_sample = (cells.present(cells.without_unit(one, unit), ()) for one in (text, sample))
    if _measured_kind(table, name, bare_text, bare_sample) != NUMBER:
        return None
    table.conventions[unit_key(name)] = unit
    return NUMBER


def _kind_of_text(table: Table, name: str, may_be_id: bool) -> str:
    text = table.present(name)
    if not len(text):
        return EMPTY
    if may_be_id and looks_like_id(name) and text.str.fullmatch(r"\d+").all() and text.is_unique:
        return IDENTIFIER
    sample = text.iloc[evenly_spaced(len(text), SAMPLE_CELLS)]
    distinct = sample.drop_duplicates()
    if kind := _measured_kind(table, name, text, sample):
        return kind
    is_varied = len(distinct) > VARIED_SHARE * len(sample)
    is_text = is_varied and distinct.map(length_in_words).mean() >= FEWEST_WORDS_IN_A_TEXT
    nearly_unique = len(distinct) > NEARLY_UNIQUE_SHARE * len(sample) and len(sample) >= FEWEST_ROWS_FOR_AN_ID
    is_id = nearly_unique or (len(distinct) == len(sample) and looks_like_id(name))
    if (is_text or is_id) and are_image_paths(distinct):
        return IMAGE_PATHS
    if is_text:
        return TEXT
    if is_id:
        return IDENTIFIER
    if len(distinct) > MOST_CATEGORIES:
        table.notes.append(f"Column {name!r} has many categories. Only the {MOST_CATEGORIES} most frequent are used.")
    return CATEGORY


def _kind_of_nested(table: Table, name: str) -> str:
    given = table.given[name].dropna()
    if nested.is_vector(given.iloc[0]):
        problem = "its lists of numbers differ in length, or some rows have none, so it is no embedding"
        raise table.column_error(name, f"{problem}. Mend them, or list the column in ignore=[...]")
    return BINARY if any(map(nested.holds_bytes, given)) else NESTED


def _kind(table: Table, name: str, may_be_id: bool) -> str:
    if name in table.nested:
        return _kind_of_nested(table, name)
    column = table.column(name)
    # An index can tell the label, as it does in a table that was sorted by it.
    if table.is_index(name):
        return IDENTIFIER
    if UNNAMED.fullmatch(name) and frames.is_stray(column):
        return EMPTY
    if pd.api.types.is_bool_dtype(column):
        return CATEGORY
    if isinstance(column.dtype, pd.CategoricalDtype):
        # The type also serves to save memory, so it does not make categories of sentences or of ids.
        levels = column.nunique()
        is_varied = levels > MOST_CATEGORIES or levels > max(VARIED_SHARE * len(column), FEWEST_ROWS_FOR_AN_ID)
        kind = _kind_of_text(table, name, may_be_id) if is_varied else CATEGORY
        return CATEGORY if kind == NUMBER else kind
    if dates.is_typed_date(column):
        return DATE
    values = cells.plain_numbers(column)
    if values is None:
        return _kind_of_text(table, name, may_be_id)
    if np.isnan(values).all():
        return EMPTY
    return IDENTIFIER if may_be_id and _is_numeric_id(name, column, values) else NUMBER


def _plainly_numbers(table: Table, names: list[str]) -> dict[str, str]:
    """Typed columns that hold a value and whose names hint at nothing else. They need no look one at a time."""
    typed = [name for name in names if name in table.typed_numbers]
    ordinary = [name for name in typed if not (looks_like_id(name) or table.is_index(name))]
    is_filled = table.frame[ordinary].notna().any().tolist() if ordinary else []
    return dict.fromkeys(itertools.compress(ordinary, is_filled), NUMBER)


def _chosen_kinds(table: Table) -> dict[str, str]:
    chosen = {table.find(name): CATEGORY for name in table.reading.categorical}
    chosen |= {table.find(name): TEXT for name in table.reading.text}
    for name, encoder in (table.reading.encoders or {}).items():
        found = table.find(name)
        require(found not in chosen, f"read.encoders names {found!r}, and so does read.categorical or read.text.")
        chosen[found] = own_kind(name, encoder)
    return chosen


def infer_kinds(table: Table, not_features: Iterable[object]) -> dict[str, str]:
    """The kind of every column of `table` but `not_features`, in the table's order."""
    skipped = {table.find(name) for name in not_features if name is not None}
    names = [name for name in table.frame.columns.tolist() if name not in skipped]
    settled = _plainly_numbers(table, names) | _chosen_kinds(table)
    may_be_id = len(set(names) - set(table.index_columns)) > 1 and not table.from_array
    kinds = {name: settled.get(name) or _kind(table, name, may_be_id) for name in names}
    usable = set(kinds.values()) - {IDENTIFIER, EMPTY, NESTED, BINARY}
    if not usable and (unread := [name for name, kind in kinds.items() if kind in (NESTED, BINARY)]):
        advice = ABOUT_BINARY if kinds[unread[0]] == BINARY else "Make columns of its parts, or list it in read.text"
        raise table.column_error(
            unread[0], f"it holds lists, objects or bytes, and there is no other feature. {advice}"
        )
    require(
        usable,
        f"{table.source} has no feature columns. If one was taken for an id, list it in read.categorical or read.text.",
    )
    if usable == {IMAGE_PATHS}:
        return {name: NEEDED_IMAGE_PATHS if kind == IMAGE_PATHS else kind for name, kind in kinds.items()}
    return kinds


def parse_features(table: Table, kinds: dict[str, str]) -> pd.DataFrame:
    """The feature columns of `table` under the names in `kinds`, each as the encoder of its kind parses it."""
    names = [name for name, kind in kinds.items() if without_model(kind) in ENCODERS]
    require(
        NEEDED_IMAGE_PATHS not in kinds.values(),
        f"{table.source} has no feature columns but paths of images. Give a model that embeds them as encoder=NAME.",
    )
    runs = itertools.groupby(names, kinds.__getitem__)
    parts = [ENCODERS[without_model(kind)].parse_many(table, list(run)) for kind, run in runs]
    return pd.concat(parts, axis="columns") if parts else pd.DataFrame()
