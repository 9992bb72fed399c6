"""Training a grid of seeds and strengths as one vmapped program.

Members with the same seed share their initialisation, batches and dropout masks. So they differ by their strength
alone, and the batch is gathered, embedded and masked once for all of them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from jtrust.models.learner import Array, PyTree
from jtrust.models.networks import unchanged
from jtrust.subsumption.losses import Strength, combined_loss


class Recipe(NamedTuple):
    """What is fixed at compile time. The network is `module(embed(constants, x), train)`."""

    module: nn.Module
    embed: Callable[[PyTree, jax.Array], jax.Array] = unchanged
    batch_size: int = 256
    early_stopping: bool = False


class Schedule(NamedTuple):
    """AdamW, with cosine decay to zero over `epochs`."""

    epochs: Any
    learning_rate: Any = 0.01
    weight_decay: Any = 0.0


class Rows(NamedTuple):
    x: Array
    labels: Array
    trusted: Array


class SeedData(NamedTuple):
    """In a sweep, every field has a leading axis of seeds.

    `trusted_logits[j]` is what focal distillation imitates where the trusted model predicts class `j`.
    """

    seed: Array
    fit: Rows
    validation: Rows
    trusted_logits: Array
    constants: PyTree


class Members(NamedTuple):
    """Every field has leading axes (seeds, strengths).

    `best` holds the weights to use: the last, or under early stopping those with the lowest validation loss.
    """

    params: PyTree
    moments: PyTree
    best: PyTree
    best_loss: Array
    diverged: Array


def network_logits(recipe: Recipe, params: PyTree, constants: PyTree, x: jax.Array) -> Array:
    return recipe.module.apply({"params": params}, recipe.embed(constants, x), False)


def _over_grid(function: Callable) -> Callable:
    """`function(data, strength, *member)` for every seed and strength."""

    def mapped(data: SeedData, strengths: Strength, *members: PyTree) -> PyTree:
        return jax.vmap(lambda one, *row: jax.vmap(partial(function, one))(strengths, *row))(data, *members)

    return mapped


@partial(jax.jit, static_argnums=0)
def init_members(recipe: Recipe, data: SeedData, strengths: Strength) -> Members:
    def init(one: SeedData, strength: Strength) -> Members:
        example = recipe.embed(one.constants, one.fit.x[:1])
        params = recipe.module.init(jax.random.key(one.seed), example, False)["params"]
        params = jax.tree.map(lambda leaf: leaf.astype(example.dtype), params)
        no_loss = jnp.asarray(jnp.inf, example.dtype)
        return Members(params, optax.scale_by_adam().init(params), params, no_loss, jnp.bool_(False))

    return _over_grid(init)(data, strengths)


def _mean_loss(one: SeedData, rows: Rows, logits: Array, strength: Strength) -> jax.Array:
    return jnp.mean(combined_loss(logits, rows.labels, rows.trusted, one.trusted_logits[rows.trusted], strength))


def _member_epoch(
    recipe: Recipe, schedule: Schedule, epoch: jax.Array, one: SeedData, strength: Strength, member: Members
) -> Members:
    rows = len(one.fit.labels)
    batch_size = min(recipe.batch_size, rows)
    steps = -(-rows // batch_size)
    order_key, dropout_key = jax.random.split(jax.random.fold_in(jax.random.key(one.seed), epoch))
    # Each slot of the batch walks its own block of rows from a random start: a full pass, without sorting.
    starts = jax.random.randint(order_key, (batch_size,), 0, steps, jnp.int32)
    blocks = jnp.arange(batch_size, dtype=jnp.int32) * steps

    def step(state: tuple[PyTree, PyTree], at: jax.Array) -> tuple[tuple[PyTree, PyTree], None]:
        params, moments = state
        batch = jax.tree.map(lambda leaf: leaf[(blocks + (starts + at) % steps) % rows], one.fit)
        inputs, keys = recipe.embed(one.constants, batch.x), {"dropout": jax.random.fold_in(dropout_key, at)}

        def loss(weights: PyTree) -> jax.Array:
            return _mean_loss(one, batch, recipe.module.apply({"params": weights}, inputs, True, rngs=keys), strength)

        updates, moments = optax.scale_by_adam().update(jax.grad(loss)(params), moments)
        progress = (epoch * steps + at).astype(inputs.dtype) / (jnp.asarray(schedule.epochs, inputs.dtype) * steps)
        rate = schedule.learning_rate * (1 + jnp.cos(jnp.pi * progress)) / 2
        params = jax.tree.map(lambda w, u: w - rate * (u + schedule.weight_decay * w), params, updates)
        return (params, moments), None

    (params, moments), _ = jax.lax.scan(step, (member.params, member.moments), jnp.arange(steps, dtype=jnp.int32))
    finite = jnp.all(jnp.stack([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves((params, moments))]))
    diverged = member.diverged | ~finite
    if not recipe.early_stopping:
        return Members(params, moments, params, member.best_loss, diverged)
    loss = _mean_loss(one, one.validation, network_logits(recipe, params, one.constants, one.validation.x), strength)
    best = jax.tree.map(partial(jnp.where, loss < member.best_loss), params, member.best)
    return Members(params, moments, best, jnp.fmin(loss, member.best_loss), diverged)


@partial(jax.jit, static_argnums=0)
def train_epoch(
    recipe: Recipe, schedule: Schedule, data: SeedData, strengths: Strength, members: Members, epoch: Any
) -> Members:
    return _over_grid(partial(_member_epoch, recipe, schedule, jnp.asarray(epoch, jnp.int32)))(data, strengths, members)


@partial(jax.jit, static_argnums=0)
def train_sweep(recipe: Recipe, schedule: Schedule, data: SeedData, strengths: Strength) -> Members:
    """Every epoch of every member. A member that diverges is marked, and does not affect the others."""
    return jax.lax.fori_loop(
        0,
        schedule.epochs,
        lambda epoch, members: train_epoch(recipe, schedule, data, strengths, members, epoch),
        init_members(recipe, data, strengths),
    )


@partial(jax.jit, static_argnums=0)
def member_logits(recipe: Recipe, params: PyTree, constants: PyTree, x: jax.Array) -> jax.Array:
    """Logits `(strengths, rows, classes)` of one seed's members."""
    return jax.vmap(lambda weights: network_logits(recipe, weights, constants, x))(params)
