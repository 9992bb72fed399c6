"""`trusted=linear`: logistic or ridge regression."""

from dataclasses import dataclass

import numpy as np

from jtrust.api.subsumption.inputs import Inputs
from jtrust.parts import saved_part

COLUMNS_NAMED = 3


@saved_part
@dataclass(frozen=True)
class TrustedLinear:
    """One column of `weights` per class, or one in all for two classes."""

    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(cls, inputs: Inputs, labels: np.ndarray) -> "TrustedLinear":
        """With the regularisation weight that leave-one-out error chooses."""
        # Imported here because predicting needs no JAX.
        from jtrust.bilevel import Status
        from jtrust.models import logistic, ridge
        from jtrust.training.convergence import require_converged
        from jtrust.training.fit import train
        from jtrust.training.tuning import choose_hyperparameters

        x, targets = inputs.matrix(), inputs.targets(labels)
        _, lam = choose_hyperparameters(x, targets, inputs.regression, kernel=False, sigma=None, seed=0)
        # A class without rows would get an intercept of minus infinity.
        lacks_a_class = not targets.any(axis=0).all()
        trained = train(ridge() if inputs.regression else logistic(float(lacks_a_class)), x, targets, lam)
        require_converged(Status.OK if trained.converged else Status.FIT_NOT_CONVERGED, trained.residual)
        return cls(np.asarray(trained.theta["weights"]), np.asarray(trained.theta["intercept"]))

    def predict(self, inputs: Inputs) -> np.ndarray:
        scores = inputs.matrix() @ self.weights + self.intercept
        if inputs.regression:
            return scores[:, 0]
        return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)

    def describe(self, inputs: Inputs) -> str:
        strongest = np.argsort(-np.abs(self.weights).max(axis=1))[:COLUMNS_NAMED]
        kind = "ridge" if inputs.regression else "logistic"
        return f"{kind} regression, led by {', '.join(inputs.encoding.outputs()[at] for at in strongest)}"
