"""Models as pure functions. The flax modules are in `jtrust.models.networks`, which is slower to import."""

from jtrust.models.kernel import kernel_basis, kernel_features, kernel_logistic, kernel_ridge
from jtrust.models.learner import Learner, Model, cross_entropy, damped, squared_error
from jtrust.models.linear import logistic, ridge

__all__ = [
    "Learner",
    "Model",
    "cross_entropy",
    "damped",
    "kernel_basis",
    "kernel_features",
    "kernel_logistic",
    "kernel_ridge",
    "logistic",
    "ridge",
    "squared_error",
]
