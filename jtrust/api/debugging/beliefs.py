"""Running the default ranking, and saying what it found."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.api.debugging.data import DebugData
from jtrust.api.debugging.evidence import evidence_of
from jtrust.confidence.advice import unlike_each_other, witnesses
from jtrust.confidence.beliefs import Beliefs
from jtrust.confidence.ranking import beliefs_from
from jtrust.confidence.subgroups import Subgroup
from jtrust.storage.summary import Summary

# More likely than not.
LIKELY = 0.5
# About what a reviewer checks in one sitting.
FIRST_CHECKS = 20
SHOWN_CLASSES, SHOWN_CONFUSIONS = 20, 10


def beliefs_about(data: DebugData, seed: int) -> Beliefs:
    """Each label's chance of being wrong. `seed` sets the folds and samples."""
    return beliefs_from(evidence_of(data, seed), seed)


def against(data: DebugData, beliefs: Beliefs, rows: np.ndarray) -> list[str]:
    """For each of the `rows`, the names of the trusted items that speak against its label."""
    return ["; ".join(data.items.names[items]) for items in witnesses(beliefs, rows)]


class Estimates(NamedTuple):
    """How many labels are wrong, and where."""

    summary: Summary
    answer: list[str]
    shown: dict[str, pd.DataFrame]


def _in_users_terms(data: DebugData, subgroup: Subgroup, standardised: np.ndarray) -> str:
    """Each threshold is given as the largest value in the table that does not exceed it."""
    conditions = []
    for column, threshold, above in subgroup.conditions:
        values = standardised[: len(data.x), column]
        row = np.where(values <= threshold, values, -np.inf).argmax()
        as_given = data.encoding.encode(data.features.iloc[[row]], scale=False)[0, column]
        conditions.append(data.encoding.condition(column, as_given, above))
    return " and ".join(conditions)


def _count_in_words(beliefs: Beliefs, open_rows: int) -> list[str]:
    count, likely = beliefs.wrong, np.sum(beliefs.confidence > LIKELY)
    not_reviewed = "" if open_rows == len(beliefs.confidence) else " not yet reviewed"
    sentences = [
        f"Between {count.low:,} and {count.high:,} of the {open_rows:,} labels{not_reviewed} are wrong (a 90% range), "
        f"most likely about {count.expected:,.0f}. {likely:,} rows have confidence above {LIKELY:.0%}."
    ]
    if count.blurred:
        sentences.append(
            "The classes overlap so much that these data cannot tell a wrong label from a surprising right one. "
            "Better features would narrow the range."
        )
    return sentences


def _confusions(data: DebugData, beliefs: Beliefs) -> pd.DataFrame:
    """The pairs of classes with the most errors, found and expected."""
    is_found = data.labels != data.recorded
    right = np.where(is_found, data.labels, beliefs.rivals)
    errors = {"found": is_found, "estimated": beliefs.confidence * beliefs.rival_share}
    pairs = pd.DataFrame({"label": data.recorded, "should_be": right, **errors}).groupby(["label", "should_be"]).sum()
    totals = pairs.sum(axis=1)
    top = pairs.loc[totals[totals >= LIKELY].nlargest(SHOWN_CONFUSIONS).index].round(1).reset_index()
    return top.assign(**{name: data.decode(top[name].to_numpy(int)) for name in ("label", "should_be")})


def _patterns(data: DebugData, beliefs: Beliefs, rules: list[str]) -> pd.DataFrame:
    lines = []
    for rule, (subgroup, weight) in zip(rules, beliefs.subgroups.items(), strict=True):
        inside = subgroup.contains(beliefs.evidence.x[: len(data.x)])
        label = data.decode(np.array([subgroup.label]))[0]
        lines.append((rule, label, inside.sum(), beliefs.confidence[inside].sum().round(1), weight))
    return pd.DataFrame(lines, columns=["where", "label", "rows", "estimated_wrong", "probability"])


def estimates(data: DebugData, beliefs: Beliefs, top: np.ndarray) -> Estimates:
    """What the result says of `beliefs`. Without trusted items, it names some of the `top` rows to check first."""
    subgroups = {
        _in_users_terms(data, subgroup, beliefs.evidence.x): weight for subgroup, weight in beliefs.subgroups.items()
    }
    summary: Summary = {
        "estimated_wrong": beliefs.wrong.expected,
        "estimated_wrong_interval": [beliefs.wrong.low, beliefs.wrong.high],
        "suspect_subgroups": subgroups,
    }
    answer = _count_in_words(beliefs, int(np.sum(~data.checked)))
    answer += [f"The labels seem to follow a rule of their own where {rule}." for rule in subgroups]
    if not len(data.items.x):
        first = unlike_each_other(beliefs.space, top, beliefs.confidence[top], FIRST_CHECKS)
        summary["check_first"] = first
        answer.append(f"There are no trusted items yet. Check these rows first: {', '.join(map(str, first))}.")
    if not data.classes:
        return Estimates(summary, answer, {})
    names = data.decode(np.arange(len(data.classes)))
    rows = np.bincount(data.labels, minlength=len(names))
    wrong = np.bincount(data.labels, beliefs.confidence, len(names))
    # The random rows may have moved the total.
    wrong = wrong * beliefs.wrong.expected / (wrong.sum() or 1)
    summary["estimated_wrong_by_class"] = dict(zip(map(str, names), wrong.tolist(), strict=True))
    by_class = pd.DataFrame({"label": names, "rows": rows, "estimated_wrong": wrong.round(1)})
    shown = {
        "By recorded label": by_class.head(SHOWN_CLASSES),
        "Classes that are confused": _confusions(data, beliefs),
        "Patterns": _patterns(data, beliefs, list(subgroups)),
    }
    return Estimates(summary, answer, {title: table for title, table in shown.items() if len(table)})
