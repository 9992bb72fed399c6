"""Ordinary training as a differentiable function, `theta(delta, lam)`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from jtrust.bilevel import Fit, InnerProblem, Solver, cold_start, implicit_solution, minimise
from jtrust.bilevel.linear_solve import dense_preconditioner, no_preconditioner
from jtrust.bilevel.problem import PyTree
from jtrust.models import Learner, Model
from jtrust.models.learner import Array

# Learners without a preconditioner get their whole Hessian while rows * parameters^2 stays below this.
DENSE_HESSIAN_MULTIPLICATIONS = 2e8


class Pipeline(NamedTuple):
    """Everything that determines the trained model.

    `weights` are the rows' shares of the loss, normally `1 / n`. `stored` comes from `stored_features`, and may end
    in padding rows, which lets it be split evenly over devices.
    """

    learner: Learner
    stored: Array
    targets: Array
    lam: Array
    weights: Array

    @property
    def features(self) -> jax.Array:
        return self.stored.T if self.learner.by_column else self.stored


@jax.jit
def stored_features(learner: Learner, x: Any) -> jax.Array:
    return learner.features(x).T if learner.by_column else learner.features(x)


def make_pipeline(learner: Learner, x: Any, targets: Any, lam: Any, weights: Any = None) -> Pipeline:
    """`targets` is `(n, classes)` with rows on the simplex, or `(n, 1)` for regression."""
    stored = stored_features(learner, jnp.asarray(x))
    weights = jnp.ones(len(targets)) if weights is None else weights
    targets, lam, weights = (jnp.asarray(value, stored.dtype) for value in (targets, lam, weights))
    return Pipeline(learner, stored, targets, lam, weights / len(targets))


def training_outputs(theta: PyTree, pipeline: Pipeline) -> jax.Array:
    with jax.default_matmul_precision("highest"):
        return pipeline.learner.apply(theta, pipeline.features)[: len(pipeline.targets)]


def mean_loss(theta: PyTree, pipeline: Pipeline) -> jax.Array:
    return jnp.sum(pipeline.weights * pipeline.learner.loss(training_outputs(theta, pipeline), pipeline.targets))


def training_objective(theta: PyTree, pipeline: Pipeline) -> jax.Array:
    learner = pipeline.learner
    objective = mean_loss(theta, pipeline) + pipeline.lam * learner.penalty(theta)
    return objective if learner.proximal is None else objective + learner.proximal(theta)


def training_preconditioner(theta: PyTree, pipeline: Pipeline) -> Partial:
    if pipeline.learner.preconditioner is not None:
        with jax.default_matmul_precision("highest"):
            return pipeline.learner.preconditioner(theta, pipeline.features, pipeline.weights, pipeline.lam)
    parameters = sum(leaf.size for leaf in jax.tree.leaves(theta))
    if len(pipeline.targets) * parameters**2 > DENSE_HESSIAN_MULTIPLICATIONS:
        return no_preconditioner()
    return dense_preconditioner(lambda point: training_objective(point, pipeline), theta)


TRAINING = InnerProblem(training_objective, training_preconditioner)


@jax.jit
def untrained(pipeline: Pipeline) -> Fit:
    theta = pipeline.learner.init(pipeline.features, pipeline.targets)
    return cold_start(TRAINING, pipeline, jax.tree.map(lambda leaf: jnp.asarray(leaf, pipeline.lam.dtype), theta))


@jax.jit
def refit(pipeline: Pipeline, start: Fit, solver: Solver) -> Fit:
    return minimise(TRAINING, pipeline, start, solver)


class Trained(NamedTuple):
    model: Model
    residual: Array
    converged: Array

    @property
    def theta(self) -> PyTree:
        return self.model.theta


@jax.jit
def train(learner: Learner, x: Any, delta: Any, lam: Any, weights: Any = None, solver: Solver | None = None) -> Trained:
    """`argmin_theta (1/n) sum_i weights_i loss(x_i, delta_i, theta) + lam * penalty(theta)`.

    Works under `jit`, `vmap`, `grad`, `jvp` and `hessian`, in `x`, `delta`, `lam` and `weights`. If the fit or a
    linear solve does not converge, the derivatives are NaN.

    >>> from jtrust.models import ridge
    >>> x, y = jnp.array([[-1.0], [1.0]]), jnp.array([[-1.0], [1.0]])
    >>> slope = lambda lam: train(ridge(), x, y, lam).theta["weights"][0, 0]  # 1 / (1 + lam)
    >>> [round(float(value), 3) for value in jax.value_and_grad(slope)(1.0)]
    [0.5, -0.25]
    """
    solver = solver or Solver()
    pipeline = make_pipeline(learner, x, delta, lam, weights)
    fixed, solver = jax.lax.stop_gradient((pipeline, solver))
    fit = refit(fixed, untrained(fixed), solver)
    return Trained(Model(learner, implicit_solution(TRAINING, pipeline, fit, solver)), fit.residual, fit.converged)
