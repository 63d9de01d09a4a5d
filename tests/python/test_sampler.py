import math
import pickle

import optuna
import pytest
from gpfit.optuna import Sampler, space_of
from optuna.trial import TrialState

optuna.logging.set_verbosity(optuna.logging.ERROR)


def conditional(trial):
    rate = trial.suggest_float("rate", 1e-4, 1, log=True)
    batch = trial.suggest_int("batch", 16, 64, step=16)
    if trial.suggest_categorical("solver", ["adam", None]) == "adam":
        rest = (trial.suggest_float("beta", 0, 1) - 0.7) ** 2
    else:
        rest = 0.5 + trial.suggest_float("momentum", 0, 1, step=0.1)
    if rate > 0.3:
        raise FloatingPointError("diverged")
    return (math.log10(rate) + 2) ** 2 + abs(batch - 32) / 32 + rest


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_study_with_conditions_and_failures(jobs):
    sampler = Sampler(seed=0)
    study = optuna.create_study(sampler=sampler)
    study.optimize(conditional, n_trials=60, n_jobs=jobs, catch=FloatingPointError)
    assert study.best_value < 0.01
    assert len(study.get_trials(states=[TrialState.FAIL])) < 12
    space = space_of(sampler.infer_relative_search_space(study, study.trials[-1]), study.trials)
    assert space["beta"]["when"] == {"solver": [0]}


def test_running_trials_are_kept_apart():
    study = optuna.create_study(sampler=Sampler(seed=0), direction="maximize")
    study.optimize(lambda trial: -abs(trial.suggest_int("n", 0, 30) - 20), n_trials=10)
    running = [study.ask().suggest_int("n", 0, 30) for _ in range(8)]
    assert len({*running, *(trial.params["n"] for trial in study.trials[:10])}) == 18


def test_a_seed_repeats_and_a_study_pickles():
    def objective(trial):
        width = trial.suggest_float("value", -1 - trial.number // 8, 1)  # the range changes
        if trial.number == 5:
            raise optuna.TrialPruned
        return math.inf if trial.number == 6 else width**2

    first, second = (optuna.create_study(sampler=Sampler(seed=3)) for _ in range(2))
    first.optimize(objective, n_trials=20)
    second.optimize(objective, n_trials=12)
    second = pickle.loads(pickle.dumps(second))
    second.optimize(objective, n_trials=8)
    assert [trial.params for trial in first.trials] == [trial.params for trial in second.trials]
    assert first.best_value < 1e-3


def range_by_branch(trial):
    if trial.suggest_categorical("solver", ["adam", "sgd"]) == "adam":
        return (math.log10(trial.suggest_float("rate", 1e-5, 1e-2, log=True)) + 4) ** 2
    return 0.5 + math.log10(trial.suggest_float("rate", 0.1, 10, log=True)) ** 2


def range_by_value(trial):
    least = trial.suggest_int("least", 0, 100)
    return (least - 30) ** 2 / 1e4 + (trial.suggest_int("most", least, 100) - 70) ** 2 / 1e4


@pytest.mark.parametrize("objective", [range_by_branch, range_by_value])
def test_a_range_that_depends_on_other_parameters_is_modelled(objective):
    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(objective, n_trials=30)
    assert sum(trial.value < 2e-3 for trial in study.trials) >= 5
