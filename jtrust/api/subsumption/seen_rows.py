"""Recognising the rows that a model was fitted or certified on, from short hashes of their features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from jtrust.data.blocks import row_hashes
from jtrust.parts import saved_part

# Old rows are taken to be present once this many standard errors more rows match than chance would give.
STANDARD_ERRORS = 3


def _hashes(features: pd.DataFrame) -> np.ndarray:
    """32 bits for each row. Numbers count in float32, so that a change of file format keeps them."""
    numbers = features.select_dtypes("float")
    hashes = row_hashes(numbers.to_numpy(np.float32))
    if numbers.shape != features.shape:
        hashes += pd.util.hash_pandas_object(features.drop(columns=numbers.columns).astype(str), index=False).to_numpy()
    return hashes.astype(np.uint32)


@saved_part
@dataclass(frozen=True)
class SeenRows:
    """One entry for each row of the training table, in order. Part of the saved format.

    Attributes:
        hashes: of its features. No label, id or ignored column goes into them.
        used: whether it helped to fit, choose or certify the model.
        shared_by: how many independent units have a row with that hash, counting to 3.
    """

    hashes: np.ndarray
    used: np.ndarray
    shared_by: np.ndarray

    @classmethod
    def of(cls, features: pd.DataFrame, used: np.ndarray, unit_keys: np.ndarray) -> "SeenRows":
        """For the parsed `features` of the training table, of which the rows `used` went into the model."""
        hashes = _hashes(features)
        shared_by = pd.Series(unit_keys).groupby(hashes).transform("nunique").to_numpy()
        return cls(hashes, np.isin(np.arange(len(hashes)), used), shared_by.clip(max=3).astype(np.uint8))

    def _exceeds_chance(self, matches: np.ndarray) -> bool:
        """By Good and Turing, a new row equals a unique old one about as often as an old row equals just one other."""
        chance, rows = np.mean(self.used & (self.shared_by == 2)), len(matches)
        variance = chance * (rows + 2 * rows**2 / len(self.hashes))
        return bool(matches.sum() > chance * rows + STANDARD_ERRORS * variance**0.5)

    def among(self, features: pd.DataFrame) -> np.ndarray:
        """Which rows of the parsed `features` were used. Rows that equal old ones only by chance are new."""
        hashes = _hashes(features)
        seen = np.zeros(len(hashes), bool)
        # A cumulative export holds the whole table in order, which shows even if no row is unique.
        start, misaligned = divmod(hashes.tobytes().find(self.hashes.tobytes()), hashes.itemsize)
        if not misaligned:
            seen[start : start + len(self.used)] = self.used
            return seen
        unique = self.hashes[self.used & (self.shared_by == 1)]
        matches = np.isin(hashes, unique)
        if not self._exceeds_chance(matches):
            return seen
        # Of the rows that are not unique, the same share is taken to have come back.
        counts = pd.Series(self.hashes[self.used]).value_counts().reindex(hashes, fill_value=0).to_numpy()
        rank = pd.Series(hashes).groupby(hashes).cumcount().to_numpy()
        return matches | (rank < np.round(np.isin(unique, hashes).mean() * counts))
