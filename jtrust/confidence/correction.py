"""What the trusted items say: a Gaussian process that corrects given logits, by Laplace's approximation."""

from typing import NamedTuple

import numpy as np

from jtrust.confidence.softmax_fit import SoftmaxProblem
from jtrust.errors import NotConvergedError


class Correction(NamedTuple):
    """The corrected logits are the given ones plus `features @ weights`."""

    weights: np.ndarray
    log_evidence: float


def correct(features: np.ndarray, logits: np.ndarray, labels: np.ndarray) -> Correction:
    """The most probable correction, with standard normal weights a priori, and its evidence.

    Args:
        features: one row per item, scaled so that their products are the process's covariance.
        logits: the items' logits before the correction.
        labels: their right classes.
    """
    if not len(labels):
        return Correction(np.zeros((features.shape[1], logits.shape[1])), 0.0)
    problem = SoftmaxProblem(features.astype(float), logits, labels, np.ones(len(labels)), np.ones(features.shape[1]))
    found = problem.solve()
    if not found.converged:
        raise NotConvergedError("Not converged: the fit to the trusted items. Try another seed.")
    contrasts = logits.shape[1] - 1
    occam = contrasts * np.sum(np.log(np.diag(problem.curvature_root(found.point))))
    return Correction(found.point, float(-found.value - occam))


def inverse_root(kernel: np.ndarray) -> np.ndarray:
    """With a column for each direction that `kernel` has."""
    values, vectors = np.linalg.eigh(kernel.astype(np.float64))
    kept = values > 1e-5 * values.max(initial=0)
    return vectors[:, kept] / np.sqrt(values[kept])
