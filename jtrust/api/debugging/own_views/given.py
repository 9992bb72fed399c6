"""`probabilities=` and `trusted_probabilities=`."""

import numpy as np

from jtrust.api.debugging.data import DebugData
from jtrust.api.debugging.options import LabelOptions
from jtrust.data.labels import Classes, Label, comes_from_text, names_a_column
from jtrust.data.own_labels import own_labels
from jtrust.data.probabilities import ClassOrder, read_predictions, read_probabilities
from jtrust.data.probability_checks import refuse_copied_values, refuse_in_sample, refuse_other_order
from jtrust.data.table import Table, TableSource
from jtrust.errors import require

# Stands in for 0, which has no logarithm.
SMALLEST_PROBABILITY = 1e-12


def as_logits(probabilities: np.ndarray) -> np.ndarray:
    """Finite logarithms of `probabilities`."""
    return np.log(np.maximum(probabilities, SMALLEST_PROBABILITY), dtype=np.float32)


def _class_order(data: DebugData, classes: Classes, label: Label) -> ClassOrder:
    """As scikit-learn sorts them. The model may have been trained with the trusted items' classes, or without."""
    from_text = comes_from_text(data.table, label)
    # Classes that their file has numbered are in that order already.
    every = np.arange(len(classes)) if classes.numbered else np.argsort(own_labels(classes, from_text), kind="stable")
    return ClassOrder(classes, [every, every[np.isin(every, data.recorded)]])


def _keys(table: Table, options: LabelOptions) -> list[str]:
    labels = [name for name in (options.label, options.trusted_label) if names_a_column(table, name)]
    return [table.find(name) for name in [*labels, options.id_column] if name is not None and table.has(name)]


def _for_training_rows(data: DebugData, given: TableSource, options: LabelOptions) -> np.ndarray:
    keys = _keys(data.table, options)
    if data.classes is None:
        predictions = read_predictions(given, "probabilities", data.table, keys)
        if not options.out_of_sample:
            refuse_copied_values(predictions, data.recorded)
        return predictions
    order = _class_order(data, data.classes, options.label)
    probabilities = read_probabilities(given, "probabilities", data.table, keys, order)
    refuse_other_order(probabilities, data.recorded, data.classes)
    if not options.out_of_sample:
        refuse_in_sample(probabilities, data.recorded)
    return as_logits(probabilities.values)


def _for_items(data: DebugData, trusted: Table, given: TableSource, options: LabelOptions) -> np.ndarray:
    option, keys = "trusted_probabilities", _keys(trusted, options)
    if data.classes is None:
        return read_predictions(given, option, trusted, keys)
    order = _class_order(data, data.classes, options.label)
    return as_logits(read_probabilities(given, option, trusted, keys, order).values)


def given_view(data: DebugData, options: LabelOptions) -> np.ndarray:
    """The logits or predictions that the `options` give for the rows of `data`, and then for its outside items."""
    assert options.probabilities is not None
    view = _for_training_rows(data, options.probabilities, options)
    outside = data.items.outside_positions
    if options.trusted_probabilities is None:
        require(
            not len(outside),
            f"{len(outside):,} trusted item(s) are no training rows, so give trusted_probabilities too, with a row for "
            "every item. If they are training rows, give the id_column that says which.",
        )
        return view
    require(data.trusted is not None, "trusted_probabilities needs trusted_items, or their labels as trusted_label.")
    assert data.trusted is not None
    for_items = _for_items(data, data.trusted, options.trusted_probabilities, options)
    return np.concatenate([view, for_items[outside]])
