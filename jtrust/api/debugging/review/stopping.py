"""How many wrong labels remain, and whether the review can stop."""

from typing import NamedTuple

import numpy as np

from jtrust.api.debugging.review.history import History
from jtrust.confidence.beliefs import Beliefs
from jtrust.confidence.count import Count
from jtrust.review.bound import RISK, Plan, plan_to_certify
from jtrust.review.choice import random_count
from jtrust.storage.summary import Summary

NEXT_REVIEWS = 100
# So that 29% of 100 rows is 29.
ROUNDING = 1e-9


class Stopping(NamedTuple):
    """The model's count of `wrong` labels in the light of the random rows, and any `plan` for a certificate."""

    wrong: Count | None
    plan: Plan | None
    summary: Summary
    answer: list[str]


def _narrowed(count: Count, fewest: int, most: int, from_draws: float | None) -> Count:
    """Where the random rows contradict the model's best guess, they alone count."""
    if fewest <= count.expected <= most:
        return count._replace(low=max(count.low, fewest), high=min(count.high, most))
    expected = count.expected if from_draws is None else from_draws
    return count._replace(expected=float(np.clip(expected, fewest, most)), low=fewest, high=most)


def _chances(confidence: np.ndarray, expected: float) -> np.ndarray:
    """Highest first, and summing to `expected`. Errors that the model has missed may be anywhere."""
    chances, believed = np.sort(confidence)[::-1], confidence.sum()
    if expected <= believed:
        return chances * (expected / believed if believed else 0)
    return chances + (1 - chances) * (expected - believed) / (len(chances) - believed)


def _next_finds(chances: np.ndarray, plan: Plan | None) -> float:
    at_random = random_count(NEXT_REVIEWS, plan)
    chosen, pool = np.split(chances, [NEXT_REVIEWS - at_random])
    return float(chosen.sum() + pool.sum() * min(at_random / max(len(pool), 1), 1))


def _certificate_in_words(max_wrong: float, is_certified: bool, plan: Plan | None) -> str:
    claim = f"no more than {100 * max_wrong:g}% of the labels are"
    if is_certified:
        return (
            f"Certified: {claim} still wrong. The review can stop. Give this run's review.xlsx or suspects.csv to "
            "correct, since they hold every correction."
        )
    if plan is None:
        return (
            f"Not certified that {claim} wrong. Rows marked unsure count as wrong, and at their present rate no number "
            "of reviews would do. Settle those rows, or raise max_wrong."
        )
    return f"Not yet certified that {claim} wrong. That should take about {sum(plan):,} more reviews."


def stopping(history: History, beliefs: Beliefs | None, max_wrong: float | None) -> Stopping:
    """Join what the random rows prove to what the model, if there is one, believes.

    Args:
        history: the reviews so far.
        beliefs: of the default ranking.
        max_wrong: the option of that name.
    """
    draws, is_open, found = history.draws(), ~history.checked, int(history.was_wrong.sum())
    fewest, most = history.remaining()
    total = draws.estimate()
    from_draws = None if total is None else float(np.clip(total - found, fewest, most))
    count = _narrowed(beliefs.wrong, fewest, most, from_draws) if beliefs else None
    confidence = beliefs.confidence[is_open] if beliefs else np.zeros(is_open.sum())
    chances = _chances(confidence, count.expected if count else from_draws or 0)

    judged = int(np.sum(draws.is_wrong == draws.may_be_wrong))
    summary: Summary = {"random_reviews": judged, "at_most_wrong": most, "unsure": int(history.unsure.sum())}
    answer, plan = [], None
    if judged:
        answer.append(
            f"The {judged:,} rows reviewed at random show that at most {most:,} wrong labels remain "
            f"({most / len(is_open):.1%} of the rows). That holds with {1 - RISK:.0%} confidence, whatever the model."
        )
    if max_wrong is not None:
        allowed = int(max_wrong * len(is_open) + ROUNDING)
        is_certified, unsure = most <= allowed, summary["unsure"]
        plan = None if is_certified else plan_to_certify(draws, found, chances, allowed, unsure, history.unsure_share)
        reviews = 0 if is_certified else plan and sum(plan)
        summary |= {"max_wrong": max_wrong, "certified": is_certified, "reviews_to_certify": reviews}
        answer.append(_certificate_in_words(max_wrong, is_certified, plan))
    if (count or judged) and len(chances):
        summary["expected_in_next_100"] = finds = _next_finds(chances, plan)
        answer.append(f"The next {min(NEXT_REVIEWS, len(chances))} reviews should find about {finds:.0f} errors.")
    return Stopping(count, plan, summary, answer)
