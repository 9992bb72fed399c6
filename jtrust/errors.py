"""Errors that a user can act on. Each has the `status` that `summary.json` reports."""

import difflib
from collections.abc import Iterable


class JtrustError(Exception):
    status = "failed"


class InputError(JtrustError, ValueError):
    status = "bad_input"


class NotConvergedError(JtrustError, RuntimeError):
    status = "not_converged"


class NotCertifiedError(JtrustError, RuntimeError):
    status = "not_certified"


def listed(values: Iterable[object], most: int = 8) -> str:
    shown = [repr(value)[:60] for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def suggestion(wrong: object, known: Iterable[object]) -> str:
    names = [str(name) for name in known]
    close = difflib.get_close_matches(str(wrong), names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {listed(names, 20)}."


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def require_choice(option: str, value: object, choices: Iterable[str]) -> None:
    choices = list(choices)
    require(value in choices, f"{option}={value} is not known. {suggestion(value, choices)}")


def exit_status(status: str) -> int:
    failures = {"failed": 1, "bad_input": 2, "not_converged": 3, "not_certified": 4, "violated": 5}
    return failures.get(status, 0)
