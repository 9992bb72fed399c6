"""Compiled programs, kept on disk from one run to the next."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import platformdirs

MOST_BYTES = 2**30
# JAX keeps each program in one file, and the time of its last use in another.
PROGRAM, LAST_USE = "-cache", "-atime"
COMPLAINT = r"Error (reading|writing) persistent compilation cache entry for '(.*?)'"


def _damaged(folder: Path, action: str, program: str) -> list[Path]:
    paths = list(folder.glob(f"*{PROGRAM}"))
    if action == "reading":
        return [path for path in paths if path.name.startswith(f"{program}-")]
    # One program without its time of use stops all writing.
    return [path for path in paths if not _last_use(path).exists()]


def _last_use(program: Path) -> Path:
    return program.with_name(program.name.removesuffix(PROGRAM) + LAST_USE)


def _healed(folder: Path, warning: str) -> bool:
    """Whether `warning` was about damaged entries, which are now gone."""
    complaint = re.match(COMPLAINT, warning)
    if complaint is None:
        return False
    with suppress(OSError):
        damaged = _damaged(folder, *complaint.groups())
        for path in damaged:
            path.unlink(missing_ok=True)
            _last_use(path).unlink(missing_ok=True)
        return bool(damaged)
    return False


@contextmanager
def caching_programs() -> Iterator[None]:
    """Use the cache, and remove the entries that JAX warns about: it never replaces them by itself."""
    if "jax" not in sys.modules:
        # Neither the job nor its arguments have imported it, as when a built-in model predicts.
        yield
        return
    import jax

    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(platformdirs.user_cache_path("jtrust") / "programs"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.config.update("jax_compilation_cache_max_size", MOST_BYTES)
    folder = Path(jax.config.values["jax_compilation_cache_dir"])
    show = warnings.showwarning

    def heal_or_show(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: TextIO | None = None,
        line: str | None = None,
    ) -> None:
        if not _healed(folder, str(message)):
            show(message, category, filename, lineno, file, line)

    with warnings.catch_warnings():
        warnings.filterwarnings("always", COMPLAINT)
        warnings.showwarning = heal_or_show
        yield
