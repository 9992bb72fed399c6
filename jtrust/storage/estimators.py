"""scikit-learn estimators as bytes, by skops. Unlike pickle's, they cannot run code of the file's choosing."""

import io
import pickle
import pkgutil
import re
from zipfile import ZIP_DEFLATED

import numpy as np

from jtrust.errors import InputError, listed, require

# Beyond what skops itself trusts. They hold fitted numbers or compute on arrays, and none calls what it is not given.
ALSO_TRUSTED = re.compile(
    r"builtins\.range|collections\.OrderedDict|functools\.partial|numpy\.(dtype|mean|number)"
    r"|(lightgbm\.basic|xgboost\.core)\.Booster|(lightgbm\.sklearn\.LGBM|xgboost\.sklearn\.XGB)(Classifier|Regressor)"
    r"|scipy\.interpolate\._bsplines\._?BSpline|scipy\._\w+\.array_api_compat\.numpy\._aliases\.asarray"
    r"|sklearn\.utils\.(_bunch\.Bunch|validation\.check_array)"
)
# The rest of scikit-learn has functions that download, import or write files.
SKLEARN_CLASSES = re.compile(r"sklearn\.(?!conftest|datasets|externals|utils|_build_utils|__|.*\btests\b)[\w.]+")
SKLEARN_FUNCTIONS = re.compile(r"sklearn\.(metrics|feature_selection)\.[\w.]+")


def _is_harmless(name: str) -> bool:
    if ALSO_TRUSTED.fullmatch(name):
        return True
    if not SKLEARN_CLASSES.fullmatch(name):
        return False
    try:
        found = pkgutil.resolve_name(name)
        # A module also offers all that it has imported from elsewhere.
        is_its_own = f"{found.__module__}.{found.__name__}" == name
    except (ImportError, AttributeError, ValueError):
        return False
    return is_its_own and (isinstance(found, type) or bool(SKLEARN_FUNCTIONS.fullmatch(name)))


def estimator_from(stored: np.ndarray) -> object:
    """The inverse of `estimator_bytes`.

    Raises:
        InputError: if `stored` names code that is not known to be harmless, or that is not installed.
    """
    # Imported here because it is slow to load.
    import skops.io

    data = stored.tobytes()
    unknown = skops.io.get_untrusted_types(data=data)
    refused = [name for name in unknown if not _is_harmless(name)]
    require(not refused, f"This model holds code that jtrust does not store or load: {listed(sorted(refused))}.")
    try:
        return skops.io.loads(data, trusted=unknown)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        advice = "Install the packages and versions that it was made with, or pass it to jtrust.load yourself."
        raise InputError(f"This model holds an estimator that cannot be built here ({error}). {advice}") from error


def _for_predicting(estimator: object) -> object:
    """A copy with `None` in place of a search's distributions and of requests for metadata.

    Only fitting reads those, and they hold cycles, which skops cannot store.
    """
    from sklearn.utils.metadata_routing import MetadataRequest

    class Writer(pickle.Pickler):
        def persistent_id(self, part: object) -> str | None:
            return "left out" if isinstance(part, MetadataRequest) or hasattr(type(part), "rvs") else None

    class Reader(pickle.Unpickler):
        def persistent_load(self, _: str) -> None:
            return None

    file = io.BytesIO()
    Writer(file).dump(estimator)
    return Reader(io.BytesIO(file.getvalue())).load()


def _checked_bytes(estimator: object) -> np.ndarray:
    import skops.io

    data = skops.io.dumps(_for_predicting(estimator), compression=ZIP_DEFLATED, compresslevel=1)
    stored = np.frombuffer(data, np.uint8)
    estimator_from(stored)
    return stored


def why_not_storable(estimator: object) -> str | None:
    """What keeps `estimator` from being stored, or `None` if nothing does."""
    try:
        _checked_bytes(estimator)
    except Exception as error:
        # An estimator may hold anything, and skops raises whatever that thing does.
        return f"{str(error).rstrip('.')}."
    return None


def estimator_bytes(estimator: object) -> np.ndarray | None:
    """`None` if `estimator` cannot be stored safely, as when it holds functions or classes of the user's own."""
    try:
        return _checked_bytes(estimator) if hasattr(estimator, "get_params") else None
    except Exception:
        return None
