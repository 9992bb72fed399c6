"""What all kinds of network share: their optimiser's settings, and being trained as one sweep."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import flax.linen as nn
import jax
import numpy as np
import optax

from jtrust.api import checks
from jtrust.api.subsumption.fitted.embeddings import Embedding, NoEmbedding
from jtrust.api.subsumption.fitted.network import FittedNetwork, Layers
from jtrust.api.subsumption.grid import Grid, TrainedSeed, pick, tree_bytes
from jtrust.api.subsumption.models.network_outputs import activation_sizes, batched_logits, recipe_of
from jtrust.api.subsumption.models.protocol import Member, ModelKind, Plan
from jtrust.api.subsumption.splits import Split
from jtrust.data.encoding import Encoding
from jtrust.errors import require
from jtrust.limits import within_limit
from jtrust.models.networks import ACTIVATIONS
from jtrust.options import Checked, Form, option, options_of
from jtrust.subsumption.sweep import SeedData
from jtrust.training.minibatch import Data, Optimizer, Recipe, Rows, Schedule, outputs, start

DEFAULT_STEPS, FEWEST_EPOCHS, MOST_EPOCHS = 4000, 5, 400
LOGITS_AT_ONCE = 2**25
# The weights, the best weights, the optimiser's two moments, and a new version of each.
COPIES_OF_THE_WEIGHTS = 8


def hidden_option(default: tuple[int, ...]) -> tuple[int, ...]:
    return option(default, "the widths of the hidden layers", checks.layer_widths)


def activation_option(default: str) -> str:
    return option(default, f"one of {', '.join(ACTIVATIONS)}", checks.one_of(ACTIVATIONS))


def dropout_option(default: float) -> float:
    return option(default, "the share of hidden units dropped in training", checks.fraction_or_zero)


def learning_rate_option(default: float) -> float:
    return option(default, "at the start; it falls along a cosine to zero", checks.positive)


def weight_decay_option(default: float) -> float:
    return option(default, "decoupled, as in AdamW", checks.not_negative)


def _is_optimizer(name: str, value: object) -> None:
    usable = callable(value) or isinstance(value, optax.GradientTransformation)
    require(usable, f"{name} must be an optax optimiser, such as optax.sgd, not {value!r}.")


def default_epochs(rows: int, batch_size: int) -> int:
    """About `DEFAULT_STEPS` steps."""
    return int(np.clip(round(DEFAULT_STEPS / math.ceil(rows / batch_size)), FEWEST_EPOCHS, MOST_EPOCHS))


def _padded_alike(embeddings: list[Embedding]) -> list[Embedding]:
    """Splits get different numbers of bins, but one program must serve them all."""

    def padded(*values: np.ndarray) -> list[np.ndarray]:
        if values[0].ndim == 0:
            return list(values)
        shape = np.max([value.shape for value in values], axis=0)
        return [np.pad(value, [(0, extra) for extra in shape - value.shape]) for value in values]

    by_name = {name: padded(*(one.constants[name] for one in embeddings)) for name in embeddings[0].constants}
    return [
        replace(one, constants={name: values[at] for name, values in by_name.items()})  # type: ignore[type-var]
        for at, one in enumerate(embeddings)
    ]


def _member_bytes(recipe: Recipe, schedule: Schedule, data: Data, classes: int) -> int:
    """What training one member takes. Refuses a network that is too large, or gives the wrong number of logits."""
    variables = jax.eval_shape(lambda: start(recipe, schedule, data._replace(fit=pick(data.fit, slice(1))))).variables
    within_limit("weights in one network", sum(leaf.size for leaf in jax.tree.leaves(variables)))
    found = jax.eval_shape(lambda own: outputs(recipe, own, data.constants, data.fit.x[:1]), variables).shape[1:]
    require(found == (classes,), f"Your module must return {classes} logits per row, not the shape {found}.")
    sizes = activation_sizes(recipe, variables, data.constants, data.fit.x)
    # A batch keeps every step for its gradient. Validation rows need only two steps at a time.
    numbers = min(recipe.batch_size, len(data.fit.x)) * sum(sizes) + len(data.validation.x) * 2 * max(sizes)
    return COPIES_OF_THE_WEIGHTS * tree_bytes(variables) + numbers * data.fit.x.dtype.itemsize


def _targets(split: Split, rows: np.ndarray, dtype: type) -> tuple[np.ndarray, ...]:
    """The labels and trusted predictions of these `rows` as a loss takes them, and any weights."""
    inputs, (offset, unit) = split.inputs.take(rows), split.standardisation
    both = (split.labels[rows], split.trusted[rows])
    targets = [((one - offset) / unit).astype(dtype if inputs.regression else np.int32) for one in both]
    return (*targets, *([] if inputs.table_weights is None else [inputs.weights.astype(dtype)]))


def _scored(network: FittedNetwork, split: Split, trained: TrainedSeed, dtype: type) -> Iterator[Member]:
    x = network.rows(split.inputs, dtype)
    at_once = max(1, LOGITS_AT_ONCE // (len(x) * len(split.inputs.classes)))
    for first in range(0, len(trained.diverged), at_once):
        some = pick(trained.variables, slice(first, first + at_once))
        for at, logits in enumerate(batched_logits(recipe_of(network), some, network.embedding.constants, x), first):
            variables, curve, diverged = pick(trained, at)
            usable = not diverged and np.isfinite(logits).all()
            model = replace(network, params=variables.params, state=variables.state)
            yield Member(model, network.in_units(logits) if usable else None, curve)


@dataclass(frozen=True, kw_only=True)
class OptimizerOption(Checked):
    """Apart, so that it can be given by name only and comes last."""

    optimizer: Optimizer | None = option(
        None,
        "by default optax.adam; another such as optax.sgd, or a ready one such as optax.sgd(0.1)",
        _is_optimizer,
        form=Form.FUNCTION,
    )


class NetworkKind(OptimizerOption, ModelKind):
    """A kind of model that is trained with each candidate's loss. It says what its `architecture` is."""

    prefix_in_messages: ClassVar[str] = "model."
    trains_with_losses: ClassVar[bool] = True
    early_stopping: ClassVar[bool] = True
    learning_rate: float
    weight_decay: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.optimizer, optax.GradientTransformation):
            changed = {field.name for field, _ in options_of(type(self)) if vars(self)[field.name] != field.default}
            require(
                not changed & {"learning_rate", "weight_decay"},
                "A ready optimiser has its own learning rate and weight decay. To set them here, pass the function "
                "that makes it, such as optax.sgd.",
            )

    @abstractmethod
    def architecture(self, classes: int) -> Layers | nn.Module:
        """The layers of jtrust's own MLP, or any other module."""

    def embedding(self, split: Split, dtype: type) -> Embedding:
        """What is learnt from the split's training rows before the network is."""
        return NoEmbedding()

    def _untrained(self, splits: list[Split], dtype: type) -> list[FittedNetwork]:
        task = splits[0].task
        architecture = self.architecture(len(task.classes))
        layers, module = (architecture, None) if isinstance(architecture, Layers) else (None, architecture)
        layout = None if layers else task.table.whole_layout(task.features.shape[1])
        # Every split's encoding fits in one of all the rows, whichever seeds are run.
        width = layout.width if layout else len(Encoding.fit(task.features, task.kinds).outputs())
        embeddings = _padded_alike([self.embedding(split, dtype) for split in splits])
        return [
            FittedNetwork(layers, embedding, width, layout=layout, module=module, offset=offset, unit=unit)
            for embedding, (offset, unit) in zip(embeddings, (split.standardisation for split in splits), strict=True)
        ]

    def members(self, splits: list[Split], plan: Plan) -> Iterator[Iterator[Member]]:
        dtype = plan.runtime.dtype
        networks = self._untrained(splits, dtype)

        def rows_of(at: int, part: str) -> Rows:
            split = splits[at]
            # Splits of uneven units differ in size, and one program must serve them all. So the shorter repeat rows.
            rows = np.resize(split.rows[part], max(len(one.rows[part]) for one in splits))
            return Rows(networks[at].rows(split.inputs.take(rows), dtype), _targets(split, rows, dtype))

        def seed_data(at: int) -> SeedData:
            seed, constants = np.asarray(splits[at].seed, np.int32), networks[at].embedding.constants
            losses = [method.loss_for(splits[at]) for method in plan.candidates.methods]
            data = Data(seed, rows_of(at, "train"), rows_of(at, "validation"), constants)
            return SeedData(data, losses)

        recipe = recipe_of(networks[0])
        recipe = recipe._replace(
            batch_size=plan.batch_size, early_stopping=self.early_stopping, optimizer=self.optimizer or recipe.optimizer
        )
        first = seed_data(0)
        epochs = plan.epochs or default_epochs(len(first.data.fit.x), plan.batch_size)
        schedule = Schedule(epochs, float(self.learning_rate), float(self.weight_decay))
        member_bytes = _member_bytes(recipe, schedule, first.data, len(splits[0].inputs.classes))
        grid = Grid(recipe, schedule, member_bytes, plan.runtime, plan.checkpoints, plan.progress)
        trained = grid.train(
            first, map(seed_data, range(1, len(splits))), len(splits), plan.candidates.strengths(dtype)
        )
        for network, split, own in zip(networks, splits, trained, strict=True):
            yield _scored(network, split, own, dtype)
