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


def test_the_gradient_in_training_is_jaxs_own_and_can_be_differentiated_forwards(float64):
    network, x = MLP(3, (5, 4)), np.random.default_rng(0).normal(size=(7, 3))
    params = network.init(jax.random.key(0), x)

    def gradient_and_curvature(train):
        gradient = jax.grad(lambda params: (network.apply(params, x, train) ** 2).sum())
        return jax.tree.leaves(jax.jit(lambda: jax.jvp(gradient, (params,), (params,)))())

    for ours, plain in zip(gradient_and_curvature(True), gradient_and_curvature(False), strict=True):
        np.testing.assert_allclose(ours, plain, rtol=1e-4, atol=1e-6)
