"""Bounds on the number of wrong labels, from rows drawn at random. They use no model, and hold at every look.

Suppose that the table held `W` wrong labels. A draw is then wrong with the chance `m = (W - outside) / pool`, where
`outside` counts the wrong labels that are not in its pool. For any tilt `t`, the factor `t^wrong / (1 - m + t m)` has
mean 1, so a mixture of running products ever reaches `1 / RISK` with a chance of at most `RISK` (Ville's inequality).
A `W` whose product has done so is ruled out. Whatever is unknown is taken in the way that lowers the product.
"""

import bisect
import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

# For each side.
RISK = 0.05
# Each bets that the odds of an error are this share of the supposed ones. The boldest wins on a clean table.
TILTS = np.array([0.01, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85])
LOG_STAKES = np.log([0.4, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1])
PLANS_TRIED = 200


class Draws(NamedTuple):
    """One entry for each random draw, in order.

    Attributes:
        pool: how many rows it could have hit.
        fewest_outside: wrong labels that are known to lie outside that pool.
        most_outside: those, and the rows outside it that nobody has judged.
        is_wrong: whether its label is known to be wrong.
        may_be_wrong: that, or nobody has judged it.
    """

    pool: np.ndarray
    fewest_outside: np.ndarray
    most_outside: np.ndarray
    is_wrong: np.ndarray
    may_be_wrong: np.ndarray

    def estimate(self) -> float | None:
        """Of `W`, from the draws that were judged."""
        judged = self.is_wrong == self.may_be_wrong
        return float(np.mean((self.fewest_outside + self.pool * self.is_wrong)[judged])) if judged.any() else None


def _log_factors(wrong: np.ndarray, chances: np.ndarray, tilts: np.ndarray) -> np.ndarray:
    return np.outer(wrong, np.log(tilts)) - np.log1p(np.outer(chances.clip(0, 1), tilts - 1))


def _against_so_many(draws: Draws, total: float) -> np.ndarray:
    return _log_factors(draws.may_be_wrong, (total - draws.most_outside) / draws.pool, TILTS)


def _rules_out(log_factors: np.ndarray) -> bool:
    return bool(np.any(logsumexp(LOG_STAKES + log_factors.cumsum(axis=0), axis=1) >= -np.log(RISK)))


def total_range(draws: Draws, rows: int) -> tuple[int, int]:
    """The fewest and most wrong labels that a table of so many `rows` can have held before any was reviewed."""

    def too_many(total: int) -> bool:
        return _rules_out(_against_so_many(draws, total))

    def enough(total: int) -> bool:
        return not _rules_out(_log_factors(draws.is_wrong, (total - draws.fewest_outside) / draws.pool, 1 / TILTS))

    most = bisect.bisect_left(range(rows + 1), True, key=too_many) - 1
    return min(bisect.bisect_left(range(rows + 1), True, key=enough), most), most


class Plan(NamedTuple):
    """Review so many `suspects`, and then so many rows `at_random`."""

    suspects: int
    at_random: int


def plan_to_certify(
    draws: Draws, found: int, chances: np.ndarray, allowed: int, unsure: int = 0, unsure_share: float = 0.0
) -> Plan | None:
    """The fewest reviews after which, if they go as expected, the bound on what remains is `allowed` or less.

    It is `None` if too many rows would be left `unsure`, since the bound counts those as wrong.

    Args:
        draws: those so far.
        found: how many wrong labels have been found.
        chances: of being wrong, for the rows that are still open, highest first.
        allowed: a number of rows.
        unsure: how many of the open rows have been called that, and so are not asked again.
        unsure_share: of the answers to come.
    """
    rows, finds = len(chances) - unsure, np.append(np.zeros(1), np.cumsum(chances))
    plans = []
    if len(chances) - allowed <= rows * (1 - unsure_share) and unsure_share < 1:
        plans.append(Plan(math.ceil(max(len(chances) - allowed, 0) / (1 - unsure_share)), 0))
    counts = np.unique(np.geomspace(1, max(rows, 1), PLANS_TRIED).astype(int))
    for suspects in [0, *counts[counts < rows].tolist()]:
        pool, found_next = max(rows - suspects, 1), (1 - unsure_share) * finds[suspects]
        so_far = _against_so_many(draws, found + found_next + allowed + 1).sum(axis=0)
        rate = unsure_share + (1 - unsure_share) * (finds[-1] - finds[suspects]) / pool
        # Each unsure row uses up one of those allowed. On average, half of the draws come before a given one.
        supposed = (allowed + 1 - unsure - unsure_share * (suspects + counts / 2)) / pool
        growth = _log_factors(np.full(len(counts), rate), supposed, TILTS)
        suffices = logsumexp(LOG_STAKES + so_far + counts[:, None] * growth, axis=1) >= -np.log(RISK)
        suffices &= (counts <= pool) & (unsure + unsure_share * (suspects + counts) <= allowed)
        plans += [Plan(suspects, int(count)) for count in counts[suffices][:1]]
    return min(plans, key=sum, default=None)
