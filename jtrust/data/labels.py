"""Class labels in the user's own terms, and their codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jtrust.data.cells import PLAIN_NUMBER, name_key, name_keys
from jtrust.data.table import Table
from jtrust.errors import InputError, listed, require
from jtrust.limits import within_limit


def label_column(table: Table, label: Any, option: str = "label") -> Table:
    """The labels alone, from a column's name or from one value per row."""
    if np.ndim(label) == 0:
        return Table(table.column(label).to_frame(), table.source, table.reading, table.separator)
    values = np.asarray(label)
    require(
        values.shape in [(len(table),), (len(table), 1)],
        f"{option} has shape {values.shape}, but {table.source} has {len(table)} rows.",
    )
    return Table(pd.DataFrame({option: values.ravel()}), table.source)


def _filled(labels: Table) -> pd.Series:
    column = labels.frame.iloc[:, 0]
    blank = np.flatnonzero(name_keys(column) == "")
    if len(blank):
        raise labels.column_error(
            column.name, f"{len(blank)} cell(s) are blank, first in data row {blank[0]}. Fill them or remove the rows"
        )
    return column


def label_values(labels: Table) -> np.ndarray:
    """Regression labels."""
    name = labels.frame.columns[0]
    values = labels.numbers(name)
    if np.isnan(values).any():
        raise labels.column_error(name, f"data row {np.argmax(np.isnan(values))} has no value")
    return values


@dataclass(frozen=True)
class Classes:
    """Sorted, each under its most frequent spelling."""

    names: list

    @classmethod
    def of(cls, labels: list[Table], notes: list[str]) -> "Classes":
        spellings: dict[str, list] = {}
        for table in labels:
            counts = _filled(table).value_counts()
            for name in counts[counts > 0].index.tolist():
                spellings.setdefault(name_key(name), []).append(name)
        where = f"Column {labels[0].frame.columns[0]!r} of {labels[0].source}"
        within_limit("classes", len(spellings), f"{where} may not be a class label; for regression use learner=ridge.")
        require(len(spellings) > 1, f"{where} has only one class.")
        for variants in spellings.values():
            if len(distinct := list(dict.fromkeys(map(str, variants)))) > 1:
                notes.append(f"The labels {listed(distinct)} were merged.")
        numeric = all(PLAIN_NUMBER.fullmatch(key) for key in spellings)
        names = [spellings[key][0] for key in sorted(spellings, key=float if numeric else str)]
        return cls([name.strip() if isinstance(name, str) else name for name in names])

    def __len__(self) -> int:
        return len(self.names)

    def find(self, values: Any) -> np.ndarray:
        """Codes, with -1 for what is no class."""
        keys = name_keys(pd.Series(values))
        return pd.Index([name_key(name) for name in self.names]).get_indexer(keys.categories)[keys.codes]

    def codes(self, labels: Table) -> np.ndarray:
        column = _filled(labels)
        codes = self.find(column)
        if (codes < 0).any():
            unknown = listed(column[codes < 0].unique().tolist(), 4)
            raise labels.column_error(column.name, f"it holds {unknown}, but the classes are {listed(self.names)}")
        return codes

    def code(self, name: object, option: str) -> int:
        code = int(self.find([name])[0])
        if code < 0:
            raise InputError(f"{option}={name} is not a class. The classes are {listed(self.names)}.")
        return code

    def decode(self, codes: Any) -> np.ndarray:
        return pd.Series(self.names).to_numpy()[np.asarray(codes)]
