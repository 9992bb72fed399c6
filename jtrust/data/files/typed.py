"""Typed cells as pandas columns. Left alone, pandas makes floats of whole numbers beside nulls, and rounds long ids."""

import json

import pandas as pd
import pyarrow as pa


def with_shared_type(column: pd.Series) -> pd.Series:
    """`column`, whose cells are Python objects or `None`, in the type that they share."""
    if not (column.hasnans and pd.api.types.infer_dtype(column) in ("integer", "integer-na")):
        return column.infer_objects()
    if column.dropna().abs().max() < 2**63:
        return column.astype("Int64")
    return column


def from_objects(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame`, whose cells are Python objects or `None`, with each column in the type that its cells share."""
    columns = {at: with_shared_type(frame.iloc[:, at]) for at in range(frame.shape[1])}
    return pd.DataFrame(columns, frame.index).set_axis(frame.columns, axis="columns")


def class_names_in(schema: pa.Schema) -> dict[str, list[str]]:
    """By column, the names that Hugging Face has recorded in `schema` for the class numbers 0, 1, 2 and so on."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features") or {}
    labels = {name: one for name, one in features.items() if isinstance(one, dict) and one.get("_type") == "ClassLabel"}
    return {name.strip(): list(map(str, feature.get("names") or [])) for name, feature in labels.items()}


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """The Arrow `table` as a frame, with the index that pandas stored in it."""
    frame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_integer(column.type) and column.null_count and name in frame:
            nullable = pd.UInt64Dtype() if pa.types.is_uint64(column.type) else pd.Int64Dtype()
            frame[name] = nullable.__from_arrow__(column)
    return frame
