"""An Optuna sampler: `optuna.create_study(sampler=gpfit.optuna.Sampler())`.

Optuna learns a study's parameters as its trials run. The space here is every parameter seen so far,
and the optimizer is rebuilt from the study's history whenever that, or its set of constraints, changes.
"""

import contextlib
import math
import random
import secrets
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import FrozenTrial, TrialState

from ._calls import InputError
from ._turns import Turns
from .optimizer import Optimizer, SpaceExhausted, Suggestion

Distributions = dict[str, BaseDistribution]
Range = FloatDistribution | IntDistribution

# Stands for a parameter whose range depends on the others. It is modelled by its share of the way
# through the range that each trial gave it, so that every suggestion is one that can be taken.
SHARE = FloatDistribution(0, 1)

CONSTRAINTS_KEY = "constraints"  # where Optuna looks for the values of a constraints_func
LARGEST = 1e150  # an infinite constraint is broken, or met, and not unknown
MOST_CHOICES = 2000  # of one setting

# Optuna's steps have no known last one, so final values stand at a step beyond them all.
FINAL_STEP = 1e18


def is_dependent(history: Sequence[BaseDistribution]) -> bool:
    """Whether a range has changed twice in quick succession. One that is edited between runs has not."""
    changes = [i for i, (before, after) in enumerate(pairwise(history)) if before != after]
    return isinstance(history[-1], Range) and any(later - first <= 2 for first, later in pairwise(changes))


def ends_of(distribution: Range) -> tuple[float, float]:
    """On the scale that is searched, and with half a step to spare, so that the ends get a whole share."""
    spare = (distribution.step or 0) / 2
    low, high = distribution.low - spare, distribution.high + spare
    return (math.log(low), math.log(high)) if distribution.log else (low, high)


def share_of(value: float, distribution: Range) -> float:
    low, high = ends_of(distribution)
    return ((math.log(value) if distribution.log else value) - low) / (high - low) if high > low else 0.5


def value_at(share: float, distribution: Range) -> float:
    low, high = ends_of(distribution)
    value = low + share * (high - low)
    value = math.exp(value) if distribution.log else value
    if distribution.step:
        value = distribution.low + round((value - distribution.low) / distribution.step) * distribution.step
    return min(max(value, distribution.low), distribution.high)


def offered_choices(count: int, tried: Sequence[int]) -> list[int]:
    """All, or as many as a setting can have: the latest tried, and some untried, which are all alike."""
    if count <= MOST_CHOICES:
        return list(range(count))
    latest = list(dict.fromkeys(reversed(tried)))
    older = set(latest[MOST_CHOICES // 2 :])
    others = [choice for choice in random.Random(0).sample(range(count), count) if choice not in older]
    return sorted(list(dict.fromkeys(latest[: MOST_CHOICES // 2] + others))[:MOST_CHOICES])


def setting_of(distribution: BaseDistribution, tried: Sequence[float]) -> dict[str, Any]:
    """Choices are known to the optimizer by their positions."""
    if isinstance(distribution, CategoricalDistribution):
        return {
            "choices": offered_choices(len(distribution.choices), list(map(int, tried))),
            "ordered": False,
        }
    if not isinstance(distribution, Range):
        raise InputError(f"cannot sample from {distribution!r}")
    setting: dict[str, Any] = {"range": [distribution.low, distribution.high], "log": distribution.log}
    if isinstance(distribution, IntDistribution) and distribution.step == 1:
        return setting | {"integer": True}
    return setting | {"step": distribution.step} if distribution.step else setting


def settings_of(trial: FrozenTrial, space: Distributions) -> dict[str, float]:
    """A parameter that the trial lacks, or drew from another kind of distribution, is left out."""
    settings = {}
    for name in space.keys() & trial.params.keys():
        distribution, own, value = space[name], trial.distributions[name], trial.params[name]
        if distribution is SHARE and isinstance(own, Range):
            settings[name] = share_of(value, own)
        elif isinstance(distribution, CategoricalDistribution):
            if own == distribution:
                settings[name] = distribution.to_internal_repr(value)
        elif type(own) is type(distribution):
            settings[name] = value
    return settings


def condition_of(name: str, parents: Sequence[str], complete: Sequence[dict[str, float]]) -> dict[str, Any]:
    """A `when`, if an earlier choice tells the complete trials that have `name` from those that lack it."""
    for parent in reversed(parents):
        having = {settings.get(parent) for settings in complete if name in settings}
        lacking = {settings.get(parent) for settings in complete if name not in settings}
        if having and lacking and None not in having and not having & lacking:
            return {"when": {parent: sorted(int(choice) for choice in having if choice is not None)}}
    return {}


def space_of(distributions: Distributions, trials: Sequence[FrozenTrial]) -> dict[str, Any]:
    tried = [settings_of(trial, distributions) for trial in trials]
    complete = [own for own, trial in zip(tried, trials, strict=True) if trial.state == TrialState.COMPLETE]
    space: dict[str, Any] = {}
    for name, distribution in distributions.items():
        parents = [earlier for earlier in space if 0 < len(space[earlier].get("choices", ())) < MOST_CHOICES]
        values = [own[name] for own in tried if name in own]
        space[name] = setting_of(distribution, values) | condition_of(name, parents, complete)
    return space


def all_trials(study: Study) -> list[FrozenTrial]:
    """Hyperband hands a sampler a study whose get_trials shows one bracket. Study's own method shows all."""
    return Study.get_trials(study, deepcopy=False)


def constraints_of(trial: FrozenTrial) -> dict[str, float]:
    """Those of set_constraint, from Optuna 5 on, and those of a constraints_func. At most 0 is feasible."""
    if hasattr(trial, "constraints"):
        return dict(trial.constraints)
    return {str(i): level for i, level in enumerate(trial.system_attrs.get(CONSTRAINTS_KEY) or ())}


def curve_of(trial: FrozenTrial) -> dict[float, float]:
    """With steps from 1, since they are modelled by their logarithms."""
    return {step + 1: value for step, value in trial.intermediate_values.items() if math.isfinite(value)}


def was_stopped(trial: FrozenTrial) -> bool:
    """Whether it was pruned on a result, and not for the lack of one."""
    return trial.state == TrialState.PRUNED and (trial.last_step or 0) + 1 in curve_of(trial)


def fixed_of(trial: FrozenTrial, space: Distributions) -> dict[str, float]:
    """What was enqueued for the trial, or has already been drawn."""
    fixed = settings_of(trial, space)
    for name, value in trial.system_attrs.get("fixed_params", {}).items():
        if name in space and name not in fixed and space[name] is not SHARE:
            with contextlib.suppress(ValueError):
                fixed[name] = space[name].to_internal_repr(value)
    return fixed


class _Mirror:
    """An optimizer, and how much of a study it has been told."""

    has_steps = False  # for pickles that lack it

    def __init__(self, key: object, optimizer: Optimizer, columns: dict[str, str], has_steps: bool) -> None:
        self.key, self.optimizer, self.has_steps = key, optimizer, has_steps
        self.columns = columns  # of the study's constraints
        self.pending: dict[int, Suggestion] = {}
        self.finished: set[int] = set()

    def catch_up(self, trial: FrozenTrial, settings: dict[str, float]) -> None:
        number = trial.number
        if trial.state == TrialState.RUNNING:
            if settings and number not in self.pending:
                self.pending[number] = self.optimizer.tell_pending(settings)
        elif trial.state.is_finished():
            self.finished.add(number)
            asked = self.pending.pop(number, None)
            if asked is not None and settings:
                asked.clear()
                asked.update(settings)
            # One that is pruned without a result counts as failed, so that its neighbourhood is avoided.
            if asked or settings:
                curve = curve_of(trial) if self.has_steps else {}
                step = max(curve) if curve and was_stopped(trial) else None
                final = trial.values if trial.state == TrialState.COMPLETE else None
                values = final if step is None else curve[step]
                levels = {
                    self.columns[name]: min(max(level, -LARGEST), LARGEST)
                    for name, level in constraints_of(trial).items()
                    if name in self.columns
                }
                self.optimizer.tell(asked or settings, values, constraints=levels, step=step, curve=curve)

    def ask(self, fixed: dict[str, float]) -> Suggestion:
        """An enqueued trial may fix values that the space does not have."""
        try:
            return self.optimizer.ask(fixed=fixed)
        except InputError:
            return self.optimizer.ask()


class Sampler(BaseSampler):
    """Suggests with gpfit.Optimizer, to which `keys` are passed: `kernel`, `optimizer`, `threads`, ...
    A parameter is drawn at random the first time it is seen. A seed of None varies from run to run.
    `constraints_func` gives a finished trial's constraints, as `trial.set_constraint` does."""

    _constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None  # for pickles that lack it
    _exhausted: object = None  # the key of a space whose every point has been tried

    def __init__(
        self,
        seed: int | None = None,
        *,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
        **keys: Any,
    ) -> None:
        self._constraints_func = constraints_func
        self._seed = secrets.randbits(31) if seed is None else seed
        self._keys = keys
        self._random = RandomSampler(self._seed)
        self._lock = Turns()
        self._mirror: _Mirror | None = None
        self._shares: dict[tuple[str, int], dict[str, float]] = {}  # by study and running trial

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=Turns())

    def reseed_rng(self) -> None:
        self._random.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        histories: dict[str, list[BaseDistribution]] = {}
        for earlier in all_trials(study):
            for name, distribution in earlier.distributions.items():
                histories.setdefault(name, []).append(distribution)
        seen = {name: SHARE if is_dependent(history) else history[-1] for name, history in histories.items()}
        return {name: distribution for name, distribution in seen.items() if not distribution.single()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            mirror = self._caught_up(study, trial, search_space)
            fixed = fixed_of(trial, search_space)
            try:
                mirror.pending[trial.number] = mirror.ask(fixed)
            except SpaceExhausted:  # a study must go on, and the most promising points are the ones to repeat
                self._exhausted, self._mirror = mirror.key, None
                mirror = self._caught_up(study, trial, search_space)
                mirror.pending[trial.number] = mirror.ask(fixed)
            suggested = mirror.pending[trial.number].items()
            shares = {name: value for name, value in suggested if search_space[name] is SHARE}
            self._shares[study.study_name, trial.number] = shares
            return {
                name: search_space[name].to_external_repr(value)
                for name, value in suggested
                if name not in shares
            }

    def _caught_up(self, study: Study, current: FrozenTrial, distributions: Distributions) -> _Mirror:
        trials = all_trials(study)
        space = space_of(distributions, trials)
        constraints = sorted({name for trial in trials for name in constraints_of(trial)})
        shares = [name for name, distribution in distributions.items() if distribution is SHARE]
        has_steps = any(map(was_stopped, trials))
        key = (study.study_name, trials[0].datetime_start, space, shares, constraints, has_steps)
        if not self._mirror or self._mirror.key != key:
            prefix = free_name(space)
            goals = {f"{prefix}{i}": direction.name.lower() for i, direction in enumerate(study.directions)}
            goal = goals if len(goals) > 1 else study.direction.name.lower()
            columns = {name: f"{prefix}limit{i}" for i, name in enumerate(constraints)}
            limits = {f"constraints.{column}": {"max": 0} for column in columns.values()}
            keys: dict[str, Any] = {
                "data.empty_inputs": "fill",
                "data.target": f"{prefix}0",
                **self._keys,
                **limits,
            }
            if has_steps:
                keys["fidelity"] = {f"{prefix}step": {"range": [1, FINAL_STEP]}}
            if key == self._exhausted:
                keys["optimizer.repeats"] = True
            self._mirror = _Mirror(key, Optimizer(space, goal, seed=self._seed, **keys), columns, has_steps)
        for trial in trials:
            if trial.number != current.number and trial.number not in self._mirror.finished:
                settings = settings_of(trial, distributions)
                offered = {n: v for n, v in settings.items() if v in space[n].get("choices", [v])}
                self._mirror.catch_up(trial, offered)
        return self._mirror

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        share = self._shares.get((study.study_name, trial.number), {}).get(param_name)
        if share is not None and isinstance(param_distribution, Range):
            return value_at(share, param_distribution)
        return self._random.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        self._shares.pop((study.study_name, trial.number), None)
        if self._constraints_func and state in (TrialState.COMPLETE, TrialState.PRUNED):
            levels = tuple(map(float, self._constraints_func(trial)))
            if any(map(math.isnan, levels)):
                raise InputError(f"constraints_func gave NaN for trial {trial.number}: {levels}")
            study._storage.set_trial_system_attr(trial._trial_id, CONSTRAINTS_KEY, levels)


def free_name(space: dict[str, Any]) -> str:
    """A name that no parameter's begins with."""
    return "value" + "_" * max(map(len, space))
