"""Logistic or ridge regression. It is the smooth view: it cannot learn a jump, and it extrapolates into a subgroup."""

from functools import partial

import jax
import numpy as np
from scipy.special import log_softmax

from jtrust.bilevel import Fit, Solver
from jtrust.confidence.padding import LARGEST_PADDED, padded, rounded_up
from jtrust.models import logistic, ridge
from jtrust.training.fit import refit, untrained
from jtrust.training.hardware import FOR_SMALL_FITS, Program
from jtrust.training.pipeline import Pipeline, training_outputs

LINEAR_FOLDS = 5
MOST_CLASSES = 50
# Values of `n * lam` to try, strongest first. With many rows the choice hardly matters, and the middle one is used.
PENALTIES, MOST_ROWS_TO_TUNE = (15.0, 1.5, 0.15), 5000
# A fold may lack a class, whose intercept would then have no finite value.
INTERCEPT_PENALTY = 0.01
FEWEST_PADDED_ROWS, FEWEST_PADDED_COLUMNS = 1024, 32
# Rough, since the logits are only one opinion among several.
SOLVER = Solver(fit_tolerance=2e-3)


@partial(Program, FOR_SMALL_FITS)
def _fitted(pipeline: Pipeline, start: Fit) -> tuple[Fit, jax.Array]:
    fit = refit(pipeline, start, SOLVER)
    return fit, training_outputs(fit.theta, pipeline)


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
        rows = rounded_up(len(x), FEWEST_PADDED_ROWS)
        columns = rounded_up(x.shape[1], FEWEST_PADDED_COLUMNS) if rows <= LARGEST_PADDED else x.shape[1]
        learner = ridge() if targets.shape[1] == 1 else logistic(INTERCEPT_PENALTY)
        self._weights = np.ones(len(x)) if weights is None else weights
        # Put together on the host, where `make_pipeline` would compile each of its steps.
        by_column = jax.device_put(padded(x.T.astype(np.float32, order="C"), columns, rows))
        unset = np.zeros(rows, np.float32)
        self._pipeline = Pipeline(learner, by_column, padded(targets, rows).astype(np.float32), unset[0], unset)
        self._start = untrained(self._pipeline)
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

    def _fitted_without(self, held_out: np.ndarray, penalty: float) -> np.ndarray:
        """NaN if the fit does not converge."""
        rows = max(np.sum(~held_out), 1)
        weights = padded(self._weights * ~held_out / rows, len(self._pipeline.targets)).astype(np.float32)
        pipeline = self._pipeline._replace(weights=weights, lam=np.asarray(penalty / rows, np.float32))
        fit, outputs = _fitted(pipeline, self._start)
        if not fit.converged:
            return np.full(1, np.nan)
        self._start = fit
        return np.asarray(outputs)[np.flatnonzero(held_out)]

    def without(self, region: np.ndarray) -> np.ndarray:
        """Logits for the rows that `region` marks, from a fit to the others."""
        return self._fitted_without(region, self._penalty)
