"""`trusted=f`: a user's function or fitted estimator. Its fingerprint is saved, and an estimator too."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol, Self, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jtrust.api.subsumption.fingerprint import ROWS_FOR_LABELS, Fingerprint, require_row_by_row
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.trusted.saved import in_columns_of
from jtrust.data.encoding import Encoding
from jtrust.data.labels import Classes
from jtrust.data.layout import ArrayLayout
from jtrust.data.pools import Pool, made_up_rows, pools_of
from jtrust.data.values import Values
from jtrust.errors import InputError
from jtrust.parts import NOT_SAVED, saved_part
from jtrust.storage.estimators import estimator_bytes


class Predictor(Protocol):
    def predict(self, rows: pd.DataFrame | np.ndarray, /) -> ArrayLike:
        """One label per row."""


OwnPredictor = Predictor | Callable[..., ArrayLike]


def is_predictor(value: object) -> TypeGuard[OwnPredictor]:
    """Whether `value` is a function or a fitted estimator, rather than a name."""
    return callable(value) or hasattr(value, "predict")


def _names_fitted_with(function: OwnPredictor, otherwise: list[str]) -> list[str]:
    return list(function.feature_names_in_) if hasattr(function, "feature_names_in_") else otherwise


@saved_part
@dataclass(frozen=True)
class TrustedFunction:
    """It takes a frame of these `columns` or, if it was given one with this `layout`, an array."""

    columns: list[str]
    layout: ArrayLayout | None = None
    pools: list[Pool] = field(default_factory=list)
    fingerprint: Fingerprint | None = None
    stored: np.ndarray | None = None
    function: OwnPredictor | None = field(default=None, metadata=NOT_SAVED)

    @classmethod
    def of(cls, function: OwnPredictor, columns: list[str], layout: ArrayLayout | None) -> Self:
        """An estimator that was fitted to a frame gets the columns of that frame, and any other these `columns`."""
        return cls(columns if layout else _names_fitted_with(function, columns), layout, function=function)

    @property
    def code(self) -> OwnPredictor | None:
        return self.function

    def _ask(self, rows: pd.DataFrame, layout: ArrayLayout | None) -> np.ndarray:
        if self.function is None:
            raise InputError("This model needs your own trusted model. Pass it again, as trusted=.")
        predict = self.function.predict if hasattr(self.function, "predict") else self.function
        return np.asarray(predict(layout.restored(rows.to_numpy()) if layout else rows))

    def predict(self, inputs: Inputs) -> np.ndarray:
        # Format 1 has no fingerprint, and does not say whether the function was given arrays.
        layout = self.layout if self.fingerprint else inputs.table.layout
        return inputs.codes(
            self._ask(inputs.own_columns(self.columns, self.pools), layout), "the trusted model's output"
        )

    def predict_with_probabilities(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray | None]:
        estimator, predictions = self.function, self.predict(inputs)
        if estimator is None or not (hasattr(estimator, "predict_proba") and hasattr(estimator, "classes_")):
            return predictions, None
        rows = inputs.own_columns(self.columns, self.pools)
        found = estimator.predict_proba(self.layout.restored(rows.to_numpy()) if self.layout else rows)
        return predictions, in_columns_of(inputs, found, list(estimator.classes_))

    def describe(self, inputs: Inputs) -> str:
        named = self.function if hasattr(self.function, "__name__") else type(self.function)
        return f"your own {named.__name__}"  # type: ignore[union-attr]

    def _fingerprint(self, classes: Classes | Values) -> Fingerprint:
        rows = made_up_rows(self.pools, ROWS_FOR_LABELS)
        return Fingerprint.of(self.function, lambda: classes.find(self._ask(rows, self.layout).ravel()))

    def sealed(self, inputs: Inputs) -> Self:
        rows = inputs.own_columns(self.columns)
        require_row_by_row(lambda part: inputs.classes.find(self._ask(part, self.layout).ravel()), rows, "trusted")
        model = replace(self, pools=pools_of(rows, inputs.features, inputs.encoding.kinds))
        return replace(model, fingerprint=model._fingerprint(inputs.classes), stored=estimator_bytes(self.function))

    def with_own(self, own: OwnPredictor, classes: Classes | Values, encoding: Encoding) -> Self:
        if self.fingerprint is None:
            return replace(self, function=own, columns=_names_fitted_with(own, self.columns))
        model = replace(self, function=own)
        self.fingerprint.require_same(model._fingerprint(classes), "trusted")
        return model
