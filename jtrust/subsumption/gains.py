"""Comparing a model with the trusted one, and moving it towards the trusted one. For NumPy and JAX arrays alike."""

from typing import Any, NamedTuple

import numpy as np


class Gains(NamedTuple):
    """Shares of all rows. `accuracy = trusted_accuracy - gain_b + gain_c`."""

    trusted_accuracy: Any
    accuracy: Any
    gain_b: Any
    gain_c: Any


def gains(predictions: Any, trusted: Any, labels: Any) -> Gains:
    """`gain_b`: the trusted model is right and the new one wrong. `gain_c`: the reverse. Rows are the last axis.

    >>> gains(np.array([0, 1, 1, 1]), np.array([0, 0, 0, 0]), np.array([0, 0, 1, 1])).gain_b.item()
    0.25
    """
    kept, right = trusted == labels, predictions == labels
    return Gains(kept.mean(-1), right.mean(-1), (kept & ~right).mean(-1), (~kept & right).mean(-1))


def shifted(logits: Any, trusted: Any, shift: Any) -> Any:
    """Add `shift = log(1 + mu)` to the trusted class's logit, which maximises `accuracy - mu * gain_b` pointwise."""
    return logits + shift * (trusted[..., None] == np.arange(logits.shape[-1]))


def shift_gains(logits: np.ndarray, trusted: np.ndarray, labels: np.ndarray, shifts: np.ndarray) -> Gains:
    """`gains` at every shift in one sort: a row follows the trusted model once the shift covers its lead."""
    lead = logits.max(axis=1) - logits[np.arange(len(logits)), trusted]
    kept, right = trusted == labels, logits.argmax(axis=1) == labels

    def still_overruled(rows: np.ndarray) -> np.ndarray:
        return (rows.sum() - np.searchsorted(np.sort(lead[rows]), shifts, side="left")) / len(rows)

    gain_b, gain_c = still_overruled(kept & ~right), still_overruled(~kept & right)
    return Gains(np.full(len(shifts), kept.mean()), kept.mean() - gain_b + gain_c, gain_b, gain_c)
