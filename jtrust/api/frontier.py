"""Scoring one split's candidates on each of its parts, and choosing among them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.api.complex_models import ComplexModel
from jtrust.api.members import Member
from jtrust.api.splits import Split
from jtrust.subsumption.certificate import SHIFTS, Certificate, certify, rows_needed, safest_first
from jtrust.subsumption.gains import Gains, gains, shift_gains
from jtrust.subsumption.losses import Strength


class Candidates(NamedTuple):
    """The strengths asked for, by method. Methods that were not asked for have none."""

    eq3: list[float]
    focal: list[float]
    shift: list[float]

    def networks(self) -> list[tuple[float, float]]:
        """Distinct (alpha, focal weight) pairs. The shift is applied to the plain network."""
        pairs = [(alpha, 0.0) for alpha in self.eq3] + [(0.0, weight) for weight in self.focal]
        return list(dict.fromkeys(pairs + [(0.0, 0.0)] * bool(self.shift)))

    def strengths(self, dtype: type) -> Strength:
        return Strength(*np.array(self.networks(), dtype).T)


class Choice(NamedTuple):
    method: str
    strength: float
    shift: float
    model: ComplexModel
    certificate: Certificate | None


class Outcome(NamedTuple):
    """`refusal` says why there is no `choice`."""

    frontier: pd.DataFrame
    models: list[ComplexModel]
    choice: Choice | None
    refusal: str


def _score(split: Split, candidates: Candidates, members: Iterable[Member]) -> tuple[pd.DataFrame, list[ComplexModel]]:
    """One row per candidate and part. Shifts are scored on the fine grid, and `listed` marks those asked for."""
    shifts = np.unique(np.concatenate([SHIFTS, np.log1p(candidates.shift)]))[::-1]
    asked = dict(zip(np.log1p(candidates.shift), candidates.shift, strict=True))
    mus = [asked.get(shift, np.expm1(shift)) for shift in shifts]
    frames, models = [], []
    for at, ((alpha, focal), (model, logits)) in enumerate(zip(candidates.networks(), members, strict=True)):
        models.append(model)
        own = [("eq3", alpha)] * (alpha in candidates.eq3 and not focal)
        own += [("focal", focal)] * (focal in candidates.focal and not alpha)
        predictions = None if logits is None else logits.argmax(axis=1)
        for name, rows in split.rows.items():
            trusted, labels = split.trusted[rows], split.labels[rows]
            common = {"seed": split.seed, "split": name, "member": at, "diverged": logits is None}
            measured = Gains(*[np.nan] * 4) if predictions is None else gains(predictions[rows], trusted, labels)
            for method, strength in own:
                fixed = {"method": [method], "strength": strength, "shift": 0.0, "listed": True}
                frames.append(pd.DataFrame(fixed | common | measured._asdict()))
            if candidates.shift and not alpha and not focal:
                if logits is not None:
                    measured = shift_gains(logits[rows].astype(np.float64), trusted, labels, shifts)
                swept = {"method": "shift", "strength": mus, "shift": shifts, "listed": np.isin(shifts, list(asked))}
                frames.append(pd.DataFrame(swept | common | measured._asdict()))
    return pd.concat(frames, ignore_index=True), models


def _refusal(selection: Gains, calibration: Gains, rows: int, budget: float, level: float) -> str:
    rate = float(calibration.gain_b[safest_first(selection)[0]])
    needed = rows_needed(rate, budget, level)
    remedy = f"At that rate it would take about {needed:,} calibration rows" if needed else "No number of rows would do"
    return (
        f"The safest candidate loses {rate:.2%} of the {rows:,} calibration rows, which does not show that gain_b is "
        f"within {budget:.2%}. {remedy}. Try larger alphas, or the shift (standalone=false)."
    )


def evaluate_split(
    split: Split, candidates: Candidates, members: Iterable[Member], budget: float | None, level: float
) -> Outcome:
    """Without a budget the choice maximises `accuracy - gain_b` on the validation rows, and has no certificate."""
    scores, models = _score(split, candidates, members)
    usable = {name: part for name, part in scores[~scores["diverged"]].groupby("split")}
    choice, refusal = None, "Every network diverged. Lower model.learning_rate or the strengths."
    scores["selected"] = False
    chosen: tuple[int, Certificate | None] | None = None

    def measured(name: str) -> Gains:
        return Gains(*usable[name][list(Gains._fields)].to_numpy().T)

    if usable and budget is None:
        merit = measured("validation").accuracy - measured("validation").gain_b
        chosen = int(np.argmax(np.where(usable["validation"]["listed"], merit, -np.inf))), None
    elif usable and budget is not None:
        test = (measured("validation"), measured("calibration"), len(split.rows["calibration"]), budget, level)
        chosen = certify(*test)
        refusal = "" if chosen else _refusal(*test)
    if chosen:
        row = usable["validation"].iloc[chosen[0]]
        choice = Choice(row["method"], float(row["strength"]), float(row["shift"]), models[row["member"]], chosen[1])
        scores.loc[[part.index[chosen[0]] for part in usable.values()], "selected"] = True
    columns = ["method", "strength", "seed", "split", *Gains._fields, "selected", "diverged"]
    return Outcome(scores.loc[scores["listed"] | scores["selected"], columns], models, choice, refusal)
