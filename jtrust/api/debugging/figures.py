"""The picture of the model before and after a repair."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import jax
import numpy as np
import pandas as pd

from jtrust.api.debugging.pipeline import Setup
from jtrust.api.result import Figures
from jtrust.api.runtime import running_on
from jtrust.data.schema import NUMBER
from jtrust.debugging.retrain import Check
from jtrust.models import Model
from jtrust.reporting.canvas import grid_over
from jtrust.reporting.debugging_plots import Scene, before_and_after
from jtrust.reporting.painter import AfterScoring

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_call = jax.jit(Model.__call__)


def _outputs(setup: Setup, check: Check, points: pd.DataFrame) -> np.ndarray:
    # Figures are drawn later, when the job's precision no longer applies.
    device, precision = setup.runtime.devices[0].platform, np.dtype(setup.runtime.dtype).name
    with running_on(device, precision, wants_float64=False):
        return np.asarray(_call(setup.model(check), setup.data.encode(points)))


def model_figure(
    setup: Setup, after: Check | None, flagged: Sequence[int] = (), changed: Sequence[int] = ()
) -> Figures:
    """One figure if the rows lie on a line or, for classes, in a plane. Otherwise none.

    Args:
        setup: the data, and the model before.
        after: the model after, if there is one.
        flagged: rows to circle.
        changed: the rows in the repair.
    """
    data, columns = setup.data, list(setup.data.features)
    numeric = all(data.encoding.kinds[name] == NUMBER for name in columns)
    most_columns = 2 if data.classes else 1
    if not data.has_features or data.has_many_classes:
        return {}
    if not numeric or len(columns) != data.x.shape[1] or len(columns) > most_columns:
        return {}
    offset, unit = data.standardisation()
    trusted_points = pd.DataFrame(data.items.x * unit + offset, columns=columns)
    names = data.classes.names if data.classes else None
    scene = Scene(data.features, data.recorded, names, trusted_points, data.items.labels)
    checks = {"before": setup.retrainer.recorded if setup.trained else None, "after": after}

    def drawing() -> "partial[Figure]":
        models = {name: _outputs(setup, check, grid_over(scene.points)) for name, check in checks.items() if check}
        return partial(before_and_after, scene, models, list(flagged), list(changed))

    return {"before_and_after": AfterScoring(drawing)}
