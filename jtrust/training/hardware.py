"""What suits a CPU but not an accelerator, and the other way round."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import ParamSpec, TypeVar

import jax

from jtrust.arrays import PyTree
from jtrust.xla import YNN_FUSION

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Value = TypeVar("Value")
Options = dict[str, str | bool]

# XLA's default library for CPUs is up to twice as slow on the small products of a minibatch, and slower to compile.
FOR_MINIBATCHES: Options = {YNN_FUSION: ""}


def on_accelerator() -> bool:
    """Whether JAX's default device is one."""
    device = jax.config.values["jax_default_device"] or jax.default_backend()
    return getattr(device, "platform", device) != "cpu"


@cache
def _is_known(option: str, value: str | bool) -> bool:
    """XLA refuses an option that its version does not have."""
    try:
        jax.jit(lambda: (), compiler_options={option: value}).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


class Program:
    """`jax.jit` of `function` with those compiler `options` that XLA knows. It cannot be called under another `jit`."""

    def __init__(self, options: Options, function: Callable[..., PyTree], static_argnums: Sequence[int] = ()) -> None:
        self._options, self._function, self._static = options, function, static_argnums

    @cached_property
    def jitted(self) -> jax.stages.Wrapped:
        """Made on first use, since asking XLA starts a backend."""
        known = {option: value for option, value in self._options.items() if _is_known(option, value)}
        return jax.jit(self._function, static_argnums=self._static, compiler_options=known)

    def __call__(self, *arguments: PyTree) -> PyTree:
        return self.jitted(*arguments)


def with_our_settings(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """`function` for another thread, which would otherwise not have this one's precision and device."""
    settings = jax.config.values

    def in_the_thread(*arguments: Arguments.args, **options: Arguments.kwargs) -> Value:
        with (
            jax.enable_x64(settings["jax_enable_x64"]),
            jax.default_device(settings["jax_default_device"]),
            jax.default_matmul_precision(settings["jax_default_matmul_precision"]),
        ):
            return function(*arguments, **options)

    return in_the_thread


def side_by_side(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """`function` of each item, in threads. A CPU runs the programs of one thread only one after another."""
    with ThreadPoolExecutor() as threads:
        return list(threads.map(with_our_settings(function), items))
