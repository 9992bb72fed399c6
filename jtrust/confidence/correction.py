"""What the trusted items say: a Gaussian process that corrects given logits, by Laplace's approximation."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve
from jax.tree_util import Partial

from jtrust.arrays import Array
from jtrust.bilevel import InnerProblem, Solver, cold_start, minimise
from jtrust.confidence.padding import padded, rounded_up
from jtrust.errors import NotConvergedError
from jtrust.models import cross_entropy
from jtrust.training.hardware import FOR_SMALL_FITS, Program

FEWEST_PADDED = 64
SOLVER = Solver(fit_tolerance=2e-3)


class _Items(NamedTuple):
    features: Array
    logits: Array
    targets: Array


class Correction(NamedTuple):
    """The corrected logits are the given ones plus `features @ weights`."""

    weights: np.ndarray
    log_evidence: float


def _negative_log_posterior(weights: jax.Array, items: _Items) -> jax.Array:
    losses = cross_entropy(jnp.add(items.logits, items.features @ weights), jnp.asarray(items.targets))
    return jnp.sum(losses) + jnp.sum(weights**2) / 2


def _curvature_root(weights: jax.Array, items: _Items) -> jax.Array:
    """Of the Hessian for two classes. For more, every contrast between classes is given the same curvature."""
    p = jax.nn.softmax(items.logits + items.features @ weights)
    curvature = jnp.sum(items.targets, axis=1) * jnp.sum(p * (1 - p), axis=1) / (p.shape[1] - 1)
    identity = jnp.eye(len(weights), dtype=weights.dtype)
    return jnp.linalg.cholesky(identity + (items.features.T * curvature) @ items.features)


def _solved(root: jax.Array, gradient: jax.Array) -> jax.Array:
    return cho_solve((root, True), gradient)


_PROBLEM = InnerProblem(
    _negative_log_posterior, lambda weights, items: Partial(_solved, _curvature_root(weights, items))
)


@partial(Program, FOR_SMALL_FITS)
def _fitted(items: _Items) -> tuple[jax.Array, jax.Array, jax.Array]:
    start = jnp.zeros((items.features.shape[1], items.logits.shape[1]), items.features.dtype)
    fit = minimise(_PROBLEM, items, cold_start(_PROBLEM, items, start), SOLVER)
    contrasts = items.logits.shape[1] - 1
    occam = contrasts * jnp.sum(jnp.log(jnp.diag(_curvature_root(fit.theta, items))))
    return fit.theta, -_negative_log_posterior(fit.theta, items) - occam, fit.converged


def correct(features: np.ndarray, logits: np.ndarray, labels: np.ndarray) -> Correction:
    """The most probable correction, with standard normal weights a priori, and its evidence.

    Args:
        features: one row per item, scaled so that their products are the process's covariance.
        logits: the items' logits before the correction.
        labels: their right classes.
    """
    if not len(labels):
        return Correction(np.zeros((features.shape[1], logits.shape[1])), 0.0)
    rows, columns = (rounded_up(size, FEWEST_PADDED) for size in features.shape)
    targets = np.eye(logits.shape[1])[labels]
    items = _Items(
        padded(features.astype(float), rows, columns), padded(logits.astype(float), rows), padded(targets, rows)
    )
    weights, log_evidence, converged = jax.device_get(_fitted(items))
    if not converged:
        raise NotConvergedError("Not converged: the fit to the trusted items. Use precision=float64.")
    return Correction(weights[: features.shape[1]], float(log_evidence))


def inverse_root(kernel: np.ndarray) -> np.ndarray:
    """With zeros for the directions that `kernel` lacks, so that every kernel gives features of one shape."""
    values, vectors = np.linalg.eigh(kernel.astype(np.float64))
    kept = values > 1e-5 * values.max(initial=0)
    return vectors * kept / np.sqrt(np.where(kept, values, 1))
