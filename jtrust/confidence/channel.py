"""Random errors. The right labels follow `p = softmax(sum_v w_v view_v + b)`, and the recorded ones `p T`.

`T[z, y]` is the chance of recording `y` for the right label `z`. It is fitted under several hypotheses about its form,
which are averaged by their evidence. Bayes' rule then gives each row's chance of a random error.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from jtrust.confidence.channel_fit import USUAL_LOG_ODDS, Hypothesis, Sample, fit_hypothesis, probabilities, transitions
from jtrust.confidence.evidence import Evidence
from jtrust.errors import NotConvergedError
from jtrust.training.hardware import side_by_side
from jtrust.training.tuning import sample_rows

# The fits have few parameters, so a sample of this many rows times classes settles them.
SAMPLE_CELLS, FEWEST_SAMPLE_ROWS, MOST_SAMPLE_ROWS = 2_000_000, 1024, 8192
NO_ERRORS = -14.0
# Even a trusted item is wrong once in a while.
ITEM_DOUBT = 1e-3
# A full matrix has too many entries to learn beyond this.
MOST_CLASSES_FOR_PAIRS = 100
SMALLEST_WEIGHT = 1e-3
# A lopsided `T` also gains evidence by mending the views' own faults, so the uniform one always keeps this weight.
UNIFORM, UNIFORM_WEIGHT = 1, 0.2


class Channel(NamedTuple):
    """The average over the hypotheses.

    Attributes:
        prior: the right label's probabilities given the features, for rows and outside items.
        posterior: the same given the recorded label too, for the training rows.
        transitions: `T`.
    """

    prior: np.ndarray
    posterior: np.ndarray
    transitions: np.ndarray


def _hypotheses(sample: Sample) -> list[Hypothesis]:
    """No errors; uniform ones, at the place `UNIFORM`; and ever freer forms."""
    classes = len(sample.possible)
    others = 1 - np.eye(classes, dtype=np.float32)
    uniform = others / (classes - 1)
    hypotheses = [Hypothesis(uniform, log_prior=-2.0, log_odds=NO_ERRORS), Hypothesis(uniform)]
    if classes > 2:
        p = softmax(sample.views.mean(axis=0), axis=0).T[sample.is_recorded]
        alike = np.full((classes, classes), 1e-3, np.float32)
        np.add.at(alike, p.argmax(axis=1), p)
        alike *= others
        # Errors go to the classes that the views confuse; or to favourite labels, such as a form's default.
        hypotheses.append(Hypothesis(alike / alike.sum(axis=1, keepdims=True), log_prior=-3.0))
        hypotheses.append(Hypothesis(uniform, log_prior=1.0, by_label=2.0))
    if classes <= MOST_CLASSES_FOR_PAIRS:
        hypotheses.append(Hypothesis(uniform, log_prior=1.0, by_pair=1.5))
        hypotheses.append(Hypothesis(uniform, log_prior=1.0, log_odds=USUAL_LOG_ODDS - 0.7, by_pair=3.0))
    return hypotheses


def _sample(evidence: Evidence, views: np.ndarray, seed: int) -> Sample:
    most = int(np.clip(SAMPLE_CELLS // evidence.classes, FEWEST_SAMPLE_ROWS, MOST_SAMPLE_ROWS))
    # Verdicts are left out. They are mostly on the oddest rows, and `T` would bend to explain any pattern in those.
    outside = np.flatnonzero(~evidence.checked)
    items = outside[sample_rows(len(outside), most, seed)]
    rows = np.union1d(sample_rows(evidence.rows, max(most - len(items), most // 2), seed), evidence.item_at[items])
    possible = np.ones((len(rows), evidence.classes), np.float32)
    at = np.searchsorted(rows, evidence.item_at[items])
    possible[at] = ITEM_DOUBT / evidence.classes
    possible[at, evidence.item_labels[items]] = 1
    by_class = views[:, rows].transpose(0, 2, 1).astype(np.float64, order="C")
    return Sample(by_class, evidence.labels[rows], rows < evidence.rows, possible.T.copy())


def fit_channel(evidence: Evidence, views: np.ndarray, seed: int) -> Channel:
    """Pool the `views` of the panel, and separate random errors from the overlap between classes."""
    sample = _sample(evidence, views, seed)
    hypotheses = _hypotheses(sample)
    # The fit without errors is nearly convex, and a good start for the others.
    plain = fit_hypothesis(hypotheses[0], sample)
    fits = [plain, *side_by_side(lambda other: fit_hypothesis(other, sample, plain.theta), hypotheses[1:])]
    if not fits[UNIFORM].converged:
        raise NotConvergedError("Not converged: the model of random errors. Try another seed.")

    # A hypothesis whose fit did not converge has no say.
    weights = softmax([fit.log_weight if fit.converged else -np.inf for fit in fits])
    weights[weights < SMALLEST_WEIGHT] = 0
    weights *= (1 - UNIFORM_WEIGHT) / weights.sum()
    weights[UNIFORM] += UNIFORM_WEIGHT
    by_class = np.ascontiguousarray(views.transpose(0, 2, 1))
    prior, posterior = np.zeros_like(by_class[0]), np.zeros_like(by_class[0, :, : evidence.rows])
    average = np.zeros((evidence.classes, evidence.classes))
    for at in np.flatnonzero(weights):
        p, transition = probabilities(fits[at].theta, by_class), transitions(fits[at].theta, hypotheses[at])
        given_label = p[:, : evidence.rows] * transition.astype(p.dtype)[:, evidence.recorded] + 1e-30
        given_label /= given_label.sum(axis=0)
        prior += weights[at] * p
        posterior += weights[at] * given_label
        average += weights[at] * transition
    return Channel(prior.T, posterior.T, average)
