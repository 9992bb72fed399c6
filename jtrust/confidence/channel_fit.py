"""Fitting the model of `jtrust.confidence.channel` under one hypothesis.

Arrays are `(classes, rows)`, since NumPy is slow to sum along short rows.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from jtrust.confidence.descent import Scaling, descend

# Prior deviations of the views' log weights: together, and apart. Equal shares are hard to beat on few rows.
SHARPNESS_DEVIATION, SHARE_DEVIATION = 1.0, 0.4
# With heavier views the softmax is a step, on which the solver stalls.
LARGEST_WEIGHT = 60.0
# A priori about one label in ten is wrong, give or take a factor of two.
USUAL_LOG_ODDS, LOG_ODDS_DEVIATION = -2.3, 0.7
LEAST_LIKELIHOOD = 1e-12
# No fit ends at such odds, but a line search may try them, and they must stay finite.
MOST_LOG_ODDS = 100.0
TOLERANCE = 1e-3
# So many rows times classes stay in the cache.
BLOCK_CELLS = 2**15


class Hypothesis(NamedTuple):
    """Off the diagonal, `T[z, y]` is proportional to `shape[z, y] exp(log_odds + by_label[y] + by_pair[z, y])`.

    The fields `by_label` and `by_pair` hold the prior deviations of those terms.
    """

    shape: np.ndarray
    log_prior: float = 0.0
    log_odds: float = USUAL_LOG_ODDS
    by_label: float = 0.0
    by_pair: float = 0.0


class Parameters(NamedTuple):
    """Each is a standard normal a priori. `by_pair` has one entry where the hypothesis does without it."""

    sharpness: np.ndarray
    shares: np.ndarray
    offsets: np.ndarray
    log_odds: np.ndarray
    by_label: np.ndarray
    by_pair: np.ndarray

    def flat(self) -> np.ndarray:
        return np.concatenate([np.ravel(field) for field in self])

    def filled(self, flat: np.ndarray) -> "Parameters":
        """Of the same shapes, with the values of `flat`."""
        parts = np.split(flat, np.cumsum([field.size for field in self[:-1]]))
        return Parameters(*(part.reshape(field.shape) for part, field in zip(parts, self, strict=True)))


class Sample(NamedTuple):
    """`possible` marks the right labels that a row may have: all, or a trusted item's own."""

    views: np.ndarray
    recorded: np.ndarray
    is_recorded: np.ndarray
    possible: np.ndarray


class Fitted(NamedTuple):
    """`log_weight` is the hypothesis' log prior, and Laplace's approximation to its log evidence."""

    theta: Parameters
    log_weight: float
    converged: bool


def _view_weights(theta: Parameters) -> np.ndarray:
    # The shares get heavy tails, so that many rows can silence a poor view altogether.
    shares = theta.shares * np.sqrt(1 + theta.shares**2)
    log_weights = SHARPNESS_DEVIATION * theta.sharpness + SHARE_DEVIATION * shares
    return LARGEST_WEIGHT * expit(log_weights - np.log(LARGEST_WEIGHT))


def probabilities(theta: Parameters, views: np.ndarray) -> np.ndarray:
    """Of the right labels under `theta`, given the `views` and in their precision."""
    logits = np.tensordot((_view_weights(theta) / len(views)).astype(views.dtype), views, axes=1)
    logits += theta.offsets[:, None]
    return softmax(logits, axis=0)


def transitions(theta: Parameters, hypothesis: Hypothesis) -> np.ndarray:
    """`T`, for these values `theta` of the terms of the `hypothesis`."""
    by_label = hypothesis.log_odds + LOG_ODDS_DEVIATION * theta.log_odds + hypothesis.by_label * theta.by_label
    errors = hypothesis.shape * np.exp(np.minimum(by_label + hypothesis.by_pair * theta.by_pair, MOST_LOG_ODDS))
    odds = errors + np.eye(len(errors))
    return odds / odds.sum(axis=1, keepdims=True)


class _Sums(NamedTuple):
    """Over the rows. `counts[z, y]` is the expected number of the right label `z` among those recorded as `y`."""

    log_likelihood: np.ndarray
    in_weights: np.ndarray
    in_offsets: np.ndarray
    counts: np.ndarray


class _Block:
    """Some `rows` of a `sample`."""

    def __init__(self, sample: Sample, rows: slice) -> None:
        self.sample = own = Sample(*(field[..., rows].copy() for field in sample))
        places = (own.recorded, np.arange(len(own.recorded)))
        self.by_label = csr_array((own.is_recorded * 1.0, places), own.possible.shape)

    def sums(self, theta: Parameters, transition: np.ndarray) -> _Sums:
        sample, prior = self.sample, probabilities(theta, self.sample.views)
        posterior = np.take(transition, sample.recorded, axis=1)
        posterior[:, ~sample.is_recorded] = 1
        posterior *= prior
        posterior *= sample.possible
        likelihoods = posterior.sum(axis=0) + LEAST_LIKELIHOOD
        posterior /= likelihoods
        in_logits = prior * (1 - LEAST_LIKELIHOOD / likelihoods) - posterior
        in_weights = np.tensordot(sample.views, in_logits, 2) / len(sample.views)
        return _Sums(np.log(likelihoods).sum(), in_weights, in_logits.sum(axis=1), (self.by_label @ posterior.T).T)


class ChannelProblem:
    """The posterior of the parameters of `hypothesis` on `sample`."""

    def __init__(self, hypothesis: Hypothesis, sample: Sample) -> None:
        self.hypothesis, self.sample = hypothesis, sample
        classes, rows = sample.possible.shape
        # Each block also adds up a square of counts, which must not outweigh its rows.
        size = max(BLOCK_CELLS // classes, classes)
        self.blocks = [_Block(sample, slice(start, start + size)) for start in range(0, rows, size)]
        pairs = (classes, classes) if hypothesis.by_pair else (1, 1)
        self.zeros = Parameters(*map(np.zeros, [(), len(sample.views), classes, (), classes, pairs]))

    def _sums(self, theta: Parameters, transition: np.ndarray) -> _Sums:
        by_block = (block.sums(theta, transition) for block in self.blocks)
        return reduce(lambda total, more: _Sums(*map(np.add, total, more)), by_block)

    def _pairs(self, by_pair: np.ndarray) -> np.ndarray:
        return by_pair if self.hypothesis.by_pair else self.zeros.by_pair

    def objective(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior at the parameters `flat`, and its gradient: expected minus observed counts."""
        hypothesis, theta = self.hypothesis, self.zeros.filled(flat)
        weights, transition = _view_weights(theta), transitions(theta, hypothesis)
        log_likelihood, in_weights, in_offsets, counts = self._sums(theta, transition)
        in_log_weights = in_weights * weights * (1 - weights / LARGEST_WEIGHT)
        in_log_odds = (transition * counts.sum(axis=1, keepdims=True) - counts) * (hypothesis.shape > 0)
        gradient = Parameters(
            sharpness=SHARPNESS_DEVIATION * in_log_weights.sum(),
            shares=SHARE_DEVIATION * in_log_weights * (1 + 2 * theta.shares**2) / np.sqrt(1 + theta.shares**2),
            offsets=in_offsets,
            log_odds=LOG_ODDS_DEVIATION * in_log_odds.sum(),
            by_label=hypothesis.by_label * in_log_odds.sum(axis=0),
            by_pair=hypothesis.by_pair * self._pairs(in_log_odds),
        )
        return float(flat @ flat / 2 - log_likelihood), flat + gradient.flat()

    def curvatures(self, theta: Parameters) -> Parameters:
        """The Hessian's diagonal at `theta`, roughly. Each expected error adds about 1 to that of its own log odds."""
        hypothesis, prior = self.hypothesis, probabilities(theta, self.sample.views)
        errors = self._sums(theta, transitions(theta, hypothesis)).counts * (hypothesis.shape > 0)
        undecided = (prior * (1 - prior)) @ self.sample.is_recorded
        return Parameters(
            sharpness=1 + SHARPNESS_DEVIATION**2 * undecided.sum(),
            shares=1 + (1 + theta.shares**2) * SHARE_DEVIATION**2 * undecided.sum() / len(theta.shares) ** 2,
            offsets=1 + undecided,
            log_odds=1 + LOG_ODDS_DEVIATION**2 * errors.sum(),
            by_label=1 + hypothesis.by_label**2 * errors.sum(axis=0),
            by_pair=1 + hypothesis.by_pair**2 * self._pairs(errors),
        )

    def scaling(self, flat: np.ndarray) -> Scaling:
        """By the `curvatures` at the parameters `flat`."""
        roots = np.sqrt(self.curvatures(self.zeros.filled(flat)).flat())
        return Scaling(of_step=lambda step: step / roots, of_gradient=lambda gradient: gradient / roots)


def fit_hypothesis(hypothesis: Hypothesis, sample: Sample, start: Parameters | None = None) -> Fitted:
    """The most probable parameters of `hypothesis` on `sample`, sought from those of a simpler one, `start`."""
    problem = ChannelProblem(hypothesis, sample)
    first = problem.zeros if start is None else start._replace(by_pair=problem.zeros.by_pair)
    found = descend(problem.objective, first.flat(), problem.scaling, TOLERANCE)
    theta = problem.zeros.filled(found.point)
    # Only the parameters that the hypotheses differ by matter.
    curvatures = problem.curvatures(theta)
    occam = sum(np.sum(np.log(one)) for one in (curvatures.log_odds, curvatures.by_label, curvatures.by_pair)) / 2
    return Fitted(theta, float(hypothesis.log_prior - found.value - occam), found.converged)
