"""The one way in which both jobs call a flax module: `module(x, train)`, where `train` may be left out."""

import inspect
import re
from collections.abc import Hashable
from dataclasses import dataclass

import flax.linen as nn
import jax

from jtrust.arrays import Array, PyTree
from jtrust.errors import require
from jtrust.models.learner import Variables

# The names under which modules take the flag, and those under which they take its opposite.
TRUE_IN_TRAINING = re.compile(r"(?i)(is|in)?_?train(ing)?(_?mode|_step)?|(use|enable|apply)_dropout")
FALSE_IN_TRAINING = re.compile(r"(?i)(is_?)?(deterministic|eval|evaluation|inference|test)(_?mode)?|use_running_\w+")


def mode_arguments(module: nn.Module, train: bool) -> dict[str, PyTree]:
    """The keyword arguments that put `module` in training mode, or take it out. Its others keep their defaults.

    Raises:
        InputError: if it requires an argument whose meaning is not known, or if one may be the flag.
    """
    arguments, switches = {}, []
    for name, parameter in list(inspect.signature(module.__call__).parameters.items())[1:]:
        if TRUE_IN_TRAINING.fullmatch(name):
            arguments[name] = train
        elif FALSE_IN_TRAINING.fullmatch(name):
            arguments[name] = not train
        elif parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            require(
                parameter.default is not parameter.empty,
                f"{type(module).__name__} requires the argument {name!r}, but jtrust passes only the rows and a "
                "training flag. If it is that flag, name it train or deterministic. Otherwise give it a default.",
            )
            if isinstance(parameter.default, bool):
                switches.append(name)
    require(
        arguments or not switches,
        f"Cannot tell whether one of the arguments {switches} of {type(module).__name__} is its training flag. If so, "
        "name it train or deterministic. If not, add an argument train=False.",
    )
    return arguments


@dataclass(frozen=True, eq=False)
class Callee:
    """A module as a function of flat rows. It can be a static argument of `jit` even if the module holds lists.

    Attributes:
        module: returns one logit per class, or one column for regression.
        row_shape: the shape that each row is given back, such as an image's. `None` leaves rows flat.
        dtype: the type that rows are given back, such as that of token ids. `None` leaves them floats.
    """

    module: nn.Module
    row_shape: tuple[int, ...] | None = None
    dtype: str | None = None

    def _key(self) -> Hashable:
        try:
            hash(self.module)
        except TypeError:
            return id(self.module), self.row_shape, self.dtype
        return self.module, self.row_shape, self.dtype

    def __hash__(self) -> int:
        return hash(self._key())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Callee) and self._key() == other._key()

    def _restored(self, x: Array) -> Array:
        rows = x if self.row_shape is None else x.reshape(len(x), *self.row_shape)
        return rows if self.dtype is None else rows.astype(jax.dtypes.canonicalize_dtype(self.dtype))

    def init(self, key: jax.Array, x: Array) -> Variables:
        """Fresh variables for rows like `x`."""
        state = dict(self.module.init(key, self._restored(x[:1]), **mode_arguments(self.module, False)))
        return Variables(state.pop("params"), state)

    def predict(self, variables: Variables, x: Array) -> jax.Array:
        """The outputs for `x`, with `train=False`."""
        collections = {"params": variables.params, **variables.state}
        outputs: PyTree = self.module.apply(collections, self._restored(x), **mode_arguments(self.module, False))
        return outputs

    def in_training(self, variables: Variables, x: Array, key: jax.Array) -> tuple[jax.Array, PyTree]:
        """The outputs for `x` with `train=True`, and the state after them. `key` draws the dropout masks."""
        collections = {"params": variables.params, **variables.state}
        return self.module.apply(
            collections,
            self._restored(x),
            rngs={"dropout": key},
            mutable=list(variables.state),
            **mode_arguments(self.module, True),
        )
