"""From relaxed proposals to a small set of hard label changes that retraining confirms."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from jtrust.debugging.lambda_search import LARGE_PROBLEM
from jtrust.debugging.relaxation import LabelProblem, evaluate, pull
from jtrust.debugging.retrain import Check, Retrainer
from jtrust.debugging.sensitivity import Terms, sensitivity
from jtrust.training.convergence import require_converged
from jtrust.training.hardware import on_accelerator

Target = tuple[float, ...]
Flip = tuple[int, Target]
# Row -> its new target. Earlier entries are the more suspect ones.
Changes = dict[int, Target]

# The search for a smaller repair may retrain this many times, divided by rows * parameters, but at most so often.
SEARCH_WORK = 1e6
MOST_RETRAININGS = 4000
# A learner that is not convex retrains from its start, which takes about this many times longer.
COLD_START_COST = 30
# Trying subsets pays only where there are few rows. It gets at most this many tries, divided by rows squared.
SUBSET_WORK = 8e5
# Subsets get this many times the tries when they are the last hope of any repair.
LAST_HOPE_FACTOR = 4
# However costly a retraining is, the greedy search looks at new gradients this often.
FEWEST_GREEDY_STEPS = 4
# Flips are taken to achieve at most this many times what their slopes promise. As a rule they achieve less.
MOST_OVER_SLOPES = 2
# A small budget still leaves this many flips to choose among.
FEWEST_CANDIDATES = 50
# Each pass of pruning tries blocks this many times smaller.
BLOCK_SHRINKAGE = 3
# Unless it is to be thorough, pruning may retrain so many times, divided by rows * parameters, but at least so often.
PRUNING_WORK, FEWEST_PRUNING_TRIES = 3e8, 24
# An accelerator gets so many retrainings at once, as long as their sizes sum to no more than this.
MOST_QUEUED, MOST_QUEUED_WORK = 32, 1e8


def _as_flips(rows: np.ndarray, targets: np.ndarray) -> list[Flip]:
    return [(row, tuple(target)) for row, target in zip(rows.tolist(), targets, strict=True)]


def relaxed_proposals(recorded: np.ndarray, delta: np.ndarray, regression: bool, budget: int) -> list[Changes]:
    """Roundings of one relaxed solution: the rows past half way, then all that moved.

    Args:
        recorded: the targets before any change.
        delta: the relaxed targets.
        regression: if so, there is nothing to round, and one proposal.
        budget: the most rows in a proposal. Those that moved furthest are kept.
    """
    moved = np.abs(delta - recorded).sum(axis=1) / 2
    rows = np.flatnonzero(moved > 0)
    rows = rows[np.argsort(-moved[rows], kind="stable")][:budget]
    if regression:
        return [dict(_as_flips(rows, delta[rows]))]
    rivals = np.where(recorded[rows] > 0, -1, delta[rows]).argmax(axis=1)
    flips = _as_flips(rows, np.eye(delta.shape[1])[rivals])
    past_half_way = np.sum(moved[rows] > 1 / 2)
    return [dict(flips[:past_half_way]), dict(flips)]


def _subsets(pool: list[Flip], size: int, most: int) -> Iterator[Changes]:
    """Subsets of the pool, exhausting its first entries before using later ones."""
    subsets = (
        dict((*head, pool[last]))
        for last in range(size - 1, len(pool))
        for head in itertools.combinations(pool[:last], size - 1)
    )
    return itertools.islice(subsets, most)


def _shortfall(check: Check) -> tuple[int, float]:
    """How many items fail, and then how badly."""
    return int(np.sum(check.excess > 0)), float(check.excess.max())


class RepairSearch:
    """Looks for few label changes after which the postcondition holds. `closest` is the best check so far.

    Args:
        retrainer: gives every verdict.
        problem: gives the gradients, and may be damped.
        budget: the most rows that may change.
        thorough: whether to prune a large problem to the end. If pruning stops before that, `may_have_spare` is set.
    """

    def __init__(self, retrainer: Retrainer, problem: LabelProblem, budget: int, thorough: bool = True) -> None:
        self.retrainer, self.budget = retrainer, budget
        self.problem = problem._replace(consistency=0.0)
        self.recorded = np.asarray(problem.pipeline.targets)
        self.movable = np.asarray(problem.movable)
        self.regression = problem.pipeline.learner.regression
        work = SEARCH_WORK if problem.pipeline.learner.convex else SEARCH_WORK / COLD_START_COST
        self.retrainings = int(min(work / retrainer.size, MOST_RETRAININGS))
        self.tries = min(self.retrainings, int(SUBSET_WORK / len(self.recorded) ** 2))
        self.verdicts: dict[frozenset[Flip], bool] = {frozenset(): retrainer.recorded.holds}
        self.closest = retrainer.recorded
        is_limited = not thorough and retrainer.size > LARGE_PROBLEM
        self.pruning_tries = max(PRUNING_WORK / retrainer.size, FEWEST_PRUNING_TRIES) if is_limited else math.inf
        self.may_have_spare = False
        self.queued = int(np.clip(MOST_QUEUED_WORK / retrainer.size, 1, MOST_QUEUED)) if on_accelerator() else 1

    def targets(self, changes: Changes) -> np.ndarray:
        """The recorded targets, with these `changes`."""
        targets = self.recorded.copy()
        for row, target in changes.items():
            targets[row] = target
        return targets

    def _keeps_classes(self, targets: np.ndarray) -> bool:
        return self.regression or bool(np.all(targets.any(axis=0) >= self.recorded.any(axis=0)))

    def _judge(self, proposals: list[Changes]) -> None:
        """Give the `proposals` their verdicts, as far as the first that holds."""
        waiting = {}
        for changes in proposals:
            key = frozenset(changes.items())
            if self.verdicts.get(key):
                break
            if key in self.verdicts:
                continue
            if self._keeps_classes(targets := self.targets(changes)):
                waiting[key] = self.retrainer.changed(targets)
            else:
                self.verdicts[key] = False
        for key, check in zip(waiting, self.retrainer.checks(waiting.values()), strict=True):
            self.verdicts[key] = check.holds
            self.closest = min(self.closest, check, key=_shortfall)
            if check.holds:
                break

    def _first_that_holds(self, proposals: Iterable[Changes]) -> Changes | None:
        proposals = iter(proposals)
        while some := list(itertools.islice(proposals, self.queued)):
            self._judge(some)
            for changes in some:
                if self.verdicts[frozenset(changes.items())]:
                    return changes
        return None

    def holds(self, changes: Changes) -> bool:
        """Whether retraining with `changes` passes the check. Changes that empty a class never do."""
        return self._first_that_holds([changes]) is not None

    def _without_spare(self, changes: Changes, blocks: list[list[int]]) -> Changes:
        """`changes` without each of the `blocks` of rows that can go, tried in turn."""
        while blocks:
            if self.pruning_tries < 1:
                self.may_have_spare = True
                break
            next_blocks = blocks[: int(min(self.queued, self.pruning_tries))]
            rests = [{row: changes[row] for row in changes if row not in block} for block in next_blocks]
            rest = self._first_that_holds(rests)
            tried = len(rests) if rest is None else rests.index(rest) + 1
            blocks, self.pruning_tries = blocks[tried:], self.pruning_tries - tried
            changes = changes if rest is None else rest
        return changes

    def prune(self, changes: Changes) -> Changes:
        """Drop changes, least suspect first, until none is spare. Large blocks go first, to save retrainings."""
        block = max(len(changes) // 2, 1)
        while True:
            rows = list(reversed(changes))
            blocks = [rows[start : start + block] for start in range(0, len(rows), block)]
            changes = self._without_spare(changes, blocks)
            if block == 1 and len(changes) == len(rows):
                return changes
            block = max(block // BLOCK_SHRINKAGE, 1)

    def _helpful_flips(self, changes: Changes) -> list[Flip]:
        """Further flips, by how much they lower the penalty to first order."""
        targets = self.targets(changes)
        start = self.retrainer.start if self.problem.pipeline.learner.convex else self.retrainer.recorded.fit
        point = evaluate(self.problem, targets, start)
        require_converged(point.status, point.fit.residual, point.solve_residual)
        gradient = np.asarray(point.gradient)
        cost = gradient - (gradient * targets).sum(axis=1, keepdims=True)
        cost[(targets > 0) | ~self.movable[:, None]] = np.inf
        cost[list(changes)] = np.inf
        cheapest = cost.min(axis=1)
        rows = np.flatnonzero(np.isfinite(cheapest))
        rows = rows[np.argsort(cheapest[rows], kind="stable")][: max(self.budget, FEWEST_CANDIDATES)]
        return _as_flips(rows, np.eye(targets.shape[1])[cost[rows].argmin(axis=1)])

    def is_out_of_reach(self) -> bool:
        """Whether the best `budget` flips, at their slopes, would remove far less than the items' total excess.

        It takes one linear solve. It suits checks with one excess per item, and budgets far below the number of rows.
        """
        retrainer, pipeline = self.retrainer, self.problem.pipeline
        terms = Terms(penalty=0.0, total_excess=1.0)
        found = sensitivity(pipeline, retrainer.postcondition, terms, retrainer.recorded.fit, retrainer.solver)
        require_converged(found.status, found.fit.residual, found.solve_residual)
        gains = np.asarray(pull(pipeline, found.in_targets))[self.movable] / len(self.recorded)
        return MOST_OVER_SLOPES * np.sort(gains.clip(0))[-self.budget :].sum() < found.value

    def greedy(self) -> Changes | None:
        """Add the most helpful flips, a few at a time, until the check holds. `None` if the budget runs out first."""
        changes: Changes = {}
        steps = max(self.retrainings, FEWEST_GREEDY_STEPS)
        per_step = math.ceil(min(self.budget, len(self.recorded)) / steps)
        while len(changes) < self.budget:
            room = self.budget - len(changes)
            flips = self._helpful_flips(changes)[: min(per_step, room)]
            changes = changes | dict(flips)
            if not flips or not self._keeps_classes(self.targets(changes)):
                break
            if self.holds(changes):
                return changes
        return None

    def shrink(self, best: Changes | None) -> Changes | None:
        """Improve on `best` with subsets of the most promising flips, as far as the allowance of retrainings goes."""
        known = list(best.items()) if best else []
        pool = list(dict.fromkeys(known + self._helpful_flips({})))
        if best is None:
            sizes = range(1, min(self.budget, len(pool)) + 1)
            subsets = itertools.chain.from_iterable(_subsets(pool, size, self.tries) for size in sizes)
            return self._first_that_holds(itertools.islice(subsets, LAST_HOPE_FACTOR * self.tries))
        while len(best) > 1:
            smaller = self._first_that_holds(_subsets(pool, len(best) - 1, self.tries))
            if smaller is None:
                break
            best = self.prune(smaller)
        return best

    def run(self, deltas: list[np.ndarray]) -> Changes | None:
        """The smallest repair found from the path's relaxed solutions `deltas`, or `None`."""
        # Late offsets are the least shrunk, so they are the best values. Early flips are the fewest.
        ordered = deltas[::-1] if self.regression else deltas
        proposals = (
            proposal
            for delta in ordered
            for proposal in relaxed_proposals(self.recorded, delta, self.regression, self.budget)
        )
        rounded = self._first_that_holds(proposals)
        worth_a_second_try = rounded is None or self.retrainings > 0
        greedy = self.greedy() if worth_a_second_try and not self.regression else None
        pruned = [self.prune(changes) for changes in (rounded, greedy) if changes]
        best = min(pruned, key=len, default=None)
        if self.regression or not self.tries:
            return best
        best = self.shrink(best)
        return self.prune(best) if best else None
