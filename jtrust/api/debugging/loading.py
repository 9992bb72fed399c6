"""The first step: reading and encoding the tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from jtrust.api import checks
from jtrust.api.debugging.data import EMBEDDING, DebugData, Items, features_of, text_columns
from jtrust.api.debugging.features import GIVEAWAY, NoFeatures, giveaways_to_leave_out, kinds_beside_probabilities
from jtrust.api.debugging.options import TOLERANCE_SHARE, DataOptions, ExtraEvidence
from jtrust.data.encoding import Encoding
from jtrust.data.files import as_names
from jtrust.data.labels import Classes, Label, label_column, label_columns, label_values, names_a_column
from jtrust.data.pretrained import with_pretrained
from jtrust.data.review_files import each_review, read_reviews
from jtrust.data.schema import NUMBER, infer_kinds
from jtrust.data.side_tables import read_values
from jtrust.data.table import Table, TableSource, as_table
from jtrust.data.trusted_items import in_recorded_coding, rows_by_features, rows_by_id
from jtrust.data.units import find_units, means_no_unit, unit_columns
from jtrust.data.values import holds_measurements
from jtrust.data.verdicts import read_verdicts
from jtrust.debugging.postconditions import DEFAULT_WEIGHT
from jtrust.errors import listed, require
from jtrust.limits import within_limit

MOST_CONFLICTS_NAMED = 5
# A larger unit would leave its own rows with too little to be judged by.
LARGEST_UNIT_SHARE = 0.2


class Needs(NamedTuple):
    """What the learner, the postconditions and the method ask of the data.

    Attributes:
        regression: whether the labels are values.
        arrays: whether an array of numbers should stay as the user gave it.
        not_features: more columns that are no features.
        trust_weight: for when the user gives none.
        dtype: of the encoded rows.
        features: whether there must be any.
        no_giveaways: whether to leave out columns that give the label away.
    """

    regression: bool = False
    arrays: bool = False
    not_features: Sequence[str] = ()
    trust_weight: float = DEFAULT_WEIGHT
    dtype: DTypeLike = np.float64
    features: bool = True
    no_giveaways: bool = False


def _with_embeddings(table: Table, embeddings: TableSource | None, option: str) -> Table:
    if embeddings is None:
        return table
    matrix = read_values(embeddings, option, table.reading)
    require(len(matrix) == len(table), f"{matrix.source} has {len(matrix)} rows, but {table.source} has {len(table)}.")
    columns = matrix.frame.set_axis([f"{EMBEDDING}{at}" for at in range(matrix.frame.shape[1])], axis="columns")
    return replace(table, frame=pd.concat([table.frame, columns], axis=1))


def _is_one_value(given: Label) -> bool:
    return np.asarray(given, dtype=object).ndim == 0


def _trusted_table(options: DataOptions, extra: ExtraEvidence, train: Table, features: list[str]) -> Table:
    trusted = replace(as_table(options.trusted_items, "trusted_items", options.read), assumed=train.conventions)
    within_limit("trusted items", len(trusted))
    both_or_neither = (extra.embeddings is None) == (extra.trusted_embeddings is None)
    require(both_or_neither or options.id_column, "Give embeddings and trusted_embeddings together.")
    # A matrix holds either all the training table's columns, or just its features.
    columns = [name for name in train.frame if not name.startswith(EMBEDDING)]
    if trusted.frame.shape[1] != len(columns):
        columns = [name for name in columns if name in features]
    return _with_embeddings(trusted.named_if_array(columns), extra.trusted_embeddings, "trusted_embeddings")


def _trusted_labels(options: DataOptions, train: Table, trusted: Table) -> Table:
    if options.trusted_label is not None:
        return label_column(trusted, options.trusted_label, "trusted_label")
    require(names_a_column(train, options.label), "Give the trusted items' labels as trusted_label.")
    return label_column(trusted, options.label, "trusted_label")


def _trust_weights(weight: Label, trusted: Table) -> np.ndarray:
    is_one_number = _is_one_value(weight) and not isinstance(weight, str)
    weights = np.asarray(weight) if is_one_number else label_values(label_column(trusted, weight, "trust_weight"))
    for value in np.unique(weights).tolist():
        checks.not_negative("trust_weight", value)
    return np.broadcast_to(weights, len(trusted)).astype(float)


def _classes(labels: list[Table], new_labels: tuple[str, ...], notes: list[str]) -> Classes:
    if new_labels:
        labels = [*labels, Table(pd.DataFrame({"new_labels": new_labels}), "the options")]
    return Classes.of(labels, notes)


def _refuse_measurements(labels: Table) -> None:
    name = labels.frame.columns[0]
    advice = "For regression use learner=ridge or kernel_ridge."
    require(not holds_measurements(labels), f"Column {name!r} holds measurements. {advice}")


def _encoded(labels: Table, classes: Classes | None) -> np.ndarray:
    return classes.codes(labels) if classes else label_values(labels)


def _joined(parts: list[Items], source: str) -> Items:
    """Without items of weight zero. A training row that was checked twice counts once, as its verdict."""
    items = Items(*map(np.concatenate, zip(*parts, strict=True)))
    items = Items(*(field[items.weights > 0] for field in items))
    inside = pd.DataFrame({"row": items.rows, "label": items.labels}).query("row >= 0")
    rows = inside.drop_duplicates()["row"]
    conflicts = rows[rows.duplicated()].tolist()[:MOST_CONFLICTS_NAMED]
    require(not conflicts, f"The trusted items and verdicts give different labels to rows {conflicts} of {source}.")
    repeats = inside.index[inside["row"].duplicated(keep="last")]
    return Items(*(np.delete(field, repeats, axis=0) for field in items))


def _trusted_items(data: DebugData, trusted: Table, labels: Table, weight: Label, id_column: str | None) -> Items:
    rows = np.full(len(trusted), -1)
    names = [f"item {at}" for at in range(len(trusted))]
    ids_are_shared = False
    if id_column is not None and trusted.has(id_column):
        rows, ids_are_shared = rows_by_id(data.table, trusted, id_column, data.features, data.encoding.kinds)
        if data.table.find(id_column) not in data.ignored:
            names = trusted.column(id_column).astype(str).tolist()
    in_table = (rows >= 0).all()
    features = data.features.iloc[rows] if in_table else features_of(trusted, data.encoding.kinds, data.layout)
    x = data.x[rows] if in_table else data.encode(features)
    if not ids_are_shared and data.has_features:
        rows = rows_by_features(data.x, x)
    data.table.notes.extend(trusted.notes)
    if (rows >= 0).any():
        data.table.notes.append(f"{np.sum(rows >= 0)} trusted item(s) are training rows, which count as reviewed.")
    weights = _trust_weights(weight, trusted)
    right, texts = _encoded(labels, data.classes), features[data.text_columns].to_numpy(object)
    return Items(
        x, right, weights, rows, np.array(names, object), np.zeros(len(rows), bool), texts, np.arange(len(rows))
    )


def _reviewed_items(data: DebugData, verdicts: pd.Series, weight: float, id_column: str | None) -> Items:
    rows = verdicts.index.to_numpy(int)
    names = [f"row {row}" for row in rows]
    if id_column is not None and data.table.find(id_column) not in data.ignored:
        names = data.table.column(id_column).iloc[rows].astype(str).tolist()
    right = data.classes.find(verdicts) if data.classes else verdicts.to_numpy(float)
    weights = np.full(len(rows), weight, float)
    texts = data.features[data.text_columns].iloc[rows].to_numpy(object)
    from_verdict, positions = np.ones(len(rows), bool), np.full(len(rows), -1)
    return Items(data.x[rows], right, weights, rows, np.array(names, object), from_verdict, texts, positions)


def _units(
    table: Table, features: pd.DataFrame, options: DataOptions, extra: ExtraEvidence, labels: list[str]
) -> np.ndarray:
    """Ids that were only guessed to be units give way if they tie too much of the table together."""
    if features.columns.empty:
        return np.arange(len(table))
    columns = unit_columns(table, extra.unit, options.id_column, labels)
    independent = means_no_unit(table, extra.unit)
    keys = find_units(table, features, columns, independent).keys
    if np.bincount(keys).max() > LARGEST_UNIT_SHARE * len(keys) and columns:
        require(extra.unit is None or keys.max() > 0, f"unit={extra.unit} makes the whole table one unit.")
        return keys if extra.unit is not None else find_units(table, features, []).keys
    return keys


def load_debug_data(options: DataOptions, extra: ExtraEvidence, needs: Needs) -> DebugData:
    """Read and encode all that the user gave.

    Args:
        options: the tables, and how to read them.
        extra: verdicts, weights and embeddings.
        needs: what the later steps ask of the data.
    """
    table = _with_embeddings(as_table(options.train, "train", options.read), extra.embeddings, "embeddings")
    require(len(table) > 1, f"{table.source} has only one data row.")
    labels = label_column(table, options.label)
    label_names = label_columns(table, options.label)
    ignored = table.find_all(as_names(options.ignore))
    left_out = [name for name in label_names if name not in ignored]
    if left_out and not names_a_column(table, options.label):
        table.notes.append(f"The column(s) {listed(left_out)} hold the labels, and were left out of the features.")
    weight = needs.trust_weight if extra.trust_weight is None else extra.trust_weight
    weight_column = weight if isinstance(weight, str) and table.has(weight) else None
    kinds_of = infer_kinds if needs.features else kinds_beside_probabilities
    kinds = kinds_of(table, [*label_names, options.id_column, weight_column, *ignored, *needs.not_features])
    kinds = with_pretrained(table, kinds, options.encoder)
    layout = table.whole_layout(len(kinds)) if needs.arrays else None
    if layout:
        kinds = dict.fromkeys(kinds, NUMBER)
    scale = layout is None if options.scale is None else options.scale

    new_labels = as_names(extra.new_labels)
    if not needs.regression:
        _refuse_measurements(labels)
    trusted, all_labels = None, [labels]
    if options.trusted_items is not None:
        trusted = _trusted_table(options, extra, table, list(kinds))
        given = _trusted_labels(options, table, trusted)
        all_labels.append(given if needs.regression else in_recorded_coding(given, labels, new_labels, table.notes))
    classes = None if needs.regression else _classes(all_labels, new_labels, table.notes)
    recorded = _encoded(labels, classes)

    features = features_of(table, kinds, layout)
    units = _units(table, features, options, extra, label_names)
    kept = [table.find(name) for name in as_names(extra.keep)]
    giveaways = {}
    # An image, or an array that a module takes whole, cannot lose a column.
    if needs.no_giveaways and not (layout or table.holds_images):
        giveaways = giveaways_to_leave_out(features, recorded, units, kept, needs.features)
    if giveaways:
        kinds |= dict.fromkeys(giveaways, GIVEAWAY)
        features = features.drop(columns=list(giveaways))
        # Such a column kept apart the copies of a row that have different labels.
        units = _units(table, features, options, extra, [*label_names, *giveaways])
    encoding = NoFeatures(kinds, []) if features.columns.empty else Encoding.fit(features, kinds)
    x = encoding.encode(features, scale, needs.dtype)

    no_texts = np.zeros((0, len(text_columns(kinds))), object)
    no_rows = np.zeros(0, int)
    no_items = Items(
        x[:0], recorded[:0], np.zeros(0), no_rows, np.zeros(0, object), np.zeros(0, bool), no_texts, no_rows
    )
    data = DebugData(table, features, encoding, scale, x, classes, recorded, no_items, ignored, units, layout)
    parts = [no_items]
    if trusted is not None:
        parts.append(_trusted_items(data, trusted, all_labels[1], weight, options.id_column))
    if extra.reviewed is not None and len(each_review(extra.reviewed)):
        reviews = read_reviews(extra.reviewed, options.read)
        more_labels = classes.names if classes else None
        verdicts, log = read_verdicts(table, labels, label_names, reviews, options.id_column, more_labels)
        data = replace(data, log=log)
        # A weight of zero would drop the verdicts.
        verdict_weight = weight if isinstance(weight, int | float) and weight > 0 else needs.trust_weight
        parts.append(_reviewed_items(data, verdicts["label"], verdict_weight, options.id_column))
    data = replace(
        data, items=_joined(parts, table.source), trusted=trusted, giveaways=giveaways, label_names=label_names
    )
    if needs.regression:
        return replace(data, tolerance=float(options.tolerance or TOLERANCE_SHARE * data.labels.std()))
    return data
