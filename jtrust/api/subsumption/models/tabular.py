"""`model=tabular`, the default."""

from dataclasses import dataclass

import numpy as np

from jtrust.api import checks
from jtrust.api.subsumption.fitted.embeddings import Bins
from jtrust.api.subsumption.fitted.network import Layers
from jtrust.api.subsumption.models.network import (
    NetworkKind,
    activation_option,
    dropout_option,
    hidden_option,
    learning_rate_option,
    weight_decay_option,
)
from jtrust.api.subsumption.models.protocol import Member
from jtrust.api.subsumption.models.trees import are_affordable, tree_member
from jtrust.api.subsumption.splits import Split
from jtrust.models.bins import fit_bins
from jtrust.options import option

# Keeps the first layer small where there are hundreds of numeric columns.
MOST_CUTS_IN_ALL = 512
# Bins go where the labels change. For that, values are divided into so many classes.
VALUE_RANGES = 8


@dataclass(frozen=True)
class Tabular(NetworkKind):
    """An MLP on piecewise-linear embeddings of the numeric columns, with early stopping, and boosted trees."""

    hidden: tuple[int, ...] = hidden_option((64,))
    activation: str = activation_option("relu")
    dropout: float = dropout_option(0.2)
    cuts: int = option(32, "the most bin edges in one numeric column", checks.at_least(0))
    learning_rate: float = learning_rate_option(0.01)
    weight_decay: float = weight_decay_option(0.3)
    trees: bool = option(True, "blend it with boosted trees before a shift, where they suit the table", checks.switch)

    def architecture(self, classes: int) -> Layers:
        return Layers(classes, list(checks.layer_widths("model.hidden", self.hidden)), self.activation, self.dropout)

    def embedding(self, split: Split, dtype: type) -> Bins:
        rows, numeric = split.rows["train"], split.inputs.encoding.is_number()
        cuts = min(self.cuts, MOST_CUTS_IN_ALL // max(numeric.sum(), 1))
        x = split.inputs.take(rows).matrix(dtype=dtype)
        labels, classes = split.labels[rows], len(split.inputs.classes)
        if split.inputs.regression:
            edges = np.quantile(labels, np.arange(1, VALUE_RANGES) / VALUE_RANGES)
            labels, classes = np.searchsorted(edges, labels), VALUE_RANGES
        return Bins(fit_bins(x, labels, classes, numeric, cuts))

    def companions(self, split: Split) -> list[Member]:
        return [tree_member(split)] if self.trees and are_affordable(split) else []
