"""The steps of the default ranking, each against a closed form or another solver."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression, Ridge

from jtrust.confidence.channel import fit_channel
from jtrust.confidence.channel_fit import ChannelProblem, Hypothesis, Sample
from jtrust.confidence.correction import correct
from jtrust.confidence.count import count_range
from jtrust.confidence.descent import Scaling, descend
from jtrust.confidence.evidence import FOLDS, Evidence, assign_folds
from jtrust.confidence.regression.outliers import find_outliers
from jtrust.confidence.space import Space
from jtrust.confidence.views import kernel, linear
from jtrust.models.rbf import similarity


def evidence(x, labels, classes):
    none, columns = np.zeros(0, int), x.shape[1]
    folds = assign_folds(np.arange(len(x)), labels, 0)
    return Evidence(x, np.ones(columns), np.zeros(columns, bool), None, labels, len(x), classes, none, none, folds)


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_units_together_and_spread_each_class(seed):
    rng = np.random.default_rng(seed)
    units = rng.integers(300, size=1000)
    folds = assign_folds(units, units % 3, seed)
    assert len(set(zip(units, folds, strict=True))) == len(set(units))
    for label in range(3):
        units_by_fold = [len(set(units[(folds == fold) & (units % 3 == label)])) for fold in range(FOLDS)]
        assert np.ptp(units_by_fold) <= 1


def test_a_kernel_view_never_sees_its_own_folds_labels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(126, 2)).astype(np.float32)
    rows = evidence(x, (x[:, 0] > 0) + (x[:, 1] > 0).astype(int), 3)
    space, targets, held_out = Space.of(rows), np.eye(3)[rows.labels], rows.folds == 0
    view = kernel.kernel_views(space, targets, rows.folds, 0)[1]

    # The same ridge regression in the dual, on bumps that are centred as the view centres them.
    bumps = similarity(space.squared_distances(np.arange(126), np.arange(126)).astype(float), kernel.BANDWIDTHS[1])
    gram = bumps - bumps.mean(axis=0) - bumps.mean(axis=1)[:, None] + bumps.mean() + 1
    seen, mean = ~held_out, targets.mean(axis=0)
    gaps = []
    for penalty in kernel.PENALTIES:
        dual = np.linalg.solve(gram[seen][:, seen] + penalty * np.eye(seen.sum()), targets[seen] - mean)
        gaps.append(np.abs(gram[held_out][:, seen] @ dual + mean - view[held_out]).max())
    assert min(gaps) < 0.02


def test_the_linear_view_of_values_is_weighted_ridge_regression():
    rng = np.random.default_rng(0)
    x, weights, folds = rng.normal(size=(100, 3)).astype(np.float32), rng.random(100), np.arange(100) % 5
    values = (x @ [[1], [2], [3]] + 0.1 * rng.normal(size=(100, 1))).astype(np.float32)
    ours = linear.Linear(x, values, folds, weights).outputs[folds == 0, 0]
    theirs = Ridge(alpha=min(linear.PENALTIES)).fit(x[folds > 0], values[folds > 0, 0], weights[folds > 0])
    np.testing.assert_allclose(ours, theirs.predict(x[folds == 0]), atol=0.02)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_linear_view_of_classes_is_logistic_regression(classes):
    rng = np.random.default_rng(0)
    x, folds = rng.normal(size=(6000, 5)).astype(np.float32), np.arange(6000) % 5
    labels = np.argmax(x[:, :classes] + rng.gumbel(size=(6000, classes)), axis=1)
    ours = softmax(linear.Linear(x, np.eye(classes)[labels], folds).outputs[folds == 0], axis=1)
    theirs = LogisticRegression(C=1 / (2 * linear.PENALTIES[1])).fit(x[folds > 0], labels[folds > 0])
    np.testing.assert_allclose(ours, theirs.predict_proba(x[folds == 0]), atol=0.01)


@pytest.mark.parametrize("deviations", [{}, {"by_label": 2.0}, {"by_pair": 1.5}])
def test_the_channels_gradient_matches_finite_differences(deviations):
    rng = np.random.default_rng(0)
    possible = np.where(np.arange(40) < 30, 1, rng.random((3, 40)))
    sample = Sample(rng.normal(size=(2, 3, 40)), rng.integers(3, size=40), np.arange(40) < 35, possible)
    problem = ChannelProblem(Hypothesis((1 - np.eye(3)) * rng.random((3, 3)), **deviations), sample)
    point = rng.normal(size=len(problem.zeros.flat()))
    differences = approx_fprime(point, lambda flat: problem.objective(flat)[0])
    np.testing.assert_allclose(problem.objective(point)[1], differences, atol=1e-4)


@pytest.mark.parametrize("slope", [lambda point: -np.ones(2), lambda point: np.full(2, np.nan)])
def test_a_descent_that_gets_nowhere_says_so(slope):
    found = descend(lambda point: (point @ point, slope(point)), np.ones(2), lambda _: Scaling(np.copy, np.copy), 1e-3)
    assert not found.converged


def test_the_channel_recovers_who_is_mistaken_for_whom_and_ignores_a_useless_view():
    rng = np.random.default_rng(0)
    logits = 5 * rng.normal(size=(1000, 3))
    truth = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    recorded = np.where((truth == 0) & (rng.random(1000) < 0.3), 1, truth)
    views = np.array([logits, 0.3 * rng.normal(size=logits.shape)], np.float32)
    channel = fit_channel(evidence(logits, recorded, 3), views, 0)
    np.testing.assert_allclose(channel.transitions, [[0.7, 0.3, 0], [0, 1, 0], [0, 0, 1]], atol=0.06)
    assert np.abs(channel.prior - softmax(logits, axis=1)).mean() < 0.03


def test_the_correction_is_the_mode_that_scipy_finds():
    rng = np.random.default_rng(0)
    features, logits, labels = rng.normal(size=(20, 4)), rng.normal(size=(20, 3)), rng.integers(3, size=20)

    def objective(flat):
        log_p = log_softmax(logits + features @ flat.reshape(4, 3), axis=1)
        return flat @ flat / 2 - log_p[np.arange(20), labels].sum()

    np.testing.assert_allclose(
        correct(features, logits, labels).weights.ravel(), minimize(objective, np.zeros(12)).x, atol=0.01
    )


@pytest.mark.parametrize("seed", range(3))
def test_outlying_values_are_counted_and_heavy_tails_are_not(seed):
    rng = np.random.default_rng(seed)
    residuals, noise = 0.01 * rng.standard_t(5, size=2000), np.full(2000, 0.011)
    assert find_outliers(residuals, noise, 0).chance.sum() < 5
    residuals[:200] = rng.normal(size=200)
    assert find_outliers(residuals, noise, 0).chance.sum() == pytest.approx(200, abs=20)


@pytest.mark.parametrize("seed", range(5))
def test_the_range_holds_the_expected_count_and_narrows_with_items(seed):
    confidence = np.random.default_rng(seed).random(500) ** 4
    few, many = (count_range(confidence, 20.0, items) for items in (0, 1000))
    assert 0 <= few.low <= many.low <= confidence.sum() <= many.high < few.high <= 500
