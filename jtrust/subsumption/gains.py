"""Comparing a model with the trusted one, and moving it towards the trusted one."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from jtrust.arrays import Array


class Gains(NamedTuple):
    """Shares of all rows. `accuracy = trusted_accuracy - gain_b + gain_c`."""

    trusted_accuracy: Array
    accuracy: Array
    gain_b: Array
    gain_c: Array


def is_right(predictions: Array, labels: Array, tolerance: float | None = None) -> Array:
    """Where the `predictions` equal the `labels` or, given a `tolerance`, lie within it."""
    if tolerance is None:
        return predictions == labels
    return (predictions - labels <= tolerance) & (labels - predictions <= tolerance)


def gains(predictions: Array, trusted: Array, labels: Array, tolerance: float | None = None) -> Gains:
    """`gain_b`: the trusted model is right and the new one wrong. `gain_c`: the reverse.

    Args:
        predictions: the new model's classes. In all three NumPy or JAX arrays, rows are the last axis.
        trusted: the trusted model's classes.
        labels: the right classes.
        tolerance: for regression, how far a right prediction may be from its label.

    >>> gains(np.array([0, 1, 1, 1]), np.array([0, 0, 0, 0]), np.array([0, 0, 1, 1])).gain_b.item()
    0.25
    """
    kept = is_right(trusted, labels, tolerance)
    right = is_right(predictions, labels, tolerance)
    return Gains(kept.mean(-1), right.mean(-1), (kept & ~right).mean(-1), (~kept & right).mean(-1))


def shifted(logits: Array, trusted: Array, shift: Array | float) -> Array:
    """Add `shift = log(1 + mu)` to the trusted class's logit, which maximises `accuracy - mu * gain_b` pointwise.

    Args:
        logits: the new model's, with classes as the last axis.
        trusted: the trusted model's class for each row.
        shift: how much to add.
    """
    return logits + shift * (trusted[..., None] == np.arange(logits.shape[-1]))
