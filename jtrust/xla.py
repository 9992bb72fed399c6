"""Turns off a part of XLA that computes wrong values in some versions of jaxlib.

On a CPU, XLA hands fused operations to the YNNPACK library. From jaxlib 0.10.2 until 0.12, its reductions are wrong
for some shapes, with no error, as in a vmapped reverse pass through attention. The caller's own `jit` compiles our
code too, so an option on our programs would not reach it, and `XLA_FLAGS` has no effect once a backend has started.
That leaves JAX's default compile options.
"""

from typing import Any

import jaxlib.version

YNN_FUSION = "xla_cpu_experimental_ynn_fusion_type"
FIRST_FAULTY_VERSION, FIRST_MENDED_VERSION = (0, 10, 2), (0, 12)


def avoid_faulty_fusion() -> None:
    """Compile every later CPU program without YNN fusion if this jaxlib has the fault, unless its `jit` asks for it."""
    if not FIRST_FAULTY_VERSION <= jaxlib.version.__version_info__ < FIRST_MENDED_VERSION:
        return
    # This module is private, but it is used only in past versions of JAX, which no longer change.
    from jax._src import compiler

    default_options = compiler.get_compile_options

    def without_fusion(*arguments: Any, **options: Any) -> Any:
        if (backend := options.get("backend")) and backend.platform == "cpu":
            options["env_options_overrides"] = {YNN_FUSION: ""} | (options.get("env_options_overrides") or {})
        return default_options(*arguments, **options)

    compiler.get_compile_options = without_fusion
