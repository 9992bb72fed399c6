"""The relaxed label problem at one `gamma`: its objective, and a spectral proximal gradient solver.

    penalty(theta(delta)) + consistency * mean loss(delta, theta(delta)) + (gamma / n) * distance(delta, recorded)

Rows of `delta` lie on the simplex, or are free in regression. Gradients here are multiplied by `n`, which makes them
comparable with `gamma`.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jtrust.bilevel import Fit, Solver, hypergradient
from jtrust.bilevel.problem import PyTree
from jtrust.debugging.postconditions import Postcondition
from jtrust.debugging.training import TRAINING, Pipeline, mean_loss, refit
from jtrust.models import Model

LINE_SEARCH_MEMORY = 8


class LabelProblem(NamedTuple):
    """`consistency` is 1 for DUTI and 0 for the slides' objective. Only `movable` rows may leave their label."""

    pipeline: Pipeline
    postcondition: Postcondition
    consistency: Any
    movable: jax.Array
    solver: Solver


class Point(NamedTuple):
    """The smooth part of the objective at `delta`."""

    delta: jax.Array
    value: jax.Array
    gradient: jax.Array
    fit: Fit
    solve_residual: jax.Array
    status: jax.Array


@jax.jit
def evaluate(problem: LabelProblem, delta: jax.Array, start: Fit) -> Point:
    def outer(theta: PyTree, pipeline: Pipeline) -> jax.Array:
        penalty = problem.postcondition.penalty(Model(pipeline.learner, theta))
        return penalty + problem.consistency * mean_loss(theta, pipeline)

    pipeline = problem.pipeline._replace(targets=delta)
    fit = refit(pipeline, start, problem.solver)
    value, gradient, residual, status = hypergradient(TRAINING, outer, pipeline, fit, problem.solver)
    return Point(delta, value, len(delta) * gradient.targets, fit, residual, status)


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
    point: Point
    step: jax.Array
    recent: jax.Array
    residual: jax.Array
    evaluations: jax.Array
    status: jax.Array


def solve_relaxation(problem: LabelProblem, start: Point, gamma: jax.Array, tolerance: Any, max_steps: Any) -> Descent:
    """Descend from `start` until `residual`, the root mean square proximal step of the moving rows, is `tolerance`."""
    pipeline = problem.pipeline
    unit = jnp.std(pipeline.targets) if pipeline.learner.regression else 1.0
    # Each solve starts from this step. A spectral step carried over from a converged solve can be tiny, and stall it.
    natural_step = unit / gamma

    def stationarity(point: Point) -> jax.Array:
        change = _proximal_step(problem, point, gamma, natural_step) - point.delta
        active = jnp.sum((moved_mass(pipeline, point.delta) > 0).astype(change.dtype))
        return jnp.sqrt(jnp.sum(change**2) / jnp.maximum(active, 1)) / unit

    def unfinished(state: Descent) -> jax.Array:
        return (state.residual > tolerance) & (state.evaluations < max_steps) & (state.status == 0)

    def advance(state: Descent) -> Descent:
        here = state.point
        trial = evaluate(problem, _proximal_step(problem, here, gamma, state.step), here.fit)
        change = trial.delta - here.delta
        length, curvature = jnp.sum(change**2), jnp.sum(change * (trial.gradient - here.gradient))
        value = objective(pipeline, trial, gamma)
        wanted = 1e-4 * length / (state.step * len(change))
        accepted = (trial.status == 0) & (value <= jnp.max(state.recent) - wanted)
        spectral = jnp.where(curvature > 0, length / curvature, 4 * state.step)
        step = jnp.where(accepted, spectral, jnp.clip(spectral, state.step / 100, state.step / 2))
        point = jax.tree.map(lambda new, old: jnp.where(accepted, new, old), trial, here)
        recent = jnp.where(accepted, jnp.roll(state.recent, 1).at[0].set(value), state.recent)
        step = jnp.minimum(step, 1e3 * natural_step)
        return Descent(point, step, recent, stationarity(point), state.evaluations + 1, trial.status)

    recent = jnp.full(LINE_SEARCH_MEMORY, objective(pipeline, start, gamma))
    first = Descent(start, natural_step, recent, stationarity(start), jnp.int32(0), start.status)
    return jax.lax.while_loop(unfinished, advance, first)
