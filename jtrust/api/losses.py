"""Which rows a model loses, and how they fall among classes and groups."""

import numpy as np
import pandas as pd

from jtrust.api.result import with_own_columns
from jtrust.api.trusted_models import Inputs
from jtrust.data.cells import as_text, name_keys
from jtrust.subsumption.certificate import lower_bound, upper_bound


def describe_losses(
    inputs: Inputs,
    rows: np.ndarray,
    labels: np.ndarray,
    trusted: np.ndarray,
    predictions: np.ndarray,
    group: str | None,
    level: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The lost ones among `rows`, and gain_b overall, by class and by group, with two-sided intervals at `level`."""
    lost = ((trusted == labels) & (predictions != labels))[rows]
    at = np.sort(rows[lost])
    ours = pd.DataFrame({"row": at, "prediction": inputs.classes.decode(predictions[at])})
    partitions = {"all rows": np.full(len(rows), ""), "class": inputs.classes.decode(labels[rows]).astype(str)}
    if group is not None:
        column = inputs.table.column(group)
        spelling = as_text(column).groupby(name_keys(column)).transform("first")
        partitions["group"] = spelling.replace("", "(blank)").to_numpy()[rows]
    counts = {by: pd.Series(lost).groupby(keys).agg(rows="size", lost="sum") for by, keys in partitions.items()}
    table = pd.concat(counts, names=["by", "value"]).reset_index()
    table["gain_b"] = table["lost"] / table["rows"]
    for name, bound in [("low", lower_bound), ("high", upper_bound)]:
        table[name] = bound(table["lost"].to_numpy(), table["rows"].to_numpy(), (1 + level) / 2)
    return with_own_columns(ours, inputs.table.frame.iloc[at]), table
