"""The debugger's input as arrays: training rows, trusted items, and the rows that someone has checked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.confidence.evidence import Evidence
from jtrust.data.encoding import Encoding
from jtrust.data.labels import Classes
from jtrust.data.layout import ArrayLayout
from jtrust.data.numbered import without_long_runs
from jtrust.data.review_log import empty_log
from jtrust.data.schema import TEXT, parse_features
from jtrust.data.table import Table
from jtrust.errors import InputError, require

EMBEDDING = "embedding "
# Beyond this, a repair is slow unless the rows are few, and a figure has no colours left.
MANY_CLASSES = 50

# Gives out-of-sample logits or predictions for the training rows, and then for the outside items.
OwnView = Callable[[Evidence], np.ndarray]


class Items(NamedTuple):
    """Trusted items. `rows` holds the training row that an item is, or -1; `texts` its cells in the text columns.

    `positions` holds its row in the table of trusted items, or -1 for a verdict.
    """

    x: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    names: np.ndarray
    from_verdict: np.ndarray
    texts: np.ndarray
    positions: np.ndarray

    @property
    def outside_positions(self) -> np.ndarray:
        """The `positions` of the items that are no training rows."""
        return self.positions[self.rows < 0]


def text_columns(kinds: dict[str, str]) -> list[str]:
    """Those that are read as free text, by their `kinds`."""
    return [name for name, kind in kinds.items() if kind == TEXT]


def features_of(table: Table, kinds: dict[str, str], layout: ArrayLayout | None) -> pd.DataFrame:
    """The parsed columns `kinds` of `table`. With a `layout`, they must be that of the training array."""
    if layout is None:
        # Even without a column, there is a row for each of the table's.
        return parse_features(table, kinds).reindex(table.frame.index)
    if table.layout is not None and len(table.layout.shape) > 1:
        wanted, given = tuple(layout.shape), tuple(table.layout.shape)
        require(
            given == wanted, f"The rows of {table.source} have the shape {given}, but those of train have {wanted}."
        )
    if table.layout is not None and table.layout.dtype != "object":
        features = table.frame[list(kinds)].astype(np.float64)
    else:
        features = parse_features(table, kinds)
    require(np.isfinite(features.to_numpy()).all(), f"{table.source} must hold a finite number in every place.")
    return features


@dataclass(frozen=True)
class DebugData:
    """All that the user gave, encoded.

    Attributes:
        table: the training table, with any embeddings as more columns.
        features: its parsed feature columns.
        encoding: how they became `x`.
        scale: whether numbers in `x` are standardised.
        x: one flat row of floats per training row.
        classes: `None` in regression, where labels are values rather than class numbers.
        recorded: the labels in the table.
        items: the trusted items and verdicts.
        ignored: columns that may appear in no output.
        units: equal for rows that belong together, such as copies.
        layout: if set, the learner gets each row back in this shape.
        tolerance: how far a regression may miss a trusted item; 0 for classes.
        trusted: the table of trusted items, if there is one.
        giveaways: for each column that was left out because it gives the label away, how it does.
        own_views: the user's own models and probabilities.
        label_names: the table's columns that hold the labels.
        log: how the reviewed rows were chosen.
    """

    table: Table
    features: pd.DataFrame
    encoding: Encoding
    scale: bool
    x: np.ndarray
    classes: Classes | None
    recorded: np.ndarray
    items: Items
    ignored: list[str]
    units: np.ndarray
    layout: ArrayLayout | None = None
    tolerance: float = 0.0
    trusted: Table | None = None
    giveaways: dict[str, str] = field(default_factory=dict)
    own_views: tuple[OwnView, ...] = ()
    label_names: list[str] = field(default_factory=list)
    log: pd.DataFrame = field(default_factory=empty_log)

    @property
    def has_features(self) -> bool:
        """With probabilities, a table needs none."""
        return self.x.shape[1] > 0

    @property
    def has_many_classes(self) -> bool:
        return self.classes is not None and len(self.classes) > MANY_CLASSES

    @property
    def own_features(self) -> list[str]:
        """The feature columns that are in the user's table, unlike embeddings."""
        return [name for name in self.features if not name.startswith(EMBEDDING)]

    @property
    def text_columns(self) -> list[str]:
        """The feature columns of free text."""
        return text_columns(self.encoding.kinds)

    def shown_columns(self, rows: np.ndarray) -> pd.DataFrame:
        """The cells of these `rows` that a person may see and can use. A label column named `label` is shown apart."""
        hidden = {*self.ignored, *(name for name in self.label_names if name.lower() == "label")}
        own = (name for name in self.table.frame if name not in hidden and not name.startswith(EMBEDDING))
        return self.table.frame.iloc[rows][without_long_runs(own)]

    @property
    def checked(self) -> np.ndarray:
        """Whether each row's right label is known."""
        return np.isin(np.arange(len(self.x)), self.items.rows)

    @property
    def labels(self) -> np.ndarray:
        """The recorded labels, with the checked rows put right."""
        labels = self.recorded.copy()
        inside = self.items.rows >= 0
        labels[self.items.rows[inside]] = self.items.labels[inside]
        return labels

    @property
    def lacks_a_class(self) -> bool:
        """Whether some class has no training row."""
        return self.classes is not None and len(np.unique(self.labels)) < len(self.classes)

    def required_classes(self, needed_by: str) -> Classes:
        """The classes, for the option `needed_by` that does not suit regression."""
        if self.classes is None:
            raise InputError(f"{needed_by} needs classes, not regression.")
        return self.classes

    def fits_layout(self, x: np.ndarray) -> bool:
        """Whether the rows `x` lose nothing in the type of the training array."""
        return self.layout is not None and np.array_equal(x.astype(self.layout.dtype), x)

    @property
    def reaches_learner_as_integers(self) -> bool:
        """Whether rows get the training array's own type back, as token ids must. Floats keep the run's precision."""
        is_whole = self.layout is not None and np.dtype(self.layout.dtype).kind != "f"
        return is_whole and not self.scale and self.fits_layout(self.items.x)

    def targets(self, labels: np.ndarray) -> np.ndarray:
        """`labels` as learners take them: one-hot rows, or one column of values."""
        columns = np.eye(len(self.classes))[labels] if self.classes else labels[:, None]
        return columns.astype(self.x.dtype)

    def labels_of(self, targets: np.ndarray) -> np.ndarray:
        """The likeliest labels, given soft `targets` or a model's outputs."""
        return targets.argmax(axis=1) if self.classes else targets[:, 0]

    def decode(self, labels: np.ndarray) -> np.ndarray:
        """`labels` in the user's own terms."""
        return self.classes.decode(labels) if self.classes else labels

    def encode(self, features: pd.DataFrame) -> np.ndarray:
        """Parsed `features` as rows like those of `x`."""
        return self.encoding.encode(features, self.scale, self.x.dtype)

    def encode_table(self, table: Table) -> np.ndarray:
        """Another `table` with the same features, as rows like those of `x`."""
        return self.encode(features_of(table, self.encoding.kinds, self.layout))

    def standardisation(self) -> tuple[np.ndarray, np.ndarray]:
        """`offset` and `unit`, such that `x * unit + offset` is in the user's units."""
        offset, unit = self.encoding.standardisation()
        return (offset, unit) if self.scale else (np.zeros_like(offset), np.ones_like(unit))
