import json

import jax
import numpy as np
import pandas as pd
import pytest

import jtrust
from tests.conftest import blobs, loans
from tests.experiments.conftest import outcome, start


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def test_the_default_run_equals_the_python_call_and_writes_its_files(command, tmp_path):
    assert command("debug-labels", "out=run")[0] == 0
    written, ours = pd.read_csv("run/suspects.csv"), jtrust.debug_labels().to_frame()
    pd.testing.assert_frame_equal(written.iloc[:, :5], ours.iloc[:, :5])
    summary = summary_in(tmp_path / "run")
    assert (summary["status"], summary["config"]["budget"], summary["device"]["precision"]) == ("ok", 100, "float64")
    assert {"jax", "jtrust"} <= set(summary["versions"])
    assert {"report.html", "before_and_after.png"} <= set(summary["files"])


def test_paths_and_names_with_spaces_commas_and_accents(command, tmp_path):
    x, labels, _ = blobs(126)
    name, label = "données (v2), l'été [1].csv", "kind, as in ${book}"
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "my notes": "x", "é": 1, label: labels}).to_csv(name, index=False)
    status, output = command("debug-labels", f"train={name}", f"label={label}", "ignore=[my notes, é]", "out=my run, é")
    assert status == 0, output
    assert summary_in(tmp_path / "my run, é")["columns"] == {"a": "number", "b": "number"}


@pytest.mark.slow
def test_a_second_postcondition_can_be_added(command, tmp_path):
    loans(80).to_csv("loans.csv", index=False)
    options = "postcondition.bound=0.01 +postcondition@also.gap=rate_gap also.gap.group=region also.gap.bound=0.2"
    assert command("debug-lambda", "train=loans.csv", "label=default", *options.split(), "out=run")[0] == 0
    after = summary_in(tmp_path / "run")["postcondition_after"]
    assert [(one["name"], one["holds"]) for one in after] == [("lipschitz", True), ("rate_gap", True)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("subsum", "Did you mean 'subsume'"),
        ("subsume alpha=3", "Did you mean 'alphas'"),
        ("subsume --epochs=3", "write epochs=3"),
        ("subsume model=papr", "Did you mean 'paper'"),
        ("subsume epochs=many", "epochs must be a whole number"),
        ("subsume alphas=[1,", "Cannot read the options"),
        ("subsume alphas=1,2", "Cannot read the options"),
        ("subsume alphas=[-1]", "0 or more"),
        ("subsume max_gain_b=5", "0.01 is 1%"),
        ("subsume +colour=red", "not known"),
        ("subsume train=nothing.csv", "no file at nothing.csv"),
        ("subsume device=tpu", "no such device"),
        ("predict input=x.csv", "needs saved="),
        ("debug-labels learner.sigm=1", "Did you mean 'learner.sigma'"),
        ("debug-labels learner.lam=0", "above 0"),
        ("debug-labels postcondition=[lipschitz,rate_gap]", "only the last"),
        ("debug-labels postcondition=lipschitz", "postcondition.bound"),
        ("debug-labels data=sine", "learner=ridge"),
        ("debug-labels solver=3", "takes a name"),
        ("debug-labels read=3", "group of options"),
        ("debug-labels learner=null", "other than null"),
        ("subsume read.encoding=null", "other than null"),
        ("subsume cluster.processes=0", "cluster.processes must be"),
        ("subsume --config-dir=nowhere", "no folder at"),
        ("debug-lambda seed=-1", "whole number"),
        ("collect nowhere", "holds no jobs"),
    ],
)
def test_bad_input_gets_a_short_message(command, arguments, message):
    status, output = command(*arguments.split())
    assert status == 2
    assert message in output
    assert len(output.splitlines()) <= 3


HELP_LOADS = """
import sys
from jtrust.experiments.cli import main

sys.argv[1:] = ["subsume", "--help"]
main()
print("loaded:", [name for name in ("jax", "hydra", "pandas", "numpy") if name in sys.modules])
"""


def test_help_loads_nothing_heavy(tmp_path):
    assert outcome(start(tmp_path, "-c", HELP_LOADS))[1].endswith("loaded: []\n")


def test_a_call_changes_no_setting():
    jtrust.debug_lambda()
    assert not jax.config.jax_enable_x64


def test_a_run_never_overwrites_its_input(command, tmp_path):
    (tmp_path / "run").mkdir()
    pd.DataFrame({"score": np.arange(100.0)[::-1], "label": np.arange(100) > 60}).to_csv("run/trials.csv", index=False)
    before = (tmp_path / "run/trials.csv").read_bytes()
    status, output = command("debug-lambda", "train=run/trials.csv", "postcondition.bound=0.01", "out=run")
    assert (status, "overwrite its input" in output) == (2, True)
    assert (tmp_path / "run/trials.csv").read_bytes() == before


def test_an_interrupted_run_leaves_the_last_one_whole(command, tmp_path, monkeypatch):
    command("debug-lambda", "out=run")
    before = {path.name: path.read_bytes() for path in (tmp_path / "run").iterdir()}

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", interrupt)
    assert command("debug-lambda", "postcondition.bound=0.02", "out=run")[0] == 130
    assert {path.name: path.read_bytes() for path in (tmp_path / "run").iterdir()} == before


def test_a_multirun_lists_every_failure_and_a_rerun_skips_what_finished(command, tmp_path):
    arguments = ["debug-labels", "--multirun", "method=influence,nope", "budget=5,0", "repair=false", "out=sweep"]
    status, output = command(*arguments)
    assert (status, "1 of 4 jobs succeeded" in output) == (1, True)
    assert len(summary_in(tmp_path / "sweep")["failures"]) == 3
    assert len(pd.read_csv("sweep/collected.csv").query("method == 'influence' and budget == 5")) == 100
    assert command(*arguments)[1].count("Skipped") == 1
    (tmp_path / "sweep/0/summary.json").unlink()
    assert "did not finish" in command("collect", "sweep")[1]
