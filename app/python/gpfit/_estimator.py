"""What GPRegressor and GPClassifier share of scikit-learn's interface. It works without scikit-learn too."""

import contextlib
import importlib.util
from typing import TYPE_CHECKING, Any

import numpy as np

from ._calls import InputError
from ._config import ConfigLike, make_config
from ._frames import frame_of
from ._library import library
from ._table import column_names, columns_of
from .model import Model

HAS_SKLEARN = importlib.util.find_spec("sklearn") is not None
if TYPE_CHECKING or HAS_SKLEARN:
    from sklearn.base import BaseEstimator
    from sklearn.utils.validation import check_is_fitted, validate_data
else:
    BaseEstimator = type("BaseEstimator", (), {})


class Estimator(BaseEstimator):
    config: ConfigLike
    starts: int | None
    max_iterations: int | None
    random_state: Any

    def _fitted_model(self, X: Any, y: Any, **keys: Any) -> Model:
        names = ("kernel", "mean", "priors", "starts", "max_iterations", "random_state")
        keys |= {name: getattr(self, name) for name in (*names, "backend", "threads", "device")}
        return Model(X, y, self.config, **keys).fit()

    def _validated_for_fitted(self, X: Any) -> Any:
        if not HAS_SKLEARN:
            if not hasattr(self, "warnings_"):
                raise InputError(f"this {type(self).__name__} is not fitted yet: call fit first")
            return X
        check_is_fitted(self, "warnings_")
        X = self._validated(X, "no_validation", reset=False)
        # Fitted on an array and given a frame, scikit-learn goes by position.
        if column_names(X) and not hasattr(self, "feature_names_in_"):
            return {f"x{i}": column for i, column in enumerate(columns_of(X).values())}
        return X

    def _validated(self, X: Any, y: Any, reset: bool) -> Any:
        """A frame keeps its labels and dates, and a masked array its mask."""
        if y is None:
            validate_data(self, X, y)  # raises scikit-learn's own error
        if (frame := frame_of(X)) is not None:
            X = frame.to_native()
        if frame is not None or np.ma.isMaskedArray(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self, X, reset=reset, ensure_all_finite="allow-nan" if self._takes_gaps() else True
        )

    def _takes_gaps(self) -> bool:
        config = make_config(self.config, {})
        return bool(library.gpfit_config_text(config, b"data.empty_inputs") != b"error")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        with contextlib.suppress(InputError):  # a bad config is for `fit` to report
            tags.input_tags.allow_nan = self._takes_gaps()
        return tags
