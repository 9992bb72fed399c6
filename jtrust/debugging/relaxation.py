"""The relaxed label problem at one `gamma`: its objective, and a spectral proximal gradient solver.

    penalty(theta(delta)) + consistency * mean loss(delta, theta(delta)) + (gamma / n) * distance(delta, recorded)

Rows of `delta` lie on the simplex, or are free in regression. Gradients here are multiplied by `n`, which makes them
comparable with `gamma`.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtrust.arrays import Array, Count, PyTree, Scalar
from jtrust.bilevel import Fit, is_usable
from jtrust.debugging.postconditions import Postcondition
from jtrust.debugging.sensitivity import Terms, sensitivity
from jtrust.models import Learner, Model
from jtrust.outer.variables import Labels
from jtrust.training.changing_closures import unseen_if_traced
from jtrust.training.fit import Method, refit
from jtrust.training.loops import repeat_while, whole_on_accelerators
from jtrust.training.pipeline import Pipeline, training_objective
from jtrust.training.unrolled import Unrolled

# A step must improve on the worst of this many recent values, since spectral steps do not descend every time.
LINE_SEARCH_MEMORY = 8
# Armijo's rule: it must do so by this share of the decrease that its length promises.
SUFFICIENT_DECREASE = 1e-4
# Where the curvature is not positive there is no spectral step, and the last one grows by this factor.
STEP_GROWTH = 4
# A rejected step shrinks by a factor between these.
LEAST_SHRINKAGE = 2
MOST_SHRINKAGE = 100
# In natural steps. Nearly flat directions would otherwise give steps that take many trials to shrink.
LONGEST_STEP = 1e3

LABELS = Labels()


class LabelProblem(NamedTuple):
    """`consistency` is 1 for DUTI and 0 for the slides' objective. Only `movable` rows may leave their label."""

    pipeline: Pipeline
    postcondition: Postcondition
    consistency: Scalar
    movable: Array
    solver: Method


class Point(NamedTuple):
    """The smooth part of the objective at `delta`."""

    delta: Array
    value: jax.Array
    gradient: jax.Array
    fit: Fit
    solve_residual: jax.Array
    status: jax.Array


def _objectives(records: tuple[Learner, Postcondition], pipeline: Pipeline, theta: PyTree) -> tuple[jax.Array, ...]:
    learner, postcondition = records
    return training_objective(theta, pipeline._replace(learner=learner)), postcondition.penalty(Model(learner, theta))


def evaluate(problem: LabelProblem, delta: Array, start: Fit) -> Point:
    """Retrain `problem` on the labels `delta`, beginning at `start`, and take the objective's value and gradient.

    Both can be differentiated in turn, also in what the learner and the postcondition close over.
    """
    pipeline = LABELS.enter(problem.pipeline, delta)
    records = (pipeline.learner, problem.postcondition)
    learner, postcondition = unseen_if_traced(records, _objectives, pipeline, start.theta)
    pipeline = pipeline._replace(learner=learner)
    # Unrolling trains on its way to the gradient.
    fit = start if isinstance(problem.solver, Unrolled) else refit(pipeline, start, problem.solver)
    found = sensitivity(pipeline, postcondition, Terms(consistency=problem.consistency), fit, problem.solver)
    return Point(delta, found.value, found.in_targets, found.fit, found.solve_residual, found.status)


def objective(pipeline: Pipeline, point: Point, gamma: Scalar) -> jax.Array:
    """The whole objective at `point`, with `gamma` times its distance from the labels recorded in `pipeline`."""
    return point.value + gamma * jnp.mean(LABELS.distance(pipeline, point.delta))


def pull(pipeline: Pipeline, gradient: Array) -> jax.Array:
    """For each row, the `gamma` below which this gradient moves it off its recorded label."""
    if pipeline.learner.regression:
        return jnp.abs(gradient[:, 0])
    best_other = jnp.min(jnp.where(pipeline.targets > 0, jnp.inf, gradient), axis=1)
    return jnp.sum(pipeline.targets * gradient, axis=1) - best_other


def _proximal_step(problem: LabelProblem, point: Point, gamma: jax.Array, step: Scalar) -> jax.Array:
    moved = LABELS.project(problem.pipeline, point.delta - step * point.gradient, step * gamma)
    return jnp.where(problem.movable[:, None], moved, problem.pipeline.targets)


class Descent(NamedTuple):
    """`proposal` is the next `delta` to evaluate. `residual` is the root mean square proximal step per moved row."""

    point: Point
    proposal: Array
    step: Array
    recent: Array
    residual: Array
    evaluations: Array | np.int32
    status: jax.Array


@jax.jit
def _advance(problem: LabelProblem, gamma: jax.Array, state: Descent, trial: Point) -> Descent:
    """Accept or reject the evaluated proposal, and make the next."""
    pipeline = problem.pipeline
    starting = state.evaluations < 0
    unit = LABELS.unit(pipeline)
    natural_step = unit / gamma

    change = trial.delta - state.point.delta
    squared_length = jnp.sum(change**2)
    value = objective(pipeline, trial, gamma)
    wanted = SUFFICIENT_DECREASE * squared_length / (state.step * len(change))
    improved = is_usable(trial.status) & (value <= jnp.max(state.recent) - wanted)
    accepted = starting | improved
    point = jax.tree.map(lambda new, old: jnp.where(accepted, new, old), trial, state.point)
    recent = jnp.where(accepted, jnp.roll(state.recent, 1).at[0].set(value), state.recent)

    curvature = jnp.sum(change * (trial.gradient - state.point.gradient))
    spectral = jnp.where(curvature > 0, squared_length / curvature, STEP_GROWTH * state.step)
    shrunk = jnp.clip(spectral, state.step / MOST_SHRINKAGE, state.step / LEAST_SHRINKAGE)
    step = jnp.minimum(jnp.where(accepted, spectral, shrunk), LONGEST_STEP * natural_step)
    # Each solve starts afresh. A spectral step carried over from a converged solve can be tiny, and stall the path.
    step = jnp.where(starting, natural_step, step)

    proposal = _proximal_step(problem, point, gamma, step)
    probe = _proximal_step(problem, point, gamma, natural_step)
    moved_rows = jnp.sum((LABELS.distance(pipeline, point.delta) > 0).astype(value.dtype))
    residual = jnp.sqrt(jnp.sum((probe - point.delta) ** 2) / jnp.maximum(moved_rows, 1)) / unit
    return Descent(point, proposal, step, recent, residual, state.evaluations + 1, trial.status)


@jax.jit
def _unfinished(state: Descent, tolerance: Scalar, max_steps: Count) -> jax.Array:
    return jnp.asarray(state.residual > tolerance) & (state.evaluations < max_steps) & is_usable(state.status)


@whole_on_accelerators
def solve_relaxation(
    problem: LabelProblem, start: Point, gamma: jax.Array, tolerance: Scalar, max_steps: Count
) -> Descent:
    """Descend on `problem` at `gamma` from `start`, to a residual of `tolerance` or for `max_steps` evaluations."""
    recent = np.full(LINE_SEARCH_MEMORY, -np.inf, start.value.dtype)
    # The step and the residual are placeholders of the right type, which the first advance replaces.
    before = Descent(
        start, start.delta, step=gamma, recent=recent, residual=gamma, evaluations=np.int32(-1), status=start.status
    )
    return repeat_while(
        lambda state: _unfinished(state, tolerance, max_steps),
        lambda state: _advance(problem, gamma, state, evaluate(problem, state.proposal, state.point.fit)),
        _advance(problem, gamma, before, start),
    )
