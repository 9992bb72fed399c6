"""A network, trained for each fold by the minibatch loop: our own MLP, or a user's flax module."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from jtrust.arrays import PyTree
from jtrust.models import cross_entropy
from jtrust.models.calling import Callee
from jtrust.models.learner import Variables
from jtrust.models.networks import MLP
from jtrust.training.hardware import FOR_MINIBATCHES, Program, side_by_side
from jtrust.training.minibatch import Data, Recipe, Rows, Schedule, outputs, run_epochs, start

NETWORK_FOLDS = 5
HIDDEN_UNITS = 128
STEPS, BATCH_SIZE, FEWEST_EPOCHS, MOST_EPOCHS = 2000, 256, 2, 60
LEARNING_RATE, WEIGHT_DECAY = 0.01, 0.05
VALIDATION_SHARE, MOST_VALIDATION_ROWS = 0.1, 2000
BLOCK_ROWS = 1024
MOST_BYTES_TO_COPY = 2**25

_outputs = jax.jit(outputs, static_argnums=0)


def _mean_loss(logits: jax.Array, labels: PyTree) -> jax.Array:
    return jnp.mean(cross_entropy(logits, jax.nn.one_hot(labels, logits.shape[1], dtype=logits.dtype)))


@partial(Program, FOR_MINIBATCHES, static_argnums=[0])
def _trained(recipe: Recipe, schedule: Schedule, data: Data) -> Variables:
    return run_epochs(recipe, schedule, data, _mean_loss, start(recipe, schedule, data), 0, schedule.epochs).best


def default_network(classes: int) -> Callee:
    """One hidden layer."""
    return Callee(MLP(classes, (HIDDEN_UNITS,), "relu"))


def network_view(network: Callee, x: np.ndarray, labels: np.ndarray, folds: np.ndarray, seed: int) -> np.ndarray:
    """Out-of-fold logits. Early stopping keeps each network from memorising the wrong labels.

    Args:
        network: gives one logit per class.
        x: its rows, in float32.
        labels: their classes.
        folds: from `assign_folds`.
        seed: sets the initial weights and the batches.
    """
    folds, rng = folds % NETWORK_FOLDS, np.random.default_rng(seed)
    # All folds get the same numbers of rows, so that one program trains them.
    outside = len(x) - np.bincount(folds).max()
    validating = int(np.clip(VALIDATION_SHARE * outside, 1, MOST_VALIDATION_ROWS))
    fitting = outside - validating
    epochs = int(np.clip(STEPS // math.ceil(fitting / BATCH_SIZE), FEWEST_EPOCHS, MOST_EPOCHS))
    recipe = Recipe(network, batch_size=BATCH_SIZE, early_stopping=True)
    schedule = Schedule(epochs, LEARNING_RATE, WEIGHT_DECAY)
    orders = {fold: rng.permutation(np.flatnonzero(folds != fold)) for fold in np.unique(folds)}

    def held_out_logits(fold: int) -> np.ndarray:
        others = orders[fold]
        fit, validation = (Rows(x[rows], labels[rows]) for rows in (others[:fitting], others[-validating:]))
        variables = _trained(recipe, schedule, Data(seed, fit, validation))
        held_out, logits = np.flatnonzero(folds == fold), []
        for rows in np.split(held_out, range(BLOCK_ROWS, len(held_out), BLOCK_ROWS)):
            block = x[np.resize(rows, min(BLOCK_ROWS, len(x)))]
            logits.append(np.asarray(_outputs(recipe, variables, None, block))[: len(rows)])
        return np.concatenate(logits)

    # Each thread holds a copy of its rows.
    by_fold = side_by_side(held_out_logits, orders) if x.nbytes < MOST_BYTES_TO_COPY else map(held_out_logits, orders)
    return np.concatenate(list(by_fold))[np.argsort(np.argsort(folds, kind="stable"))]
