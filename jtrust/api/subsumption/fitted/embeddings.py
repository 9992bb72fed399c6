"""Fixed maps from encoded rows to a network's input."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from jtrust.models.layers import unchanged, with_bins
from jtrust.parts import saved_part

if TYPE_CHECKING:
    from jtrust.arrays import Array, PyTree


class Embedding(Protocol):
    """Its `constants` can be padded with zeros, to no effect."""

    @property
    def constants(self) -> dict[str, np.ndarray]: ...

    @property
    def embed(self) -> "Callable[[PyTree, PyTree], PyTree]":
        """The same function for every instance, so that they share a compiled program."""


@saved_part
@dataclass(frozen=True)
class NoEmbedding:
    constants: dict[str, np.ndarray] = field(default_factory=dict)
    embed = staticmethod(unchanged)


@saved_part
@dataclass(frozen=True)
class Bins:
    constants: dict[str, np.ndarray]
    embed = staticmethod(with_bins)


@saved_part
@dataclass(frozen=True)
class Landmarks:
    """`constants` are the fields of a `KernelBasis`."""

    constants: dict[str, np.ndarray]

    @staticmethod
    def embed(constants: "PyTree", x: "Array") -> "Array":
        from scipy.spatial.distance import cdist

        rows = x[:, : constants["landmarks"].shape[1]]
        if isinstance(rows, np.ndarray):
            squares = cdist(rows, constants["landmarks"], "sqeuclidean")
            return np.exp(-squares / (2 * constants["sigma"] ** 2)) @ constants["whitening"]
        from jtrust.models.kernel import KernelBasis, kernel_features

        return kernel_features(KernelBasis(**constants), rows)
