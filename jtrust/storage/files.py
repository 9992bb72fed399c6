"""Writing files whole or not at all, in forms that are safe to open."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy

from jtrust.data.cells import with_formula_guard
from jtrust.errors import require
from jtrust.parts import Stored
from jtrust.storage.scratch import scratch_in, sync_file, sync_folder

JsonObject = dict[str, Stored]
# Enough of a safetensors file to reach the `jtrust` entry of its header, which may follow the checksum.
HEADER_START_BYTES = 200
# Types of classes that JSON lacks, each with what reads it back from text.
TYPED_TEXT: dict[str, Callable[[str], object]] = {
    "Timestamp": pd.Timestamp,
    "Timedelta": pd.Timedelta,
    "date": date.fromisoformat,
    "Decimal": Decimal,
}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once the block has finished."""
    with scratch_in(path.parent) as folder:
        scratch = folder / path.name
        yield scratch
        sync_file(scratch)
        scratch.replace(path)
    sync_folder(path.parent)


def write_cells(frame: pd.DataFrame, path: Path, index: bool = False) -> None:
    """Write `frame` to `path` as CSV, with one record for each row whatever its cells hold."""
    texts = [frame.iloc[:, at].astype(str) for at, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
    # The writer quotes only the line ends that it writes itself, and a bare carriage return would end the row.
    has_returns = any(text.str.contains("\r", regex=False).any() for text in [*texts, frame.columns.astype(str)])
    with replacing(path) as scratch:
        frame.to_csv(scratch, index=index, lineterminator="\r\n" if has_returns else None, errors="backslashreplace")


def _safe_text(column: pd.Series) -> pd.Series:
    """Many readers of CSV take a NUL character for the end of its cell, or for a sign that the file is no text."""
    return with_formula_guard(column.astype(str).str.replace("\0", " ", regex=False))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` to `path`. Text that could call a function in a spreadsheet gets a leading apostrophe."""
    cells = frame.set_axis(_safe_text(frame.columns.to_series()).tolist(), axis="columns")
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells.isetitem(position, _safe_text(frame.iloc[:, position]).array)
    write_cells(cells, path)


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def as_json(content: JsonObject) -> JsonObject:
    """`content` as any JSON reader accepts it: arrays become lists, and NaN and infinities become nulls."""
    return json.loads(json.dumps(content, default=_plain), parse_constant=lambda _: None)


def write_json(content: JsonObject, path: Path) -> None:
    """Write `content` to `path` in UTF-8."""
    text = json.dumps(as_json(content), indent=2, ensure_ascii=False)
    with replacing(path) as scratch:
        # A path may hold bytes that are no text. Their backslash form is a JSON escape.
        scratch.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def read_json(path: Path) -> JsonObject:
    """The object in `path`. Empty if the file is missing or holds anything else."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def digest(arrays: list[np.ndarray], text: str) -> str:
    """The SHA-256 of `text` followed by the bytes of `arrays`."""
    total = hashlib.sha256(text.encode())
    for array in arrays:
        total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()


def checksum(path: Path) -> str:
    """A SHA-256 that changes with the content of the file `path`."""
    if path.suffix == ".safetensors":
        # The library writes the entries of the header in a random order, so equal trees differ in their bytes.
        with suppress(ValueError):
            return digest(*_read_arrays_and_text(path))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _starts_like_a_tree(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"jtrust":' in file.read(HEADER_START_BYTES)


def write_tree(tree: object, path: Path) -> None:
    """Write nested dicts and lists of plain values and arrays to `path`, as safetensors with the rest in its header.

    An earlier tree is replaced. Other programs keep their weights under the same names, so any other file is not.
    """
    ours = not path.exists() or _starts_like_a_tree(path)
    require(ours, f"{path} was not written by jtrust, so it stays. Choose another folder.")
    arrays: list[np.ndarray] = []

    def extract(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if type(value).__name__ in TYPED_TEXT:
            return {"$type": type(value).__name__, "text": str(value)}
        if not isinstance(value, np.ndarray):
            return str(value)
        arrays.append(np.array(value, order="C"))
        return {"$array": len(arrays) - 1}

    text = json.dumps(tree, default=extract)
    metadata = {"jtrust": text, "sha256": digest(arrays, text)}
    tensors = {str(at): array for at, array in enumerate(arrays)}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, metadata))


def _read_arrays_and_text(path: Path) -> tuple[list[np.ndarray], str]:
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            metadata = stored.metadata() or {}
            arrays = [stored.get_tensor(str(at)) for at in range(len(stored.keys()))]
    except (safetensors.SafetensorError, OSError) as error:
        raise ValueError(str(error)) from error
    text = metadata.get("jtrust", "")
    if metadata.get("sha256") != digest(arrays, text):
        raise ValueError("its checksum does not match")
    return arrays, text


def read_tree(path: Path) -> JsonObject:
    """What `write_tree` wrote to `path`. Raises `ValueError` if the file is cut short or changed."""
    arrays, text = _read_arrays_and_text(path)

    def restored(node: JsonObject) -> Stored:
        if "$array" in node:
            return arrays[node["$array"]]
        return TYPED_TEXT[node["$type"]](node["text"]) if "$type" in node else node

    return json.loads(text, object_hook=restored)
