"""Boosted trees from LightGBM: a companion of the default network, and the copy of a trusted model."""

from typing import TYPE_CHECKING

import numpy as np

from jtrust.api.subsumption.fitted.trees import FittedTrees
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.models.protocol import Member
from jtrust.api.subsumption.splits import Split
from jtrust.data.blocks import evenly_spaced
from jtrust.models.boosting import load_lightgbm

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

# There is one tree per class in every round, and each reads every cell.
MOST_CLASSES, MOST_CELLS_TIMES_TREES = 50, 2e8
# Each split also searches every bin of every column, which on wide tables takes longer than reading the rows.
BINS, MOST_BINS_TIMES_TREES = (511, 255, 127, 63), 40_000
LEARNING_RATE, MOST_ROUNDS, PATIENCE = 0.08, 600, 25
ROWS_PER_LEAF, FEWEST_LEAVES, MOST_LEAVES = 150, 4, 31
# A loss that falls by less than this has stopped, as when a rule has been copied exactly.
SMALLEST_GAIN = 1e-5
# Trees are grown again with the validation rows, if that adds this share to their rows.
WORTH_A_REFIT = 0.2
# On fewer rows, threads mostly wait for each other, and on a busy machine they take a hundred times as long.
MOST_ROWS_FOR_ONE_THREAD = 100_000
# A copy should find even a rule's narrowest cases, and has no noise to beware of.
FOR_A_COPY: dict[str, object] = {
    "learning_rate": 0.25,
    "min_data_in_leaf": 3,
    "feature_fraction_bynode": 1.0,
    "lambda_l2": 0.1,
}


def _bins_per_column(inputs: Inputs) -> int | None:
    """The most that trees can afford on the rows `inputs`, or `None` if they cannot afford these rows at all."""
    classes, rows = len(inputs.classes), len(inputs.features)
    trees = 1 if classes <= 2 else classes
    work = rows * len(inputs.encoding.outputs()) * trees
    if classes > MOST_CLASSES or work > MOST_CELLS_TIMES_TREES or inputs.table.holds_images:
        return None
    sample = np.sort(inputs.take(np.arange(rows)[evenly_spaced(rows, BINS[0])]).matrix(scale=False), axis=0)
    distinct = 1 + np.count_nonzero(np.diff(sample, axis=0), axis=0)
    return next((bins for bins in BINS if trees * np.minimum(distinct, bins).sum() <= MOST_BINS_TIMES_TREES), None)


def are_affordable(split: Split) -> bool:
    """Whether trees suit `split`. They do not suit images, many classes, or hundreds of measurements per class."""
    return _bins_per_column(split.inputs.take(split.rows["train"])) is not None


def _settings(split: Split) -> dict[str, object]:
    rows, classes = len(split.rows["train"]), len(split.inputs.classes)
    return {
        # The median is what lands within a tolerance most often, and wild values do not move it.
        "objective": {1: "regression_l1", 2: "binary"}.get(classes, "multiclass"),
        "num_class": classes if classes > 2 else 1,
        "learning_rate": LEARNING_RATE,
        "num_leaves": int(np.clip(rows // ROWS_PER_LEAF, FEWEST_LEAVES, MOST_LEAVES)),
        "min_data_in_leaf": int(np.clip(rows // 50, 2, 10)),
        "feature_fraction_bynode": 0.5,
        "lambda_l2": 1,
        "min_data_in_bin": 1,
        "max_bin": _bins_per_column(split.inputs.take(split.rows["train"])),
        "num_threads": 0 if rows > MOST_ROWS_FOR_ONE_THREAD else 1,
        # These give the same trees whatever the number of threads.
        "deterministic": True,
        "force_row_wise": True,
        "seed": split.seed,
        "verbose": -1,
    }


class _Grower:
    """Grows trees for the `targets` of some rows of `split`."""

    def __init__(self, split: Split, targets: np.ndarray, settings: dict[str, object]) -> None:
        self.split, self.targets, self.settings = split, targets, _settings(split) | settings
        self.unit = float(np.std(targets[split.rows["train"]]) or 1) if split.inputs.regression else 1.0

    def _dataset(self, rows: np.ndarray, reference: "Dataset | None" = None) -> "Dataset":
        inputs, targets = self.split.inputs.take(rows), self.targets[rows] / self.unit
        return load_lightgbm().Dataset(inputs.matrix(scale=False), targets, reference, inputs.weights)

    def _fitted(self, booster: "Booster") -> FittedTrees:
        return FittedTrees(np.frombuffer(booster.model_to_string().encode(), np.uint8), self.unit)

    def stopped_early(self) -> tuple[FittedTrees, int]:
        """On the training rows, and the number of rounds that the validation rows chose."""
        lightgbm = load_lightgbm()
        fitting = self._dataset(self.split.rows["train"])
        validation = self._dataset(self.split.rows["validation"], fitting)
        stopping = lightgbm.early_stopping(PATIENCE, verbose=False, min_delta=SMALLEST_GAIN)
        booster = lightgbm.train(self.settings, fitting, MOST_ROUNDS, [validation], callbacks=[stopping])
        return self._fitted(booster), booster.best_iteration

    def on(self, rows: np.ndarray, rounds: int) -> FittedTrees:
        return self._fitted(load_lightgbm().train(self.settings, self._dataset(rows), rounds))


def copy_of_trusted(split: Split) -> FittedTrees:
    """Trees that predict what the trusted model of `split` does."""
    return _Grower(split, split.trusted, FOR_A_COPY).stopped_early()[0]


def tree_member(split: Split) -> Member:
    """Trees for the labels of `split`. The validation rows' logits are from trees that have not seen them."""
    grower, fitting, validation = _Grower(split, split.labels, {}), split.rows["train"], split.rows["validation"]
    first, rounds = grower.stopped_early()
    if len(validation) < WORTH_A_REFIT * len(fitting):
        return Member(first, first.logits(split.inputs))
    final = grower.on(np.concatenate([fitting, validation]), rounds)
    logits = final.logits(split.inputs)
    logits[validation] = first.logits(split.inputs.take(validation))
    return Member(final, logits)
