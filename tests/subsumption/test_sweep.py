import jax
import numpy as np

from jtrust import train_sweep
from jtrust.models.networks import MLP
from jtrust.subsumption import sweep as sweeps
from tests.conftest import blobs

X, LABELS, _ = blobs(100)


def sweep(alphas, **options):
    trusted = LABELS * (X[:, 0] > 0)
    return train_sweep(MLP(3, (8,), dropout=0.5), X, LABELS, trusted, np.array(alphas), batch_size=32, **options)


def test_a_diverging_member_is_marked_disturbs_no_other_and_new_settings_compile_nothing(compilations):
    calm = sweep([0.0, 1.0, 5.0], epochs=3).members
    before = len(compilations)
    wild = sweep([0.0, 1e38, 5.0], epochs=3).members
    other = sweep([0.0, 1.0, 5.0], epochs=4, seed=1, learning_rate=0.02).members
    assert len(compilations) == before
    assert wild.diverged.tolist() == [False, True, False]
    for left, right, third in zip(*(jax.tree.leaves(one.best) for one in (calm, wild, other)), strict=True):
        np.testing.assert_array_equal(left[::2], right[::2])
        assert not np.array_equal(left, third)


def test_a_sweep_can_be_vmapped_over_seeds():
    logits = jax.vmap(lambda seed: sweep([0.0, 1.0, 5.0], epochs=30, seed=seed).logits(X))(np.arange(2))
    assert logits.shape == (2, 3, 100, 3)
    np.testing.assert_allclose(logits[1], sweep([0.0, 1.0, 5.0], epochs=30, seed=1).logits(X), atol=1e-3)
    assert (np.mean(logits.argmax(-1) == LABELS, axis=-1) > 0.8).all()


def test_lanes_train_the_same_members_in_the_callers_precision(float64, monkeypatch):
    alphas = [0.0, 1.0, 2.0, 5.0, 20.0]
    together = sweep(alphas, epochs=3).logits(X)
    monkeypatch.setattr(sweeps, "MOST_MEMBERS_IN_A_LANE", 3)
    in_lanes = sweep(alphas, epochs=3).logits(X)
    assert in_lanes.dtype == np.float64
    np.testing.assert_allclose(in_lanes, together, atol=1e-9)
