import os
import sys
from pathlib import Path

import jax
import matplotlib  # noqa: F401  (so that commands in this process start no painter)
import numpy as np
import pandas as pd
import pytest
from jtrust.experiments.cli import main

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"


def pytest_configure(config):
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if config.option.markexpr != "slow":
        # Most of a quick test's time would go to optimising programs that run once.
        os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
        jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Commands keep compiled programs on disk. Not in the user's own cache, here."""
    base = tmp_path_factory.getbasetemp()
    os.environ["XDG_CACHE_HOME"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


def lacking(reason):
    """Skips the test. In CI it fails, since a run that skipped it would pass for a full one."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{reason} (with CI=true, nothing is skipped)", pytrace=False)
    pytest.skip(reason)


def folder_from(variable):
    if not Path(os.environ.get(variable, "/nowhere")).is_dir():
        lacking(f"set {variable} to the folder that holds this data")
    return Path(os.environ[variable])


@pytest.fixture
def public_data():
    return folder_from("JTRUST_DATA")


@pytest.fixture
def bug_cases():
    return folder_from("JTRUST_BUGS")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `jtrust ...` in this process, in an empty folder. Returns the exit status and all that was printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["jtrust", *map(str, arguments)])
        try:
            main()
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def compilations(monkeypatch):
    """A list that grows by one with every program that XLA is asked for. Earlier tests' programs evict none."""
    monkeypatch.setattr("jtrust.api.runtime.MOST_PROGRAMS", 10_000)
    events = []

    def listen(event, *_, **__):
        if event.endswith("backend_compile_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


def loans(rows=1500, seed=0):
    """A table with numbers, a category, and an old model's predictions."""
    rng = np.random.default_rng(seed)
    income, age = rng.normal(50, 15, rows).round(2), rng.integers(18, 80, rows)
    region = rng.choice(["north", "south", "west"], rows)
    risk = (45 - income) / 8 + (35 - age) / 12 + 1.5 * (region == "south") + rng.logistic(size=rows) / 2
    columns = {"income": income, "age": age, "region": region, "old": np.where(income < 40, "yes", "no")}
    return pd.DataFrame(columns | {"default": np.where(risk > 0, "yes", "no")})


def blobs(rows=120, classes=3, seed=0, flipped=0.1):
    """Well-separated classes: rows, recorded labels and right labels."""
    rng = np.random.default_rng(seed)
    truth = np.arange(rows) % classes
    angles = 2 * np.pi * truth / classes
    x = 3 * np.column_stack([np.cos(angles), np.sin(angles)]) + 0.7 * rng.normal(size=(rows, 2))
    return x, np.where(rng.random(rows) < flipped, (truth + 1) % classes, truth), truth
