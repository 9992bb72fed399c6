"""Scoring one split's candidates on each of its parts. A candidate is a trained member, a decider and a shift."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.api.subsumption.calibration import firm_decider, leaning_decider
from jtrust.api.subsumption.candidates import PLAIN, Candidates
from jtrust.api.subsumption.cells import Cells
from jtrust.api.subsumption.decider import Decider, Opinions
from jtrust.api.subsumption.fitted import FittedModel
from jtrust.api.subsumption.models.protocol import Member
from jtrust.api.subsumption.models.trees import copy_of_trusted
from jtrust.api.subsumption.options import Goal
from jtrust.api.subsumption.splits import Split
from jtrust.arrays import Array
from jtrust.subsumption.balance import balance
from jtrust.subsumption.certificate import SHIFTS
from jtrust.subsumption.comparison import Comparison
from jtrust.subsumption.gains import Gains
from jtrust.subsumption.offers import Offer
from jtrust.training.minibatch import Curve

BALANCES = ("trusted_balanced_accuracy", "balanced_accuracy")
RATES = (*Gains._fields, *BALANCES, "cost")


class Family(NamedTuple):
    """Candidates that differ only in their shift. `comparison` covers every row of the table."""

    model: FittedModel
    decider: Decider
    comparison: Comparison


class Scores(NamedTuple):
    """Both tables are indexed by the candidates' numbers.

    Attributes:
        by_part: a row for each candidate and part. `listed` marks the strengths that the user asked for.
        usable: for those that did not diverge, the scores to choose by, and whether their balanced accuracy is `level`
            with the trusted model's, or `ahead` of it. `risk` is gain_b on rows that do not certify.
        families: by the column `family`.
        curves: the members' losses during training.
    """

    by_part: pd.DataFrame
    usable: pd.DataFrame
    families: list[Family]
    curves: list[pd.DataFrame]


def _shifts(method: str, mus: list[float]) -> pd.DataFrame:
    """The fine grid, largest first."""
    asked = dict(zip(np.log1p(mus), mus, strict=True))
    shifts = np.unique(np.concatenate([SHIFTS, list(asked)]))[::-1]
    strengths = [asked.get(shift, np.expm1(shift)) for shift in shifts]
    listed = np.isin(shifts, list(asked))
    return pd.DataFrame({"method": method, "strength": strengths, "shift": shifts, "listed": listed})


def _curve_table(curve: Curve, method: str, strength: float, seed: int) -> pd.DataFrame:
    table = pd.DataFrame({"method": method, "strength": strength, "seed": seed} | curve._asdict())
    return table[table["epoch"] > 0]


class _Scorer:
    def __init__(self, split: Split, cells: Cells, goal: Goal) -> None:
        self.split, self.cells, self.goal = split, cells, goal
        self.by_part: list[pd.DataFrame] = []
        self.usable: list[pd.DataFrame] = []
        self.families: list[Family] = []
        self.count = 0

    def _compared(self, offer: Offer) -> Comparison:
        return Comparison.of_offer(offer, self.split.trusted, self.split.labels, self.split.inputs.tolerance)

    def firm(self, member: Member) -> Family | None:
        if member.logits is None:
            return None
        decider = firm_decider(self.split, member.logits)
        return Family(
            member.model, decider, self._compared(decider.offer(Opinions([member.logits]), self.split.inputs))
        )

    def leaning(self, method: str, model: FittedModel, opinions: Opinions, companions: list[FittedModel]) -> Family:
        split, budget = self.split, self.goal.max_gain_b
        copy = copy_of_trusted(split) if method == "distil" else None
        decider, opinions = leaning_decider(split, opinions, companions, copy)
        if budget and self.cells.every and not copy:
            calibration = self._compared(decider.offer(opinions, split.inputs)).take(split.certifying_rows)
            decider = replace(decider, floors=self.cells.floors(calibration, budget, self.goal.level))
        return Family(model, decider, self._compared(decider.offer(opinions, split.inputs)))

    def _rates(self, comparison: Comparison, rows: np.ndarray, shifts: np.ndarray) -> dict[str, Array | float]:
        own, inputs = comparison.take(rows), self.split.inputs
        balances = (np.nan, np.nan) if inputs.regression else balance(own, shifts)[:2]
        cost = own.mean_cost(shifts, self.split.task.costs, inputs.weights[rows])
        return dict(zip(RATES, (*own.gains(shifts), *balances, cost), strict=True))

    def _for_choosing(self, table: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
        split, shifts = self.split, table["shift"].to_numpy()
        validation = split.rows["validation"]
        # The guarantee covers any choice among certified candidates, so the calibration rows may help to make it.
        not_tested = np.concatenate([validation, split.rows.get("calibration", validation[:0])])
        table = table.assign(**self._rates(comparison, not_tested, shifts))
        table["risk"] = comparison.take(validation).gains(shifts).gain_b
        if split.inputs.regression:
            return table.assign(level=True, ahead=True)
        balanced = balance(comparison.take(np.concatenate([validation, split.certifying_rows])), shifts)
        return table.assign(level=balanced.is_level(), ahead=balanced.is_ahead())

    def add(self, table: pd.DataFrame, family: Family | None) -> None:
        """Score the candidates in `table`, which are of this `family` unless their member diverged."""
        split, shifts = self.split, table["shift"].to_numpy()
        table = table.assign(family=len(self.families), diverged=family is None, seed=split.seed)
        table.index = pd.RangeIndex(self.count, self.count + len(table))
        self.count += len(table)
        for name, rows in split.rows.items():
            rates = self._rates(family.comparison, rows, shifts) if family else dict.fromkeys(RATES, np.nan)
            self.by_part.append(table.assign(split=name, **rates))
        if family:
            self.usable.append(self._for_choosing(table, family.comparison))
            self.families.append(family)

    def add_leanings(self, member: Member, methods: Iterable[str], mus: list[float], others: list[Member]) -> None:
        """Score each of the `methods` on `member`, blended with the `others`."""
        if member.logits is None:
            for method in methods:
                self.add(_shifts(method, mus), None)
            return
        companions = [other.model for other in others if other.logits is not None]
        opinions = Opinions([member.logits, *(other.logits for other in others if other.logits is not None)])
        for method in methods:
            self.add(_shifts(method, mus), self.leaning(method, member.model, opinions, companions))


def score_split(
    split: Split, candidates: Candidates, members: Iterable[Member], companions: list[Member], cells: Cells, goal: Goal
) -> Scores:
    """Each member's logits are dropped once it is scored.

    Args:
        split: the rows.
        candidates: what was trained.
        members: the outcome, in the order of `candidates.trained_for()`.
        companions: more models, to blend with the plain member.
        cells: those within which the budget must hold.
        goal: what the chosen model must meet.
    """
    # Without a budget, a shift can always keep the balanced accuracy where no network does.
    in_reserve = goal.guards_balance and goal.max_gain_b is None and not (goal.standalone or candidates.leanings)
    scorer, curves = _Scorer(split, cells, goal), []
    for (network, methods), member in zip(candidates.trained_for().items(), members, strict=True):
        if member.curve is not None:
            curves.append(_curve_table(member.curve, [*methods, *candidates.leanings][0], network.strength, split.seed))
        if methods:
            table = pd.DataFrame({"method": methods, "strength": network.strength, "shift": 0.0, "listed": True})
            scorer.add(table, scorer.firm(member))
        if candidates.leanings and network == PLAIN:
            scorer.add_leanings(member, candidates.leanings, candidates.mus, companions)
        elif in_reserve and member.logits is not None:
            scorer.add_leanings(member, ["shift"], [], [])
            in_reserve = False
    usable = pd.concat(scorer.usable) if scorer.usable else pd.DataFrame()
    return Scores(pd.concat(scorer.by_part), usable, scorer.families, curves)
