"""Bayesian optimization by ask and tell: gpfit_optimizer, with points as dictionaries."""

import contextlib
import ctypes
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from ctypes import byref
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ._calls import Error, Handle, InputError, call, call_for_text, interruptible, listed, options
from ._config import ConfigLike, make_config, to_yaml
from ._library import CGoal, library
from ._optimizer_library import CRecommendation, CTrial
from ._table import columns_of, make_table

Result = float | Sequence[float | None] | Mapping[str, float | None] | None

STATES = ("done", "pending", "failed", "abandoned", "stopped", "partial")
TEXT_SIZE = 1024


class SpaceExhausted(Error):
    """Every point of the space has been tried or is pending."""


class Suggestion(dict[str, Any]):
    """The active settings of a trial to run. If you change some before telling, the trial records that."""

    id: int
    candidate: dict[str, str]  # from a list: its row as written there, with such cells as its name


class _TrialFields(NamedTuple):
    id: int
    state: str  # one of STATES
    settings: dict[str, Any]
    value: Any  # a number, or with several goals a dictionary of them; None without a result
    constraints: dict[str, float]
    feasible: bool


class Trial(_TrialFields):
    """A named tuple, with what the trial spent as further attributes."""

    cost: float = 0
    step: float | None = None  # with a fidelity, how far it got
    curve: tuple[tuple[float, float], ...] = ()  # and its steps and values on the way


class Recommendation(NamedTuple):
    trial: int  # its id
    settings: dict[str, Any]
    predicted: float  # its value without noise
    sd: float
    noise_matters: bool


class _Setting(NamedTuple):
    name: str
    is_integer: bool
    labels: list[str]  # of a choice, as the library has them
    choices: list[Any]  # the same, as the caller gave them

    def encode(self, value: Any) -> float | None:
        """None for a label that is not among the choices."""
        if not self.labels:
            return math.nan if value is None else float(value)
        # Labels first, since 1, 1.0 and True are equal but may be different choices.
        for candidates, wanted in (self.labels, label_of(value)), (self.choices, value):
            if wanted in candidates:
                return candidates.index(wanted)
        return math.nan if value is None or (isinstance(value, float) and math.isnan(value)) else None

    def decode(self, number: float) -> Any:
        if self.labels:
            return self.choices[int(number)]
        return int(number) if self.is_integer and number.is_integer() else number


def label_of(choice: Any) -> str:
    return choice if isinstance(choice, str) else "None" if choice is None else to_yaml(choice)


def choice_of(label: str) -> Any:
    """What a label from YAML or a saved file stands for: the inverse of label_of."""
    for parse in int, float:
        try:
            if label_of(parse(label)) == label:
                return parse(label)
        except ValueError:
            continue
    return {"true": True, "false": False, "None": None}.get(label, label)


def labels_of(choices: Any) -> Any:
    """A list's labels. Anything else is left for the library to take as one label, or to refuse."""
    if isinstance(choices, Iterable) and not isinstance(choices, str):
        return list(map(label_of, choices))
    return label_of(choices)


def with_labels(spec: Any) -> Any:
    """A setting of a space, with its choices, and those that it depends on, as the library has them."""
    if not isinstance(spec, Mapping):
        return spec
    spec = dict(spec)
    if "choices" in spec:
        spec["choices"] = labels_of(spec["choices"])
        if "default" in spec:
            spec["default"] = label_of(spec["default"])
    if isinstance(spec.get("when"), Mapping):
        spec["when"] = {parent: labels_of(choices) for parent, choices in spec["when"].items()}
    return spec


def number_or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def doubles(values: list[float]) -> Any:
    return (ctypes.c_double * len(values))(*values)


def doubles_at(address: int | None, count: int) -> list[float]:
    return list((ctypes.c_double * count).from_address(address)) if address else [math.nan] * count


def table_of(candidates: Any, names: list[str] | None) -> Handle:
    if isinstance(candidates, Sequence) and candidates and isinstance(candidates[0], Mapping):
        columns = dict.fromkeys(name for point in candidates for name in point)
        candidates = {name: [point.get(name) for point in candidates] for name in columns}
    return make_table(columns_of(candidates, names))


def check_names(kind: str, given: Mapping[str, Any], known: Sequence[str]) -> None:
    for name in set(given.keys()).difference(known):
        raise InputError(f"there is no {kind} {name!r}; there are: {', '.join(known) or 'none'}")


class Optimizer:
    """`space` and further keywords (`constraints`, `fidelity`, `optimizer`, ...) are a config's top-level
    keys, each YAML text or Python values; `config` may hold any of them instead. `goal` is minimize,
    maximize or {"match": 7}, or a mapping from several names to those. `candidates` is a file's name, a data
    frame, a mapping of columns or a list of points. The same seed and calls give the same suggestions."""

    def __init__(
        self,
        space: str | Mapping[str, Any] | None = None,
        goal: str | Mapping[str, Any] | None = None,
        *,
        candidates: Any = None,
        seed: int | None = None,
        config: ConfigLike = None,
        backend: str = "auto",
        threads: int | None = None,
        device: int | str = 0,
        **keys: Any,
    ) -> None:
        self._running = (backend, threads, device)
        choices: dict[str, list[Any]] = {}
        if isinstance(space, Mapping):
            choices = {
                name: list(spec["choices"])
                for name, spec in space.items()
                if isinstance(spec, Mapping) and isinstance(spec.get("choices"), Collection)
            }
            space = {name: with_labels(spec) for name, spec in space.items()}
        made = make_config(config, {"space": space, "goal": goal, **keys, "fit.seed": seed})
        table = None
        if isinstance(candidates, str | os.PathLike):
            path = to_yaml(os.path.abspath(candidates))
            call(library.gpfit_config_set, made, b"candidates", path.encode())
        elif candidates is not None:
            table = table_of(candidates, list(space) if isinstance(space, Mapping) else None)
        self._open(library.gpfit_optimizer_from_candidates, [made, table], choices)

    def _open(self, create: Any, sources: list[Any], choices: Mapping[str, list[Any]]) -> None:
        running = options(*self._running)
        handle = self._handle = Handle(library.gpfit_optimizer_free, create, *sources, running)
        self._goals = listed(library.gpfit_optimizer_goal, handle, CGoal)
        self._settings = []
        for i in range(library.gpfit_optimizer_setting_count(handle)):
            name = library.gpfit_optimizer_setting_name(handle, i).decode()
            labels = [
                library.gpfit_optimizer_choice(handle, i, j).decode()
                for j in range(library.gpfit_optimizer_choice_count(handle, i))
            ]
            is_integer = library.gpfit_optimizer_setting_is_integer(handle, i)
            self._settings.append(
                _Setting(name, is_integer, labels, choices.get(name) or list(map(choice_of, labels)))
            )
        self._constraints = [
            library.gpfit_optimizer_constraint_name(handle, i).decode()
            for i in range(library.gpfit_optimizer_constraint_count(handle))
        ]

    def _encode(self, settings: Mapping[str, Any], takes_new_labels: bool) -> Any:
        names = [setting.name for setting in self._settings]
        if not set(settings.keys()).issubset(names):
            check_names("setting", settings, list(dict.fromkeys([*names, *self._listed([])[0]])))
        point = doubles([math.nan] * len(self._settings))
        for i, setting in enumerate(self._settings):
            number = setting.encode(settings[setting.name]) if setting.name in settings else math.nan
            if number is None:
                value, parsed = settings[setting.name], ctypes.c_double()
                if not takes_new_labels:
                    raise InputError(
                        f"{setting.name} must be one of {', '.join(setting.labels)}, got {value!r}"
                    )
                call(library.gpfit_optimizer_parse, self._handle, i, label_of(value).encode(), byref(parsed))
                number = parsed.value
            point[i] = number
        return point

    def _listed(self, points: list[float]) -> tuple[list[str], list[list[str]]]:
        """The columns of the candidates, and their cells at some points. Without a list there are none."""
        count, table = len(points) // len(self._settings), ctypes.c_void_p()
        call(library.gpfit_optimizer_candidate_rows, self._handle, doubles(points), count, byref(table))
        if not table:
            return [], []
        try:
            columns, scratch = (
                range(library.gpfit_table_columns(table)),
                ctypes.create_string_buffer(TEXT_SIZE),
            )
            return [library.gpfit_table_column_name(table, column).decode() for column in columns], [
                [library.gpfit_table_text(table, row, column, scratch).decode() for column in columns]
                for row in range(count)
            ]
        finally:
            library.gpfit_table_free(table)

    def _former_choice(self, setting: int, number: float) -> Any:
        text = library.gpfit_optimizer_format(self._handle, setting, number)
        if not text:
            raise MemoryError
        label = ctypes.string_at(text).decode()
        library.gpfit_free(text)
        return choice_of(label)

    def _decode(self, point: list[float]) -> dict[str, Any]:
        return {
            setting.name: self._former_choice(i, number)
            if 0 < len(setting.labels) <= number
            else setting.decode(number)
            for i, (setting, number) in enumerate(zip(self._settings, point, strict=True))
            if not math.isnan(number)
        }

    @contextlib.contextmanager
    def _holding(self, fixed: Mapping[str, Any] | None) -> Iterator[None]:
        """Keeps other threads out, and the settings fixed."""
        with self._handle:
            try:
                if fixed is not None and len(fixed):
                    call(library.gpfit_optimizer_fix, self._handle, self._encode(fixed, False))
                yield
            finally:
                call(library.gpfit_optimizer_fix, self._handle, None)

    @overload
    def ask(self, *, fixed: Mapping[str, Any] | None = None) -> Suggestion: ...
    @overload
    def ask(self, count: int, *, fixed: Mapping[str, Any] | None = None) -> list[Suggestion]: ...
    def ask(
        self, count: int | None = None, *, fixed: Mapping[str, Any] | None = None
    ) -> Suggestion | list[Suggestion]:
        """One suggestion, or a batch, which is shorter than `count` only if the space runs out. `fixed`
        holds some settings at the given values, for this call."""
        wanted, width = 1 if count is None else count, len(self._settings)
        if wanted < 0:
            raise InputError(f"count must not be negative, got {count}")
        points, ids, made = (
            (ctypes.c_double * (wanted * width))(),
            (ctypes.c_size_t * wanted)(),
            ctypes.c_size_t(),
        )
        with self._holding(fixed), interruptible():
            call(library.gpfit_optimizer_ask, self._handle, wanted, points, ids, byref(made))
            columns, rows = self._listed(points[: made.value * width])
        batch = [Suggestion(self._decode(points[i * width : (i + 1) * width])) for i in range(made.value)]
        for suggestion, number in zip(batch, ids, strict=False):
            suggestion.id = number
        for suggestion, cells in zip(batch, rows, strict=False):
            suggestion.candidate = dict(zip(columns, cells, strict=True))
        if wanted and not batch:
            raise SpaceExhausted("every point of the space has been tried or is pending")
        return batch[0] if count is None else batch

    def tell(
        self,
        settings: Mapping[str, Any],
        value: Result,
        *,
        variance: float = 0,
        constraints: Mapping[str, float | None] | None = None,
        cost: float | None = None,
        step: float | None = None,
        curve: Mapping[float, float] | None = None,
    ) -> int:
        """Records a result, and returns the trial's id. None or NaN is a failure. Several goals take a list
        in the order of those that are measured, or a mapping, which may leave out some. The settings need not
        have been asked for, nor lie in the space, and telling them again records a replicate. With a
        fidelity, `step` is where a trial was stopped, and `curve` gives its values at earlier steps."""
        state = "failed" if value is None else "done"
        with self._handle:
            trial = self._describe(settings, state, value, constraints, cost)
            trial.variance, trial.step = variance, step or 0
            if step == 0 and state == "done":
                trial.state = STATES.index("stopped")
            ended = self._trial(settings.id) if isinstance(settings, Suggestion) else None
            if ended and ended.curve and (ended.state == "stopped" or ended.value == trial.value):
                # It was reported. Its last value once more adds nothing, and another means that it ran on.
                trial.id = ended.id
                if step is None and ended.value == trial.value:
                    trial.state, trial.step = STATES.index(ended.state), ended.step
            if curve is not None:
                pairs = doubles([number for pair in sorted(curve.items()) for number in pair])
                trial.curve, trial.curve_count = ctypes.addressof(pairs), len(curve)
            return self._tell(trial)

    def report(
        self,
        settings: Mapping[str, Any],
        step: float,
        value: float | None,
        *,
        cost: float | None = None,
        constraints: Mapping[str, float | None] | None = None,
    ) -> bool:
        """Records a result on the way, and says whether the trial should go on. If not, it has ended and
        needs no `tell`: it is stopped, or complete at the last step, or failed if the value is None or NaN.
        `cost` is what it has taken so far, and `constraints` count at the last step."""
        goes_on, number = ctypes.c_bool(), ctypes.c_size_t()
        with self._handle:
            trial = self._describe(settings, "pending", value, constraints, cost)
            trial.step = step
            if isinstance(settings, Suggestion):
                trial.id = settings.id
            call(library.gpfit_optimizer_report, self._handle, byref(trial), byref(goes_on), byref(number))
        return goes_on.value

    def tell_pending(self, settings: Mapping[str, Any]) -> Suggestion:
        """Records a trial that is running elsewhere, so that suggestions keep away from it."""
        running = Suggestion(settings)
        running.id = self._tell(self._describe(settings, "pending"))
        return running

    def abandon(self, settings: Mapping[str, Any]) -> None:
        """Forgets a pending trial."""
        self._tell(self._describe(settings, "abandoned"))

    def _goal_values(self, value: Any) -> tuple[list[float], bool]:
        """Also whether some were left out, and none failed."""
        names = [goal["name"] for goal in self._goals]
        measured = [goal["name"] for goal in self._goals if goal["is_measured"]]
        if value is None or (isinstance(value, float) and math.isnan(value)):
            value = dict.fromkeys(measured)
        elif not hasattr(value, "keys"):
            is_list = isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0
            values = list(value) if is_list else [value]
            if len(values) != len(measured):
                raise InputError(f"a result needs a value for each of {', '.join(measured)}, got {value!r}")
            value = dict(zip(measured, values, strict=True))
        check_names("goal", value, names)
        given = [number_or_nan(value[name]) for name in set(measured).intersection(value.keys())]
        if not given:
            raise InputError(
                f"the result has no value for the goal {measured[0]!r}; give None if that failed"
            )
        is_partial = len(given) < len(measured) and all(map(math.isfinite, given))
        return [number_or_nan(value.get(name)) for name in names], is_partial

    def _describe(
        self,
        settings: Mapping[str, Any],
        state: str,
        value: Result = None,
        constraints: Mapping[str, float | None] | None = None,
        cost: float | None = None,
    ) -> Any:
        """A gpfit_trial, with the id of the pending trial that the settings were suggested for."""
        measured = constraints if constraints is not None and len(constraints) else {}
        check_names("constraint", measured, self._constraints)
        with self._handle:
            point = self._encode(settings, True)
            asked = self._trial(settings.id) if isinstance(settings, Suggestion) else None
            cost_name = library.gpfit_optimizer_cost_name(self._handle)
        by_goal, is_partial = self._goal_values(value)
        values = doubles(by_goal)
        if cost is None and cost_name:
            cost = measured.get(cost_name.decode())
        levels = doubles([number_or_nan(measured.get(name)) for name in self._constraints])
        trial = CTrial(
            id=asked.id if asked and asked.state == "pending" else 0,
            state=STATES.index("partial" if is_partial else state),
            point=ctypes.addressof(point),
            value=values[0],
            cost=cost or 0,
            constraints=ctypes.addressof(levels),
            values=ctypes.addressof(values),
        )
        trial.arrays = point, values, levels  # they must live as long as it does
        return trial

    def _tell(self, trial: Any) -> int:
        number = ctypes.c_size_t()
        with self._handle:
            call(library.gpfit_optimizer_tell, self._handle, byref(trial), byref(number))
        return number.value

    def _trial(self, number: int) -> Trial | None:
        trial = CTrial()
        with self._handle:
            if not library.gpfit_optimizer_trial(self._handle, number, byref(trial)):
                return None
            settings = self._decode(doubles_at(trial.point, len(self._settings)))
            values = doubles_at(trial.values, len(self._goals))
            curve = doubles_at(trial.curve, 2 * trial.curve_count)
            levels = zip(
                self._constraints, doubles_at(trial.constraints, len(self._constraints)), strict=True
            )
        measured, state = (
            {name: level for name, level in levels if not math.isnan(level)},
            STATES[trial.state],
        )
        by_goal = {goal["name"]: v for goal, v in zip(self._goals, values, strict=True) if not math.isnan(v)}
        value = (
            None if state not in ("done", "stopped", "partial") else by_goal if len(values) > 1 else values[0]
        )
        found = Trial(number, state, settings, value, measured, trial.feasible)
        found.cost, found.step = trial.cost, trial.step if curve or trial.step else None
        found.curve = tuple(zip(curve[::2], curve[1::2], strict=True))
        return found

    @property
    def trials(self) -> list[Trial]:
        with self._handle:
            numbers = range(1, library.gpfit_optimizer_trial_count(self._handle) + 1)
            return [trial for trial in map(self._trial, numbers) if trial]

    @property
    def best(self) -> Trial | None:
        """The feasible trial with the best value. With several goals there is none: see `pareto`."""
        with self._handle:
            return self._trial(library.gpfit_optimizer_best_seen(self._handle))

    @property
    def pareto(self) -> list[Trial]:
        """The feasible trials that no other beats, by being as good in every goal and better in one."""
        with self._handle:
            ids = (ctypes.c_size_t * library.gpfit_optimizer_trial_count(self._handle))()
            count = library.gpfit_optimizer_pareto(self._handle, ids)
            return [trial for trial in map(self._trial, ids[:count]) if trial]

    @property
    def left_out(self) -> dict[int, str]:
        """By id, why each trial that looks better than the best, or lies beyond the front, does not count."""
        with self._handle:
            total, text = (
                library.gpfit_optimizer_trial_count(self._handle),
                ctypes.create_string_buffer(TEXT_SIZE),
            )
            ids = (ctypes.c_size_t * total)()
            count = library.gpfit_optimizer_pareto(self._handle, ids)
            return {
                number: text.value.decode(errors="replace")
                for number in range(1, total + 1)
                if library.gpfit_optimizer_left_out(self._handle, number, ids, count, text, TEXT_SIZE)
            }

    @property
    def spent(self) -> float:
        """The sum of the trials' costs."""
        with self._handle:
            return float(library.gpfit_optimizer_spent(self._handle))

    @property
    def recommended(self) -> Recommendation | None:
        """The trial that the model believes best. With noise, `best` is only the luckiest."""
        found = CRecommendation()
        with self._handle, interruptible():
            call(library.gpfit_optimizer_recommend, self._handle, byref(found))
            trial = self._trial(found.id)
        if not trial:
            return None
        return Recommendation(trial.id, trial.settings, found.predicted, found.sd, found.noise_matters)

    def best_predicted(self) -> tuple[Trial, float, float] | None:
        """The recommended trial in full, with its noise-free value and the deviation of that."""
        found = self.recommended
        trial = self._trial(found.trial) if found else None
        return (trial, found.predicted, found.sd) if found and trial else None

    def _encode_all(self, points: Any) -> NDArray[np.float64]:
        if hasattr(points, "columns") and hasattr(points, "to_dict"):
            points = points.to_dict("records")
        rows = [
            self._encode(point, False)[:] for point in ([points] if isinstance(points, Mapping) else points)
        ]
        return np.array(rows, float).reshape(-1, len(self._settings))

    def predict(
        self, points: Any, goal: str | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The surrogate's noise-free values and their deviations, in the goal's own units, at some settings,
        a list of them, or a data frame's rows. `goal` names one of several; the default is the first."""
        names = [entry["name"] for entry in self._goals]
        check_names("goal", {} if goal is None else {goal: None}, names)
        with self._handle, interruptible():
            rows = self._encode_all(points)
            values, sd = np.empty((2, len(rows)))
            index = 0 if goal is None else names.index(goal)
            call(
                library.gpfit_optimizer_predict,
                self._handle,
                index,
                rows.ctypes,
                len(rows),
                values.ctypes,
                sd.ctypes,
            )
        return values, sd

    def score(self, points: Any) -> NDArray[np.float64]:
        """At points as for `predict`, the logarithm that the model's next suggestion maximizes."""
        with self._handle, interruptible():
            rows = self._encode_all(points)
            scores = np.empty(len(rows))
            call(library.gpfit_optimizer_score, self._handle, rows.ctypes, len(rows), scores.ctypes)
        return scores

    def save(self, path: str | os.PathLike[str]) -> None:
        with self._handle:
            call(library.gpfit_optimizer_save, self._handle, os.fsencode(path))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        backend: str = "auto",
        threads: int | None = None,
        device: int | str = 0,
    ) -> "Optimizer":
        optimizer = cls.__new__(cls)
        optimizer._running = (backend, threads, device)
        optimizer._open(library.gpfit_optimizer_load, [os.fsencode(path)], {})
        return optimizer

    def __getstate__(self) -> dict[str, Any]:
        with self._handle:
            text = call_for_text(library.gpfit_optimizer_to_json, self._handle)
        return {
            "optimizer": text,
            "running": self._running,
            "choices": {s.name: s.choices for s in self._settings},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._running = state["running"]
        self._open(library.gpfit_optimizer_from_json, [state["optimizer"]], state["choices"])
