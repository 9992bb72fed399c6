"""Boosted trees, from LightGBM. The folds grow side by side, and stop together when their summed loss does."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import log_softmax

from jtrust.models.boosting import load_lightgbm

if TYPE_CHECKING:
    import lightgbm
else:
    lightgbm = load_lightgbm()

TREE_FOLDS = 5
# There is one tree per class in every round.
MOST_CLASSES = 50
# As sums of the rate over the rounds: the growth between two looks at the loss, and its end.
GROWTH_PER_LOOK, MOST_GROWTH = 1.2, 24.0
# Growing stops when a look has lowered the loss by less than this share.
SMALLEST_GAIN = 5e-4
ROWS_PER_LEAF, FEWEST_LEAVES, MOST_LEAVES = 150, 4, 31
# A refit that only has to extrapolate into a subgroup needs no more.
MOST_REFIT_ROWS, MOST_REFIT_GROWTH = 20_000, 9.6


class Pace(NamedTuple):
    """The learning rate, and the penalty on the squares of the leaves' values."""

    rate: float
    penalty: float


CAREFUL = Pace(rate=0.12, penalty=2)
# Many rows bear long steps, if small leaves are held back.
QUICK = Pace(rate=0.4, penalty=50)


def _settings(rows: int, classes: int, seed: int, pace: Pace) -> dict[str, object]:
    objective = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    return {
        "objective": objective,
        "num_class": classes if objective == "multiclass" else 1,
        "learning_rate": pace.rate,
        "num_leaves": int(np.clip(rows // ROWS_PER_LEAF, FEWEST_LEAVES, MOST_LEAVES)),
        "min_data_in_leaf": int(np.clip(rows // 50, 5, 20)),
        "feature_fraction_bynode": 0.5,
        "lambda_l2": pace.penalty,
        "max_bin": 127,
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        # One thread for each fold gives the same trees on every machine, and never spins on a busy one.
        "num_threads": 1,
        "force_row_wise": True,
        "seed": seed,
        "verbose": -1,
    }


def _silence_thread() -> None:
    """LightGBM keeps its verbosity for each thread, and sets it whenever it reads parameters."""
    lightgbm.Dataset(np.zeros((1, 1)), params={"verbose": -1}).construct()


def _scores(booster: lightgbm.Booster, x: np.ndarray, classes: int, first_round: int = 0) -> np.ndarray:
    raw = np.asarray(booster.predict(x, start_iteration=first_round, raw_score=True, num_threads=1)).reshape(len(x), -1)
    return np.pad(raw, ((0, 0), (1, 0))) if classes == 2 else raw


def _losses(scores: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    if classes == 0:
        return np.abs(scores[:, 0] - labels)
    return -log_softmax(np.asfortranarray(scores), axis=1)[np.arange(len(labels)), labels]


class Trees(NamedTuple):
    """Out-of-fold logits or values, and how many `rounds` gave them."""

    scores: np.ndarray
    rounds: int


def tree_view(
    x: np.ndarray,
    labels: np.ndarray,
    classes: int,
    folds: np.ndarray,
    seed: int,
    weights: np.ndarray | None = None,
    pace: Pace = CAREFUL,
) -> Trees:
    """Fit trees to each fold's complement.

    Args:
        x: the columns.
        labels: class numbers or, if `classes` is 0, values.
        classes: how many there are.
        folds: from `assign_folds`.
        seed: picks the columns that each split may use.
        weights: how much each row counts. By default all count fully.
        pace: how fast they learn.
    """
    settings, rounds_per_look = _settings(len(x), classes, seed, pace), round(GROWTH_PER_LOOK / pace.rate)
    binned = lightgbm.Dataset(x, labels, weight=weights, params=settings).construct()
    held_out = [np.flatnonzero(folds % TREE_FOLDS == fold) for fold in np.unique(folds % TREE_FOLDS)]
    fitted_to = (np.delete(np.arange(len(x)), rows).tolist() for rows in held_out)
    boosters = [lightgbm.Booster(settings, binned.subset(rows, settings)) for rows in fitted_to]

    def grow(booster: lightgbm.Booster, rows: np.ndarray) -> np.ndarray:
        done = booster.current_iteration()
        for _ in range(rounds_per_look):
            booster.update()
        # It adds no tree once there is nothing left to split.
        return _scores(booster, x[rows], classes, done) * (booster.current_iteration() > done)

    best, best_loss = Trees(np.zeros((len(x), max(classes, 1)), np.float32), 0), np.inf
    with ThreadPoolExecutor(TREE_FOLDS, initializer=_silence_thread) as threads:
        while best.rounds < round(MOST_GROWTH / pace.rate):
            scores = best.scores.copy()
            scores[np.concatenate(held_out)] += np.concatenate(list(threads.map(grow, boosters, held_out)))
            loss = float(np.average(_losses(scores, labels, classes), weights=weights))
            if loss > best_loss * (1 - SMALLEST_GAIN):
                break
            best, best_loss = Trees(scores, best.rounds + rounds_per_look), loss
    return best


def trees_without(
    x: np.ndarray,
    labels: np.ndarray,
    classes: int,
    region: np.ndarray,
    rounds: int,
    seed: int,
    weights: np.ndarray | None = None,
    pace: Pace = CAREFUL,
) -> np.ndarray:
    """Logits for the rows that `region` marks, from trees fitted to the others for at most so many `rounds`."""
    outside = np.random.default_rng(seed).permutation(np.flatnonzero(~region))[:MOST_REFIT_ROWS]
    settings = _settings(len(outside), classes, seed, pace)
    rows = lightgbm.Dataset(x[outside], labels[outside], weight=None if weights is None else weights[outside])
    booster = lightgbm.train(settings, rows, min(rounds, round(MOST_REFIT_GROWTH / pace.rate)))
    return _scores(booster, x[region], classes)
