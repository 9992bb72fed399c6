"""What all results share: a short answer, tables, plots, and a run folder made of them."""

import os
import platform
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from jtrust import __version__
from jtrust.errors import require
from jtrust.reporting.cards import Card
from jtrust.reporting.painter import Drawing, painting
from jtrust.reporting.tables import for_screen
from jtrust.storage.files import write_csv
from jtrust.storage.run_folder import MODEL, REPORT, keeps_earlier_model, replace_run
from jtrust.storage.scratch import scratch_in
from jtrust.storage.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Figures = dict[str, Drawing]
MOST_NAMES_IN_A_LINE = 20
EARLIER_MODEL = f"This run made no model. The one in {MODEL} is from an earlier run, and was kept."


def versions() -> dict[str, str]:
    """Of jtrust, Python and the libraries that decide the numbers."""
    libraries = {name: version(name) for name in ("jax", "jaxlib", "flax", "optax", "numpy", "pandas")}
    return {"jtrust": __version__, "python": platform.python_version(), **libraries}


@dataclass(repr=False, kw_only=True)
class Result:
    """The outcome of a job.

    Attributes:
        summary: what `summary.json` holds, including `status`.
        answer: the outcome in a few sentences.
        tables: by file name. The first is the main one.
        shown: small tables by title, for the screen and the report.
        rows: the title and table of the rows concerned, with their own columns.
        figures: by file name, drawn when called. The first is the main one.
        cards: makes those of the rows that the report shows whole.
        inputs: the files and folders that were read.
    """

    summary: Summary
    answer: list[str]
    tables: dict[str, pd.DataFrame]
    shown: dict[str, pd.DataFrame] = field(default_factory=dict)
    rows: tuple[str, pd.DataFrame] | None = None
    figures: Figures = field(default_factory=dict)
    cards: Callable[[], list[Card]] = list
    inputs: list[Path] = field(default_factory=list)

    @property
    def status(self) -> str:
        """`ok`, or what went wrong; for an audit, the verdict."""
        return self.summary["status"]

    def to_frame(self) -> pd.DataFrame:
        """The main table."""
        return next(iter(self.tables.values()))

    def plot(self, name: str | None = None) -> "Figure":
        """The main figure, or the one with this name in `figures`."""
        return self.figures[name or next(iter(self.figures))]()

    def column_lines(self) -> list[str]:
        """How the input's columns were read, in one line for each kind."""
        by_kind: dict[str, list[str]] = {}
        for name, kind in self.summary.get("columns", {}).items():
            by_kind.setdefault(kind, []).append(name)
        lines = []
        for kind, names in by_kind.items():
            line = f"Read as {kind}: {', '.join(names[:MOST_NAMES_IN_A_LINE])}"
            left_out = len(names) - MOST_NAMES_IN_A_LINE
            lines.append(f"{line} and {left_out} more" if left_out > 0 else line)
        return lines

    def _details(self) -> list[str]:
        return [*self.column_lines(), *self.summary.get("notes", [])]

    def __repr__(self) -> str:
        as_text = {title: for_screen(table).to_string(index=False) for title, table in self.shown.items()}
        tables = [f"{title}\n{text}" for title, text in as_text.items()]
        parts = ["\n".join(self._details()), *tables, "\n".join(self.answer)]
        return "\n\n".join(part for part in parts if part)

    def _repr_html_(self) -> str:
        from jtrust.reporting.report import render_answer

        return render_answer(self.answer, self.shown)

    def _write_own_files(self, folder: Path) -> None:
        for name, table in self.tables.items():
            write_csv(table, folder / f"{name}.csv")

    def _main_file(self, folder: Path) -> str:
        name = next(iter(self.tables))
        # A table in the user's own format has another extension. A figure may have the same name.
        return next((path.name for path in folder.glob(f"{name}.*") if path.suffix != ".png"), f"{name}.csv")

    def save(self, out: str | os.PathLike) -> None:
        """Write the run folder that the command would: tables, plots, `report.html` and `summary.json`.

        Args:
            out: the folder. An earlier run of the same command in it is replaced.

        Raises:
            InputError: if that would lose an input, a file of your own or edited by you, or another command's results.
        """
        from jtrust.reporting.report import write_report

        folder = Path(out).expanduser()
        require(not folder.is_file(), f"out={folder} is a file. Give a folder.")
        with scratch_in(folder) as scratch:
            pictures = {name: scratch / f"{name}.png" for name in self.figures}
            with painting({path: self.figures[name] for name, path in pictures.items()}):
                self._write_own_files(scratch)
                cards = self.cards()
            answer = [*self.answer, EARLIER_MODEL] if keeps_earlier_model(folder, scratch) else self.answer
            summary = self.summary | {"answer": answer, "main_table": self._main_file(scratch), "versions": versions()}
            command = self.summary["command"]
            write_report(scratch / REPORT, command, answer, self.shown, pictures, self.rows, self._details(), cards)
            replace_run(folder, scratch, summary, self.inputs)


def input_files(*sources: object) -> list[Path]:
    """Those of `sources` that are paths."""
    return [Path(source).expanduser() for source in sources if isinstance(source, str | os.PathLike)]


def with_own_columns(ours: pd.DataFrame, theirs: pd.DataFrame, reserved: Iterable[str] = ()) -> pd.DataFrame:
    """Side by side. A user's column that has one of our names, or a `reserved` one, gets a suffix."""
    taken = {*ours, *reserved}
    theirs = theirs.rename(columns=lambda name: f"{name} (yours)" if name.lower() in taken else name)
    return pd.concat([ours.reset_index(drop=True), theirs.reset_index(drop=True)], axis=1)
