"""Fast, exact Gaussian-process fitting and Bayesian optimization: a thin layer over libgpfit."""

import importlib
from typing import TYPE_CHECKING, Any

from . import kernels
from ._calls import ComputationError, Error, InputError, Note, OutOfMemoryError
from ._library import library
from .model import Model, Posterior, Prediction
from .optimizer import Optimizer, Recommendation, SpaceExhausted, Suggestion, Trial

if TYPE_CHECKING:
    from .classifier import GPClassifier
    from .regressor import GPRegressor

__version__: str = library.gpfit_version().decode()
__all__ = [
    "ComputationError",
    "Error",
    "GPClassifier",
    "GPRegressor",
    "InputError",
    "Model",
    "Note",
    "Optimizer",
    "OutOfMemoryError",
    "Posterior",
    "Prediction",
    "Recommendation",
    "SpaceExhausted",
    "Suggestion",
    "Trial",
    "kernels",
]


def __getattr__(name: str) -> Any:
    """These load on demand: scikit-learn takes a second to import, and Optuna and BoTorch may be absent."""
    if name == "GPRegressor":
        return importlib.import_module("gpfit.regressor").GPRegressor
    if name == "GPClassifier":
        return importlib.import_module("gpfit.classifier").GPClassifier
    if name in ("optuna", "botorch"):
        return importlib.import_module(f"gpfit.{name}")
    raise AttributeError(f"module 'gpfit' has no attribute {name!r}")
