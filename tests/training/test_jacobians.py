"""Several derivatives at once, which XLA's YNN fusion gets wrong in jaxlib 0.10.2."""

from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jtrust
from jtrust.models.networks import flax_learner


class Attending(nn.Module):
    @nn.compact
    def __call__(self, x):
        tokens = x.astype(jnp.int32)
        hidden = nn.Embed(128, 16)(tokens[:, :-1])
        hidden += nn.SelfAttention(2)(nn.LayerNorm()(hidden), mask=nn.make_causal_mask(tokens[:, :-1]))
        log_probabilities = nn.log_softmax(nn.Dense(128)(nn.LayerNorm()(hidden)))
        return jnp.take_along_axis(log_probabilities, tokens[:, 1:, None], axis=-1)[..., 0]


@pytest.mark.slow
@pytest.mark.parametrize("compiled", [lambda function: function, jax.jit], ids=["plain", "under the caller's jit"])
def test_every_row_of_a_jacobian_through_attention_matches_finite_differences(compiled):
    rng = np.random.default_rng(1)
    texts, queries = rng.integers(8, size=(32, 13)), rng.integers(8, size=(16, 13))
    learner = replace(flax_learner(Attending()), loss=lambda outputs, _: -outputs.mean(axis=1))
    solver = jtrust.Unrolled(optax.sgd(0.5), epochs=4, batch_size=32)

    def losses(weights):
        return -jtrust.train(learner, texts, np.ones((32, 12)), 0.0, weights, solver).model(queries).mean(axis=1)

    ones, step = jnp.ones(32), 0.02 * rng.choice([-1, 1], 32)
    expected = (losses(ones + step) - losses(ones - step)) / 2
    np.testing.assert_allclose(compiled(jax.jacrev(losses))(ones) @ step, expected, atol=0.01 * np.std(expected))
