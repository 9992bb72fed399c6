"""Running a sweep: in chunks that fit memory, over all devices, with progress and checkpoints."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from jtrust.api.runtime import Runtime, from_first_process, progress_bar, to_host
from jtrust.arrays import PyTree
from jtrust.models.learner import Variables
from jtrust.storage.checkpoints import SUFFIX, Checkpoint, read_checkpoint, write_checkpoint
from jtrust.storage.files import digest
from jtrust.subsumption.sweep import SeedData, Strengths, continue_sweep, start_sweep, sweep_text
from jtrust.training.minibatch import Curve, Progress, Recipe, Schedule

CHECKPOINTS_PER_CHUNK = 10
# The progress bar moves this often between two checkpoints. Each stop waits for the device.
STOPS_PER_CHECKPOINT = 5


class TrainedSeed(NamedTuple):
    """Every field has a leading axis of strengths."""

    variables: Variables
    curve: Curve
    diverged: np.ndarray


def tree_bytes(tree: PyTree) -> int:
    """Of arrays, or of their shapes and types."""
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def pick(tree: PyTree, index: int | slice | np.ndarray) -> PyTree:
    """`leaf[index]` for every leaf."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def _even_chunk(total: int, most: int) -> int:
    """The smallest size that needs no more chunks than the size `most` does."""
    return math.ceil(total / math.ceil(total / max(most, 1)))


def _save(checkpoint: Path, members: Progress, epochs: int) -> None:
    """All processes gather the members, and the first writes them. So they need no disk in common."""
    leaves = jax.tree.leaves(to_host(members))
    if jax.process_index() == 0:
        write_checkpoint(Checkpoint(epochs, leaves), checkpoint)


def _resumed(checkpoint: Path, untrained: Progress) -> tuple[Progress, int]:
    """The members as the first process has saved them, if it has, and their epochs."""
    leaves, structure = jax.tree.flatten(untrained)
    saved = read_checkpoint(checkpoint) if jax.process_index() == 0 else None
    epochs, leaves = from_first_process(saved or Checkpoint(0, leaves))
    return jax.tree.unflatten(structure, leaves), int(epochs)


@dataclass(frozen=True)
class Grid:
    """`member_bytes` is what training one member takes."""

    recipe: Recipe
    schedule: Schedule
    member_bytes: int
    runtime: Runtime
    checkpoints: Path | None
    progress: bool | None

    def _chunk_shape(self, example: SeedData, seeds: int, strengths: int) -> tuple[int, int]:
        room = self.runtime.memory()
        columns = _even_chunk(strengths, room // self.member_bytes)
        # A seed's rows are there twice while the chunk is stacked.
        rows = _even_chunk(seeds, room // (columns * self.member_bytes + 2 * tree_bytes(example)))
        columns += -columns % self.runtime.grid_shape(rows)[1]
        return rows, columns

    def _checkpoint(self, seeds: SeedData, strengths: Strengths, members: Progress) -> Path | None:
        if self.checkpoints is None:
            return None
        program = sweep_text(self.recipe, self.schedule, seeds, strengths, members)
        arrays = jax.tree.leaves(to_host((self.schedule, seeds, strengths, members)))
        return self.checkpoints.expanduser() / f"{digest(arrays, program)}{SUFFIX}"

    def _train_chunk(self, seeds: SeedData, strengths: Strengths, advance: Callable[[int], object]) -> Progress:
        runtime, epochs = self.runtime, int(self.schedule.epochs)
        shape = runtime.grid_shape(len(seeds.data.fit.x))
        seeds = runtime.spread(seeds, shape, "row")
        strengths = runtime.spread(strengths, shape, "column")

        def placed(members: Progress) -> Progress:
            return runtime.spread(to_host(members), shape, "row", "column")

        members, done = placed(start_sweep(self.recipe, self.schedule, seeds, strengths)), 0
        checkpoint = self._checkpoint(seeds, strengths, members)
        if checkpoint:
            resumed, done = _resumed(checkpoint, to_host(members))
            members = placed(resumed)
            advance(done)
        stops = np.ceil(np.linspace(0, epochs, CHECKPOINTS_PER_CHUNK * STOPS_PER_CHECKPOINT + 1)).astype(int)
        saved_after = set(stops[::STOPS_PER_CHECKPOINT])
        for stop in np.unique(stops[stops > done]).tolist():
            members = continue_sweep(self.recipe, self.schedule, seeds, strengths, members, done, stop)
            if checkpoint and stop in saved_after:
                _save(checkpoint, members, stop)
            advance(stop - done)
            done = stop
        return to_host(members)

    def _train_seeds(
        self, seeds: SeedData, strengths: Strengths, columns: int, advance: Callable[[int], object]
    ) -> TrainedSeed:
        count = len(strengths.value)
        chunks = []
        for start in range(0, count, columns):
            with jax.default_matmul_precision(self.runtime.products_in_training):
                members = self._train_chunk(seeds, pick(strengths, np.arange(start, start + columns) % count), advance)
            chunks.append(TrainedSeed(members.best, members.curve, np.asarray(members.diverged)))
        return jax.tree.map(lambda *leaves: np.concatenate(leaves, axis=1)[:, :count], *chunks)

    def train(
        self, first: SeedData, others: Iterator[SeedData], seeds: int, strengths: Strengths
    ) -> Iterator[TrainedSeed]:
        """Each seed's members in turn. Short chunks are filled with repeats, so that one program trains them all.

        Args:
            first: the rows of the first seed.
            others: those of the rest, which are made only when they are needed.
            seeds: how many there are in all.
            strengths: the members to train for each.
        """
        count = len(strengths.value)
        rows, columns = self._chunk_shape(first, seeds, count)
        all_epochs = math.ceil(seeds / rows) * math.ceil(count / columns) * int(self.schedule.epochs)
        waiting = itertools.chain([first], others)
        with progress_bar(f"training {seeds * count} networks", all_epochs, "epoch", self.progress) as bar:
            while distinct := list(itertools.islice(waiting, rows)):
                filled = itertools.islice(itertools.cycle(distinct), rows)
                stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *filled)
                trained = self._train_seeds(stacked, strengths, columns, bar.update)
                yield from (pick(trained, at) for at in range(len(distinct)))
