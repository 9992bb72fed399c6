"""Recognising the rows that a model was fitted or certified on, from short hashes of their features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from jtrust.data.blocks import evenly_spaced, row_hashes
from jtrust.parts import saved_part

# Old rows are taken to be present once this many standard errors more rows match than chance would give.
STANDARD_ERRORS = 3
# Half of the features know a row only if at least this share of the rows is unique in them.
UNIQUE_SHARE, UNSEEN_MATCHES = 0.99, 4
# Numbers are compared coarsely, and not too many of them, so that an export with fewer digits keeps nearly every hash.
STEPS_PER_DEVIATION, MOST_NUMBERS = 1000, 64


def _numbers(features: pd.DataFrame) -> np.ndarray:
    numbers = features.select_dtypes("float")
    return numbers.iloc[:, evenly_spaced(numbers.shape[1], MOST_NUMBERS)].to_numpy()


def _hashes(features: pd.DataFrame, steps: np.ndarray) -> np.ndarray:
    """32 bits for each row, whose numbers are rounded to these `steps`."""
    hashes = row_hashes(np.rint(_numbers(features) / steps))
    others = features.select_dtypes(exclude="float")
    if others.shape[1]:
        hashes += pd.util.hash_pandas_object(others.astype(str), index=False).to_numpy()
    return hashes.astype(np.uint32)


@saved_part
@dataclass(frozen=True)
class SeenRows:
    """One entry for each row of the training table, in order. Part of the saved format.

    Attributes:
        columns: which features are hashed, as the start and step of a slice.
        hashes: of those features. No label, id or ignored column goes into them.
        used: whether it helped to fit, choose or certify the model.
        shared_by: how many independent units have a row with that hash, counting to 3.
        steps: for each column of numbers instead, what it was rounded to.
    """

    columns: list[int]
    hashes: np.ndarray
    used: np.ndarray
    shared_by: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, features: pd.DataFrame, used: np.ndarray, unit_keys: np.ndarray, start: int, step: int) -> "SeenRows":
        """For every `step`th of the training `features` from `start` on. The rows `used` went into the model."""
        features = features.iloc[:, start::step]
        deviations = pd.DataFrame(_numbers(features)).std().to_numpy()
        steps = np.where(deviations > 0, deviations, 1) / STEPS_PER_DEVIATION
        hashes = _hashes(features, steps)
        shared_by = pd.Series(unit_keys).groupby(hashes).transform("nunique").to_numpy()
        return cls(
            [start, step], hashes, np.isin(np.arange(len(hashes)), used), shared_by.clip(max=3).astype(np.uint8), steps
        )

    def _exceeds_chance(self, matches: np.ndarray) -> bool:
        """By Good and Turing, a new row equals a unique old one about as often as an old row equals just one other."""
        # Half of the features can match by chance even if no two old rows did.
        pairs = np.sum(self.used & (self.shared_by == 2)) + (self.columns[1] > 1) * UNSEEN_MATCHES
        chance, rows = pairs / len(self.hashes), len(matches)
        variance = chance * (rows + 2 * rows**2 / len(self.hashes))
        return bool(matches.sum() > chance * rows + STANDARD_ERRORS * variance**0.5)

    def among(self, features: pd.DataFrame) -> np.ndarray:
        """Which rows of the parsed `features` were used. Rows that equal old ones only by chance are new."""
        start, step = self.columns
        hashes = _hashes(features.iloc[:, start::step], self.steps)
        # A cumulative export holds the whole table in order, which shows even if no row is unique.
        start, misaligned = divmod(hashes.tobytes().find(self.hashes.tobytes()), hashes.itemsize)
        if misaligned:
            return self._scattered(hashes)
        before, after = np.split(self._scattered(np.delete(hashes, start + np.arange(len(self.used)))), [start])
        return np.concatenate([before, self.used, after])

    def _scattered(self, hashes: np.ndarray) -> np.ndarray:
        """Which of these `hashes`, in any order, are those of used rows."""
        unique = self.hashes[self.used & (self.shared_by == 1)]
        matches = np.isin(hashes, unique)
        if not self._exceeds_chance(matches):
            return np.zeros(len(hashes), bool)
        # Of the rows that are not unique, the same share is taken to have come back.
        counts = pd.Series(self.hashes[self.used]).value_counts().reindex(hashes, fill_value=0).to_numpy()
        rank = pd.Series(hashes).groupby(hashes).cumcount().to_numpy()
        return matches | (rank < np.round(np.isin(unique, hashes).mean() * counts))


def remember_rows(features: pd.DataFrame, used: np.ndarray, unit_keys: np.ndarray) -> list[SeenRows]:
    """By all `features`, and by each half of them, which still knows a row after one of its cells has been updated."""
    halves = [SeenRows.of(features, used, unit_keys, start, 2) for start in (0, 1) if features.shape[1] > 1]
    telling = [half for half in halves if np.mean(half.shared_by == 1) >= UNIQUE_SHARE]
    return [SeenRows.of(features, used, unit_keys, 0, 1), *telling]
