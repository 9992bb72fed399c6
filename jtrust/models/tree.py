"""Decision trees as arrays, and the exact best stump. NumPy, because XLA sorts slowly on CPUs."""

from typing import NamedTuple

import numpy as np


class Tree(NamedTuple):
    """Node 0 is the root. Rows go `left` where `x[feature] <= threshold`; a leaf has `left == -1`."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    label: np.ndarray


def apply_tree(tree: Tree, x: np.ndarray) -> np.ndarray:
    node = np.zeros(len(x), int)
    while (inner := np.flatnonzero(tree.left[node] >= 0)).size:
        at = node[inner]
        node[inner] = np.where(x[inner, tree.feature[at]] <= tree.threshold[at], tree.left[at], tree.right[at])
    return tree.label[node]


def fit_stump(x: np.ndarray, labels: np.ndarray, classes: int) -> Tree:
    """The highest training accuracy over all features, thresholds and label assignments."""
    totals = np.bincount(labels, minlength=classes)
    best_correct = totals.max()
    best = Tree(*(np.array([value]) for value in (0, 0.0, -1, -1, totals.argmax())))
    for feature in range(x.shape[1]):
        column = np.ascontiguousarray(x[:, feature])
        values = np.unique(column)
        if len(values) < 2:
            continue
        cells = np.searchsorted(values, column) * classes + labels
        below = np.bincount(cells, minlength=len(values) * classes).reshape(-1, classes).cumsum(axis=0)[:-1]
        correct = below.max(axis=1) + (totals - below).max(axis=1)
        cut = correct.argmax()
        if correct[cut] > best_correct:
            best_correct = correct[cut]
            middle = (values[cut] + values[cut + 1]) / 2
            threshold = middle if middle < values[cut + 1] else values[cut]
            leaves = [0, below[cut].argmax(), (totals - below[cut]).argmax()]
            fields = ([feature, 0, 0], [threshold, 0, 0], [1, -1, -1], [2, -1, -1], leaves)
            best = Tree(*map(np.array, fields))
    return best
