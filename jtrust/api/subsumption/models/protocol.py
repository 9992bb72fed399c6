"""What a kind of complex model must do."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np

from jtrust.api.runtime import Runtime
from jtrust.api.subsumption.candidates import Candidates
from jtrust.api.subsumption.fitted import FittedModel
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.splits import Split
from jtrust.data.labels import Classes
from jtrust.data.values import Values
from jtrust.errors import require
from jtrust.subsumption.losses import Loss, eq3_loss
from jtrust.training.minibatch import Curve


class Member(NamedTuple):
    """One fitted candidate. `logits` cover every row of the table, and a member that diverged has none."""

    model: FittedModel
    logits: np.ndarray | None
    curve: Curve | None = None


class Plan(NamedTuple):
    """What to train, and how. The last four fields are the options of the same names."""

    candidates: Candidates
    runtime: Runtime
    epochs: int | None
    batch_size: int
    checkpoints: Path | None
    progress: bool | None


@runtime_checkable
class ModelKind(Protocol):
    """The settings of a kind of model. Subclass it and write `fit`, and the model is certified by its shift."""

    # Whether `members` trains one model for each of the candidates' losses and strengths.
    trains_with_losses: ClassVar[bool] = False

    def fit(self, inputs: Inputs, labels: np.ndarray) -> FittedModel:
        """The model of these training rows, whose `labels` are class numbers or values."""
        raise TypeError(f"{type(self).__name__} must define fit or members.")

    def members(self, splits: list[Split], plan: Plan) -> Iterator[Iterator[Member]]:
        """For each split, its members in the order of `plan.candidates.trained_for()`."""
        for split in splits:
            rows = split.rows["train"]
            model = self.fit(split.inputs.take(rows), split.labels[rows])
            logits = np.asarray(model.logits(split.inputs))
            wanted = (len(split.labels), len(split.inputs.classes))
            require(logits.shape == wanted, f"{type(model).__name__}.logits has shape {logits.shape}, not {wanted}.")
            yield iter([Member(model, logits if np.isfinite(logits).all() else None)])

    def companions(self, split: Split) -> list[Member]:
        """More models of this `split`, to be blended with the plain member before it is shifted."""
        return []

    def classifier_loss(self) -> Loss:
        """What `method=eq3` trains with, which at strength 0 gives the plain member."""
        return eq3_loss

    def own_columns(self, classes: Classes | Values) -> list[str]:
        """Columns of the table that the model reads, and that are therefore no features."""
        return []

    def is_fitted_already(self) -> bool:
        """Whether it learnt from rows that jtrust cannot know, so that only the user can vouch for it."""
        return False
