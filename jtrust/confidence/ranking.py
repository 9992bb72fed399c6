"""The way in, for classes and for values."""

from jtrust.confidence.beliefs import Beliefs
from jtrust.confidence.evidence import Evidence


def beliefs_from(evidence: Evidence, seed: int) -> Beliefs:
    """Each label's chance of being wrong, given the `evidence`. `seed` sets the samples."""
    # Imported here because each is slow to load, and a run needs at most one.
    if evidence.classes:
        from jtrust.confidence.classes import class_beliefs

        return class_beliefs(evidence, seed)
    from jtrust.confidence.regression import value_beliefs

    return value_beliefs(evidence, seed)
