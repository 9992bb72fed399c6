"""Folders of bug cases. `docs/formats.md` describes them."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from jtrust.data.toys import BugCase
from jtrust.errors import InputError, require
from jtrust.storage.files import write_json

FORMAT_VERSION = 1
DESCRIPTION = "case.json"


def write_case(case: BugCase, description: dict[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, table in [
        ("train", case.train),
        ("trusted", case.trusted),
        ("truth", pd.DataFrame({"label": case.truth})),
    ]:
        table.to_csv(folder / f"{name}.csv", index=False)
    write_json({"format_version": FORMAT_VERSION, **description}, folder / DESCRIPTION)


def read_description(folder: Path) -> dict[str, Any]:
    """Empty for a case that has only its three tables."""
    path = folder / DESCRIPTION
    try:
        description = json.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    require(isinstance(description, dict), f"{path} must hold a JSON object.")
    require(description.get("format_version", 1) == FORMAT_VERSION, f"{path} needs a newer jtrust.")
    return description


def find_draws(root: Path) -> list[Path]:
    draws = sorted(path.parent for path in root.rglob("train.csv"))
    require(draws, f"{root} holds no bug cases: folders with train.csv, trusted.csv and truth.csv.")
    return draws
