"""Bug cases of our own: a development set for design decisions, and a held-out set from other tables.

python -m benchmarks.own_cases DIR
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

import jtrust
from jtrust.data.public import data_set, fetch


def crowd(name):
    table = pd.read_csv(Path(os.environ["JTRUST_DATA"]) / "crowd" / f"{name}.csv")
    return table.drop(columns="label").rename(columns={"gold": "label"})


def as_frame(x, y):
    return pd.DataFrame(x).add_prefix("x").assign(label=y)


def german():
    table = pd.read_csv(fetch("german.data"), sep=" ", header=None).add_prefix("a")
    return table.rename(columns={"a20": "label"})


def blobs(classes, columns, seed):
    options = {"n_informative": columns // 2, "n_classes": classes, "class_sep": 1.5, "flip_y": 0}
    return as_frame(*datasets.make_classification(2000, columns, random_state=seed, **options))


def friedman():
    x, y = datasets.make_friedman1(2000, noise=0.5, random_state=0)
    return as_frame(x, np.digitize(y, np.quantile(y, [0.3, 0.7])))


def diabetes():
    x, y = datasets.load_diabetes(return_X_y=True)
    return as_frame(x, (y > np.median(y)).astype(int))


TABLES = {
    "development": {
        "adult": lambda: data_set("adult"),
        "digits": lambda: as_frame(*datasets.load_digits(return_X_y=True)),
        "cancer": lambda: as_frame(*datasets.load_breast_cancer(return_X_y=True)),
        "music": lambda: crowd("music_genre"),
        "trec": lambda: crowd("trec_rules"),
        "gaussians": lambda: data_set("synthetic"),
        "blobs": lambda: blobs(4, 20, seed=0),
    },
    "held_out": {
        "compas": lambda: data_set("compas"),
        "german": german,
        "wine": lambda: as_frame(*datasets.load_wine(return_X_y=True)),
        "iris": lambda: as_frame(*datasets.load_iris(return_X_y=True)),
        "diabetes": diabetes,
        "moons": lambda: as_frame(*datasets.make_moons(1000, noise=0.2, random_state=0)),
        "friedman": friedman,
    },
}
BUGS = {"random": 0.15, "class_dependent": 0.15, "subgroup": 0.1, "weak_labeller": 0.25}
HIDDEN_GROUPS = {"adult": "race", "compas": "race", "german": "a8"}
TRUSTED_ROWS = (5, 20, 60, 200)


def main(root):
    for part, tables in TABLES.items():
        for at, (name, load) in enumerate(tables.items()):
            table = load()
            bugs = [{"bug": bug, "rate": rate} for bug, rate in BUGS.items()]
            bugs += [{"bug": "hidden_group", "group": HIDDEN_GROUPS[name]}] if name in HIDDEN_GROUPS else []
            for turn, options in enumerate(bugs):
                trusted = min(TRUSTED_ROWS[(at + turn) % len(TRUSTED_ROWS)], len(table) // 5)
                made = jtrust.make_bugs(table, rows=1200, trusted_rows=trusted, draws=2, **options)
                made.save(root / part / f"{name}_{options['bug']}_{trusted}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
