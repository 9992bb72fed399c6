"""Subsume a trusted model, and debug a training pipeline from what you trust. Names load on first use."""

from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.1.0"

# A wheel holds conf/ and experiments/ inside the package. In a checkout they lie beside it.
if not (Path(__file__).parent / "conf").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

_MODULES = {
    "api.audit": ["audit"],
    "api.bug_cases": ["make_bugs", "score_bugs"],
    "api.certify": ["certify_shift"],
    "api.collect": ["collect"],
    "api.complex_models": ["KernelMachine", "Paper", "Probabilities", "Tabular"],
    "api.conditions": ["KeepsTrustedModel", "Lipschitz", "RateGap"],
    "api.debug_labels": ["debug_labels"],
    "api.debug_lambda": ["debug_lambda"],
    "api.estimator": ["SubsumingClassifier"],
    "api.learners": ["Kernel", "KernelRidge", "Logistic", "Network", "OwnLearner", "Ridge"],
    "api.predictor": ["load"],
    "api.review": ["correct"],
    "api.subsume": ["subsume"],
    "bilevel": ["Solver"],
    "data.files": ["Reading"],
    "debugging.training": ["train"],
    "errors": ["InputError", "JtrustError", "NotCertifiedError", "NotConvergedError"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jtrust' has no attribute {name!r}")
    return getattr(import_module(f"jtrust.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
