"""The same results on more devices, in more processes, under other launchers, in chunks and after a resume."""

import os
import re
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import jtrust
from jtrust.api import runtime
from jtrust.api.debugging import pipeline
from jtrust.api.subsumption import grid
from tests.conftest import blobs

SWEEP = ["subsume", "method=eq3", "model=paper", "alphas=[0,1,5]", "seeds=[0,1]", "epochs=2"]
DEBUG = ["debug-labels", "train=train.csv", "trusted_items=items.csv", "method=duti", "learner=logistic", "budget=8"]
# Two rows of the smallest split, for sums that are taken in another order.
RATE_TOLERANCE = 2 / 320


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    x, recorded, truth = blobs(105, classes=2)
    frame = pd.DataFrame(x, columns=["a", "b"])
    frame.assign(label=np.where(x[:, 0] > 2.8, 1, recorded))[:101].to_csv(folder / "train.csv", index=False)
    frame.assign(label=truth)[101:].to_csv(folder / "items.csv", index=False)
    finish(start(folder, *SWEEP, "out=subsume"), start(folder, *DEBUG, "out=debug-labels"))
    return folder


def start(folder, *arguments, devices=1):
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-m", "jtrust", *arguments], cwd=folder, env=environment, **options)


def finish(*processes):
    try:
        outputs = []
        for process in processes:
            outputs.append(process.communicate(timeout=900)[0])
            assert process.returncode == 0, outputs[-1]
        return outputs
    finally:
        for process in processes:
            process.kill()


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def assert_same(folder, name, other, devices):
    main = {"subsume": "frontier.csv", "debug-labels": "suspects.csv"}[name]
    ours, reference = (pd.read_csv(folder / run / main) for run in (other, name))
    pd.testing.assert_frame_equal(ours, reference, atol=RATE_TOLERANCE if name == "subsume" else 1e-6)
    assert f'"count": {devices}' in (folder / other / "summary.json").read_text()


@pytest.mark.parametrize("job", [SWEEP, DEBUG], ids=["subsume", "debug-labels"])
@pytest.mark.slow
def test_four_devices(folder, job):
    finish(start(folder, *job, f"out=four-{job[0]}", devices=4))
    assert_same(folder, job[0], f"four-{job[0]}", devices=4)


@pytest.mark.slow
@pytest.mark.parametrize("job", [SWEEP, DEBUG], ids=["subsume", "debug-labels"])
def test_two_processes_on_loopback(folder, job):
    cluster = [f"cluster.coordinator={free_address()}", "cluster.processes=2", f"out=two-{job[0]}"]
    finish(*(start(folder, *job, *cluster, f"cluster.process={process}") for process in range(2)))
    assert_same(folder, job[0], f"two-{job[0]}", devices=2)


RESUMING = """
import sys
import jax
import jtrust
from jtrust.api.subsumption import grid

address, process, last = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
jax.distributed.initialize(address, 2, process)
train = grid.continue_sweep


def reporting(*arguments):
    if arguments[-2] == last:
        sys.exit()
    print("from epoch", arguments[-2])
    return train(*arguments)


grid.continue_sweep = reporting
options = {"method": "eq3", "model": "paper", "alphas": [0, 1, 5], "seeds": [0, 1], "epochs": 2}
jtrust.subsume(**options, checkpoints=f"disk{process}").frontier.to_csv(f"resumed{process}.csv", index=False)
"""


@pytest.mark.slow
def test_two_processes_resume_from_the_first_ones_checkpoint(folder):
    def epochs_until(last):
        command = [sys.executable, "-c", RESUMING, free_address()]
        options = {"cwd": folder, "env": os.environ | {"JAX_PLATFORMS": "cpu"}, "stdout": subprocess.PIPE, "text": True}
        processes = [subprocess.Popen([*command, str(at), str(last)], **options) for at in range(2)]
        return [re.findall(r"from epoch (\d)", output) for output in finish(*processes)]

    assert epochs_until(1) == [["0"], ["0"]]
    assert epochs_until(-1) == [["1"], ["1"]]
    assert not (folder / "disk1").exists()
    resumed, whole = (pd.read_csv(folder / name) for name in ("resumed1.csv", "subsume/frontier.csv"))
    pd.testing.assert_frame_equal(resumed, whole, atol=RATE_TOLERANCE)


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
@pytest.mark.parametrize("job", [SWEEP, DEBUG], ids=["subsume", "debug-labels"])
def test_launchers(folder, job, launcher):
    out = f"{launcher}-{job[0]}"
    finish(start(folder, *job, "--multirun", "precision=auto,float64", f"hydra/launcher={launcher}", f"out={out}"))
    assert_same(folder, job[0], f"{out}/0", devices=1)
    assert '"precision": "float64"' in (folder / out / "1/summary.json").read_text()
    assert pd.read_csv(folder / out / "jobs.csv")["status"].tolist() == ["ok", "ok"]


@pytest.mark.parametrize("launcher", ["slurm", "parallel"])
def test_the_ready_launcher_configs_compose(command, launcher):
    status, output = command("subsume", f"hydra/launcher={launcher}", "--cfg", "hydra", "-p", "hydra.launcher")
    assert (status, "hydra_plugins" in output) == (0, True)


def test_features_in_blocks_give_the_same_ranking(monkeypatch):
    options = {"method": "influence", "repair": False}
    whole = jtrust.debug_labels(**options).suspects
    monkeypatch.setattr(pipeline, "BLOCK_ROWS", 30)
    pd.testing.assert_frame_equal(jtrust.debug_labels(**options).suspects, whole)


def sweep(**options):
    return jtrust.subsume(method="eq3", model="paper", alphas=[0, 1, 5], seeds=[0, 1], epochs=4, **options).frontier


def test_small_chunks_give_the_same_frontier(monkeypatch):
    whole = sweep()
    monkeypatch.setattr(runtime.Runtime, "memory", lambda _: 250_000)
    pd.testing.assert_frame_equal(sweep(), whole, atol=RATE_TOLERANCE)


def test_an_interrupted_sweep_resumes_where_it_stopped(tmp_path, monkeypatch):
    whole, continue_sweep, epochs = sweep(), grid.continue_sweep, []

    def stop_once(*arguments):
        *_, done, _stop = arguments
        epochs.append(done)
        if epochs == [0, 1, 2]:
            raise KeyboardInterrupt
        return continue_sweep(*arguments)

    monkeypatch.setattr(grid, "continue_sweep", stop_once)
    with pytest.raises(KeyboardInterrupt):
        sweep(checkpoints=tmp_path)
    pd.testing.assert_frame_equal(sweep(checkpoints=tmp_path), whole)
    assert epochs == [0, 1, 2, 2, 3]


@pytest.mark.parametrize("method", ["auto", "duti"])
@pytest.mark.slow
def test_float32_agrees_with_float64_on_the_top_suspects(bug_cases, method):
    case = bug_cases / "adult_gender" / "0"
    runs = [
        jtrust.debug_labels(
            case / "train.csv", "label", case / "trusted.csv", method=method, precision=precision, repair=False
        )
        for precision in ("float32", "float64")
    ]
    assert len(set.intersection(*(set(run.suspects["row"][:100]) for run in runs))) >= 95
