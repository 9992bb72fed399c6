"""`model=` a scikit-learn classifier or regressor. Clones of it are cross-fitted."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.special import softmax

from jtrust.api.debugging.data import DebugData, features_of
from jtrust.api.debugging.own_model import Estimator
from jtrust.api.debugging.own_views.given import as_logits
from jtrust.api.estimators import seeded_clone
from jtrust.api.runtime import progress_bar
from jtrust.confidence.evidence import Evidence
from jtrust.data.labels import Classes
from jtrust.data.own_columns import own_columns
from jtrust.data.own_labels import labels_to_fit
from jtrust.errors import InputError, require

# Each clone learns from four fifths of the rows.
FOLDS = 5

Rows: TypeAlias = pd.DataFrame | pd.Series | np.ndarray


def _own_rows(data: DebugData) -> Rows:
    """The training rows and the outside items, in the form that the user gave."""
    names, kinds = list(data.features), data.encoding.kinds
    parts = [own_columns(data.table, data.features, kinds, names)]
    outside = data.items.outside_positions
    if data.trusted is not None and len(outside):
        features = features_of(data.trusted, kinds, data.layout).iloc[outside]
        parts.append(own_columns(data.trusted, features, kinds, names))
    rows = pd.concat(parts, ignore_index=True)
    # Joining categorical columns with different levels loses their type, which some estimators go by.
    rows = rows.astype(dict.fromkeys(parts[0].select_dtypes("category"), "category"))
    return data.table.layout.restored(rows.to_numpy()) if data.table.layout else rows


def _forms(data: DebugData, evidence: Evidence) -> list[Rows]:
    """The rows in each form that an estimator may want, best first. A text vectoriser wants a bare column."""
    own = _own_rows(data)
    is_one_column = isinstance(own, pd.DataFrame) and own.shape[1] == 1
    return [own, pd.DataFrame(own).iloc[:, 0], evidence.x] if is_one_column else [own, evidence.x]


def _probabilities(fitted: Estimator, rows: Rows, classes: Classes) -> np.ndarray:
    """With zeros for the classes that it was not trained on."""
    probabilities = np.zeros((len(rows), len(classes)), np.float32)
    known = classes.find(fitted.classes_)  # type: ignore[attr-defined]
    if hasattr(fitted, "predict_proba"):
        probabilities[:, known] = fitted.predict_proba(rows)
    elif hasattr(fitted, "decision_function"):
        scores = fitted.decision_function(rows)
        probabilities[:, known] = softmax(scores if scores.ndim > 1 else np.outer(scores, [0, 1]), axis=1)
    else:
        probabilities[np.arange(len(rows)), classes.find(fitted.predict(rows))] = 1
    return probabilities


def _held_out(fresh: Estimator, data: DebugData, rows: Rows, labels: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The view of the `held` rows, from `fresh` fitted to the others."""
    if data.classes is None:
        return np.ravel(fresh.fit(rows[~held], labels[~held]).predict(rows[held]))
    if np.ptp(labels[~held]) == 0:
        # Most classifiers refuse a single class.
        return np.zeros((held.sum(), len(data.classes)), np.float32)
    names = labels_to_fit(data.classes, data.table.is_text_file)
    return as_logits(_probabilities(fresh.fit(rows[~held], names[labels[~held]]), rows[held], data.classes))


def estimator_view(
    model: Estimator, data: DebugData, seed: int, progress: bool | None, evidence: Evidence
) -> np.ndarray:
    """Out-of-fold logits or predictions, from the user's own columns or, if `model` refuses those, their encoding.

    Args:
        model: is cloned, and so stays as it is.
        data: the user's tables.
        seed: for the clones.
        progress: the option of that name.
        evidence: the folds and the labels.
    """
    folds, name = evidence.folds % FOLDS, type(model).__name__
    masks = [folds == fold for fold in np.unique(folds)]
    require(len(masks) > 1, "model= needs rows that are independent, but all are copies or in one unit.")

    def cross_fitted(rows: Rows) -> np.ndarray:
        parts = []
        with progress_bar(f"fitting {name}", len(masks), "fold", progress) as bar:
            for held in masks:
                parts.append(_held_out(seeded_clone(model, seed), data, rows, evidence.labels, held))
                bar.update()
        return np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]

    errors = []
    # scikit-learn's tags do not say which pipelines take words, dates or gaps, so fitting has to show it.
    for rows in _forms(data, evidence):
        try:
            view = cross_fitted(rows)
            break
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            errors.append(error)
    else:
        raise InputError(f"model={name} could not be fitted to the feature columns: {errors[0]}") from errors[0]
    if rows is evidence.x:
        data.table.notes.append(f"{name} cannot take the columns as they are, so it was given their encoding.")
    require(np.isfinite(view).all(), f"model={name} predicted NaN or an infinity.")
    return view
