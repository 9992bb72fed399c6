"""Predicting in a forked worker. It inherits the thread pools of its parent, but none of their threads."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_FIRST_PROCESS = os.getpid()


@contextmanager
def safe_after_fork() -> Iterator[None]:
    """In a forked process, run OpenMP code on one thread. With more it would wait for ever on its parent's threads."""
    with ExitStack() as restoring:
        if os.getpid() != _FIRST_PROCESS:
            for library in ThreadpoolController().select(user_api="openmp").lib_controllers:
                # A limit on threads would not do, since LightGBM's estimators ask for their own number.
                openmp = library.dynlib
                restoring.callback(openmp.omp_set_max_active_levels, openmp.omp_get_max_active_levels())
                openmp.omp_set_max_active_levels(0)
        yield
