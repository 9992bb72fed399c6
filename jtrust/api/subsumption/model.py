"""A model that can be shipped: it takes the user's columns, and answers in the user's labels."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

import numpy as np
from scipy.special import softmax

from jtrust.api.subsumption.decider import Decider
from jtrust.api.subsumption.fingerprint import HoldsOwnCode
from jtrust.api.subsumption.fitted import FittedModel
from jtrust.api.subsumption.fitted.estimator import is_estimator
from jtrust.api.subsumption.forks import safe_after_fork
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.roles import Roles
from jtrust.api.subsumption.trusted import TrustedChoice, TrustedModel, TrustedSaved, is_predictor
from jtrust.data.encoding import Encoding
from jtrust.data.files import Reading, as_names
from jtrust.data.habits import Habits
from jtrust.data.labels import Classes
from jtrust.data.own_labels import own_labels
from jtrust.data.schema import BINARY, IDENTIFIER, NESTED, parse_features
from jtrust.data.table import Table, TableSource
from jtrust.data.values import Values
from jtrust.errors import InputError, require
from jtrust.parts import Stored, as_data, as_parts, saved_part
from jtrust.storage.estimators import estimator_from
from jtrust.storage.saved_model import read_model, write_model
from jtrust.subsumption.certificate import Certificate

if TYPE_CHECKING:
    from jtrust.api.subsumption.models import ModelChoice

Part = TypeVar("Part")
OwnModels: TypeAlias = "ModelChoice | list[ModelChoice] | None"
PARTS_BY_OPTION = {"trusted": "trusted", "model": "complex"}


class Answers(NamedTuple):
    """For each row, a class number or value, and for classes their calibrated probabilities."""

    predictions: np.ndarray
    probabilities: np.ndarray | None


def _own_code(model: "ModelChoice | None") -> object:
    if model is None:
        return None
    # Imported here because it loads all that training needs.
    from jtrust.api.subsumption.models.own_network import OwnNetwork

    return model.module if isinstance(model, OwnNetwork) else model


@saved_part
@dataclass(frozen=True, repr=False)
class SubsumingModel:
    """A row leaves the trusted model's prediction only if the new one leads it by `shift`.

    In regression, `classes` holds the tolerance.
    """

    label: str
    classes: Classes | Values
    encoding: Encoding
    trusted: TrustedModel
    complex: FittedModel
    method: str
    strength: float
    shift: float
    certificate: Certificate | None
    habits: Habits
    roles: Roles
    decider: Decider

    def __repr__(self) -> str:
        return f"SubsumingModel(method={self.method!r}, strength={self.strength:.4g}, certificate={self.certificate})"

    def read(self, data: TableSource, read: Reading | None = None, allow_unknown: Sequence[str] = ()) -> Inputs:
        """New rows, read as the training rows were. The arguments are those of `predict`."""
        table = self.habits.read(data, read, self.encoding)
        features = parse_features(table, self.encoding.kinds)
        self.habits.require_content(table, features, self.encoding, as_names(allow_unknown))
        return Inputs(table, features, self.encoding, self.classes)

    @property
    def needs_trusted(self) -> bool:
        """Whether it asks the trusted model when it predicts."""
        return self.decider.needs_trusted(self.shift)

    def _chain(self) -> list["SubsumingModel"]:
        """This model, and the upgrades before it, latest first."""
        earlier = self.trusted.model if isinstance(self.trusted, TrustedSaved) else None
        return [self, *earlier._chain()] if isinstance(earlier, SubsumingModel) else [self]

    @property
    def needs_jax(self) -> bool:
        """Whether predicting may use JAX, as the user's own code may."""
        parts = [part for model in self._chain() for part in (model.trusted, model.complex)]
        return any(isinstance(part, HoldsOwnCode) and part.code is not None for part in parts)

    def unsaved_options(self) -> list[str]:
        """The options of `load` that hold code which `save` cannot store, and which predicting needs."""
        needed: list[tuple[str, object]] = []
        for model in self._chain():
            needed.append(("model", model.complex))
            if not model.needs_trusted:
                break
            needed.append(("trusted", model.trusted))
        own = [(option, part) for option, part in needed if isinstance(part, HoldsOwnCode)]
        return sorted({option for option, part in own if part.code is not None and part.stored is None})

    def answers(self, inputs: Inputs) -> Answers:
        """For rows that `read` has read."""
        with safe_after_fork():
            opinions = self.decider.ask(self.complex, self.trusted if self.needs_trusted else None, inputs)
        broken = ~np.isfinite(opinions.outputs[0]).all(axis=1)
        require(
            not broken.any(), f"Data row {broken.argmax()} of {inputs.table.source} is too far out of range to score."
        )
        probabilities = None if inputs.regression else softmax(self.decider.blended(opinions), axis=1)
        return Answers(self.decider.offer(opinions, inputs).at(self.shift), probabilities)

    def predict_proba(
        self, data: TableSource, read: Reading | None = None, allow_unknown: Sequence[str] = ()
    ) -> np.ndarray:
        """Calibrated probabilities, with one column for each of `classes.names`. The arguments are those of `predict`.

        To keep its budget, `predict` sometimes gives a class that is not the likeliest.
        """
        probabilities = self.answers(self.read(data, read, allow_unknown)).probabilities
        if probabilities is None:
            raise InputError("A regression has no probabilities. Use predict.")
        return probabilities

    def predict(self, data: TableSource, read: Reading | None = None, allow_unknown: Sequence[str] = ()) -> np.ndarray:
        """One label or value per row: the decision that the certificate covers.

        Args:
            data: a file, frame or array.
            read: answers for a file that is ambiguous in ways that the training table was not.
            allow_unknown: columns to predict without, if they are nearly all blank or unknown.
        """
        return self.labels_of(self.answers(self.read(data, read, allow_unknown)).predictions)

    def labels_of(self, predictions: np.ndarray) -> np.ndarray:
        """The `predictions` of `answers` in the user's own type. For a text file that is the one that pandas reads."""
        if isinstance(self.classes, Classes) and self.roles.labels_were_text:
            return own_labels(self.classes, from_text=True)[predictions]
        return self.classes.decode(predictions)

    def shown_columns(self, table: Table) -> list[str]:
        """Those of `table` that reports may show: none that is ignored, and no id but the `id_column`."""
        kinds = self.encoding.kinds
        names = [name for name in [*kinds, *self.roles.shown] if kinds.get(name) not in (IDENTIFIER, NESTED, BINARY)]
        known = {table.find(name) for name in names if table.has(name)}
        return [name for name in table.frame.columns if name in known]

    def sealed(self, inputs: Inputs) -> "SubsumingModel":
        """With fingerprints of the user's own code, from the training `inputs`, so that `load` accepts no other."""

        def seal(part: Part) -> Part:
            return part.sealed(inputs) if isinstance(part, HoldsOwnCode) else part

        return replace(self, trusted=seal(self.trusted), complex=seal(self.complex))

    def save(self, folder: str | os.PathLike) -> None:
        """Write `model.safetensors` into `folder`."""
        write_model(as_data(self), Path(folder).expanduser())  # type: ignore[arg-type]

    def with_stored(self) -> "SubsumingModel":
        """With the estimators that the file holds back in place, here and in the upgrades before it."""

        def revive(part: Part) -> Part:
            if isinstance(part, TrustedSaved) and isinstance(part.model, SubsumingModel):
                return replace(part, model=part.model.with_stored())  # type: ignore[return-value]
            if isinstance(part, HoldsOwnCode) and part.code is None and part.stored is not None:
                return part.with_own(estimator_from(part.stored), self.classes, self.encoding)
            return part

        return replace(self, trusted=revive(self.trusted), complex=revive(self.complex))

    def _with_code(self, own: object, option: str) -> "SubsumingModel":
        """With `own` back in each upgrade of the chain that was made with it as this `option`."""
        refusals = [InputError(f"This model was made without a {option}= of your own. Leave out {option}=.")]
        restored, is_used = None, False
        for model in reversed(self._chain()):
            if restored:
                model = replace(model, trusted=TrustedSaved(restored))
            part = getattr(model, PARTS_BY_OPTION[option])
            if isinstance(part, HoldsOwnCode):
                try:
                    with_code: Stored = part.with_own(own, model.classes, model.encoding)
                    model, is_used = replace(model, **{PARTS_BY_OPTION[option]: with_code}), True
                except InputError as refusal:
                    refusals.append(refusal)
            restored = model
        if not (restored and is_used):
            raise refusals[-1]
        return restored

    def with_own(self, trusted: TrustedChoice | None, model: "OwnModels") -> "SubsumingModel":
        """With the user's own code back in place. The arguments are those of `load`."""
        # Names and settings, such as `tree`, stand for things that the file holds itself.
        restored = self._with_code(trusted, "trusted") if is_predictor(trusted) else self
        for own in map(_own_code, model if isinstance(model, list) else [model]):
            if callable(own) or is_estimator(own):
                restored = restored._with_code(own, "model")
        return restored


def load(saved: str | os.PathLike, trusted: TrustedChoice | None = None, model: OwnModels = None) -> SubsumingModel:
    """Read a saved model.

    Args:
        saved: its file, its folder, or the run folder around that.
        trusted: your own trusted function, or an estimator that could not be stored.
        model: your own flax module, or an estimator that could not be stored. A list, if the upgrades of a chain
            were made with several.

    Raises:
        InputError: if the file is damaged, or `trusted` or `model` is not the one that it was made with.
    """
    stored: SubsumingModel = as_parts(read_model(Path(saved).expanduser()))
    with safe_after_fork():
        return stored.with_own(trusted, model).with_stored()
