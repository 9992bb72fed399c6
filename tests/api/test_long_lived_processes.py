"""Servers and notebooks: many calls, forked workers, and a missing system library."""

import os
import subprocess
import sys

import jax
import numpy as np
import pytest

import jtrust
from jtrust.api import runtime
from jtrust.models import boosting

FORKING = """
import multiprocessing, sys
import flax.linen as nn, jtrust
from sklearn.ensemble import HistGradientBoostingClassifier
from lightgbm import LGBMClassifier
from tests.conftest import loans

def predict():
    return model.predict(table)

table = loans(600)
kinds = ["tabular", "kernel", HistGradientBoostingClassifier(max_iter=5), LGBMClassifier(verbose=-1), nn.Dense(2)]
for kind in kinds:
    model = jtrust.subsume(table, "default", model=kind, max_gain_b=0.1, epochs=2).model
    predict()
    with multiprocessing.get_context("fork").Pool(1) as workers:
        try:
            print((workers.apply_async(predict).get(20) == predict()).all())
        except jtrust.JtrustError as error:
            print("spawn" in str(error))
"""


def programs():
    return len(jax.devices()[0].client.live_executables())


def test_compiled_programs_are_bounded(monkeypatch):
    monkeypatch.setattr(runtime, "MOST_PROGRAMS", 10)
    jax.clear_caches()
    double, counts, before = jax.jit(lambda x: 2 * x), [], programs()
    for size in range(1, 40):
        with runtime.running_on("auto", "auto", wants_float64=False):
            double(np.ones(size))
        counts.append(programs())
    assert max(counts) <= max(before, 10) + 1


@pytest.mark.slow
def test_a_forked_worker_predicts_or_says_why_it_cannot(request):
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", FORKING], env=environment, cwd=request.config.rootpath)
    assert printed.split() == [b"True"] * 5


def test_a_missing_openmp_library_is_named(monkeypatch):
    def failing():
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(boosting, "_loaded", failing)
    with pytest.raises(jtrust.JtrustError, match=r"OpenMP.*libgomp1"):
        jtrust.subsume(max_gain_b=0.05, epochs=1)
