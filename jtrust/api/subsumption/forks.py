"""Predicting in a forked worker. It inherits the thread pools of its parent, but none of their threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

_FIRST_PROCESS = os.getpid()


def is_forked() -> bool:
    """Whether this process was forked from the one that imported this module."""
    return os.getpid() != _FIRST_PROCESS


@contextmanager
def safe_after_fork() -> Iterator[None]:
    """In a forked process, keep OpenMP to one thread. With more it would wait for ever on its parent's threads."""
    if not is_forked():
        yield
        return
    with threadpool_limits(1, "openmp"):
        yield
