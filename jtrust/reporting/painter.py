"""Drawing figures to files. A command leaves that to a second process, which imports matplotlib while it works."""

import atexit
import gc
import importlib
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawing = Callable[[], "Figure"]
FOR_DRAWING = ("jtrust.reporting.figure", "matplotlib.backends.backend_agg", "jtrust.reporting.debugging_plots")
_waiting: list[subprocess.Popen[bytes]] = []


@dataclass(frozen=True)
class AfterScoring:
    """A drawing of what models say. `score` asks them, and gives one of plain arrays, which is what is pickled."""

    score: Callable[[], "partial[Figure]"]

    def __call__(self) -> "Figure":
        return self.score()()

    def __reduce__(self) -> tuple[object, ...]:
        drawing = self.score()
        return partial, (drawing.func, *drawing.args)


def start_painter() -> None:
    """For the next `painting`. It ends when its input does, and so with this process."""
    if "matplotlib" in sys.modules:
        return
    # In a session of its own, so that only this process answers Ctrl-C.
    command = [sys.executable, "-P", "-m", __name__]
    quiet = subprocess.DEVNULL
    painter = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    _waiting.append(painter)
    atexit.register(_dismiss, painter)


def _dismiss(painter: subprocess.Popen[bytes]) -> None:
    painter.kill()
    painter.wait()


def _draw(drawings: dict[Path, Drawing]) -> None:
    for path, drawing in drawings.items():
        drawing().savefig(path)


@contextmanager
def painting(drawings: dict[Path, Drawing]) -> Iterator[None]:
    """The `drawings` are in their files when the block ends. If the painter fails, they are drawn here."""
    if not _waiting:
        yield
        _draw(drawings)
        return
    painter = _waiting.pop()
    assert painter.stdin is not None
    try:
        with suppress(OSError, pickle.PicklingError), painter.stdin:
            painter.stdin.write(pickle.dumps({path.absolute(): drawing for path, drawing in drawings.items()}))
        yield
        failed = painter.wait()
    finally:
        # After an error it must not write into a folder that is being removed.
        _dismiss(painter)
    if failed:
        _draw(drawings)


if __name__ == "__main__":
    gc.disable()
    for module in FOR_DRAWING:
        importlib.import_module(module)
    _draw(pickle.load(sys.stdin.buffer))
    # The command waits for the exit, which is quick without a search for cycles.
    gc.freeze()
