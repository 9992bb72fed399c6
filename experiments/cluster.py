"""One run in several processes, of which the first writes the results."""

import sys
from collections.abc import Callable

import numpy as np
from jtrust.experiments.options import Cluster

from jtrust.errors import InputError, require


def _has_joined() -> bool:
    # A job that needs no JAX does not import it to ask.
    return "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized()


def is_the_writer() -> bool:
    """Whether this process is alone, or the first of its cluster."""
    return not _has_joined() or sys.modules["jax"].process_index() == 0


def join_cluster(cluster: Cluster) -> bool:
    """Join the processes that the options `cluster` name, if any. Returns whether this one writes the results."""
    if not (cluster.enabled or cluster.coordinator):
        return True
    import jax

    # The jobs of a multirun follow each other in one process, which can join only once.
    if not _has_joined():
        try:
            jax.distributed.initialize(cluster.coordinator, cluster.processes, cluster.process)
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"Set cluster.coordinator, cluster.processes and cluster.process: {error}") from error
    return is_the_writer()


def as_the_writer_says(decision: bool) -> bool:
    """The first process's `decision`. If some processes skipped a job, the others would wait for them for ever."""
    if not _has_joined():
        return decision
    from jtrust.api.runtime import from_first_process

    return bool(from_first_process(np.int32(decision)))


def check_in_the_writer(check: Callable[[], None]) -> None:
    """Call `check` in the first process only. If it raises there, every process raises."""
    try:
        if is_the_writer():
            check()
    except Exception:
        as_the_writer_says(False)
        raise
    require(as_the_writer_says(True), "Process 0 cannot write to the run's folder, and says why.")
