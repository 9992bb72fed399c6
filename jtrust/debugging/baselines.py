"""The rankings that DUTI is compared with. A higher score is more suspect."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jtrust.bilevel.problem import PyTree
from jtrust.debugging.postconditions import Postcondition
from jtrust.debugging.retrain import Check, Retrainer
from jtrust.models import Learner, Model
from jtrust.models.kernel import squared_distances


@jax.jit
def nearest_trusted(
    x: jax.Array, targets: jax.Array, trusted_x: jax.Array, trusted_targets: jax.Array, tolerance: Any
) -> tuple[jax.Array, jax.Array]:
    """Scores, and each row's nearest item. Rows that disagree with it come first, closest first."""

    def nearest(row: jax.Array) -> tuple[jax.Array, jax.Array]:
        distances = squared_distances(trusted_x, row[None])[:, 0]
        return jnp.argmin(distances), jnp.min(distances)

    item, distance = jax.lax.map(nearest, x, batch_size=4096)
    disagrees = jnp.max(jnp.abs(targets - trusted_targets[item]), axis=1) > tolerance
    return jnp.where(disagrees, 1, -1) / (1 + jnp.sqrt(jnp.abs(distance))), item


def label_noise_detection(
    features: np.ndarray, labels: np.ndarray, trusted_features: np.ndarray, trusted_labels: np.ndarray, flips: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Bhadra and Hein: flip `flips[c]` rows of each class `c` to maximise `sum_ij y_i . y_j K(x_i, x_j)`.

    `K` is the inner product of the features. The objective is convex, so maximising its linearisation never lowers
    it, and repeating that ends at a local maximum. Returns scores and each row's best other label.
    """
    codes = np.eye(len(flips)) - 1 / len(flips)
    fixed, current, rows = trusted_features.T @ codes[trusted_labels], labels, np.arange(len(labels))
    visited = set()
    while current.tobytes() not in visited:
        visited.add(current.tobytes())
        votes = features @ (features.T @ codes[current] + fixed)
        rival = np.where(codes[labels] > 0, -np.inf, votes).argmax(axis=1)
        gain = votes[rows, rival] - votes[rows, labels]
        flipped = np.zeros(len(labels), bool)
        for label, count in enumerate(flips):
            members = np.flatnonzero(labels == label)
            flipped[members[np.argsort(-gain[members], kind="stable")[:count]]] = True
        current = np.where(flipped, rival, labels)
    return gain + flipped * (np.ptp(gain) + 1), rival


def _weighted_penalty(learner: Learner, postcondition: Postcondition, weight: Any, theta: PyTree) -> jax.Array:
    return weight * postcondition.penalty(Model(learner, theta))


def constrained_training(retrainer: Retrainer) -> Check:
    """A model that is made to satisfy the postcondition: its penalty joins the loss, ever more heavily, until it holds.

    This changes no label and so finds no bug. The returned check says whether the constraint was met.
    """
    pipeline, postcondition, check = retrainer.pipeline, retrainer.postcondition, retrainer.recorded
    for weight in np.geomspace(1e-5, 10, 21).tolist():
        if check.holds:
            break
        learner = replace(
            pipeline.learner, proximal=Partial(_weighted_penalty, pipeline.learner, postcondition, weight)
        )
        check = Retrainer(pipeline._replace(learner=learner), postcondition, retrainer.solver).recorded
    return check
