"""LightGBM, without the half second that it spends on importing scikit-learn for estimators that jtrust never uses."""

import importlib.util
import sys
import threading
from collections.abc import Sequence
from functools import cache
from importlib.abc import MetaPathFinder
from types import ModuleType

from jtrust.errors import JtrustError

# A copy under a name of its own, so that a user's `import lightgbm` still gets the whole library.
PRIVATE_NAME = "_jtrust_lightgbm"
_LOADING = threading.Lock()


class _WithoutScikitLearn(MetaPathFinder):
    """Hides it from the thread that made this, and from no other."""

    def __init__(self) -> None:
        self.thread = threading.get_ident()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        if name == "sklearn" and threading.get_ident() == self.thread:
            raise ImportError(name)


@cache
def _loaded() -> ModuleType:
    installed = importlib.util.find_spec("lightgbm")
    if "sklearn" in sys.modules or installed is None:
        return importlib.import_module("lightgbm")
    spec = importlib.util.spec_from_file_location(PRIVATE_NAME, installed.origin)
    assert spec and spec.loader
    module = sys.modules[PRIVATE_NAME] = importlib.util.module_from_spec(spec)
    hiding = _WithoutScikitLearn()
    # New lists, since another thread may be walking the old one.
    sys.meta_path = [hiding, *sys.meta_path]
    try:
        spec.loader.exec_module(module)
    finally:
        sys.meta_path = [finder for finder in sys.meta_path if finder is not hiding]
    return module


def load_lightgbm() -> ModuleType:
    """The module `lightgbm`, for its `Booster`, `Dataset` and `train`."""
    with _LOADING:
        try:
            return _loaded()
        except OSError as error:
            raise JtrustError(
                f"LightGBM cannot be loaded ({error}). It needs the system's OpenMP library. Install that with "
                "`apt-get install libgomp1` on Debian or Ubuntu, `dnf install libgomp` on Fedora, or "
                "`brew install libomp` on macOS."
            ) from error
