"""An outside model, known only by its output."""

from dataclasses import dataclass

import numpy as np

from jtrust.api.subsumption.inputs import Inputs
from jtrust.data.labels import Classes
from jtrust.errors import require
from jtrust.parts import saved_part

# Stands in for 0, which no shift could overrule.
SMALLEST_PROBABILITY = 1e-12
# Probabilities are often saved with two decimals.
SUM_TOLERANCE = 0.02


def log_probabilities(probabilities: np.ndarray, origin: str) -> np.ndarray:
    """Finite logits from `probabilities`, which `origin` names if they are none."""
    valid = (probabilities >= 0).all() and np.allclose(probabilities.sum(axis=1), 1, atol=SUM_TOLERANCE)
    require(valid, f"{origin} must hold probabilities that sum to 1 in every row.")
    return np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))


@saved_part
@dataclass(frozen=True)
class Probabilities:
    """Read from the table, where a class's column is named by `prefix` and the class."""

    prefix: str

    def columns(self, classes: Classes) -> list[str]:
        return [f"{self.prefix}{name}" for name in classes.names]

    def logits(self, inputs: Inputs) -> np.ndarray:
        columns = self.columns(inputs.required_classes("model=probabilities"))
        return log_probabilities(np.column_stack([inputs.table.numbers(name) for name in columns]), str(columns))
