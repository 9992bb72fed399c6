"""The most probable weights for the logits `offsets + features @ weights`, under a normal prior."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from jtrust.confidence.descent import Minimum, Scaling, descend

# Rough, since each fit is only one opinion among several.
TOLERANCE = 2e-3
# The search needs the curvature only roughly, and gets it from a sample of at least this many rows.
FEWEST_CURVATURE_ROWS, CURVATURE_ROWS_PER_COLUMN = 2000, 8


class SoftmaxProblem(NamedTuple):
    """`offsets` are `(rows, classes)`, `counts` weigh the rows, and `precision` is the prior's, for each feature."""

    features: np.ndarray
    offsets: np.ndarray
    labels: np.ndarray
    counts: np.ndarray
    precision: np.ndarray

    def _losses_and_probabilities(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities are `(classes, rows)`, since NumPy is slow to sum along short rows."""
        logits = weights.T.astype(self.features.dtype) @ self.features.T
        logits += self.offsets.T
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        odds /= totals
        return np.log(totals) - logits[self.labels, np.arange(len(totals))], odds

    def objective(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior of the `weights`, and its gradient."""
        losses, errors = self._losses_and_probabilities(weights)
        errors[self.labels, np.arange(len(losses))] -= 1
        errors *= self.counts
        pull = self.precision[:, None] * weights
        value = np.sum(losses * self.counts, dtype=np.float64) + np.sum(pull * weights) / 2
        return float(value), (errors @ self.features).T + pull

    def curvature_root(self, weights: np.ndarray) -> np.ndarray:
        """Of the Hessian for two classes. For more, every contrast between classes is given the same curvature."""
        _, p = self._losses_and_probabilities(weights)
        curvatures = self.counts * np.sum(p * (1 - p), axis=0, dtype=np.float64) / (len(p) - 1)
        weighted = self.features * np.sqrt(curvatures)[:, None]
        return np.linalg.cholesky(np.diag(self.precision) + weighted.T @ weighted)

    def _scaling(self, weights: np.ndarray) -> Scaling:
        enough = max(FEWEST_CURVATURE_ROWS, CURVATURE_ROWS_PER_COLUMN * len(weights))
        stride = max(len(self.labels) // enough, 1)
        features, offsets, labels, counts = (field[::stride] for field in self[:4])
        sample = SoftmaxProblem(features, offsets, labels, stride * counts, self.precision)
        solve = partial(solve_triangular, sample.curvature_root(weights), lower=True, check_finite=False)
        return Scaling(of_step=partial(solve, trans="T"), of_gradient=solve)

    def solve(self, start: np.ndarray | None = None) -> Minimum:
        """Its `point` holds the weights, `(features, classes)`. They begin at `start`, or at zero."""
        zeros = np.zeros((self.features.shape[1], self.offsets.shape[1]))
        return descend(self.objective, zeros if start is None else start, self._scaling, TOLERANCE)
