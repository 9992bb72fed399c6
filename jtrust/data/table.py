"""A user's table, whatever it came from, with columns that can be asked for as numbers, dates or names."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jtrust.data import cells, dates, durations, frames
from jtrust.data.conventions import DATE_ORDERS, FIRST_CELLS, DecimalMarks, assumption, unit_key
from jtrust.data.files import Contents, Format, Origin, Reading, read_file
from jtrust.data.files.matrix import dense, matrix_frame
from jtrust.data.layout import ArrayLayout
from jtrust.errors import InputError, NoRowsError, listed, require, suggestion
from jtrust.limits import within_cells

# Squares of larger values overflow in float32.
LARGEST_NUMBER = 1e30


@dataclass
class Table:
    """A table's cells, and what is known about how to read them.

    Attributes:
        frame: the cells as given, indexed by 0-based data row.
        source: names the table in messages.
        reading: the user's `read` options.
        separator: of a text file.
        notes: what was skipped, merged or assumed.
        layout: if it was an array, whose columns are known only by position, the shape and type of its rows.
        origin: where each cell lies, if it was read from a file.
        row_keys: the pandas index that a frame or Parquet file came with.
        conventions: by column, the decimal mark (`point`, `comma`) or date order (`dmy`, `mdy`) by which `numbers`
            or `dates` read its text, and under `NAME (unit)` the unit that follows its numbers.
        assumed: the training table's `conventions`, which settle cells that could be read either way.
        index_columns: the last columns of `frame`, which were named levels of the index. They are no features.
        headerless: whether its file has no line of names.
        vectors: for each embedding, the columns of `frame` that have taken its place.
        given: the columns of lists, objects or bytes, as they were given.
        nested: those of them that `frame` can only describe in words.
        class_names: by column, the names that its class numbers stand for.
    """

    frame: pd.DataFrame
    source: str
    reading: Reading = field(default_factory=Reading)
    separator: str = ","
    notes: list[str] = field(default_factory=list)
    layout: ArrayLayout | None = None
    origin: Origin | None = None
    row_keys: pd.Index | None = None
    conventions: dict[str, str] = field(default_factory=dict)
    assumed: dict[str, str] = field(default_factory=dict)
    index_columns: tuple[str, ...] = ()
    headerless: bool = False
    vectors: dict[str, list[str]] = field(default_factory=dict)
    given: dict[str, pd.Series] = field(default_factory=dict)
    nested: frozenset[str] = frozenset()
    class_names: dict[str, list[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def from_array(self) -> bool:
        return self.layout is not None

    @property
    def holds_images(self) -> bool:
        """Whether it was an array of more than two axes."""
        return self.layout is not None and self.layout.has_several_axes

    @property
    def is_text_file(self) -> bool:
        return self.origin is not None and self.origin.format is Format.TEXT

    @cached_property
    def _spellings(self) -> frozenset[str]:
        return frozenset(self.frame.columns.tolist())

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.frame.columns.tolist():
            names.setdefault(cells.name_key(name), []).append(name)
        return names

    @cached_property
    def typed_numbers(self) -> frozenset[str]:
        """The columns that are NumPy numbers already, so that they can be treated as one block."""
        kinds = "biuf" if self.holds_images else "iuf"
        typed = zip(self.frame.columns.tolist(), self.frame.dtypes, strict=True)
        return frozenset(name for name, dtype in typed if isinstance(dtype, np.dtype) and dtype.kind in kinds)

    def has(self, name: object) -> bool:
        """Whether there is a column of this `name`, in any spelling."""
        return self._is_spelt(name) or cells.name_key(name) in self._names

    def _is_spelt(self, name: object) -> bool:
        return isinstance(name, str) and name in self._spellings

    def is_index(self, name: str) -> bool:
        """Whether column `name` is, or once was, a frame's index."""
        if frames.UNNAMED.fullmatch(name) and name == self.frame.columns[0]:
            return True
        return name in self.index_columns or bool(frames.SAVED_INDEX.fullmatch(name))

    def _header_advice(self, name: object) -> str:
        if self.headerless:
            return " It was read as having no header row. If a line holds the names, give its number as read.header."
        if self.origin is not None and len(self) and cells.name_key(name) in map(cells.name_key, self.frame.iloc[0]):
            return f" If the header is in line {self.origin.records[0] + 1}, give that as read.header."
        return ""

    def find(self, name: object) -> str:
        """This table's own spelling of a column `name`."""
        if self._is_spelt(name):
            return str(name)
        if not self.has(name):
            advice = suggestion(name, self.frame.columns) + self._header_advice(name)
            raise InputError(f"{self.source} has no column {name!r}. {advice}")
        found, *others = self._names[cells.name_key(name)]
        require(not others, f"{name!r} could be any of the columns {listed([found, *others])} of {self.source}.")
        note = f"{self.source}: column {found!r} was taken for {name!r}."
        if found != str(name) and note not in self.notes:
            self.notes.append(note)
        return found

    def find_all(self, names: Iterable[object]) -> list[str]:
        """The columns that these `names` stand for. An embedding stands for all its dimensions."""
        vectors = {cells.name_key(name): columns for name, columns in self.vectors.items()}
        return [found for name in names for found in vectors.get(cells.name_key(name)) or [self.find(name)]]

    def column(self, name: object) -> pd.Series:
        """The cells of column `name`, as given."""
        return self.frame[self.find(name)]

    def named_if_array(self, names: list[str]) -> "Table":
        """A matrix has no column names of its own, so its columns are taken to be `names`."""
        if not self.from_array:
            return self
        given = self.frame.shape[1]
        require(given == len(names), f"{self.source} has {given} columns, but there are {len(names)} features.")
        return replace(self, frame=self.frame.set_axis(names, axis="columns"))

    def whole_layout(self, features: int) -> ArrayLayout | None:
        """The layout, if the array is all numbers and all its columns are among so many `features`.

        A matrix with words, gaps or other columns has none, and is encoded like any other table.
        """
        if self.layout is None:
            return None
        all_features = features == self.layout.width == self.frame.shape[1]
        whole = all_features and self.layout.dtype != "object" and self.frame.notna().all(axis=None)
        is_matrix = len(self.layout.shape) == 1
        require(whole or is_matrix, f"{self.source} must hold a number in every place, and nothing else.")
        return self.layout if whole else None

    def present(self, name: str) -> pd.Series:
        """The cells of column `name` that hold a value, as text."""
        return cells.present(self.column(name), self.reading.missing)

    def categories(self, name: str) -> pd.Categorical:
        """Column `name` by `name_key`, which is empty where there is no value."""
        return cells.name_keys(self.present(name).reindex(self.frame.index))

    def column_error(self, name: str, problem: object) -> InputError:
        """The error for a `problem` with column `name`."""
        return InputError(f"Column {name!r} of {self.source}: {problem}.")

    @cached_property
    def _decimal_marks(self) -> DecimalMarks:
        return DecimalMarks(self.frame, self.reading, self.separator)

    def _reject_strays(self, name: str, text: pd.Series, parsed: pd.Series, kind: str) -> None:
        strays = text[parsed.isna()]
        if len(strays):
            is_first_row_only = self.origin is not None and strays.index.tolist() == [0]
            header_advice = ". If that row is a second header, set read.header" if is_first_row_only else ""
            raise self.column_error(
                name,
                f"it holds {kind}, but also {listed(strays.unique(), 4)} (first in data row {strays.index[0]}). "
                "Correct these cells, list words that mean no value in read.missing=[...], "
                f"or list the column in read.categorical=[...] or ignore=[...]{header_advice}",
            )

    def _quick_numbers(self, name: str) -> np.ndarray | None:
        """For typed columns, and for plain text whose first cells prove a decimal point or that has no point at all."""
        column = self.column(name)
        values = cells.plain_numbers(column)
        is_text = isinstance(column.dtype, pd.StringDtype)
        if values is None or (not is_text and cells.is_typed_number(column).all()):
            return values
        text = column if is_text else column.astype(str)
        if self.reading.decimal != "comma" and cells.shows_decimal_point(text.array[:FIRST_CELLS]):
            self.conventions[self.find(name)] = "point"
            return values
        return None if text.str.contains(".", regex=False).any() else values

    def unit_of(self, name: str) -> str | None:
        """The unit that follows the numbers of column `name`, here or in the training table."""
        return self.conventions.get(unit_key(name)) or self.assumed.get(unit_key(name))

    def _parsed_numbers(self, name: str) -> np.ndarray:
        column = self.column(name)
        text = cells.present(cells.without_unit(self.present(name), self.unit_of(name)), self.reading.missing)
        # Among the words of a sheet or of JSON, a typed 1.234 has no thousands mark.
        typed = cells.is_typed_number(column)
        half = len(text) / 2
        text = text[~typed]
        try:
            decimal = self._decimal_marks.of(name, text, self.assumed)
            parsed = cells.parse_numbers(text, decimal or "point")
            if parsed.isna().sum() > half:
                parsed, decimal = durations.parse_durations(text), None
        except InputError as error:
            raise self.column_error(name, error) from error
        self._reject_strays(name, text, parsed, "numbers")
        if decimal:
            self.conventions[self.find(name)] = decimal
        return pd.concat([parsed, column[typed].astype(np.float64)]).reindex(column.index).to_numpy(np.float64)

    def _checked(self, values: np.ndarray, names: list[str]) -> np.ndarray:
        """A column of `values` for each of `names`, without the numbers that `read.missing` lists."""
        if self.reading.missing:
            values = np.where(np.isin(values, pd.to_numeric(self.reading.missing, errors="coerce")), np.nan, values)
        too_large = (values > LARGEST_NUMBER) | (values < -LARGEST_NUMBER)
        if too_large.any():
            row, at = np.unravel_index(too_large.argmax(), values.shape)
            raise self.column_error(names[at], f"data row {row} is infinite or beyond 1e30")
        return values

    def numbers(self, name: str) -> np.ndarray:
        """Column `name` as floats, with NaN where there is no value. Durations and times of day are in seconds."""
        values = self._quick_numbers(name)
        if values is None:
            values = self._parsed_numbers(name)
        return self._checked(values[:, None], [name])[:, 0]

    def number_block(self, names: list[str]) -> np.ndarray:
        """The `numbers` of the columns `names`, side by side."""
        found = [self.find(name) for name in names]
        if self.typed_numbers.issuperset(found):
            return self._checked(self.frame[found].to_numpy(np.float64), names)
        return np.stack([self.numbers(name) for name in names]).T

    def dates(self, name: str) -> np.ndarray:
        """Column `name` in days since 1970, with NaN where there is no value."""
        column = self.column(name)
        if dates.is_typed_date(column):
            return dates.days_since_1970(column)
        text = self.present(name)
        distinct = text.drop_duplicates()
        try:
            order = dates.date_order(distinct, self.reading.date_order or assumption(self.assumed, name, DATE_ORDERS))
            parsed = dates.parse_dates(distinct, order)
        except InputError as error:
            raise self.column_error(name, error) from error
        self._reject_strays(name, distinct, parsed, "dates")
        if order:
            self.conventions[self.find(name)] = order
        days = pd.Series(dates.days_since_1970(parsed), index=distinct.to_numpy())
        return text.map(days).reindex(column.index).to_numpy(np.float64)


# Polars and Arrow frames and sparse matrices count as arrays here.
TableSource: TypeAlias = str | os.PathLike | pd.DataFrame | ArrayLike | Table


def _tidied(contents: Contents, source: str, reading: Reading) -> Table:
    frame, origin, row_keys = contents.frame, contents.origin, contents.row_keys
    notes = [f"{source}: {note}" for note in contents.notes]
    if contents.layout is None:
        within_cells(*frame.shape)
    if origin is not None and contents.layout is None:
        frame = frames.without_stray_rows(frames.without_empty_rows(frame), source, notes)
        if row_keys is not None:
            row_keys = row_keys[frame.index]
    if not frame.size:
        raise NoRowsError(f"{source} has no data rows.")

    fields = contents.fields or list(range(frame.shape[1]))
    kept = frames.distinct_names(frame, fields, source, notes)
    if origin is not None:
        positions = {name: fields[position] for name, position in kept.items()}
        origin = replace(origin, records=frame.index.to_numpy(np.int64), positions=positions)
    if len(kept) < frame.shape[1]:
        frame = frame.iloc[:, list(kept.values())]
    frame = frame.set_axis(list(kept), axis="columns").reset_index(drop=True)
    frame, given, vectors, nested = frames.flattened(frame)
    keys = pd.DataFrame() if row_keys is None else frames.index_columns(row_keys, frame)
    return Table(
        pd.concat([frame, keys], axis="columns") if keys.size else frame,
        source,
        reading,
        separator=origin.dialect.separator if origin and origin.dialect else ",",
        notes=notes,
        layout=contents.layout,
        origin=origin,
        row_keys=row_keys,
        index_columns=tuple(keys.columns),
        headerless=contents.headerless,
        vectors=vectors,
        given=given,
        nested=nested,
        class_names=contents.class_names,
    )


def as_table(data: object, role: str, reading: Reading | None = None) -> Table:
    """A user's input as a table.

    Args:
        data: a path; a pandas, polars or Arrow frame; or a sparse matrix, or an array of two or more axes.
        role: the option that `data` was given as, for messages.
        reading: answers for what is ambiguous.
    """
    if isinstance(data, Table):
        return data
    reading = reading or Reading()
    if isinstance(data, str | os.PathLike):
        return _tidied(read_file(Path(data).expanduser(), reading), str(data), reading)
    if contents := frames.given_frame(data):
        return _tidied(contents, role, reading)
    matrix = dense(data) if hasattr(data, "toarray") else np.asarray(data)
    return _tidied(Contents(matrix_frame(matrix), layout=ArrayLayout.of(matrix)), role, reading)
