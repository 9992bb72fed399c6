"""Clopper-Pearson bounds on gain_b, and choosing a model under a budget by fixed-sequence testing."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from jtrust.subsumption.gains import Gains

# Fixed before any data are seen, largest first. The first few overrule even a probability of 1e-12.
SHIFTS = np.concatenate([np.geomspace(30, 6, 25, endpoint=False), np.linspace(6, 0, 301)])


def upper_bound(lost: Any, rows: Any, level: float) -> np.ndarray:
    """One-sided: the true rate is at most this, with probability `level`."""
    return np.where(lost < rows, betaincinv(lost + 1, np.maximum(rows - lost, 1), level), 1.0)


def lower_bound(lost: Any, rows: Any, level: float) -> np.ndarray:
    return 1 - upper_bound(rows - lost, rows, level)


def rows_needed(rate: float, budget: float, level: float) -> int | None:
    """About how many calibration rows certify a model that loses this share of them. `None` if none would."""
    if rate >= budget:
        return None
    rows = math.ceil(math.log1p(-level) / math.log1p(-budget))
    while upper_bound(math.ceil(rate * rows), rows, level) > budget * (1 + 1e-12):
        rows = math.ceil(rows * 1.02)
    return rows


class Certificate(NamedTuple):
    """With probability `level` over the calibration rows, gain_b on rows drawn like them is at most `max_gain_b`."""

    max_gain_b: float
    level: float
    rows: int
    lost: int
    upper_bound: float


def safest_first(selection: Gains) -> np.ndarray:
    return np.argsort(selection.gain_b, kind="stable")


def certify(
    selection: Gains, calibration: Gains, rows: int, max_gain_b: float, level: float
) -> tuple[int, Certificate] | None:
    """The most accurate certified candidate, or `None`.

    Candidates are ordered on the selection rows, then tested in that order on the `rows` calibration rows until one
    fails. The chance of passing any candidate that exceeds the budget is at most `1 - level`, so the guarantee
    covers the choice among those that passed.
    """
    order = safest_first(selection)
    lost = np.rint(calibration.gain_b * rows).astype(int)
    bounds = upper_bound(lost, rows, level)
    passed = order[np.logical_and.accumulate(bounds[order] <= max_gain_b)]
    if not len(passed):
        return None
    # Among equals take the last, which leans least on the trusted model.
    chosen = int(passed[::-1][np.argmax(selection.accuracy[passed[::-1]])])
    return chosen, Certificate(max_gain_b, level, rows, int(lost[chosen]), float(bounds[chosen]))
