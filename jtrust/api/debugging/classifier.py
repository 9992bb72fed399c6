"""`debug_labels` inside a scikit-learn classifier."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, _safe_indexing, check_random_state, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from jtrust.api.checks import LARGEST_COUNT
from jtrust.api.debugging.debug_labels import debug_labels
from jtrust.api.estimators import fit_weighted, seeded_clone, takes_weights
from jtrust.data.cells import name_key, name_keys
from jtrust.data.review_files import Reviews
from jtrust.errors import require

Rows: TypeAlias = pd.DataFrame | ArrayLike
# An estimator that takes no weights is given the rows that weigh this much.
LEAST_KEPT_WEIGHT = 0.5


def _has(method: str) -> Callable[["LabelCleaningClassifier"], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


def _as_rows(X: Rows) -> Rows:
    """A bare list of texts, as a vectoriser takes, is a table of one column."""
    is_bare = not hasattr(X, "toarray") and np.ndim(X) == 1
    return pd.DataFrame({"text": np.asarray(X)}) if is_bare else X


def _in_own_values(labels: pd.Series, given: np.ndarray) -> np.ndarray:
    """`labels` in the type and spelling of those `given`."""
    own = {name_key(value): value for value in np.unique(given)}
    values = [own.get(key, label) for key, label in zip(name_keys(labels), labels, strict=True)]
    # A class that only the trusted items have may be a longer word.
    return np.array(values, str if given.dtype.kind == "U" else given.dtype)


class LabelCleaningClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Fits a clone of `estimator` to the labels and weights that `jtrust.debug_labels` recommends.

    Only `fit` cleans labels, so cross-validation scores it on untouched test rows.

    Args:
        estimator: any classifier or pipeline. If it takes no `sample_weight`, rows of low weight are left out.
        random_state: sets the folds and samples, and any `random_state` that `estimator` leaves unset.
        options: more options for `debug_labels`, such as `{"ignore": ["id"]}`.

    Attributes:
        estimator_: the fitted clone.
        result_: that of `debug_labels`, with `suspects`, `training` and `save`. A pickle keeps only its
            labels, suggestions and weights by row number.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        random_state: int | np.random.RandomState | None = 0,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.random_state = random_state
        self.options = options

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "result_" in state:
            state["result_"] = self.result_.without_own_columns()
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def fit(
        self,
        X: Rows,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        trusted_items: Rows | None = None,
        trusted_label: ArrayLike | str | None = None,
        reviewed: Reviews | None = None,
    ) -> Self:
        """Clean the labels `y` of the rows `X`, and train.

        Args:
            X: the rows.
            y: their recorded labels.
            sample_weight: multiplies the recommended weights.
            trusted_items: rows like `X` whose labels are known to be right. They guide the cleaning.
            trusted_label: those labels.
            reviewed: verdicts on rows of `X`, as for `debug_labels`.
        """
        validate_data(self, X, y, skip_check_array=True)
        X, y = indexable(X, column_or_1d(y, warn=True))
        check_classification_targets(y)
        state = self.random_state
        seed = state if isinstance(state, int) else int(check_random_state(state).randint(LARGEST_COUNT))
        options: dict[str, Any] = {"repair": False, "progress": False, "seed": seed, **(self.options or {})}
        items = None if trusted_items is None else _as_rows(trusted_items)
        self.result_ = debug_labels(_as_rows(X), y, items, trusted_label, reviewed=reviewed, **options)

        training = self.result_.training
        labels, weights = _in_own_values(training["label"], np.asarray(y)), training["weight"].to_numpy()
        fresh = seeded_clone(self.estimator, seed)
        if takes_weights(fresh):
            own_weights = 1 if sample_weight is None else np.asarray(sample_weight)
            self.estimator_ = fit_weighted(fresh, X, labels, weights * own_weights)
        else:
            require(sample_weight is None, f"{type(fresh).__name__} takes no sample_weight.")
            kept = np.flatnonzero(weights >= LEAST_KEPT_WEIGHT)
            self.estimator_ = fresh.fit(_safe_indexing(X, kept), labels[kept])
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """One label for each row of `X`."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @available_if(_has("predict_proba"))
    def predict_proba(self, X: Rows) -> np.ndarray:
        """For each row of `X`, one column for each of `classes_`."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @available_if(_has("decision_function"))
    def decision_function(self, X: Rows) -> np.ndarray:
        """The estimator's own scores for the rows `X`."""
        check_is_fitted(self)
        return self.estimator_.decision_function(X)
