"""Logistic and ridge regression. `theta` holds `weights` and `intercept`, with one logit for two classes."""

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jax.tree_util import Partial

from jtrust.arrays import Scalar
from jtrust.models.learner import Learner, squared_error

Theta = dict[str, jax.Array]

# The preconditioner's Hessian comes from a sample of rows once it would cost more multiplications than this.
HESSIAN_MULTIPLICATIONS = 4e8
# Beyond this, a block for each output costs more than the steps that it saves.
OWN_BLOCKS_MULTIPLICATIONS = 1e9
# A smaller sample would give a Hessian too noisy to save any steps.
LEAST_ROWS_PER_COLUMN = 8
SIGMOID_STEEPEST_SLOPE = 0.25


def _zeros(features: jax.Array, width: int) -> Theta:
    return {
        "weights": jnp.zeros((features.shape[1], width), features.dtype),
        "intercept": jnp.zeros(width, features.dtype),
    }


def _init_logistic(features: jax.Array, targets: jax.Array) -> Theta:
    classes = targets.shape[1]
    return _zeros(features, 1 if classes == 2 else classes)


def _init_ridge(features: jax.Array, targets: jax.Array) -> Theta:
    return _zeros(features, 1)


def _affine(theta: Theta, features: jax.Array) -> jax.Array:
    # On features stored by column, XLA runs the gradient's product twice as fast on CPUs.
    return (theta["weights"].T @ features.T).T + theta["intercept"]


def _logits(theta: Theta, features: jax.Array) -> jax.Array:
    scores = _affine(theta, features)
    return jnp.pad(scores, ((0, 0), (1, 0))) if scores.shape[1] == 1 else scores


def _penalty(intercept_penalty: Scalar, theta: Theta) -> jax.Array:
    intercept = theta["intercept"]
    # A softmax ignores the mean of its intercepts. Pinning it at zero changes no prediction, and keeps H invertible.
    mean = jnp.mean(intercept) if intercept.size > 1 else jnp.zeros((), intercept.dtype)
    pinned = intercept.size * mean**2
    return jnp.sum(theta["weights"] ** 2) + pinned + intercept_penalty * jnp.sum((intercept - mean) ** 2)


def _apply_inverse(inverse_roots: jax.Array, lam: jax.Array, tree: Theta) -> Theta:
    stacked = jnp.vstack([tree["weights"], tree["intercept"]])

    def shared(block: jax.Array) -> Scalar:
        return jnp.mean(block, axis=1, keepdims=True) if block.shape[1] > 1 else 0

    # One root for each output, or one that they all share.
    by_root = (stacked - shared(stacked)).T.reshape(len(inverse_roots), -1, len(stacked))
    half = jnp.einsum("rij,rcj->rci", inverse_roots, by_root, precision="highest")
    solved = jnp.einsum("rij,rci->rcj", inverse_roots, half, precision="highest").reshape(stacked.T.shape).T
    # What all classes share does not move a softmax, so only the penalty curves that direction.
    solved = solved - shared(solved) + shared(stacked) / (2 * jnp.reshape(lam, (-1, 1)))
    return {"weights": solved[:-1], "intercept": solved[-1]}


def _block_preconditioner(
    curvature: Partial, intercept_penalty: Scalar, theta: Theta, features: jax.Array, weights: jax.Array, lam: jax.Array
) -> Partial:
    """One Cholesky factor per output: the exact Hessian for one output, its diagonal blocks for more.

    Where those would cost too much, all outputs share the factor of their mean block.
    """
    rows, outputs = len(weights), theta["intercept"].size
    size = features.shape[1] + 1
    least_rows = min(LEAST_ROWS_PER_COLUMN * size, rows)
    is_shared = outputs * size**2 * least_rows > OWN_BLOCKS_MULTIPLICATIONS
    affordable_rows = HESSIAN_MULTIPLICATIONS / (size**2 * (1 if is_shared else outputs))
    sample = max(affordable_rows, least_rows)
    stride = max(1, int(rows / sample))
    features = features[:rows:stride]
    weights = weights[::stride] * stride
    design = jnp.pad(features, ((0, 0), (0, 1)), constant_values=1)
    penalty = 2 * lam * jnp.ones(size, design.dtype).at[-1].set(intercept_penalty)
    eps = jnp.finfo(design.dtype).eps

    def inverse_root(row_curvature: jax.Array) -> jax.Array:
        block = (design.T * (row_curvature * weights)) @ design
        # Enough to factor despite rounding, when columns repeat or the data are separable.
        jitter = size * eps * jnp.diag(block) + eps**2
        root = jnp.linalg.cholesky(block + jnp.diag(penalty + jitter))
        return solve_triangular(root, jnp.eye(size, dtype=design.dtype), lower=True)

    curvatures = curvature(theta, features).T
    inverse_roots = jax.lax.map(inverse_root, jnp.mean(curvatures, axis=0, keepdims=True) if is_shared else curvatures)
    return Partial(_apply_inverse, inverse_roots, lam)


def _softmax_curvature(theta: Theta, features: jax.Array) -> jax.Array:
    probabilities = jax.nn.softmax(_logits(theta, features))
    variances = probabilities * (1 - probabilities) + jnp.finfo(features.dtype).eps
    return variances[:, -theta["intercept"].size :]


def _squared_curvature(theta: Theta, features: jax.Array) -> jax.Array:
    return jnp.full((len(features), 1), 2, features.dtype)


def _slope(theta: Theta, units: jax.Array) -> jax.Array:
    return jnp.linalg.norm(theta["weights"][:, 0] / units)


def _sigmoid_slope(theta: Theta, units: jax.Array) -> jax.Array | None:
    return SIGMOID_STEEPEST_SLOPE * _slope(theta, units) if theta["intercept"].size == 1 else None


def logistic(intercept_penalty: Scalar = 0.0) -> Learner:
    """Multiclass logistic regression; `lam` is scikit-learn's `1 / (2 n C)`.

    A class with no training rows has no finite intercept unless `intercept_penalty` is positive.
    """
    return Learner(
        _init_logistic,
        _logits,
        penalty=Partial(_penalty, intercept_penalty),
        preconditioner=Partial(_block_preconditioner, Partial(_softmax_curvature), intercept_penalty),
        lipschitz=_sigmoid_slope,
        convex=True,
        by_column=True,
        linear=True,
    )


def ridge() -> Learner:
    """Ridge regression; `lam` is scikit-learn's `alpha / n`."""
    return Learner(
        _init_ridge,
        _affine,
        squared_error,
        penalty=Partial(_penalty, 0.0),
        preconditioner=Partial(_block_preconditioner, Partial(_squared_curvature), 0.0),
        lipschitz=_slope,
        regression=True,
        convex=True,
        by_column=True,
        linear=True,
    )
