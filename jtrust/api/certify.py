"""Certifying a shift for probabilities that come from anywhere."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jtrust.api import checks
from jtrust.api.complex_models import log_probabilities
from jtrust.data.labels import Classes
from jtrust.data.table import Table
from jtrust.errors import NotCertifiedError, require
from jtrust.subsumption.certificate import SHIFTS, Certificate, certify, rows_needed
from jtrust.subsumption.gains import Gains, shift_gains, shifted


def require_enough_rows(rows: int, budget: float, level: float, share_of_table: float = 1.0) -> None:
    needed = rows_needed(0.0, budget, level) or 0
    if rows < needed:
        table = f", so a table of about {int(np.ceil(needed / share_of_table)):,} rows" if share_of_table < 1 else ""
        raise NotCertifiedError(
            f"Cannot certify max_gain_b={budget:g} at level={level:g}: there are {rows:,} calibration rows, and even a "
            f"model that loses none of them needs {needed:,}{table}. Bring more rows, or raise max_gain_b."
        )


def _codes(classes: Classes, values: Any, name: str) -> np.ndarray:
    return classes.codes(Table(pd.DataFrame({name: np.asarray(values)}), "the input"))


def _checked(probabilities: Any, trusted: Any, classes: Classes) -> tuple[np.ndarray, np.ndarray]:
    shape = (len(trusted), len(classes))
    require(np.shape(probabilities) == shape, f"probabilities has shape {np.shape(probabilities)}, not {shape}.")
    return log_probabilities(np.asarray(probabilities, float), "probabilities"), _codes(classes, trusted, "trusted")


@dataclass(frozen=True)
class CertifiedShift:
    shift: float
    certificate: Certificate
    classes: Classes

    def predict(self, probabilities: Any, trusted: Any) -> np.ndarray:
        return self.classes.decode(shifted(*_checked(probabilities, trusted, self.classes), self.shift).argmax(axis=1))


def certify_shift(
    probabilities: Any, trusted: Any, labels: Any, max_gain_b: float, level: float = 0.95, classes: Any = None
) -> CertifiedShift:
    """The smallest certified shift. Neither model may have been fitted or tuned on these rows.

    `classes` names the columns of `probabilities`, like scikit-learn's `classes_`. By default they are 0, 1, ...
    """
    checks.fraction("max_gain_b", max_gain_b)
    checks.fraction("level", level)
    require(len(labels) == len(trusted), "labels and trusted differ in length.")
    names = Classes(list(range(np.shape(probabilities)[-1])) if classes is None else np.asarray(classes).tolist())
    logits, trusted = _checked(probabilities, trusted, names)
    require_enough_rows(len(labels), max_gain_b, level)
    measured = shift_gains(logits, trusted, _codes(names, labels, "labels"), SHIFTS)
    # Lost rows are nested in the shift, so the order needs no selection rows.
    in_order = Gains(*np.zeros((4, len(SHIFTS))))
    certified = certify(in_order, measured, len(labels), max_gain_b, level)
    assert certified, "the largest shift loses no row"
    return CertifiedShift(float(SHIFTS[certified[0]]), certified[1], names)
