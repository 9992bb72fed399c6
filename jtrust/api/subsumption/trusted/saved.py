"""`trusted_model=PATH`: an earlier upgrade, which is saved whole inside the next."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from jtrust.api.subsumption.inputs import Inputs
from jtrust.data.labels import Classes
from jtrust.data.table import Table
from jtrust.data.values import Values
from jtrust.parts import saved_part


class EarlierModel(Protocol):
    """The part of a `SubsumingModel` that is needed here."""

    @property
    def classes(self) -> Classes | Values: ...

    def read(self, data: Table) -> Inputs: ...

    def answers(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray | None]: ...


@saved_part
@dataclass(frozen=True)
class TrustedSaved:
    model: EarlierModel

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.predict_with_probabilities(inputs)[0]

    def predict_with_probabilities(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray | None]:
        classes = self.model.classes
        predictions, probabilities = self.model.answers(self.model.read(inputs.table))
        codes = inputs.codes(classes.decode(predictions), "trusted_model")
        if isinstance(classes, Values) or probabilities is None:
            return codes, None
        return codes, in_columns_of(inputs, probabilities, classes.names)

    def describe(self, inputs: Inputs) -> str:
        return "an earlier upgrade, which is saved inside this one"


def in_columns_of(inputs: Inputs, probabilities: np.ndarray, names: list) -> np.ndarray:
    """`probabilities` of the classes `names`, with a column for each class of `inputs` instead."""
    return probabilities @ (inputs.classes.find(names)[:, None] == np.arange(len(inputs.classes)))
