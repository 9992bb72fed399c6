"""What a trusted model must do."""

from typing import Protocol, runtime_checkable

import numpy as np

from jtrust.api.subsumption.inputs import Inputs


class TrustedModel(Protocol):
    """It is saved with the new model, so it is a `saved_part`."""

    def predict(self, inputs: Inputs) -> np.ndarray:
        """The class number or value of each row."""

    def describe(self, inputs: Inputs) -> str:
        """The model in the user's own columns and labels."""


@runtime_checkable
class HasProbabilities(Protocol):
    """A trusted model that may say how sure it is, which the new model can build on."""

    def predict_with_probabilities(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray | None]:
        """What `predict` gives, and `(rows, classes)` probabilities or `None` if it has none after all."""
