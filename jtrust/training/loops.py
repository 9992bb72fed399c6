"""Loops that are compiled only when they have to be."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import jax
import jax.numpy as jnp

from jtrust.training.changing_closures import under_transformation
from jtrust.training.hardware import on_accelerator

Arguments = ParamSpec("Arguments")
State = TypeVar("State")


def whole_on_accelerators(function: Callable[Arguments, State]) -> Callable[Arguments, State]:
    """`function`, as one program on an accelerator, where every turn of a Python loop would wait for the device."""
    compiled = jax.jit(function)

    @wraps(function)
    def chosen(*arguments: Arguments.args, **options: Arguments.kwargs) -> State:
        is_worth_it = on_accelerator() and not under_transformation()
        return (compiled if is_worth_it else function)(*arguments, **options)

    return chosen


def repeat_while(condition: Callable[[State], jax.Array], step: Callable[[State], State], state: State) -> State:
    """`lax.while_loop` under a transformation. Otherwise a Python loop, so that the fit inside compiles only once."""
    if under_transformation():
        return jax.lax.while_loop(condition, step, state)
    while condition(state):
        state = step(state)
    return state


def repeat_for(function: Callable[[jax.Array], State], items: jax.Array) -> State:
    """`lax.map` under a transformation, and otherwise a Python loop over `items` whose results are stacked."""
    if under_transformation():
        return jax.lax.map(function, items)
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *map(function, items))
