"""Errors that a user can act on. Each has the `status` that `summary.json` reports."""

import difflib
from collections.abc import Iterable

# Keep a message to a few lines, whatever the input holds.
LONGEST_VALUE_SHOWN, MOST_CHOICES_SHOWN = 60, 20
EXIT_STATUSES = {"failed": 1, "bad_input": 2, "not_converged": 3, "not_certified": 4, "violated": 5}


class JtrustError(Exception):
    """The base of all that jtrust raises on purpose."""

    status = "failed"


class InputError(JtrustError, ValueError):
    """A table or option will not do. The message says what to change."""

    status = "bad_input"


class NoRowsError(InputError):
    """A table has no data rows."""


class NotConvergedError(JtrustError, RuntimeError):
    """A fit or a linear solve failed, so its result cannot be used."""

    status = "not_converged"


class NotCertifiedError(JtrustError, RuntimeError):
    """The rows at hand cannot show that a model keeps its budget."""

    status = "not_certified"


def listed(values: Iterable[object], most: int = 8) -> str:
    """The first of `values`, at `most` so many, and how many more there are."""
    shown = [repr(value)[:LONGEST_VALUE_SHOWN] for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def suggestion(wrong: object, known: Iterable[object]) -> str:
    """A sentence that offers the closest of the `known` names for a `wrong` one, or else lists them."""
    names = [str(name) for name in known]
    close = difflib.get_close_matches(str(wrong), names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {listed(names, MOST_CHOICES_SHOWN)}."


def require(condition: object, message: str) -> None:
    """Raise an `InputError` with this `message` unless `condition` holds."""
    if not condition:
        raise InputError(message)


def require_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a `value` of `option` that is none of its `choices`."""
    choices = list(choices)
    require(value in choices, f"{option}={value} is not known. {suggestion(value, choices)}")


def exit_status(status: str) -> int:
    """What the command exits with after a run of this `status`."""
    return EXIT_STATUSES.get(status, 0)
