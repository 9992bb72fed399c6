"""The debugger's input as arrays: training rows, trusted items, and the rows that someone has checked."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jtrust.api import checks
from jtrust.data.cells import plain_numbers
from jtrust.data.encoding import Encoding
from jtrust.data.files import Reading, as_names
from jtrust.data.labels import Classes, label_column, label_values
from jtrust.data.schema import infer_kinds, parse_features
from jtrust.data.table import Table, as_table
from jtrust.data.verdicts import read_verdicts, rows_by_features, rows_by_id
from jtrust.debugging.auto.beliefs import Evidence
from jtrust.errors import require
from jtrust.limits import within_limit


class Sources(NamedTuple):
    """The options of the same names."""

    train: Any
    label: Any
    trusted_items: Any
    trusted_label: Any
    trust_weight: Any
    reviewed: Any
    embeddings: Any
    trusted_embeddings: Any
    id_column: str | None
    ignore: Any
    read: Reading | None
    new_labels: Any = ()


class Items(NamedTuple):
    """Trusted items. `rows` holds the training row that an item is, or -1."""

    x: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    names: np.ndarray
    from_verdict: np.ndarray


@dataclass(frozen=True)
class DebugData:
    """Labels are class codes, or values where `classes` is `None`."""

    table: Table
    features: pd.DataFrame
    encoding: Encoding
    scale: bool
    x: np.ndarray
    classes: Classes | None
    recorded: np.ndarray
    items: Items

    @property
    def checked(self) -> np.ndarray:
        return np.isin(np.arange(len(self.x)), self.items.rows)

    @property
    def labels(self) -> np.ndarray:
        """The recorded labels, with the checked rows put right."""
        labels, inside = self.recorded.copy(), self.items.rows >= 0
        labels[self.items.rows[inside]] = self.items.labels[inside]
        return labels

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return (np.eye(len(self.classes))[labels] if self.classes else labels[:, None]).astype(self.x.dtype)

    def labels_of(self, targets: np.ndarray) -> np.ndarray:
        return targets.argmax(axis=1) if self.classes else targets[:, 0]

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return self.classes.decode(labels) if self.classes else labels

    def encode(self, features: pd.DataFrame) -> np.ndarray:
        return self.encoding.encode(features, self.scale, self.x.dtype)

    def evidence(self) -> Evidence:
        """The default ranking always looks at standardised columns, whatever the user's learner does."""
        offset, unit = self.encoding.standardisation()
        moments = (np.zeros_like(offset), np.ones_like(unit)) if self.scale else (offset, unit)
        items = self.items
        return Evidence(self.x, self.recorded, items.x, items.labels, items.rows, len(self.classes or []), *moments)

    def standardisation(self) -> tuple[np.ndarray, np.ndarray]:
        """`x * unit + offset` is in the user's units."""
        offset, unit = self.encoding.standardisation()
        return (offset, unit) if self.scale else (np.zeros_like(offset), np.ones_like(unit))


def _with_embeddings(table: Table, embeddings: Any, option: str) -> Table:
    if embeddings is None:
        return table
    matrix = as_table(embeddings, option, table.reading)
    require(len(matrix) == len(table), f"{matrix.source} has {len(matrix)} rows, but {table.source} has {len(table)}.")
    columns = matrix.frame.set_axis([f"embedding {at}" for at in range(matrix.frame.shape[1])], axis="columns")
    return replace(table, frame=pd.concat([table.frame, columns], axis=1))


def _trusted_table(sources: Sources, names: list[str]) -> Table:
    trusted = as_table(sources.trusted_items, "trusted_items", sources.read)
    within_limit("trusted items", len(trusted))
    both = (sources.embeddings is None) == (sources.trusted_embeddings is None)
    require(both or sources.id_column, "Give embeddings and trusted_embeddings together.")
    trusted = trusted.named_if_array([name for name in names if not name.startswith("embedding ")])
    return _with_embeddings(trusted, sources.trusted_embeddings, "trusted_embeddings")


def _trust_weights(weight: Any, trusted: Table) -> np.ndarray:
    weights = (
        label_values(label_column(trusted, weight, "trust_weight"))
        if np.ndim(weight) or isinstance(weight, str)
        else weight
    )
    for value in np.unique(weights).tolist():
        checks.not_negative("trust_weight", value)
    return np.broadcast_to(weights, len(trusted)).astype(float)


def _classes(labels: list[Table], notes: list[str]) -> Classes:
    column = labels[0].frame.iloc[:, 0]
    numbers = plain_numbers(column.head(1000))
    continuous = numbers is not None and (numbers % 1 > 0).any() and column.nunique() > min(20, len(column) / 2)
    require(
        not continuous, f"Column {column.name!r} holds measurements. For regression use learner=ridge or kernel_ridge."
    )
    return Classes.of(labels, notes)


def _joined(parts: list[Items], source: str) -> Items:
    """A training row that was checked twice counts once, as its verdict."""
    items = Items(*map(np.concatenate, zip(*parts, strict=True)))
    items = Items(*(field[items.weights > 0] for field in items))
    inside = pd.DataFrame({"row": items.rows, "label": items.labels}).query("row >= 0")
    conflicts = inside.drop_duplicates()["row"].loc[lambda rows: rows.duplicated()].tolist()
    require(not conflicts, f"The trusted items and verdicts give different labels to rows {conflicts[:5]} of {source}.")
    repeats = inside.index[inside["row"].duplicated(keep="last")]
    return Items(*(np.delete(field, repeats, axis=0) for field in items))


def load_debug_data(
    sources: Sources, regression: bool, scale: bool, not_features: list, default_weight: float, dtype: Any
) -> DebugData:
    table = _with_embeddings(as_table(sources.train, "train", sources.read), sources.embeddings, "embeddings")
    require(len(table) > 1, f"{table.source} has only one data row.")
    label_name = sources.label if np.ndim(sources.label) == 0 else None
    weight = default_weight if sources.trust_weight is None else sources.trust_weight
    weight_column = weight if isinstance(weight, str) and table.has(weight) else None
    labels = [label_column(table, sources.label)]
    kinds = infer_kinds(table, [label_name, sources.id_column, weight_column, *as_names(sources.ignore), *not_features])
    features = parse_features(table, kinds)
    encoding = Encoding.fit(features, kinds)
    x = encoding.encode(features, scale, dtype)

    trusted = None if sources.trusted_items is None else _trusted_table(sources, list(kinds))
    if trusted is not None:
        trusted_label = label_name if sources.trusted_label is None else sources.trusted_label
        require(trusted_label is not None, "Give the trusted items' labels as trusted_label.")
        labels.append(label_column(trusted, trusted_label, "trusted_label"))
    if new_labels := as_names(sources.new_labels):
        labels.append(Table(pd.DataFrame({"new_labels": new_labels}), "the options"))
    classes = None if regression else _classes(labels, table.notes)
    as_labels = classes.codes if classes else label_values
    recorded = as_labels(labels[0])
    row_names = table.column(sources.id_column).astype(str) if sources.id_column else None

    def rows_as_items(rows: np.ndarray, right: np.ndarray) -> Items:
        names = [f"row {row}" for row in rows] if row_names is None else row_names.iloc[rows]
        # A weight of zero would drop the verdict.
        weights = np.full(
            len(rows), weight if isinstance(weight, int | float) and weight > 0 else default_weight, float
        )
        return Items(x[rows], right, weights, rows, np.array(names, object), np.ones(len(rows), bool))

    parts = [rows_as_items(np.zeros(0, int), recorded[:0])]
    if trusted is not None:
        has_ids = sources.id_column is not None and trusted.has(sources.id_column)
        rows = rows_by_id(table, trusted, str(sources.id_column)) if has_ids else np.full(len(trusted), -1)
        trusted_x = x[rows] if (rows >= 0).all() else encoding.encode(parse_features(trusted, kinds), scale, dtype)
        rows = rows if has_ids else rows_by_features(x, trusted_x)
        names = trusted.column(sources.id_column).astype(str) if has_ids else [f"item {at}" for at in range(len(rows))]
        weights = _trust_weights(weight, trusted)
        about = (np.array(names, object), np.zeros(len(rows), bool))
        parts.append(Items(trusted_x, as_labels(labels[1]), weights, rows, *about))
        table.notes.extend(trusted.notes)
        if (rows >= 0).any():
            table.notes.append(f"{np.sum(rows >= 0)} trusted item(s) are training rows, which count as reviewed.")
    if sources.reviewed is not None:
        review = as_table(sources.reviewed, "reviewed", sources.read)
        verdicts = read_verdicts(
            table, labels[0].frame.iloc[:, 0], review, sources.id_column, classes.names if classes else None
        )
        if len(verdicts):
            right = as_labels(replace(labels[0], frame=verdicts.to_frame(), source=review.source))
            parts.append(rows_as_items(verdicts.index.to_numpy(), right))
    return DebugData(table, features, encoding, scale, x, classes, recorded, _joined(parts, table.source))
