"""500 jobs on tables of different sizes in one process, with its memory after every fifty. For Linux."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import jtrust

CALLS = 500


def table(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    return pd.DataFrame(x, columns=list("abc")).assign(label=x[:, 0] + x[:, 1] + 0.7 * rng.normal(size=rows) > 0)


def megabytes():
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


if __name__ == "__main__":
    sizes = []
    for call in range(1, CALLS + 1):
        if call % 3 == 0:
            jtrust.subsume(table(1000 + call, call), "label", max_gain_b=0.05, epochs=3)
        elif call % 3 == 1:
            jtrust.debug_labels(table(100 + call, call), "label", table(10, CALLS + call), budget=5)
        else:
            jtrust.debug_lambda(table(100 + call, call), "label", postcondition=jtrust.Lipschitz(0.1))
        sizes.append(megabytes())
        if call % 50 == 0:
            print(f"calls {call - 49} to {call}: {min(sizes[-50:])} to {max(sizes[-50:])} MB", flush=True)
