"""Copies and near-copies whose labels differ. Rows are sorted by random hashes, and neighbours are compared."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from jtrust.confidence.space import Space
from jtrust.training.tuning import sample_rows

# Each sorting brings a pair of copies together for sure, and two texts that differ by a word about once in five.
SORTINGS, HASH_BITS = 12, 20
# A near-copy's squared distance is at most this share of the usual one from a row to its nearest other.
NEAR_IN_A_TABLE, NEAR_IF_RICH = 0.002, 0.2
# Squared distances below this are rounding errors.
ROUNDING = 1e-5
PROBE_ROWS, BLOCK_ROWS = 128, 32_768
# The hashes' projections overstate a squared distance by this factor less than once in 100,000 pairs.
PROJECTION_SLACK = 3.0


def _usual_gap(space: Space, rows: int, seed: int) -> float:
    probes = sample_rows(rows, PROBE_ROWS, seed)
    nearest = np.full(len(probes), np.inf)
    for start in range(0, rows, BLOCK_ROWS):
        squares = space.squared_distances(probes, np.arange(start, min(start + BLOCK_ROWS, rows)))
        nearest = np.minimum(nearest, squares.min(axis=1, where=squares > ROUNDING, initial=np.inf))
    return float(np.median(nearest)) if np.isfinite(nearest).all() else 0.0


def _likely_pairs(space: Space, rows: int, limit: float, rng: np.random.Generator) -> np.ndarray:
    dense, sparse = (rng.standard_normal((part.shape[1], HASH_BITS), np.float32) for part in space[:2])
    projected = (space.dense @ dense + space.sparse @ sparse)[:rows]
    hashes = (projected > 0) @ 2 ** np.arange(HASH_BITS, dtype=np.float32)
    # By hash, and then by the first projection, which as a fraction fits between two hashes.
    order = np.argsort(hashes + np.arctan(projected[:, 0], dtype=np.float64) / 4)
    steps = np.diff(np.take(projected, order, axis=0), axis=0)
    gaps = np.einsum("ij,ij->i", steps, steps) / HASH_BITS
    close = np.flatnonzero(gaps <= PROJECTION_SLACK * limit + ROUNDING**2)
    return np.sort(np.column_stack([order[close], order[close + 1]]), axis=1)


def _squared_gaps(space: Space, pairs: np.ndarray) -> np.ndarray:
    left, right = pairs.T
    sparse = space.sparse[left] - space.sparse[right]
    return np.sum((space.dense[left] - space.dense[right]) ** 2, axis=1) + sparse.multiply(sparse).sum(axis=1)


def copy_groups(space: Space, rows: int, seed: int) -> np.ndarray:
    """For each of the first `rows` rows of `space`, a number that it shares with its copies and near-copies."""
    limit = (NEAR_IF_RICH if space.is_rich else NEAR_IN_A_TABLE) * _usual_gap(space, rows, seed)
    rng = np.random.default_rng(seed)
    likely = np.concatenate([_likely_pairs(space, rows, limit, rng) for _ in range(SORTINGS)])
    pairs = np.column_stack(np.divmod(np.unique(likely @ [rows, 1]), rows))
    blocks = np.array_split(pairs, len(pairs) // BLOCK_ROWS + 1)
    left, right = np.concatenate([block[_squared_gaps(space, block) <= limit] for block in blocks]).T
    return connected_components(coo_array((np.ones(len(left)), (left, right)), (rows, rows)), directed=False)[1]
