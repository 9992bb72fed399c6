"""The arithmetic of the built-in networks. It trains on JAX's arrays, and predicts on NumPy's without loading JAX."""

import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

import numpy as np

if TYPE_CHECKING:
    import jax

Matrix = TypeVar("Matrix", np.ndarray, "jax.Array")

# In standard deviations. An outlier beyond this would swamp the first layer.
LARGEST_INPUT = 5


def _gelu(x: np.ndarray) -> np.ndarray:
    """In the approximation that flax uses."""
    return x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))


NUMPY_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": _gelu,
}


def dense_layers(
    params: Mapping[str, Matrix],
    x: Matrix,
    activate: Callable[[Matrix], Matrix],
    classes: int,
    multiply: Callable[[Matrix, Matrix], Matrix] = operator.matmul,
) -> Matrix:
    """The outputs of an `MLP`.

    Activations are (units, rows). Under `vmap` over the weights, the first layers of all members are then one wide
    product with the shared batch, and nothing needs transposing, forwards or backwards.

    Args:
        params: `weights_0`, and `weights_i` and `bias_i` for each later layer.
        x: the rows.
        activate: applied between the layers.
        classes: if there are two, they share one logit.
        multiply: the matrix product of the later layers.
    """
    arrays = x.__array_namespace__()
    # The first bias is the weight of a constant input, so its gradient comes with the product.
    units = params["weights_0"] @ arrays.pad(x.T, ((1, 0), (0, 0)), constant_values=1)
    for at in range(1, len(params) // 2 + 1):
        units = multiply(params[f"weights_{at}"], activate(units)) + params[f"bias_{at}"]
    return arrays.pad(units.T, ((0, 0), (1, 0))) if classes == 2 else units.T


def unchanged(constants: object, x: Matrix) -> Matrix:
    """The embedding that leaves `x` as it is, and needs no `constants`."""
    return x


def clipped(x: Matrix) -> Matrix:
    """Standardised columns `x`, without their outliers."""
    return x.clip(-LARGEST_INPUT, LARGEST_INPUT)


def with_bins(constants: Mapping[str, Matrix], x: Matrix) -> Matrix:
    """`x` and a piecewise-linear embedding of its numeric columns: one ramp for each bin.

    `constants` come from `fit_bins`. A ramp is `clip((x[column] - start) * slope, 0, 1)`, less its `centre`.
    """
    ramps = ((x[:, constants["column"]] - constants["start"]) * constants["slope"]).clip(0, 1)
    centred = (ramps - constants["centre"]) * constants["scale"]
    return x.__array_namespace__().concat([clipped(x), centred], axis=1)
