"""A Gaussian-process model: gpfit_model, with arrays and frames in and arrays out."""

import math
import os
from collections.abc import Mapping
from ctypes import byref, c_char_p, c_double
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._calls import Handle, InputError, call, call_for_text, interruptible, listed, options
from ._config import ConfigLike, make_config, to_yaml
from ._frames import narwhals_form, series_of
from ._library import (
    CDraws,
    CImportance,
    CImportanceSettings,
    CInference,
    CInput,
    CMember,
    COutput,
    CParameter,
    CPoints,
    CPosterior,
    CPrediction,
    CScores,
    CSummary,
    CValidation,
    library,
)
from ._table import Columns, column_names, columns_of, make_table, select_rows
from ._weights import weighted_table, with_unit_weights

Array = NDArray[np.float64]

# A prediction cannot be stopped inside the library, so a long one is made in several calls.
OPERATIONS_PER_CALL, LEAST_POINTS_PER_CALL = 10**10, 2048
FEW_POINTS = 64


class Prediction(NamedTuple):
    """In the target's own units. All but sd_latent describe a new observation, so include the noise.

    Each is [points], or [points][outputs] if the target is a list."""

    mean: Array
    sd: Array
    lower: Array
    upper: Array
    sd_latent: Array


class Posterior(NamedTuple):
    """Of the function, without noise; with `transform: log` or counts, of its logarithm; with classes or
    shares, of the log odds."""

    mean: Array
    variance: Array
    mean_gradient: Array | None = None  # [points][inputs], in the order of Model.inputs
    variance_gradient: Array | None = None
    covariance: Array | None = None


class PlainCall:
    """Predicts a few rows of numbers with no table, through buffers and structs that are made once."""

    def __init__(self, width: int) -> None:
        self.values, self.results = (
            np.empty((FEW_POINTS, width)),
            np.empty((len(Prediction._fields), FEW_POINTS)),
        )
        self.points = CPoints(values=self.values.ctypes.data)
        self.wanted = CPrediction(**addresses(dict(zip(Prediction._fields, self.results, strict=True))))

    def takes(self, X: Array) -> bool:
        return X.shape[1] == self.values.shape[1] and math.isfinite(sum(X.ravel().tolist()))

    def predict(self, handle: Handle, X: Array, level: float) -> Prediction:
        count = self.points.count = len(X)
        self.values[:count], self.wanted.level = X, level
        call(library.gpfit_model_predict, handle, byref(self.points), byref(self.wanted), None)
        found = self.results[:, :count].copy()
        return Prediction(found[0], found[1], found[2], found[3], found[4])


class Model:
    """A model at its starting values; call `fit` next.

    X is an array, a frame or a mapping of columns, and y is an array or the name of one of X's columns.
    For several outputs, y has a column for each, with NaN where there is no value, or is a list of names.
    Without X, the config's `data.file` is read. `config` is YAML text, a mapping or a file's path, and
    further keywords (`kernel`, `noise`, `likelihood`, `fit`, ...) replace its top-level keys.
    `starts`, `max_iterations` and `random_state` (the seed) set those of `fit`, as in GPRegressor.
    Whole numbers up to 10 in `sample_weight` repeat their rows, and any others are `data.weights`.
    """

    def __init__(
        self,
        X: Any = None,
        y: Any = None,
        config: ConfigLike = None,
        *,
        starts: int | None = None,
        max_iterations: int | None = None,
        random_state: Any = None,
        sample_weight: Any = None,
        backend: str = "auto",
        threads: int | None = None,
        device: int | str = 0,
        **keys: Any,
    ) -> None:
        self._running = (backend, threads, device)
        columns = {} if X is None else columns_of(X)
        named = [y] if isinstance(y, str) else list(y) if are_names(y, columns) else []
        if X is None and y is not None and not named:
            raise InputError("y has values, but there is no X to go with them")
        fit = {"starts": starts, "max_iterations": max_iterations, "seed": seed_of(random_state)}
        keys |= {f"fit.{key}": value for key, value in fit.items() if value is not None}
        made = make_config(config, keys, {name: columns[name] for name in columns if name not in named})
        self._array_columns = list(columns) if X is not None and y is not None and not named else None
        if isinstance(y, str) or (y is not None and not named and not has_several_columns(y)):
            target = y if isinstance(y, str) else target_name(made, y, columns)
            call(library.gpfit_config_set_text, made, b"data.target", target.encode())
            columns |= {} if named else {target: y}
        elif y is not None:
            targets = {} if named else output_columns(made, y, columns)
            call(library.gpfit_config_set, made, b"data.target", to_yaml(named or list(targets)).encode())
            columns |= targets
        table = None if X is None else make_table(columns)
        if sample_weight is not None:
            table = weighted_table(table, made, sample_weight)
        self._open(library.gpfit_model_create, made, table)

    def _open(self, create: Any, *source: Any) -> None:
        with interruptible():
            self._handle = Handle(library.gpfit_model_free, create, *source, self._options())

    def _options(self) -> Any:
        return options(*self._running)

    def _columns(self, X: Any) -> Columns:
        return columns_of(X, None if column_names(X) else self._array_columns or self.inputs)

    def _output_index(self, output: str | None) -> int:
        outputs = self.splits or self.outputs
        if output not in outputs and (output is not None or len(outputs) > 1):
            raise InputError(f"output must be one of {', '.join(outputs)}, got {output!r}")
        return 0 if output is None else outputs.index(output)

    @property
    def _has_output_axis(self) -> bool:
        with self._handle:
            return bool(library.gpfit_model_training_outputs(self._handle))

    def _run(self, function: Any, *arguments: Any) -> "Model":
        with self._handle, interruptible():
            self.__dict__.pop("_plain_call", None)  # a fit may choose other inputs
            call(function, self._handle, *arguments, self._options())
        return self

    def fit(self) -> "Model":
        """Maximizes the log posterior. After Ctrl-C the model keeps the best values so far."""
        return self._run(library.gpfit_model_fit)

    def refit(self) -> "Model":
        """Recomputes the transforms, and fits once more from the present values."""
        return self._run(library.gpfit_model_refit)

    def evaluate(self) -> float:
        """The log marginal likelihood at the present values. `parameters` then has its gradient."""
        with self._handle:
            call(library.gpfit_model_evaluate, self._handle)
            return float(self.summary["log_marginal_likelihood"])

    def log_likelihood(
        self, values: Mapping[str, float] | None = None, y: Any = None, gradient: bool = False
    ) -> Any:
        """The log marginal likelihood in own units, at other own `values`, or of new targets for its rows.

        With `gradient` it is a pair, whose second maps each free parameter to the slope by its own value."""
        values = values or {}
        if y is not None and (labels := self.classes) and np.asarray(y).dtype.kind in "OU":
            y = [labels.index(label) if label in labels else np.nan for label in np.ravel(y)]
        targets = None if y is None else np.ascontiguousarray(y, dtype=np.float64)
        with self._handle:
            parameters = self.parameters if gradient else {}
            value, slopes = c_double(), (c_double * len(parameters))()
            call(
                library.gpfit_model_log_likelihood,
                self._handle,
                (c_char_p * len(values))(*map(str.encode, values)),
                (c_double * len(values))(*values.values()),
                len(values),
                None if targets is None else targets.ctypes.data,
                0 if targets is None else targets.size,
                byref(value),
                slopes if gradient else None,
            )
        free = {name: slopes[i] for i, (name, item) in enumerate(parameters.items()) if not item["fixed"]}
        return (value.value, free) if gradient else value.value

    def add(self, X: Any, y: Any = None) -> "Model":
        """Adds training rows in O(n^2) each, keeping the parameters. Without y, X holds the target."""
        columns = self._columns(X)
        if y is not None and not isinstance(y, str) and not are_names(y, columns):
            outputs = self.outputs
            is_named = isinstance(y, Mapping) or bool(set(outputs) & set(column_names(y) or ()))
            columns |= (
                {outputs[0]: y}
                if len(outputs) == 1
                else columns_of(y)
                if is_named
                else columns_by_position(y, outputs)
            )
        with self._handle:
            return self._run(
                library.gpfit_model_add_rows, with_unit_weights(make_table(columns), self._handle)
            )

    def set_parameter(self, name: str, value: float) -> None:
        with self._handle:
            call(library.gpfit_model_set_parameter, self._handle, name.encode(), value)

    def predict(self, X: Any, level: float = 0.95) -> Prediction:
        if (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.ndim == 2
            and 0 < len(X) <= FEW_POINTS
            and 0 < level < 1
        ):
            with self._handle:
                if (plain := self._plain_call) and plain.takes(X):
                    return plain.predict(self._handle, X, level)
        return Prediction(**self._predict(X, Prediction._fields, level))

    @cached_property
    def _plain_call(self) -> "PlainCall | None":
        inputs = listed(library.gpfit_model_input, self._handle, CInput)
        names = [item["name"] for item in inputs]
        are_numbers = not any(item["is_label"] or item["is_date"] for item in inputs)
        is_plain = are_numbers and (self._array_columns or names) == names and not self._has_output_axis
        return PlainCall(len(names)) if is_plain else None

    def predict_mean(self, X: Any) -> Array:
        """The mean alone, which costs O(n) for each point instead of O(n^2)."""
        return self._predict(X, ("mean",), 0.95)["mean"]

    def predict_proba(self, X: Any) -> Array:
        """[points][classes], in the order of `classes`. The means are then indices of the likeliest."""
        return self._predict(X, ("probabilities",), 0.95)["probabilities"]

    def _predict(self, X: Any, fields: tuple[str, ...], level: float) -> dict[str, Array]:
        if not 0 < level < 1:
            raise InputError(f"level must be between 0 and 1, got {level}")
        table = make_table(self._columns(X))
        count = library.gpfit_table_rows(table)
        with self._handle:
            targets = len(self.outputs)
            widths = {"probabilities": (len(self.classes),)} if "probabilities" in fields else {}
            arrays = {name: np.empty((targets, count, *widths.get(name, ()))) for name in fields}
            step = max(LEAST_POINTS_PER_CALL, OPERATIONS_PER_CALL // self.summary["rows"] ** 2)
            for first in range(0, max(count, 1), step):
                part = (
                    table if count <= step else select_rows(table, np.arange(first, min(first + step, count)))
                )
                for output in range(targets):
                    places = addresses({name: array[output, first:] for name, array in arrays.items()})
                    self._run(
                        library.gpfit_model_predict,
                        points_in(part, output=output),
                        byref(CPrediction(level=level, **places)),
                    )
            return {name: array.T if self._has_output_axis else array[0] for name, array in arrays.items()}

    def posterior(
        self,
        X: Any,
        *,
        gradients: bool = False,
        covariance: bool = False,
        component: str | None = None,
        output: str | None = None,
    ) -> Posterior:
        """`component` is one of `components`, for that top-level term alone. `output` is one of `outputs`,
        or of `splits`."""
        if component is not None and component not in self.components:
            raise InputError(f"there is no component {component!r}; there are {', '.join(self.components)}")
        table = make_table(self._columns(X))
        points, count = points_in(table, output=self._output_index(output)), library.gpfit_table_rows(table)
        arrays: dict[str, Array] = {"mean": np.empty(count), "variance": np.empty(count)}
        if gradients:
            arrays |= {f"{name}_gradient": np.empty((count, len(self.inputs))) for name in arrays}
        if covariance:
            arrays["covariance"] = np.empty((count, count))
        wanted = CPosterior(**addresses(arrays))
        if component is not None:
            wanted.one_component, wanted.component = True, self.components.index(component)
        self._run(library.gpfit_model_posterior, points, byref(wanted))
        return Posterior(**arrays)

    def sample(self, X: Any, count: int = 1, seed: int = 0) -> Array:
        """[count][points], or with a last axis of outputs or classes: joint draws, without noise."""
        table = make_table(self._columns(X))
        shape = (library.gpfit_table_rows(table), len(self.classes or self.outputs))
        rows, outputs = np.indices(shape, dtype=np.uintp)
        repeated = select_rows(table, rows.ravel())
        samples = np.empty((count, *shape))
        self._run(
            library.gpfit_model_sample,
            points_in(repeated, outputs=outputs.ctypes.data),
            count,
            seed,
            samples.ctypes.data,
        )
        return samples if self._has_output_axis or self.classes else samples[:, :, 0]

    def cross_validate(
        self,
        folds: int | None = None,
        *,
        refit: bool = False,
        group: str | None = None,
        forward: str | None = None,
    ) -> dict[str, Any]:
        """rmse, nlpd and coverage95, with standard errors. Leave-one-out unless `folds` is given.

        If the target is a list, "outputs" has the same for each of them."""
        if folds is not None and folds < 2:
            raise InputError(f"folds must be at least 2, got {folds}")
        settings = CValidation(
            folds=folds or 0,
            refit=refit,
            group=group and group.encode(),
            forward=forward and forward.encode(),
        )
        with self._handle, interruptible():
            result = Handle(
                library.gpfit_cv_free,
                library.gpfit_model_cross_validate,
                self._handle,
                byref(settings),
                self._options(),
            )
        scores = CScores()
        library.gpfit_cv_summarize(result, byref(scores))
        each = dict(
            zip(self.outputs, listed(library.gpfit_cv_summarize_output, result, CScores), strict=False)
        )
        return dict(scores.as_dict()) | ({"outputs": each} if each else {})

    def importance(self, output: str | None = None) -> dict[str, float]:
        """Each input's total-effect share of the variance of the posterior mean, greatest first."""
        settings = CImportanceSettings(output=self._output_index(output))
        with self._handle, interruptible():
            result = Handle(
                library.gpfit_importance_free,
                library.gpfit_model_importance,
                self._handle,
                byref(settings),
                self._options(),
            )
        return {
            item["name"]: item["total"] for item in listed(library.gpfit_importance_at, result, CImportance)
        }

    @property
    def summary(self) -> dict[str, Any]:
        """The members of gpfit_summary: log_marginal_likelihood, converged, stop_reason, ..."""
        summary = CSummary()
        with self._handle:
            library.gpfit_model_summary(self._handle, byref(summary))
            return dict(summary.as_dict())

    @property
    def inference(self) -> dict[str, Any]:
        """The members of gpfit_inference: method, solver, and any sizes and estimated_loss."""
        inference = CInference()
        with self._handle:
            library.gpfit_model_inference(self._handle, byref(inference))
            return dict(inference.as_dict())

    @property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """By name: value, own_value, own_se, own_lower, own_upper, status, and gpfit_parameter's others."""
        return {
            item.pop("name"): item for item in listed(library.gpfit_model_parameter, self._handle, CParameter)
        }

    @property
    def draws(self) -> dict[str, Array]:
        """What fit.draws asked for: the chain, and each free parameter in its own units. Otherwise empty."""
        drawn = CDraws()
        with self._handle:
            library.gpfit_model_draws(self._handle, byref(drawn))
            found = {"chain": np.arange(drawn.count, dtype=np.float64) % max(drawn.chains, 1)}
            for index, item in enumerate(listed(library.gpfit_model_parameter, self._handle, CParameter)):
                if not item["fixed"]:
                    found[item["name"]] = values = np.empty(drawn.count)
                    library.gpfit_model_parameter_draws(self._handle, index, values.ctypes.data)
        return found if drawn.count else {}

    @property
    def chosen(self) -> list[dict[str, Any]]:
        """Without a kernel, the members that the fit chose, best first: weight, config and reasons."""
        found: list[dict[str, Any]] = []
        member = CMember()
        with self._handle:
            while library.gpfit_model_member(self._handle, len(found), byref(member)):
                reasons = [member.reasons[i].decode() for i in range(member.reason_count)]
                found.append({"weight": member.weight, "config": member.config.decode(), "reasons": reasons})
        return found

    @property
    def inputs(self) -> list[str]:
        return [item["name"] for item in listed(library.gpfit_model_input, self._handle, CInput)]

    @property
    def outputs(self) -> list[str]:
        """The names of the targets."""
        return [item["name"] for item in listed(library.gpfit_model_output, self._handle, COutput)]

    @property
    def classes(self) -> list[str]:
        """The labels of a target of several classes; otherwise none."""
        return self._texts(library.gpfit_model_class_count, library.gpfit_model_class)

    @property
    def splits(self) -> list[str]:
        """The choices between groups of those classes, each of which has a latent function."""
        return self._texts(library.gpfit_model_split_count, library.gpfit_model_split)

    @property
    def correlations(self) -> Array:
        """[outputs][outputs]: by the kernel, of their functions at the same inputs."""
        with self._handle:
            matrix = np.empty((len(self.outputs),) * 2)
            call(library.gpfit_model_output_correlations, self._handle, matrix.ctypes.data)
            return matrix

    @property
    def components(self) -> list[str]:
        return self._texts(library.gpfit_model_component_count, library.gpfit_model_component_name)

    @property
    def warnings(self) -> list[str]:
        """What the fit found suspicious, and what to try."""
        return self._texts(library.gpfit_model_warning_count, library.gpfit_model_warning)

    def _texts(self, count: Any, text: Any) -> list[str]:
        with self._handle:
            return [text(self._handle, i).decode(errors="replace") for i in range(count(self._handle))]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the JSON file that `gpfit predict` and `gpfit report` read."""
        with self._handle:
            call(library.gpfit_model_save, self._handle, os.fsencode(path))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        backend: str = "auto",
        threads: int | None = None,
        device: int | str = 0,
    ) -> "Model":
        model = cls.__new__(cls)
        model._running, model._array_columns = (backend, threads, device), None
        model._open(library.gpfit_model_load, os.fsencode(path))
        return model

    def __getstate__(self) -> dict[str, Any]:
        with self._handle:
            text = call_for_text(library.gpfit_model_to_string, self._handle)
        return {"model": text, "running": self._running, "array_columns": self._array_columns}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._running, self._array_columns, text = state["running"], state["array_columns"], state["model"]
        self._open(library.gpfit_model_from_string, text, len(text))


def seed_of(random_state: Any) -> int | None:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return None if random_state is None else int(random_state)


def points_in(table: Handle, **members: int) -> Any:
    points = CPoints(table=table._as_parameter_, **members)
    points.owner = table
    return byref(points)


def addresses(arrays: dict[str, Array]) -> dict[str, int]:
    return {name: array.ctypes.data for name, array in arrays.items()}


def are_names(y: Any, columns: Columns) -> bool:
    """Whether y lists targets among the columns, or in the config's file, and is not one target's labels."""
    if not isinstance(y, list | tuple) or not y or not all(isinstance(name, str) for name in y):
        return False
    return len(set(y)) == len(y) and (not columns or set(y) <= set(columns))


def has_several_columns(y: Any) -> bool:
    if isinstance(y, Mapping):
        return True
    found = narwhals_form(y)
    shape = (np.asarray(y) if found is None else found).shape
    return len(shape) == 2 and bool(shape[1] > 1)


def columns_by_position(y: Any, names: list[str]) -> Columns:
    columns = columns_of(y, names)
    if len(columns) != len(names):
        raise InputError(f"the model has {len(names)} targets ({', '.join(names)}), and y {len(columns)}")
    return dict(zip(names, columns.values(), strict=True))


def output_columns(config: Handle, y: Any, inputs: Columns) -> Columns:
    """By their own names, or the config's, or as y0, y1, ...; but never by the name of an input."""
    names, outputs = column_names(y), {}
    configured: list[str] = []
    while text := library.gpfit_config_text(config, b"data.target.%d" % len(configured)):
        configured.append(text.decode())
    if configured and not names and not set(configured) & set(inputs):
        return columns_of(y, configured)
    for i, (name, column) in enumerate(columns_of(y).items()):
        unique = name if names else f"y{i}"
        while unique in inputs or unique in outputs:
            unique += "_"
        outputs[unique] = column
    return outputs


def target_name(config: Handle, y: Any, columns: Columns) -> str:
    """The config's target, or the series' own name, or y; but never the name of an input."""
    configured, series = library.gpfit_config_text(config, b"data.target"), series_of(y)
    own = None if series is None else series.name
    name: str = configured.decode() if configured else own if isinstance(own, str) and own else "y"
    while name in columns and not configured:
        name += "_"
    return name
