"""The kinds of complex model, one to a file. Each owns how it is built and fitted."""

import flax.linen as nn

from jtrust.api import checks
from jtrust.api.subsumption.fitted.estimator import Estimator, is_estimator
from jtrust.api.subsumption.models.kernel import KernelMachine
from jtrust.api.subsumption.models.own_estimator import OwnEstimator
from jtrust.api.subsumption.models.own_network import OwnNetwork
from jtrust.api.subsumption.models.paper import Paper
from jtrust.api.subsumption.models.probabilities import Probabilities
from jtrust.api.subsumption.models.protocol import ModelKind
from jtrust.api.subsumption.models.tabular import Tabular
from jtrust.errors import InputError

__all__ = ["MODELS", "ModelChoice", "ModelKind", "OwnEstimator", "as_kind"]

MODELS: dict[str, type[ModelKind]] = {
    "tabular": Tabular,
    "paper": Paper,
    "kernel": KernelMachine,
    "probabilities": Probabilities,
}
ModelChoice = str | ModelKind | nn.Module | Estimator


def as_kind(model: ModelChoice) -> ModelKind:
    """The settings that the option `model` stands for."""
    if isinstance(model, nn.Module):
        return OwnNetwork(model)
    if is_estimator(model):
        return OwnEstimator(model)
    kind = checks.named("model", model, MODELS)
    if not isinstance(kind, ModelKind):
        raise InputError(f"model={model!r} is no model that jtrust can train.")
    return kind
