"""Adult, and tables that no speed was tuned on."""

import numpy as np
import pandas as pd

from jtrust.data.public import adult

TABLES = ("adult", "CPSSW8", "MplsStops", "flights", "gss_wages", "TV16", "military")
MOST_ROWS = 50_100


def table_named(name):
    """In a random order, with its classes as `label`."""
    if name == "adult":
        table = adult()
    else:
        from benchmarks.corpus import LARGE_HELD_OUT, load

        features, labels = load(*next(source for source in LARGE_HELD_OUT if source[0].endswith(f"/{name}")))
        table = features.assign(label=labels)
    return table.sample(min(len(table), MOST_ROWS), random_state=0, ignore_index=True)


def clusters(rows, columns, classes):
    """Normal clusters that overlap a little."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(rows) % classes
    centres = rng.normal(size=(classes, columns)) * np.sqrt(2 * np.log(classes) / columns) * 1.5
    x = centres[labels] + rng.normal(size=(rows, columns))
    return pd.DataFrame(x.round(3)).add_prefix("x").assign(label=labels)


def with_wrong_labels(table, share=0.1):
    """A `share` of the rows get the next class."""
    classes, codes = np.unique(table["label"], return_inverse=True)
    wrong = np.random.default_rng(0).random(len(table)) < share
    return table.assign(label=classes[(codes + wrong) % len(classes)])


def saved(table, path):
    table.to_csv(path, index=False)
    return path
