"""How often a certified model exceeds its budget, in simulations where the true gain_b is known."""

import numpy as np

from jtrust.subsumption.certificate import SHIFTS, certify
from jtrust.subsumption.gains import Gains, shift_gains

BUDGET, LEVEL, POPULATION = 0.02, 0.95, 20_000


def exceedances(nested, calibrations=1000):
    """Rows are drawn from a finite population. Without `nested`, the candidates are 12 unrelated networks."""
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(POPULATION, 3)) * 1.5
    labels, trusted = (np.argmax(logits + rng.gumbel(size=logits.shape), axis=1) for _ in range(2))
    lost = rng.random((12, POPULATION)) < np.linspace(0.012, 0.028, 12)[:, None]

    def measure(rows):
        if nested:
            return shift_gains(logits[rows], trusted[rows], labels[rows], SHIFTS)
        rates = lost[:, rows].mean(axis=1)
        return Gains(None, 0.8 + rates, rates, None)

    truth, count = measure(np.arange(POPULATION)).gain_b, 0
    for _ in range(calibrations):
        selection, calibration = (measure(rng.integers(POPULATION, size=size)) for size in (500, 2000))
        chosen = certify(selection, calibration, 2000, BUDGET, LEVEL)
        count += int(chosen is not None and truth[chosen[0]] > BUDGET)
    return count


if __name__ == "__main__":
    print("of 1,000, with 50 allowed: shifts", exceedances(True), "unrelated networks", exceedances(False))
