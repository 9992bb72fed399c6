"""Merging the jobs of a multirun."""

import os
from functools import partial
from pathlib import Path

import pandas as pd

from jtrust.api.result import Result
from jtrust.api.shipping import choice_in_words, chosen_jobs
from jtrust.errors import exit_status, require
from jtrust.reporting.multirun_plots import frontiers_plot, jobs_plot
from jtrust.reporting.tables import mean_and_spread
from jtrust.storage.job_list import Job, all_jobs
from jtrust.subsumption.gains import Gains

HEADLINE_FIGURES = ("estimated_wrong", "repair_size", "lambda_after", "gain_b")
SEED_OPTIONS = ["seed", "seeds"]
CANDIDATE = ["method", "strength", "split"]
GAINS = list(Gains._fields)


def _overrides(job: Job) -> dict[str, str]:
    overrides = {}
    for override in job.summary["overrides"]:
        key, _, value = override.partition("=")
        # Hydra knows `experiment` as `experiment/COMMAND`.
        option, _, _ = key.lstrip("+").partition("/")
        decides_no_result = option == "out" or option.startswith("cluster.")
        if not decides_no_result:
            overrides[option] = value.strip("'")
    return overrides


def _varying_options(jobs: list[Job]) -> pd.DataFrame:
    """By job. A run that was saved from Python, or that left nothing, has none."""
    known = [job for job in jobs if "overrides" in job.summary]
    options = pd.DataFrame(map(_overrides, known), index=[job.number for job in known])
    varying = options.loc[:, options.nunique(dropna=False) > 1]
    return varying.reindex([job.number for job in jobs])


def _names(options: pd.DataFrame) -> pd.Series:
    """By job, its options as they were typed."""
    typed = [" ".join(f"{name}={value}" for name, value in row.dropna().items()) for _, row in options.iterrows()]
    return pd.Series(typed, index=options.index)


def _main_table(job: Job) -> pd.DataFrame | None:
    if job.folder is None or "main_table" not in job.summary:
        return None
    # A corrected copy is in its input's own format, so the changes stand for it.
    path = job.folder / ("changes.csv" if job.summary["command"] == "correct" else job.summary["main_table"])
    return pd.read_csv(path, dtype=str, na_filter=False) if path.is_file() else None


def _main_tables(jobs: list[Job]) -> pd.DataFrame:
    """One under the other, as text, with the job's number as index."""
    tables = {job.number: _main_table(job) for job in jobs}
    finished = {number: table for number, table in tables.items() if table is not None}
    return pd.concat(finished).droplevel(1) if finished else pd.DataFrame(index=pd.Index([], dtype=int))


def _beside(options: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    options = options.rename(columns=lambda name: f"{name} (option)" if name in table else name)
    return options.join(table, how="inner").rename_axis("job").reset_index()


class _Settings:
    """A setting is the jobs that differ only in their seeds. It goes by the number of the first."""

    def __init__(self, jobs: list[Job], options: pd.DataFrame) -> None:
        self.options = options.drop(columns=SEED_OPTIONS, errors="ignore")
        typed = _names(self.options)
        first_with: dict[object, int] = {}
        settings = {}
        for job in jobs:
            known = "overrides" in job.summary
            key = (job.summary.get("command"), typed[job.number]) if known else job.number
            settings[job.number] = first_with.setdefault(key, job.number)
        self.of_job = pd.Series(settings)
        self.names = typed.where(typed != "", [f"job {number}" for number in typed.index])
        if self.of_job.nunique() == 1:
            self.names[:] = ""

    def over_seeds(self, rows: pd.DataFrame, by: list[str], columns: list[str]) -> pd.DataFrame:
        """`mean_and_spread` within each setting, of `rows` that have a `seed` and their job's number as index."""
        rows = rows.assign(job=rows.index.map(self.of_job))
        # Two jobs may have run the same seed.
        distinct = rows.drop_duplicates(["job", *by, "seed"])
        return mean_and_spread(distinct, ["job", *by], columns).set_index("job")

    def with_options(self, means: pd.DataFrame) -> pd.DataFrame:
        """What `over_seeds` gave, as a table for people."""
        return _beside(self.options, means).rename(columns={"job": "first_job", "count": "seeds"})


def _add_frontiers(result: Result, tables: pd.DataFrame, settings: _Settings, test_rows_certify: bool) -> None:
    frontier = tables[tables["diverged"] == "False"]
    frontier = frontier.assign(**{name: pd.to_numeric(frontier[name]) for name in ["strength", *GAINS]})
    split = "test" if (frontier["split"] == "test").any() else "validation"
    rows_name = "certifying" if split == "test" and test_rows_certify else split
    means = settings.over_seeds(frontier, CANDIDATE, GAINS)
    chosen = frontier[(frontier["selected"] == "True") & (frontier["split"] == split)]
    chosen_means = settings.with_options(settings.over_seeds(chosen, [], GAINS))
    result.tables |= {"over_seeds": chosen_means, "frontier_over_seeds": settings.with_options(means)}
    if len(chosen_means):
        title = f"The chosen models on {rows_name} rows: mean and standard deviation over seeds"
        result.shown[title] = chosen_means.drop(columns="first_job").dropna(axis=1, how="all")
    result.figures["frontiers"] = partial(frontiers_plot, means[means["split"] == split], settings.names, rows_name)


def _add_headlines(result: Result, figures: pd.DataFrame, options: pd.DataFrame, settings: _Settings) -> None:
    seeds = _names(options.filter(SEED_OPTIONS))
    means = settings.over_seeds(figures.assign(seed=seeds), [], list(figures))
    table = settings.with_options(means)
    result.tables["over_seeds"] = table
    if (means["count"] > 1).any():
        result.shown["Mean and standard deviation over seeds"] = table.drop(columns="first_job")
    result.figures["jobs"] = partial(jobs_plot, means[figures.columns], settings.names[means.index], means)


def _failure(job: Job, name: str) -> str:
    reason = job.summary.get("error") or job.summary["answer"][0]
    which = f"Job {job.number} ({name})" if name else f"Job {job.number}"
    return f"{which}: {job.summary['status']}. {reason}"


def collect_jobs(jobs: list[Job], root: Path) -> Result:
    """What `collect` gives for just these `jobs` of the multirun folder `root`."""
    options, tables = _varying_options(jobs), _main_tables(jobs)
    names = _names(options)
    summaries = pd.DataFrame([job.summary for job in jobs], index=options.index)
    outcomes = _beside(options, summaries.filter(["status", "outcome", *HEADLINE_FIGURES, "error"]))
    folders = [job.folder and os.path.relpath(job.folder, root) for job in jobs]
    failures = [_failure(job, names[job.number]) for job in jobs if exit_status(job.summary["status"])]
    status = "failed" if failures else "ok"
    chosen = chosen_jobs(jobs, options)
    ship = [job.number for job in chosen if job.summary["certified"]]
    result = Result(
        summary={"command": "collect", "status": status, "jobs": len(jobs), "failures": failures, "ship": ship},
        answer=[
            f"{len(jobs) - len(failures)} of {len(jobs)} jobs succeeded.",
            *failures,
            *choice_in_words(chosen, names),
        ],
        tables={"collected": _beside(options, tables), "jobs": outcomes.assign(folder=folders)},
        shown={"Jobs": outcomes.drop(columns="error", errors="ignore")},
    )
    figures = summaries.filter(HEADLINE_FIGURES).select_dtypes("number").dropna(how="all")
    if {*CANDIDATE, *GAINS, "diverged"} <= set(tables):
        test_rows_certify = any(job.summary.get("test_rows_certify") for job in jobs)
        _add_frontiers(result, tables, _Settings(jobs, options), test_rows_certify)
    elif figures.size:
        _add_headlines(result, figures, options, _Settings(jobs, options))
    return result


def collect(folder: str | os.PathLike) -> Result:
    """Merge a multirun into one table and plot, list its failed jobs, and name the job to ship.

    Args:
        folder: the `out=` folder of a multirun. Its jobs' folders may have any name and depth.
    """
    root = Path(folder).expanduser()
    jobs = all_jobs(root)
    require(jobs, f"{folder} holds no jobs. Give the out= folder of a run with --multirun.")
    return collect_jobs(jobs, root)
