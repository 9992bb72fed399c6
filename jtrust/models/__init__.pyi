from .kernel import kernel_basis, kernel_features, kernel_logistic, kernel_ridge
from .learner import Learner, Model, cross_entropy, damped, squared_error
from .linear import logistic, ridge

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
