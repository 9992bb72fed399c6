"""Label debugging: beside cleanlab and jaxopt, with many classes, and with many rows."""

import json

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import jtrust
from benchmarks.speed.tables import clusters, saved, table_named, with_wrong_labels
from benchmarks.speed.timing import in_this_process

ITEMS = 100


def outcome(out):
    summary = json.loads((out / "summary.json").read_text())
    return {"outcome": summary["outcome"], "repair_size": summary["repair_size"]}


def repairable(train, items):
    """The `items` that the default learner gets right, and the one that it misses most narrowly."""
    margins = []

    def note_margins(context):
        trusted = context.setup.data.items
        logits = np.array(context.model(trusted.x))
        own = logits[np.arange(len(logits)), trusted.labels]
        logits[np.arange(len(logits)), trusted.labels] = -np.inf
        margins.extend(own - logits.max(axis=1))
        return np.zeros(len(context.x))

    jtrust.debug_labels(train, trusted_items=items, method=note_margins, repair=False, progress=False)
    margins = np.array(margins)
    return items[margins >= margins[margins < 0].max(initial=margins.min())]


def beside_cleanlab(name, bench):
    table = table_named(name)
    items, right = table[:ITEMS], table[ITEMS:]
    train = saved(with_wrong_labels(right), bench.scratch / "train.csv")
    wrong = (with_wrong_labels(right)["label"] != right["label"]).to_numpy()
    all_items = saved(items, bench.scratch / "items.csv")
    some_items = saved(repairable(train, items), bench.scratch / "some_items.csv")

    def precision(ranked):
        order = pd.read_csv(ranked)["row"]
        return {"average_precision": round(average_precision_score(wrong[order], -np.arange(len(order))), 3)}

    def job(figures, items, **options):
        return bench.command("debug-labels", figures, train=train, trusted_items=items, **options)

    cleanlab = bench.python("-m", "benchmarks.peers", train, all_items, bench.scratch / "quality.csv")
    runs = {
        "cleanlab": lambda: cleanlab() | precision(bench.scratch / "quality.csv"),
        "repair=false": job(lambda out: precision(out / "suspects.csv"), all_items, repair="false"),
        "all items": job(outcome, all_items),
        "one item missed": job(outcome, some_items),
    }
    bench.race(runs, rounds=3)


def many_classes(bench):
    for classes, columns in [(50, 30), (200, 10), (200, 30), (200, 100), (200, 300)]:
        table = clusters(2000 + ITEMS, columns, classes)
        train = saved(with_wrong_labels(table[ITEMS:]), bench.scratch / "train.csv")
        choices = {"all items": table[:ITEMS], "one item missed": repairable(train, table[:ITEMS])}
        for name, items in choices.items():
            job = bench.command("debug-labels", outcome, train=train, trusted_items=saved(items, train.with_stem("i")))
            bench.race({f"{classes} classes, {columns} columns, {name}": job}, rounds=1)


def more_rows(bench):
    adult, rng = table_named("adult"), np.random.default_rng(0)
    items = saved(adult[:ITEMS], bench.scratch / "items.csv")
    for rows in (45_000, 450_000):
        table = adult[ITEMS:].sample(rows, replace=rows > len(adult), random_state=0)
        table["fnlwgt"] += rng.integers(1, 1000, rows)
        train = saved(with_wrong_labels(table), bench.scratch / "train.csv")
        subsume = bench.command("subsume", train=train, max_gain_b=0.01)
        runs = {
            "debug-labels repair=false": bench.command("debug-labels", train=train, trusted_items=items, repair=False),
            "debug-labels": bench.command("debug-labels", outcome, train=train, trusted_items=items),
            "subsume": subsume,
        }
        bench.race({f"{rows} rows: {name}": run for name, run in runs.items()}, rounds=2)
        bench.race({f"{rows} rows: predict": bench.command("predict", saved=subsume.out, input=train)}, rounds=1)


def path(bench):
    import jax

    from benchmarks import path_peers
    from jtrust.debugging.path import PathSettings, label_path
    from jtrust.debugging.postconditions import trusted_items
    from jtrust.debugging.relaxation import LabelProblem, evaluate
    from jtrust.models import logistic
    from jtrust.training.fit import untrained
    from jtrust.training.pipeline import make_pipeline

    with jax.enable_x64(True):
        data = x, targets, item_x, item_targets = jax.device_put(path_peers.path_problem())
        pipeline, solver = make_pipeline(logistic(), x, targets, path_peers.LAM), jtrust.Solver(1e-7, 500, 1e-5)
        problem = LabelProblem(pipeline, trusted_items(item_x, item_targets), 1.0, np.ones(len(x), bool), solver)
        gammas = []

        def ours():
            found = label_path(problem, evaluate(problem, targets, untrained(pipeline)), PathSettings(budget=1000))
            gammas[:] = np.asarray(found.history.gamma)[: found.rounds].tolist()
            return {"objective": float(found.history.objective[found.rounds - 1])}

        def theirs():
            return {"objective": float(path_peers.jaxopt_path(gammas, data))}

        bench.race({"label_path": in_this_process(ours), "jaxopt": in_this_process(theirs)}, rounds=2)
