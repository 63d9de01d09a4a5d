"""GPClassifier: a Model of classes with scikit-learn's estimator interface, with or without it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ._calls import InputError
from ._config import ConfigLike
from ._estimator import HAS_SKLEARN, Estimator
from .kernels import Kernel
from .model import Array

if TYPE_CHECKING or HAS_SKLEARN:
    from sklearn.base import ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_X_y
else:
    ClassifierMixin = type("ClassifierMixin", (), {})


class GPClassifier(ClassifierMixin, Estimator):
    """Gaussian-process classification, with the logistic link and expectation propagation.

    The arguments are GPRegressor's, less those of the noise. After `fit`, `models_` holds one gpfit.Model.
    Its target is whether a row is of the last of two `classes_`, or with more "class00", "class01", ...
    """

    def __init__(
        self,
        kernel: str | Mapping[str, Any] | Kernel | None = None,
        *,
        mean: Any = None,
        priors: str | None = None,
        starts: int | None = None,
        max_iterations: int | None = None,
        config: ConfigLike = None,
        random_state: Any = None,
        backend: str = "auto",
        threads: int | None = None,
        device: int | str = 0,
    ) -> None:
        self.kernel = kernel
        self.mean = mean
        self.priors = priors
        self.starts = starts
        self.max_iterations = max_iterations
        self.config = config
        self.random_state = random_state
        self.backend = backend
        self.threads = threads
        self.device = device

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "GPClassifier":
        if HAS_SKLEARN:
            X = self._validated(X, y, reset=True)
            _, y = check_X_y(np.zeros((len(X), 1)), y, estimator=self)
            check_classification_targets(y)
        elif np.asarray(y).dtype.kind == "f" and np.any(np.asarray(y) % 1 != 0):
            raise InputError("y must hold classes, but has fractions or missing values")
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = np.ones(len(codes)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        self._seen = np.unique(codes[weights > 0] if weights.shape == codes.shape else codes)
        ranks = np.searchsorted(self._seen, codes)
        words = [f"class{rank:02}" for rank in ranks] if len(self._seen) > 2 else ranks == 1
        model = self._fitted_model(X, np.asarray(words).astype(str), sample_weight=sample_weight)
        self.models_ = [model]
        self.log_marginal_likelihood_ = float(model.summary["log_marginal_likelihood"])
        self.warnings_ = model.warnings
        return self

    def predict_proba(self, X: Any) -> Array:
        """[points][classes], in the order of `classes_`."""
        X = self._validated_for_fitted(X)
        # One that an earlier release pickled saw every class, and has a model of each against the rest.
        seen = getattr(self, "_seen", range(len(self.classes_)))
        if self.models_[0].classes:
            found = self.models_[0].predict_proba(X)
        else:
            found = np.column_stack([model.predict_mean(X) for model in self.models_])
            found = np.hstack([1 - found, found]) if len(seen) == 2 else found / found.sum(axis=1)[:, None]
        shares = np.zeros((len(found), len(self.classes_)))
        shares[:, seen] = found
        return shares

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
