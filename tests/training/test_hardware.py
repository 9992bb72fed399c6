"""The ways taken on an accelerator, taken here on any device."""

import jax
import numpy as np
import pandas as pd
import pytest

import jtrust
from jtrust.api.subsumption import grid
from jtrust.api.subsumption.models import network
from jtrust.debugging import relaxation, repair, retrain
from jtrust.training import hardware, loops


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(1) or function(*arguments))
    return calls


def test_an_accelerator_is_awaited_seldom_and_gives_the_same_answer(monkeypatch):
    def run(accelerated):
        with monkeypatch.context() as patch:
            for module in (loops, repair, retrain):
                patch.setattr(module, "on_accelerator", lambda: accelerated)
            on_the_path, in_the_repair = (
                counted(patch, relaxation, "evaluate"),
                counted(patch, retrain.Retrainer, "checks"),
            )
            return jtrust.debug_labels(method="duti").suspects, len(on_the_path), len(in_the_repair)

    (plain, path_before, repair_before), (queued, path_after, repair_after) = run(False), run(True)
    pd.testing.assert_frame_equal(queued[["row", "in_repair"]], plain[["row", "in_repair"]])
    assert path_after <= 1 < path_before
    assert repair_after < repair_before / 4


@pytest.mark.parametrize(("precision", "in_training"), [("auto", "default"), ("float32", "highest")])
def test_only_training_may_use_reduced_precision(precision, in_training, monkeypatch):
    seen = {}

    def noting(name, function):
        def noted(*arguments):
            seen[name] = jax.config.jax_default_matmul_precision
            return function(*arguments)

        return noted

    monkeypatch.setattr(grid, "continue_sweep", noting("training", grid.continue_sweep))
    monkeypatch.setattr(network, "batched_logits", noting("scoring", network.batched_logits))
    jtrust.subsume(method="eq3", model="paper", alphas=[0, 1, 5], seeds=[0, 1], epochs=4, precision=precision)
    assert seen == {"training": in_training, "scoring": "highest"}


def test_an_option_that_xla_does_not_know_is_left_out():
    program = hardware.Program({"xla_no_such_option": True}, lambda x: 2 * x)
    assert program(np.float32(2)) == 4


def test_pruning_that_is_cut_short_says_so_and_still_repairs(monkeypatch):
    for name in ("LARGE_PROBLEM", "PRUNING_WORK", "FEWEST_PRUNING_TRIES", "SUBSET_WORK"):
        monkeypatch.setattr(repair, name, 0)
    quick, thorough = (jtrust.debug_labels(method="duti", repair=asked) for asked in (None, True))
    assert quick.summary["outcome"] == thorough.summary["outcome"] == "repaired"
    assert ["may be spare" in " ".join(one.answer) for one in (quick, thorough)] == [True, False]
