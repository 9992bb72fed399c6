"""Merging the jobs of a multirun."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from jtrust.api.result import Result, drawn_by
from jtrust.errors import exit_status, require
from jtrust.storage.run_folder import read_summary

HEADLINE_FIGURES = ("outcome", "estimated_wrong", "repair_size", "lambda_after", "gain_b")
UNFINISHED = {"status": "failed", "error": "It did not finish: it was stopped, or is still running."}


def _overrides(summary: dict[str, Any]) -> dict[str, str]:
    pairs = (override.partition("=") for override in summary.get("overrides", []))
    return {key: value.strip("'") for key, _, value in pairs if key != "out"}


def _main_table(folder: Path, summary: dict[str, Any]) -> pd.DataFrame | None:
    if "main_table" not in summary or not (folder / summary["main_table"]).is_file():
        return None
    return pd.read_csv(folder / summary["main_table"], dtype=str, na_filter=False)


def _beside(options: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    options = options.rename(columns=lambda name: f"{name} (option)" if name in table else name)
    return options.join(table, how="inner").rename_axis("job")


def _figure(jobs: pd.DataFrame, merged: pd.DataFrame, names: pd.Series) -> dict[str, Any]:
    if {"method", "strength", "split", "gain_b"} <= set(merged):
        return {"frontiers": partial(drawn_by, "multirun_plots.frontiers_plot", merged, names)}
    figures = jobs[[name for name in HEADLINE_FIGURES if name in jobs]].select_dtypes("number")
    return {"jobs": partial(drawn_by, "multirun_plots.jobs_plot", figures, names)} if figures.size else {}


def collect(folder: str | os.PathLike) -> Result:
    """One table from the jobs' main tables, with the options that vary between them. Failed jobs are listed."""
    folders = sorted((path for path in Path(folder).glob("*/") if path.name.isdigit()), key=lambda path: int(path.name))
    require(folders, f"{folder} holds no jobs. Give the out= folder of a run with --multirun.")
    summaries = {int(path.name): read_summary(path) or UNFINISHED for path in folders}
    options = pd.DataFrame([_overrides(summary) for summary in summaries.values()], index=list(summaries))
    options = options.loc[:, options.nunique() > 1]
    names = pd.Series(
        {job: " ".join(f"{k}={v}" for k, v in row.dropna().items()) or f"job {job}" for job, row in options.iterrows()}
    )
    outcomes = pd.DataFrame(summaries.values(), index=options.index)
    outcomes = outcomes[[name for name in ("status", *HEADLINE_FIGURES, "error") if name in outcomes]]
    jobs = _beside(options, outcomes)

    tables = {job: _main_table(path, summaries[job]) for job, path in zip(summaries, folders, strict=True)}
    finished = {job: table for job, table in tables.items() if table is not None}
    merged = pd.concat(finished).droplevel(1) if finished else pd.DataFrame(index=options.index[:0])
    merged = _beside(options, merged).reset_index()
    failures = [
        f"Job {job} ({names[job]}): {summary['status']}. {summary.get('error') or summary['answer'][0]}"
        for job, summary in summaries.items()
        if exit_status(summary["status"])
    ]
    return Result(
        summary={
            "command": "collect",
            "status": "failed" if failures else "ok",
            "jobs": len(jobs),
            "failures": failures,
        },
        answer=[f"{len(jobs) - len(failures)} of {len(jobs)} jobs succeeded.", *failures],
        tables={"collected": merged, "jobs": jobs.reset_index()},
        shown={"Jobs": jobs.drop(columns="error", errors="ignore").reset_index()},
        figures=_figure(jobs, merged, names),
    )
