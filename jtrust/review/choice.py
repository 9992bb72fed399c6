"""Which rows to review next."""

import zlib

import numpy as np

from jtrust.confidence.advice import unlike_each_other
from jtrust.confidence.beliefs import Beliefs
from jtrust.review.bound import Plan

# Random rows find few errors, so they get the larger share only when a certificate waits on them.
USUAL_RANDOM_SHARE, LARGEST_RANDOM_SHARE = 0.2, 0.8
# At most this share of the chosen rows settles patterns, on which the explanations differ by this deviation or more.
SETTLING_SHARE, LEAST_DISPUTE = 0.2, 0.1
DISPUTED_ROWS_COMPARED = 500


def random_count(size: int, plan: Plan | None) -> int:
    """How many rows of a sheet of this `size` to draw at random, given any `plan` that leads to a certificate."""
    share = USUAL_RANDOM_SHARE if plan is None else 1 - plan.suspects / size
    return round(size * float(np.clip(share, USUAL_RANDOM_SHARE, LARGEST_RANDOM_SHARE)))


def chosen_rows(candidates: np.ndarray, count: int, beliefs: Beliefs | None) -> np.ndarray:
    """So many of the `candidates`, which are most suspect first: the first ones, then some that settle a pattern."""
    if beliefs is None or count >= len(candidates):
        return candidates[:count]
    later = candidates[count:]
    disputed = later[beliefs.disputed[later] >= LEAST_DISPUTE]
    disputed = disputed[np.argsort(-beliefs.disputed[disputed], kind="stable")[:DISPUTED_ROWS_COMPARED]]
    settling = unlike_each_other(beliefs.space, disputed, beliefs.disputed[disputed], int(SETTLING_SHARE * count))
    return np.append(candidates[: count - len(settling)], settling).astype(int)


def drawn_rows(pool: np.ndarray, count: int, seed: int, review_round: int, labels: np.ndarray) -> np.ndarray:
    """Up to `count` rows of `pool`, each equally likely, in the order of their drawing.

    The table's `labels` set the draws too. A corrected table would otherwise give the very rows that were corrected.
    """
    # Not the plain seed, whose stream may also have made or sorted the user's table.
    stream = np.random.SeedSequence(seed, spawn_key=(review_round, len(pool), zlib.crc32(labels.tobytes())))
    return np.random.default_rng(stream).choice(pool, min(count, len(pool)), replace=False)
