"""Matching checked rows to the training table: by a review file's verdicts, by id, or by their features."""

import numpy as np
import pandas as pd

from jtrust.data.cells import as_text, name_key, name_keys, without_formula_guard
from jtrust.data.table import Table
from jtrust.errors import listed, require

CONFIRMS = ("ok", "correct", "keep")
REJECTS = "wrong"
# Equal features mark the same row only in tables whose rows hardly ever coincide by chance.
DISTINCT_SHARE = 0.98


def rows_by_id(train: Table, other: Table, id_column: str) -> np.ndarray:
    """The training row of each row of `other`, or -1."""
    ids = name_keys(train.column(id_column))
    repeated = train.column(id_column)[ids.duplicated() | (ids == "")]
    if len(repeated):
        raise train.column_error(id_column, f"ids must be filled and distinct, unlike {listed(repeated.tolist(), 3)}")
    wanted = name_keys(without_formula_guard(other.column(id_column)))
    return ids.categories.get_indexer(wanted.categories)[wanted.codes]


def rows_by_features(x: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The one training row with the same features as each row of `other`, or -1."""
    direction = np.random.default_rng(0).normal(size=x.shape[1])
    own, wanted = (np.einsum("ij,j->i", rows, direction) for rows in (x, other))
    single = np.flatnonzero(~pd.Series(own).duplicated(keep=False))
    if len(single) < DISTINCT_SHARE * len(x):
        return np.full(len(other), -1)
    found = pd.Index(own[single]).get_indexer(wanted)
    return np.where((found >= 0) & (x[single[found]] == other).all(axis=1), single[found], -1)


def _reviewed_rows(train: Table, review: Table, id_column: str | None) -> np.ndarray:
    if id_column is not None and review.has(id_column):
        rows, key = rows_by_id(train, review, id_column), id_column
    else:
        numbers, key = review.numbers("row"), "row"
        rows = np.where(np.isin(numbers, np.arange(len(train))), np.nan_to_num(numbers), -1).astype(int)
    if (rows < 0).any():
        raise review.column_error(key, f"{review.column(key)[rows < 0].iloc[0]!r} is no row of {train.source}")
    return rows


def _right_label(word: str, before: str, known: dict[str, object]) -> str | None:
    if word in known:
        return word
    if word in CONFIRMS:
        return before
    if word == REJECTS and len(known) == 2:
        return next(other for other in known if other != before)
    return None


def read_verdicts(
    train: Table, recorded: pd.Series, review: Table, id_column: str | None, more_labels: list | None
) -> pd.Series:
    """The right label of each reviewed row, in the training table's own spelling, indexed by row.

    A verdict is the right label; or `ok`, `correct` or `keep`; or, with two classes, `wrong`. A label must be
    recorded somewhere or among `more_labels`, so that a typo founds no class. `None` allows any, for regression.
    """
    filled = review.frame[as_text(review.column("verdict")) != ""]
    review = Table(filled.reset_index(drop=True), review.source, review.reading, review.separator)
    if not len(review):
        return recorded.iloc[:0]
    rows, typed = _reviewed_rows(train, review, id_column), without_formula_guard(review.column("verdict")).str.strip()
    extra = [text for text in typed if name_key(text) not in CONFIRMS] if more_labels is None else more_labels
    known = {name_key(label): label for label in [*extra, *recorded.value_counts().index[::-1].tolist()]}
    current = name_keys(recorded.iloc[rows])
    lists_labels = review.has("label") and more_labels is not None
    earlier = name_keys(without_formula_guard(review.column("label"))) if lists_labels else current
    verdicts: dict[int, object] = {}
    for row, text, before, now in zip(rows.tolist(), typed, earlier, current, strict=True):
        key = _right_label(name_key(text), before, known)
        if key is None:
            raise review.column_error(
                "verdict",
                f"{text!r} for row {row} is no label. Write ok, or the right label: {listed(known.values())}. "
                "For a new class, list it in new_labels=[...]",
            )
        # The table may since have been corrected, so it may hold the verdict instead of the listed label.
        require(
            now in (before, key),
            f"{review.source} lists row {row} with the label {before!r}, but {train.source} has {now!r}. "
            "They must be the same table in the same order, or share an id_column.",
        )
        verdict = known.get(key, key)
        require(verdicts.setdefault(row, verdict) == verdict, f"{review.source} has two verdicts for row {row}.")
    return pd.Series(verdicts, name=recorded.name)
