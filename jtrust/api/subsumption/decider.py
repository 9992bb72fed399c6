"""From a complex model's outputs to calibrated probabilities, and to what it offers to predict."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from jtrust.api.subsumption.fitted import FittedModel
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.trusted import HasProbabilities, TrustedModel
from jtrust.data.cells import name_keys
from jtrust.errors import InputError
from jtrust.parts import saved_part
from jtrust.subsumption.blend import Blend, Spread
from jtrust.subsumption.cells import KEEPS_TRUSTED
from jtrust.subsumption.offers import Offer, class_offer, copied_offer, value_offer

# A trusted model's 0 would otherwise outweigh every other model.
LEAST_TRUSTED_PROBABILITY = 1e-3


class Opinions(NamedTuple):
    """What each model says of some rows. `outputs` begins with the complex model's own."""

    outputs: list[np.ndarray]
    trusted: np.ndarray | None = None
    trusted_probabilities: np.ndarray | None = None
    copied: np.ndarray | None = None

    def sources(self, hears_trusted: bool) -> list[np.ndarray]:
        """What a blend weighs: the outputs, and perhaps the trusted model's class and its log probabilities."""
        if not hears_trusted:
            return self.outputs
        assert self.trusted is not None
        called = self.trusted[:, None] == np.arange(self.outputs[0].shape[1])
        if self.trusted_probabilities is None:
            return [*self.outputs, called]
        return [*self.outputs, called, np.log(self.trusted_probabilities + LEAST_TRUSTED_PROBABILITY)]


def ask_trusted(trusted: TrustedModel, inputs: Inputs) -> tuple[np.ndarray, np.ndarray | None]:
    """The predictions of the `trusted` model for `inputs`, and its probabilities if it has any."""
    if isinstance(trusted, HasProbabilities):
        return trusted.predict_with_probabilities(inputs)
    return trusted.predict(inputs), None


@saved_part
@dataclass(frozen=True)
class Floors:
    """The least shift for each class that the trusted model may predict, and for each value of the column `group`."""

    by_class: list[float] = field(default_factory=list)
    group: str | None = None
    by_group: dict[str, float] = field(default_factory=dict)

    def of_rows(self, inputs: Inputs, trusted: np.ndarray) -> np.ndarray:
        """A group that calibration never saw keeps the `trusted` predictions."""
        floors = np.array(self.by_class)[trusted] if self.by_class else np.zeros(len(trusted))
        if self.group is None:
            return floors
        keys = name_keys(inputs.table.column(self.group))
        return np.maximum(
            floors, np.array([self.by_group.get(key, KEEPS_TRUSTED) for key in keys.categories])[keys.codes]
        )


@saved_part
@dataclass(frozen=True)
class Decider:
    """Part of the saved format.

    Attributes:
        blend: of the complex model, its `companions` and, with `hears_trusted`, the trusted model.
        by_blend: whether the blend decides. A network that was trained to keep rows decides by its own outputs.
        leans: whether a row falls back when its lead is short: on the trusted model, or on a `copy` of it.
        costs: `costs[right, predicted]`.
        spread: in regression, the scale of the blend's errors.
        floors: for a budget in each class or group.
    """

    blend: Blend
    by_blend: bool = False
    hears_trusted: bool = False
    leans: bool = False
    companions: list[FittedModel] = field(default_factory=list)
    copy: FittedModel | None = None
    costs: np.ndarray | None = None
    spread: Spread | None = None
    floors: Floors | None = None

    def needs_trusted(self, shift: float) -> bool:
        """Whether predicting under this `shift` does."""
        return self.hears_trusted or (self.leans and self.copy is None and (shift > 0 or self.floors is not None))

    def ask(self, complex_model: FittedModel, trusted: TrustedModel | None, inputs: Inputs) -> Opinions:
        """What `complex_model` and its companions say of `inputs`, and `trusted` too unless that is `None`."""
        outputs = [np.asarray(model.logits(inputs), np.float64) for model in (complex_model, *self.companions)]
        opinions = Opinions(outputs, copied=self.copy.logits(inputs) if self.copy else None)
        if trusted is None:
            return opinions
        predictions, probabilities = ask_trusted(trusted, inputs)
        opinions = opinions._replace(trusted=predictions)
        if len(self.blend.weights) == len(opinions.sources(self.hears_trusted)):
            return opinions
        if probabilities is None:
            raise InputError("This model builds on the trusted model's probabilities. Pass the whole estimator.")
        return opinions._replace(trusted_probabilities=probabilities)

    def blended(self, opinions: Opinions) -> np.ndarray:
        """Calibrated logits, or one column of values."""
        return self.blend(opinions.sources(self.hears_trusted))

    def _leaning_offer(self, outputs: np.ndarray, opinions: Opinions, tolerance: float | None) -> Offer:
        trusted, copied = opinions.trusted, opinions.copied
        if trusted is None:
            # Then nothing falls back on it, and any predictions will do.
            trusted = np.zeros(len(outputs), int)
        if tolerance is not None and self.spread:
            values = outputs[:, 0]
            return value_offer(values, self.spread(values), trusted if copied is None else copied[:, 0], tolerance)
        probabilities = softmax(outputs, axis=1)
        if copied is not None:
            return copied_offer(probabilities, softmax(copied, axis=1), self.costs)
        return class_offer(probabilities, trusted, self.costs)

    def offer(self, opinions: Opinions, inputs: Inputs) -> Offer:
        """For the rows `inputs`, of which the models have these `opinions`."""
        outputs = self.blended(opinions) if self.by_blend else opinions.outputs[0]
        if not self.leans:
            return Offer.firm(outputs[:, 0] if inputs.regression else outputs.argmax(axis=1))
        offer = self._leaning_offer(outputs, opinions, inputs.tolerance)
        return offer.with_floors(self.floors.of_rows(inputs, offer.fallback)) if self.floors else offer
