"""The papers' toy problems, generated from a seed."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class BugCase(NamedTuple):
    """Recorded rows, trusted items (both with a `label` column), and the right label of each recorded row."""

    train: pd.DataFrame
    trusted: pd.DataFrame
    truth: np.ndarray


def four_gaussians(seed: int = 0) -> pd.DataFrame:
    """The synthetic set of the subsumption paper."""
    rng = np.random.default_rng(seed)
    clusters = [(1600, (0, -3), 4.0, 0), (400, (-9, 7), 0.5, 0), (1000, (5, 0), 4.0, 1), (1000, (-5, 0), 4.0, 1)]
    x = np.vstack([rng.normal(centre, variance**0.5, (rows, 2)) for rows, centre, variance, _ in clusters])
    label = np.concatenate([np.full(rows, label) for rows, _, _, label in clusters])
    return pd.DataFrame({"f1": x[:, 0], "f2": x[:, 1], "label": label})


def harry_potter(seed: int = 0) -> BugCase:
    """Hiring should follow education alone, but the records turn down educated applicants of low heritage."""
    grid = np.linspace(0.05, 0.95, 10)
    jitter = np.random.default_rng(seed).normal(0, 0.03, (2, 100))
    heritage, education = np.repeat(grid, 10) + jitter[0], np.tile(grid, 10) + jitter[1]
    hired = education > 0.5
    refused = (heritage < 0.5) & (education < 4 * (heritage - 0.5) ** 2 + 0.5)
    recorded = np.where(hired & ~refused, "yes", "no")
    train = pd.DataFrame({"heritage": heritage, "education": education, "label": recorded})
    trusted = pd.DataFrame({"heritage": [0.3, 0.2], "education": [0.4, 0.6], "label": ["no", "yes"]})
    return BugCase(train, trusted, np.where(hired, "yes", "no"))


def sine(seed: int = 0) -> BugCase:
    """A noisy sine whose second peak was recorded with the wrong sign."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 2, 100)
    truth = np.sin(2 * np.pi * x) + rng.normal(0, 0.1, 100)
    train = pd.DataFrame({"x": x, "label": np.where((x > 1) & (x < 1.5), -truth, truth)})
    checked = np.array([0.9, 1.0, 1.1]) + rng.normal(0, 0.01, 3)
    return BugCase(train, pd.DataFrame({"x": checked, "label": np.sin(2 * np.pi * checked)}), truth)


def exam(seed: int = 0) -> pd.DataFrame:
    """Pass or fail against a score, with a step at 60."""
    score = np.random.default_rng(seed).uniform(0, 100, 100)
    return pd.DataFrame({"score": score, "label": np.where(score >= 60, "pass", "fail")})
