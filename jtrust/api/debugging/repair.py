"""The step that looks for label changes which retraining confirms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jtrust.api.debugging.pipeline import Setup
from jtrust.api.debugging.rankings import RankContext, as_function
from jtrust.api.debugging.rankings.auto import auto
from jtrust.debugging.lambda_search import LARGE_PROBLEM, LambdaRange, nearest_lambda
from jtrust.debugging.repair import RepairSearch
from jtrust.debugging.retrain import Check
from jtrust.training.anatomy import anatomy
from jtrust.training.fit import trainer_of
from jtrust.training.unrolled import Unrolled

# `lambda_alone` is a hint, so it looks less far and less finely than `debug_lambda` does. The ends are factors.
HINT_RANGE = LambdaRange(lowest=1e-2, highest=1e8, stride=10, accuracy=0.01)
# Rows times epochs times the work of one row. A training of this size takes about a fifth of a second.
MOST_TRAINING_WORK = 5e8
# Rows times classes, where those are many. A retraining of this size takes about a second.
MOST_OUTPUTS = 1e6
# Slopes predict what changing up to this share of the rows does.
LINEAR_SHARE = 0.1


class Repair(NamedTuple):
    """`check` is after the repair, or else after the closest attempt. `why_not` explains a skipped search."""

    outcome: str
    rows: Sequence[int] = ()
    labels: Sequence[float] = ()
    check: Check | None = None
    lambda_alone: float | None = None
    why_not: str = ""
    may_have_spare: bool = False


def _is_large_network(setup: Setup) -> bool:
    trainer, data = trainer_of(setup.solver), setup.data
    if not isinstance(trainer, Unrolled) or not data.has_features:
        return False
    learner = setup.built.learner
    work = anatomy(learner, learner.features_of(data.x[:1]), data.targets(data.labels[:1])).work
    return work * len(data.x) * (trainer.completed(len(data.x)).epochs or 1) > MOST_TRAINING_WORK


def _has_too_many_outputs(setup: Setup) -> bool:
    data = setup.data
    return data.has_many_classes and len(data.x) * len(data.classes or []) > MOST_OUTPUTS


def _is_hopeless(context: RankContext, search: RepairSearch) -> bool:
    each_item = all(condition.name == "trusted_items" for condition in context.setup.conditions)
    is_small_change = context.budget <= LINEAR_SHARE * len(context.labels)
    return each_item and is_small_change and context.classes is not None and search.is_out_of_reach()


def _lambda_alone(setup: Setup) -> float | None:
    lam = setup.built.lam
    limits = HINT_RANGE._replace(lowest=lam * HINT_RANGE.lowest, highest=lam * HINT_RANGE.highest)
    return nearest_lambda(setup.retrainer, limits).lam


def find_repair(context: RankContext) -> Repair:
    """The smallest repair found for `context`, whichever method ranks the rows."""
    setup, asked = context.setup, context.options.repair
    wanted = setup.data.has_features if asked is None else asked
    if not wanted:
        return Repair("not_tried")
    if not setup.conditions:
        return Repair("no_postcondition")
    only_items = all(condition.is_about_items for condition in setup.conditions)
    if asked is None and _has_too_many_outputs(setup) and only_items and as_function(context.options.method) is auto:
        return Repair("not_tried", why_not="With so many classes a repair is slow. To look for one, set repair=true.")
    if asked is None and _is_large_network(setup):
        return Repair("not_tried", why_not="A repair retrains this network often. To look for one, set repair=true.")
    retrainer = setup.retrainer
    if retrainer.recorded.holds:
        return Repair("already_holds")
    search = RepairSearch(retrainer, context.problem, context.budget, thorough=bool(asked))
    is_large = retrainer.size > LARGE_PROBLEM
    if is_large and _is_hopeless(context, search):
        changes = None
    else:
        # On a large table the path costs hundreds of fits, and flips can be found without it.
        needs_path = not is_large or context.classes is None or context.has_path
        changes = search.run(context.path_labels if needs_path else [])
    check = retrainer.check(search.targets(changes)) if changes else search.closest
    wants_hint = not setup.by_minibatches and (asked or not is_large)
    lambda_alone = _lambda_alone(setup) if wants_hint else None
    if not changes:
        return Repair("no_repair", check=check, lambda_alone=lambda_alone)
    labels = setup.data.labels_of(np.array(list(changes.values())))
    return Repair("repaired", list(changes), labels.tolist(), check, lambda_alone, may_have_spare=search.may_have_spare)
