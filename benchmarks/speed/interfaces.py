"""Every job, as a command and as a Python call."""

import pandas as pd

import jtrust
from benchmarks.speed.tables import TABLES, clusters, saved, table_named, with_wrong_labels
from benchmarks.speed.timing import in_this_process

# Rows, columns and classes.
SHAPES = {"small": (1000, 10, 2), "tall": (200_000, 10, 2), "wide": (5000, 1000, 2), "classes": (10_000, 30, 200)}
ITEMS = 100


def short_commands(bench):
    runs = {"import jax": bench.python("-c", "import jax")}
    runs |= {f"{name} on its toy": bench.command(name) for name in ("subsume", "debug-labels", "debug-lambda")}
    for name in TABLES[1:6]:
        table, model = table_named(name), bench.scratch / name
        jtrust.subsume(table[1000:11_000], max_gain_b=0.02, progress=False).model.save(model)
        rows = saved(table[:1000], bench.scratch / f"{name}.csv")
        runs[f"predict {name}"] = bench.command("predict", saved=model, input=rows)
    bench.race(runs, rounds=4)


def every_job(shape, bench):
    rows, columns, classes = SHAPES[shape]
    table = clusters(rows + ITEMS, columns, classes)
    train = saved(with_wrong_labels(table[ITEMS:]), bench.scratch / "train.csv")
    items = saved(table[:ITEMS], bench.scratch / "items.csv")

    def timed(name, title=None, **options):
        command = bench.command(name, **options)
        job = getattr(jtrust, name.replace("-", "_"))
        call = in_this_process(lambda: {"status": job(**options).status})
        bench.race({f"{title or name}: command": command, f"{title or name}: call": call}, rounds=1)
        return command.out

    model = timed("subsume", train=train, max_gain_b=0.02)
    timed("predict", saved=model, input=train)
    timed("audit", saved=model, input=train)
    suspects = pd.read_csv(timed("debug-labels", train=train, trusted_items=items) / "suspects.csv", nrows=ITEMS)
    verdicts = table["label"].to_numpy()[ITEMS + suspects["row"]]
    reviewed = saved(suspects.assign(verdict=verdicts), bench.scratch / "reviewed.csv")
    timed("debug-labels", "a second round", train=train, reviewed=reviewed, repair=False)
    timed("correct", train=train, reviewed=reviewed)
