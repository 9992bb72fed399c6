"""Reading the table: its labels, features and units, and the trusted model."""

from collections.abc import Callable
from functools import partial

import numpy as np

from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.model import SubsumingModel, load
from jtrust.api.subsumption.models import ModelKind
from jtrust.api.subsumption.options import LabelOptions, SubsumeOptions, TrustedOptions
from jtrust.api.subsumption.roles import Roles
from jtrust.api.subsumption.splits import Task
from jtrust.api.subsumption.trusted import (
    TrustedColumn,
    TrustedFunction,
    TrustedLinear,
    TrustedModel,
    TrustedRule,
    TrustedSaved,
    TrustedTree,
    is_predictor,
)
from jtrust.data.costs import cost_matrix
from jtrust.data.files import as_names
from jtrust.data.labels import (
    Classes,
    Label,
    comes_from_text,
    label_column,
    label_columns,
    label_values,
    names_a_column,
)
from jtrust.data.pretrained import with_pretrained
from jtrust.data.public import data_set
from jtrust.data.rules import rule_columns
from jtrust.data.schema import IDENTIFIER, infer_kinds, parse_features
from jtrust.data.table import Table, as_table
from jtrust.data.units import (
    NO_UNIT,
    few_people,
    find_units,
    identifying_columns,
    means_no_unit,
    row_times,
    unit_columns,
    with_found_units,
)
from jtrust.data.values import Values, holds_values
from jtrust.errors import InputError, require, require_choice
from jtrust.subsumption.bounds import Units

TIME, LABEL = "time (left out)", "label (left out)"
FitTrusted = Callable[[Inputs, np.ndarray], TrustedModel]


def _as_it_is(model: TrustedModel) -> FitTrusted:
    return lambda inputs, labels: model


def _trusted_model(options: TrustedOptions, table: Table, columns: list[str]) -> tuple[FitTrusted, list[str]]:
    """How to get it from the training rows, and the columns that it reads by name."""
    trusted, column, rule = options.trusted, options.trusted_column, options.trusted_rule
    saved = options.trusted_model
    # Beside an earlier model, a function is the one that it was made with.
    is_for_saved = saved is not None and is_predictor(trusted)
    given = [
        not (is_for_saved or (isinstance(trusted, str) and trusted == "stump")),
        column is not None,
        rule is not None,
        saved is not None,
    ]
    require(sum(given) <= 1, "Give only one of trusted, trusted_column, trusted_rule and trusted_model.")
    if saved is not None:
        earlier = saved.with_own(trusted, None) if isinstance(saved, SubsumingModel) else load(saved, trusted)
        return _as_it_is(TrustedSaved(earlier)), [column.name for column in earlier.encoding.columns]
    if column is not None:
        return _as_it_is(TrustedColumn(str(column))), [column]
    if rule is not None:
        return _as_it_is(TrustedRule(str(rule))), rule_columns(str(rule))
    if is_predictor(trusted):
        function = TrustedFunction.of(trusted, columns, table.layout)
        return _as_it_is(function), function.columns
    require(
        isinstance(trusted, str),
        "trusted must be stump, tree, linear, a function or a fitted estimator. For predictions, use trusted_column.",
    )
    fitted: dict[object, FitTrusted] = {
        "stump": TrustedTree.stump,
        "tree": partial(TrustedTree.fit, depth=options.trusted_depth),
        "linear": TrustedLinear.fit,
    }
    require_choice("trusted", trusted, map(str, fitted))
    return fitted[trusted], []


def _found(table: Table, *names: object) -> list[str]:
    return [table.find(name) for name in names if name is not None]


def _times(table: Table, name: str) -> np.ndarray:
    others = [other for other in table.frame.columns if other != name]
    return row_times(table, name, infer_kinds(table, others)[name])


def _classes(labels: Table, options: LabelOptions, notes: list[str]) -> Classes | Values:
    if options.tolerance is not None:
        return Values(float(options.tolerance))
    require(
        options.regression is not None or not holds_values(labels),
        f"Column {labels.frame.columns[0]!r} looks like measurements or counts. To predict values, set regression=true "
        "and tolerance=T. If its numbers are names of classes, set regression=false.",
    )
    return Classes.of([labels], notes)


def _weights(table: Table, weight: Label) -> np.ndarray:
    weights = label_values(label_column(table, weight, "weight"))
    require(weights.min() >= 0 and weights.max() > 0, "weight must hold numbers, 0 or more, that are not all zero.")
    return weights / weights.mean()


def _certifying_parts(options: SubsumeOptions) -> tuple[str, ...]:
    if options.max_gain_b is None:
        return ()
    # In time, the test rows are the only sign of drift after the certificate's own.
    with_test = options.time is None if options.certify_on_test is None else options.certify_on_test
    return ("calibration", "test") if with_test else ("calibration",)


def _are_surely_units(doubtful: list[str], budget: float | None) -> bool:
    """Whether no feature is `doubtful`: perhaps an id, perhaps a category. Under a `budget`, one is refused."""
    if doubtful and budget is not None:
        raise InputError(
            f"Rows with the same {doubtful[0]!r} seem to belong together, so the certificate depends on what that "
            f"column is. If new rows will have new values, as for people, set unit={doubtful[0]}. If they will have "
            f"the same values, set read.categorical=[{doubtful[0]}] or unit={NO_UNIT}."
        )
    return not doubtful


def read_task(options: SubsumeOptions, kind: ModelKind) -> Task:
    """All that does not depend on the seed.

    Args:
        options: those of `subsume`.
        kind: the complex model, which may have columns of its own.
    """
    if options.train is None:
        table = as_table(data_set(options.data), options.data)
    else:
        table = as_table(options.train, "train", options.read)
    labels = label_column(table, options.label)
    classes = _classes(labels, options, table.notes)
    holding_labels = label_columns(table, options.label)
    label_is_named = names_a_column(table, options.label)
    _found(table, options.group)

    weight_column = options.weight if options.weight is not None and names_a_column(table, options.weight) else None
    answers = _found(table, *holding_labels, options.trusted_column, weight_column, *kind.own_columns(classes))
    ids = _found(table, options.id_column)
    ignored = table.find_all(as_names(options.ignore))
    time = _found(table, options.time)
    not_units = [*answers, *time, *table.reading.named_columns]
    tied_by = unit_columns(table, options.unit, options.id_column, not_units)
    kinds = infer_kinds(table, [*answers, *ids, *ignored])
    # New rows have new customers and later times, so the model can learn nothing from either.
    kinds |= {name: IDENTIFIER for name in tied_by if name in kinds}
    kinds |= {name: TIME for name in time if name in kinds}
    if table.from_array and not label_is_named:
        # An array's columns are known by position, so a copy of the labels keeps its place.
        kinds |= dict.fromkeys(holding_labels, LABEL)
        kinds = {name: kinds[name] for name in table.frame.columns if name in kinds}
    kinds = with_pretrained(table, kinds, options.encoder)
    features = parse_features(table, kinds)
    codes = classes.codes(labels)
    independent = means_no_unit(table, options.unit)
    units = find_units(table, features, tied_by, independent)
    people = []
    if options.unit is None:
        joined, found = with_found_units(table, features, kinds, codes, units, [*not_units, *tied_by])
        found = [column for column in found if column.is_code and column.name in features]
        doubtful = [column.name for column in found if column.may_be_a_category] + few_people(features, not_units)
        if _are_surely_units(doubtful, options.max_gain_b):
            units, people = joined, [column.name for column in found]
    if people := people + identifying_columns(table, features.drop(columns=people), kinds, units):
        kinds |= dict.fromkeys(people, IDENTIFIER)
        features = features.drop(columns=people)
        units = find_units(table, features, units.columns, independent) if features.size else units
    require(features.size, f"{table.source} has no feature columns.")

    fit_trusted, read_by_trusted = _trusted_model(options, table, list(kinds))
    read_by_trusted = _found(table, *read_by_trusted)
    label_name = labels.frame.columns[0]
    if label_is_named:
        require(
            label_name not in read_by_trusted, f"The trusted model and the label use the same column, {label_name!r}."
        )

    shown = [name for name in dict.fromkeys([*answers, *read_by_trusted, *ids]) if name not in ignored]
    return Task(
        table=table,
        features=features,
        kinds=kinds,
        label_name=holding_labels[0] if holding_labels else label_name,
        classes=classes,
        labels=codes,
        fit_trusted=fit_trusted,
        units=units,
        times=_times(table, time[0]) if time else None,
        roles=Roles(
            units=units.columns,
            independent=independent,
            id_column=ids[0] if ids else None,
            shown=shown,
            not_units=not_units,
            largest_unit=Units.of(units.keys).largest,
            labels_were_text=comes_from_text(table, options.label),
        ),
        certifying_parts=_certifying_parts(options),
        weights=None if options.weight is None else _weights(table, options.weight),
        costs=None if options.costs is None or isinstance(classes, Values) else cost_matrix(options.costs, classes),
    )
