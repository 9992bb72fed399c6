"""The next round's sheet: its rows, and what it shows of them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.api.debugging.data import DebugData
from jtrust.api.debugging.review.history import History
from jtrust.api.result import with_own_columns
from jtrust.confidence.beliefs import Beliefs
from jtrust.data.cells import plain_numbers
from jtrust.data.fingerprints import EXACT_BELOW
from jtrust.data.review_files import Sheet
from jtrust.data.review_log import as_columns
from jtrust.data.review_rows import REVIEW_COLUMNS
from jtrust.data.schema import NUMBER
from jtrust.data.verdicts import CONFIRMS, DOUBTS, as_verdict, word_for
from jtrust.review.bound import Plan
from jtrust.review.choice import chosen_rows, drawn_rows, random_count

SHOWN_CONFIDENCE_DIGITS = 3


class NextRound(NamedTuple):
    """The `rows` of the sheet in order, and the `log` with its lines added."""

    rows: np.ndarray
    log: pd.DataFrame


def next_round(
    history: History, order: np.ndarray, beliefs: Beliefs | None, plan: Plan | None, size: int, seed: int
) -> NextRound:
    """Suspects, rows that settle a pattern, and random ones, of which those that were left blank come first.

    Args:
        history: the reviews so far.
        order: all rows, most suspect first.
        beliefs: of the default ranking.
        plan: for a certificate.
        size: the most rows on the sheet.
        seed: sets the draws.
    """
    number, pending = history.next_round, history.pending[:size]
    is_free = ~np.isin(np.arange(len(order)), history.log.index)
    candidates = order[(is_free & ~history.checked)[order]]
    at_random = max(random_count(size, plan), len(pending))
    fits_on_the_sheet = len(candidates) + len(pending) <= size
    chosen = chosen_rows(candidates, size if fits_on_the_sheet else size - at_random, beliefs)
    # The workbook carries these with their verdicts, so that `correct` mends all that the bound takes as mended.
    contradicted = np.flatnonzero(is_free & history.still_wrong)
    outside = np.append(chosen, contradicted)
    is_free[outside] = False

    # Other trusted items stay in the pool, since no file says which rows they were. Drawing one costs no review.
    pool = np.flatnonzero(is_free)
    wanted = 0 if fits_on_the_sheet else at_random - len(pending)
    drawn = drawn_rows(pool, wanted + int(history.checked[pool].sum()), seed, number, history.recorded)
    needs_review = ~history.checked[drawn]
    drawn = drawn[np.cumsum(needs_review) - needs_review < wanted]
    lines = pd.DataFrame({"draw": np.arange(len(drawn)) + 1, "draws": len(drawn), "pool": len(pool)}, drawn)
    lines = lines.reindex(np.append(outside, drawn), fill_value=0).assign(round=number, unsure=False, was_wrong=False)

    # Spread evenly, so that whoever stops halfway has done half of the random rows.
    random = np.append(pending, drawn[~history.checked[drawn]])
    places = np.concatenate([np.arange(1, len(part) + 1) / max(len(part), 1) for part in (chosen, random)])
    return NextRound(np.append(chosen, random)[np.argsort(places, kind="stable")], pd.concat([history.log, lines]))


def _as_shown(text: pd.Series, values: pd.Series) -> pd.Series:
    """The `text` of some measurements as numbers, so that they sort, if that shows each just as it was written."""
    filled = text.where(text != "")
    numbers = plain_numbers(filled)
    if numbers is None:
        return text
    shown = pd.Series(numbers, text.index)
    is_spelt_alike = shown.astype(str).str.removesuffix(".0") == filled.str.removesuffix(".0")
    is_exact = is_spelt_alike & (shown.abs() < EXACT_BELOW) & np.isclose(numbers, values)
    return shown if (is_exact | filled.isna()).all() else text


def _own_cells(data: DebugData, rows: np.ndarray) -> pd.DataFrame:
    """The table's own cells, as text or, where that changes nothing, as numbers."""
    cells = data.shown_columns(rows).astype(str)
    for name in cells:
        if data.encoding.kinds.get(name) == NUMBER:
            cells[name] = _as_shown(cells[name], data.features[name].iloc[rows])
    return cells


def review_sheet(data: DebugData, suspects: pd.DataFrame, history: History, upcoming: NextRound) -> Sheet:
    """What `review.xlsx` holds.

    Args:
        data: the user's table.
        suspects: the ranked table, indexed by row.
        history: the reviews so far.
        upcoming: from `next_round`.
    """
    stamps = as_columns(upcoming.log, history.corrected, data.decode(data.recorded))

    def lines(rows: np.ndarray) -> pd.DataFrame:
        ours = suspects.loc[rows]
        first = ours[["row", "label", "suggested", "confidence", "verdict"]].round(
            {"confidence": SHOWN_CONFIDENCE_DIGITS}
        )
        if data.classes:
            first = first.astype({"label": str, "suggested": str, "verdict": str})
        last = pd.concat([ours[["against", "fingerprint"]], stamps.loc[rows]], axis=1)
        table = with_own_columns(pd.concat([first, last], axis=1), _own_cells(data, rows), reserved=REVIEW_COLUMNS)
        return table[[*table.columns.drop(last.columns), *last.columns]]

    names = list(data.classes.names) if data.classes else []
    words = [word_for(CONFIRMS, names), word_for(DOUBTS, names), *(str(as_verdict(name)) for name in names)]
    logged = upcoming.log.index.to_numpy(int)
    return Sheet(lines(upcoming.rows), lines(logged[~np.isin(logged, upcoming.rows)]), list(filter(None, words)))
