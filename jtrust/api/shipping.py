"""Which job of a multirun to ship, so that its certificate keeps its level.

A certificate may be wrong with the chance `1 - level`, and the job that looks best is the likeliest to be so. The
choice must therefore owe nothing to the rows that certify. Under another seed those rows train and validate, so only
the jobs that share the first job's split compete, and only by their validation rows.
"""

import math

import pandas as pd

from jtrust.storage.job_list import Job

# Jobs that differ in these options promise different things, and so are no rivals.
PROMISE = (
    r"^(train|data|label|trusted.*|max_gain_b|level|per_class|per_group|group|costs.*|weight|tolerance|standalone)$"
)


def _split(job: Job) -> object:
    return job.summary.get("split_checksum", job.number)


def _validation_cost(job: Job) -> float:
    cost = job.summary.get("validation_cost")
    return math.inf if cost is None else cost


def _chosen(jobs: list[Job]) -> Job:
    rivals = [job for job in jobs if _split(job) == _split(jobs[0])]
    return min(rivals, key=_validation_cost)


def chosen_jobs(jobs: list[Job], options: pd.DataFrame) -> list[Job]:
    """One of the `jobs` for each promise, whether or not it was certified. `options` has those that vary, by job."""
    by_promise: dict[tuple, list[Job]] = {}
    for job in jobs:
        if budget := job.summary.get("command") == "subsume" and job.summary.get("max_gain_b"):
            stated = options.filter(regex=PROMISE).loc[job.number].fillna("")
            by_promise.setdefault((budget, *stated), []).append(job)
    return [_chosen(rivals) for rivals in by_promise.values()]


def choice_in_words(chosen: list[Job], names: pd.Series) -> list[str]:
    """What to do with the `chosen` jobs, which have these `names` by number."""
    sentences = []
    for job in chosen:
        which = f"job {job.number} ({names[job.number]})".removesuffix(" ()")
        if job.summary["certified"]:
            sentences.append(f"For max_gain_b={job.summary['max_gain_b']:g}, ship {which}.")
        else:
            sentences.append(
                f"For max_gain_b={job.summary['max_gain_b']:g}, the choice fell on {which}, which was not certified. "
                "Before you ship another, audit it on new rows."
            )
    why = (
        "It is the best on validation rows among the jobs with the first job's split. A job that you pick by its "
        "other figures, such as the best of several seeds, loses the level of its certificate."
    )
    return [*sentences, why] if sentences else []
