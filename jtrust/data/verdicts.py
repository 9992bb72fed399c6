"""What a review's verdicts mean: the right label of each reviewed row."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.data.cells import (
    CONTROL_CHARACTERS,
    SPREADSHEET_ERRORS,
    as_read_back,
    as_text,
    is_number,
    name_key,
    name_keys,
)
from jtrust.data.labels import class_names, invalid_labels, named_labels
from jtrust.data.review_log import ROUND, STAMPS, changed_labels, empty_log, stamps_in
from jtrust.data.review_rows import Lines, own_column, reviewed_rows, runs_of
from jtrust.data.table import Table
from jtrust.errors import InputError, listed, require

CONFIRMS = ("ok", "correct", "keep")
REJECTS = "wrong"
# A class of either name comes first.
DOUBTS = ("unsure", "?")
# `class:ok` is the class named ok, and never the word.
CLASS_MARK = "class:"
# A spreadsheet's CSV keeps a regression label at least this closely.
SAME_VALUE = 1e-5


def as_verdict(label: object) -> object:
    """The verdict that can only mean "the right label is `label`"."""
    return f"{CLASS_MARK}{label}" if name_key(label) in (*CONFIRMS, REJECTS) else label


def word_for(words: tuple[str, ...], classes: list) -> str:
    """The first of these `words` for one verdict that is not also one of the `classes`."""
    taken = set(map(name_key, classes))
    return next((word for word in words if word not in taken), "")


def _text(review: Table, name: str) -> pd.Series:
    return as_read_back(review.column(name))


def _key(label: object) -> str:
    """A class that is a date is written without its time, and one with control characters has spaces for them."""
    return re.sub(CONTROL_CHARACTERS, " ", name_key(label)).strip().removesuffix(" 00:00:00").removeprefix("'")


def _as_a_number(key: str) -> str:
    """What a spreadsheet makes of a class such as `01` or `1.50`."""
    return name_key(float(key)) if re.fullmatch(r"[+-]?\d{1,15}(\.\d+)?", key) else key


def _as_written(review: Table) -> Table:
    """jtrust lists labels with a decimal point, whatever `read.decimal` says of the user's cells."""
    return replace(review, reading=replace(review.reading, decimal=None))


@dataclass(frozen=True)
class ClassVerdicts:
    """Verdicts that are classes. Labels are compared by `_key`, and `known` has each one's usual spelling.

    `aliases` gives the key for other ways of writing a class.
    """

    known: dict[str, object]
    aliases: dict[str, str]

    @classmethod
    def of(cls, labels: Table, more_labels: list) -> "ClassVerdicts":
        recorded = named_labels(labels)
        counts = recorded[~invalid_labels(recorded)].value_counts()
        more = pd.Series(more_labels, dtype=object)
        # The last spelling wins, so the most frequent goes last.
        spellings = [*more[~invalid_labels(more)], *counts[counts > 0].index[::-1].tolist()]
        known = {_key(label): label for label in [*class_names(labels), *spellings]}
        as_numbers = pd.Series(list(known), [_as_a_number(key) for key in known])
        aliases = as_numbers[~as_numbers.index.duplicated(keep=False)].to_dict()
        aliases |= {str(number): _key(name) for number, name in enumerate(class_names(labels))}
        return cls(known, {alias: key for alias, key in aliases.items() if alias not in known})

    def _key_of(self, label: object) -> str:
        return self.aliases.get(_key(label), _key(label))

    def labels_in(self, table: Table, name: str) -> np.ndarray:
        keys = name_keys(_text(table, name))
        return np.array([self._key_of(key) for key in keys.categories], dtype=object)[keys.codes]

    def same(self, labels: np.ndarray, others: np.ndarray) -> np.ndarray:
        return labels == others

    def doubts(self) -> list[str]:
        return [word for word in DOUBTS if word not in self.known]

    def _meanings(self, word: str, before: str) -> set[str]:
        meanings = {word} & set(self.known)
        if not meanings and word.startswith(CLASS_MARK):
            return {name_key(word.removeprefix(CLASS_MARK))} & set(self.known)
        if word in CONFIRMS and before in self.known:
            meanings.add(before)
        if word == REJECTS and len(self.known) == 2 and before in self.known:
            meanings |= set(self.known) - {before}
        return meanings

    def right_labels(self, review: Table, before: np.ndarray, judged: np.ndarray) -> np.ndarray:
        """Each line's label `before`, with the verdicts of the `judged` lines applied."""
        right = before.copy()
        typed = _text(review, "verdict")
        for line in np.flatnonzero(judged).tolist():
            text = typed.iloc[line]
            meanings = self._meanings(self._key_of(text), before[line])
            if len(meanings) > 1 and _was_carried_forward(review, line):
                meanings = {name_key(text)}
            if not meanings:
                raise review.column_error(
                    "verdict",
                    f"{text!r} for a row labelled {before[line]!r} is no label. Write ok, unsure or the right label: "
                    f"{listed(self.known.values())}. For a new class, list it in new_labels=[...]",
                )
            if len(meanings) > 1:
                choices = " or ".join(str(as_verdict(self.known[key])) for key in sorted(meanings))
                raise review.column_error(
                    "verdict",
                    f"{text!r} for a row labelled {before[line]!r} could be the class of that name, or judge the "
                    f"label. Write the right label: {choices}",
                )
            right[line] = meanings.pop()
        return right

    def spelt(self, labels: np.ndarray) -> list:
        return [self.known[key] for key in labels]


def _was_carried_forward(review: Table, line: int) -> bool:
    """Format 1 wrote an earlier verdict as the bare class, suggested it too, and gave the row no confidence."""
    if review.has("fingerprint") or not (review.has("suggested") and review.has("confidence")):
        return False
    verdict, suggested, confidence = (review.column(name).iloc[line] for name in ("verdict", "suggested", "confidence"))
    return name_key(verdict) == name_key(suggested) and name_key(confidence) == "0"


class ValueVerdicts:
    """Verdicts that are numbers, for regression."""

    def doubts(self) -> list[str]:
        return list(DOUBTS)

    def labels_in(self, table: Table, name: str) -> np.ndarray:
        is_valid = is_number(as_text(table.column(name)))
        return replace(table, frame=table.column(name).where(is_valid).to_frame()).numbers(name)

    def same(self, labels: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.isclose(labels, others, rtol=SAME_VALUE, atol=SAME_VALUE**2, equal_nan=True)

    def right_labels(self, review: Table, before: np.ndarray, judged: np.ndarray) -> np.ndarray:
        """Each line's label `before`, with the verdicts of the `judged` lines applied."""
        typed = _text(review, "verdict")
        right = np.where(~judged | name_keys(typed).isin(CONFIRMS), before, self.labels_in(review, "verdict"))
        invalid = typed[np.isnan(right) & judged]
        if len(invalid):
            raise review.column_error(
                "verdict", f"{invalid.iloc[0]!r} gives no number. Write ok, unsure or the right value"
            )
        return right

    def spelt(self, labels: np.ndarray) -> list:
        return labels.tolist()


def _verdicts_of_one_run(
    train: Table,
    recorded: np.ndarray,
    label_names: list[str],
    review: Table,
    id_column: str | None,
    kind: ClassVerdicts | ValueVerdicts,
) -> pd.DataFrame:
    """By row, for the lines that have a verdict or were drawn."""
    answered, stamps = (_text(review, "verdict") != "").to_numpy(), stamps_in(review)
    unsure = np.asarray(name_keys(_text(review, "verdict")).isin(kind.doubts()))
    judged = answered & ~unsure
    copies = [own_column(review, name) for name in label_names]
    listed_in = next((name for name in [*copies, "label"] if name is not None and review.has(name)), None)
    is_listed = np.zeros(len(review), bool)
    if listed_in is not None:
        # A spreadsheet turns a label such as +ve into an error.
        is_listed = ~_text(review, listed_in).str.lower().isin({"", *SPREADSHEET_ERRORS}).to_numpy()
    before = (
        recorded[np.zeros(len(review), int)] if listed_in is None else kind.labels_in(_as_written(review), listed_in)
    )
    right = kind.right_labels(review, before, judged & is_listed)

    def label_fits(rows: np.ndarray) -> np.ndarray:
        # The table may since have been corrected, so it may hold the verdict instead of the listed label.
        return ~is_listed | kind.same(recorded[rows], before) | kind.same(recorded[rows], right)

    rows = reviewed_rows(train, Lines(review, answered, label_fits), id_column, label_names)
    for line in np.flatnonzero(judged & ~label_fits(rows)):
        raise InputError(
            f"{review.source} lists row {rows[line]} with the label {before[line]}, but {train.source} has "
            f"{recorded[rows[line]]}. They must be the same table. If you changed that label, clear this verdict."
        )
    before = np.where(is_listed, before, recorded[rows])
    right = np.where(is_listed, right, kind.right_labels(review, before, judged & ~is_listed))
    # A confirmed number keeps the table's digits, which the review may have lost.
    confirmed = (right == before) & kind.same(recorded[rows], before)
    right = np.where(confirmed, recorded[rows], right)
    # With or without a verdict, a label that the table has changed since it was listed was wrong then.
    was_changed = ~kind.same(recorded[rows], before) | changed_labels(review, recorded[rows])
    was_changed |= stamps["was_corrected"].to_numpy()
    was_wrong = (judged & ~confirmed) | was_changed
    lines = stamps[STAMPS].assign(right=right, judged=judged, unsure=unsure, was_wrong=was_wrong).set_axis(rows)
    return lines[(answered | (stamps["draw"] > 0).to_numpy()) & (rows >= 0)]


def _log(lines: pd.DataFrame) -> pd.DataFrame:
    """A row's draw counts before its other lines, and then its earliest round."""
    preferred = np.lexsort([lines["round"], lines["round"] == 0, lines["draw"] == 0])
    stamps = lines[STAMPS].iloc[preferred].groupby(level=0).first()
    flags = lines[["judged", "unsure", "was_wrong"]].groupby(level=0).any()
    return stamps.assign(unsure=flags["unsure"] & ~flags["judged"], was_wrong=flags["was_wrong"])


def _require_every_round(log: pd.DataFrame, source: str) -> None:
    rounds = set(log["round"])
    missing = sorted(set(range(1, max(rounds, default=0))) - rounds)
    require(
        0 in rounds or not missing,
        f"{source} goes on from round {listed(missing)}, whose verdicts would be lost. Give those files too, as "
        f"reviewed=[FIRST,SECOND]. To go on without them, delete the columns from {ROUND} onwards.",
    )


class Reviewed(NamedTuple):
    """What the reviews say.

    Attributes:
        verdicts: by row, its right `label` in the training table's own spelling, and whether that `changes` it.
        log: as `empty_log` describes.
    """

    verdicts: pd.DataFrame
    log: pd.DataFrame


def read_verdicts(
    train: Table,
    labels: Table,
    label_names: list[str],
    reviews: list[Table],
    id_column: str | None,
    more_labels: list | None,
) -> Reviewed:
    """A verdict is the right label; `ok`, `correct` or `keep`; `unsure`; or, with two classes, `wrong`.

    Args:
        train: the table that was reviewed, as it is now.
        labels: its recorded labels.
        label_names: its columns that hold them.
        reviews: each with a column `verdict`.
        id_column: the table's column of ids.
        more_labels: classes that no row has yet; any other word is a typo. `None` for regression.
    """
    name = labels.frame.columns[0]
    kind = ValueVerdicts() if more_labels is None else ClassVerdicts.of(labels, more_labels)
    recorded = kind.labels_in(labels, name)
    found = [empty_log().assign(right=recorded[:0], judged=False)]
    for review in reviews:
        for positions in runs_of(review):
            part = replace(review, frame=review.frame.iloc[positions].reset_index(drop=True))
            if (_text(part, "verdict") != "").any() or stamps_in(part)["draw"].any():
                found.append(_verdicts_of_one_run(train, recorded, label_names, part, id_column, kind))
    lines = pd.concat(found)
    source = " with ".join(dict.fromkeys(review.source for review in reviews))
    right = lines.loc[lines["judged"], "right"]
    disputed = right.groupby(level=0).nunique().loc[lambda count: count > 1].index.tolist()
    require(not disputed, f"{source} has two verdicts for row {listed(disputed, 1)}.")
    right = right[~right.index.duplicated()]
    spelt = pd.Series(kind.spelt(right.to_numpy()), index=right.index, dtype=object)
    log = _log(lines)
    _require_every_round(log, source)
    return Reviewed(pd.DataFrame({"label": spelt, "changes": right.to_numpy() != recorded[right.index]}), log)
