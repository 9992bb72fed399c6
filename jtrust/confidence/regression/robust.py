"""Out-of-fold predictions that a few huge errors cannot bend, and the size of the ordinary errors around them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from jtrust.confidence.evidence import Evidence
from jtrust.confidence.space import WIDEST_TABLE, Space
from jtrust.confidence.views.kernel import kernel_views
from jtrust.confidence.views.linear import Linear
from jtrust.confidence.views.trees import tree_view

# Each round discounts the rows that the one before could not explain.
ROUNDS = 3
# A row counts half when it is this many deviations from its prediction.
HALF_WEIGHT_AT = 3.0
# The noise is read off this quantile of the residuals, so up to a third of them may be errors.
NOISE_QUANTILE = 2 / 3
# Noise often grows with the value, so it is measured in bands of the prediction.
ROWS_PER_BAND, MOST_BANDS = 100, 20
# No band is believed to be this much quieter than the whole, nor the whole than the spread of the labels.
QUIETEST_BAND, QUIETEST = 0.1, 1e-3


class RobustFit(NamedTuple):
    """For rows and outside items: the `expected` value, and the standard deviation of the `noise` around it."""

    expected: np.ndarray
    noise: np.ndarray


def deviation(residuals: np.ndarray) -> float:
    """What the standard deviation would be without the outliers. It is 0 if most residuals are."""
    return float(np.quantile(np.abs(residuals), NOISE_QUANTILE) / ndtri((1 + NOISE_QUANTILE) / 2))


def _noise(expected: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    overall = max(deviation(residuals), QUIETEST)
    count = int(np.clip(len(expected) // ROWS_PER_BAND, 1, MOST_BANDS))
    bands = np.array_split(np.argsort(expected, kind="stable"), count)
    centres = [np.median(expected[band]) for band in bands]
    sizes = [max(deviation(residuals[band]), QUIETEST_BAND * overall) for band in bands]
    return np.interp(expected, centres, sizes)


def _own_views(
    evidence: Evidence, space: Space, values: np.ndarray, weights: np.ndarray, seed: int
) -> list[np.ndarray]:
    targets, folds, columns = values[:, None].astype(np.float32), evidence.folds, evidence.plain_columns()
    is_table = 0 < columns.shape[1] <= WIDEST_TABLE
    views = kernel_views(space, targets, folds, seed, weights)
    # A table's columns are left unclipped, so that an extreme row can have an extreme value.
    linear = Linear(evidence.x if is_table else space.compact(evidence, seed).columns(), targets, folds, weights)
    if linear.outputs is not None:
        views.append(linear.outputs)
    if is_table:
        views.append(tree_view(columns, values, 0, folds, seed, weights).scores)
    return [view[:, 0] for view in views]


def _pooled(views: list[np.ndarray], values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The best mixture of the `views`, with no negative shares."""
    mean = np.average(values, weights=weights)
    if not views:
        return np.full(len(values), mean)
    centred = np.column_stack(views) - np.average(views, axis=1, weights=weights)
    roots = np.sqrt(weights)
    return mean + centred @ nnls(roots[:, None] * centred, roots * (values - mean))[0]


def robust_fit(evidence: Evidence, space: Space, values: np.ndarray, given: list[np.ndarray], seed: int) -> RobustFit:
    """Iteratively reweighted views.

    Args:
        evidence: the rows.
        space: how far apart they are.
        values: their labels, centred and divided by their spread.
        given: the user's own predictions, in the same units.
        seed: sets the samples.
    """
    can_learn = not space.is_empty and len(np.unique(evidence.folds)) > 1
    fit = RobustFit(np.zeros(len(values)), np.ones(len(values)))
    for _ in range(ROUNDS):
        weights = 1 / (1 + ((values - fit.expected) / (HALF_WEIGHT_AT * fit.noise)) ** 2)
        ours = _own_views(evidence, space, values, weights, seed) if can_learn else []
        expected = _pooled([view for view in ours + given if np.isfinite(view).all()], values, weights)
        fit = RobustFit(expected, _noise(expected, values - expected))
    return fit
