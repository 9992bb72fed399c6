"""How each reviewed row came to be reviewed. Review files carry this from round to round, in columns of their own."""

import zlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jtrust.data.cells import as_text, name_key
from jtrust.data.table import Table

ROUND, DRAW, PROBABILITY, CORRECTED = "review_round", "random_draw", "draw_probability", "was_corrected"
# A hash of the label at the time of writing, which outlasts any edit of the column `label`.
LABEL_CHECK = "label_check"
# In words, which no spreadsheet takes for a date or rounds.
DRAW_PATTERN = r"(?P<draw>[1-9]\d{0,7}) of (?P<draws>[1-9]\d{0,7}) from (?P<pool>[1-9]\d{0,8})"
STAMPS = ["round", "draw", "draws", "pool"]
MOST_ROUNDS = 100_000


def empty_log() -> pd.DataFrame:
    """A log has a line for each row that has a verdict or was drawn, and is indexed by that row.

    `round` counts from 1, and is 0 for a verdict that was on no sheet. A row that was drawn at random was the `draw`th
    of `draws` from a `pool` of so many rows; for other rows these are 0. `was_wrong` outlasts a correction of the
    table.
    """
    flags = pd.DataFrame({"unsure": [], "was_wrong": []}, dtype=bool)
    return pd.concat([pd.DataFrame(columns=STAMPS, dtype=int), flags], axis=1)


def _filled(review: Table, name: str) -> pd.Series:
    text = as_text(review.column(name)) if review.has(name) else pd.Series("", review.frame.index, dtype=str)
    return text[text != ""]


def stamps_in(review: Table) -> pd.DataFrame:
    """For each line of `review`: the log's `STAMPS`, and whether the table's label `was_corrected` before."""
    rounds = review.numbers(ROUND) if review.has(ROUND) else np.zeros(len(review))
    rounds = np.nan_to_num(rounds)
    if np.any((rounds % 1 != 0) | (rounds < 0) | (rounds > MOST_ROUNDS)):
        raise review.column_error(ROUND, "it holds something other than a round's number. Restore it")
    written = _filled(review, DRAW)
    drawn = written.str.extract(f"^{DRAW_PATTERN}$").astype(float)
    is_valid = (drawn["draw"] <= drawn["draws"]) & (drawn["draws"] <= drawn["pool"]) & (rounds[drawn.index] > 0)
    if not is_valid.all():
        problem = f"{written[~is_valid].iloc[0]!r} is not what jtrust wrote, or lacks its {ROUND}. Restore it"
        raise review.column_error(DRAW, problem)
    stamps = drawn.reindex(review.frame.index, fill_value=0).assign(round=rounds).astype(int)
    return stamps.assign(was_corrected=stamps.index.isin(_filled(review, CORRECTED).index))


def label_checks(labels: Iterable[object]) -> list[str]:
    """A short hash of each of the `labels`, the same however a file stores it."""

    def spelling(label: object) -> str:
        try:
            number = float(name_key(label))
            return f"{number:.15g}" if number.is_integer() else f"{number:.4g}"
        except ValueError:
            return (
                "".join(filter(str.isprintable, name_key(label).removesuffix(" 00:00:00")))
                .replace(" ", "")
                .removeprefix("'")
            )

    return [f"k{zlib.crc32(spelling(label).encode(errors='replace')) % 10**5:05d}" for label in labels]


def changed_labels(review: Table, labels: Iterable[object]) -> np.ndarray:
    """Which lines of `review` were written when their row had another label than it has in `labels`."""
    written = _filled(review, LABEL_CHECK).str.lower().reindex(review.frame.index)
    return (written.notna() & (written != label_checks(labels))).to_numpy()


def as_columns(log: pd.DataFrame, corrected: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    """The columns that carry `log` in a review file.

    Args:
        log: as `empty_log` describes.
        corrected: the rows that the table has put right since.
        labels: those that the table has now, for all its rows.
    """
    drawn = log[log["draw"] > 0]
    words = [f"{line.draw} of {line.draws} from {line.pool}" for line in drawn.itertuples()]
    columns = pd.DataFrame({ROUND: log["round"].astype("Int64")})
    columns[DRAW] = pd.Series(words, drawn.index, dtype=str)
    columns[PROBABILITY] = drawn["draws"] / drawn["pool"]
    columns[LABEL_CHECK] = pd.Series(label_checks(labels[drawn.index.to_numpy(int)]), drawn.index, dtype=str)
    if len(corrected):
        columns[CORRECTED] = pd.Series("yes", corrected)
    return columns
