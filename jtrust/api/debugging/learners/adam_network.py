"""`learner=network`, and what a bare flax module stands for."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import jax
import numpy as np
from jax.tree_util import Partial

from jtrust.api import checks
from jtrust.api.debugging.data import DebugData
from jtrust.api.debugging.learners.network import damping_option
from jtrust.api.debugging.learners.own import FlaxModule, OwnLearner, is_own_model, shaped_for
from jtrust.api.debugging.learners.protocol import BuiltLearner, LearnerKind
from jtrust.arrays import Scalar
from jtrust.errors import require
from jtrust.limits import within_limit
from jtrust.models import Learner
from jtrust.models.layers import clipped
from jtrust.options import Checked, Form, option
from jtrust.training.anatomy import anatomy
from jtrust.training.minibatch import Optimizer
from jtrust.training.unrolled import DEFAULT_BATCH_SIZE, DEFAULT_LEARNING_RATE, DEFAULT_STEPS, Unrolled, smooth_adam

# Rows times the work of one. Beyond it, a network takes Newton's method minutes for each of its many fits.
MOST_NEWTON_WORK = 1e6
DEFAULT_HIDDEN = (64,)


def _standardised(mean: Scalar, deviation: Scalar, x: jax.Array) -> jax.Array:
    return (x - mean) / deviation


def _is_module(name: str, value: object) -> None:
    is_module = is_own_model(value) and not isinstance(value, Learner)
    require(is_module, f"{name} must be a flax module, such as {{_target_:my_code.CNN}}, not {value!r}.")


@dataclass(frozen=True)
class AdamNetwork(Checked, LearnerKind):
    """A network trained by Adam on minibatches: an MLP, a CNN, or your own flax module."""

    prefix_in_messages: ClassVar[str] = "learner."

    module: FlaxModule | None = option(None, "your flax module, in place of the layers below", _is_module)
    hidden: tuple[int, ...] | None = option(
        None,
        f"the widths of the dense layers; by default {list(DEFAULT_HIDDEN)}, or none after convolutions",
        checks.layer_widths,
    )
    channels: tuple[int, ...] = option((), "for images, those of each strided convolution", checks.layer_widths)
    activation: str = option("gelu", "or tanh or relu", checks.one_of(["gelu", "tanh", "relu"]))
    lam: float = option(1e-4, "the weight of the penalty", checks.positive)
    epochs: int | None = option(None, f"by default about {DEFAULT_STEPS} steps", checks.at_least(1))
    batch_size: int = option(DEFAULT_BATCH_SIZE, "rows in each step", checks.at_least(1))
    learning_rate: float | None = option(
        None, f"at the start; by default {DEFAULT_LEARNING_RATE}, or less if the gradients need it", checks.positive
    )
    optimizer: Optimizer | None = option(None, "another than Adam, such as optax.sgd", form=Form.FUNCTION)
    damping: float = damping_option()
    regression: bool = option(False, "whether the labels are values", checks.switch)

    def is_regression(self) -> bool:
        return bool(self.regression)

    def takes_arrays(self) -> bool:
        return self.module is not None or bool(self.channels)

    def wants_float64(self) -> bool:
        return False

    def _own_layers(self, data: DebugData, seed: int) -> Learner:
        # Flax is slow to import, and the other learners do without it.
        from jtrust.models.networks import CNN, MLP, Rescaled, flax_learner

        outputs, channels = len(data.classes) if data.classes else 1, checks.layer_widths("channels", self.channels)
        default = () if channels else DEFAULT_HIDDEN
        hidden = default if self.hidden is None else checks.layer_widths("hidden", self.hidden)
        module = CNN(outputs, channels, hidden, self.activation) if channels else MLP(outputs, hidden, self.activation)
        # Adam's steps have a fixed size, so outputs and pixels must have one too.
        scaled = module if data.classes else Rescaled(module, float(data.labels.mean()), float(data.labels.std()))
        learner = flax_learner(scaled, self.is_regression(), seed)
        if not channels:
            return replace(learner, features=clipped) if data.scale else learner
        is_images = data.layout is not None and len(data.layout.shape) in (2, 3)
        require(is_images, "learner.channels needs images: an array of (rows, height, width), perhaps with colours.")
        assert data.layout and learner.for_arrays
        learner = learner.for_arrays(learner, tuple(data.layout.shape), None)
        return replace(
            learner, features=Partial(_standardised, data.x.mean(), data.x.std() or np.ones_like(data.x.mean()))
        )

    def build(self, data: DebugData, seed: int) -> BuiltLearner:
        if self.module is None:
            learner = self._own_layers(data, seed)
        else:
            from jtrust.models.networks import flax_learner

            learner = shaped_for(data, flax_learner(self.module, self.is_regression(), seed))  # type: ignore[arg-type]
        theta = jax.eval_shape(learner.init, data.x[:1], data.targets(data.labels[:1]))
        within_limit("weights in one network", sum(leaf.size for leaf in jax.tree.leaves(theta)))
        usual = None if data.classes else partial(smooth_adam, loss_unit=float(data.labels.var()) or 1.0)
        training = Unrolled(self.optimizer or usual, self.epochs, self.batch_size, seed, self.learning_rate)
        return BuiltLearner(learner, self.lam, float(self.damping), {"name": "network", "lam": self.lam}, training)


@dataclass(frozen=True)
class BareModule(OwnLearner):
    """A flax module without settings. A small, smooth one is trained to a stationary point, and any other by Adam."""

    def build(self, data: DebugData, seed: int) -> BuiltLearner:
        built = super().build(data, seed)
        found = anatomy(built.learner, data.x, data.targets(data.labels[:1]))
        if not found.kinks and found.work * len(data.x) <= MOST_NEWTON_WORK:
            return built
        return AdamNetwork(self.learner).build(data, seed)  # type: ignore[arg-type]
