"""Ordinary retraining with an exact check, for the searches that run on the host."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtrust.arrays import Array, PyTree
from jtrust.bilevel import Fit, Hypergradient
from jtrust.debugging.postconditions import Postcondition
from jtrust.debugging.sensitivity import Terms, sensitivity
from jtrust.models import Model
from jtrust.outer.variables import RowWeights
from jtrust.training.convergence import require_fit
from jtrust.training.fit import Method, refit, untrained
from jtrust.training.hardware import on_accelerator
from jtrust.training.pipeline import Pipeline, training_outputs
from jtrust.training.smoothness import probed


class Check(NamedTuple):
    """One retraining: its `fit`, the postcondition's `excess` and `penalty`, and the training rows' `outputs`."""

    fit: Fit
    excess: np.ndarray
    penalty: float
    outputs: jax.Array

    @property
    def holds(self) -> bool:
        return bool(np.all(self.excess <= 0))


@jax.jit
def _inspect(pipeline: Pipeline, postcondition: Postcondition, theta: PyTree) -> tuple[jax.Array, ...]:
    model = Model(pipeline.learner, theta)
    return postcondition.excess(model), postcondition.penalty(model), training_outputs(theta, pipeline)


class Retrainer:
    """Convex learners start from the last solution. Others start from `init`, as the user's own training would."""

    def __init__(self, pipeline: Pipeline, postcondition: Postcondition, solver: Method) -> None:
        if on_accelerator():
            pipeline, postcondition = jax.device_put((pipeline, postcondition))
        self.pipeline, self.postcondition, self.solver = pipeline, postcondition, solver
        self.start = untrained(pipeline, solver)
        self.recorded = self.check()

    @property
    def size(self) -> int:
        """Rows times parameters, as a measure of what one retraining costs."""
        return len(self.pipeline.targets) * sum(leaf.size for leaf in jax.tree.leaves(self.start.theta))

    def changed(self, targets: Array | None = None, lam: float | None = None, weights: Array | None = None) -> Pipeline:
        """The pipeline with other `targets`, another `lam`, or other row `weights` of about 1."""
        pipeline, dtype = self.pipeline, self.pipeline.lam.dtype
        if targets is not None:
            pipeline = pipeline._replace(targets=np.asarray(targets, dtype))
        if lam is not None:
            pipeline = pipeline._replace(lam=np.asarray(lam, dtype))
        if weights is not None:
            pipeline = RowWeights().enter(pipeline, np.asarray(weights, dtype))
        return pipeline

    def smoothness(self) -> Hypergradient:
        """The penalty's gradient in the row weights, with a residual and a status from retraining beside it."""
        found = sensitivity(self.pipeline, self.postcondition, Terms(), self.recorded.fit, self.solver)
        exact = Hypergradient(found.value, found.in_weights, found.solve_residual, found.status)

        def penalty_at(weights: jax.Array) -> jax.Array:
            return jnp.asarray(self.check(weights=weights).penalty, weights.dtype)

        return probed(exact, penalty_at, RowWeights().recorded(self.pipeline))

    def check(self, targets: Array | None = None, lam: float | None = None, weights: Array | None = None) -> Check:
        """Train on `targets` at `lam` with `weights`, by default the recorded ones, and check the postcondition.

        Raises:
            NotConvergedError: if the fit stopped above its tolerance.
        """
        return next(self.checks([self.changed(targets, lam, weights)]))

    def checks(self, pipelines: Iterable[Pipeline]) -> Iterator[Check]:
        """`check` for each of the `changed` `pipelines`. All are queued on the device, which is awaited only once."""
        fits, measures, outputs, start = [], [], [], self.start
        for pipeline in pipelines:
            fits.append(refit(pipeline, start, self.solver))
            start = fits[-1] if pipeline.learner.convex else start
            excess, penalty, own_outputs = _inspect(pipeline, self.postcondition, fits[-1].theta)
            measures.append((fits[-1].converged, excess, penalty))
            outputs.append(own_outputs)
        for fit, (converged, excess, penalty), own_outputs in zip(fits, jax.device_get(measures), outputs, strict=True):
            if not converged:
                require_fit(self.pipeline, fit)
            if self.pipeline.learner.convex:
                self.start = fit
            yield Check(fit, excess, float(penalty), own_outputs)
