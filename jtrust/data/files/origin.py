"""What a reader returns: a file's cells, and where in the file they lie."""

from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

import numpy as np
import pandas as pd

from jtrust.data.layout import ArrayLayout


class Format(Enum):
    TEXT = "text"
    WORKBOOK = "workbook"
    PARQUET = "parquet"
    JSON = "json"
    MATRIX = "matrix"


@dataclass(frozen=True)
class Dialect:
    """How a text file is cut into cells. The fields mean what they mean to `csv.reader`."""

    separator: str = ","
    quote: str | None = '"'
    escape: str | None = None
    skipinitialspace: bool = True


@dataclass(frozen=True, eq=False)
class Origin:
    """Where in its file each cell of a table lies.

    Attributes:
        path: the file, or the folder of Parquet files.
        format: the kind of file.
        records: for each data row, its 0-based record: as `csv.reader` counts them, title and blank lines included;
            or its sheet row, its line of JSON Lines, its place in a JSON array, or its Parquet or matrix row.
        positions: for each column name, its 0-based field or sheet column.
        dialect: of a text file.
        encoding: of a text or JSON file.
        gzipped: whether a text or JSON file is compressed.
        sheet: the name of a workbook's sheet.
    """

    path: Path
    format: Format
    records: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    positions: dict[str, int] = field(default_factory=dict)
    dialect: Dialect | None = None
    encoding: str | None = None
    gzipped: bool = False
    sheet: str | None = None


@dataclass(frozen=True, eq=False)
class Contents:
    """A table's cells under their names, before any tidying.

    Attributes:
        frame: the cells. From a file, they are indexed by record.
        origin: of a file, still without `records` and `positions`.
        fields: the field or sheet column of each column, unless they are simply 0, 1, 2 and so on.
        row_keys: the pandas index that the rows came with.
        notes: what was skipped or assumed.
        headerless: whether the file has no line of names.
        layout: if it is an array whose columns are known only by position, the shape and type of its rows.
        class_names: by column, the names that its class numbers stand for.
    """

    frame: pd.DataFrame
    origin: Origin | None = None
    fields: list[int] | None = None
    row_keys: pd.Index | None = None
    notes: list[str] = field(default_factory=list)
    headerless: bool = False
    layout: ArrayLayout | None = None
    class_names: dict[str, list[str]] = field(default_factory=dict)
