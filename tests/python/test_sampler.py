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


def square(trial):
    return trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)


def test_several_objectives():
    def objective(trial):
        x, y = square(trial)
        return (x - 0.2) ** 2 + (y - 0.3) ** 2, -((x - 0.8) ** 2) - (y - 0.3) ** 2

    study = optuna.create_study(sampler=Sampler(seed=0), directions=["minimize", "maximize"])
    study.optimize(objective, n_trials=24)
    assert sum(abs(trial.params["y"] - 0.3) < 0.03 for trial in study.best_trials) >= 12


@pytest.mark.parametrize("by_function", [False, True])
def test_constraints_steer_the_search(by_function):
    def excess(trial):
        return [1.4 - trial.params["x"] - trial.params["y"]]

    def objective(trial):
        x, y = square(trial)
        if not by_function:
            trial.set_constraint("a.b: c", *excess(trial))
        return x * x + y * y

    study = optuna.create_study(sampler=Sampler(seed=0, constraints_func=excess if by_function else None))
    study.optimize(objective, n_trials=24)
    assert study.best_value == pytest.approx(0.98, abs=0.005)


def test_the_free_part_of_an_enqueued_trial_suits_the_fixed_part():
    def objective(trial):
        side, (x, y) = trial.suggest_categorical("side", ["a", "b"]), square(trial)
        return math.dist((x, y), (0.2, 0.8)) ** 2 if side == "a" else 0.3 + math.dist((x, y), (0.8, 0.3)) ** 2

    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(objective, n_trials=14)
    for _ in range(15):
        study.enqueue_trial({"side": "b"})
    study.optimize(objective, n_trials=15)
    assert len({str(trial.params) for trial in study.trials[14:]}) == 15
    assert min(trial.value for trial in study.trials[14:]) < 0.305


def test_hyperband_gets_no_point_twice():
    def objective(trial):
        loss = abs(trial.suggest_int("a", 0, 9) - 3) + abs(trial.suggest_int("b", 0, 9) - 6)
        for step in range(9):
            trial.report(loss + 1 / (step + 1), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return loss

    pruner = optuna.pruners.HyperbandPruner(max_resource=9)
    study = optuna.create_study(sampler=Sampler(seed=0), pruner=pruner, study_name="brackets")
    study.optimize(objective, n_trials=30)
    assert len({str(trial.params) for trial in study.trials}) == 30
    assert study.best_value == 0
