"""Whether the recommended training set helps: all is done again without half of the trusted items, which judge it."""

from typing import NamedTuple

import numpy as np

from jtrust.confidence.count import DEVIATIONS
from jtrust.confidence.evidence import Evidence
from jtrust.confidence.ranking import beliefs_from
from jtrust.confidence.space import Space
from jtrust.confidence.views import trees
from jtrust.confidence.views.kernel import kernel_views
from jtrust.review.training_set import TrainingSet, as_checked, recommended
from jtrust.training.tuning import sample_rows

# With fewer, the range would be too wide to tell anything.
FEWEST_ITEMS = 200
# This bounds the cost of the second run.
MOST_ROWS = 10_000
TREE_ROUNDS = 80


class Benefit(NamedTuple):
    """The `change` in accuracy, or for values in the mean absolute error, on so many `items`, and its 90% range."""

    change: float
    low: float
    high: float
    items: int
    harms: bool


def _predictions(both: Evidence, training: TrainingSet, seed: int) -> np.ndarray:
    """For the outside items of `both`, from a standard model of its training rows."""
    is_item = np.arange(len(both.labels)) >= both.rows
    labels = np.pad(training.labels, (0, is_item.sum()))
    weights, space = np.pad(training.weights, (0, is_item.sum())), Space.of(both)
    if space.is_rich or both.classes > trees.MOST_CLASSES:
        targets = np.eye(both.classes)[labels] if both.classes else labels[:, None]
        views = kernel_views(space, targets, both.folds, seed, weights)
        scores = views[len(views) // 2][is_item]
    else:
        scores = trees.trees_without(both.plain_columns(), labels, both.classes, is_item, TREE_ROUNDS, seed, weights)
    return scores.argmax(axis=1) if both.classes else scores[:, 0]


def check_benefit(evidence: Evidence, seed: int) -> Benefit | None:
    """Against training on the recorded labels and the verdicts. `None` without features, or enough outside items."""
    outside = np.random.default_rng(seed).permutation(np.arange(evidence.rows, len(evidence.labels)))
    if len(outside) < FEWEST_ITEMS or not evidence.x.shape[1]:
        return None
    used, judges = (np.sort(half) for half in np.array_split(outside, 2))
    rows = np.union1d(sample_rows(evidence.rows, MOST_ROWS, seed), evidence.item_at[evidence.checked])
    beliefs = beliefs_from(evidence.part(rows, used), seed)

    both, truth = evidence.part(rows, judges), evidence.labels[judges]
    plain = TrainingSet(as_checked(beliefs), np.ones(len(rows)))
    before, after = (_predictions(both, training, seed) for training in (plain, recommended(beliefs)))
    if evidence.classes:
        changes = (after == truth).astype(float) - (before == truth)
        # As if one item had gone each way, so that no change at all does not pass for certainty.
        spread = np.std([*changes, -1, 1])
    else:
        changes = np.abs(after - truth) - np.abs(before - truth)
        spread = np.std(changes)
    change, margin = float(changes.mean()), float(DEVIATIONS * spread / np.sqrt(len(judges)))
    harms = change + margin < 0 if evidence.classes else change - margin > 0
    return Benefit(change, change - margin, change + margin, len(judges), harms)
