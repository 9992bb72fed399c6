"""The saved-model file and its format version. `docs/formats.md` describes the contents."""

from pathlib import Path
from typing import Any

from jtrust.errors import InputError, require
from jtrust.storage.files import read_tree, write_tree

FORMAT_VERSION = 1
FILE_NAME = "model.safetensors"


def write_model(contents: dict[str, Any], folder: Path) -> None:
    write_tree({"format_version": FORMAT_VERSION, **contents}, folder / FILE_NAME)


def model_file(saved: Path) -> Path:
    """`saved` may be the file, its folder, or the run folder around that."""
    found = [path for path in (saved, saved / FILE_NAME, saved / "model" / FILE_NAME) if path.is_file()]
    require(found, f"There is no saved model at {saved}. Give the model folder of a subsume run.")
    return found[0]


def read_model(saved: Path) -> dict[str, Any]:
    path = model_file(saved)
    try:
        contents = read_tree(path)
    except ValueError as error:
        raise InputError(f"{path} is cut short, damaged or not a jtrust model ({error}). Copy it again.") from error
    version = contents.pop("format_version", None)
    require(version == FORMAT_VERSION, f"{path} has format {version}, which needs a newer jtrust.")
    return contents
