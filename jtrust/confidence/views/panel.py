"""The views that suit a table, each tempered to predict the recorded labels as well as it can."""

import bisect
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import log_softmax, softmax

from jtrust.confidence.evidence import Evidence
from jtrust.confidence.space import WIDEST_TABLE, Space
from jtrust.confidence.views import linear, trees
from jtrust.confidence.views.kernel import kernel_views
from jtrust.training.tuning import sample_rows

# No view is surer of anything than this allows, so that one cannot overrule all the others.
DOUBT = 1e-3
# Up to 60 for the kernel views, which give probabilities rather than logits; down to nothing for a useless view.
TEMPERATURES = np.append(0, np.geomspace(0.05, 60, 32)).astype(np.float32)
CELLS_FOR_A_TEMPERATURE = 100_000
# With fewer rows the kernel views see all that a network would. Its few hidden units cannot tell more classes apart.
FEWEST_ROWS_FOR_A_NETWORK, MOST_CLASSES_FOR_A_NETWORK = 3000, 200
# Half of so many rows teach a view nearly all that more would, so two folds are enough.
ROWS_FOR_TWO_FOLDS = 150_000


class Panel(NamedTuple):
    """What the recorded labels say.

    Attributes:
        logits: centred, of shape (views, rows, classes).
        smooth: the linear view's own logits, if there is one.
        refits: each gives logits for the rows of a region, from a model that has not seen them.
    """

    logits: np.ndarray
    smooth: np.ndarray | None
    refits: Sequence[Callable[[np.ndarray], np.ndarray]]


def with_doubt(logits: np.ndarray, doubt: float) -> np.ndarray:
    """Log probabilities, mixed with this share of the uniform distribution."""
    # Stored by column, since NumPy is slow to sum along short rows.
    return np.log((1 - doubt) * softmax(np.asfortranarray(logits), axis=1) + doubt / logits.shape[1])


def _tempered(scores: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    rows = sample_rows(len(labels), max(CELLS_FOR_A_TEMPERATURE // scores.shape[1], 200), seed)
    own, sample = (np.arange(len(rows)), labels[rows]), np.asfortranarray(scores[rows])

    def is_past_the_best(at: int) -> bool:
        here, warmer = (log_softmax(one * sample, axis=1)[own].sum() for one in TEMPERATURES[at : at + 2])
        return here >= warmer

    # The log likelihood is concave in the temperature.
    temperature = TEMPERATURES[bisect.bisect_left(range(len(TEMPERATURES) - 1), True, key=is_past_the_best)]
    return temperature * (scores - scores.mean(axis=1, keepdims=True))


def _own_panel(evidence: Evidence, space: Space, compact: np.ndarray, seed: int) -> Panel:
    labels, classes, columns = evidence.labels, evidence.classes, evidence.plain_columns()
    targets = np.eye(classes, dtype=np.float32)[labels]
    grows_trees = 0 < columns.shape[1] <= WIDEST_TABLE and classes <= trees.MOST_CLASSES
    # On a long table of plain columns, the trees see all that a kernel or a network would.
    trees_suffice = grows_trees and evidence.is_long and not (space.is_rich or evidence.is_text.any())
    folds = evidence.folds % 2 if trees_suffice and len(labels) >= ROWS_FOR_TWO_FOLDS else evidence.folds
    pace = trees.QUICK if trees_suffice else trees.CAREFUL
    logits, refits, smooth = [], [], None
    with ThreadPoolExecutor(1) as beside:
        # The trees grow while the other views are fitted.
        grow = partial(trees.tree_view, columns, labels, classes, folds, seed, pace=pace)
        growing = beside.submit(grow) if grows_trees else None
        scores = [] if trees_suffice else kernel_views(space, targets, folds, seed)
        if classes <= linear.MOST_CLASSES:
            logistic = linear.Linear(compact, targets, folds)
            if (smooth := logistic.outputs) is not None:
                logits.append(smooth)
                refits.append(logistic.without)
        if not trees_suffice and len(labels) >= FEWEST_ROWS_FOR_A_NETWORK and classes <= MOST_CLASSES_FOR_A_NETWORK:
            # Imported here because flax is slow to load.
            from jtrust.confidence.views.network import default_network, network_view

            logits.append(network_view(default_network(classes), compact, labels, folds, seed))
        if growing:
            grown = growing.result()
            logits.append(grown.scores)
            refit = partial(trees.trees_without, columns, labels, classes, rounds=grown.rounds, seed=seed, pace=pace)
            refits.append(refit)
    return Panel(np.array([*scores, *(with_doubt(one, DOUBT) for one in logits)], np.float32), smooth, refits)


def consult(evidence: Evidence, space: Space, compact: Space, seed: int) -> Panel:
    """Our views, if there are features and more than one unit to learn from, and then the user's own."""
    views = [with_doubt(one, DOUBT) for one in evidence.own_views]
    ours = Panel(np.zeros(0), None, [])
    if not space.is_empty and len(np.unique(evidence.folds)) > 1:
        with jax.enable_x64(False):
            ours = _own_panel(evidence, space, compact.columns(), seed)
    usable = [view for view in [*ours.logits, *views] if np.isfinite(view).all()]
    usable = usable or [np.zeros((len(evidence.labels), evidence.classes), np.float32)]
    return ours._replace(logits=np.array([_tempered(view, evidence.labels, seed) for view in usable], np.float32))
