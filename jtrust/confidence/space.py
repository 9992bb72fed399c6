"""How far apart rows are, over numbers, categories and text together."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from jtrust.confidence.evidence import Evidence
from jtrust.training.tuning import sample_rows

# Standardised values beyond this are outliers, which would otherwise set the scale.
CLIP = 4.0
# Pixels and embeddings: this many numbers, nine in ten of which vary at most this many times the median one.
FEWEST_ALIKE, ALIKE_RATIO = 32, 3.0
# One text column then weighs as much as eight standardised numbers.
GRAM_WEIGHT = 2.0
# Wider tables are reduced to their main directions for linear models and networks, and are too wide for trees.
WIDEST_TABLE, MAIN_DIRECTIONS, ROWS_FOR_DIRECTIONS = 300, 100, 5000


def _column_weights(deviations: np.ndarray) -> np.ndarray:
    """Standardising makes a pixel that is nearly always black as loud as any other. This undoes that."""
    numbers = deviations[deviations > 0]
    if len(numbers) < FEWEST_ALIKE or np.quantile(numbers, 0.9) > ALIKE_RATIO * np.median(numbers):
        return np.ones(len(deviations), np.float32)
    return np.where(deviations > 0, np.minimum(deviations / np.median(numbers), 1), 1).astype(np.float32)


class Space(NamedTuple):
    """Rows as a dense and a sparse part, scaled so that their mean squared distance from the centre is 1."""

    dense: np.ndarray
    sparse: csr_array
    squared_lengths: np.ndarray
    scale: float

    @classmethod
    def of(cls, evidence: Evidence) -> "Space":
        dense = evidence.plain_columns().astype(np.float32)
        dense *= _column_weights(evidence.deviations[~evidence.is_text])
        np.clip(dense, -CLIP, CLIP, out=dense)
        return cls._scaled(dense, None if evidence.grams is None else GRAM_WEIGHT * evidence.grams)

    @classmethod
    def _scaled(cls, dense: np.ndarray, grams: csr_array | None) -> "Space":
        """It changes `dense`, to spare a copy."""
        dense -= dense.mean(axis=0, dtype=np.float64)
        sparse = csr_array((len(dense), 0), dtype=np.float32) if grams is None else grams
        lengths = np.einsum("ij,ij->i", dense, dense) + sparse.multiply(sparse).sum(axis=1)
        variance = lengths.mean(dtype=np.float64) - np.sum(sparse.mean(axis=0) ** 2)
        scale = float(np.sqrt(variance)) if variance > 0 else 1.0
        dense /= scale
        return cls(dense, sparse / scale, (lengths / scale**2).astype(np.float32), scale)

    @property
    def is_empty(self) -> bool:
        return not (self.dense.shape[1] or self.sparse.shape[1])

    @property
    def is_rich(self) -> bool:
        """Whether it holds text, pixels or embeddings, rather than a table's columns."""
        return self.sparse.shape[1] > 0 or self.dense.shape[1] > WIDEST_TABLE

    def products(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Between the rows with these numbers."""
        products = self.dense[rows] @ self.dense[others].T
        if self.sparse.shape[1]:
            products += (self.sparse[rows] @ self.sparse[others].T).toarray()
        return products

    def squared_distances(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Between the rows with these numbers."""
        # In place, since this is the one large array.
        squares = self.products(rows, others)
        squares *= -2
        squares += self.squared_lengths[rows, None]
        squares += self.squared_lengths[others]
        return np.maximum(squares, 0, out=squares)

    def columns(self) -> np.ndarray:
        """The dense part, with each column of a size near 1 at most."""
        return self.dense * np.float32(self.scale)

    def compact(self, evidence: Evidence, seed: int) -> "Space":
        """With few enough dense columns for a linear model, a network, or a fit to a few trusted items."""
        if not (self.is_rich or evidence.is_text.any()):
            return self
        dense = self.columns()
        if dense.shape[1] > WIDEST_TABLE:
            from sklearn.utils.extmath import randomized_svd

            sample = dense[sample_rows(len(dense), ROWS_FOR_DIRECTIONS, seed)]
            dense = dense @ randomized_svd(sample, MAIN_DIRECTIONS, random_state=seed)[2].T
            dense /= np.sqrt(dense[:, 0].std() * dense[:, -1].std()) or 1
        return self._scaled(np.hstack([dense, evidence.x[:, evidence.is_text]], dtype=np.float32), None)
