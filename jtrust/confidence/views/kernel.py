"""Kernel ridge regression on bumps around landmarks. Each fold's fit is the whole fit minus that fold's own moments."""

from collections.abc import Iterator, Sequence
from functools import cache, partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, cho_solve

from jtrust.confidence.evidence import FOLDS
from jtrust.confidence.space import Space
from jtrust.models.rbf import FLOAT32_JITTER, similarity
from jtrust.training.hardware import side_by_side
from jtrust.training.tuning import sample_rows

BANDWIDTHS = (0.35, 0.7, 1.4)
# A table has trees for its fine structure. Text, images and many classes have only this view.
LANDMARKS, RICH_LANDMARKS, MANY_CLASSES = 512, 2048, 100
# Beyond this many landmarks each solve is costly, so there are fewer folds and only the middle bandwidth.
CHEAP_LANDMARKS, FEWER_FOLDS = 1024, 5
# With this many rows the trees and the network see all that further bandwidths would.
MANY_ROWS = 10_000
PENALTIES = np.geomspace(0.003, 30, 5)
BLOCK_ROWS = 2048
# Distances are kept between the passes over the rows if there are no more than this many.
MOST_KEPT_DISTANCES = 10**8


class _Moments(NamedTuple):
    gram: np.ndarray
    cross: np.ndarray


class _Folds:
    """The rows of each fold, in blocks, with their squared distances from the `landmarks`."""

    def __init__(self, space: Space, folds: np.ndarray, landmarks: np.ndarray) -> None:
        self.rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

        def distances(fold: int, start: int) -> np.ndarray:
            return space.squared_distances(self.rows[fold][start : start + BLOCK_ROWS], landmarks)

        self._distances = cache(distances) if len(folds) * len(landmarks) <= MOST_KEPT_DISTANCES else distances

    def blocks(self, fold: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for start in range(0, len(self.rows[fold]), BLOCK_ROWS):
            yield self.rows[fold][start : start + BLOCK_ROWS], self._distances(fold, start)


class _Solved(NamedTuple):
    """Coefficients without each fold. `error` is the folds' squared error, less that of predicting zero."""

    error: float
    solutions: Sequence[np.ndarray]


def _best_solutions(by_fold: list[_Moments], norm: np.ndarray) -> Sequence[np.ndarray]:
    """At the penalty on their `norm` that has the lowest error, sought downhill from the middle one."""
    whole = _Moments(*(reduce(np.add, field) for field in zip(*by_fold, strict=True)))
    nothing = _Solved(0.0, [np.zeros_like(fold.cross) for fold in by_fold])

    def without(penalised: np.ndarray, fold: _Moments) -> tuple[float, np.ndarray]:
        root = np.linalg.cholesky(penalised - fold.gram)
        solution = cho_solve((root.T, False), whole.cross - fold.cross, check_finite=False)
        return np.sum(solution * (fold.gram @ solution - 2 * fold.cross)), solution

    def solved(penalty: float) -> _Solved:
        try:
            errors, solutions = zip(*side_by_side(partial(without, whole.gram + penalty * norm), by_fold), strict=True)
        except np.linalg.LinAlgError:
            # Rounding can defeat a small penalty.
            return nothing._replace(error=np.inf)
        return _Solved(sum(errors), solutions)

    middle = len(PENALTIES) // 2
    best = first = solved(PENALTIES[middle])
    for direction in (PENALTIES[middle + 1 :], PENALTIES[middle - 1 :: -1]):
        for trial in map(solved, direction):
            if trial.error > best.error:
                break
            best = trial
        if best is not first:
            break
    return (best if best.error < nothing.error else nothing).solutions


def _view(folds: _Folds, between: np.ndarray, bandwidth: float, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    kernel = similarity(between, bandwidth).astype(np.float64)
    centre, mean = kernel.mean(axis=0), np.average(targets, axis=0, weights=weights)

    def features(squares: np.ndarray) -> np.ndarray:
        """The last is the intercept's."""
        columns = np.ones((len(squares), len(centre) + 1))
        np.subtract(similarity(squares, bandwidth), centre, out=columns[:, :-1])
        return columns

    def moments(fold: int) -> _Moments:
        gram, cross = np.zeros((len(centre) + 1,) * 2), np.zeros((len(centre) + 1, len(mean)))
        for rows, squares in folds.blocks(fold):
            roots, weighted = np.sqrt(weights[rows, None]), features(squares)
            weighted *= roots
            gram += weighted.T @ weighted
            cross += weighted.T @ (roots * (targets[rows] - mean))
        return _Moments(gram, cross)

    every_fold = range(len(folds.rows))
    norm = block_diag(kernel + FLOAT32_JITTER * np.eye(len(kernel)), 1)
    solutions = _best_solutions(side_by_side(moments, every_fold), norm)
    view = np.empty(targets.shape, np.float32)

    def predict(fold: int) -> None:
        for rows, squares in folds.blocks(fold):
            view[rows] = mean + features(squares) @ solutions[fold]

    side_by_side(predict, every_fold)
    return view


def kernel_views(
    space: Space, targets: np.ndarray, folds: np.ndarray, seed: int, weights: np.ndarray | None = None
) -> list[np.ndarray]:
    """Out-of-fold predictions of `targets`, for each bandwidth.

    Args:
        space: the rows.
        targets: one-hot classes, or one column of values.
        folds: from `assign_folds`.
        seed: picks the landmarks.
        weights: how much each row counts. By default all count fully.
    """
    rich = space.is_rich or targets.shape[1] > MANY_CLASSES
    landmarks = sample_rows(len(targets), RICH_LANDMARKS if rich else LANDMARKS, seed)
    cheap = len(landmarks) <= CHEAP_LANDMARKS
    bandwidths = BANDWIDTHS if cheap and len(targets) < MANY_ROWS else BANDWIDTHS[1:2]
    by_fold = _Folds(space, folds % (FOLDS if cheap else FEWER_FOLDS), landmarks)
    between = space.squared_distances(landmarks, landmarks)
    counts = np.ones(len(targets), np.float32) if weights is None else weights
    return [_view(by_fold, between, bandwidth, targets, counts) for bandwidth in bandwidths]
