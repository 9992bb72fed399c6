"""Eq. 3 without jtrust's sweep. As a program: python -m benchmarks.sweep_peers TABLE.csv EPOCHS

Both train the paper's network on the same rows with Adam and cosine decay, and return each alpha's test accuracy.
"""

import sys

import numpy as np
import pandas as pd

ALPHAS = np.concatenate([[0], np.geomspace(0.25, 20, 15)]).astype(np.float32)
HIDDEN, BATCH, RATE = 150, 256, 0.03


def arrays(path):
    """Fitting and test rows, as many as jtrust takes: features, labels and the predictions in the column `old`."""
    table = pd.read_csv(path)
    classes, labels = np.unique(table.pop("label"), return_inverse=True)
    labels, trusted = labels.astype(np.int32), np.searchsorted(classes, table.pop("old")).astype(np.int32)
    order = np.random.default_rng(0).permutation(len(table))
    test, fit = order[: round(0.2 * len(table))], order[round(0.28 * len(table)) :]
    numbers = table.select_dtypes("number")
    table[numbers.columns] = ((numbers - numbers.iloc[fit].mean()) / numbers.iloc[fit].std()).fillna(0)
    x = pd.get_dummies(table).to_numpy(np.float32)
    return [(x[rows], labels[rows], trusted[rows]) for rows in (fit, test)]


def torch_loop(fit, test, epochs, classes):
    import torch

    x, labels, trusted = (torch.tensor(array) for array in fit)
    labels, kept, accuracies = labels.long(), (labels == trusted).float(), []
    for alpha in ALPHAS.tolist():
        layers = [
            torch.nn.Linear(x.shape[1], HIDDEN),
            torch.nn.Tanh(),
            torch.nn.Dropout(0.5),
            torch.nn.Linear(HIDDEN, classes),
        ]
        network = torch.nn.Sequential(*layers)
        adam = torch.optim.Adam(network.parameters(), RATE)
        decay = torch.optim.lr_scheduler.CosineAnnealingLR(adam, epochs * -(-len(x) // BATCH))
        for _ in range(epochs):
            for rows in torch.randperm(len(x)).split(BATCH):
                log_p = network(x[rows]).log_softmax(1)
                own = log_p.gather(1, labels[rows, None])[:, 0]
                adam.zero_grad()
                (-own + alpha * kept[rows] * (log_p.max(1).values.exp() - own.exp())).mean().backward()
                adam.step()
                decay.step()
        accuracies.append(np.mean(network.eval()(torch.tensor(test[0])).argmax(1).numpy() == test[1]))
    return np.array(accuracies)


def plain_vmap(epochs, classes):
    """`jit(vmap(scan))` as one would first write it. Its members share a key, and so their batches and masks."""
    import flax.linen as nn
    import jax
    import jax.numpy as jnp
    import optax

    class Network(nn.Module):
        @nn.compact
        def __call__(self, x, train):
            return nn.Dense(classes)(nn.Dropout(0.5, deterministic=not train)(jnp.tanh(nn.Dense(HIDDEN)(x))))

    def one(alpha, fit, test):
        x, labels, trusted = fit
        steps, key = len(x) // BATCH, jax.random.key(0)
        adam = optax.adam(optax.cosine_decay_schedule(RATE, epochs * steps))

        def loss(params, rows, key):
            log_p = jax.nn.log_softmax(Network().apply(params, x[rows], True, rngs={"dropout": key}))
            own = jnp.take_along_axis(log_p, labels[rows, None], 1)[:, 0]
            return jnp.mean(-own + alpha * (labels[rows] == trusted[rows]) * (jnp.exp(log_p.max(1)) - jnp.exp(own)))

        def step(state, batch):
            updates, moments = adam.update(jax.grad(loss)(state[0], *batch), state[1])
            return (optax.apply_updates(state[0], updates), moments), None

        def epoch(state, key):
            batches = jax.random.permutation(key, len(x))[: steps * BATCH].reshape(steps, BATCH)
            return jax.lax.scan(step, state, (batches, jax.random.split(key, steps)))

        params = Network().init(key, x[:1], False)
        (params, _), _ = jax.lax.scan(epoch, (params, adam.init(params)), jax.random.split(key, epochs))
        return jnp.mean(Network().apply(params, test[0], False).argmax(1) == test[1])

    program = jax.jit(jax.vmap(one, (0, None, None)))
    return lambda fit, test: np.asarray(program(ALPHAS, fit, test))


if __name__ == "__main__":
    fit, test = arrays(sys.argv[1])
    print(f"accuracy {plain_vmap(int(sys.argv[2]), int(fit[1].max()) + 1)(fit, test).mean():.4f}")
