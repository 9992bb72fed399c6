"""The outputs of trained networks, computed by JAX."""

import math
import os

import jax
import numpy as np

from jtrust.api.subsumption.fitted.network import FittedNetwork
from jtrust.arrays import Array, PyTree
from jtrust.errors import InputError, JtrustError
from jtrust.models.calling import Callee
from jtrust.models.learner import Variables
from jtrust.models.networks import MLP
from jtrust.subsumption.sweep import member_logits
from jtrust.training.minibatch import Recipe, outputs

# The widest layer of all members may hold this many numbers for one block of rows.
ACTIVATIONS_PER_BLOCK = 2**24
FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS = 16, 4096
_PROCESSES_THAT_RAN_JAX: set[int] = set()


def recipe_of(network: FittedNetwork) -> Recipe:
    """The module and the embedding of `network`, for the training loop."""
    layers, layout = network.layers, network.layout
    module = MLP(layers.classes, tuple(layers.hidden), layers.activation, layers.dropout) if layers else network.module
    if module is None:
        raise InputError("This model needs your flax module. Pass it again, as model=.")
    callee = Callee(module, tuple(layout.shape), layout.dtype) if layout else Callee(module)
    return Recipe(callee, network.embedding.embed)


def activation_sizes(recipe: Recipe, variables: Variables, constants: PyTree, x: Array) -> list[int]:
    """How many numbers each step of the network computes for one row like those of `x`."""
    program = jax.make_jaxpr(outputs, static_argnums=0)(recipe, variables, constants, x[:1])
    return [math.prod(np.shape(result.aval)) for step in program.eqns for result in step.outvars]


def batched_logits(recipe: Recipe, members: Variables, constants: PyTree, x: np.ndarray) -> np.ndarray:
    """`(members, rows, classes)`, in blocks of a power of two rows, to bound both memory and recompiling."""
    count = len(jax.tree.leaves(members)[0])
    widest = max(activation_sizes(recipe, jax.tree.map(lambda leaf: leaf[0], members), constants, x))
    affordable = np.clip(ACTIVATIONS_PER_BLOCK // (count * widest), FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS)
    block_rows = 2 ** math.ceil(math.log2(min(len(x), affordable)))
    members, constants = jax.device_put((members, constants))
    blocks = (
        np.resize(x[start : start + block_rows], (block_rows, x.shape[1])) for start in range(0, len(x), block_rows)
    )
    logits = [member_logits(recipe, members, constants, block) for block in blocks]
    return np.concatenate(logits, axis=1)[:, : len(x)]


def logits_on_the_device(network: FittedNetwork, x: np.ndarray) -> np.ndarray:
    """For the rows `x`, in the full precision of `network`."""
    if _PROCESSES_THAT_RAN_JAX - {os.getpid()}:
        raise JtrustError(
            "This model has a flax module, and JAX hangs in a process that was forked after JAX had run. Load the "
            "model in the worker, or start workers with multiprocessing.get_context('spawn')."
        )
    _PROCESSES_THAT_RAN_JAX.add(os.getpid())
    one_member = jax.tree.map(lambda leaf: leaf[None], Variables(network.params, network.state))
    with jax.enable_x64(network.dtype == np.float64), jax.default_matmul_precision("highest"):
        return batched_logits(recipe_of(network), one_member, network.embedding.constants, x)[0]
