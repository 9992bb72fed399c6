"""The stump, the losses, the sweep, the shift and the certificate, as pure functions."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from benchmarks.certificate import exceedances
from jtrust.models.bins import fit_bins
from jtrust.models.networks import MLP
from jtrust.models.tree import apply_tree, fit_stump
from jtrust.subsumption.certificate import certify, lower_bound, rows_needed, upper_bound
from jtrust.subsumption.gains import Gains, gains, shift_gains, shifted
from jtrust.subsumption.losses import Strength, eq3_loss, focal_distillation
from jtrust.subsumption.sweep import Recipe, Rows, Schedule, SeedData, train_sweep
from tests.conftest import blobs
from tests.test_implicit import central_difference


@pytest.mark.parametrize("seed", range(12))
def test_the_stump_is_as_accurate_as_brute_force(seed):
    rng, classes = np.random.default_rng(seed), 2 + seed % 3
    x, labels = rng.integers(0, 1 + seed, (25, 3)).astype(float), rng.integers(0, classes, 25)
    best = max(
        np.mean(np.where(column <= cut, left, right) == labels)
        for column in x.T
        for cut, left, right in itertools.product(column, range(classes), range(classes))
    )
    assert np.mean(apply_tree(fit_stump(x, labels, classes), x) == labels) == best


@pytest.mark.parametrize("classes", [2, 4])
def test_losses_follow_their_formulas(float64, classes):
    rng = np.random.default_rng(0)
    logits, other = rng.normal(size=(2, 30, classes))
    labels, kept = rng.integers(0, classes, 30), rng.random(30) < 0.6
    p = softmax(logits, axis=1)
    own = p[np.arange(30), labels]
    np.testing.assert_allclose(eq3_loss(logits, labels, kept, 3.0), -np.log(own) + 3 * kept * (p.max(axis=1) - own))
    np.testing.assert_allclose(
        focal_distillation(logits, other, kept), (1 + 5 * kept) * classes * (logits - other).var(axis=1) / 2
    )
    both = jax.jit(jax.value_and_grad(lambda step: eq3_loss(logits + step * other, labels, kept, 3.0).sum()))
    assert both(0.0)[1] == pytest.approx(central_difference(lambda step: both(step)[0], 1e-5), rel=1e-7)


@pytest.mark.parametrize(("alpha", "kept"), [(0.0, True), (5.0, False)])
def test_no_nan_at_weight_zero_or_without_trusted_rows(alpha, kept):
    def loss(logits):
        return eq3_loss(logits, jnp.array([0, 1]), jnp.full(2, kept), alpha).mean()

    assert np.isfinite(jax.grad(loss)(jnp.array([[0.0, 0.0], [200.0, -200.0]]))).all()


def sweep(alphas):
    x, labels, _ = blobs(100)
    rows = Rows(x.astype(np.float32), labels, labels * (x[:, 0] > 0))
    data = jax.tree.map(lambda leaf: np.stack([leaf, leaf]), SeedData(0, rows, rows, np.zeros((3, 3)), {}))
    strengths = Strength(jnp.array(alphas), jnp.zeros(len(alphas)))
    return train_sweep(
        Recipe(MLP(3, (8,), dropout=0.5), batch_size=32), Schedule(3), data._replace(seed=np.arange(2)), strengths
    )


def test_a_diverging_member_is_marked_disturbs_no_other_and_new_alphas_compile_nothing(compilations):
    calm = sweep([0.0, 1.0, 5.0])
    before = len(compilations)
    wild = sweep([0.0, 1e38, 5.0])
    assert len(compilations) == before
    assert wild.diverged.tolist() == [[False, True, False]] * 2
    for left, right in zip(jax.tree.leaves(calm.best), jax.tree.leaves(wild.best), strict=True):
        np.testing.assert_array_equal(left[:, ::2], right[:, ::2])
        assert not np.array_equal(left[0], left[1])


def test_bins_put_a_step_where_the_labels_change_and_none_on_noise():
    x = np.column_stack([np.arange(400) % 20, np.random.default_rng(0).normal(size=400)]).astype(np.float32)
    bins = fit_bins(x, (x[:, 0] > 11).astype(int), 2, np.array([True, True]), 8)
    assert (bins["column"].tolist(), bins["start"].tolist()) == ([0, 0, 0], [0, 11, 12])


@pytest.mark.parametrize("seed", range(5))
def test_sorted_shift_gains_are_the_direct_ones_nested_and_add_up(seed):
    rng = np.random.default_rng(seed)
    logits, (trusted, labels), shifts = rng.normal(size=(200, 3)), rng.integers(0, 3, (2, 200)), np.linspace(0, 8, 9)
    direct = gains(shifted(logits, trusted, shifts[:, None, None]).argmax(axis=-1), trusted, labels)
    for left, right in zip(shift_gains(logits, trusted, labels, shifts), direct, strict=True):
        np.testing.assert_allclose(left, right)
    np.testing.assert_allclose(direct.accuracy, direct.trusted_accuracy - direct.gain_b + direct.gain_c)
    assert (np.diff(direct.gain_b) <= 0).all()


@pytest.mark.parametrize(("lost", "rows"), [(0, 300), (7, 1000), (50, 50)])
def test_bounds_are_scipys(lost, rows):
    interval = binomtest(lost, rows).proportion_ci(0.9)
    assert [lower_bound(lost, rows, 0.95), upper_bound(lost, rows, 0.95)] == pytest.approx(list(interval))


def test_rows_needed_is_the_rule_of_three():
    assert (rows_needed(0, 0.01, 0.95), rows_needed(0.02, 0.01, 0.95)) == (299, None)


def test_testing_stops_at_the_first_failure():
    selection = Gains(None, np.array([0.7, 0.8, 0.9]), np.array([0.0, 0.01, 0.02]), None)
    calibration = selection._replace(gain_b=np.array([0.0, 0.05, 0.0]))
    assert certify(selection, calibration, 1000, 0.01, 0.95)[0] == 0


@pytest.mark.parametrize("nested", [True, False])
def test_the_budget_is_exceeded_no_more_often_than_the_level_allows(nested):
    count = exceedances(nested)
    assert binomtest(count, 1000, 0.05, alternative="greater").pvalue > 0.01
    assert count > 0, "a certificate that is never wrong wastes the budget"
