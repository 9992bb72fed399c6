"""The minibatch loop: one network, any optax optimiser and any objective. Map it with `vmap` to train many."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import optax

from jtrust.arrays import Array, Count, PyTree, Scalar
from jtrust.models.layers import unchanged
from jtrust.models.learner import Network, Variables
from jtrust.training.replay import replayed_loop, with_finite_slopes

# A fixed number, so that another number of epochs compiles nothing. Longer runs record every few epochs.
CURVE_POINTS = 200

# Either ready for use, or made from a schedule of learning rates, as `optax.sgd` is.
Optimizer: TypeAlias = optax.GradientTransformation | Callable[[optax.Schedule], optax.GradientTransformation]
# `(outputs, targets) -> the mean loss`, where `targets` is the batch's part of `Rows.targets`.
Objective = Callable[[jax.Array, PyTree], jax.Array]
Carry: TypeAlias = tuple[Variables, optax.OptState]


class Recipe(NamedTuple):
    """What is fixed at compile time. The model is `network(embed(constants, x))`.

    `differentiable` prepares training for derivatives in both modes. The epochs must then be Python numbers.
    """

    network: Network
    embed: Callable[[PyTree, jax.Array], jax.Array] = unchanged
    batch_size: int = 256
    early_stopping: bool = False
    optimizer: Optimizer = optax.adam
    differentiable: bool = False


class Schedule(NamedTuple):
    """The learning rate falls along a cosine to zero over `epochs`. Weight decay is decoupled, as in AdamW."""

    epochs: Count
    learning_rate: Scalar = 0.01
    weight_decay: Scalar = 0.0


class Rows(NamedTuple):
    """`targets` is any pytree of arrays with one entry per row."""

    x: Array
    targets: PyTree


class Data(NamedTuple):
    """`seed` sets the initial weights, the batches and the dropout masks. `constants` go to `Recipe.embed`."""

    seed: Count
    fit: Rows
    validation: Rows
    constants: PyTree = None


class Curve(NamedTuple):
    """Mean losses during and after each recorded `epoch`, counted from 1. Entries with epoch 0 are unused."""

    epoch: jax.Array
    train_loss: jax.Array
    validation_loss: jax.Array


class Progress(NamedTuple):
    """`best` holds the variables to use: the last, or under early stopping those with the lowest validation loss."""

    variables: Variables
    optimizer_state: optax.OptState
    best: Variables
    best_loss: jax.Array
    curve: Curve
    diverged: jax.Array


def outputs(recipe: Recipe, variables: Variables, constants: PyTree, x: Array) -> jax.Array:
    """The model's outputs for the rows `x`."""
    return recipe.network.predict(variables, recipe.embed(constants, jnp.asarray(x)))


class Batches(NamedTuple):
    """An epoch has `steps` batches of `size`. To fill the last, the first of the `rows` come twice."""

    rows: int
    steps: int
    size: int

    @classmethod
    def of(cls, rows: int, batch_size: int) -> "Batches":
        size = min(batch_size, rows)
        return cls(rows, -(-rows // size), size)

    def draw(self, seed: Count, epoch: Count) -> "Order":
        """The order of this `epoch`."""
        order_key, dropout_key = jax.random.split(jax.random.fold_in(jax.random.key(seed), epoch))
        return Order(jax.random.randint(order_key, (self.size,), 0, self.steps, jnp.int32), dropout_key)

    def rows_at(self, order: "Order", step: Count) -> jax.Array:
        """Each slot of the batch walks its own block of rows from a random start: a full pass, without sorting."""
        blocks = jnp.arange(self.size, dtype=jnp.int32) * self.steps
        return (blocks + (order.starts + step) % self.steps) % self.rows


class Order(NamedTuple):
    """All that is random in one epoch."""

    starts: jax.Array
    dropout_key: jax.Array


def transformation(recipe: Recipe, schedule: Schedule, data: Data) -> optax.GradientTransformation:
    """The optimiser of `recipe`, ready for use over the `schedule` on `data`."""
    if isinstance(recipe.optimizer, optax.GradientTransformation):
        return recipe.optimizer
    dtype = data.fit.x.dtype
    all_steps = jnp.asarray(schedule.epochs, dtype) * Batches.of(len(data.fit.x), recipe.batch_size).steps

    # Not optax's own cosine, which needs the number of steps at compile time.
    def rate(step: Count) -> jax.Array:
        return schedule.learning_rate * (1 + jnp.cos(jnp.pi * jnp.asarray(step, dtype) / all_steps)) / 2

    with_decay = optax.inject_hyperparams(optax.add_decayed_weights, hyperparam_dtype=dtype)
    return optax.chain(recipe.optimizer(rate), with_decay(lambda step: -rate(step) * schedule.weight_decay))


def start(recipe: Recipe, schedule: Schedule, data: Data) -> Progress:
    """The network before its first epoch, in the precision of the rows."""
    dtype = data.fit.x.dtype

    def cast(leaf: jax.Array) -> jax.Array:
        return leaf.astype(dtype) if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf

    example = recipe.embed(data.constants, jnp.asarray(data.fit.x[:1]))
    variables = jax.tree.map(cast, recipe.network.init(jax.random.key(data.seed), example))
    return Progress(
        variables=variables,
        optimizer_state=transformation(recipe, schedule, data).init(variables.params),
        best=variables,
        best_loss=jnp.asarray(jnp.inf, dtype),
        curve=Curve(jnp.zeros(CURVE_POINTS, jnp.int32), *jnp.zeros((2, CURVE_POINTS), dtype)),
        diverged=jnp.bool_(False),
    )


def _no_penalty(params: PyTree) -> Scalar:
    return 0.0


class Stepper(NamedTuple):
    """One step of training, for the sweeps and for unrolling alike. `penalty(params)` joins each batch's loss."""

    recipe: Recipe
    schedule: Schedule
    data: Data
    objective: Objective
    penalty: Callable[[PyTree], Scalar] = _no_penalty

    @property
    def batches(self) -> Batches:
        return Batches.of(len(self.data.fit.x), self.recipe.batch_size)

    def step(self, order: Order, carry: Carry, at: jax.Array) -> tuple[Carry, jax.Array]:
        """`carry` after the batch `at` in the epoch of this `order`, and the batch's loss."""
        recipe, data = self.recipe, self.data
        variables, optimizer_state = carry
        rows = self.batches.rows_at(order, at)
        batch = jax.tree.map(lambda leaf: jnp.asarray(leaf)[rows], data.fit)
        inputs = recipe.embed(data.constants, batch.x)
        key = jax.random.fold_in(order.dropout_key, at)

        def loss(params: PyTree) -> tuple[jax.Array, PyTree]:
            found, state = recipe.network.in_training(variables._replace(params=params), inputs, key)
            return self.objective(found, batch.targets) + self.penalty(params), state

        (value, state), gradient = jax.value_and_grad(loss, has_aux=True)(variables.params)
        optimizer = optax.with_extra_args_support(transformation(recipe, self.schedule, data))

        def update(gradient: PyTree) -> tuple[PyTree, optax.OptState]:
            # Polyak's step size and the line searches need more than the gradient.
            extras = {"value": value, "grad": gradient, "value_fn": lambda params: loss(params)[0]}
            return optimizer.update(gradient, optimizer_state, variables.params, **extras)

        updates, next_state = with_finite_slopes(update, gradient) if recipe.differentiable else update(gradient)
        return (Variables(optax.apply_updates(variables.params, updates), state), next_state), value


def all_finite(tree: PyTree) -> jax.Array:
    """Whether every number in `tree` is."""
    return jnp.stack([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(tree)]).all()


def _one_pass(stepper: Stepper, epoch: Count, progress: Progress) -> tuple[Progress, jax.Array]:
    """Also returns the mean loss of its batches."""
    step = partial(stepper.step, stepper.batches.draw(stepper.data.seed, epoch))
    carry = (progress.variables, progress.optimizer_state)
    (variables, optimizer_state), losses = jax.lax.scan(
        jax.checkpoint(step) if stepper.recipe.differentiable else step,
        carry,
        jnp.arange(stepper.batches.steps, dtype=jnp.int32),
    )
    return progress._replace(variables=variables, optimizer_state=optimizer_state), jnp.mean(losses)


def _epoch(
    recipe: Recipe, schedule: Schedule, data: Data, objective: Objective, epoch: jax.Array, progress: Progress
) -> Progress:
    progress, train_loss = _one_pass(Stepper(recipe, schedule, data, objective), epoch, progress)
    variables = progress.variables
    validation_loss = objective(outputs(recipe, variables, data.constants, data.validation.x), data.validation.targets)
    improved = validation_loss < progress.best_loss
    best = jax.tree.map(partial(jnp.where, improved), variables, progress.best) if recipe.early_stopping else variables

    epochs_per_point = -(-schedule.epochs // CURVE_POINTS)
    entry = Curve(epoch + 1, train_loss, validation_loss)
    curve = Curve(
        *(log.at[epoch // epochs_per_point].set(value) for log, value in zip(progress.curve, entry, strict=True))
    )
    return progress._replace(
        best=best,
        best_loss=jnp.fmin(validation_loss, progress.best_loss),
        curve=curve,
        diverged=progress.diverged | ~all_finite((variables, progress.optimizer_state)),
    )


def run_epochs(
    recipe: Recipe, schedule: Schedule, data: Data, objective: Objective, progress: Progress, first: Count, stop: Count
) -> Progress:
    """Train on, from epoch `first` (counted from 0) until before epoch `stop`.

    Args:
        recipe: the network, and how it is trained.
        schedule: the length and learning rates of the whole run.
        data: the rows, and the seed.
        objective: the mean loss of a batch.
        progress: from `start`, or from the epochs before `first`.
        first: the first epoch to run.
        stop: the first epoch not to run.
    """
    one_epoch = partial(_epoch, recipe, schedule, data, objective)
    if recipe.differentiable:
        return replayed_loop(one_epoch, progress, range(int(first), int(stop)))
    return jax.lax.fori_loop(jnp.asarray(first, jnp.int32), jnp.asarray(stop, jnp.int32), one_epoch, progress)
