"""Which row an id names, even after a spreadsheet has dropped its zeros, cut its digits or made a date of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from jtrust.data import cells

# A spreadsheet keeps this many digits of a number.
DIGITS_KEPT = 15
NUMBER = r"[+-]?\d+(?:\.\d*)?(?:[eE][+-]?\d+)?"
# Text that no spreadsheet leaves as it is: a leading zero, or a digit past those that it keeps.
FRAGILE = rf"0\d+|\d{{{DIGITS_KEPT},}}[1-9]\d*"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_LIKE = rf"(?i)(?:\d{{1,4}}|{MONTH})(?:[-/. ](?:\d{{1,4}}|{MONTH})){{1,2}}(?:[ T][\d:]+)?|{MONTH}\d{{1,4}}"
# A date whose format was lost shows as its count of days.
DAY_COUNT = r"\d{5}"


def unique_positions(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The position of each of `wanted` in `keys`, or -1 unless it is there exactly once."""
    single = np.flatnonzero(~pd.Series(keys).duplicated(keep=False))
    return np.append(single, -1)[pd.Index(keys[single]).get_indexer(wanted)]


@dataclass
class Ids:
    """A column of ids, as text."""

    text: pd.Series

    @classmethod
    def of(cls, column: pd.Series) -> "Ids":
        return cls(cells.as_read_back(column))

    @cached_property
    def keys(self) -> np.ndarray:
        return np.asarray(cells.name_keys(self.text), dtype=object)

    @cached_property
    def numbers(self) -> np.ndarray:
        """NaN for an id that is no number."""
        text = self.text.str.replace(",", ".")
        return text.where(text.str.fullmatch(NUMBER)).astype(np.float64).to_numpy()

    @cached_property
    def slack(self) -> np.ndarray:
        """How far each number may lie from the id that it once was."""
        decimals = self.text.str.extract(r"^\d[.,]?(\d*)[eE]", expand=False).str.len().to_numpy(np.float64)
        is_cut = ~np.isnan(decimals) | (np.abs(self.numbers) >= 10**DIGITS_KEPT)
        magnitude = np.floor(np.log10(np.maximum(np.abs(self.numbers), 1)))
        last_digit = 10 ** (magnitude - np.fmin(decimals, DIGITS_KEPT - 1))
        # Half a digit more, since these floats are themselves rounded.
        return np.where(is_cut & np.isfinite(last_digit), 1.5 * last_digit, 0)

    def rows_named_by(self, given: "Ids") -> np.ndarray:
        """The one row that each of the `given` ids names, or -1 if it could be several or none."""
        rows = unique_positions(self.text.to_numpy(object), given.text.to_numpy(object))
        is_exact = rows >= 0
        if not is_exact.all():
            rows = np.where(is_exact, rows, unique_positions(self.keys, given.keys))
        rows[given.text == ""] = -1
        if (is_exact & given.text.str.fullmatch(FRAGILE)).any():
            return rows
        # Nothing shows that the ids were spared, so a number counts only if no other id could have turned into it.
        order = np.argsort(self.numbers)
        first = np.searchsorted(self.numbers[order], given.numbers - given.slack, "left")
        last = np.searchsorted(self.numbers[order], given.numbers + given.slack, "right")
        by_number = np.where(last - first == 1, np.append(order, -1)[first], -1)
        return np.where(np.isfinite(given.numbers), by_number, rows)

    def could_be(self, rows: np.ndarray, given: "Ids") -> np.ndarray:
        """Whether each of the `given` ids is that of its row in `rows`, or a damaged form of it. -1 is no row."""
        same_number = np.abs(self.numbers[rows] - given.numbers) <= np.maximum(self.slack[rows], given.slack)
        is_an_id = pd.Series(given.keys, dtype=object).isin(self.keys).to_numpy()
        made_a_date = given.text.str.fullmatch(f"{DATE_LIKE}|{DAY_COUNT}") & ~is_an_id
        same_date = made_a_date.to_numpy() & self.text.iloc[rows].str.fullmatch(DATE_LIKE).to_numpy()
        is_blank = given.keys == ""
        return (rows >= 0) & ((self.keys[rows] == given.keys) | same_number | same_date | is_blank)
