"""Certifying a shift for probabilities that come from anywhere."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jtrust.api import checks
from jtrust.api.subsumption.fitted.probabilities import log_probabilities
from jtrust.api.subsumption.options import DEFAULT_LEVEL
from jtrust.data.labels import Classes
from jtrust.data.table import Table
from jtrust.errors import NotCertifiedError, require
from jtrust.subsumption.balance import balance
from jtrust.subsumption.bounds import Tally, Units, rows_needed, within_budget
from jtrust.subsumption.certificate import SHIFTS, Certificate, certify
from jtrust.subsumption.comparison import Comparison
from jtrust.subsumption.gains import shifted


def require_enough_rows(calibration: Units, budget: float, level: float, table_rows: int, about_units: str) -> None:
    """Refuse before any training if even a model that loses nothing could not be certified."""
    rows = len(calibration.codes)
    flawless = calibration.tally(np.zeros(rows, bool)) if rows else Tally.of_rows(lost=0, rows=1)
    if rows and within_budget(flawless, budget, level):
        return
    needed = rows_needed(flawless, budget, level) or 0
    table = f", so a table of about {math.ceil(needed * table_rows / max(rows, 1)):,} rows" if table_rows > rows else ""
    raise NotCertifiedError(
        f"Cannot certify max_gain_b={budget:g} at level={level:g}: there are {rows:,} calibration rows, and even a "
        f"model that loses none of them needs {needed:,}{table}. Bring more rows, or raise max_gain_b. "
        f"{about_units}".strip()
    )


def require_out_of_sample(stated: bool) -> None:
    """Refuse to certify an outside model unless the user has `stated` that it never saw the rows."""
    checks.switch("out_of_sample", stated)
    require(
        stated,
        "An outside model can be certified only on rows that it was neither fitted nor tuned on, and jtrust cannot "
        "tell which those are. If it never saw these rows, set out_of_sample=true. Otherwise bring rows that it has "
        "not seen, or pass an unfitted estimator as model= in Python.",
    )


def _codes(classes: Classes, values: ArrayLike, name: str) -> np.ndarray:
    return classes.codes(Table(pd.DataFrame({name: np.asarray(values)}), "the input"))


def _checked(probabilities: ArrayLike, trusted: ArrayLike, classes: Classes) -> tuple[np.ndarray, np.ndarray]:
    shape = (np.size(trusted), len(classes))
    require(np.shape(probabilities) == shape, f"probabilities has shape {np.shape(probabilities)}, not {shape}.")
    return log_probabilities(np.asarray(probabilities, float), "probabilities"), _codes(classes, trusted, "trusted")


@dataclass(frozen=True)
class CertifiedShift:
    """`shift` is added to the log probability of the trusted model's class."""

    shift: float
    certificate: Certificate
    classes: Classes

    def predict(self, probabilities: ArrayLike, trusted: ArrayLike) -> np.ndarray:
        """One label per row, from the outside model's `probabilities` and the `trusted` model's labels."""
        return self.classes.decode(shifted(*_checked(probabilities, trusted, self.classes), self.shift).argmax(axis=1))


def certify_shift(
    probabilities: ArrayLike,
    trusted: ArrayLike,
    labels: ArrayLike,
    max_gain_b: float,
    level: float = DEFAULT_LEVEL,
    classes: ArrayLike | None = None,
    *,
    out_of_sample: bool = False,
    unit: ArrayLike | None = None,
    keep_balanced_accuracy: bool = True,
) -> CertifiedShift:
    """The smallest certified shift of an outside model's probabilities.

    Args:
        probabilities: one row per calibration row, and one column per class.
        trusted: the trusted model's label for each row.
        labels: the right labels.
        max_gain_b: the share of all rows that may be lost.
        level: the probability with which the guarantee holds.
        classes: names the columns of `probabilities`, like scikit-learn's `classes_`. By default they are 0, 1, ...
        out_of_sample: must be true, to state that neither model was fitted or tuned on these rows.
        unit: one value per row, equal for rows that belong together, such as those of one customer.
        keep_balanced_accuracy: shift far enough that balanced accuracy is no lower than the trusted model's.
    """
    checks.fraction("max_gain_b", max_gain_b)
    checks.fraction("level", level)
    checks.switch("keep_balanced_accuracy", keep_balanced_accuracy)
    rows = np.size(labels)
    require(rows == np.size(trusted), "labels and trusted differ in length.")
    require(unit is None or np.shape(unit) == (rows,), "unit must have one value for each row.")
    names = Classes(list(range(np.shape(probabilities)[-1])) if classes is None else np.asarray(classes).tolist())
    comparison = Comparison.of(*_checked(probabilities, trusted, names), _codes(names, labels, "labels"))
    require_out_of_sample(out_of_sample)
    units = Units.of(np.arange(rows) if unit is None else pd.factorize(np.asarray(unit))[0])
    require_enough_rows(units, max_gain_b, level, rows, "")

    def losses(at: int) -> Tally:
        return units.tally(comparison.lost(SHIFTS[at]))

    # Lost rows are nested in the shift, so the order needs no selection rows. The largest shift loses none.
    passed = np.array(certify(np.arange(len(SHIFTS)), losses, max_gain_b, level))
    if keep_balanced_accuracy:
        passed = passed[balance(comparison, SHIFTS[passed]).is_ahead()]
    return CertifiedShift(float(SHIFTS[passed[-1]]), Certificate.of(losses(passed[-1]), max_gain_b, level), names)
