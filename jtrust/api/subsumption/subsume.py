"""`jtrust.subsume`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jtrust.api import checks
from jtrust.api.result import input_files
from jtrust.api.runtime import running_on
from jtrust.api.subsumption.certify import require_enough_rows, require_out_of_sample
from jtrust.api.subsumption.choice import choose
from jtrust.api.subsumption.methods import candidates_for, cells_for
from jtrust.api.subsumption.models import as_kind
from jtrust.api.subsumption.models.protocol import Member, ModelKind, Plan
from jtrust.api.subsumption.models.trees import MOST_ROWS_FOR_ONE_THREAD, are_affordable
from jtrust.api.subsumption.options import SubsumeOptions
from jtrust.api.subsumption.result import SeedRun, Subsumption, present
from jtrust.api.subsumption.scores import score_split
from jtrust.api.subsumption.splits import Split
from jtrust.api.subsumption.task import read_task
from jtrust.data.splits import split_rows
from jtrust.limits import within_limit
from jtrust.options import takes
from jtrust.training.hardware import with_our_settings

MODELS_LIMIT = "models in one sweep (strengths times seeds)"


def _trained(kind: ModelKind, splits: list[Split], plan: Plan) -> Iterator[tuple[Iterator[Member], list[Member]]]:
    """Each split's members and companions. Trees that take one thread grow while the networks compile and train."""
    companions_of = kind.companions if plan.candidates.leanings else lambda _: []
    if len(splits[0].rows["train"]) > MOST_ROWS_FOR_ONE_THREAD:
        yield from zip(kind.members(splits, plan), map(companions_of, splits), strict=True)
        return
    beside = ThreadPoolExecutor(1)
    try:
        yield from zip(kind.members(splits, plan), beside.map(with_our_settings(companions_of), splits), strict=True)
    finally:
        beside.shutdown(cancel_futures=True)


@takes(SubsumeOptions)
def subsume(options: SubsumeOptions) -> Subsumption:
    """Train a strong model that keeps the rows a trusted model gets right.

    If no candidate meets the goal, the result has `status == "not_certified"`, the frontier, and no model.

    Raises:
        InputError: with what to change.
        NotCertifiedError: if there are too few rows for any model to be certified.
    """
    kind, budget = as_kind(options.model), options.max_gain_b
    seeds = checks.as_list("seeds", options.seeds, checks.at_least(0))
    within_limit(MODELS_LIMIT, candidates_for(options, kind, can_copy=True).number * len(seeds))
    if budget is not None and kind.is_fitted_already():
        require_out_of_sample(options.out_of_sample)

    task = read_task(options, kind)
    sizes = (options.test_fraction, budget is not None, "test" in task.certifying_parts)
    parts = [split_rows(task.units, task.times, seed, *sizes) for seed in seeds]
    if budget is not None:
        calibration = task.calibration_units(parts[0])
        about_units = task.units.in_words() if calibration.largest > 1 else ""
        require_enough_rows(calibration, budget, options.level, len(task.table), about_units)

    checkpoints = Path(options.checkpoints) if options.checkpoints else None
    with running_on(options.device, options.precision, wants_float64=False) as runtime:
        splits = [Split.of(task, seed, rows) for seed, rows in zip(seeds, parts, strict=True)]
        candidates = candidates_for(options, kind, all(map(are_affordable, splits)))
        all_cells = [cells_for(split, options, candidates) for split in splits]
        plan = Plan(candidates, runtime, options.epochs, options.batch_size, checkpoints, options.progress)
        runs: list[SeedRun] = []
        for split, cells, (members, companions) in zip(splits, all_cells, _trained(kind, splits, plan), strict=True):
            scores = score_split(split, candidates, members, companions, cells, options)
            choice = choose(split, scores, cells, options)
            # Only the first seed's models are shown, and each holds arrays as long as the table.
            runs.append(SeedRun(split, cells, scores._replace(families=[]) if runs else scores, choice))
        result = present(runs, options)
    result.summary["device"] = runtime.describe()
    result.inputs = input_files(options.train, options.label, options.trusted_model)
    return result
