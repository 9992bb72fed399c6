"""`subsume` as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from jtrust.api.subsume import ALPHAS, subsume
from jtrust.errors import NotCertifiedError, NotConvergedError


class SubsumingClassifier(ClassifierMixin, BaseEstimator):
    """The options are those of `jtrust.subsume`. No rows are spent on a test set.

    Data frames may have text, category and date columns. `clone` would unfit a trusted estimator: pass its `predict`
    method, or wrap it in `sklearn.frozen.FrozenEstimator`.

    Attributes:
        model_: the `SubsumingModel`, with its `certificate` and `save`.
        frontier_: every candidate's scores.
    """

    def __init__(
        self,
        max_gain_b: float | None = None,
        level: float = 0.95,
        trusted: Any = "stump",
        trusted_column: str | None = None,
        trusted_rule: str | None = None,
        model: Any = "tabular",
        method: str = "auto",
        alphas: Sequence[float] = ALPHAS,
        standalone: bool = False,
        epochs: int | None = None,
        batch_size: int = 256,
        precision: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.max_gain_b = max_gain_b
        self.level = level
        self.trusted = trusted
        self.trusted_column = trusted_column
        self.trusted_rule = trusted_rule
        self.model = model
        self.method = method
        self.alphas = alphas
        self.standalone = standalone
        self.epochs = epochs
        self.batch_size = batch_size
        self.precision = precision
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=3 if reset else 1)

    def fit(self, X: Any, y: Any) -> "SubsumingClassifier":
        validate_data(self, y=y)
        X, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        check_classification_targets(y)
        options = self.get_params(deep=False)
        state = options.pop("random_state")
        seed = state if isinstance(state, int) else int(check_random_state(state).randint(2**31 - 1))
        # Under `auto`, only the chosen model is wanted here, and one shifted network gives it.
        options["method"] = "shift" if self.method == "auto" and not self.standalone else self.method
        result = subsume(X, y, seeds=[seed], test_fraction=0, progress=False, **options)
        if result.model is None:
            raise (NotCertifiedError if result.status == NotCertifiedError.status else NotConvergedError)(
                result.answer[0]
            )
        self.model_, self.frontier_ = result.model, result.frontier
        self.classes_ = np.unique(y)
        self._columns = self.model_.classes.find(self.classes_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        probabilities = self.model_.predict_proba(self._checked(X, reset=False))
        # Spellings that were merged into one class share its probability.
        return probabilities[:, self._columns] / np.bincount(self._columns)[self._columns]

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X) * np.bincount(self._columns)[self._columns]
        return self.classes_[probabilities.argmax(axis=1)]
