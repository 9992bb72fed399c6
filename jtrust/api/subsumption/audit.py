"""Testing a saved model's budget on newly labelled rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from jtrust.api import checks
from jtrust.api.options import UNIT_HELP
from jtrust.api.result import Result, input_files
from jtrust.api.runtime import running_on
from jtrust.api.subsumption.cells import MOST_CELLS_NAMED, Cells
from jtrust.api.subsumption.decider import Floors
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.losses import Outcomes
from jtrust.api.subsumption.model import SubsumingModel
from jtrust.api.subsumption.options import DEFAULT_LEVEL, GroupOptions
from jtrust.api.subsumption.saved_options import ModelAndRows, SavedModelOptions
from jtrust.api.subsumption.sign_off import SHOWN_GROUPS, sign_off
from jtrust.data.cells import name_key
from jtrust.data.labels import Label, label_column, label_columns
from jtrust.data.numbered import kinds_in_brief
from jtrust.data.table import Table
from jtrust.data.units import NO_UNIT, RowUnits, find_units, means_no_unit, unit_columns, with_found_units
from jtrust.errors import InputError, require
from jtrust.options import Form, option, takes
from jtrust.reporting.subsumption_plots import interval_plot
from jtrust.subsumption.bounds import Units, lower_bound, rows_needed, upper_bound
from jtrust.subsumption.cells import level_for_each

ALL_ROWS = "all rows"
NO_BOUNDS = (0.0, 1.0)
NO_NEW_ROWS = (
    "The model was fitted or certified on every one of these rows, so the figures below flatter it and are no "
    "evidence. Give rows that it has not seen."
)


@dataclass(frozen=True)
class LabelledRows(ModelAndRows):
    """The label may be given by position too."""

    label: Label | None = option(None, "the label column; by default the model's own", form=Form.TEXT)


@dataclass(frozen=True, kw_only=True)
class AuditOptions(SavedModelOptions, GroupOptions, LabelledRows):
    max_gain_b: float | None = option(None, "the budget; by default the certificate's", checks.fraction)
    level: float | None = option(None, f"by default the certificate's, or {DEFAULT_LEVEL}", checks.fraction)
    unit: str | None = option(None, f"{UNIT_HELP}; by default as in training", form=Form.TEXT)


def _row_units(model: SubsumingModel, inputs: Inputs, labels: np.ndarray, options: AuditOptions) -> RowUnits:
    """Rows belong together as they did in training, and as these rows show, unless `unit` says otherwise."""
    table, roles, unit = inputs.table, model.roles, options.unit
    independent = roles.independent if unit is None else means_no_unit(table, unit)
    if unit is None and roles.units:
        for name in roles.units:
            require(
                table.has(name),
                f"In training, rows with the same {name!r} belonged together, but {table.source} has no such column. "
                f"Add it, name another as unit=COLUMN, or set unit={NO_UNIT} if these rows are independent.",
            )
        columns = [table.find(name) for name in roles.units]
    else:
        id_column = roles.id_column if roles.id_column and table.has(roles.id_column) else None
        # An id-like column that was a feature in training had few values there. Here it may have many.
        columns = unit_columns(table, unit, id_column, [model.label, *roles.not_units])
    units = find_units(table, inputs.features, columns, independent)
    if unit is not None or independent:
        return units
    taken = [*columns, *roles.not_units, *label_columns(table, model.label if options.label is None else options.label)]
    return with_found_units(table, inputs.features, model.encoding.kinds, labels, units, taken)[0]


def _units(model: SubsumingModel, table: Table, row_units: RowUnits, unit: str | None) -> Units:
    """A unit as large as training's largest may be missing from these rows by chance, so the bounds allow for one."""
    units = Units.of(row_units.keys)
    as_in_training = unit is None or (table.has(unit) and name_key(unit) in map(name_key, model.roles.units))
    return units._replace(largest=max(units.largest, model.roles.largest_unit)) if as_in_training else units


def _certified_groups(model: SubsumingModel) -> dict[str, str]:
    """Their names by key. Format 3 lists them only in the least shifts."""
    floors = model.decider.floors or Floors()
    return model.roles.groups or {key: f"{floors.group} {key!r}" for key in floors.by_group}


def _budget_and_level(options: AuditOptions, model: SubsumingModel) -> tuple[float, float]:
    if model.certificate:
        return options.max_gain_b or model.certificate.max_gain_b, options.level or model.certificate.level
    if options.max_gain_b is None:
        raise InputError("This model has no certificate, so give the budget: max_gain_b=0.01.")
    return options.max_gain_b, options.level or DEFAULT_LEVEL


def _bounds(outcomes: Outcomes, cells: Cells, level: float) -> dict[str, tuple[float, float]]:
    """On gain_b, overall and in each cell. Any lower bound may speak alone, so they share the level."""
    lost = outcomes.lost[outcomes.rows]
    tallies = {ALL_ROWS: outcomes.tally()}
    tallies |= {cell.name: tally for cell, tally in zip(cells.every, cells.tallies(lost), strict=True)}
    each = level_for_each(sum(tally.all_rows > 0 for tally in tallies.values()), level)
    return {
        name: (lower_bound(tally, each), upper_bound(tally, level)) if tally.all_rows else NO_BOUNDS
        for name, tally in tallies.items()
    }


def _verdict(bounds: dict[str, tuple[float, float]], budget: float) -> tuple[str, list[str]]:
    """With the cells that keep it from being confirmed."""
    violating = [name for name, (low, _) in bounds.items() if low > budget]
    doubtful = [name for name, (_, high) in bounds.items() if high > budget]
    if violating:
        return "violated", violating
    return "undecided" if doubtful else "confirmed", doubtful


def _new_rows(model: SubsumingModel, inputs: Inputs, units: RowUnits) -> np.ndarray:
    """The numbers of the rows in whose unit there is no row that the model was fitted or certified on."""
    old_units = [units.keys[seen.among(inputs.features)] for seen in model.roles.seen]
    return np.flatnonzero(~np.isin(units.keys, np.concatenate([[], *old_units])))


def _cells(model: SubsumingModel, outcomes: Outcomes) -> Cells:
    """The classes and groups that the certificate is for, also those that have no rows here."""
    certificate, rows = model.certificate, outcomes.rows
    per_class, per_group = (certificate.per_class, certificate.per_group) if certificate else (False, None)
    cells = Cells.of(outcomes.inputs, outcomes.labels, rows, outcomes.units.take(rows), per_class, per_group)
    return cells.with_groups(_certified_groups(model))


def _what_is_lacking(outcomes: Outcomes, cells: Cells, budget: float, level: float) -> list[str]:
    """For an audit that is undecided."""
    if empty := [cell.name for cell in cells.every if not len(cell.rows)]:
        return [f"There are no rows of {', '.join(empty[:MOST_CELLS_NAMED])}."]
    needed = None if cells.every else rows_needed(outcomes.tally(), budget, level)
    return [f"At this rate, about {needed:,} rows would confirm it."] if needed else []


@takes(AuditOptions)
def audit(options: AuditOptions) -> Result:
    """Test a saved model's budget on newly labelled rows.

    The result's `status` is `confirmed`, `violated` or `undecided`. Each of the two definite verdicts is a one-sided
    test like the certificate's, and is wrong with probability at most `1 - level`.
    A certificate for every class or group is tested in each of them. Rows that the model was fitted or certified on
    are left out.
    """
    model, inputs = options.model_and_inputs()
    budget, level = _budget_and_level(options, model)
    labels = model.classes.codes(label_column(inputs.table, model.label if options.label is None else options.label))
    with running_on(options.device, options.precision, wants_float64=False) as runtime:
        trusted, predictions = model.trusted.predict(inputs), model.answers(inputs).predictions
    row_units = _row_units(model, inputs, labels, options)
    new = _new_rows(model, inputs, row_units)
    units = _units(model, inputs.table, row_units, options.unit)
    # Old rows are described if there are no others, but they are never evidence.
    outcomes = Outcomes(inputs, new if len(new) else np.arange(len(labels)), labels, trusted, predictions, units)
    cells = _cells(model, outcomes)
    bounds = _bounds(outcomes, cells, level) if len(new) else {ALL_ROWS: NO_BOUNDS}
    (verdict, because), (low, high) = _verdict(bounds, budget), bounds[ALL_ROWS]
    described = row_units._replace(keys=row_units.keys[outcomes.rows])
    compared = sign_off(model, outcomes, described, "these", options.group or cells.group, level)
    measured, left_out = outcomes.gains(), len(labels) - len(new)

    where = f", for {', '.join(because[:MOST_CELLS_NAMED])}" if because and cells.every else ""
    answer = [f"The budget of {budget:.2%} is {verdict} at the {level * 100:g}% level{where}."]
    if left_out:
        answer.append(
            f"{left_out:,} rows that the model was fitted or certified on were left out." if len(new) else NO_NEW_ROWS
        )
    answer.append(
        f"The model lost {outcomes.tally().lost_rows:,.0f} of {len(outcomes.rows):,} rows: gain_b is "
        f"{measured.gain_b:.2%}, with one-sided bounds {low:.2%} and {high:.2%}. Accuracy is {measured.accuracy:.2%}, "
        f"against the trusted model's {measured.trusted_accuracy:.2%}."
    )
    if units.largest > Units.of(row_units.keys).largest:
        answer.append(f"The bounds allow for a unit of {units.largest:,} rows, as large as one in training.")
    if verdict == "undecided" and len(new):
        answer += _what_is_lacking(outcomes, cells, budget, level)
    return Result(
        summary={
            "command": "audit",
            "status": verdict,
            "verdict": verdict,
            "max_gain_b": budget,
            "level": level,
            "rows": len(new),
            "rows_left_out": left_out,
            **measured._asdict(),
            "lower_bound": low,
            "upper_bound": high,
            **compared.summary,
            "columns": kinds_in_brief(model.encoding.kinds),
            "notes": inputs.table.notes,
            "device": runtime.describe(),
        },
        answer=answer + compared.answer,
        tables=compared.tables,
        shown=compared.shown,
        rows=("Lost rows", compared.tables["lost_rows"]),
        figures={"losses": partial(interval_plot, compared.tables["losses"].head(SHOWN_GROUPS), budget)},
        inputs=input_files(options.input, options.label),
    )
