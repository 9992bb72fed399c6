"""A trained network, as it is saved and as it predicts."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import DTypeLike

from jtrust.api.subsumption.fingerprint import Fingerprint, made_up_matrix
from jtrust.api.subsumption.fitted.embeddings import Embedding
from jtrust.api.subsumption.inputs import Inputs
from jtrust.data.blocks import slices
from jtrust.data.encoding import Encoding
from jtrust.data.labels import Classes
from jtrust.data.layout import ArrayLayout
from jtrust.data.values import Values
from jtrust.errors import require
from jtrust.models.layers import NUMPY_ACTIVATIONS, dense_layers
from jtrust.parts import NOT_SAVED, saved_part

if TYPE_CHECKING:
    import flax.linen as nn

    from jtrust.arrays import PyTree

# The activations of so many rows stay in the cache.
BLOCK_ROWS = 1024


@saved_part
@dataclass(frozen=True)
class Layers:
    """The arguments of jtrust's own `MLP`."""

    classes: int
    hidden: list[int]
    activation: str = "tanh"
    dropout: float = 0.0


@saved_part
@dataclass(frozen=True)
class FittedNetwork:
    """Either jtrust's MLP, with its `layers`, or a user's own `module`, with its `fingerprint`.

    Attributes:
        embedding: what the encoded rows pass through first.
        width: the encoded rows are padded with zeros to this many columns.
        params: the weights.
        state: the module's other collections, such as BatchNorm's statistics.
        layout: if set, the module gets the user's array as it came, in place of encoded rows.
        offset: in regression, the network predicts `(value - offset) / unit`.
        unit: see `offset`.
    """

    layers: Layers | None
    embedding: Embedding
    width: int
    params: PyTree = None
    state: PyTree = field(default_factory=dict)
    layout: ArrayLayout | None = None
    fingerprint: Fingerprint | None = None
    module: nn.Module | None = field(default=None, metadata=NOT_SAVED)
    offset: float = 0.0
    unit: float = 1.0
    # A module is code, which is never saved.
    stored = None

    @property
    def code(self) -> nn.Module | None:
        return self.module

    def rows(self, inputs: Inputs, dtype: DTypeLike) -> np.ndarray:
        """What the recipe takes for these `inputs`."""
        if self.layout is None:
            x = inputs.matrix(dtype=dtype)
            return x if x.shape[1] == self.width else np.pad(x, ((0, 0), (0, self.width - x.shape[1])))
        given = inputs.table.layout or self.layout
        require(
            list(given.shape) == list(self.layout.shape),
            f"The model takes rows of shape {tuple(self.layout.shape)}, not {tuple(given.shape)}.",
        )
        columns = [inputs.table.find(name) for name in inputs.features]
        return inputs.table.frame.loc[inputs.features.index, columns].to_numpy(dtype)

    @property
    def dtype(self) -> np.dtype:
        """Of its weights, and of the rows that it was certified on."""
        if self.layers:
            return self.params["weights_0"].dtype
        import jax

        return jax.tree.leaves(self.params)[0].dtype

    def _logits(self, x: np.ndarray) -> np.ndarray:
        # NumPy is quicker for our own layers, with nothing to import or compile, and it works after a fork.
        if self.layers is None:
            from jtrust.api.subsumption.models.network_outputs import logits_on_the_device

            return logits_on_the_device(self, x)
        activate = NUMPY_ACTIVATIONS[self.layers.activation]
        # In float32, the rounding of a row's products would depend on which rows come with it.
        params = {name: values.astype(np.float64) for name, values in self.params.items()}
        blocks = (self.embedding.embed(self.embedding.constants, x[rows]) for rows in slices(len(x), BLOCK_ROWS))
        # The caller refuses rows whose logits are not finite.
        with np.errstate(over="ignore", invalid="ignore"):
            return np.concatenate([dense_layers(params, block, activate, self.layers.classes) for block in blocks])

    def in_units(self, outputs: np.ndarray) -> np.ndarray:
        """The network's own `outputs` as logits or values."""
        return self.offset + self.unit * outputs.astype(np.float64)

    def logits(self, inputs: Inputs) -> np.ndarray:
        return self.in_units(self._logits(self.rows(inputs, self.dtype)))

    def _fingerprint(self) -> Fingerprint:
        x = made_up_matrix(self.width).astype(self.dtype)
        # Whole numbers may be token ids or unsigned pixels, which cannot be negative.
        whole = self.layout is not None and np.dtype(self.layout.dtype).kind != "f"
        return Fingerprint.of(self.module, lambda: self._logits(np.abs(x) if whole else x))

    def sealed(self, inputs: Inputs) -> Self:
        return self if self.layers else replace(self, fingerprint=self._fingerprint())

    def with_own(self, own: nn.Module, classes: Classes | Values, encoding: Encoding) -> Self:
        require(self.layers is None, "This model holds its whole network, so it takes no other. Leave out model=.")
        model = replace(self, module=own)
        if self.fingerprint:
            self.fingerprint.require_same(model._fingerprint(), "model")
        return model
