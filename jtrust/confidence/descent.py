"""The ranking's small fits run on the host, since tracing and compiling them would take longer than solving them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize

# The curvature changes on the way, so it is measured again after so many steps.
STEPS_PER_ROUND, MOST_ROUNDS = 20, 50

Map = Callable[[np.ndarray], np.ndarray]
# From a point to the value and the gradient there.
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Scaling(NamedTuple):
    """A linear map `S` and its transpose, where `S S'` is about the inverse Hessian."""

    of_step: Map
    of_gradient: Map


class Minimum(NamedTuple):
    point: np.ndarray
    value: float
    converged: bool


class _Round:
    """L-BFGS from `origin`, in coordinates in which the objective is about equally curved in every direction."""

    def __init__(self, objective: Objective, origin: np.ndarray, scaling: Scaling, tolerance: float) -> None:
        self.objective, self.origin, self.scaling, self.tolerance = objective, origin, scaling, tolerance
        self.reached: Minimum | None = None

    def _point(self, step: np.ndarray) -> np.ndarray:
        return self.origin + self.scaling.of_step(step.reshape(self.origin.shape))

    def _evaluate(self, step: np.ndarray) -> tuple[float, np.ndarray]:
        point = self._point(step)
        value, gradient = self.objective(point)
        slope = self.scaling.of_gradient(gradient).ravel()
        if slope @ slope <= self.tolerance**2 * (1 + abs(value)):
            self.reached = Minimum(point, value, converged=True)
        return value, slope

    def _stop_once_reached(self, intermediate_result: OptimizeResult) -> None:
        if self.reached:
            raise StopIteration

    def run(self) -> Minimum:
        options = {"maxiter": STEPS_PER_ROUND, "maxcor": STEPS_PER_ROUND, "ftol": 0, "gtol": 0}
        start = np.zeros(self.origin.size)
        last = minimize(
            self._evaluate, start, jac=True, method="L-BFGS-B", callback=self._stop_once_reached, options=options
        )
        return self.reached or Minimum(self._point(last.x), float(last.fun), converged=False)


def descend(
    objective: Objective, start: np.ndarray, scaling_at: Callable[[np.ndarray], Scaling], tolerance: float
) -> Minimum:
    """A minimum of a smooth function, whose values are in nats.

    Args:
        objective: the function.
        start: an array of any shape.
        scaling_at: its curvature near a point.
        tolerance: a Newton step from the result would gain at most about half its square, as a share of the value.
    """
    found = Minimum(start, np.inf, converged=False)
    for _ in range(MOST_ROUNDS):
        before, found = found, _Round(objective, found.point, scaling_at(found.point), tolerance).run()
        if found.converged or not found.value < before.value:
            break
    return found
