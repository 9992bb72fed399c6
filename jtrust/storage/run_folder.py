"""A run's folder. `summary.json` is removed first and written last, so it vouches for the files beside it."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jtrust.data.cells import as_text
from jtrust.data.table import as_table
from jtrust.errors import InputError, require
from jtrust.storage.files import write_json

SUMMARY = "summary.json"
SUSPECTS = "suspects.csv"


def read_summary(folder: Path) -> dict[str, Any]:
    """Empty if there is none, or if it is not ours."""
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}
    return summary if isinstance(summary, dict) and "status" in summary else {}


def earlier_files(folder: Path, command: str) -> list[str]:
    """The files that this command's last finished run wrote here."""
    last = read_summary(folder)
    last = last.get("earlier_run", last)
    files = last.get("files", []) if last.get("command") == command else []
    return [file for file in files if (folder / file).resolve().is_relative_to(folder.resolve())]


def _may_hold_verdicts(path: Path) -> bool:
    try:
        table = as_table(path, SUSPECTS)
        return bool((as_text(table.column("verdict")) != "").any())
    except InputError:
        # Someone has saved it in their own way, so it may well hold their work.
        return True


def refuse_to_overwrite(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    sources = list(inputs)
    require(not folder.is_file(), f"out={folder} is a file. Give a folder.")
    for target in (folder / name for name in names if (folder / name).exists()):
        for source in sources:
            clashes = source.exists() and target.samefile(source)
            require(not clashes, f"This run would overwrite its input {source}. Choose another out= folder.")
        if target.name == SUSPECTS and _may_hold_verdicts(target):
            raise InputError(f"{target} has been edited or holds verdicts, so it stays. Choose another out= folder.")


@contextmanager
def writing_run(folder: Path, summary: dict[str, Any], inputs: list[Path]) -> Iterator[Path]:
    """A scratch folder whose files, once all are written, replace those of the folder's last run of this command."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as name:
        scratch = Path(name)
        yield scratch
        files = sorted(path.relative_to(scratch).as_posix() for path in scratch.rglob("*") if path.is_file())
        outdated = earlier_files(folder, summary["command"])
        refuse_to_overwrite(folder, [*files, *outdated], inputs)
        (folder / SUMMARY).unlink(missing_ok=True)
        for file in outdated:
            (folder / file).unlink(missing_ok=True)
        for file in files:
            (folder / file).parent.mkdir(exist_ok=True)
            shutil.move(scratch / file, folder / file)
        write_json(summary | {"files": files}, folder / SUMMARY)


def write_failure(folder: Path, summary: dict[str, Any]) -> None:
    """An earlier run's files stay, and so does its summary, under `earlier_run`."""
    last = read_summary(folder)
    earlier = last.get("earlier_run") if "error" in last else last
    write_json(summary | ({"earlier_run": earlier} if earlier else {}), folder / SUMMARY)
