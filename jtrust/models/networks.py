"""Flax modules. Each is called as `module(x, train)` and returns one logit per class."""

import itertools
import math
from dataclasses import replace
from functools import cache, partial

import flax.linen as nn
import jax
import jax.numpy as jnp

from jtrust.arrays import PyTree
from jtrust.models.calling import Callee, mode_arguments
from jtrust.models.layers import dense_layers
from jtrust.models.learner import Learner, Variables, cross_entropy, squared_error

ACTIVATIONS = {"tanh": jnp.tanh, "relu": nn.relu, "gelu": nn.gelu}
BYTES_PER_WORD = 4
BYTE_VALUES = 256


def _dropout_mask(key: jax.Array, like: jax.Array, rate: float) -> jax.Array:
    """From one random byte per unit rather than four, as drawing them is most of the cost. The rate is in 256ths."""
    words = jax.random.bits(key, (2 * math.ceil(like.size / (2 * BYTES_PER_WORD)),), jnp.uint32)
    halves = jax.lax.bitcast_convert_type(words, jnp.uint8).reshape(2, -1)
    dropped = min(round(BYTE_VALUES * rate), BYTE_VALUES - 1)

    def masked(draws: jax.Array) -> jax.Array:
        return jnp.where(draws >= dropped, BYTE_VALUES / (BYTE_VALUES - dropped), 0).astype(like.dtype)

    # The loop keeps XLA from making the mask again in each of its uses, for every member of a sweep.
    mask = jax.lax.platform_dependent(halves, cpu=partial(jax.lax.map, masked), default=masked)
    return mask.ravel()[: like.size].reshape(like.shape)


@jax.custom_vjp
def _product_in_training(weights: jax.Array, units: jax.Array) -> jax.Array:
    """`weights @ units`. JAX's own gradient has its factors in an order that a CPU runs three times slower."""
    return weights @ units


def _gradients(factors: tuple[jax.Array, jax.Array], in_product: jax.Array) -> tuple[jax.Array, jax.Array]:
    weights, units = factors
    return (units @ in_product.T).T.astype(weights.dtype), (weights.T @ in_product).astype(units.dtype)


_product_in_training.defvjp(lambda weights, units: (weights @ units, (weights, units)), _gradients)


class MLP(nn.Module):
    """Two classes share one logit, and `classes=1` gives one output, for regression."""

    classes: int
    hidden: tuple[int, ...] = (150,)
    activation: str = "tanh"
    dropout: float = 0.0

    @nn.compact
    def __call__(self, x: jax.Array, train: bool = False) -> jax.Array:
        widths = (*self.hidden, 1 if self.classes == 2 else self.classes)
        initial = nn.initializers.lecun_normal(in_axis=-1, out_axis=-2)
        params = {"weights_0": self.param("weights_0", initial, (widths[0], 1 + x.shape[1]))}
        for at, (before, width) in enumerate(itertools.pairwise(widths), 1):
            params[f"weights_{at}"] = self.param(f"weights_{at}", initial, (width, before))
            params[f"bias_{at}"] = self.param(f"bias_{at}", nn.initializers.zeros, (width, 1))

        def activate(units: jax.Array) -> jax.Array:
            active = ACTIVATIONS[self.activation](units)
            if not (train and self.dropout):
                return active
            return active * _dropout_mask(self.make_rng("dropout"), active, self.dropout)

        def multiply(weights: jax.Array, units: jax.Array) -> jax.Array:
            return _product_in_training(weights, units) if train and len(weights) > 1 else weights @ units

        return dense_layers(params, jnp.asarray(x), activate, self.classes, multiply)


def _patches(images: jax.Array) -> jax.Array:
    """The 3 x 3 neighbourhood of every second pixel, as channels.

    A dense layer on them is a strided convolution. On CPUs, its second derivatives run several times faster.
    """
    _, height, width, _ = images.shape
    padded = jnp.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    shifts = itertools.product(range(3), repeat=2)
    return jnp.concatenate(
        [padded[:, down : down + height : 2, right : right + width : 2] for down, right in shifts], -1
    )


class CNN(nn.Module):
    """Convolutions that each halve an image's height and width, then an `MLP`. It has no pooling, so it is smooth."""

    classes: int
    channels: tuple[int, ...] = (8, 16)
    hidden: tuple[int, ...] = ()
    activation: str = "gelu"

    @nn.compact
    def __call__(self, images: jax.Array, train: bool = False) -> jax.Array:
        x = images.reshape(*images.shape[:3], -1)
        for channels in self.channels:
            x = ACTIVATIONS[self.activation](nn.Dense(channels)(_patches(x)))
        return MLP(self.classes, self.hidden, self.activation)(x.reshape(len(x), -1), train)


class Rescaled(nn.Module):
    """A regressor whose `inner` network works in standard deviations of the labels."""

    inner: nn.Module
    mean: float
    deviation: float

    def __call__(self, x: jax.Array, train: bool = False) -> jax.Array:
        return self.mean + self.deviation * self.inner(x, **mode_arguments(self.inner, train))


def _initial_params(callee: Callee, seed: int, features: jax.Array, targets: jax.Array) -> PyTree:
    return callee.init(jax.random.key(seed), features).params


@cache
def _has_state(callee: Callee, row_shape: tuple[int, ...]) -> bool:
    return bool(jax.eval_shape(lambda: callee.init(jax.random.key(0), jnp.zeros((1, *row_shape)))).state)


def _outputs(callee: Callee, seed: int, theta: PyTree, features: jax.Array) -> jax.Array:
    if isinstance(theta, Variables):
        return callee.predict(theta, features)
    state = {}
    if _has_state(callee, features.shape[1:]):
        # From a row of zeros, so that it is the same whichever rows are asked about.
        state = callee.init(jax.random.key(seed), jnp.zeros((1, *features.shape[1:]), features.dtype)).state
    return callee.predict(Variables(theta, state), features)


def _for_arrays(callee: Callee, seed: int, learner: Learner, shape: tuple[int, ...], dtype: str | None) -> Learner:
    shaped = _learner_of(Callee(callee.module, shape, dtype), learner.regression, seed)
    return replace(learner, init=shaped.init, apply=shaped.apply, network=shaped.network)


@cache
def _learner_of(callee: Callee, regression: bool, seed: int) -> Learner:
    """Cached, so that equal modules share their compiled programs."""
    return Learner(
        init=partial(_initial_params, callee, seed),
        apply=partial(_outputs, callee, seed),
        loss=squared_error if regression else cross_entropy,
        for_arrays=partial(_for_arrays, callee, seed),
        regression=regression,
        network=callee,
    )


def flax_learner(module: nn.Module, regression: bool = False, seed: int = 0) -> Learner:
    """A flax module as a learner. `lam` penalises every parameter, biases included.

    `Unrolled` trains it with `train=True`. Newton's method needs one fixed, smooth objective, so there the module is
    called with `train=False`, and its other collections, such as BatchNorm's statistics, keep their initial values.

    Args:
        module: called as `module(x, train)` or `module(x)`. It returns one logit per class, or one column.
        regression: whether it predicts values, under squared error.
        seed: sets its initial weights.
    """
    return _learner_of(Callee(module), regression, seed)
