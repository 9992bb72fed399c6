"""All that the default ranking is given."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

# Closed-form views hold out a tenth of the rows at a time, and the others several of these folds together.
FOLDS = 10
# From here on, fewer views rank about as well as all do.
ROWS_OF_A_LONG_TABLE = 30_000


class Evidence(NamedTuple):
    """The arrays cover the training rows, and after them the trusted items from outside the table.

    Attributes:
        x: encoded columns, with numbers standardised. There may be none.
        deviations: for each column of `x` that is a number, its standard deviation in the user's units; else 0.
        is_text: marks the columns of `x` that are reduced text.
        grams: the n-grams of that text, with rows of length 1 for each kind of n-gram.
        labels: recorded class numbers or values, and then those of the outside items.
        rows: how many are training rows.
        classes: how many there are, or 0 for regression.
        item_at: where each trusted item is in these arrays.
        item_labels: their right labels.
        folds: from `assign_folds`.
        own_views: the user's out-of-sample logits or, for regression, predictions.
        is_long: whether the whole table has `ROWS_OF_A_LONG_TABLE`. A part of it is treated as the whole is.
    """

    x: np.ndarray
    deviations: np.ndarray
    is_text: np.ndarray
    grams: csr_array | None
    labels: np.ndarray
    rows: int
    classes: int
    item_at: np.ndarray
    item_labels: np.ndarray
    folds: np.ndarray
    own_views: tuple[np.ndarray, ...] = ()
    is_long: bool = False

    @property
    def recorded(self) -> np.ndarray:
        return self.labels[: self.rows]

    @property
    def checked(self) -> np.ndarray:
        """Marks the items that are training rows."""
        return self.item_at < self.rows

    def part(self, rows: np.ndarray, outside: np.ndarray) -> "Evidence":
        """Only these training `rows` and these `outside` items, both as ascending places in the arrays."""
        kept = np.append(rows, outside)
        is_kept = np.isin(self.item_at, kept)
        return self._replace(
            x=self.x[kept],
            grams=None if self.grams is None else self.grams[kept],
            labels=self.labels[kept],
            rows=len(rows),
            item_at=np.searchsorted(kept, self.item_at[is_kept]),
            item_labels=self.item_labels[is_kept],
            folds=self.folds[kept],
            own_views=tuple(view[kept] for view in self.own_views),
        )

    def plain_columns(self) -> np.ndarray:
        """`x` without the text."""
        return self.x[:, ~self.is_text] if self.is_text.any() else self.x


def assign_folds(units: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """A fold for each row. Rows of one unit share theirs, so that no copy vouches for another's label.

    Args:
        units: equal for rows that belong together.
        labels: classes or values, which are spread evenly over the folds.
        seed: breaks ties.
    """
    _, first_rows, codes = np.unique(units, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(first_rows))
    by_label = shuffled[np.argsort(labels[first_rows][shuffled], kind="stable")]
    return (np.argsort(by_label) % FOLDS)[codes]
