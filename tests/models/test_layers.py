import jax
import numpy as np
import pytest

from jtrust.models.layers import NUMPY_ACTIVATIONS, dense_layers
from jtrust.models.networks import ACTIVATIONS, MLP


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("classes", "hidden"), [(1, ()), (2, (5,)), (3, (5, 4))])
def test_numpy_predicts_what_flax_does(activation, classes, hidden):
    rng, network = np.random.default_rng(0), MLP(classes, hidden, activation)
    x = rng.normal(size=(7, 3)).astype(np.float32)
    shapes = jax.eval_shape(network.init, jax.random.key(0), x)["params"]
    params = {name: rng.normal(size=one.shape).astype(np.float32) for name, one in shapes.items()}
    ours = dense_layers(params, x, NUMPY_ACTIVATIONS[activation], classes)
    assert (type(ours), ours.dtype) == (np.ndarray, np.float32)
    with jax.default_matmul_precision("highest"):
        np.testing.assert_allclose(ours, jax.jit(network.apply)({"params": params}, x), atol=1e-5)
