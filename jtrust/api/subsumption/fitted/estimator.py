"""A user's scikit-learn estimator. It is saved where that is safe."""

from dataclasses import dataclass, field, replace
from typing import Protocol, Self, TypeGuard

import numpy as np
import pandas as pd

from jtrust.api.subsumption.fingerprint import ROWS_FOR_SCORES, Fingerprint, made_up_matrix, require_row_by_row
from jtrust.api.subsumption.fitted.probabilities import log_probabilities
from jtrust.api.subsumption.inputs import Inputs
from jtrust.data.encoding import Encoding
from jtrust.data.labels import Classes
from jtrust.data.layout import ArrayLayout
from jtrust.data.pools import Pool, made_up_rows, pools_of
from jtrust.data.values import Values
from jtrust.errors import InputError, require
from jtrust.parts import NOT_SAVED, saved_part
from jtrust.storage.estimators import estimator_bytes


class Estimator(Protocol):
    """A classifier also has `predict_proba` and, once fitted, `classes_`."""

    def fit(self, rows: pd.DataFrame | np.ndarray, labels: np.ndarray, /) -> Self: ...

    def predict(self, rows: pd.DataFrame | np.ndarray, /) -> np.ndarray: ...


def is_estimator(model: object) -> TypeGuard[Estimator]:
    """Not by `isinstance`, which from Python 3.12 on misses the methods that a wrapper passes through."""
    # An unfitted stack hides its methods, so its class is asked too.
    return hasattr(model, "fit") and any(
        hasattr(one, "predict") or hasattr(one, "predict_proba") for one in (model, type(model))
    )


@saved_part
@dataclass(frozen=True)
class FittedEstimator:
    """It takes the user's own columns, as an array if they have a `layout`, or if `encoded` their encoding.

    `predicts_codes` is for format 1, whose estimators were fitted to class numbers.
    """

    encoded: bool
    layout: ArrayLayout | None = None
    predicts_codes: bool = False
    pools: list[Pool] = field(default_factory=list)
    fingerprint: Fingerprint | None = None
    stored: np.ndarray | None = None
    estimator: Estimator | None = field(default=None, metadata=NOT_SAVED)

    @property
    def code(self) -> Estimator | None:
        return self.estimator

    def as_given(self, rows: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        """The user's own columns in the form that they came in."""
        return self.layout.restored(rows.to_numpy()) if self.layout else rows

    def _answers(self, rows: pd.DataFrame | np.ndarray, classes: Classes | Values) -> np.ndarray:
        """Probabilities, or one column of values."""
        if self.estimator is None:
            raise InputError("This model needs your estimator. In Python: jtrust.load(path, model=...).")
        if isinstance(classes, Values):
            return np.asarray(self.estimator.predict(rows), float).reshape(len(rows), -1)
        known = self.estimator.classes_  # type: ignore[attr-defined]
        codes = known if self.predicts_codes else classes.find(known)
        require(min(codes) >= 0, f"The estimator's classes are {list(known)}, but the table's are {classes.names}.")
        probabilities = np.zeros((len(rows), len(classes)))
        probabilities[:, codes] = self.estimator.predict_proba(rows)  # type: ignore[attr-defined]
        return probabilities

    def logits(self, inputs: Inputs) -> np.ndarray:
        rows = inputs.matrix() if self.encoded else self.as_given(inputs.own_columns(pools=self.pools))
        answers = self._answers(rows, inputs.classes)
        return answers if inputs.regression else log_probabilities(answers, "predict_proba")

    def _fingerprint(self, classes: Classes | Values, encoding: Encoding) -> Fingerprint:
        if self.encoded:
            rows = made_up_matrix(len(encoding.outputs()))
        else:
            rows = self.as_given(made_up_rows(self.pools, ROWS_FOR_SCORES))
        return Fingerprint.of(self.estimator, lambda: self._answers(rows, classes))

    def sealed(self, inputs: Inputs) -> Self:
        rows = pd.DataFrame(inputs.matrix()) if self.encoded else inputs.own_columns()
        as_taken = pd.DataFrame.to_numpy if self.encoded else self.as_given
        require_row_by_row(lambda part: self._answers(as_taken(part), inputs.classes), rows, "model")
        model = self if self.encoded else replace(self, pools=pools_of(rows, inputs.features, inputs.encoding.kinds))
        fingerprint = model._fingerprint(inputs.classes, inputs.encoding)
        return replace(model, fingerprint=fingerprint, stored=estimator_bytes(self.estimator))

    def with_own(self, own: Estimator, classes: Classes | Values, encoding: Encoding) -> Self:
        model = replace(self, estimator=own)
        if self.fingerprint:
            self.fingerprint.require_same(model._fingerprint(classes, encoding), "model")
        return model
