"""An Optuna sampler: `optuna.create_study(sampler=gpfit.optuna.Sampler())`.

Optuna learns a study's parameters as its trials run. The space here is every parameter seen so far,
and the optimizer is rebuilt from the study's history whenever that changes.
"""

import secrets
import threading
from collections.abc import Sequence
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import FrozenTrial, TrialState

from ._calls import InputError
from .optimizer import Optimizer, SpaceExhausted, Suggestion

Distributions = dict[str, BaseDistribution]


def setting_of(distribution: BaseDistribution) -> dict[str, Any]:
    """Choices are known to the optimizer by their positions."""
    if isinstance(distribution, CategoricalDistribution):
        return {"choices": list(range(len(distribution.choices)))}
    if not isinstance(distribution, FloatDistribution | IntDistribution):
        raise InputError(f"cannot sample from {distribution!r}")
    setting: dict[str, Any] = {"range": [distribution.low, distribution.high], "log": distribution.log}
    if isinstance(distribution, IntDistribution) and distribution.step == 1:
        return setting | {"integer": True}
    return setting | {"step": distribution.step} if distribution.step else setting


def settings_of(trial: FrozenTrial, space: Distributions) -> dict[str, float]:
    """A parameter that the trial lacks, or drew from another kind of distribution, is left out."""
    settings = {}
    for name in space.keys() & trial.params.keys():
        distribution, value = space[name], trial.params[name]
        if isinstance(distribution, CategoricalDistribution):
            if trial.distributions[name] == distribution:
                settings[name] = distribution.to_internal_repr(value)
        elif type(trial.distributions[name]) is type(distribution):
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
    complete = [settings_of(trial, distributions) for trial in trials if trial.state == TrialState.COMPLETE]
    space: dict[str, Any] = {}
    for name, distribution in distributions.items():
        parents = [earlier for earlier in space if "choices" in space[earlier]]
        space[name] = setting_of(distribution) | condition_of(name, parents, complete)
    return space


class _Mirror:
    """An optimizer, and how much of a study it has been told."""

    def __init__(self, key: object, optimizer: Optimizer) -> None:
        self.key, self.optimizer = key, optimizer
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
            # A pruned trial counts as failed, so that its neighbourhood is avoided and not retried.
            if asked or settings:
                self.optimizer.tell(
                    asked or settings, trial.value if trial.state == TrialState.COMPLETE else None
                )


class Sampler(BaseSampler):
    """Suggests with gpfit.Optimizer, to which `keys` are passed: `kernel`, `optimizer`, `threads`, ...
    A parameter is drawn at random the first time it is seen. A seed of None varies from run to run."""

    def __init__(self, seed: int | None = None, **keys: Any) -> None:
        self._seed = secrets.randbits(31) if seed is None else seed
        self._keys = keys
        self._random = RandomSampler(self._seed)
        self._lock = threading.Lock()
        self._mirror: _Mirror | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def reseed_rng(self) -> None:
        self._random.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        if len(study.directions) > 1:
            raise InputError("gpfit.optuna.Sampler optimizes one objective, and this study has several")
        seen: Distributions = {}
        for earlier in study.get_trials(deepcopy=False):
            seen |= earlier.distributions
        return {name: distribution for name, distribution in seen.items() if not distribution.single()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            mirror = self._caught_up(study, trial, search_space)
            try:
                mirror.pending[trial.number] = mirror.optimizer.ask()
            except SpaceExhausted:
                return {}
            suggested = mirror.pending[trial.number].items()
            return {name: search_space[name].to_external_repr(value) for name, value in suggested}

    def _caught_up(self, study: Study, current: FrozenTrial, distributions: Distributions) -> _Mirror:
        trials = study.get_trials(deepcopy=False)
        space, goal = space_of(distributions, trials), study.direction.name.lower()
        key = (study.study_name, trials[0].datetime_start, space)
        if not self._mirror or self._mirror.key != key:
            keys = {"data.empty_inputs": "fill", "data.target": free_name(space), **self._keys}
            self._mirror = _Mirror(key, Optimizer(space, goal, seed=self._seed, **keys))
        for trial in trials:
            if trial.number != current.number and trial.number not in self._mirror.finished:
                self._mirror.catch_up(trial, settings_of(trial, distributions))
        return self._mirror

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return self._random.sample_independent(study, trial, param_name, param_distribution)


def free_name(space: dict[str, Any]) -> str:
    """A name for the objective that no parameter has."""
    return "value" + "_" * max(map(len, space))
