"""The options that `predict` and `audit` share."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jtrust.api.options import DeviceOptions, ReadOptions
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.model import SubsumingModel, load
from jtrust.api.subsumption.trusted import TrustedChoice
from jtrust.data.table import TableSource
from jtrust.options import Checked, Form, KindsIn, option, required

if TYPE_CHECKING:
    from jtrust.api.subsumption.models import ModelChoice

MODELS = KindsIn("jtrust.api.subsumption.models", "MODELS")


@dataclass(frozen=True)
class ModelAndRows(Checked):
    """These two may be given by position."""

    saved: SubsumingModel | str | os.PathLike = required("the model folder of a subsume run; in Python also a model")
    input: TableSource = required("the new rows")


@dataclass(frozen=True, kw_only=True)
class SavedModelOptions(DeviceOptions, ReadOptions, ModelAndRows):
    """A saved model, and the rows to run it on."""

    allow_unknown: Sequence[str] = option(
        (), "columns to predict without, if they are nearly all blank or unknown", form=Form.TEXT_LIST
    )
    trusted: TrustedChoice | None = option(
        None, "your own trusted function, if it was made with one", form=Form.FUNCTION
    )
    model: "ModelChoice | None" = option(None, "your own flax module, if it was made with one", kinds=MODELS)

    def model_and_inputs(self) -> tuple[SubsumingModel, Inputs]:
        saved, own = self.saved, (self.trusted, self.model)
        model = saved.with_own(*own) if isinstance(saved, SubsumingModel) else load(saved, *own)
        return model, model.read(self.input, self.read, self.allow_unknown)
