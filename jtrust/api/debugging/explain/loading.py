"""Reading the rows to explain, and what the run that lost them knew about its table."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.api.debugging.data import DebugData
from jtrust.api.debugging.explain.options import ExplainOptions
from jtrust.api.debugging.loading import Needs, load_debug_data
from jtrust.api.debugging.options import DataOptions, ExtraEvidence
from jtrust.api.result import Result
from jtrust.data.cells import without_formula_guard
from jtrust.data.files import Reading, as_names
from jtrust.data.labels import label_column, label_values, names_a_column
from jtrust.data.public import data_set
from jtrust.data.side_tables import read_beside
from jtrust.data.table import Table, TableSource, as_table
from jtrust.debugging.responsibility import Misses
from jtrust.errors import require
from jtrust.limits import within_limit
from jtrust.storage.summary import Summary, read_summary

SPLITS = "splits"
ROW, PREDICTION = "row", "prediction"


class Upgrade(NamedTuple):
    """The run that lost the rows: its `summary` and, unless it is an audit, the part that each of its rows went to."""

    summary: Summary
    splits: Table | None


def _trained_on(splits: Table) -> np.ndarray:
    """Whether each row of the table was a training row."""
    numbers = label_values(label_column(splits, ROW))
    return np.isin(np.arange(len(numbers)), numbers[splits.column("split") == "train"])


class Question(NamedTuple):
    """`names` are the rows' numbers: in the training table if they come from it, and else in their own."""

    data: DebugData
    misses: Misses
    names: np.ndarray
    trained_on: np.ndarray
    are_lost: bool


def _rows_and_upgrade(rows: TableSource | Result) -> tuple[TableSource, Upgrade]:
    if isinstance(rows, Result):
        require("lost_rows" in rows.tables, "rows must be a table, or a result of subsume or audit with a model.")
        splits = rows.tables.get(SPLITS)
        return rows.tables["lost_rows"], Upgrade(rows.summary, None if splits is None else as_table(splits, SPLITS))
    if isinstance(rows, str | os.PathLike) and (path := Path(rows).expanduser()).stem.startswith("lost_rows"):
        splits_file = path.with_name(f"{SPLITS}.csv")
        return rows, Upgrade(
            read_summary(path.parent), as_table(splits_file, "rows") if splits_file.is_file() else None
        )
    return rows, Upgrade({}, None)


def _training_table(options: ExplainOptions, config: Summary) -> TableSource:
    if options.train is not None:
        return options.train
    require("train" in config, "Give the table that the model was trained on, as train=FILE.")
    return config["train"] or data_set(config["data"])


def _data_options(options: ExplainOptions, upgrade: Upgrade) -> DataOptions:
    """Those that the user has not set are as in the run that lost the rows."""
    summary = upgrade.summary
    # An audit's options are about its new rows, and not about the training table.
    config, stated = (summary.get("config", {}), summary.get("read", {})) if upgrade.splits else ({}, {})
    reading = replace(options.read or Reading(), **(stated | (options.read or Reading()).stated()))
    train = as_table(_training_table(options, config), "train", reading)
    return DataOptions(
        train,
        config.get("label", summary.get("label", "label")) if options.label is None else options.label,
        read=reading,
        id_column=options.id_column,
        ignore=[*as_names(options.ignore), *filter(train.has, summary.get("not_features", []))],
        encoder=options.encoder or config.get("encoder"),
        scale=options.scale,
        tolerance=options.tolerance,
    )


def _read_rows(source: TableSource, reading: Reading | None, train: Table, upgrade: Upgrade) -> Table:
    """A run's `lost_rows.csv` has jtrust's own encoding, header and guards, around cells like those of `train`."""
    is_ours = bool(upgrade.summary) and isinstance(source, str | os.PathLike)
    rows = read_beside(source, "rows", reading) if is_ours else as_table(source, "rows", reading)
    if rows.is_text_file and list(rows.frame)[:2] == [ROW, PREDICTION]:
        names = without_formula_guard(rows.frame.columns.to_series()).tolist()
        rows = replace(rows, frame=rows.frame.apply(without_formula_guard).set_axis(names, axis="columns"))
    return replace(rows, assumed=train.conventions)


def _codes(data: DebugData, labels: Table) -> np.ndarray:
    return data.classes.codes(labels) if data.classes else label_values(labels)


def _own_rows(data: DebugData, rows: Table, options: ExplainOptions, given: DataOptions) -> tuple[np.ndarray, ...]:
    """The encoded `rows`, and their right labels."""
    has_label = options.rows_label is not None or names_a_column(data.table, given.label)
    require(has_label, "Give the right labels of rows as rows_label.")
    # A matrix holds either all the training table's columns, or just its features.
    has_all = rows.frame.shape[1] == data.table.frame.shape[1]
    named = rows.named_if_array(list(data.table.frame if has_all else data.features))
    label = given.label if options.rows_label is None else options.rows_label
    return data.encode_table(named), _codes(data, label_column(named, label, "rows_label"))


def _numbers_in_train(data: DebugData, rows: Table, upgrade: Upgrade) -> np.ndarray | None:
    """The rows' numbers, if those lead to the same cells in the training table."""
    numbers = label_values(label_column(rows, ROW)).astype(int)
    matches = bool(np.all((numbers >= 0) & (numbers < len(data.x))))
    if matches and all(map(rows.has, data.features)):
        matches = np.allclose(data.encode_table(rows), data.x[numbers], atol=1e-4)
    if upgrade.splits:
        matches &= len(upgrade.splits) == len(data.x)
        require(matches, f"{data.table.source} is not the table that lost these rows. Give that one, as it was.")
    return numbers if matches else None


def read_question(options: ExplainOptions, needs: Needs) -> Question:
    """The training data and the rows to explain, as `options` give them and as the learner `needs` them."""
    source, upgrade = _rows_and_upgrade(options.rows)
    require(not (isinstance(source, pd.DataFrame) and source.empty), "There are no rows to explain.")
    given = _data_options(options, upgrade)
    data = load_debug_data(given, ExtraEvidence(), needs)
    rows = _read_rows(source, given.read, data.table, upgrade)
    within_limit("trusted items", len(rows))
    are_lost = list(rows.frame)[:2] == [ROW, PREDICTION]
    numbers = _numbers_in_train(data, rows, upgrade) if are_lost else None

    trained_on = _trained_on(upgrade.splits) if upgrade.splits else np.ones(len(data.x), bool)
    if numbers is None:
        x, labels = _own_rows(data, rows, options, given)
    else:
        x, labels = data.x[numbers], data.recorded[numbers]
        trained_on[numbers] = False
    targets = data.targets(labels)
    # A lost row is explained against the class that the upgrade chose.
    rivals = (
        data.targets(_codes(data, label_column(rows, PREDICTION))) > 0 if are_lost and data.classes else targets == 0
    )
    names = np.arange(len(x)) if numbers is None else numbers
    return Question(data, Misses(x, targets, rivals, data.tolerance), names, trained_on, are_lost)
