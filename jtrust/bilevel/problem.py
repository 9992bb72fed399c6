"""What the solvers need to know about a problem, when they stop, and how they report it."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jax.tree_util import Partial

PyTree = Any


class Status(IntEnum):
    OK = 0
    FIT_NOT_CONVERGED = 1
    SOLVE_NOT_CONVERGED = 2


class InnerProblem(NamedTuple):
    """`argmin_theta objective(theta, params)`.

    `preconditioner(theta, params)` returns a `Partial` that multiplies a pytree shaped like `theta` by a positive
    definite estimate of the inverse Hessian. It affects speed and the norm of the residuals, never the solution.
    """

    objective: Callable[[PyTree, PyTree], jax.Array]
    preconditioner: Callable[[PyTree, PyTree], Partial]


class Solver(NamedTuple):
    """Stopping rules. Tolerances are relative; `None` means 1e-9 in float64 and 2e-4 in float32."""

    fit_tolerance: Any = None
    fit_steps: int = 500
    solve_tolerance: Any = None
    solve_steps: int = 2000


def tolerance_for(requested: float | None, dtype: Any) -> Any:
    if requested is not None:
        return requested
    return 1e-9 if dtype == jnp.float64 else 2e-4


def on_vectors(function: Callable[[PyTree], PyTree], like: PyTree) -> Callable[[jax.Array], jax.Array]:
    """The same map, between flat vectors."""
    unravel = ravel_pytree(like)[1]
    return lambda vector: ravel_pytree(function(unravel(vector)))[0]


def inner(left: jax.Array, right: jax.Array) -> jax.Array:
    # Not a matrix product, which accelerators may round.
    return jnp.sum(left * right)
