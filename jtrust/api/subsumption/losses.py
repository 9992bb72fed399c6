"""Old against new on some rows: which a model loses, and how they fall among classes and groups."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.api.result import with_own_columns
from jtrust.api.subsumption.cells import group_names
from jtrust.api.subsumption.inputs import Inputs
from jtrust.data.numbered import without_long_runs
from jtrust.subsumption.bounds import Tally, Units, lower_bound, upper_bound
from jtrust.subsumption.gains import Gains, gains, is_right

LOSS_COLUMNS = ["by", "value", "rows", "lost", "gain_b", "low", "high", "trusted_accuracy", "accuracy"]


class Outcomes(NamedTuple):
    """The `rows` of a table on which two models are compared. The other arrays cover the whole table."""

    inputs: Inputs
    rows: np.ndarray
    labels: np.ndarray
    trusted: np.ndarray
    predictions: np.ndarray
    units: Units

    @property
    def kept(self) -> np.ndarray:
        return np.asarray(is_right(self.trusted, self.labels, self.inputs.tolerance))

    @property
    def right(self) -> np.ndarray:
        return np.asarray(is_right(self.predictions, self.labels, self.inputs.tolerance))

    @property
    def lost(self) -> np.ndarray:
        return self.kept & ~self.right

    def gains(self) -> Gains:
        rows = self.rows
        return gains(self.predictions[rows], self.trusted[rows], self.labels[rows], self.inputs.tolerance)

    def tally(self) -> Tally:
        """Of the losses on `rows`, by unit."""
        return self.units.take(self.rows).tally(self.lost[self.rows])

    def lost_rows(self, columns: Iterable[str]) -> pd.DataFrame:
        """With these of the user's own columns, except for pixels and the like."""
        at = np.sort(self.rows[self.lost[self.rows]])
        ours = pd.DataFrame({"row": at, "prediction": self.inputs.classes.decode(self.predictions[at])})
        return with_own_columns(ours, self.inputs.table.frame.iloc[at][without_long_runs(columns)])

    def losses(self, group: str | None, level: float) -> pd.DataFrame:
        """Overall, by class and by the column `group`: gain_b with its two-sided interval at `level`, and accuracy."""
        partitions = {"all rows": np.full(len(self.labels), "")}
        if not self.inputs.regression:
            partitions["class"] = self.inputs.classes.decode(self.labels)
        if group is not None:
            partitions["group"] = group_names(self.inputs, group)
        lost, kept, right, one_sided = self.lost, self.kept, self.right, (1 + level) / 2
        records = []
        for by, keys in partitions.items():
            for value, rows in pd.Series(self.rows).groupby(keys[self.rows].astype(str)):
                tally = self.units.take(rows.to_numpy()).tally(lost[rows])
                interval = (lower_bound(tally, one_sided), upper_bound(tally, one_sided))
                accuracies = (kept[rows].mean(), right[rows].mean())
                records.append((by, value, len(rows), lost[rows].sum(), lost[rows].mean(), *interval, *accuracies))
        return pd.DataFrame(records, columns=LOSS_COLUMNS)

    def recall(self) -> pd.DataFrame:
        """For each class that has rows, the share of them that each model gets right."""
        right = {"trusted_recall": self.kept[self.rows], "recall": self.right[self.rows]}
        by_class = pd.DataFrame(right).groupby(self.labels[self.rows])
        table = by_class.mean()
        table.insert(0, "rows", by_class.size())
        table.insert(0, "class", self.inputs.classes.decode(table.index))
        return table.reset_index(drop=True)

    def confusions(self) -> pd.DataFrame:
        """How many `rows` of each `label` get each `prediction`, from the trusted `model` and from the new one."""
        decode, parts = self.inputs.classes.decode, []
        for model, predictions in {"trusted": self.trusted, "new": self.predictions}.items():
            pairs, counts = np.unique([self.labels[self.rows], predictions[self.rows]], axis=1, return_counts=True)
            parts.append({"model": model, "label": decode(pairs[0]), "prediction": decode(pairs[1]), "rows": counts})
        return pd.concat(map(pd.DataFrame, parts), ignore_index=True)
