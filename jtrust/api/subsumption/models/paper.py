"""`model=paper`."""

from dataclasses import dataclass
from typing import ClassVar

from jtrust.api import checks
from jtrust.api.subsumption.fitted.network import Layers
from jtrust.api.subsumption.models.network import (
    NetworkKind,
    activation_option,
    dropout_option,
    hidden_option,
    learning_rate_option,
    weight_decay_option,
)


@dataclass(frozen=True)
class Paper(NetworkKind):
    """The subsumption paper's network for COMPAS, on standardised and one-hot columns, without early stopping."""

    early_stopping: ClassVar[bool] = False

    hidden: tuple[int, ...] = hidden_option((150,))
    activation: str = activation_option("tanh")
    dropout: float = dropout_option(0.5)
    learning_rate: float = learning_rate_option(0.03)
    weight_decay: float = weight_decay_option(0.0)

    def architecture(self, classes: int) -> Layers:
        return Layers(classes, list(checks.layer_widths("model.hidden", self.hidden)), self.activation, self.dropout)
