"""What all results share: a short answer, tables, plots, and a run folder made of them."""

import os
import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from jtrust import __version__
from jtrust.reporting.tables import for_screen
from jtrust.storage.files import write_csv
from jtrust.storage.run_folder import writing_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def versions() -> dict[str, str]:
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
        inputs: the files that were read.
    """

    summary: dict[str, Any]
    answer: list[str]
    tables: dict[str, pd.DataFrame]
    shown: dict[str, pd.DataFrame] = field(default_factory=dict)
    rows: tuple[str, pd.DataFrame] | None = None
    figures: dict[str, Callable[[], "Figure"]] = field(default_factory=dict)
    inputs: list[Path] = field(default_factory=list)

    @property
    def status(self) -> str:
        return self.summary["status"]

    def to_frame(self) -> pd.DataFrame:
        return next(iter(self.tables.values()))

    def plot(self, name: str | None = None) -> "Figure":
        """The main figure, or the one with this name in `figures`."""
        return self.figures[name or next(iter(self.figures))]()

    def column_lines(self) -> list[str]:
        by_kind: dict[str, list[str]] = {}
        for name, kind in self.summary.get("columns", {}).items():
            by_kind.setdefault(kind, []).append(name)
        return [
            f"Read as {kind}: {', '.join(names[:20])}" + (f" and {len(names) - 20} more" if len(names) > 20 else "")
            for kind, names in by_kind.items()
        ]

    def __repr__(self) -> str:
        tables = [f"{title}\n{for_screen(table).to_string(index=False)}" for title, table in self.shown.items()]
        parts = ["\n".join([*self.column_lines(), *self.summary.get("notes", [])]), *tables, "\n".join(self.answer)]
        return "\n\n".join(part for part in parts if part)

    def _repr_html_(self) -> str:
        from jtrust.reporting.report import render_answer

        return render_answer(self.answer, self.shown)

    def _write_own_files(self, folder: Path) -> None:
        for name, table in self.tables.items():
            write_csv(table, folder / f"{name}.csv")

    def save(self, out: str | os.PathLike) -> None:
        """Write the run folder that the command would: tables, plots, `report.html` and `summary.json`."""
        from jtrust.reporting.report import write_report

        summary: dict[str, Any] = self.summary | {
            "answer": self.answer,
            "main_table": f"{next(iter(self.tables))}.csv",
            "versions": versions(),
        }
        with writing_run(Path(out), summary, self.inputs) as folder:
            self._write_own_files(folder)
            pictures = {name: folder / f"{name}.png" for name in self.figures}
            for name, path in pictures.items():
                self.plot(name).savefig(path)
            details = [*self.column_lines(), *summary.get("notes", [])]
            write_report(
                folder / "report.html", summary["command"], self.answer, self.shown, pictures, self.rows, details
            )


def input_files(*sources: Any) -> list[Path]:
    return [Path(source).expanduser() for source in sources if isinstance(source, str | os.PathLike)]


def with_own_columns(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Side by side. A user's column that has one of our names gets a suffix."""
    theirs = theirs.rename(columns=lambda name: f"{name} (yours)" if name.lower() in ours else name)
    return pd.concat([ours.reset_index(drop=True), theirs.reset_index(drop=True)], axis=1)


def drawn_by(plot: str, *arguments: Any) -> "Figure":
    """Call `module.function` of `jtrust.reporting`. Matplotlib is slow to load, so only drawing imports it."""
    module, function = plot.split(".")
    return getattr(import_module(f"jtrust.reporting.{module}"), function)(*arguments)
