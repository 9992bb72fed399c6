"""Random errors. The right labels follow `p = softmax(sum_v w_v view_v + b)`, and the recorded ones `p T`.

`T[z, y]` is the chance of recording `y` for the right label `z`. It is fitted under several hypotheses about its form,
which are averaged by their evidence. Bayes' rule then gives each row's chance of a random error.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from scipy.special import softmax

from jtrust.arrays import Array, Scalar
from jtrust.bilevel import Fit, InnerProblem, Solver, cold_start, minimise
from jtrust.confidence.evidence import Evidence
from jtrust.confidence.padding import padded, rounded_up
from jtrust.errors import NotConvergedError
from jtrust.training.hardware import FOR_SMALL_FITS, Program
from jtrust.training.tuning import sample_rows

# The fits have few parameters, so a sample of this many rows times classes settles them.
SAMPLE_CELLS, FEWEST_SAMPLE_ROWS, MOST_SAMPLE_ROWS = 2_000_000, 1024, 8192
# Small samples get this many views, so that they share one compiled program.
PADDED_VIEWS, MOST_CELLS_TO_PAD = 6, 100_000
# Prior deviations of the views' log weights: together, and apart. Equal shares are hard to beat on few rows.
SHARPNESS_DEVIATION, SHARE_DEVIATION = 1.0, 0.4
# With heavier views the softmax is a step, on which the solver stalls.
LARGEST_WEIGHT = 60.0
# A priori about one label in ten is wrong, give or take a factor of two.
USUAL_LOG_ODDS, LOG_ODDS_DEVIATION = -2.3, 0.7
NO_ERRORS = -14.0
# Even a trusted item is wrong once in a while.
ITEM_DOUBT = 1e-3
# A full matrix has too many entries to learn beyond this.
MOST_CLASSES_FOR_PAIRS = 100
SMALLEST_WEIGHT = 1e-3
# A lopsided `T` also gains evidence by mending the views' own faults, so the uniform one always keeps this weight.
UNIFORM, UNIFORM_WEIGHT = 1, 0.2
SOLVER = Solver(fit_tolerance=1e-3)


class Hypothesis(NamedTuple):
    """Off the diagonal, `T[z, y]` is proportional to `shape[z, y] exp(log_odds + by_label[y] + by_pair[z, y])`.

    The fields `by_label` and `by_pair` hold the prior deviations of those terms.
    """

    shape: Array
    log_prior: Scalar = 0.0
    log_odds: Scalar = USUAL_LOG_ODDS
    by_label: Scalar = 0.0
    by_pair: Scalar = 0.0


class _Parameters(NamedTuple):
    """Each is a standard normal a priori."""

    sharpness: Array
    shares: Array
    offsets: Array
    log_odds: Array
    by_label: Array
    by_pair: Array


class _Sample(NamedTuple):
    """`possible` marks the right labels that a row may have: all, or a trusted item's own.

    A row that is not recorded and may have any label says nothing, and neither does a view of zeros. They are padding.
    """

    views: Array
    recorded: Array
    is_recorded: Array
    possible: Array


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


def _probabilities(theta: _Parameters, views: Array) -> jax.Array:
    # The shares get heavy tails, so that many rows can silence a poor view altogether.
    shares = theta.shares * jnp.sqrt(1 + theta.shares**2)
    log_weights = SHARPNESS_DEVIATION * theta.sharpness + SHARE_DEVIATION * shares
    weights = LARGEST_WEIGHT * jax.nn.sigmoid(log_weights - np.log(LARGEST_WEIGHT).item())
    return jax.nn.softmax(jnp.tensordot(weights, views, axes=1) + theta.offsets)


def _transitions(theta: _Parameters, hypothesis: Hypothesis) -> jax.Array:
    by_label = hypothesis.log_odds + LOG_ODDS_DEVIATION * theta.log_odds + hypothesis.by_label * theta.by_label
    errors = hypothesis.shape * jnp.exp(by_label + hypothesis.by_pair * theta.by_pair)
    odds = errors + jnp.eye(len(errors), dtype=errors.dtype)
    return odds / odds.sum(axis=1, keepdims=True)


def _joint(theta: _Parameters, hypothesis: Hypothesis, sample: _Sample) -> jax.Array:
    """For each row and right label, the probability of that label and of what is known about the row."""
    recording = jnp.where(sample.is_recorded[:, None], _transitions(theta, hypothesis).T[sample.recorded], 1)
    return _probabilities(theta, sample.views) * recording * sample.possible


def _negative_log_posterior(theta: _Parameters, arguments: tuple[Hypothesis, _Sample]) -> jax.Array:
    likelihoods = jnp.sum(_joint(theta, *arguments), axis=1)
    return sum(jnp.sum(leaf**2) for leaf in theta) / 2 - jnp.sum(jnp.log(likelihoods + 1e-12))


def _error_counts(theta: _Parameters, hypothesis: Hypothesis, sample: _Sample) -> jax.Array:
    """`[y, z]`: how many rows that are recorded as `y` are expected to be of another class `z`."""
    joint = _joint(theta, hypothesis, sample)
    posterior = sample.is_recorded[:, None] * joint / (joint.sum(axis=1, keepdims=True) + 1e-30)
    return jax.ops.segment_sum(posterior, sample.recorded, joint.shape[1]) * (hypothesis.shape.T > 0)


def _curvatures(theta: _Parameters, hypothesis: Hypothesis, sample: _Sample) -> _Parameters:
    """The Hessian's diagonal, roughly. Each expected error adds about 1 to the curvature of its own log odds."""
    errors, p = _error_counts(theta, hypothesis, sample), _probabilities(theta, sample.views)
    undecided = jnp.sum(sample.is_recorded[:, None] * p * (1 - p), axis=0)
    by_pair = errors.T if theta.by_pair.size > 1 else jnp.zeros_like(theta.by_pair)
    return _Parameters(
        sharpness=1 + SHARPNESS_DEVIATION**2 * undecided.sum(),
        shares=1 + (1 + theta.shares**2) * SHARE_DEVIATION**2 * undecided.sum() / len(theta.shares) ** 2,
        offsets=1 + undecided,
        log_odds=1 + LOG_ODDS_DEVIATION**2 * errors.sum(),
        by_label=1 + hypothesis.by_label**2 * errors.sum(axis=1),
        by_pair=1 + hypothesis.by_pair**2 * by_pair,
    )


def _divided(curvatures: _Parameters, gradient: _Parameters) -> _Parameters:
    return jax.tree.map(jnp.divide, gradient, curvatures)


_PROBLEM = InnerProblem(_negative_log_posterior, lambda theta, given: Partial(_divided, _curvatures(theta, *given)))


@partial(Program, FOR_SMALL_FITS)
def _fitted(start: _Parameters, hypothesis: Hypothesis, sample: _Sample) -> tuple[Fit, jax.Array]:
    """Also gives Laplace's approximation to the log evidence, in the parameters that the hypotheses differ by."""
    fit = minimise(_PROBLEM, (hypothesis, sample), cold_start(_PROBLEM, (hypothesis, sample), start), SOLVER)
    curvatures = _curvatures(fit.theta, hypothesis, sample)
    occam = sum(jnp.sum(jnp.log(one)) for one in (curvatures.log_odds, curvatures.by_label, curvatures.by_pair)) / 2
    return fit, hypothesis.log_prior - _negative_log_posterior(fit.theta, (hypothesis, sample)) - occam


@jax.jit
def _applied(theta: _Parameters, hypothesis: Hypothesis, views: Array) -> tuple[jax.Array, jax.Array]:
    own_shares = theta._replace(shares=theta.shares[: len(views)])
    return _probabilities(own_shares, views / len(views)), _transitions(theta, hypothesis)


def _hypotheses(views: np.ndarray) -> list[Hypothesis]:
    """No errors; uniform ones, at the place `UNIFORM`; and ever freer forms."""
    classes = views.shape[2]
    others = 1 - np.eye(classes, dtype=np.float32)
    uniform = others / (classes - 1)
    hypotheses = [Hypothesis(uniform, log_prior=-2.0, log_odds=NO_ERRORS), Hypothesis(uniform)]
    if classes > 2:
        p = softmax(views.sum(axis=0), axis=1)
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


def _sample(evidence: Evidence, views: np.ndarray, seed: int) -> _Sample:
    most = int(np.clip(SAMPLE_CELLS // evidence.classes, FEWEST_SAMPLE_ROWS, MOST_SAMPLE_ROWS))
    # Verdicts are left out. They are mostly on the oddest rows, and `T` would bend to explain any pattern in those.
    outside = np.flatnonzero(~evidence.checked)
    items = outside[sample_rows(len(outside), most, seed)]
    rows = np.union1d(sample_rows(evidence.rows, max(most - len(items), most // 2), seed), evidence.item_at[items])
    possible = np.ones((len(rows), evidence.classes), np.float32)
    at = np.searchsorted(rows, evidence.item_at[items])
    possible[at] = ITEM_DOUBT / evidence.classes
    possible[at, evidence.item_labels[items]] = 1
    size = rounded_up(len(rows), FEWEST_SAMPLE_ROWS)
    recorded, is_recorded = padded(evidence.labels[rows], size), padded(rows < evidence.rows, size)
    is_small = size * evidence.classes <= MOST_CELLS_TO_PAD
    shares = padded(views[:, rows] / len(views), max(len(views), PADDED_VIEWS * is_small), size)
    return _Sample(shares, recorded, is_recorded, padded(possible, size, value=1))


def fit_channel(evidence: Evidence, views: np.ndarray, seed: int) -> Channel:
    """Pool the `views` of the panel, and separate random errors from the overlap between classes."""
    classes, sample = evidence.classes, _sample(evidence, views, seed)
    pairs = (classes, classes) if classes <= MOST_CLASSES_FOR_PAIRS else (1, 1)
    start = _Parameters(*(np.zeros(shape) for shape in [(), len(sample.views), classes, (), classes, pairs]))
    hypotheses, sample = _hypotheses(np.asarray(sample.views)[:, sample.is_recorded]), jax.device_put(sample)
    # The fit without errors is nearly convex, and a good start for the others.
    plain = _fitted(start, hypotheses[0], sample)
    start = jax.device_get(plain[0].theta)
    fits, log_weights = zip(plain, *(_fitted(start, other, sample) for other in hypotheses[1:]), strict=True)
    if not fits[UNIFORM].converged:
        raise NotConvergedError("Not converged: the model of random errors. Try precision=float64, or another seed.")

    # A hypothesis whose fit did not converge has no say.
    weights = softmax(np.where([fit.converged for fit in fits], np.array(log_weights, np.float64), -np.inf))
    weights[weights < SMALLEST_WEIGHT] = 0
    weights *= (1 - UNIFORM_WEIGHT) / weights.sum()
    weights[UNIFORM] += UNIFORM_WEIGHT
    prior, posterior = np.zeros_like(views[0]), np.zeros_like(views[0, : evidence.rows])
    transitions = np.zeros((classes, classes))
    for at in np.flatnonzero(weights):
        p, transition = jax.device_get(_applied(fits[at].theta, hypotheses[at], views))
        given_label = p[: evidence.rows] * transition.T[evidence.recorded] + 1e-30
        given_label /= given_label.sum(axis=1, keepdims=True)
        prior += weights[at] * p
        posterior += weights[at] * given_label
        transitions += weights[at] * transition
    return Channel(prior, posterior, transitions)
