"""Checks of option values, in the user's words."""

import itertools
import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from jtrust.errors import require, require_choice


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def positive(option: str, value: Any, optional: bool = False) -> None:
    valid = (optional and value is None) or (_is_number(value) and value > 0)
    require(valid, f"{option} must be a number above 0, not {value!r}.")


def not_negative(option: str, value: Any) -> None:
    require(_is_number(value) and value >= 0, f"{option} must be a number, 0 or more, not {value!r}.")


def fraction(option: str, value: Any, zero: bool = False) -> None:
    valid = _is_number(value) and (0 < value < 1 or (zero and value == 0))
    require(valid, f"{option} must be a fraction between 0 and 1 (0.01 is 1%), not {value!r}.")


def whole(option: str, value: Any, least: int = 1, optional: bool = False) -> None:
    valid = isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) < 2**31
    require(valid or (optional and value is None), f"{option} must be a whole number, {least} or more, not {value!r}.")


def switch(option: str, value: Any) -> None:
    require(isinstance(value, bool | np.bool_), f"{option} must be true or false, not {value!r}.")


def as_list(option: str, values: Any) -> list:
    """One value or several, without repeats."""
    items: list = (
        [values] if isinstance(values, str) or not np.iterable(values) else list(itertools.islice(values, 10**5))
    )
    items = [item.item() if getattr(item, "shape", None) == () else item for item in items]
    require(items and all(np.isscalar(item) for item in items), f"{option} must be a list of numbers, like [1,2].")
    return list(dict.fromkeys(items))


def named(option: str, value: Any, kinds: Mapping[str, type]) -> Any:
    """A name stands for that kind with its default settings."""
    if not isinstance(value, str):
        return value
    require_choice(option, value, kinds)
    return kinds[value]()


def layer_widths(option: str, value: Any) -> tuple[int, ...]:
    widths = tuple(value) if isinstance(value, list | tuple) else (value,)
    for width in widths:
        whole(option, width)
    return widths
