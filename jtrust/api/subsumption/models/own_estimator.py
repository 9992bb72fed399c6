"""`model=estimator`: a user's scikit-learn estimator."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jtrust.api.estimators import fit_weighted, seeded_clone, takes_weights
from jtrust.api.subsumption.fitted.estimator import Estimator, FittedEstimator
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.models.protocol import Member, ModelKind, Plan
from jtrust.api.subsumption.splits import Split
from jtrust.data.own_labels import labels_to_fit
from jtrust.data.values import Values
from jtrust.errors import InputError, require
from jtrust.storage.estimators import why_not_storable


@dataclass(frozen=True)
class OwnEstimator(ModelKind):
    """A clone of `estimator` is fitted to each split, on the user's own labels and, if it can take them, columns.

    `must_be_saved` is for the command, which ends before anyone could keep the fitted clone.
    """

    estimator: Estimator
    must_be_saved: bool = False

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
        elif not is_classifier(self.estimator):
            self._require_probabilities(self.estimator)
        if inputs.table_weights is not None:
            require(takes_weights(self.estimator), f"model={name} takes no sample_weight, so leave out weight.")

    def _require_probabilities(self, estimator: Estimator) -> None:
        advice = "A classifier needs predict_proba, and a regressor regression=true."
        require(hasattr(estimator, "predict_proba"), f"model={type(estimator).__name__} cannot be used here. {advice}")

    def _require_savable(self, estimator: Estimator) -> None:
        if self.must_be_saved and not self.is_fitted_already() and (problem := why_not_storable(estimator)):
            raise InputError(
                f"model={type(estimator).__name__} cannot be saved, so the command would lose it once it is fitted. "
                f"{problem} Call jtrust.subsume in Python, and keep result.model.complex.estimator yourself."
            )

    def _fitted(self, rows: pd.DataFrame | np.ndarray, labels: np.ndarray, inputs: Inputs) -> Estimator:
        if inputs.table_weights is None:
            return self._clone().fit(rows, labels)
        return fit_weighted(self._clone(), rows, labels, inputs.weights)

    def members(self, splits: list[Split], plan: Plan) -> Iterator[Iterator[Member]]:
        for split in splits:
            seeded = replace(self, estimator=seeded_clone(self.estimator, split.seed))
            yield from ModelKind.members(seeded, [split], plan)

    def fit(self, inputs: Inputs, labels: np.ndarray) -> FittedEstimator:
        self._require_suitable(inputs)
        self._require_savable(self.estimator)
        model = self._on_own_or_encoded_columns(inputs, labels)
        assert model.estimator is not None
        # Some classifiers, such as a stack, show only once fitted that they have probabilities.
        if not inputs.regression:
            self._require_probabilities(model.estimator)
        self._require_savable(model.estimator)
        return model

    def _on_own_or_encoded_columns(self, inputs: Inputs, labels: np.ndarray) -> FittedEstimator:
        classes, from_text = inputs.classes, inputs.table.is_text_file
        own_labels = labels if isinstance(classes, Values) else labels_to_fit(classes, from_text)[labels]
        rows = inputs.own_columns()
        model = FittedEstimator(encoded=False, layout=inputs.table.layout)
        try:
            return replace(model, estimator=self._fitted(model.as_given(rows), own_labels, inputs))
        except (ValueError, TypeError) as error:
            # scikit-learn's tags do not say which pipelines take words, dates or gaps, so fitting has to show it.
            all_numbers = all(dtype.kind in "biuf" for dtype in rows.dtypes)
            if all_numbers and rows.notna().all(axis=None):
                raise
            try:
                fitted = self._fitted(inputs.matrix(), own_labels, inputs)
            except (ValueError, TypeError):
                raise error from None
        note = f"{type(fitted).__name__} cannot take the columns as they are, so it was given their encoding."
        if note not in inputs.table.notes:
            inputs.table.notes.append(note)
        return FittedEstimator(encoded=True, estimator=fitted)
