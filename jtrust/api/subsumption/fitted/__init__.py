"""Complex models as they are saved and as they predict. `models` trains them; nothing here imports that, or JAX."""

from typing import Protocol

import numpy as np

# Importing a part is what lets a saved model hold it.
from jtrust.api.subsumption.fitted import embeddings, estimator, network, probabilities, trees
from jtrust.api.subsumption.inputs import Inputs

__all__ = ["FittedModel", "embeddings", "estimator", "network", "probabilities", "trees"]


class FittedModel(Protocol):
    """To be saved, it is a dataclass marked as a `saved_part`."""

    def logits(self, inputs: Inputs) -> np.ndarray:
        """Log probabilities up to a constant per row, of shape `(rows, classes)`; or one column of values."""
