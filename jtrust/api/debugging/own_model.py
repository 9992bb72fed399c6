"""What `model=` may be."""

from typing import Protocol, Self, TypeGuard

import numpy as np
import pandas as pd

from jtrust.api.debugging.learners.own import FlaxModule, is_own_model
from jtrust.errors import require
from jtrust.models import Learner


class Estimator(Protocol):
    """A scikit-learn classifier, regressor or pipeline."""

    def get_params(self) -> dict[str, object]: ...

    def fit(self, rows: pd.DataFrame | np.ndarray, labels: np.ndarray, /) -> Self: ...

    def predict(self, rows: pd.DataFrame | np.ndarray, /) -> np.ndarray: ...


ViewModel = Estimator | FlaxModule


def is_estimator(model: object) -> TypeGuard[Estimator]:
    """Not by `isinstance`, which from Python 3.12 on misses the methods that a wrapper passes through."""
    return all(hasattr(model, name) or hasattr(type(model), name) for name in ("get_params", "fit", "predict"))


def check_model(option: str, model: object) -> None:
    """Refuses a `model`, given as `option`, that cannot be trained afresh for each fold."""
    require(not isinstance(model, type), f"{option} must be an object, such as RandomForestClassifier(), not a class.")
    if not is_estimator(model):
        require(
            is_own_model(model) and not isinstance(model, Learner),
            f"{option} must be a scikit-learn classifier or regressor, or a flax module, not {model!r}.",
        )
        return
    from sklearn.frozen import FrozenEstimator

    require(
        not any(isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in _parts(model)),
        f"{option} is frozen, so it cannot be fitted without the rows that it judges. If it never saw them, give its "
        "output as probabilities.",
    )


def _parts(model: Estimator) -> list[object]:
    return [model, *model.get_params().values()]


def predicts_values(model: ViewModel | None) -> bool | None:
    """Whether `model` is a regressor. Only an estimator says so: for anything else, `None`."""
    if not is_estimator(model):
        return None
    from sklearn.base import is_regressor

    return is_regressor(model)
