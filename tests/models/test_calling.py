"""How a user's module is called."""

import flax.linen as nn
import pytest

from jtrust.errors import InputError
from jtrust.models.calling import mode_arguments


@pytest.mark.parametrize(
    ("call", "in_training"),
    [
        (lambda self, x: x, {}),
        (lambda self, x, train: x, {"train": True}),
        (lambda self, x, mask=None, training=False: x, {"training": True}),
        (lambda self, x, mask=None, **others: x, {}),
        (lambda self, x, *, is_training, decode=False: x, {"is_training": True}),
        (lambda self, x, use_running_average, deterministic: x, {"use_running_average": False, "deterministic": False}),
    ],
)
def test_the_flag_reaches_the_arguments_that_mean_it(call, in_training):
    module = type("Net", (nn.Module,), {"__call__": call})()
    assert mode_arguments(module, True) == in_training
    assert mode_arguments(module, False) == {name: not value for name, value in in_training.items()}


@pytest.mark.parametrize("call", [lambda self, x, other: x, lambda self, x, other=True: x])
def test_an_argument_that_is_required_or_may_be_the_flag_is_refused(call):
    with pytest.raises(InputError, match="'other'"):
        mode_arguments(type("Net", (nn.Module,), {"__call__": call})(), True)
