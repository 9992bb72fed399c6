"""Per-row losses. Their mean over a batch divides every term by the batch size, as the paper's sums require."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jtrust.models import cross_entropy
from jtrust.models.learner import Array

FOCAL_BOOST = 5.0


class Strength(NamedTuple):
    """The weights of Eq. 3's penalty and of focal distillation. Both at zero is plain training."""

    alpha: Array
    focal: Array


def subsumption_penalty(logits: jax.Array, one_hot: jax.Array) -> jax.Array:
    """`max_k F_k - F_y`, with `F` the softmax: zero exactly where the row is classified correctly."""
    if logits.shape[-1] == 2:
        lead = (logits[..., 1] - logits[..., 0]) * (one_hot[..., 0] - one_hot[..., 1])
        return jax.nn.relu(jnp.tanh(lead / 2))
    probabilities = jax.nn.softmax(logits)
    return jnp.max(probabilities, axis=-1) - jnp.sum(one_hot * probabilities, axis=-1)


def eq3_loss(logits: jax.Array, labels: jax.Array, kept: jax.Array, alpha: jax.Array) -> jax.Array:
    """`-log F_y + alpha * kept * (max_k F_k - F_y)`, where `kept` marks the rows the trusted model gets right.

    >>> logits = jnp.log(jnp.array([[0.75, 0.25]]))
    >>> round(float(eq3_loss(logits, jnp.array([1]), jnp.array([True]), 2.0)[0]), 3)  # log 4 + 2 * 0.5
    2.386
    """
    one_hot = jax.nn.one_hot(labels, logits.shape[-1], dtype=logits.dtype)
    return cross_entropy(logits, one_hot) + alpha * jnp.where(kept, subsumption_penalty(logits, one_hot), 0)


def focal_distillation(logits: jax.Array, trusted_logits: jax.Array, kept: jax.Array) -> jax.Array:
    """Yan et al.'s logit matching, `(1 + 5 kept) |z - z_trusted|^2 / 2`, on centred logits."""
    difference = logits - trusted_logits
    if logits.shape[-1] == 2:
        distance = (difference[..., 1] - difference[..., 0]) ** 2 / 4
    else:
        distance = jnp.sum((difference - jnp.mean(difference, axis=-1, keepdims=True)) ** 2, axis=-1) / 2
    return jnp.where(kept, 1 + FOCAL_BOOST, 1) * distance


def combined_loss(
    logits: jax.Array, labels: jax.Array, trusted: jax.Array, trusted_logits: jax.Array, strength: Strength
) -> jax.Array:
    """Both methods in one loss, so that one compiled sweep trains either."""
    kept = trusted == labels
    distillation = focal_distillation(logits, trusted_logits, kept)
    return eq3_loss(logits, labels, kept, strength.alpha) + strength.focal * distillation
