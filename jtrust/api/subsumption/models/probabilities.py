"""`model=probabilities`: an outside model, known only by its output."""

from dataclasses import dataclass

import numpy as np

from jtrust.api.subsumption import fitted
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.models.protocol import ModelKind
from jtrust.data.labels import Classes
from jtrust.data.values import Values
from jtrust.errors import InputError
from jtrust.options import Form, option


@dataclass(frozen=True)
class Probabilities(ModelKind):
    """An outside model's probabilities, in one column of the table for each class."""

    prefix: str = option("p_", "a class's column is named by this and the class", form=Form.TEXT)

    def own_columns(self, classes: Classes | Values) -> list[str]:
        if isinstance(classes, Values):
            raise InputError("model=probabilities needs classes, not regression.")
        return fitted.probabilities.Probabilities(self.prefix).columns(classes)

    def is_fitted_already(self) -> bool:
        return True

    def fit(self, inputs: Inputs, labels: np.ndarray) -> fitted.FittedModel:
        return fitted.probabilities.Probabilities(self.prefix)
