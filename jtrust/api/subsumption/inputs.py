"""Rows in each form that some model needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from jtrust.data.encoding import Encoding
from jtrust.data.labels import Classes, Label, label_column
from jtrust.data.own_columns import own_columns
from jtrust.data.pools import Pool
from jtrust.data.table import Table
from jtrust.data.values import Values
from jtrust.errors import InputError


class Inputs(NamedTuple):
    """`features` holds the parsed columns of the rows concerned, under their row numbers in `table`.

    In regression, `classes` is a `Values`. `table_weights` has one for each row of `table`, if the user gave any.
    """

    table: Table
    features: pd.DataFrame
    encoding: Encoding
    classes: Classes | Values
    table_weights: np.ndarray | None = None

    @property
    def tolerance(self) -> float | None:
        """How far a right value may be from its label; `None` for classes."""
        return self.classes.tolerance if isinstance(self.classes, Values) else None

    @property
    def regression(self) -> bool:
        return self.tolerance is not None

    @property
    def weights(self) -> np.ndarray:
        """How much each of the rows counts in training and in choosing: 1 on average."""
        return np.ones(len(self.features)) if self.table_weights is None else self.table_weights[self.features.index]

    def required_classes(self, needed_by: str) -> Classes:
        """The classes, for the option `needed_by` that does not suit regression."""
        if isinstance(self.classes, Values):
            raise InputError(f"{needed_by} needs classes, not regression.")
        return self.classes

    def targets(self, labels: np.ndarray) -> np.ndarray:
        """`labels` as learners take them: one-hot rows, or one column of values."""
        return labels[:, None] if self.regression else np.eye(len(self.classes))[labels]

    def matrix(self, scale: bool = True, dtype: DTypeLike = np.float64) -> np.ndarray:
        """The encoded rows, with numbers standardised if `scale`."""
        return self.encoding.encode(self.features, scale, dtype)

    def own_columns(self, names: list[str] | None = None, pools: Sequence[Pool] = ()) -> pd.DataFrame:
        """The rows in the columns `names`, by default the features, typed as the training table's `pools` are."""
        return own_columns(self.table, self.features, self.encoding.kinds, names or list(self.features), pools)

    def take(self, rows: np.ndarray) -> "Inputs":
        """Some of the rows. `table` stays whole."""
        return self._replace(features=self.features.iloc[rows])

    def codes(self, predictions: Label, origin: str) -> np.ndarray:
        """The class numbers or values of a column, or of one label per row. `origin` names them in messages."""
        return self.classes.codes(label_column(self.table, predictions, origin))
