"""Writing files whole or not at all, in forms that are safe to open."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy

from jtrust.data.cells import with_formula_guard


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = pd.concat([with_formula_guard(column) for _, column in frame.items()], axis=1)
    with replacing(path) as scratch:
        safe.to_csv(scratch, index=False, header=with_formula_guard(frame.columns.to_series()).tolist())


def write_json(content: dict[str, Any], path: Path) -> None:
    text = json.dumps(content, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    # Read back once, to turn NaN and infinities into nulls that any JSON reader accepts.
    valid = json.loads(text, parse_constant=lambda _: None)
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(valid, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def digest(arrays: list[np.ndarray], text: str) -> str:
    total = hashlib.sha256(text.encode())
    for array in arrays:
        total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()


def write_tree(tree: Any, path: Path) -> None:
    """Nested dicts and lists of plain values and arrays, as one safetensors file with the rest in its header."""
    arrays: list[np.ndarray] = []

    def extract(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            return str(value)
        arrays.append(np.array(value, order="C"))
        return {"$array": len(arrays) - 1}

    text = json.dumps(tree, default=extract)
    metadata = {"jtrust": text, "sha256": digest(arrays, text)}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save({str(at): array for at, array in enumerate(arrays)}, metadata))


def read_tree(path: Path) -> Any:
    """Raises `ValueError` if the file is cut short or changed."""
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            metadata = stored.metadata() or {}
            arrays = [stored.get_tensor(str(at)) for at in range(len(stored.keys()))]
    except (safetensors.SafetensorError, OSError) as error:
        raise ValueError(str(error)) from error
    if metadata.get("sha256") != digest(arrays, metadata.get("jtrust", "")):
        raise ValueError("its checksum does not match")
    return json.loads(metadata["jtrust"], object_hook=lambda node: arrays[node["$array"]] if "$array" in node else node)
