"""The inner solver: inexact Newton steps that reuse one preconditioner for as long as it works."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jax.tree_util import Partial

from jtrust.bilevel.linear_solve import conjugate_gradient
from jtrust.bilevel.problem import InnerProblem, PyTree, Solver, inner, on_vectors, tolerance_for

CG_STEPS_PER_NEWTON_STEP = 200
# A preconditioner is renewed once the CG steps that it failed to save have cost about as much as a new one.
FRESH_CG_STEPS, MOST_WEAR = 3, 50
MAX_HALVINGS = 40


class Fit(NamedTuple):
    """A solution, and the warm start for a nearby problem.

    `residual` is the preconditioned gradient norm over the root of the objective, so it has no units.
    """

    theta: PyTree
    residual: jax.Array
    steps: jax.Array
    converged: jax.Array
    preconditioner: Partial
    wear: jax.Array


def cold_start(problem: InnerProblem, params: PyTree, theta: PyTree) -> Fit:
    shapes = jax.eval_shape(problem.preconditioner, theta, params)
    blank = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
    dtype = ravel_pytree(theta)[0].dtype
    return Fit(theta, jnp.asarray(jnp.inf, dtype), jnp.int32(0), jnp.bool_(False), blank, jnp.int32(MOST_WEAR))


def minimise(problem: InnerProblem, params: PyTree, start: Fit, solver: Solver) -> Fit:
    """Find a stationary point. Not differentiable: see `implicit_solution`."""
    flat, unravel = ravel_pytree(start.theta)
    tolerance = tolerance_for(solver.fit_tolerance, flat.dtype)
    eps = jnp.finfo(flat.dtype).eps

    def objective(vector: jax.Array) -> jax.Array:
        return problem.objective(unravel(vector), params)

    def step(state: tuple[Fit, jax.Array]) -> tuple[Fit, jax.Array]:
        fit, _ = state
        stale = fit.wear >= MOST_WEAR
        preconditioner = jax.lax.cond(
            stale, lambda: problem.preconditioner(fit.theta, params), lambda: fit.preconditioner
        )
        precondition = on_vectors(preconditioner, fit.theta)
        point = ravel_pytree(fit.theta)[0]
        (value, gradient), linearised = jax.linearize(jax.value_and_grad(objective), point)
        downhill = -precondition(gradient)
        norm = jnp.sqrt(jnp.abs(inner(gradient, downhill)))
        scale = jnp.sqrt(jnp.abs(value) + eps)
        residual = norm / scale
        converged = residual <= tolerance
        moving = ~converged & jnp.isfinite(residual) & (fit.steps < solver.fit_steps)

        target = jnp.maximum(norm * jnp.clip(residual, 1e-4, 0.1), 0.3 * tolerance * scale)
        limit = jnp.where(moving, CG_STEPS_PER_NEWTON_STEP, 0)
        newton = conjugate_gradient(lambda vector: linearised(vector)[1], precondition, -gradient, target, limit)
        direction = jnp.where(jnp.any(newton.solution != 0), newton.solution, downhill)
        slope = inner(gradient, direction)
        # A short Newton step that follows good progress needs no line search, which costs a pass over the rows.
        surely_fine = newton.positive & (-slope < 1e-4 * scale**2) & ((residual < fit.residual / 2) | (fit.steps == 0))

        def backtrack(search: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            length = 0.5 ** search[0].astype(flat.dtype)
            # The slack lets the last steps through, whose gain is below rounding error.
            enough = objective(point + length * direction) <= value + 1e-4 * length * slope + 64 * eps * scale**2
            return search[0] + jnp.where(enough, 0, 1).astype(jnp.int32), enough

        halvings, accepted = jax.lax.while_loop(
            lambda search: moving & ~search[1] & (search[0] < MAX_HALVINGS),
            backtrack,
            (jnp.int32(0), moving & surely_fine),
        )
        point = jnp.where(accepted, point + 0.5 ** halvings.astype(flat.dtype) * direction, point)
        wear = jnp.where(stale, 0, fit.wear) + jnp.maximum(newton.steps - FRESH_CG_STEPS, 0)
        wear = jnp.where((halvings > 0) | (residual > 0.3), MOST_WEAR, wear)
        steps = fit.steps + accepted.astype(jnp.int32)
        return Fit(unravel(point), residual, steps, converged, preconditioner, wear), accepted

    return jax.lax.while_loop(lambda state: state[1], step, (start._replace(steps=jnp.int32(0)), jnp.bool_(True)))[0]
