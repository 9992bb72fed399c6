"""Settling cells that can be read two ways, such as 1.234: by the option, by other cells, or as in training."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from jtrust.data import cells
from jtrust.data.files import Reading
from jtrust.errors import InputError

DECIMAL_MARKS = ("point", "comma")
DATE_ORDERS = ("dmy", "mdy")
# The first cells of a column nearly always show its decimal mark, or that it holds no numbers.
FIRST_CELLS = 200


def unit_key(name: str) -> str:
    """Where the unit of column `name` stands among a table's conventions."""
    return f"{cells.name_key(name)} (unit)"


def assumption(assumed: Mapping[str, str], name: str, choices: tuple[str, ...]) -> str | None:
    """What `assumed` holds for column `name`, in any spelling, if that is one of `choices`."""
    key = cells.name_key(name)
    matching = (value for known, value in assumed.items() if cells.name_key(known) == key)
    return next((value for value in matching if value in choices), None)


@dataclass
class DecimalMarks:
    """The decimal marks of `frame`, a table with this `separator` and these `reading` options."""

    frame: pd.DataFrame
    reading: Reading
    separator: str

    @cached_property
    def _proven(self) -> dict[str, set[str]]:
        """The marks that each column of numbers proves."""
        marks = {}
        for name in self.frame.select_dtypes(["str", "object"]):
            column = self.frame[name]
            text = cells.present(column[~cells.is_typed_number(column)], self.reading.missing)
            if cells.is_number(text.head(FIRST_CELLS)).all() and cells.is_number(text.drop_duplicates()).all():
                marks[name] = cells.decimal_marks(text.drop_duplicates())
        return marks

    def _elsewhere(self, name: str, assumed: Mapping[str, str]) -> set[str]:
        """What the other columns, and the training table, say about a column whose own cells prove nothing."""
        usual = assumption(assumed, name, DECIMAL_MARKS)
        if usual is None:
            return set().union(*self._proven.values())
        # A column that has changed its mark since training shows that the file was written another way.
        for other, marks in self._proven.items():
            if len(marks) == 1 and usual not in marks and assumption(assumed, other, DECIMAL_MARKS) == usual:
                return marks
        return {usual}

    def of(self, name: str, text: pd.Series, assumed: Mapping[str, str]) -> str | None:
        """The mark of `text`, the cells of column `name`, or `None` if none of them depends on it.

        `assumed` holds the conventions of the training table.
        """
        bare = cells.bare_numbers(text[text.str.contains("[.,]")].drop_duplicates())
        unclear = bare[bare.str.fullmatch(cells.EITHER_WAY)]
        marks = cells.decimal_marks(bare)
        if not marks and not len(unclear):
            return None
        if self.reading.decimal:
            return self.reading.decimal
        if len(marks) == 2:
            raise InputError("it mixes decimal points and decimal commas. Write them one way")
        marks = marks or self._elsewhere(name, assumed)
        if len(marks) == 1:
            return next(iter(marks))
        if self.separator != ";" and not unclear.str.contains(",").any():
            return "point"
        raise InputError(f"{unclear.iloc[0]!r} could hold a decimal mark or thousands. Set read.decimal=point or comma")
