"""Sixteen alphas of the paper's network."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import jtrust
from benchmarks import sweep_peers
from benchmarks.speed.tables import saved, table_named
from benchmarks.speed.timing import in_this_process

COMPILED_EPOCHS, PROCESS_EPOCHS = 4, 100


def _accuracy(values):
    return {"accuracy": round(float(np.mean(values)), 4)}


def _test_accuracy(out):
    return _accuracy(pd.read_csv(out / "frontier.csv").query("split == 'test'")["accuracy"])


def _compiled(path, bench):
    import jax

    from jtrust.models.networks import MLP

    on_host = sweep_peers.arrays(path)
    (fit, test), classes = jax.device_put(on_host), int(on_host[0][1].max()) + 1
    network, plain = MLP(classes, (sweep_peers.HIDDEN,), "tanh", 0.5), sweep_peers.plain_vmap(COMPILED_EPOCHS, classes)

    def ours():
        rate = sweep_peers.RATE
        sweep = jtrust.train_sweep(network, *fit, sweep_peers.ALPHAS, epochs=COMPILED_EPOCHS, learning_rate=rate)
        return _accuracy(np.argmax(sweep.logits(test[0]), axis=-1) == test[1])

    def torch():
        return _accuracy(sweep_peers.torch_loop(*on_host, COMPILED_EPOCHS, classes))

    # Its import and first steps are not what is being compared.
    sweep_peers.torch_loop([part[:10] for part in on_host[0]], on_host[1], 1, classes)
    runs = {"train_sweep": ours, "plain vmap": lambda: _accuracy(plain(fit, test))}
    bench.race({name: in_this_process(run) for name, run in runs.items()}, rounds=3)
    bench.race({"PyTorch": in_this_process(torch)}, rounds=1)


def beside_vmap_and_torch(name, bench):
    table = table_named(name)
    x = pd.get_dummies(table.drop(columns="label"))
    old = DecisionTreeClassifier(max_depth=1, random_state=0).fit(x, table["label"]).predict(x)
    path = saved(table.assign(old=old), bench.scratch / "train.csv")
    _compiled(path, bench)
    options = {"method": "eq3", "model": "paper", "alphas": sweep_peers.ALPHAS.tolist(), "epochs": PROCESS_EPOCHS}
    ours = bench.command("subsume", _test_accuracy, train=path, trusted_column="old", unit="none", **options)
    plain = bench.python("-m", "benchmarks.sweep_peers", path, PROCESS_EPOCHS)
    bench.race({"jtrust subsume": ours, "plain vmap as a process": plain}, rounds=1)
