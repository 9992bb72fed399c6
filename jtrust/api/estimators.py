"""Seeding and weighting a user's scikit-learn estimator, however deeply its parts are nested."""

from collections.abc import Iterator
from typing import Any

import numpy as np

# scikit-learn is imported only on use, since it is slow to load.
Estimator = Any


def _parts(value: object) -> Iterator[Estimator]:
    """`value` and all that its parameters hold: steps, members, splitters and the candidates of a search."""
    from sklearn.frozen import FrozenEstimator

    if isinstance(value, FrozenEstimator | type):
        return
    if isinstance(value, dict | list | tuple):
        children = value.values() if isinstance(value, dict) else value
    else:
        yield value
        children = value.get_params(deep=False).values() if hasattr(value, "get_params") else ()
    for child in children:
        yield from _parts(child)


def seeded_clone(estimator: Estimator, seed: int) -> Estimator:
    """A clone of `estimator` that takes `seed` wherever the user has set no `random_state`."""
    from sklearn.base import clone

    fresh = clone(estimator)
    for part in _parts(fresh):
        if getattr(part, "random_state", seed) is None:
            part.random_state = seed
    return fresh


def _weight_parameter(estimator: Estimator) -> str | None:
    """The argument of `fit` that weights reach it by without metadata routing, if there is one."""
    from sklearn.utils.validation import has_fit_parameter

    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        inner = _weight_parameter(last)
        return inner and f"{name}__{inner}"
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "scoring") and hasattr(estimator, "error_score")
    if is_search:
        return _weight_parameter(estimator.estimator)
    members = [member for _, member in getattr(estimator, "estimators", []) if member != "drop"]
    if members:
        if (final := getattr(estimator, "final_estimator", None)) is not None:
            members.append(final)
        return "sample_weight" if set(map(_weight_parameter, members)) == {"sample_weight"} else None
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _predictors(estimator: Estimator) -> list[Estimator]:
    return [part for part in _parts(estimator) if hasattr(part, "fit") and hasattr(part, "predict")]


def takes_weights(estimator: Estimator) -> bool:
    """Whether row weights can reach `estimator`, or else every one of the models that it is made of."""
    innermost = [part for part in _predictors(estimator) if len(_predictors(part)) == 1]
    return bool(_weight_parameter(estimator) or (innermost and all(map(_weight_parameter, innermost))))


def fit_weighted(estimator: Estimator, rows: object, labels: np.ndarray, weights: np.ndarray) -> Estimator:
    """Fit `estimator`, a clone that `takes_weights`, to the `labels` of `rows` with these `weights`."""
    from sklearn import config_context, get_config
    from sklearn.base import is_classifier
    from sklearn.metrics import get_scorer
    from sklearn.utils.validation import has_fit_parameter

    parameter = _weight_parameter(estimator)
    if parameter and not get_config()["enable_metadata_routing"]:
        return estimator.fit(rows, labels, **{parameter: weights})
    with config_context(enable_metadata_routing=True):
        for part in _parts(estimator):
            if hasattr(part, "scoring") and hasattr(part, "estimator"):
                # Only a scorer object can ask for the weights. `_parts` comes to it next.
                scoring = part.scoring or ("accuracy" if is_classifier(part) else "r2")
                if isinstance(scoring, list | tuple | set):
                    scoring = {name: name for name in scoring}
                if isinstance(scoring, dict):
                    part.scoring = {name: get_scorer(one) for name, one in scoring.items()}
                else:
                    part.scoring = get_scorer(scoring)
            if hasattr(part, "set_fit_request") and has_fit_parameter(part, "sample_weight"):
                part.set_fit_request(sample_weight=hasattr(part, "predict"))
            if hasattr(part, "set_score_request"):
                part.set_score_request(sample_weight=True)
        return estimator.fit(rows, labels, sample_weight=weights)
