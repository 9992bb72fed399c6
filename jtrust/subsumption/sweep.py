"""Training a grid of seeds and strengths as one vmapped program.

Members with the same seed share their initialisation, batches and dropout masks. So they differ by their strength
alone, and the batch is gathered, embedded and masked once for all of them.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.tree_util import Partial

from jtrust.arrays import Array, Count, PyTree, Scalar, as_floats
from jtrust.models.calling import Callee
from jtrust.models.learner import Variables
from jtrust.subsumption.losses import Loss, eq3_loss
from jtrust.training.changing_closures import under_transformation
from jtrust.training.hardware import FOR_MINIBATCHES, Program, side_by_side
from jtrust.training.minibatch import Data, Optimizer, Progress, Recipe, Rows, Schedule, outputs, run_epochs, start

# Without early stopping the validation loss is only drawn, and this many rows give a smooth curve.
ROWS_FOR_A_CURVE = 1000
# A CPU trains a sweep in lanes, one to a thread. Wider ones outgrow a core's cache; narrower ones share too little.
MOST_MEMBERS_IN_A_LANE = 8


class SeedData(NamedTuple):
    """The targets of its rows are `(labels, trusted)`, and then perhaps weights.

    In a sweep, every array has a leading axis of seeds.
    `losses` are `Loss` functions, as `Partial`s so that each seed can bind arrays of its own.
    """

    data: Data
    losses: Sequence[Partial]


class Strengths(NamedTuple):
    """For each member, its strength, and which of the `losses` it is trained with."""

    value: Array
    loss: Array


def _objective(losses: Sequence[Partial], strength: Strengths, logits: jax.Array, targets: PyTree) -> jax.Array:
    labels, trusted, *weights = targets
    each = jax.lax.switch(strength.loss, losses, logits, labels, trusted, strength.value)
    return jnp.mean(each * weights[0] if weights else each)


def _over_grid(
    function: Callable[..., Progress], seeds: SeedData, strengths: Strengths, *members: Progress
) -> Progress:
    """`function(seed, strength, *member)` for every seed and strength."""

    def over_strengths(seed: SeedData, *row: Progress) -> Progress:
        return jax.vmap(partial(function, seed))(strengths, *row)

    return jax.vmap(over_strengths)(seeds, *members)


@partial(jax.jit, static_argnums=0)
def start_sweep(recipe: Recipe, schedule: Schedule, seeds: SeedData, strengths: Strengths) -> Progress:
    """The members before training. Every field has the leading axes (seeds, strengths)."""
    return _over_grid(lambda seed, _: start(recipe, schedule, seed.data), seeds, strengths)


def _continued(
    recipe: Recipe,
    schedule: Schedule,
    seeds: SeedData,
    strengths: Strengths,
    members: Progress,
    first: Count,
    stop: Count,
) -> Progress:
    def train(seed: SeedData, strength: Strengths, member: Progress) -> Progress:
        data = seed.data
        if not recipe.early_stopping:
            data = data._replace(validation=jax.tree.map(lambda leaf: leaf[:ROWS_FOR_A_CURVE], data.validation))
        return run_epochs(recipe, schedule, data, partial(_objective, seed.losses, strength), member, first, stop)

    return _over_grid(train, seeds, strengths, members)


_program = Program(FOR_MINIBATCHES, _continued, static_argnums=[0])


def _lanes(strengths: Strengths, members: Progress) -> list[tuple[Strengths, Progress]]:
    """The last is filled with repeats, so that one program trains them all."""
    platforms = [device.platform for device in jax.tree.leaves(members)[0].devices()]
    count = len(strengths.value)
    lanes = math.ceil(count / MOST_MEMBERS_IN_A_LANE)
    if lanes == 1 or platforms != ["cpu"]:
        return [(strengths, members)]

    def lane(places: np.ndarray) -> tuple[Strengths, Progress]:
        own = jax.tree.map(lambda leaf: np.asarray(leaf)[places], strengths)
        return own, jax.tree.map(lambda leaf: np.asarray(leaf)[:, places], members)

    return list(map(lane, np.resize(np.arange(count), (lanes, math.ceil(count / lanes)))))


def sweep_text(recipe: Recipe, schedule: Schedule, seeds: SeedData, strengths: Strengths, members: Progress) -> str:
    """The program that `continue_sweep` runs for these arguments. It changes with any loss, module or optimiser."""
    return _program.jitted.lower(recipe, schedule, seeds, *_lanes(strengths, members)[0], 0, 0).as_text()


def continue_sweep(
    recipe: Recipe,
    schedule: Schedule,
    seeds: SeedData,
    strengths: Strengths,
    members: Progress,
    first: Count,
    stop: Count,
) -> Progress:
    """`run_epochs` for every member. One that diverges is marked, and does not affect the others."""
    if under_transformation():
        return _continued(recipe, schedule, seeds, strengths, members, first, stop)

    def train(lane: tuple[Strengths, Progress]) -> Progress:
        return jax.block_until_ready(_program(recipe, schedule, seeds, *lane, first, stop))

    lanes = _lanes(strengths, members)
    if len(lanes) == 1:
        return train(lanes[0])
    trained, count = side_by_side(train, lanes), len(strengths.value)
    return jax.device_put(jax.tree.map(lambda *leaves: np.concatenate(leaves, axis=1)[:, :count], *trained))


@partial(jax.jit, static_argnums=0)
def member_logits(recipe: Recipe, variables: Variables, constants: PyTree, x: Array) -> jax.Array:
    """Logits `(strengths, rows, classes)` of one seed's members, whose `variables` have a leading axis."""
    return jax.vmap(lambda own: outputs(recipe, own, constants, x))(variables)


class Sweep(NamedTuple):
    """One trained network for each strength. `members` also has their training curves, and says which diverged."""

    recipe: Recipe
    members: Progress

    def logits(self, x: Array) -> jax.Array:
        """Of shape `(strengths, rows, classes)`."""
        return member_logits(self.recipe, self.members.best, None, x)


def train_sweep(
    module: nn.Module,
    x: Array,
    labels: Array,
    trusted: Array,
    strengths: Array,
    *,
    loss: Loss = eq3_loss,
    epochs: Count = 20,
    learning_rate: Scalar = 0.01,
    weight_decay: Scalar = 0.0,
    batch_size: int = 256,
    optimizer: Optimizer = optax.adam,
    seed: Count = 0,
) -> Sweep:
    """Train one network for each strength, all in one program. New strengths, rates or seeds compile nothing.

    The networks can be differentiated in the strengths, the rates and `x`, exactly, through every step.

    Args:
        module: a flax module, called as `module(x, train)` or `module(x)`.
        x: the rows.
        labels: their classes, numbered from 0.
        trusted: the trusted model's classes.
        strengths: the values of the loss's last argument, such as alpha.
        loss: `loss(logits, labels, trusted, strength)`, one value per row.
        epochs: passes over the rows.
        learning_rate: at the start. It falls along a cosine to zero.
        weight_decay: decoupled, as in AdamW.
        batch_size: rows in each step.
        optimizer: made from a schedule of learning rates, as `optax.sgd` is, or ready for use.
        seed: sets the initial weights, the batches and the dropout masks, which all members share.
    """
    differentiable = under_transformation() and not isinstance(epochs, jax.core.Tracer)
    recipe = Recipe(Callee(module), batch_size=batch_size, optimizer=optimizer, differentiable=differentiable)
    schedule = Schedule(epochs, learning_rate, weight_decay)
    rows = Rows(as_floats(x), (jnp.asarray(labels, int), jnp.asarray(trusted, int)))
    one_seed = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], SeedData(Data(seed, rows, rows), [Partial(loss)]))
    grid = Strengths(jnp.asarray(strengths, one_seed.data.fit.x.dtype), jnp.zeros(len(strengths), jnp.int32))
    members = start_sweep(recipe, schedule, one_seed, grid)
    members = continue_sweep(recipe, schedule, one_seed, grid, members, 0, epochs)
    return Sweep(recipe, jax.tree.map(lambda leaf: leaf[0], members))
