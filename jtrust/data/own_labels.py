"""Classes as the user's own code would hold them."""

import numpy as np
import pandas as pd

from jtrust.data.labels import Classes
from jtrust.data.own_columns import typed_like_pandas


def own_labels(classes: Classes, from_text: bool) -> np.ndarray:
    """One value for each of the `classes`. Those `from_text` files get the type that `pandas.read_csv` would give."""
    names = pd.Series(classes.names)
    if from_text:
        typed = typed_like_pandas(names)
        # Not codes such as 01, which would lose a digit.
        if typed.dtype.kind in "bif" and (classes.find(typed) == np.arange(len(names))).all():
            return typed.to_numpy()
    return names.astype(str).to_numpy() if names.dtype == object else names.to_numpy()


def labels_to_fit(classes: Classes, from_text: bool) -> np.ndarray:
    """As `own_labels`, but with fractions as text, since scikit-learn would take them for regression."""
    if classes.numbered and set(classes.names) <= set(classes.numbered):
        # The table holds the numbers, so those are what a `class_weight` goes by.
        return np.array([classes.numbered.index(name) for name in classes.names])
    names = own_labels(classes, from_text)
    has_fractions = names.dtype.kind == "f" and (names % 1 != 0).any()
    return np.array(classes.names, str) if has_fractions else names
