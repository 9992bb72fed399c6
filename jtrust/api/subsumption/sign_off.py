"""What the person who signs off an upgrade needs to read, for `subsume` and `audit` alike."""

from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.api.subsumption.losses import Outcomes
from jtrust.api.subsumption.model import SubsumingModel
from jtrust.data.blocks import evenly_spaced
from jtrust.data.units import RowUnits
from jtrust.storage.summary import Summary
from jtrust.subsumption.certificate import Certificate
from jtrust.subsumption.lost_subgroup import lost_subgroup

MOST_CLASSES_IN_A_SENTENCE, MOST_CLASSES_IN_A_MATRIX = 8, 12
SHOWN_GROUPS = 30
# Enough to describe the lost rows, and few enough to encode again.
MOST_CELLS_SEARCHED = 5_000_000


class SignOff(NamedTuple):
    """To be added to a `Result`'s members of the same names."""

    answer: list[str]
    tables: dict[str, pd.DataFrame]
    shown: dict[str, pd.DataFrame]
    summary: Summary


def scope_in_words(certificate: Certificate) -> str:
    """Where the budget of `certificate` holds, if in more than all rows together."""
    cells = ["class"] if certificate.per_class else []
    cells += [f"value of {certificate.per_group!r}"] if certificate.per_group else []
    return f", within every {' and every '.join(cells)} at once" if cells else ""


def guarantee_in_words(certificate: Certificate, tolerance: float | None) -> list[str]:
    """What `certificate` promises. In regression, a row is right within the `tolerance`."""
    budget, level = certificate.max_gain_b, certificate.level
    right = "right" if tolerance is None else f"right to within {tolerance:g}"
    return [
        f"Certified: gain_b is at most {budget:.2%}{scope_in_words(certificate)}, at the {level * 100:g}% level. "
        f"It lost {certificate.lost:,} of {certificate.rows:,} calibration rows.",
        f"That is: of 1,000 new rows like these, on average at most {budget * 1000:g} are ones that the old model gets "
        f"{right} and the new one does not. The chance that a run promises this wrongly is at most "
        f"{(1 - level) * 100:.3g} in 100. It does not cover rows that differ from these, as later ones may.",
    ]


def _recall_in_words(recall: pd.DataFrame) -> str:
    """Of many classes, those that fare worst."""
    change = recall["recall"] - recall["trusted_recall"]
    shown = recall.loc[sorted(change.nsmallest(MOST_CLASSES_IN_A_SENTENCE).index)]
    changes = [f"{name} {before:.1%} to {after:.1%}" for name, _, before, after in shown.itertuples(index=False)]
    which = "by class" if len(shown) == len(recall) else f"of the {len(shown)} classes that fare worst"
    return (
        f"Recall {which}, before and after: {'; '.join(changes)}. "
        f"Balanced accuracy goes from {recall['trusted_recall'].mean():.1%} to {recall['recall'].mean():.1%}."
    )


def _lost_in_words(outcomes: Outcomes) -> list[str]:
    inputs, lost = outcomes.inputs, outcomes.lost
    count, sentences = lost[outcomes.rows].sum(), []
    if not count:
        return []
    if not inputs.regression:
        labels = np.bincount(outcomes.labels[outcomes.rows[lost[outcomes.rows]]])
        name = inputs.classes.decode([labels.argmax()]).tolist()[0]
        sentences.append(f"Who is lost: {labels.max():,} of the {count:,} lost rows have the label {name!r}.")
    rows = outcomes.rows[
        evenly_spaced(len(outcomes.rows), max(MOST_CELLS_SEARCHED // len(inputs.encoding.outputs()), 1))
    ]
    found = lost_subgroup(inputs.take(rows).matrix(scale=False), lost[rows])
    if found is None:
        return [*sentences, "No single feature clearly sets the lost rows apart."]
    condition = inputs.encoding.condition(found.column, found.threshold, found.above)
    shares = f"{found.rows / len(rows):.0%} of all rows, but {found.lost / lost[rows].sum():.0%} of the lost ones"
    return [*sentences, f"Rows with {condition} are {shares}."]


def _mean_errors(outcomes: Outcomes, costs: np.ndarray | None) -> tuple[float, float]:
    """Of the trusted model and the new one: the absolute error or, given `costs`, the cost."""
    rows = outcomes.rows
    labels, weights = outcomes.labels[rows], outcomes.inputs.weights[rows]
    both = (outcomes.trusted[rows], outcomes.predictions[rows])
    before, after = (np.abs(one - labels) if costs is None else costs[labels, one] for one in both)
    return float(np.average(before, weights=weights)), float(np.average(after, weights=weights))


def _matrices(confusions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    matrices = {}
    for model, own in confusions.groupby("model", sort=False):
        matrix = own.pivot_table("rows", "label", "prediction", "sum", fill_value=0)
        matrices[f"Confusions of the {model} model"] = (
            matrix.add_prefix("called ").rename_axis(columns=None).reset_index()
        )
    return matrices


def sign_off(
    model: SubsumingModel, outcomes: Outcomes, units: RowUnits, which: str, group: str | None, level: float
) -> SignOff:
    """Old against new.

    Args:
        model: the new one.
        outcomes: the two models' predictions.
        units: which rows were taken to belong together.
        which: what to call their rows.
        group: a column to compare them by.
        level: of the intervals.
    """
    table, losses, costs = outcomes.inputs.table, outcomes.losses(group, level), model.decider.costs
    tables = {"losses": losses, "lost_rows": outcomes.lost_rows(model.shown_columns(table))}
    shown = {f"Old against new on {which} rows": losses.head(SHOWN_GROUPS)}
    summary: Summary = {"data": table.source, "date": date.today().isoformat(), "units": units.summary()}
    # For `explain`, which then reads what the model read.
    not_features = [name for name in table.frame if name not in outcomes.inputs.features and name != model.label]
    summary |= {"label": model.label, "not_features": not_features, "read": table.reading.stated()}
    answer = []
    if outcomes.inputs.regression or costs is not None:
        name, (before, after) = "absolute error" if costs is None else "cost", _mean_errors(outcomes, costs)
        answer.append(f"The mean {name} goes from {before:.4g} to {after:.4g}.")
        summary[f"mean_{name.replace(' ', '_')}"] = {"trusted": before, "new": after}
    if not outcomes.inputs.regression:
        tables |= {"recall": outcomes.recall(), "confusions": outcomes.confusions()}
        summary["recall"] = tables["recall"].to_dict("records")
        answer.append(_recall_in_words(tables["recall"]))
        if len(outcomes.inputs.classes) <= MOST_CLASSES_IN_A_MATRIX:
            shown |= _matrices(tables["confusions"])
    about = f"Data: {table.source}, {len(table):,} rows. Run on {summary['date']}."
    return SignOff([*answer, *_lost_in_words(outcomes), units.in_words(), about], tables, shown, summary)
