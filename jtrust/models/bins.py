"""Bin edges for the piecewise-linear embedding of numeric columns."""

import heapq
import itertools

import numpy as np

CANDIDATE_EDGES = 512
FEWEST_ROWS_PER_BIN = 10
# A split must raise the log-likelihood by this much for each free class share.
SMALLEST_GAIN = 4.0


def _log_likelihood(counts: np.ndarray) -> np.ndarray:
    return np.sum(counts * np.log(np.maximum(counts, 1) / np.maximum(counts.sum(-1, keepdims=True), 1)), axis=-1)


def _informative_cuts(below: np.ndarray, most: int) -> list[int]:
    """Best-first splitting on cumulative class counts, as a one-feature tree would do it."""
    queue: list[tuple[float, int, int, int]] = []

    def offer(low: int, high: int) -> None:
        left, right = below[low + 1 : high] - below[low], below[high] - below[low + 1 : high]
        gains = _log_likelihood(left) + _log_likelihood(right) - _log_likelihood(below[high] - below[low])
        gains[np.minimum(left.sum(1), right.sum(1)) < FEWEST_ROWS_PER_BIN] = 0
        if len(gains) and gains.max() > SMALLEST_GAIN * (below.shape[1] - 1):
            heapq.heappush(queue, (-gains.max(), low, low + 1 + int(gains.argmax()), high))

    cuts: list[int] = []
    offer(0, len(below) - 1)
    while queue and len(cuts) < most:
        _, low, cut, high = heapq.heappop(queue)
        cuts.append(cut)
        offer(low, cut)
        offer(cut, high)
    return cuts


def _edges(values: np.ndarray, labels: np.ndarray, classes: int, most: int) -> np.ndarray:
    distinct = np.unique(values)
    if len(distinct) > CANDIDATE_EDGES:
        distinct = np.unique(np.quantile(values, np.linspace(0, 1, CANDIDATE_EDGES), method="lower"))
    cells = np.searchsorted(distinct, values) * classes + labels
    counts = np.bincount(cells, minlength=len(distinct) * classes).reshape(-1, classes)
    below = np.vstack([np.zeros(classes), counts.cumsum(axis=0)])
    cuts = np.array(_informative_cuts(below, most), int)
    # Both neighbours of a cut are edges, so that the ramp between them is a step.
    return np.unique(distinct[np.concatenate([[0, -1], cuts - 1, cuts])])


def fit_bins(x: np.ndarray, labels: np.ndarray, classes: int, numeric: np.ndarray, most: int) -> dict[str, np.ndarray]:
    """The constants of `with_bins`. A column gets bins only where the labels change along it."""
    ramps = []
    for column in np.flatnonzero(numeric) if most else []:
        values = np.ascontiguousarray(x[:, column])
        edges = _edges(values, labels, classes, most)
        sample = values[:: len(values) // 5000 + 1]
        for start, stop in itertools.pairwise(edges) if len(edges) > 2 else []:
            centre = np.clip((sample - start) / (stop - start), 0, 1).mean()
            ramps.append((column, start, 1 / (stop - start), centre, 1.0))
    columns, *rest = np.array(ramps).reshape(-1, 5).T
    constants = zip(("start", "slope", "centre", "scale"), rest, strict=True)
    return {"column": columns.astype(np.int32)} | {name: values.astype(x.dtype) for name, values in constants}
