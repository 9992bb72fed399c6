"""Our repair against brute force on tiny problems, each confirmed by retraining with scikit-learn."""

import itertools

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import jtrust

LAM = 0.01


def smallest_repair(x, y, trusted_x, trusted_y):
    """The fewest flips, by Newton fits of every labelling that keeps both classes. `None` if none works."""
    design, items = (np.column_stack([rows, np.ones(len(rows))]) for rows in (x, trusted_x))
    ridge = np.diag([2 * LAM] * x.shape[1] + [0])
    for size in range(len(y) + 1):
        flips = np.array([np.isin(np.arange(len(y)), rows) for rows in itertools.combinations(range(len(y)), size)])
        labels = (y ^ flips)[[0 < total < len(y) for total in (y ^ flips).sum(axis=1)]]
        theta = np.zeros((len(labels), design.shape[1]))
        for _ in range(20):
            p = expit(theta @ design.T)
            hessian = np.einsum("bn,ni,nj->bij", p * (1 - p), design, design) / len(y) + ridge
            theta -= np.linalg.solve(hessian, ((p - labels) @ design / len(y) + theta @ ridge)[..., None])[..., 0]
        if ((theta @ items.T > 0) == trusted_y).all(axis=1).any():
            return size
    return None


def tiny_problems():
    """Endless problems that violate their trusted items and can be repaired, with the minimum size."""
    for seed in itertools.count():
        rng = np.random.default_rng(seed)
        rows, items = rng.integers(12, 15), rng.integers(1, 5)
        x, direction = rng.normal(size=(rows + items, 2)), rng.normal(size=2)
        y = ((x @ direction > 0) ^ (rng.random(len(x)) < 0.25)).astype(int)
        problem = x[:rows], y[:rows], x[rows:], y[rows:]
        if 0 < y[:rows].sum() < rows and (size := smallest_repair(*problem)):
            yield *problem, size


def attempt(x, y, trusted_x, trusted_y, minimum):
    """Whether we found a repair, scikit-learn confirms it, and it has the minimum size."""
    table = jtrust.debug_labels(
        x, y, trusted_x, trusted_y, method="duti", learner=jtrust.Logistic(LAM), scale=False
    ).suspects
    changed, repaired = table[table["in_repair"]], y.copy()
    repaired[changed["row"]] = changed["suggested"]
    retrained = LogisticRegression(C=1 / (2 * len(y) * LAM), tol=1e-10, max_iter=1000).fit(x, repaired)
    return len(changed) > 0, (retrained.predict(trusted_x) == trusted_y).all(), len(changed) == minimum


if __name__ == "__main__":
    problems = list(itertools.islice(tiny_problems(), 200))
    print("minimum sizes:", np.bincount([problem[-1] for problem in problems]))
    print("verified, confirmed, minimum:", np.mean([attempt(*problem) for problem in problems], axis=0))
