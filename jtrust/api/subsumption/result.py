"""The result of `subsume`, in words, tables and figures."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.api.result import Result
from jtrust.api.subsumption.boundaries import boundary_figures
from jtrust.api.subsumption.cells import Cells, shortage_in_words
from jtrust.api.subsumption.choice import Choice
from jtrust.api.subsumption.losses import Outcomes
from jtrust.api.subsumption.model import SubsumingModel
from jtrust.api.subsumption.options import SubsumeOptions
from jtrust.api.subsumption.roles import Roles
from jtrust.api.subsumption.scores import BALANCES, Scores
from jtrust.api.subsumption.seen_rows import remember_rows
from jtrust.api.subsumption.sign_off import guarantee_in_words, sign_off
from jtrust.api.subsumption.splits import Split
from jtrust.data.habits import Habits
from jtrust.data.numbered import kinds_in_brief
from jtrust.data.values import Values
from jtrust.errors import JtrustError
from jtrust.reporting.subsumption_plots import curves_plot, frontier_plot
from jtrust.reporting.tables import mean_and_spread
from jtrust.storage.files import digest
from jtrust.subsumption.bounds import Units, lower_bound
from jtrust.subsumption.cells import level_for_each
from jtrust.subsumption.certificate import Certificate
from jtrust.subsumption.gains import Gains

FRONTIER_COLUMNS = ["method", "strength", "seed", "split", *Gains._fields, "selected", "diverged", *BALANCES]
# What the test rows are called where they have helped to choose the model.
CERTIFYING = "certifying"
NOT_CERTIFIED = (
    "Not certified: it does best on validation rows when a lost row counts twice. Set max_gain_b for a guarantee."
)


@dataclass(repr=False, kw_only=True)
class Subsumption(Result):
    """`model` comes from the first seed. It is `None` if no candidate of that seed met the goal."""

    model: SubsumingModel | None

    @property
    def frontier(self) -> pd.DataFrame:
        """Every candidate's scores, by seed and split."""
        return self.tables["frontier"]

    def _write_own_files(self, folder: Path) -> None:
        super()._write_own_files(folder)
        if self.model:
            self.model.save(folder / "model")


class SeedRun(NamedTuple):
    """One seed's candidates, and its choice or the reason for having none."""

    split: Split
    cells: Cells
    scores: Scores
    choice: Choice | JtrustError

    def frontier(self) -> pd.DataFrame:
        chosen = self.choice.candidate if isinstance(self.choice, Choice) else -1
        scores = self.scores.by_part.assign(selected=self.scores.by_part.index == chosen)
        return scores[scores["listed"] | scores["selected"]]


def _rows_name(split: Split, part: str) -> str:
    return CERTIFYING if part == "test" and part in split.task.certifying_parts else part


def _validation_cost(run: SeedRun, budget: float | None) -> float | None:
    """The least error rate or cost within the `budget`, on validation rows. It owes nothing to the certifying rows."""
    scores = run.scores.by_part
    # A class's or group's least shift is fitted to the certifying rows.
    if budget is None or run.cells.every:
        return None
    costs = scores.loc[(scores["split"] == "validation") & (scores["gain_b"] <= budget), "cost"]
    return float(costs.min()) if len(costs) else None


def _model_in_words(model: SubsumingModel, outcomes: Outcomes, part: str) -> list[str]:
    measured, tolerance = outcomes.gains(), outcomes.inputs.tolerance
    guarantee = guarantee_in_words(model.certificate, tolerance) if model.certificate else [NOT_CERTIFIED]
    within = "" if tolerance is None else f" (rows within {tolerance:g})"
    floors = ", or more where a class or group needs it" if model.decider.floors else ""
    needs = "It needs the trusted model when predicting." if model.needs_trusted else "It stands alone."
    return [
        f"The chosen model has accuracy{within} {measured.accuracy:.2%} against the trusted model's "
        f"{measured.trusted_accuracy:.2%}, and loses {measured.gain_b:.2%} of the {part} rows.",
        *guarantee,
        f"It uses {model.method} at strength {model.strength:.3g}{floors}. {needs}",
    ]


def _cautions(run: SeedRun, model: SubsumingModel, outcomes: Outcomes, part: str) -> list[str]:
    certificate, cautions = model.certificate, []
    if certificate and model.decider.floors:
        each = level_for_each(len(run.cells.every), certificate.level)
        if too_small := run.cells.too_small(certificate.max_gain_b, each):
            cautions.append(f"{shortage_in_words(too_small)} There the trusted model's predictions are kept.")
    if certificate and _is_violated(outcomes, certificate):
        cautions.append(
            f"The {part} rows lose clearly more than the budget, so they are not like the calibration rows. "
            "The certificate does not cover rows like them."
        )
    if part == CERTIFYING:
        cautions.append(
            f"The test rows helped to certify and choose this model, so its figures on these {part} rows are no "
            "independent test. For one, audit it on new rows, or set certify_on_test=false."
        )
    for option in model.unsaved_options():
        cautions.append(f"Code of your own is not saved, so pass {option}= again when you load this model.")
    return cautions


def _roles(split: Split, cells: Cells) -> Roles:
    task = split.task
    used = [rows for part, rows in split.rows.items() if part != "test" or part in task.certifying_parts]
    seen = remember_rows(task.features, np.concatenate(used), task.units.keys)
    return replace(task.roles, groups={key: cell.name for key, cell in cells.groups.items()}, seen=seen)


def _chosen_model(split: Split, cells: Cells, choice: Choice) -> SubsumingModel:
    inputs = split.inputs
    model = SubsumingModel(
        label=split.task.label_name,
        classes=inputs.classes,
        encoding=inputs.encoding,
        trusted=split.trusted_model,
        complex=choice.family.model,
        method=choice.method,
        strength=choice.strength,
        shift=choice.shift,
        certificate=choice.certificate,
        habits=Habits.of(inputs.table, inputs.features, inputs.encoding),
        roles=_roles(split, cells),
        decider=replace(choice.family.decider, costs=split.task.costs),
    )
    return model.sealed(inputs.take(split.rows["train"]))


def _is_violated(outcomes: Outcomes, certificate: Certificate) -> bool:
    return lower_bound(outcomes.tally(), certificate.level) > certificate.max_gain_b


def _add_choice(result: Subsumption, run: SeedRun, choice: Choice, part: str, options: SubsumeOptions) -> None:
    split, units, rows_name = run.split, run.split.task.units, _rows_name(run.split, part)
    model = _chosen_model(split, run.cells, choice)
    predictions = choice.family.comparison.offer.at(choice.shift)
    outcomes = Outcomes(split.inputs, split.rows[part], split.labels, split.trusted, predictions, Units.of(units.keys))
    compared = sign_off(model, outcomes, units, rows_name, options.group, options.level)

    result.model = model
    result.answer += _model_in_words(model, outcomes, rows_name) + _cautions(run, model, outcomes, rows_name)
    result.answer += compared.answer
    if choice.held_back:
        result.answer.append(
            "A more accurate candidate was passed over, because it did not clearly keep the trusted model's "
            "balanced accuracy. keep_balanced_accuracy=false allows it."
        )
    result.summary |= compared.summary
    if choice.certificate:
        result.summary |= {"certified": True, "certificate": choice.certificate._asdict()}
    result.tables |= compared.tables | {"splits": split.parts_by_row()}
    result.shown = compared.shown | result.shown
    result.rows = (f"Lost {rows_name} rows", compared.tables["lost_rows"])
    result.figures |= boundary_figures(split, run.scores, model)


def _frontier_result(runs: list[SeedRun], part: str, budget: float | None) -> Subsumption:
    split, units, rows_name = runs[0].split, runs[0].split.task.units, _rows_name(runs[0].split, part)
    classes, with_cost = split.inputs.classes, [] if split.task.costs is None else ["cost"]
    scored = pd.concat([run.frontier() for run in runs]).sort_values(["method", "strength"], kind="stable")
    over_seeds = mean_and_spread(
        scored[scored["listed"]], ["method", "strength", "split"], [*Gains._fields, *with_cost]
    )
    held_out = over_seeds[over_seeds["split"] == part].drop(columns="split")
    frontier = scored[FRONTIER_COLUMNS + with_cost].reset_index(drop=True)
    selected = frontier[frontier["selected"] & (frontier["split"] == part)]
    diverged = frontier[frontier["diverged"] & (frontier["split"] == part)]
    spread = "" if len(runs) == 1 else f", mean and standard deviation over {len(runs)} seeds"
    return Subsumption(
        summary={
            "command": "subsume",
            "status": "ok",
            "trusted_model": split.trusted_model.describe(split.inputs),
            "classes": None if isinstance(classes, Values) else classes.names,
            "tolerance": split.inputs.tolerance,
            "rows": {name: len(rows) for name, rows in split.rows.items()},
            "units": units.summary(),
            "max_gain_b": budget,
            "split_checksum": digest(list(split.rows.values()), ""),
            "test_rows_certify": rows_name == CERTIFYING,
            "validation_cost": _validation_cost(runs[0], budget),
            "certified": False,
            "certificate": None,
            "selected": selected.drop(columns=["selected", "diverged"]).to_dict("records"),
            "diverged": diverged[["method", "strength", "seed"]].to_dict("records"),
            "columns": kinds_in_brief(split.inputs.encoding.kinds),
            "notes": split.inputs.table.notes,
        },
        answer=[],
        tables={"frontier": frontier, "frontier_over_seeds": over_seeds},
        shown={f"Frontier on {rows_name} rows{spread}": held_out.drop(columns="count").dropna(axis=1, how="all")},
        figures={"frontier": partial(frontier_plot, held_out, rows_name, selected, budget)},
        model=None,
    )


def present(runs: list[SeedRun], options: SubsumeOptions) -> Subsumption:
    """The frontier over all `runs`, and the model of the first."""
    first = runs[0]
    part = next(name for name in ("test", "calibration", "validation") if name in first.split.rows)
    result = _frontier_result(runs, part, options.max_gain_b)
    if isinstance(first.choice, Choice):
        _add_choice(result, first, first.choice, part, options)
    else:
        result.summary["status"] = first.choice.status
        result.answer.append(f"No model was saved. {first.choice}")
    if first.scores.curves:
        curves = pd.concat([curve for run in runs for curve in run.scores.curves], ignore_index=True)
        result.tables["curves"], result.figures["curves"] = curves, partial(curves_plot, curves)

    result.answer.append(f"Trusted model: {result.summary['trusted_model']}")
    selected = pd.DataFrame(result.summary["selected"])
    if len(runs) > 1 and len(selected):
        result.answer.append(
            f"Over the {len(selected)} of {len(runs)} seeds with a choice, accuracy averages "
            f"{selected['accuracy'].mean():.2%} and gain_b {selected['gain_b'].mean():.2%}, "
            f"on {_rows_name(first.split, part)} rows."
        )
    if result.summary["diverged"]:
        result.answer.append("Some networks diverged. They are marked in the frontier, and were never chosen.")
    return result
