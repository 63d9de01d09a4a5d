"""GPRegressor: a Model with scikit-learn's estimator interface. It works without scikit-learn too."""

import importlib.util
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ._calls import InputError
from ._config import ConfigLike
from ._table import column_names, columns_of
from .kernels import Kernel
from .model import Array, Model

HAS_SKLEARN = importlib.util.find_spec("sklearn") is not None
if TYPE_CHECKING or HAS_SKLEARN:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data
else:
    BaseEstimator, RegressorMixin = type("BaseEstimator", (), {}), type("RegressorMixin", (), {})


class GPRegressor(RegressorMixin, BaseEstimator):
    """Gaussian-process regression, fitted by L-BFGS-B on the marginal likelihood.

    kernel: YAML text, a mapping, or objects from gpfit.kernels; None for the default model.
    noise, mean, priors, inference, starts, max_iterations: as in a config; None leaves the config's own.
    config: the rest of a config (data.log, features, defaults, ...), as text, a mapping or a path.
    random_state: the seed of the extra starts. None is the config's seed, so fits repeat.

    After `fit`, `model_` is the gpfit.Model.
    """

    def __init__(
        self,
        kernel: str | Mapping[str, Any] | Kernel | None = None,
        *,
        noise: Any = None,
        mean: Any = None,
        priors: str | None = None,
        starts: int | None = None,
        max_iterations: int | None = None,
        config: ConfigLike = None,
        random_state: Any = None,
        backend: str = "auto",
        threads: int | None = None,
        device: int | str = 0,
        inference: Any = None,
    ) -> None:
        self.kernel = kernel
        self.noise = noise
        self.mean = mean
        self.priors = priors
        self.starts = starts
        self.max_iterations = max_iterations
        self.config = config
        self.random_state = random_state
        self.backend = backend
        self.threads = threads
        self.device = device
        self.inference = inference

    def fit(self, X: Any, y: Any) -> "GPRegressor":
        if HAS_SKLEARN:
            X = self._validated(X, y, reset=True)
            series_name = getattr(y, "name", None)
            _, values = check_X_y(np.zeros((len(X), 1)), y, y_numeric=True, estimator=self)
            y = (
                y
                if np.ma.isMaskedArray(y)
                or (isinstance(series_name, str) and np.asarray(y).dtype.kind in "iuf")
                else np.asarray(values, dtype=float)
            )
        keys = {
            name: getattr(self, name)
            for name in ("kernel", "noise", "mean", "priors", "inference", "backend", "threads", "device")
        }
        keys |= {
            "fit.starts": self.starts,
            "fit.max_iterations": self.max_iterations,
            "fit.seed": seed_of(self.random_state),
        }
        self.model_ = Model(X, y, self.config, **keys).fit()
        self.log_marginal_likelihood_: float = self.model_.summary["log_marginal_likelihood"]
        self.parameters_ = {name: parameter["value"] for name, parameter in self.model_.parameters.items()}
        self.warnings_ = self.model_.warnings
        return self

    def predict(
        self, X: Any, return_std: bool = False, return_cov: bool = False, *, noise: bool = True
    ) -> Any:
        """The mean; with `return_std` or `return_cov`, also the deviation or covariance of new
        observations, or of the function itself if `noise` is false."""
        X = self._validated_for_fitted(X)
        if return_cov:
            if return_std:
                raise InputError("ask for return_std or return_cov, not both")
            return self._mean_and_covariance(X, noise)
        if not return_std:
            return self.model_.predict_mean(X)
        prediction = self.model_.predict(X)
        return prediction.mean, prediction.sd if noise else prediction.sd_latent

    def _mean_and_covariance(self, X: Any, noise: bool) -> tuple[Array, Array]:
        if self.model_.summary["log_target"]:
            raise InputError("with transform: log, model_.posterior gives the covariance of the logarithm")
        prediction = self.model_.predict(X)
        covariance = cast(Array, self.model_.posterior(X, covariance=True).covariance)
        if noise:
            np.fill_diagonal(covariance, prediction.sd**2)
        return prediction.mean, covariance

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Array:
        """[points][n_samples]: joint draws of the function, without noise."""
        X = self._validated_for_fitted(X)
        seed = seed_of(np.random.RandomState() if random_state is None else random_state)
        return self.model_.sample(X, n_samples, seed or 0).T

    def _validated_for_fitted(self, X: Any) -> Any:
        if not HAS_SKLEARN:
            if not hasattr(self, "model_"):
                raise InputError("this GPRegressor is not fitted yet: call fit first")
            return X
        check_is_fitted(self, "model_")
        X = self._validated(X, "no_validation", reset=False)
        # Fitted on an array and given a frame, scikit-learn goes by position.
        if column_names(X) and not hasattr(self, "feature_names_in_"):
            return {f"x{i}": column for i, column in enumerate(columns_of(X).values())}
        return X

    def _validated(self, X: Any, y: Any, reset: bool) -> Any:
        """A frame keeps its labels and dates, and a masked array its mask. Empty cells are the library's
        to refuse or fill, by `data.empty_inputs`, which only a config can set."""
        if y is None:
            validate_data(self, X, y)  # raises scikit-learn's own error
        if hasattr(X, "columns") or np.ma.isMaskedArray(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, ensure_all_finite="allow-nan" if self.config else True)


def seed_of(random_state: Any) -> int | None:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return None if random_state is None else int(random_state)
