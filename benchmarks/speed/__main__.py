"""python -m benchmarks.speed OUT.jsonl [PART ...]

Each part takes under five minutes, and adds every result to OUT.jsonl as soon as it has it. The parts are:
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

# Otherwise this process and each that it times would all claim most of a GPU.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

from benchmarks.speed import interfaces, labels, sweeps
from benchmarks.speed.tables import TABLES
from benchmarks.speed.timing import Bench

PARTS = {
    **{f"labels:{table}": partial(labels.beside_cleanlab, table) for table in TABLES},
    **{f"sweep:{table}": partial(sweeps.beside_vmap_and_torch, table) for table in TABLES},
    "path": labels.path,
    "classes": labels.many_classes,
    "rows": labels.more_rows,
    "short": interfaces.short_commands,
    **{f"interfaces:{shape}": partial(interfaces.every_job, shape) for shape in interfaces.SHAPES},
}

if len(sys.argv) < 2:
    sys.exit(__doc__ + " ".join(PARTS))
for name in sys.argv[2:] or PARTS:
    with tempfile.TemporaryDirectory(prefix="jtrust-bench-") as scratch:
        PARTS[name](Bench(name, Path(sys.argv[1]), Path(scratch)))
