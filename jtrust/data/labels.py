"""Labels in the user's own terms: where they are, which cells are valid, and the classes' codes."""

import os
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jtrust.data.cells import PLAIN_NUMBER, SPREADSHEET_ERRORS, TRUTH_VALUES, name_key, name_keys
from jtrust.data.side_tables import read_one_column
from jtrust.data.table import Table
from jtrust.errors import InputError, listed, require, suggestion
from jtrust.limits import within_limit
from jtrust.parts import saved_part

# A column's name, or one value per row, as such or in a file.
Label: TypeAlias = Hashable | ArrayLike

NOT_FINITE = frozenset({"nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"})
# Enough rows to tell nearly every other column from the label without reading it whole.
PROBE_ROWS = 50
# In a column that Hugging Face has given class names.
NO_LABEL = -1
# With fewer rows to a class, a feature can match the classes one to one by chance.
ROWS_PER_CLASS_FOR_A_RECODING = 10
# More classes than this, with under two rows each, are measurements or ids.
MOST_SPARSE_CLASSES = 200


def _counts_rows(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _row_order(table: Table, index: pd.Index, option: str) -> np.ndarray:
    """For each row of the table, its position among values that have this pandas index."""
    as_given = np.arange(len(table))
    keys = table.row_keys
    if keys is None and table.origin is not None:
        keys = pd.RangeIndex(len(table))
    if keys is None or keys.equals(index):
        return as_given
    # A plain 0, 1, 2, ... may name the rows, or be left over from `reset_index`. It cannot name other rows.
    one_is_plain = _counts_rows(keys) or _counts_rows(index)
    shared = keys.isin(index)
    if not shared.any() or (one_is_plain and not (shared.all() and index.isin(keys).all())):
        return as_given
    require(
        shared.all() and keys.is_unique and not one_is_plain,
        f"The index of {option} differs from that of {table.source}, so its values could be meant by index or by "
        f"position. Pass {option}.loc[frame.index] for the first, or {option}.to_numpy() for the second.",
    )
    return index.get_indexer(keys)


def _is_file(table: Table, label: Label) -> bool:
    is_path = isinstance(label, os.PathLike) or (isinstance(label, str) and not table.has(label))
    # Unlike `Path.is_file`, this does not raise on text that no file could be called.
    return is_path and os.path.isfile(os.path.expanduser(str(label)))


def names_a_column(table: Table, label: Label) -> bool:
    """Whether `label` is the name of a column of `table`, and not one value per row or a file of them."""
    return not _is_file(table, label) and (isinstance(label, str) or not np.iterable(label))


def comes_from_text(table: Table, label: Label) -> bool:
    """Whether the cells that `label` names for `table` are those of a text file, and so have no type."""
    if names_a_column(table, label):
        return table.is_text_file
    return _is_file(table, label) and read_one_column(str(label), "label", table).is_text_file


def _named_column(table: Table, label: Label, option: str) -> pd.Series:
    looks_like_a_file = Path(str(label)).suffix[1:].isalpha()
    if not table.has(label) and (looks_like_a_file or table.from_array):
        raise InputError(
            f"{table.source} has no column {str(label)!r}, and there is no such file. Give {option}= a column's name, "
            f"or one value per row, such as a file labels.npy. {suggestion(label, table.frame.columns)}"
        )
    return table.column(label)


def label_column(table: Table, label: Label, option: str = "label") -> Table:
    """The labels alone, in the order of the table's rows.

    Args:
        table: the rows that are labelled.
        label: a column's name, one value per row, or else a file of one value per row. A pandas Series is matched to
            a frame by its index.
        option: what to call the values in messages.
    """
    if names_a_column(table, label):
        if label in table.nested or label in table.vectors:
            raise table.column_error(str(label), f"it holds lists, objects or bytes, but {option} takes one value")
        column = _named_column(table, label, option)
        return Table(column.to_frame(), table.source, table.reading, table.separator, class_names=table.class_names)
    if _is_file(table, label):
        given = read_one_column(str(label), option, table)
        return Table(given.frame.set_axis([option], axis="columns"), given.source, given.reading, given.separator)
    # As objects, so that a NaN in a list of words does not become the word "nan".
    values = np.asarray(label, dtype=object if isinstance(label, list | tuple) else None)
    require(
        values.shape in [(len(table),), (len(table), 1)],
        f"{option} has shape {values.shape}, but {table.source} has {len(table)} rows.",
    )
    if isinstance(label, pd.Series | pd.DataFrame):
        values = values[_row_order(table, label.index, option)]
    return Table(pd.DataFrame({option: values.ravel()}).infer_objects(), table.source)


def _value_key(value: object) -> str:
    """Like `name_key`, but the same for a number in any notation or precision."""
    try:
        return f"{np.float32(float(str(value))):.7g}"
    except ValueError:
        return name_key(value)


def _value_keys(values: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.array([_value_key(value) for value in distinct], dtype=object)[codes]


def _one_to_one(pairs: Iterable[tuple[str, str]]) -> bool:
    forward: dict[str, str] = {}
    backward: dict[str, str] = {}
    return all(forward.setdefault(one, two) == two and backward.setdefault(two, one) == one for one, two in pairs)


def label_columns(table: Table, label: Label) -> list[str]:
    """The table's columns that are the label, and so must not be features.

    Args:
        table: the rows that are labelled.
        label: as for `label_column`. Values are the label of every column that equals them cell for
            cell or codes the same classes in another way, and of a column that has their name and mostly their cells.
    """
    if names_a_column(table, label):
        return [table.find(label)]
    if table.holds_images:
        return []
    keys = _value_keys(label_column(table, label).frame.iloc[:, 0])
    first_of_each = np.flatnonzero(~pd.Series(keys).duplicated())
    may_be_recoded = 1 < len(first_of_each) <= len(keys) / ROWS_PER_CLASS_FOR_A_RECODING

    def agree(cells: Iterable[str], labels: np.ndarray) -> bool:
        pairs = zip(cells, labels, strict=True)
        return _one_to_one(pairs) if may_be_recoded else all(cell == key for cell, key in pairs)

    probe = np.r_[first_of_each[:PROBE_ROWS], np.linspace(0, len(keys) - 1, PROBE_ROWS, dtype=int)]
    probed = zip(table.frame.columns.tolist(), table.frame.iloc[probe].to_numpy(object).T, strict=True)
    candidates = [name for name, cells in probed if agree(map(_value_key, cells), keys[probe])]
    found = [name for name in candidates if agree(_value_keys(table.frame[name]), keys)]
    if isinstance(label, pd.Series) and label.name is not None and table.has(label.name):
        namesake = table.find(label.name)
        if namesake not in found and np.mean(_value_keys(table.frame[namesake]) == keys) > 0.5:
            found.append(namesake)
    return found


def invalid_labels(column: pd.Series) -> np.ndarray:
    """Which cells name no class: blanks, a spreadsheet's errors and, among numbers, NaN and infinities."""
    keys = name_keys(column)
    invalid = {"", *SPREADSHEET_ERRORS}
    # Among words, `inf` or `nan` may be a word too.
    others = set(keys.categories) - invalid - NOT_FINITE
    if all(PLAIN_NUMBER.fullmatch(key) or key in TRUTH_VALUES for key in others):
        invalid |= NOT_FINITE
    return keys.isin(invalid) | column.isin([np.inf, -np.inf]).to_numpy()


def class_names(labels: Table) -> list[str]:
    """The names that the numbers in the one column of `labels` stand for, if its file gives any that are no numbers."""
    names = labels.class_names.get(labels.frame.columns[0], [])
    return [] if any(PLAIN_NUMBER.fullmatch(name) for name in names) else names


def named_labels(labels: Table) -> pd.Series:
    """The one column of `labels`, with `class_names` in place of their numbers."""
    column, names = labels.frame.iloc[:, 0], class_names(labels)
    return column.map(dict(enumerate(names))) if names else column


def _filled(labels: Table, named: bool = True) -> pd.Series:
    column = labels.frame.iloc[:, 0]
    if column.name in labels.class_names and len(rows := np.flatnonzero(column.isin([NO_LABEL]))):
        problem = f"{len(rows)} cell(s) hold {NO_LABEL}, which in this file means no label, first in data row {rows[0]}"
        raise labels.column_error(column.name, f"{problem}. Label them or remove the rows")
    column = named_labels(labels) if named else column
    rows = np.flatnonzero(invalid_labels(column))
    if len(rows):
        first = column.iloc[rows[0]]
        problem = f"are no label, such as {first!s}" if name_key(first) else "are blank"
        raise labels.column_error(
            column.name, f"{len(rows)} cell(s) {problem}, first in data row {rows[0]}. Fill them or remove the rows"
        )
    return column


def label_values(labels: Table) -> np.ndarray:
    """The one column of `labels` as numbers, for regression."""
    name = labels.frame.columns[0]
    values = labels.numbers(name)
    if np.isnan(values).any():
        raise labels.column_error(name, f"data row {np.argmax(np.isnan(values))} has no value")
    return values


@saved_part
@dataclass(frozen=True)
class Classes:
    """Sorted, each under its most frequent spelling.

    If the training file numbers its classes and names them, `numbered` lists those names, and sets their order.
    """

    names: list
    numbered: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, labels: list[Table], notes: list[str]) -> "Classes":
        """The classes in the one-column tables `labels`. Spellings that were merged are added to `notes`."""
        spellings: dict[str, list] = {}
        for table in labels:
            counts = _filled(table).value_counts()
            for name in counts[counts > 0].index.tolist():
                spellings.setdefault(name_key(name), []).append(name)
        where = f"Column {labels[0].frame.columns[0]!r} of {labels[0].source}"
        rows, doubt = (
            sum(map(len, labels)),
            f"{where} may not be a class label; for regression use regression=true in subsume, or else learner=ridge.",
        )
        within_limit("classes", len(spellings), doubt)
        require(
            len(spellings) <= max(MOST_SPARSE_CLASSES, rows / 2),
            f"Too many classes for {rows:,} rows: {len(spellings):,}. {doubt}",
        )
        within_limit("scores (rows times classes)", rows * len(spellings), "Take a group of classes at a time.")
        require(len(spellings) > 1, f"{where} has only one class.")
        for variants in spellings.values():
            if len(distinct := list(dict.fromkeys(map(str, variants)))) > 1:
                notes.append(f"The labels {listed(distinct)} were merged.")
        numeric = all(PLAIN_NUMBER.fullmatch(key) for key in spellings)
        names = [spellings[key][0] for key in sorted(spellings, key=float if numeric else str)]
        numbered = class_names(labels[0])
        places = {name_key(name): number for number, name in enumerate(numbered)}
        names.sort(key=lambda name: places.get(name_key(name), len(places)))
        return cls([name.strip() if isinstance(name, str) else name for name in names], numbered)

    def __len__(self) -> int:
        return len(self.names)

    def find(self, values: ArrayLike) -> np.ndarray:
        """The codes of `values`, with -1 for what is no class."""
        keys = name_keys(pd.Series(values))
        by_number = {str(number): name_key(name) for number, name in enumerate(self.numbered)}
        wanted = [by_number.get(key, key) for key in keys.categories]
        return pd.Index([name_key(name) for name in self.names]).get_indexer(wanted)[keys.codes]

    def codes(self, labels: Table) -> np.ndarray:
        """The codes of the one column of `labels`, all of whose cells must be classes."""
        # Classes that are numbers, as those of earlier releases are, go by a file's numbers and not by its names.
        column = _filled(labels, named=not all(PLAIN_NUMBER.fullmatch(name_key(name)) for name in self.names))
        codes = self.find(column)
        if (codes < 0).any():
            unknown = listed(column[codes < 0].unique().tolist(), 4)
            raise labels.column_error(column.name, f"it holds {unknown}, but the classes are {listed(self.names)}")
        return codes

    def code(self, name: object, option: str) -> int:
        """The code of the class `name`, which the user gave as `option`."""
        code = int(self.find(pd.Series([name]))[0])
        if code < 0:
            raise InputError(f"{option}={name} is not a class. The classes are {listed(self.names)}.")
        return code

    def decode(self, codes: ArrayLike) -> np.ndarray:
        """The names of these `codes`."""
        return pd.Series(self.names).to_numpy()[np.asarray(codes)]
