"""RBF kernel learners: linear learners on Nyström features, exact when every training row is a landmark."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jax.tree_util import Partial

from jtrust.models.learner import Learner
from jtrust.models.linear import logistic, ridge


class KernelBasis(NamedTuple):
    landmarks: jax.Array
    sigma: jax.Array
    whitening: jax.Array


def squared_distances(left: jax.Array, right: jax.Array) -> jax.Array:
    # Centred, so that a large common offset does not cancel the digits that matter.
    centre = jnp.mean(left, axis=0)
    left, right = left - centre, right - centre
    cross = jnp.matmul(left, right.T, precision="highest")
    return jnp.sum(left**2, axis=1)[:, None] + jnp.sum(right**2, axis=1) - 2 * cross


def rbf(left: jax.Array, right: jax.Array, sigma: Any) -> jax.Array:
    """`exp(-|x - x'|^2 / (2 sigma^2))`."""
    return jnp.exp(-squared_distances(left, right) / (2 * sigma**2))


@jax.jit
def kernel_basis(landmarks: jax.Array, sigma: Any) -> KernelBasis:
    """Whitened so that `|weights|^2` is the kernel norm `a' K a`. Differentiable in both arguments."""
    identity = jnp.eye(len(landmarks), dtype=landmarks.dtype)
    jitter = 1e-9 if landmarks.dtype == jnp.float64 else 2e-4
    root = jnp.linalg.cholesky(rbf(landmarks, landmarks, sigma) + jitter * identity)
    return KernelBasis(landmarks, jnp.asarray(sigma, landmarks.dtype), solve_triangular(root, identity, lower=True).T)


def kernel_features(basis: KernelBasis, x: jax.Array) -> jax.Array:
    # Computed by column, as the linear learners store them, which saves a copy.
    return jnp.matmul(basis.whitening.T, rbf(basis.landmarks, x, basis.sigma), precision="highest").T


def _on_kernel_features(linear: Learner, landmarks: jax.Array, sigma: Any) -> Learner:
    return replace(linear, features=Partial(kernel_features, kernel_basis(landmarks, sigma)), lipschitz=None)


def kernel_logistic(landmarks: jax.Array, sigma: Any, intercept_penalty: float = 0.0) -> Learner:
    return _on_kernel_features(logistic(intercept_penalty), landmarks, sigma)


def kernel_ridge(landmarks: jax.Array, sigma: Any) -> Learner:
    return _on_kernel_features(ridge(), landmarks, sigma)
