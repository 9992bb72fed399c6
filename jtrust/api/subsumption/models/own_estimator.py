"""`model=estimator`: a user's scikit-learn estimator."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jtrust.api.subsumption.fitted.estimator import Estimator, FittedEstimator
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.models.protocol import ModelKind
from jtrust.data.own_labels import labels_to_fit
from jtrust.data.values import Values
from jtrust.errors import require


@dataclass(frozen=True)
class OwnEstimator(ModelKind):
    """A clone of `estimator` is fitted to each split, on the user's own labels and, if it can take them, columns."""

    estimator: Estimator

    def _clone(self) -> Estimator:
        from sklearn.base import clone

        return clone(self.estimator)

    def is_fitted_already(self) -> bool:
        clone = self._clone()
        return hasattr(clone, "classes_") or hasattr(clone, "n_features_in_")

    def _require_suitable(self, inputs: Inputs) -> None:
        from sklearn.base import is_classifier

        name = type(self.estimator).__name__
        if inputs.regression:
            require(not is_classifier(self.estimator), f"regression=true needs a regressor as model, not {name}.")
        else:
            advice = "A classifier needs predict_proba, and a regressor regression=true."
            require(hasattr(self.estimator, "predict_proba"), f"model={name} cannot be used here. {advice}")

    def _fitted(self, rows: pd.DataFrame | np.ndarray, labels: np.ndarray, inputs: Inputs) -> Estimator:
        estimator = self._clone()
        if inputs.table_weights is None:
            return estimator.fit(rows, labels)
        # A pipeline hands them to its last step only by that step's name.
        prefix = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""
        return estimator.fit(rows, labels, **{f"{prefix}sample_weight": inputs.weights})

    def fit(self, inputs: Inputs, labels: np.ndarray) -> FittedEstimator:
        self._require_suitable(inputs)
        classes, from_text = inputs.classes, inputs.table.is_text_file
        own_labels = labels if isinstance(classes, Values) else labels_to_fit(classes, from_text)[labels]
        rows = inputs.own_columns()
        model = FittedEstimator(encoded=False, layout=inputs.table.layout)
        try:
            return replace(model, estimator=self._fitted(model.as_given(rows), own_labels, inputs))
        except (ValueError, TypeError) as error:
            # scikit-learn's tags do not say which pipelines take words, dates or gaps, so fitting has to show it.
            all_numbers = all(dtype.kind in "biuf" for dtype in rows.dtypes)
            if all_numbers and inputs.features.notna().all(axis=None):
                raise
            try:
                fitted = self._fitted(inputs.matrix(), own_labels, inputs)
            except (ValueError, TypeError):
                raise error from None
        note = f"{type(fitted).__name__} cannot take the columns as they are, so it was given their encoding."
        if note not in inputs.table.notes:
            inputs.table.notes.append(note)
        return FittedEstimator(encoded=True, estimator=fitted)
