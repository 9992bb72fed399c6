"""How often the bound on the remaining wrong labels fails, in simulated reviews of five rounds.

python -m benchmarks.stopping
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from jtrust.api.debugging.review.history import History
from jtrust.api.debugging.review.sheet import next_round
from jtrust.api.debugging.review.stopping import stopping
from jtrust.data.review_log import empty_log

ROUNDS, SHEET_ROWS, MAX_WRONG = 5, 100, 0.02
# How far a wrong label's score lies above a right one's, in deviations.
RANKINGS = {"good": 3.0, "useless": 0.0, "backwards": -3.0}


def review(seed, skill, evasive):
    """Whether the bound ever failed, and its last margin. An `evasive` reviewer is unsure of a third of the errors."""
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([1000, 5000, 20_000]))
    wrong = rng.random(rows) < rng.choice([0.01, 0.025, 0.05, 0.1, 0.3])
    order, unsure = np.argsort(-skill * wrong + rng.normal(size=rows)), evasive & wrong & (rng.random(rows) < 1 / 3)
    history, plan, failed = History(empty_log(), *np.zeros((3, rows), bool)), None, False
    for _ in range(ROUNDS):
        log = next_round(history, order, None, plan, SHEET_ROWS, seed).log
        checked = np.isin(np.arange(rows), log.index) & ~unsure
        history = replace(
            history, log=log.assign(unsure=unsure[log.index]), checked=checked, still_wrong=checked & wrong
        )
        stop = stopping(history, None, MAX_WRONG if seed % 2 else None)
        plan, margin = stop.plan, stop.summary["at_most_wrong"] - np.sum(wrong & ~checked)
        failed |= margin < 0
    return {"failed": failed, "margin": margin / rows}


def outcomes(reviews, skill, evasive=False):
    return pd.DataFrame([review(seed, skill, evasive) for seed in range(reviews)])


if __name__ == "__main__":
    for name, skill, evasive in [*((name, skill, False) for name, skill in RANKINGS.items()), ("evasive", 0.0, True)]:
        found = outcomes(500, skill, evasive)
        print(f"{name}: failed in {found['failed'].sum()} of 500, median margin {found['margin'].median():.1%}")
