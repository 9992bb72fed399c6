"""Opening what was given as `reviewed`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd

from jtrust.data.files import Reading
from jtrust.data.files.workbook import sheet_names
from jtrust.data.side_tables import read_beside
from jtrust.data.table import Table, TableSource
from jtrust.errors import NoRowsError, require

Reviews: TypeAlias = TableSource | Sequence[TableSource]
# The tabs of review.xlsx.
THIS_ROUND, EARLIER_ROUNDS = "review", "earlier"


class Sheet(NamedTuple):
    """What review.xlsx holds: the `lines` to review, the `earlier` verdicts, and the `choices` of the drop-down."""

    lines: pd.DataFrame
    earlier: pd.DataFrame
    choices: list[str]


def each_review(reviewed: Reviews | None) -> list[TableSource]:
    """`reviewed` as a list."""
    if reviewed is None:
        return []
    return list(reviewed) if isinstance(reviewed, list | tuple) else [reviewed]  # type: ignore[list-item]


def _tabs(source: TableSource, reading: Reading) -> list[Reading]:
    """The options that read each tab of `source`."""
    names = sheet_names(Path(source).expanduser()) if isinstance(source, str | os.PathLike) else []
    ours = [name for name in (THIS_ROUND, EARLIER_ROUNDS) if name in names]
    if EARLIER_ROUNDS in ours and THIS_ROUND not in ours:
        # The first tab has been renamed.
        ours = list(dict.fromkeys([names[0], *ours]))
    return [replace(reading, sheet=name) for name in ours] or [reading]


def read_reviews(reviewed: Reviews, reading: Reading | None) -> list[Table]:
    """A table for each file or frame, and two for a workbook that carries earlier rounds.

    Args:
        reviewed: one, or a list of several.
        reading: the options for the training table, which also suit a review that the user has saved again.
    """
    require(each_review(reviewed), "reviewed is an empty list. Give one review or more.")
    tables, empty = [], []
    for source in each_review(reviewed):
        for tab in _tabs(source, reading or Reading()):
            try:
                tables.append(read_beside(source, "reviewed", tab))
            except NoRowsError as error:
                # The last sheet of a finished review has nothing left to ask.
                empty.append(error)
    if not tables:
        raise empty[0]
    return tables
