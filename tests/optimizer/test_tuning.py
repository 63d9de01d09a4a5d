"""Early stopping, warm starts and the surrogate, from Python and under Optuna."""

import math
import pickle
import statistics
from pathlib import Path

import numpy as np
import optuna
import pytest
from gpfit import ComputationError, InputError, Note, Optimizer
from gpfit.optuna import Sampler

optuna.logging.set_verbosity(optuna.logging.ERROR)

FIXTURES = Path(__file__).parent / "fixtures"
UNIT = {"range": [0, 1]}
SQUARE = {"x": UNIT, "y": UNIT}
FIDELITY = {"epoch": {"range": [1, 27]}}


def bowl(point):
    return (point["x"] - 0.3) ** 2 + (point["y"] - 0.6) ** 2


def run(optimizer, function, trials):
    for _ in range(trials):
        point = optimizer.ask()
        optimizer.tell(point, function(point))
    return optimizer


def train(optimizer, sign=1):
    point = optimizer.ask()
    for epoch in range(1, 28):
        if not optimizer.report(point, epoch, sign * (bowl(point) + 1 / epoch), cost=epoch):
            return


@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1), ({"match": 0}, -1)])
def test_early_stopping_finds_the_optimum_and_survives_saving(goal, sign):
    optimizer = Optimizer(SQUARE, goal, fidelity=FIDELITY, cost="epochs")
    for _ in range(50):
        train(optimizer, sign)
    assert {trial.state for trial in optimizer.trials} == {"done", "stopped"}
    assert optimizer.spent == sum(trial.step for trial in optimizer.trials) < 50 * 27 / 2
    assert optimizer.best.step == 27 and bowl(optimizer.best.settings) < 0.002
    assert len(optimizer.best.curve) < 20 and optimizer.best.curve[-1] == (27, optimizer.best.value)
    copy = pickle.loads(pickle.dumps(optimizer))
    assert optimizer.recommended.predicted == pytest.approx(sign / 27, abs=0.01)
    assert copy.trials == optimizer.trials and copy.ask(2) == optimizer.ask(2)


def test_what_ends_a_reported_trial():
    optimizer = Optimizer(
        SQUARE, "minimize", fidelity={"epoch": {"range": [2, 6]}}, constraints={"c": {"max": 1}}
    )
    points = optimizer.ask(6)
    assert all(optimizer.report(point, 2, 1.0) for point in points[:3])
    assert optimizer.report(points[3], 1, 9.0) and not optimizer.report(points[3], 2, 9.0)
    assert not optimizer.report(dict(points[4]), 1, math.nan)
    assert not optimizer.report(points[0], 6, 0.5, constraints={"c": 0})
    optimizer.tell(points[3], 9.0)
    optimizer.tell(points[1], 0.4, constraints={"c": 0})
    optimizer.tell(points[2], 0.1, step=3)
    states = ["done", "done", "stopped", "stopped", "failed", "pending"]
    assert [trial.state for trial in optimizer.trials] == states and optimizer.best.id == 2
    assert optimizer.left_out == {3: "it was stopped at epoch 3 of 6"}
    with pytest.raises(InputError, match="need a fidelity"):
        Optimizer(SQUARE, "minimize").report({"x": 0, "y": 0}, 1, 1.0)
    with pytest.raises(InputError, match="a cost must be"):
        optimizer.tell(points[5], 1, cost=-1)


def test_the_first_trial_is_the_default_and_early_ones_lean_towards_it():
    space = {
        "x": UNIT | {"default": 0.912345678},
        "y": UNIT | {"default": 0.1},
        "kind": {"choices": ["a", None], "default": None},
        "n": {"range": [1, 9], "integer": True, "default": 3, "when": {"kind": "a"}},
    }
    optimizer = Optimizer(space, "minimize")
    first, *early = optimizer.ask(6)
    assert first == {"x": 0.912345678, "y": 0.1, "kind": None}
    assert statistics.fmean(point["x"] - point["y"] for point in early) > 0.2
    misled = Optimizer({name: space[name] for name in SQUARE}, "minimize")
    assert run(misled, bowl, 25).best.value < 1e-4


def write_study(path, function, columns="xy", seed=0):
    points = [
        dict(zip("xy", row, strict=True)) for row in np.random.default_rng(seed).uniform(-0.2, 1.2, (60, 2))
    ]
    lines = [",".join([*(str(point[name]) for name in columns), str(function(point))]) for point in points]
    path.write_text("\n".join([",".join([*columns, "loss"]), *lines, ""]))
    return min(points, key=function)


def test_earlier_winners_come_first_and_their_rows_lean_the_scores(tmp_path):
    first = write_study(tmp_path / "a.csv", lambda point: 1e6 * bowl(point) - 5)
    second = write_study(tmp_path / "b.csv", lambda point: abs(point["x"] - 0.33), "x", 1)
    warm = Optimizer(SQUARE, "minimize", optimizer={"earlier": [tmp_path / "a.csv", tmp_path / "b.csv"]})
    for path in tmp_path.iterdir():
        path.unlink()
    warm = pickle.loads(pickle.dumps(warm))
    assert warm.best is None and not warm.trials
    assert warm.ask(2) == [first, {"x": second["x"], "y": 0.5}]
    cold = Optimizer(SQUARE, "minimize")
    for trial in warm.trials:
        cold.tell_pending(trial.settings)
    for optimizer in warm, cold:
        for point in {"x": 0, "y": 0}, {"x": 1, "y": 0.5}:
            optimizer.tell(point, bowl(point))
    near, far = (
        warm.score(point) - cold.score(point) for point in ({"x": 0.3, "y": 0.7}, {"x": 0.9, "y": 0.1})
    )
    assert near > far + 0.5


def test_a_misleading_study_is_overcome(tmp_path):
    write_study(tmp_path / "a.csv", lambda point: -bowl(point))
    optimizer = Optimizer(SQUARE, "minimize", optimizer={"earlier": tmp_path / "a.csv"})
    assert run(optimizer, bowl, 25).best.value < 1e-4


@pytest.mark.parametrize(
    "loss", [lambda c: (math.log10(c) + 2) ** 2, lambda c: (c / 1e4 - 7) ** 2], ids=["ratios", "differences"]
)
def test_the_results_choose_the_scale_of_a_wide_range(loss):
    optimizer = Optimizer({"c": {"range": [1e-4, 1e5]}, "x": UNIT}, "minimize")
    assert run(optimizer, lambda point: loss(point["c"]) + point["x"], 25).best.value < 0.01
    start = [trial.settings["c"] for trial in optimizer.trials[:6]]
    assert min(start) < 1 and max(start) > 3e4
    optimizer.tell({"c": 0, "x": 0}, 50)
    assert 1e-4 <= optimizer.ask()["c"] <= 1e5


def test_the_surrogate_and_the_scores_can_be_read(random):
    optimizer = Optimizer(SQUARE, "maximize")
    with pytest.raises(ComputationError, match="no model yet"):
        optimizer.predict({"x": 0, "y": 0})
    run(optimizer, lambda point: 5 - bowl(point), 12)
    copy = pickle.loads(pickle.dumps(optimizer))
    points = [{"x": x, "y": y} for x, y in random.random((200, 2))]
    values, sd = optimizer.predict(points)
    assert (
        np.mean(abs(values - [5 - bowl(point) for point in points]) < 3 * sd) > 0.9 and np.median(sd) < 0.05
    )
    scores, suggested = optimizer.score(points), copy.ask()
    assert optimizer.score(suggested) >= scores.max()
    assert optimizer.ask() == suggested


def test_scattered_wild_results_leave_the_model_its_detail(random):
    optimizer = Optimizer(SQUARE, "minimize")
    for k, (x, y) in enumerate(random.random((40, 2))):
        optimizer.tell({"x": x, "y": y}, random.uniform(1, 2) if k % 5 == 0 else bowl({"x": x, "y": y}))
    points = [trial.settings for trial in optimizer.trials]
    assert optimizer.predict(points)[0] == pytest.approx([bowl(point) for point in points], abs=0.05)


def test_a_row_with_some_goals_trains_their_models(random):
    optimizer = Optimizer(SQUARE, {"p": "minimize", "q": "minimize"})
    for k, (x, y) in enumerate(random.random((30, 2))):
        optimizer.tell({"x": x, "y": y}, {"p": bowl({"x": x, "y": y})} | ({"q": x} if k < 3 else {}))
    assert optimizer.trials[-1].state == "partial" and {trial.id for trial in optimizer.pareto} <= {1, 2, 3}
    assert optimizer.predict({"x": 0.3, "y": 0.6}, "p")[0] == pytest.approx(0, abs=0.01)


def test_a_tie_between_grades_does_not_cap_a_goal():
    optimizer = Optimizer({"x": UNIT}, {"grade": "maximize", "cost": "minimize"})
    for x in 0, 0.11, 0.21, 0.31, 0.41, 0.51, 0.55:
        optimizer.tell({"x": x}, [math.floor(10 * x), x])
    run(optimizer, lambda point: [math.floor(10 * point["x"]), point["x"]], 8)
    assert max(trial.value["grade"] for trial in optimizer.pareto) >= 8


@pytest.mark.parametrize(
    "keys",
    [
        {"likelihood": "student_t"},
        {"noise": {"by": "kind"}},
        {"noise": {"varies_with": "x"}},
        {"mean": {"by": "kind", "linear": "y"}},
        {"likelihood": "poisson"},
        {"likelihood": "bernoulli"},
    ],
    ids=str,
)
def test_the_observation_keys_shape_the_surrogate(keys, random):
    def mean(point):
        rate = math.exp(-8 * bowl(point))
        return {"poisson": 30 * rate, "bernoulli": rate}.get(keys.get("likelihood"), rate)

    draw = {"poisson": random.poisson, "bernoulli": lambda chance: random.random() < chance}
    observe = draw.get(keys.get("likelihood"), lambda value: random.normal(value, 0.02))
    optimizer = Optimizer(SQUARE | {"kind": {"choices": ["a", "b"]}}, "maximize", **keys)
    for _ in range(8):
        for point in optimizer.ask(6):
            optimizer.tell(point, float(observe(mean(point))))
    believed = optimizer.recommended
    assert bowl(believed.settings) < 0.04
    assert abs(believed.predicted - mean(believed.settings)) < 3 * believed.sd < believed.predicted


def test_a_list_keeps_its_names_beside_the_settings():
    table = {"name": ["a", "b", "c"], "dose": [1, 2, 4]}
    with pytest.warns(Note, match="'name' only tells the candidates apart"):
        optimizer = Optimizer(goal="minimize", candidates=table)
    point = optimizer.ask()
    assert list(point) == ["dose"] and point.candidate["name"] == "abxc"[point["dose"] - 1]
    assert optimizer.tell({"name": "z", **point}, 1) == point.id
    assert "name" in Optimizer(goal="minimize", candidates=table, optimizer={"identifiers": []}).ask()


def test_files_of_versions_2_and_3_open_whole():
    older = Optimizer.load(FIXTURES / "optimizer-v2-names.json")
    assert pickle.loads(pickle.dumps(older)).best.settings == {"name": "b", "dose": 2}
    optimizer = Optimizer.load(FIXTURES / "optimizer-v3.json")
    assert [(trial.state, trial.cost, trial.step, trial.curve) for trial in optimizer.trials] == [
        ("done", 4, 9, ((1, 2), (9, 1))),
        ("stopped", 0.5, 1, ((1, 7),)),
        ("pending", 0, 1, ((1, 1.5),)),
    ]
    assert optimizer.ask() == {"x": 0.25}


@pytest.mark.parametrize("pruner", [optuna.pruners.MedianPruner, optuna.pruners.HyperbandPruner])
def test_optuna_learns_from_pruned_trials(pruner):
    def objective(trial):
        loss = bowl({name: trial.suggest_float(name, 0, 1) for name in "xy"})
        for epoch in range(9):
            trial.report(loss + 1 / (epoch + 1), epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return loss

    sampler = Sampler(seed=0)
    study = optuna.create_study(study_name="fixed", sampler=sampler, pruner=pruner())
    study.optimize(objective, n_trials=50)
    assert {trial.state for trial in sampler._mirror.optimizer.trials} == {"done", "stopped", "pending"}
    assert study.best_value < 0.002


def test_optuna_repeats_good_points_once_all_are_tried():
    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(lambda trial: (trial.suggest_int("n", 0, 7) - 3) ** 2, n_trials=16)
    assert len({trial.params["n"] for trial in study.trials[:8]}) == 8
    assert statistics.median(trial.value for trial in study.trials[8:]) <= 1


def test_optuna_takes_more_choices_than_a_setting_has():
    def objective(trial):
        return trial.suggest_categorical("word", range(2500)) / 1e6 + trial.suggest_float("x", -1, 1) ** 2

    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(objective, n_trials=10)
    assert study.best_value < 0.05
