"""The names that the numerical code gives to its arguments, and the one conversion that they all share."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jtrust.xla import avoid_faulty_fusion

# All the numerical code imports this module.
avoid_faulty_fusion()

# Any nesting of tuples, lists, dicts and records with arrays at its leaves. Python has no type for that.
PyTree = Any
# Records hold NumPy arrays on the host and JAX arrays under `jit`.
Array = jax.Array | np.ndarray
# A Python number, or an array or tracer that stands for one.
Scalar = float | Array
Count = int | Array


def as_floats(values: Array) -> Array:
    """`values` in float32 or float64, since whole numbers overflow and truncate whatever is cast to their type."""
    if isinstance(values, jax.Array | np.ndarray) and values.dtype in (np.float32, np.float64):
        return values
    return jnp.asarray(values, float)
