"""The classes and groups within which a budget must hold, on some rows of a table."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jtrust.api.subsumption.decider import Floors
from jtrust.api.subsumption.inputs import Inputs
from jtrust.data.cells import as_text, name_keys
from jtrust.limits import within_limit
from jtrust.subsumption.bounds import Tally, Units
from jtrust.subsumption.cells import Cell, least_shift, level_for_each
from jtrust.subsumption.comparison import Comparison

MOST_CELLS_NAMED = 8


def group_names(inputs: Inputs, group: str) -> np.ndarray:
    """Each row's value of the column `group`, under one spelling."""
    column = inputs.table.column(group)
    return as_text(column).groupby(name_keys(column)).transform("first").replace("", "(blank)").to_numpy()


class Cells(NamedTuple):
    """`groups` goes by `name_key`. Both are empty where only the overall budget is asked for."""

    classes: list[Cell]
    groups: dict[str, Cell]
    group: str | None

    @classmethod
    def of(
        cls, inputs: Inputs, labels: np.ndarray, rows: np.ndarray, units: Units, per_class: bool, group: str | None
    ) -> "Cells":
        """Among the `rows` of `inputs`, which have these `units`. `labels` covers the whole table."""

        def cell(name: str, inside: np.ndarray) -> Cell:
            positions = np.flatnonzero(inside[rows])
            return Cell(name, positions, units.take(positions))

        names = inputs.required_classes("per_class=true").names if per_class else []
        classes = [cell(f"class {name!r}", labels == code) for code, name in enumerate(names)]
        if group is None:
            return cls(classes, {}, None)
        keys = name_keys(inputs.table.column(group))
        within_limit("groups", len(keys.categories), f"Is {group!r} the right column?")
        spellings = pd.Series(group_names(inputs, group)).groupby(keys.codes).first()
        groups = {
            key: cell(f"{group} {spellings[code]!r}", keys.codes == code) for code, key in enumerate(keys.categories)
        }
        return cls(classes, groups, group)

    def with_groups(self, names: dict[str, str]) -> "Cells":
        """With an empty cell for each of these groups, given as `names` by key, that has no rows here."""
        no_rows = np.zeros(0, int)
        empty = {key: Cell(name, no_rows, Units.of(no_rows)) for key, name in names.items() if key not in self.groups}
        return self._replace(groups=self.groups | empty)

    @property
    def every(self) -> list[Cell]:
        return [*self.classes, *self.groups.values()]

    def tallies(self, lost: np.ndarray) -> list[Tally]:
        """One for each cell, given which of the rows are `lost`."""
        return [cell.units.tally(lost[cell.rows]) for cell in self.every]

    def floors(self, comparison: Comparison, budget: float, level: float) -> Floors:
        """The least shifts that keep the `budget` in all cells at once, at this `level`, for the `comparison`."""
        each = level_for_each(len(self.every), level)
        by_class = [least_shift(cell, comparison, budget, each) for cell in self.classes]
        by_group = {key: least_shift(cell, comparison, budget, each) for key, cell in self.groups.items()}
        return Floors(by_class, self.group, by_group)

    def too_small(self, budget: float, level: float) -> dict[str, tuple[int, int]]:
        """By name, the rows that each has and would need, for those too small to show the `budget` at this `level`."""
        needs = {cell.name: (len(cell.rows), cell.rows_lacking(budget, level)) for cell in self.every}
        return {name: (rows, needed) for name, (rows, needed) in needs.items() if needed}


def shortage_in_words(too_small: dict[str, tuple[int, int]]) -> str:
    """Of the cells that `Cells.too_small` gives."""
    each = [f"{name} has {rows:,} and needs at least {needed:,}" for name, (rows, needed) in too_small.items()]
    more = f"; and {len(each) - MOST_CELLS_NAMED} more" if len(each) > MOST_CELLS_NAMED else ""
    return f"Too few calibration rows: {'; '.join(each[:MOST_CELLS_NAMED])}{more}."
