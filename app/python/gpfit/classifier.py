"""GPClassifier: bernoulli Models with scikit-learn's estimator interface, with or without it."""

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
    """Gaussian-process classification, with the logistic link and Laplace's approximation.

    The arguments are GPRegressor's, less those of the noise. After `fit`, `models_` holds one gpfit.Model
    for the last of two `classes_`, or with more classes one for each against the rest.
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
        count = len(self.classes_)
        self.models_ = [
            self._fitted_model(
                X, (codes == code).astype(float), likelihood="bernoulli", sample_weight=sample_weight
            )
            for code in ([1] if count == 2 else range(count))
        ]
        self.log_marginal_likelihood_ = float(
            np.mean([model.summary["log_marginal_likelihood"] for model in self.models_])
        )
        self.warnings_ = list(dict.fromkeys(warning for model in self.models_ for warning in model.warnings))
        return self

    def predict_proba(self, X: Any) -> Array:
        """[points][classes], in the order of `classes_`."""
        X = self._validated_for_fitted(X)
        shares = np.column_stack([model.predict_mean(X) for model in self.models_])
        if len(self.classes_) == 2:
            return np.hstack([1 - shares, shares])
        normalized: Array = shares / shares.sum(axis=1, keepdims=True)
        return normalized

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
