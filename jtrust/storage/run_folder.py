"""A run's folder: what a run may replace in it, and how. `docs/runs.md` has the rules."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from jtrust.data.cells import as_text
from jtrust.data.table import as_table
from jtrust.errors import InputError, require
from jtrust.storage.files import checksum
from jtrust.storage.scratch import locked, sync_file, sync_folder
from jtrust.storage.summary import SUMMARY, Summary, fill_in_checksums, read_summary, runs_in, was_edited, write_summary

MODEL = "model/model.safetensors"
REPORT = "report.html"
SUSPECTS = "suspects.csv"
LOCK = ".jtrust.lock"
ELSEWHERE = "Choose another out= folder."
STOPPED = "The run was stopped while it moved its files into place, so they may be of several runs. Run it again."
# What is known before the work, so that a clash need not wait for its end.
USUAL_FILES = {
    "subsume": ["frontier.csv", "frontier.png", "losses.csv", "recall.csv", "lost_rows.csv", MODEL],
    "predict": ["predictions.csv"],
    "audit": ["losses.csv", "losses.png", "recall.csv", "lost_rows.csv"],
    "debug-labels": [SUSPECTS, "ranking.png"],
    "debug-lambda": ["trials.csv", "search.png"],
    "correct": ["changes.csv"],
    "make-bugs": ["draws.csv"],
    "score-bugs": ["scores.csv"],
    "collect": ["collected.csv", "jobs.csv"],
}


def _files_under(top: Path, folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in top.rglob("*") if path.is_file())


def _may_hold_verdicts(path: Path) -> bool:
    try:
        table = as_table(path, SUSPECTS)
        return bool((as_text(table.column("verdict")) != "").any())
    except InputError:
        # Someone has saved it in their own way, so it may well hold their work.
        return True


class _LastRun:
    """What `command` has left in `folder`. Raises `InputError` if the summary is not that command's to replace.

    Attributes:
        summary: empty if there is none.
        runs: the summaries of the runs whose files may be there.
        files: the checksum, as it is now, of each of their files that is still there.
    """

    def __init__(self, folder: Path, command: str) -> None:
        require(not folder.is_file(), f"out={folder} is a file. Give a folder.")
        self.folder = folder
        self.summary = read_summary(folder)
        path = folder / SUMMARY
        require(self.summary or not os.path.lexists(path), f"jtrust did not write {path}, so it stays. {ELSEWHERE}")
        require(not was_edited(self.summary), f"{path} has been edited, so it stays. {ELSEWHERE}")
        fill_in_checksums(folder, self.summary)
        self.runs = list(runs_in(self.summary))
        self.files: dict[str, str] = {}
        for run in self.runs:
            present = [file for file in run["files"] if self._holds(file)]
            allowed = run["command"] == command or not present
            require(allowed, f"{folder} holds the results of jtrust {run['command']}, which stay. {ELSEWHERE}")
            self.files |= {file: checksum(folder / file) for file in present if file not in self.files}

    def _holds(self, file: str) -> bool:
        path = self.folder / file
        return path.is_file() and path.resolve().is_relative_to(self.folder.resolve())

    def writer_of(self, file: str) -> Summary | None:
        """The run that wrote `file` as it is now."""
        if file not in self.files:
            return None
        return next((run for run in self.runs if run["checksums"].get(file) == self.files[file]), None)

    def _in_the_way_of(self, file: str) -> list[str]:
        in_the_way = [parent.as_posix() for parent in Path(file).parents if (self.folder / parent).is_file()]
        top = self.folder / Path(file).parts[0]
        # A folder with an extension is one table, which any other file in it would become part of.
        if top.suffix and top.is_dir():
            in_the_way += _files_under(top, self.folder)
        elif os.path.lexists(self.folder / file):
            in_the_way.append(file)
        return in_the_way

    def refuse_to_lose(self, new_files: Iterable[str], inputs: Iterable[Path]) -> None:
        """Raise `InputError` unless all that `new_files` would replace is jtrust's, unedited, and none of `inputs`."""
        replaced = {*self.files, *(other for file in new_files for other in self._in_the_way_of(file))}
        _refuse_to_change_inputs(self.folder, replaced, inputs)
        for file in sorted(replaced):
            path = self.folder / file
            require(file in self.files, f"This run would overwrite {path}, which no earlier one wrote. {ELSEWHERE}")
            # Verdicts that only repeat trusted items are written again by the next run.
            had_no_review = (self.writer_of(file) or {}).get("verdicts") == 0
            if file == SUSPECTS and not had_no_review and _may_hold_verdicts(path):
                raise InputError(f"{path} has been edited or holds verdicts, so it stays. {ELSEWHERE}")
            require(self.writer_of(file), f"{path} has been edited since jtrust wrote it, so it stays. {ELSEWHERE}")


def _refuse_to_change_inputs(folder: Path, replaced: set[str], inputs: Iterable[Path]) -> None:
    targets = [folder / file for file in replaced if (folder / file).exists()]
    for source in (path for path in inputs if path.exists()):
        if source.is_file():
            changed = any(target.samefile(source) for target in targets)
        elif folder.resolve().is_relative_to(source.resolve()):
            # A folder of models or cases can take a run's files. One that is a table would be unreadable with them.
            changed = any(source.glob("*.parquet")) or any(source.glob("*=*/"))
        else:
            changed = any(target.resolve().is_relative_to(source.resolve()) for target in targets)
        require(not changed, f"This run would overwrite its input {source}. {ELSEWHERE}")


def refuse_to_overwrite(folder: Path, command: str, inputs: Iterable[Path] = ()) -> None:
    """Raise `InputError` now if it is plain that a run of `command` on `inputs` could not be saved in `folder`."""
    _LastRun(folder, command).refuse_to_lose([REPORT, *USUAL_FILES.get(command, [])], inputs)


def keeps_earlier_model(folder: Path, scratch: Path) -> bool:
    """Whether an earlier run's model in `folder` will outlast the run whose files are in `scratch`."""
    listed = any(MODEL in run["files"] for run in runs_in(read_summary(folder)))
    return listed and (folder / MODEL).is_file() and not (scratch / MODEL).exists()


def _alone(run: Summary) -> Summary:
    return {key: value for key, value in run.items() if key not in ("earlier_model", "sha256")}


def _remove(folder: Path, file: str) -> None:
    (folder / file).unlink()
    for parent in Path(file).parents[:-1]:
        with suppress(OSError):
            (folder / parent).rmdir()


def _move(scratch: Path, folder: Path, files: list[str]) -> None:
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (scratch / file).replace(folder / file)
    for parent in {parent for file in files for parent in Path(file).parents}:
        sync_folder(folder / parent)


def replace_run(folder: Path, scratch: Path, summary: Summary, inputs: Iterable[Path]) -> None:
    """Move a run's files into place. Those of the last run go, except for a model that has no successor.

    Args:
        folder: the run folder.
        scratch: a folder on the same disk that holds all the new files.
        summary: of the new run, with `command`, `status` and `versions`.
        inputs: the files and folders that the run read.
    """
    files = _files_under(scratch, scratch)
    for file in files:
        sync_file(scratch / file)
    summary = summary | {"files": files, "checksums": {file: checksum(scratch / file) for file in files}}
    with locked(folder / LOCK):
        last = _LastRun(folder, summary["command"])
        last.refuse_to_lose(files, inputs)
        # Until the last line, the summary claims the files of both runs. So a run that is killed here can be repeated.
        stopped = {"command": summary["command"], "status": "failed", "error": STOPPED, "versions": summary["versions"]}
        write_summary(folder, stopped | {"mixed_runs": [*map(_alone, last.runs), summary]})
        for file in set(last.files) - {*files, MODEL}:
            _remove(folder, file)
        _move(scratch, folder, files)
        model_run = None if MODEL in files else last.writer_of(MODEL)
        if model_run:
            only_its_model = {"files": [MODEL], "checksums": {MODEL: last.files[MODEL]}}
            summary["earlier_model"] = _alone(model_run) | only_its_model
        write_summary(folder, summary)


def write_failure(folder: Path, failure: Summary) -> None:
    """Make `failure` the summary of `folder`, with the last finished run's under `earlier_run`.

    Nothing is written over a summary that is the user's or another command's, or where nothing can be written.
    """
    with suppress(InputError, OSError), locked(folder / LOCK):
        last = _LastRun(folder, failure["command"]).summary
        if "files" in last:
            earlier = {"earlier_run": last}
        else:
            earlier = {key: last[key] for key in ("earlier_run", "mixed_runs") if key in last}
        write_summary(folder, failure | earlier)
