"""The reviews so far, in the form that the bound takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from jtrust.api.debugging.data import DebugData
from jtrust.review.bound import Draws, total_range

MIXED_SHEETS = "Two different sheets were reviewed for one round, so their random rows give no bound."


@dataclass(frozen=True)
class History:
    """What is known about each training row, and the `log` of how it came to be known."""

    log: pd.DataFrame
    checked: np.ndarray
    still_wrong: np.ndarray
    recorded: np.ndarray

    @classmethod
    def of(cls, data: DebugData) -> "History":
        """Verdicts that were on no sheet make a round of their own."""
        rounds = data.log["round"].to_numpy()
        log = data.log.assign(round=np.where(rounds > 0, rounds, rounds.max(initial=0) + 1))
        history = cls(log, data.checked, data.labels != data.recorded, data.recorded)
        if history.has_mixed_sheets:
            data.table.notes.append(MIXED_SHEETS)
        return history

    def _marked(self, column: str) -> np.ndarray:
        return np.isin(np.arange(len(self.checked)), self.log.index[self.log[column]])

    @cached_property
    def was_wrong(self) -> np.ndarray:
        return self.still_wrong | self._marked("was_wrong")

    @cached_property
    def unsure(self) -> np.ndarray:
        return self._marked("unsure") & ~self.checked

    @property
    def unsure_share(self) -> float:
        """Of the lines that were answered: among the random ones, or among all until there are any."""
        is_answered = (self.checked | self.unsure)[self.log.index]
        is_random = is_answered & (self.log["draw"] > 0)
        rows = self.log.index[is_random if is_random.any() else is_answered]
        return float(self.unsure[rows].mean()) if len(rows) else 0.0

    @property
    def next_round(self) -> int:
        return int(self.log["round"].to_numpy().max(initial=0)) + 1

    @cached_property
    def _drawn(self) -> pd.DataFrame:
        return self.log[self.log["draw"] > 0].sort_values(["round", "draw"])

    @property
    def has_mixed_sheets(self) -> bool:
        sheets = self._drawn.drop_duplicates(["round", "draws", "pool"])
        return bool(sheets["round"].duplicated().any() or self._drawn.duplicated(["round", "draw"]).any())

    @property
    def pending(self) -> np.ndarray:
        """The rows that were drawn and still wait for a verdict, in order."""
        rows = self._drawn.index.to_numpy(int)
        return rows[~(self.checked | self.unsure)[rows]]

    @property
    def corrected(self) -> np.ndarray:
        """The rows whose wrong label the user has since put right in the table itself."""
        return np.flatnonzero(self.was_wrong & ~self.still_wrong)

    def _draws_of(self, review_round: int, lines: pd.DataFrame) -> Draws:
        """A draw whose line was deleted counts as not judged."""
        count, pool = lines[["draws", "pool"]].iloc[0]
        is_wrong, is_right = np.zeros((2, count), bool)
        is_wrong[lines["draw"] - 1] = self.was_wrong[lines.index]
        is_right[lines["draw"] - 1] = (self.checked & ~self.was_wrong)[lines.index]

        earlier = (self.log["round"] < review_round) | ((self.log["round"] == review_round) & (self.log["draw"] == 0))
        outside = self.log.index[earlier]
        wrong, judged = self.was_wrong[outside].sum(), self.checked[outside].sum()
        # Negative if an old sheet got more verdicts after this round had put its blank rows back into the pool.
        unknown = len(self.checked) - pool - judged
        return Draws(
            pool=pool - np.arange(count),
            fewest_outside=max(wrong + min(unknown, 0), 0) + np.cumsum(is_wrong) - is_wrong,
            most_outside=wrong + max(unknown, 0) + np.cumsum(~is_right) - ~is_right,
            is_wrong=is_wrong,
            may_be_wrong=~is_right,
        )

    def draws(self, last_round: float = np.inf) -> Draws:
        """Those of the rounds up to `last_round`."""
        rounds = [] if self.has_mixed_sheets else self._drawn[self._drawn["round"] <= last_round].groupby("round")
        parts = [self._draws_of(number, lines) for number, lines in rounds]
        nothing = Draws(*np.zeros((3, 0), int), *np.zeros((2, 0), bool))
        return Draws(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def remaining(self, last_round: float = np.inf) -> tuple[int, int]:
        """The fewest and most wrong labels among the rows that were still open after `last_round`."""
        known = self.checked.copy()
        known[self.log.index[self.log["round"] > last_round]] = False
        totals = np.array(total_range(self.draws(last_round), len(known)))
        fewest, most = np.clip(totals - np.sum(self.was_wrong & known), 0, np.sum(~known)).tolist()
        return fewest, most

    def progress(self) -> pd.DataFrame:
        """A line for each round."""
        rows = self.log.index
        lines = pd.DataFrame(
            {
                "round": self.log["round"],
                "reviewed": self.checked[rows],
                "at_random": self.checked[rows] & (self.log["draw"] > 0),
                "unsure": self.unsure[rows],
                "found_wrong": self.was_wrong[rows],
            }
        )
        by_round = lines.groupby("round").sum().reset_index()
        return by_round.assign(at_most_left=[self.remaining(number)[1] for number in by_round["round"]])
