"""Logistic or ridge regression. It is the smooth view: it cannot learn a jump, and it extrapolates into a subgroup."""

import numpy as np
from scipy.special import log_softmax

from jtrust.confidence.softmax_fit import SoftmaxProblem
from jtrust.training.tuning import sample_rows

LINEAR_FOLDS = 5
MOST_CLASSES = 50
# Values of `n * lam` to try, strongest first. With many rows the choice hardly matters, and the middle one is used.
PENALTIES, MOST_ROWS_TO_TUNE = (15.0, 1.5, 0.15), 5000
# More rows would hardly move so few weights.
MOST_ROWS = 50_000
# As a share of the weights' penalty. A fold may lack a class, whose intercept would then have no finite value.
INTERCEPT_PENALTY = 0.01


def _losses(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    if targets.shape[1] == 1:
        return (outputs - targets)[:, 0] ** 2
    return -np.sum(targets * log_softmax(np.asfortranarray(outputs), axis=1), axis=1)


class Linear:
    """Its `outputs`, which are logits or values, are out of fold, or `None` if no fit converged.

    Args:
        x: the columns.
        targets: one-hot classes, or one column of values.
        folds: from `assign_folds`.
        weights: how much each row counts. By default all count fully.
    """

    def __init__(
        self, x: np.ndarray, targets: np.ndarray, folds: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        self._x, self._targets = x, targets
        self._weights = (np.ones(len(x)) if weights is None else weights).astype(np.float32)
        self._start: np.ndarray | None = None
        self.outputs: np.ndarray | None = None
        self._penalty, best_loss = PENALTIES[1], np.inf
        for penalty in PENALTIES if len(x) <= MOST_ROWS_TO_TUNE else PENALTIES[1:2]:
            outputs = np.empty(targets.shape, np.float32)
            for fold in np.unique(folds % LINEAR_FOLDS):
                held_out = folds % LINEAR_FOLDS == fold
                outputs[held_out] = self._fitted_without(held_out, penalty)
            loss = self._weights @ _losses(outputs, targets)
            if loss < best_loss:
                self.outputs, self._penalty, best_loss = outputs, penalty, loss

    def _coefficients(self, rows: np.ndarray, penalty: float) -> np.ndarray:
        """Of a fit to these `rows`, with the intercepts last. NaN if it does not converge."""
        design = np.hstack([self._x[rows], np.ones((len(rows), 1))], dtype=np.float32)
        targets, counts, classes = self._targets[rows], self._weights[rows], self._targets.shape[1]
        penalties = np.append(np.full(self._x.shape[1], penalty), INTERCEPT_PENALTY * penalty)
        if classes == 1:
            weighted = design.T * counts.astype(np.float64)
            return np.linalg.solve(weighted @ design + np.diag(penalties), weighted @ targets)
        # With two classes the penalty is on the difference between their weights.
        precision = penalties * (4 if classes == 2 else 2)
        no_offsets = np.broadcast_to(np.float32(0), targets.shape)
        found = SoftmaxProblem(design, no_offsets, targets.argmax(axis=1), counts, precision).solve(self._start)
        if not found.converged:
            return np.full_like(found.point, np.nan)
        self._start = found.point
        return found.point

    def _fitted_without(self, held_out: np.ndarray, penalty: float) -> np.ndarray:
        rows = np.flatnonzero(~held_out)
        rows = rows[sample_rows(len(rows), MOST_ROWS, seed=0)]
        coefficients = self._coefficients(rows, penalty).astype(np.float32)
        return self._x[held_out] @ coefficients[:-1] + coefficients[-1]

    def without(self, region: np.ndarray) -> np.ndarray:
        """Logits for the rows that `region` marks, from a fit to the others."""
        return self._fitted_without(region, self._penalty)
