"""Derivatives of an argmin, from the KKT condition `grad_theta objective(theta, params) = 0`.

Differentiating the condition gives `H dtheta = -(d grad / d params) dparams`: one solve with the Hessian `H`.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree

from jtrust.bilevel.linear_solve import solve
from jtrust.bilevel.newton import Fit
from jtrust.bilevel.problem import InnerProblem, PyTree, Solver, Status, on_vectors, tolerance_for


def _solve_hessian(
    hessian: Callable[[PyTree], PyTree], rhs: PyTree, fit: Fit, solver: Solver
) -> tuple[PyTree, tuple[jax.Array, jax.Array]]:
    """`H^-1 rhs` with its residual and status. NaN if either solver failed: zeros would read as "no bugs"."""
    vector, unravel = ravel_pytree(rhs)
    tolerance = tolerance_for(solver.solve_tolerance, vector.dtype)
    steps = jnp.where(fit.converged, solver.solve_steps, 0)
    solution, residual = solve(on_vectors(hessian, rhs), on_vectors(fit.preconditioner, rhs), vector, tolerance, steps)
    status = jnp.where(residual <= tolerance, Status.OK, Status.SOLVE_NOT_CONVERGED)
    status = jnp.where(fit.converged, status, Status.FIT_NOT_CONVERGED).astype(jnp.int32)
    return unravel(jnp.where(status == 0, solution, jnp.nan)), (residual, status)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def implicit_solution(problem: InnerProblem, params: PyTree, fit: Fit, solver: Solver) -> PyTree:
    """`fit.theta` as a function of `params`, differentiable in both modes and to any order."""
    return fit.theta


@implicit_solution.defjvp
def _implicit_jvp(problem: InnerProblem, primals: tuple, tangents: tuple) -> tuple[PyTree, PyTree]:
    # Imported here because it is slow to load, and no command needs it.
    from jaxopt.implicit_diff import root_jvp

    params, fit, solver = primals
    theta = implicit_solution(problem, params, fit, solver)
    fit, solver = jax.lax.stop_gradient((fit, solver))

    def differentiable_solve(hessian: Callable[[PyTree], PyTree], rhs: PyTree) -> PyTree:
        return jax.lax.custom_linear_solve(
            hessian, rhs, lambda matvec, b: _solve_hessian(matvec, b, fit, solver)[0], symmetric=True
        )

    return theta, root_jvp(jax.grad(problem.objective), theta, (params,), (tangents[0],), differentiable_solve)


class Hypergradient(NamedTuple):
    value: jax.Array
    gradient: PyTree
    solve_residual: jax.Array
    status: jax.Array


def hypergradient(
    problem: InnerProblem, outer: Callable[[PyTree, PyTree], jax.Array], params: PyTree, fit: Fit, solver: Solver
) -> Hypergradient:
    """The total derivative of `outer(theta(params), params)`.

    This is the transpose of the rule above, applied directly because `jax.grad` cannot return the solve's residual.
    """
    condition = jax.grad(problem.objective)
    value, (in_theta, direct) = jax.value_and_grad(outer, (0, 1), allow_int=True)(fit.theta, params)
    hessian = jax.linearize(lambda theta: condition(theta, params), fit.theta)[1]
    adjoint, (residual, status) = _solve_hessian(hessian, in_theta, fit, solver)
    (through_theta,) = jax.vjp(partial(condition, fit.theta), params)[1](adjoint)
    total = jax.tree.map(lambda a, b: None if a.dtype == jax.dtypes.float0 else a - b, direct, through_theta)
    return Hypergradient(value, total, residual, status)
