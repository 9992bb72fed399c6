"""Boosted trees."""

from dataclasses import dataclass

import numpy as np

from jtrust.api.subsumption.inputs import Inputs
from jtrust.models.boosting import load_lightgbm
from jtrust.parts import saved_part


@saved_part
@dataclass(frozen=True)
class FittedTrees:
    """`text` is LightGBM's own, as bytes. In regression, it predicts in units of `unit`."""

    text: np.ndarray
    unit: float = 1.0

    def logits(self, inputs: Inputs) -> np.ndarray:
        booster = load_lightgbm().Booster(model_str=self.text.tobytes().decode())
        x = inputs.matrix(scale=False)
        raw = self.unit * np.asarray(booster.predict(x, raw_score=True)).reshape(len(x), -1)
        return np.pad(raw, ((0, 0), (1, 0))) if len(inputs.classes) == 2 else raw
