"""Flax modules. Each is called as `module(x, train)` and returns one logit per class."""

from functools import cache

import flax.linen as nn
import jax
import jax.numpy as jnp

from jtrust.models.kernel import KernelBasis, kernel_features
from jtrust.models.learner import Learner, PyTree, cross_entropy, squared_error

ACTIVATIONS = {"tanh": jnp.tanh, "relu": nn.relu, "gelu": nn.gelu}


class MLP(nn.Module):
    """Two classes share one logit. `classes=1` gives one output, for regression."""

    classes: int
    hidden: tuple[int, ...] = (150,)
    activation: str = "tanh"
    dropout: float = 0.0

    @nn.compact
    def __call__(self, x: jax.Array, train: bool = False) -> jax.Array:
        for width in self.hidden:
            x = ACTIVATIONS[self.activation](nn.Dense(width)(x))
            x = nn.Dropout(self.dropout, deterministic=not train)(x)
        if self.classes == 2:
            return jnp.pad(nn.Dense(1)(x), ((0, 0), (1, 0)))
        return nn.Dense(self.classes)(x)


def unchanged(constants: PyTree, x: jax.Array) -> jax.Array:
    return x


def with_bins(constants: dict[str, jax.Array], x: jax.Array) -> jax.Array:
    """`x` and a piecewise-linear embedding of its numeric columns: one ramp for each bin."""
    ramps = jnp.clip((x[:, constants["column"]] - constants["start"]) * constants["slope"], 0, 1)
    return jnp.concatenate([jnp.clip(x, -5, 5), (ramps - constants["centre"]) * constants["scale"]], axis=1)


def on_landmarks(constants: dict[str, jax.Array], x: jax.Array) -> jax.Array:
    return kernel_features(KernelBasis(**constants), x)


@cache
def flax_learner(module: nn.Module, regression: bool = False, seed: int = 0) -> Learner:
    """A smooth flax module as a learner for the debugger. `lam` penalises every parameter, biases included.

    Cached, so that equal modules share their compiled programs.
    """
    return Learner(
        init=lambda features, targets: module.init(jax.random.key(seed), features[:1])["params"],
        apply=lambda theta, features: module.apply({"params": theta}, features),
        loss=squared_error if regression else cross_entropy,
        regression=regression,
    )
