"""Binding a saved model to the user's own function, estimator or module, which may not be saved with it.

They are recognised by their answers on made-up rows. Unlike a hash of their bytes, that survives pickling and upgrades.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd

from jtrust.api.subsumption.inputs import Inputs
from jtrust.data.blocks import evenly_spaced
from jtrust.data.encoding import Encoding
from jtrust.data.labels import Classes
from jtrust.data.values import Values
from jtrust.errors import require
from jtrust.parts import saved_part

# Scores differ on nearly every row if the models do. Labels differ only between the two boundaries.
ROWS_FOR_SCORES, ROWS_FOR_LABELS = 256, 4096
# Another device may round a score differently, and so tip a label that lies on the boundary.
SCORE_TOLERANCE, SHARE_THAT_MAY_DIFFER = 1e-3, 5e-4
# So may another batch size.
ROWS_THAT_MAY_TIP = 1
SINGLE_ROWS = 16


@runtime_checkable
class HoldsOwnCode(Protocol):
    """A part of a model that may hold a user's own function, estimator or module."""

    @property
    def code(self) -> object:
        """That code; `None` if it has none, or has not got it back since it was loaded."""

    @property
    def stored(self) -> np.ndarray | None:
        """That code as bytes, if it is an estimator that can be stored safely."""

    def sealed(self, inputs: Inputs) -> Self:
        """With the fingerprint of that code, on rows made up from the training `inputs`."""

    def with_own(self, own: Any, classes: Classes | Values, encoding: Encoding) -> Self:
        """With the code `own` back in place, if its fingerprint is the same."""


def made_up_matrix(width: int) -> np.ndarray:
    """Encoded rows, the same on every machine."""
    return np.random.RandomState(0).normal(size=(ROWS_FOR_SCORES, width))


def require_row_by_row(ask: Callable[[pd.DataFrame], np.ndarray], rows: pd.DataFrame, option: str) -> None:
    """Refuse the code given as `option` if its answer for one of the training `rows` depends on the others.

    The rows with the lowest answers are asked about again, which moves any mean or rank over the batch. So are a few
    single rows, which changes a minimum or a list of categories.
    """
    sample = rows.iloc[evenly_spaced(len(rows), ROWS_FOR_SCORES)]
    try:
        together = ask(sample).reshape(len(sample), -1)
        order = np.argsort(together[:, 0], kind="stable")
        batches = [np.sort(order[: len(sample) // 2 + 1]), *order[evenly_spaced(len(order), SINGLE_ROWS), None]]
        apart = np.concatenate([ask(sample.iloc[batch]).reshape(len(batch), together.shape[1]) for batch in batches])
    except (ValueError, IndexError):
        # It answers only for the whole table, as a function that returns a fixed array does.
        return
    differs = ~np.isclose(apart, together[np.concatenate(batches)], SCORE_TOLERANCE, SCORE_TOLERANCE).all(axis=1)
    require(
        differs.sum() <= ROWS_THAT_MAY_TIP,
        f"Your {option}= answers differently for the same row when it comes with other rows, so no figure would hold "
        "for a new file. Replace any mean, rank, list of categories or random draw that it takes from its input "
        "by a constant.",
    )


def _outline(model: object) -> str:
    if not isinstance(model, FunctionType):
        return repr(model).partition(" at 0x")[0]
    code = model.__code__
    constants = [value for value in code.co_consts if not isinstance(value, CodeType | frozenset | None)]
    return repr((code.co_name, code.co_names, constants))


@saved_part
@dataclass(frozen=True)
class Fingerprint:
    """Part of the saved format. A model that cannot answer made-up rows is known only by its `outline`."""

    answers: np.ndarray | None
    outline: str

    @classmethod
    def of(cls, model: object, ask: Callable[[], np.ndarray]) -> "Fingerprint":
        """`ask` runs `model` on the made-up rows."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return cls(np.asarray(ask(), np.float32), "")
        except Exception:
            # A user's code can fail in any way on rows that do not exist, as when it looks up their ids.
            return cls(None, _outline(model))

    def _matches(self, other: "Fingerprint") -> bool:
        if self.answers is None or other.answers is None:
            return self.outline == other.outline
        if self.answers.shape != other.answers.shape:
            return False
        close = np.isclose(other.answers, self.answers, SCORE_TOLERANCE, SCORE_TOLERANCE, equal_nan=True)
        return bool(np.mean(~close) <= SHARE_THAT_MAY_DIFFER)

    def require_same(self, other: "Fingerprint", option: str) -> None:
        require(
            self._matches(other),
            f"The {option}= that you passed is not the one that this model was made with: it answers differently, so "
            "the model's figures and certificate do not cover it. Pass the original, or run subsume again.",
        )
