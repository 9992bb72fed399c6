"""DUTI against its baselines on 100 draws of each toy, with the paper's settings. Writes docs/precision_recall.png."""

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import jtrust
from jtrust.data.toys import harry_potter, sine
from jtrust.reporting.canvas import colour, panels

RECALLS = np.linspace(0.02, 1, 50)
TOYS = {
    "Harry Potter": (
        harry_potter,
        jtrust.Kernel(sigma=0.5, lam=5e-4),
        ["duti", "slides", "influence", "nearest", "noise_detection"],
    ),
    "Sine": (sine, jtrust.KernelRidge(sigma=0.7, lam=3.8e-6), ["duti", "influence", "nearest"]),
}


def score(toy, method, seed):
    """Average precision, precision at each recall, and for Sine the RMS error after and before."""
    make, learner, _ = TOYS[toy]
    case = make(seed)
    wrong = case.train["label"].to_numpy() != case.truth
    options = {"method": method, "learner": learner, "scale": False, "repair": toy == "Sine" and method == "duti"}
    if method == "noise_detection":
        options["flips"] = [int(np.sum(wrong & (case.train["label"] == name))) for name in ("no", "yes")]
    table = jtrust.debug_labels(case.train, "label", case.trusted, **options).suspects
    found = wrong[table["row"]]
    precision = (np.cumsum(found) / np.arange(1, len(found) + 1))[found]
    result = {
        "average_precision": average_precision_score(found, -np.arange(len(found))),
        "curve": precision[np.ceil(RECALLS * found.sum() - 1e-9).astype(int) - 1],
    }
    if toy == "Sine":
        errors = [(table[name] - case.truth[table["row"]])[found] for name in ("suggested", "label")]
        result["rms_ratio"] = np.sqrt(np.mean(errors[0] ** 2) / np.mean(errors[1] ** 2))
    return result


def main():
    figure, all_axes = panels(2)
    for axes, (toy, (_, _, methods)) in zip(all_axes, TOYS.items(), strict=True):
        for at, method in enumerate(methods):
            draws = pd.DataFrame([score(toy, method, seed) for seed in range(100)])
            means = draws.drop(columns="curve").mean()
            print(toy, method, means.round(3).to_dict(), flush=True)
            label = f"{method} ({means['average_precision']:.2f})"
            axes.plot(RECALLS, np.mean(draws["curve"].tolist(), axis=0), color=colour(at), label=label)
        axes.set(title=toy, xlabel="recall", ylabel="mean precision", ylim=(0, 1.02))
        axes.legend(frameon=False, fontsize=8)
    figure.savefig("docs/precision_recall.png")


if __name__ == "__main__":
    main()
