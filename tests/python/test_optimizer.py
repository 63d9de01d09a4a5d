import pickle

import pytest
from gpfit import InputError, Optimizer, SpaceExhausted

SPACE = {
    "x": {"range": [-2, 2]},
    "layers": {"range": [1, 4], "integer": True},
    "scheme": {"choices": ["plain", 2, None]},
    "boost": {"range": [0, 1], "when": {"scheme": "plain"}},
}


def loss(settings):
    return (settings["x"] - 0.5) ** 2 + abs(settings["layers"] - 2) + 1 - settings.get("boost", 0)


def run(optimizer, trials):
    for _ in range(trials):
        settings = optimizer.ask()
        optimizer.tell(settings, loss(settings))
    return optimizer


def test_it_finds_the_minimum_of_a_conditional_space():
    optimizer = run(Optimizer(SPACE, "minimize", seed=1), 40)
    assert optimizer.best.value < 0.02
    assert optimizer.best_predicted()[1] == pytest.approx(optimizer.best.value, abs=0.05)
    assert {trial.settings["scheme"] for trial in optimizer.trials} == {"plain", 2, None}
    for trial in optimizer.trials:
        assert ("boost" in trial.settings) == (trial.settings["scheme"] == "plain")
        assert type(trial.settings["layers"]) is int


def test_saving_and_pickling_resume_the_same_sequence(tmp_path):
    optimizer = run(Optimizer(SPACE, "minimize"), 15)
    optimizer.ask()
    optimizer.save(tmp_path / "state.json")
    copies = [Optimizer.load(tmp_path / "state.json"), pickle.loads(pickle.dumps(optimizer))]
    expected = optimizer.ask(2)
    for copy in copies:
        assert copy.ask(2) == expected
        assert copy.trials == optimizer.trials


def test_every_kind_of_trial():
    optimizer = Optimizer("x: {range: [0, 1]}", "maximize", constraints={"cost": {"max": 5}})
    adjusted, failed, abandoned, _ = optimizer.ask(4)
    adjusted["x"] = 0.25
    optimizer.tell(adjusted, 1, constraints={"cost": 4})
    optimizer.tell(adjusted, 2, variance=0.1, constraints={"cost": 6})
    optimizer.tell(failed, None)
    optimizer.abandon(abandoned)
    assert [trial.state for trial in optimizer.trials] == ["done", "failed", "abandoned", "pending", "done"]
    assert optimizer.best == (1, "done", {"x": 0.25}, 1, {"cost": 4}, True)
    with pytest.raises(InputError, match="no setting 'y'"):
        optimizer.tell({"y": 1}, 0)


@pytest.mark.filterwarnings("ignore::gpfit.Note")
def test_an_exhausted_space_says_so():
    optimizer = Optimizer({"n": {"range": [1, 3], "integer": True}}, "minimize")
    assert sorted(settings["n"] for settings in optimizer.ask(5)) == [1, 2, 3]
    with pytest.raises(SpaceExhausted):
        optimizer.ask()


def test_choices_that_python_calls_equal_stay_apart():
    space = {"share": {"choices": [1, 1.0, True, None]}, "x": {"range": [0, 1], "when": {"share": None}}}
    optimizer = Optimizer(space, "minimize")
    for choice in 1, 1.0, True:
        optimizer.tell({"share": choice}, 0)
    assert [type(trial.settings["share"]) for trial in optimizer.trials] == [int, float, bool]
    assert list(optimizer.ask()) == ["share", "x"]
    with pytest.raises(InputError, match="choices"):
        Optimizer({"letter": {"choices": "abc"}}, "minimize")
