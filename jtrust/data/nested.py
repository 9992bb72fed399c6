"""Cells that hold lists, objects or bytes, as those of JSON and Parquet may."""

import hashlib

import numpy as np
import pandas as pd


def is_list(cell: object) -> bool:
    """Whether `cell` is a list, in any of the types that readers give one."""
    return isinstance(cell, list | tuple | np.ndarray)


def is_vector(cell: object) -> bool:
    """Whether `cell` is a list of numbers."""
    if isinstance(cell, np.ndarray):
        return cell.size > 0 and cell.dtype.kind in "biuf"
    return isinstance(cell, list) and len(cell) > 0 and isinstance(cell[0], int | float | np.number)


def holds_bytes(cell: object) -> bool:
    """Whether `cell` is bytes, or an object with bytes in it, as Hugging Face stores an image."""
    return isinstance(cell, bytes | bytearray) or (isinstance(cell, dict) and any(map(holds_bytes, cell.values())))


def is_nested(column: pd.Series) -> bool:
    """Whether any cell of `column` is more than one plain value."""
    if column.dtype.kind not in "OSV" or isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
        return False
    types = set(map(type, column))
    return any(issubclass(one, list | tuple | np.ndarray | dict | set | bytes | bytearray) for one in types)


def _plain_value(cell: object) -> object:
    if isinstance(cell, np.ndarray) and cell.size <= 1:
        cell = cell.ravel().tolist()
    if isinstance(cell, list | tuple) and len(cell) <= 1:
        cell = next(iter(cell), None)
    if isinstance(cell, bytes) and b"\0" not in cell and (text := cell.decode(errors="ignore")).encode() == cell:
        return text
    return cell


def unwrapped(column: pd.Series) -> pd.Series:
    """`column` with each list of one as its item, and bytes that are UTF-8 as text."""
    return pd.Series(map(_plain_value, column), column.index, object)


def as_vectors(column: pd.Series) -> np.ndarray | None:
    """`column` as a matrix, if its cells are equally long lists of numbers."""
    try:
        return np.stack(column.tolist()) if is_vector(column.iloc[0]) and np.ndim(column.iloc[0]) else None
    except ValueError:
        return None


def described(cell: object) -> str | None:
    """`cell` as text that can be shown and compared."""
    if holds_bytes(cell):
        return f"binary data {hashlib.sha256(repr(cell).encode()).hexdigest()[:12]}"
    return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else str(cell)
