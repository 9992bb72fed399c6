"""`model=kernel`."""

from dataclasses import dataclass

import jax
import numpy as np

from jtrust.api import checks
from jtrust.api.subsumption.fitted.embeddings import Landmarks
from jtrust.api.subsumption.fitted.network import Layers
from jtrust.api.subsumption.models.network import NetworkKind, learning_rate_option, weight_decay_option
from jtrust.api.subsumption.splits import Split
from jtrust.limits import within_limit
from jtrust.models.kernel import kernel_basis
from jtrust.options import option
from jtrust.subsumption.losses import Loss, eq3_loss, hinge_loss
from jtrust.training.tuning import choose_hyperparameters, sample_rows

# Kernel features have norm 1 at most. Larger ones let Adam's steps reach confident logits.
FEATURE_NORM = 4
LOSSES: dict[str, Loss] = {"logistic": eq3_loss, "hinge": hinge_loss}


@dataclass(frozen=True)
class KernelMachine(NetworkKind):
    """An RBF kernel machine on Nyström features, with early stopping."""

    sigma: float | None = option(None, "the kernel's width; by default chosen by leave-one-out error", checks.positive)
    landmarks: int = option(512, "how many training rows span the features", checks.at_least(1))
    learning_rate: float = learning_rate_option(0.03)
    weight_decay: float = weight_decay_option(0.03)
    loss: str = option("logistic", "or hinge, for a support vector machine", checks.one_of(LOSSES))

    def classifier_loss(self) -> Loss:
        return LOSSES[self.loss]

    def architecture(self, classes: int) -> Layers:
        return Layers(classes, hidden=[])

    def embedding(self, split: Split, dtype: type) -> Landmarks:
        within_limit("landmarks", self.landmarks)
        rows = split.rows["train"]
        x = split.inputs.take(rows).matrix(dtype=dtype)
        targets = split.inputs.targets(split.labels[rows])
        sigma, _ = choose_hyperparameters(
            x, targets, split.inputs.regression, kernel=True, sigma=self.sigma, seed=split.seed
        )
        assert sigma is not None, "a kernel always gets a width"
        landmarks = x[sample_rows(len(x), self.landmarks, split.seed)]
        basis = jax.tree.map(np.asarray, kernel_basis(landmarks, sigma))
        return Landmarks(basis._replace(whitening=FEATURE_NORM * basis.whitening)._asdict())
