"""The relaxed label problem at one `gamma`: its objective, and a spectral proximal gradient solver.

    penalty(theta(delta)) + consistency * mean loss(delta, theta(delta)) + (gamma / n) * distance(delta, recorded)

Rows of `delta` lie on the simplex, or are free in regression. Gradients here are multiplied by `n`, which makes them
comparable with `gamma`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtrust.bilevel import Fit, Solver
from jtrust.debugging.postconditions import Postcondition
from jtrust.debugging.sensitivity import Terms, sensitivity
from jtrust.debugging.training import Pipeline, refit
from jtrust.models.learner import Array

LINE_SEARCH_MEMORY = 8


class LabelProblem(NamedTuple):
    """`consistency` is 1 for DUTI and 0 for the slides' objective. Only `movable` rows may leave their label."""

    pipeline: Pipeline
    postcondition: Postcondition
    consistency: Any
    movable: Array
    solver: Solver


class Point(NamedTuple):
    """The smooth part of the objective at `delta`."""

    delta: Array
    value: Array
    gradient: Array
    fit: Fit
    solve_residual: Array
    status: Array


def evaluate(problem: LabelProblem, delta: Array, start: Fit) -> Point:
    pipeline = problem.pipeline._replace(targets=delta)
    fit = refit(pipeline, start, problem.solver)
    found = sensitivity(pipeline, problem.postcondition, Terms(consistency=problem.consistency), fit, problem.solver)
    return Point(delta, found.value, found.in_targets, fit, found.solve_residual, found.status)


def moved_mass(pipeline: Pipeline, delta: jax.Array) -> jax.Array:
    """Each row's distance from its recorded label: the mass moved off it, or the size of the offset."""
    distance = jnp.sum(jnp.abs(delta - pipeline.targets), axis=1)
    return distance if pipeline.learner.regression else distance / 2


def objective(pipeline: Pipeline, point: Point, gamma: Any) -> jax.Array:
    return point.value + gamma * jnp.mean(moved_mass(pipeline, point.delta))


def pull(pipeline: Pipeline, gradient: jax.Array) -> jax.Array:
    """For each row, the `gamma` below which this gradient moves it off its recorded label."""
    if pipeline.learner.regression:
        return jnp.abs(gradient[:, 0])
    best_other = jnp.min(jnp.where(pipeline.targets > 0, jnp.inf, gradient), axis=1)
    return jnp.sum(pipeline.targets * gradient, axis=1) - best_other


def project_to_simplex(rows: jax.Array) -> jax.Array:
    """Michelot's projection. It needs no sort, which would dominate a step on many short rows."""
    rows = rows - jnp.max(rows, axis=1, keepdims=True)

    def raise_threshold(_: Any, threshold: jax.Array) -> jax.Array:
        above = (rows > threshold).astype(rows.dtype)
        return (jnp.sum(rows * above, axis=1, keepdims=True) - 1) / jnp.sum(above, axis=1, keepdims=True)

    threshold = jax.lax.fori_loop(1, rows.shape[1], raise_threshold, -jnp.ones_like(rows[:, :1]))
    return jnp.maximum(rows - threshold, 0)


def _proximal_step(problem: LabelProblem, point: Point, gamma: jax.Array, step: jax.Array) -> jax.Array:
    recorded = problem.pipeline.targets
    trial = point.delta - step * point.gradient
    if problem.pipeline.learner.regression:
        moved = trial - jnp.clip(trial - recorded, -step * gamma, step * gamma)
        moved = jnp.where(jnp.abs(trial - recorded) <= step * gamma, recorded, moved)
    else:
        moved = project_to_simplex(trial + step * gamma * recorded)
    return jnp.where(problem.movable[:, None], moved, recorded)


class Descent(NamedTuple):
    """`proposal` is the next `delta` to evaluate. `residual` is the root mean square proximal step per moved row."""

    point: Point
    proposal: Array
    step: Array
    recent: Array
    residual: Array
    evaluations: Array
    status: Array


@jax.jit
def _advance(problem: LabelProblem, gamma: jax.Array, state: Descent, trial: Point) -> Descent:
    """Accept or reject the evaluated proposal, and make the next."""
    pipeline, here, starting = problem.pipeline, state.point, state.evaluations < 0
    unit = jnp.std(pipeline.targets) if pipeline.learner.regression else 1.0
    natural_step = unit / gamma
    change, value = trial.delta - here.delta, objective(pipeline, trial, gamma)
    length, curvature = jnp.sum(change**2), jnp.sum(change * (trial.gradient - here.gradient))
    wanted = 1e-4 * length / (state.step * len(change))
    accepted = starting | ((trial.status == 0) & (value <= jnp.max(state.recent) - wanted))
    spectral = jnp.where(curvature > 0, length / curvature, 4 * state.step)
    step = jnp.where(accepted, spectral, jnp.clip(spectral, state.step / 100, state.step / 2))
    # Each solve starts afresh. A spectral step carried over from a converged solve can be tiny, and stall the path.
    step = jnp.where(starting, natural_step, jnp.minimum(step, 1e3 * natural_step))
    point = jax.tree.map(lambda new, old: jnp.where(accepted, new, old), trial, here)
    recent = jnp.where(accepted, jnp.roll(state.recent, 1).at[0].set(value), state.recent)

    proposal, probe = (_proximal_step(problem, point, gamma, size) for size in (step, natural_step))
    moved_rows = jnp.sum((moved_mass(pipeline, point.delta) > 0).astype(value.dtype))
    residual = jnp.sqrt(jnp.sum((probe - point.delta) ** 2) / jnp.maximum(moved_rows, 1)) / unit
    return Descent(point, proposal, step, recent, residual, state.evaluations + 1, trial.status)


def repeat_while(condition: Callable[[Any], Any], step: Callable[[Any], Any], state: Any) -> Any:
    """`lax.while_loop` under a transformation. Otherwise a Python loop, so that the fit inside compiles only once."""
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(state)):
        return jax.lax.while_loop(condition, step, state)
    while condition(state):
        state = step(state)
    return state


@jax.jit
def _unfinished(state: Descent, tolerance: Any, max_steps: Any) -> jax.Array:
    return (state.residual > tolerance) & (state.evaluations < max_steps) & (state.status == 0)


def solve_relaxation(problem: LabelProblem, start: Point, gamma: jax.Array, tolerance: Any, max_steps: Any) -> Descent:
    recent = np.full(LINE_SEARCH_MEMORY, -np.inf, start.value.dtype)
    before = Descent(start, start.delta, gamma, recent, gamma, np.int32(-1), start.status)
    return repeat_while(
        lambda state: _unfinished(state, tolerance, max_steps),
        lambda state: _advance(problem, gamma, state, evaluate(problem, state.proposal, state.point.fit)),
        _advance(problem, gamma, before, start),
    )
