"""Keeping short commands short. Most of their time goes to importing and compiling, not to arithmetic."""

import atexit
import gc

# New objects between two searches for cycles. At Python's default, the searches take a tenth of a short run.
OBJECTS_PER_COLLECTION = 100_000


def collect_garbage_rarely() -> None:
    """For the rest of the process, whose exit then skips a last search through everything imported."""
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
