"""GPRegressor: a Model with scikit-learn's estimator interface. It works without scikit-learn too."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ._calls import InputError, listed
from ._config import ConfigLike
from ._estimator import HAS_SKLEARN, Estimator
from ._frames import frame_of, series_of
from ._library import COutput, library
from ._table import column_names, numbers_of
from .kernels import Kernel
from .model import Array, has_several_columns, seed_of

if TYPE_CHECKING or HAS_SKLEARN:
    from sklearn.base import RegressorMixin
    from sklearn.metrics import r2_score
    from sklearn.utils.validation import check_array, check_consistent_length, check_X_y
else:
    RegressorMixin = type("RegressorMixin", (), {})


class GPRegressor(RegressorMixin, Estimator):
    """Gaussian-process regression, fitted by maximizing the marginal likelihood.

    kernel: YAML text, a mapping, or objects from gpfit.kernels; None for the default model.
    noise, mean, priors, inference, starts, max_iterations: as in a config; None leaves the config's own.
    likelihood, degrees_of_freedom: likewise; student_t for outliers, or poisson for counts.
    config: the rest of a config (data.log, features, defaults, ...), as text, a mapping or a path.
    random_state: the seed of the extra starts. None is the config's seed, so fits repeat.

    A y of several columns is modelled jointly, and may hold NaN. Results then have an axis for the outputs.
    After `fit`, `model_` is the gpfit.Model.
    """

    def __init__(
        self,
        kernel: str | Mapping[str, Any] | Kernel | None = None,
        *,
        noise: Any = None,
        mean: Any = None,
        likelihood: str | None = None,
        degrees_of_freedom: Any = None,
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
        self.likelihood = likelihood
        self.degrees_of_freedom = degrees_of_freedom
        self.priors = priors
        self.starts = starts
        self.max_iterations = max_iterations
        self.config = config
        self.random_state = random_state
        self.backend = backend
        self.threads = threads
        self.device = device
        self.inference = inference

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "GPRegressor":
        if HAS_SKLEARN:
            X = self._validated(X, y, reset=True)
            y = self._validated_target(X, y)
        self.model_ = self._fitted_model(
            X,
            y,
            sample_weight=sample_weight,
            noise=self.noise,
            inference=self.inference,
            likelihood=self.likelihood,
            degrees_of_freedom=self.degrees_of_freedom,
        )
        self.log_marginal_likelihood_: float = self.model_.summary["log_marginal_likelihood"]
        self.parameters_ = {name: parameter["value"] for name, parameter in self.model_.parameters.items()}
        self.warnings_ = self.model_.warnings
        return self

    def _validated_target(self, X: Any, y: Any) -> Any:
        """Names and masks are kept."""
        if isinstance(y, Mapping):
            return y
        if has_several_columns(y):
            is_kept = frame_of(y) is not None or np.ma.isMaskedArray(y)
            values = numbers_of(y) if is_kept else y
            values = check_array(values, ensure_all_finite="allow-nan", estimator=self, input_name="y")
            check_consistent_length(X, values)
            return y if is_kept else values
        if np.ma.isMaskedArray(y):
            check_consistent_length(X, y)
            return y
        series = series_of(y)
        is_named = series is not None and series.dtype.is_numeric() and frame_of(y) is None
        _, values = check_X_y(np.zeros((len(X), 1)), y, y_numeric=True, estimator=self)
        return y if is_named else np.asarray(values, dtype=float)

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
        if any(
            output["log_target"]
            for output in listed(library.gpfit_model_output, self.model_._handle, COutput)
        ):
            raise InputError("with transform: log, model_.posterior gives the covariance of the logarithm")
        if self.model_.summary["link"] != "identity":
            raise InputError(
                "with this likelihood, model_.posterior gives the covariance of the latent function"
            )
        prediction = self.model_.predict(X)
        covariances = [
            cast(Array, self.model_.posterior(X, covariance=True, output=name).covariance)
            for name in self.model_.outputs
        ]
        for covariance, sd in zip(covariances, np.atleast_2d(prediction.sd.T), strict=True):
            if noise:
                np.fill_diagonal(covariance, sd**2)
        return prediction.mean, np.stack(covariances, -1) if prediction.mean.ndim == 2 else covariances[0]

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Joint draws of the function, without noise: [points][n_samples], or with outputs between."""
        X = self._validated_for_fitted(X)
        seed = seed_of(np.random.RandomState() if random_state is None else random_state)
        return np.moveaxis(self.model_.sample(X, n_samples, seed or 0), 0, -1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2 over the rows that have both a value and a prediction. Of several outputs, their mean."""
        names = column_names(y)
        actual = numbers_of(y)
        if names and set(names) == set(self.model_.outputs):
            actual = actual[:, [names.index(name) for name in self.model_.outputs]]
        weights = np.ones(len(actual)) if sample_weight is None else np.asarray(sample_weight)
        predicted = self.predict(X)
        check_consistent_length(predicted, actual, weights)
        predicted = predicted.reshape(len(actual), -1)
        is_filled = ~np.isnan(actual + predicted)
        scores = [
            r2_score(seen[filled], mean[filled], sample_weight=weights[filled])
            for seen, mean, filled in zip(actual.T, predicted.T, is_filled.T, strict=True)
            if filled.sum() > 1
        ]
        return float(np.mean(scores)) if scores else np.nan

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
