"""Several goals, known constraints, candidates, fixed settings and batches. Each limit on a result is far
from what random trials would reach."""

import itertools
import math
import pickle
import random
from pathlib import Path

import pytest
from gpfit import InputError, Note, Optimizer, SpaceExhausted

UNIT = {"range": [0, 1]}
FIXTURES = Path(__file__).parents[1] / "optimizer" / "fixtures"


def cube(names, **more):
    return {name: UNIT | more for name in names}


def run(optimizer, function, trials, batch=1, fixed=None):
    for _ in range(trials // batch):
        for point in optimizer.ask(batch, fixed=fixed):
            optimizer.tell(point, function(**point))
    return optimizer


def tried(optimizer):
    return [trial.settings for trial in optimizer.trials]


def two_bowls(x, y):
    """The front is y = 0.3, for x from 0.2 to 0.8."""
    return {"near": (x - 0.2) ** 2 + (y - 0.3) ** 2, "far": -((x - 0.8) ** 2) - (y - 0.3) ** 2}


@pytest.mark.parametrize("batch", [1, 4])
def test_two_goals_fill_their_front(batch):
    optimizer = run(Optimizer(cube("xy"), {"near": "minimize", "far": "maximize"}), two_bowls, 28, batch)
    front = sorted(trial.settings["x"] for trial in optimizer.pareto if abs(trial.settings["y"] - 0.3) < 0.03)
    assert max(b - a for a, b in itertools.pairwise([0.2, *front, 0.8])) < 0.08
    assert optimizer.best is None
    losses = {trial.id: (trial.value["near"], -trial.value["far"]) for trial in optimizer.trials}
    unbeaten = [
        i
        for i, a in losses.items()
        if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in losses.values())
    ]
    assert [trial.id for trial in optimizer.pareto] == unbeaten


def test_a_limit_on_a_goal_bounds_the_front_that_is_sought():
    goal = {"near": "minimize", "far": "maximize"}
    optimizer = run(Optimizer(cube("xy"), goal, constraints={"near": {"max": 0.04}}), two_bowls, 24)
    assert len(optimizer.pareto) >= 10
    assert all(trial.value["near"] <= 0.04 for trial in optimizer.pareto)


def test_goals_that_reach_a_floor_do_not_draw_trials_to_the_faces():
    def octant(a, b, c, d):
        radius, a, b = 1 + (c - 0.3) ** 2 + (d - 0.6) ** 2, a * math.pi / 2, b * math.pi / 2
        return [radius * math.cos(a) * math.cos(b), radius * math.cos(a) * math.sin(b), radius * math.sin(a)]

    on_a_face = 0  # about 111 of the 200 trials, and 140 if the floors go unnoticed
    for seed in range(5):
        optimizer = run(Optimizer(cube("abcd"), dict.fromkeys("xyz", "minimize"), seed=seed), octant, 40)
        on_a_face += sum(min(trial.value.values()) < 1e-3 for trial in optimizer.trials)
    assert on_a_face < 128


def test_six_goals_one_of_them_known():
    goal = {f"g{i}": "minimize" for i in range(5)} | {"price": "minimize"}
    optimizer = Optimizer(cube("ab"), goal, features={"price": {"sum": ["a", "b"]}})
    run(optimizer, lambda a, b: [(a - i / 5) ** 2 + (b - 0.2) ** 2 for i in range(5)], 16)
    assert all(trial.value["price"] == sum(trial.settings.values()) for trial in optimizer.trials)
    assert sum(point["b"] < 0.3 for point in tried(optimizer)[6:]) >= 8


def test_results_for_several_goals_are_checked():
    optimizer = Optimizer(cube("x"), {"a": "minimize", "b": "maximize"})
    for value, message in (
        (1, "each of a, b"),
        ({}, "goal 'a'"),
        ({"a": 1, "b": 1, "c": 1}, "no goal 'c'"),
    ):
        with pytest.raises(InputError, match=message):
            optimizer.tell({"x": 0}, value)
    for value in None, math.nan, [1, None], (1, 2):
        optimizer.tell({"x": 0}, value)
    assert [trial.value for trial in optimizer.trials] == [None, None, None, {"a": 1, "b": 2}]


def test_a_value_to_match_is_found_from_either_side():
    optimizer = run(Optimizer(cube("xy"), {"match": 7}), lambda x, y: 3 + 9 * x * x + y, 20)
    assert optimizer.best.value == pytest.approx(7, abs=1e-3)


def mixture(space, **constraints):
    features = {
        "total": {"sum": list(space)},
        "price": {"sum": ["a", {"product": [3, "b"]}]},
        "area": {"product": ["a", "c"]},
    }
    return Optimizer(space, "minimize", features=features, constraints=constraints)


def test_a_mixture_reaches_an_optimum_on_a_face():
    def distance(**parts):
        return math.dist(parts.values(), (0.5, 0.3, 0.2, 0, 0)) ** 2

    optimizer = run(mixture(cube("abcde"), total={"equals": 1}), distance, 25)
    assert optimizer.best.value < 1e-3
    assert all(
        abs(sum(point.values()) - 1) <= 1e-9 and min(point.values()) >= 0 for point in tried(optimizer)
    )


@pytest.mark.parametrize(
    ("space", "most"),
    [
        (cube("abc"), 0.48585),
        (cube("abc", step=0.05), 0.45),
        ({"a": {"range": [0.01, 1], "log": True}, "b": {"choices": [0, 0.1, 0.25, 0.9]}, "c": UNIT}, 0.25),
        ({"a": UNIT | {"step": 0.1}, "b": UNIT, "c": UNIT | {"step": 0.25}}, 0.4),
    ],
)
def test_known_constraints_hold_from_the_first_trial_though_the_optimum_breaks_them(space, most):
    optimizer = mixture(space, total={"equals": 1}, price={"max": 1.5}, area={"min": 0.02})
    run(optimizer, lambda a, b, c: -b, 12, batch=3)
    for a, b, c in (point.values() for point in tried(optimizer)):
        assert abs(a + b + c - 1) <= 1e-9
        assert a + 3 * b <= 1.5 + 1e-9
        assert a * c >= 0.02 - 1e-9
    assert -optimizer.best.value == pytest.approx(most, abs=1e-3)


def test_a_whole_number_mixture_is_used_up_exactly():
    optimizer = mixture({name: {"range": [0, 4], "integer": True} for name in "abc"}, total={"equals": 4})
    run(optimizer, lambda a, b, c: a - b, 9)
    points = {tuple(point.values()) for point in tried(optimizer) + optimizer.ask(9)}
    assert points == {point for point in itertools.product(range(5), repeat=3) if sum(point) == 4}
    with pytest.raises(SpaceExhausted):
        optimizer.ask()


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (
            {"area": {"max": 0.9}, "total": {"equals": 1}, "price": {"min": 3.5}},
            "constraints 'total', 'price' together",
        ),
        ({"total": {"min": 4}}, "the constraint 'total'"),
        ({"area": {"equals": 0.1}}, "linear in the settings"),
        ({"ph": {"equals": 7}}, "linear in the settings"),
        ({"a + 2*b": {"max": 1}}, "features"),
    ],
)
def test_a_bad_constraint_is_named(constraints, message):
    with pytest.raises(InputError, match=message):
        mixture(cube("abc"), **constraints)


def test_the_best_lies_in_the_space_and_other_rows_still_teach():
    space = {"x": UNIT, "heat": {"choices": [20, 40]}, "cell": {"choices": ["new"]}}
    optimizer = Optimizer(space, "minimize")
    with pytest.warns(Note, match="not among the choices"):
        for x, heat in itertools.product((0, 0.2, 0.5, 0.9, 1.3), (20, 30, 50)):
            optimizer.tell({"x": x, "heat": heat, "cell": "old"}, (x - 0.7) ** 2 - heat / 100)
    assert optimizer.best is None
    assert pickle.loads(pickle.dumps(optimizer)).trials[1].settings == {"x": 0, "heat": 30, "cell": "old"}
    point = optimizer.ask()
    assert point == {"x": pytest.approx(0.7, abs=0.15), "heat": 40, "cell": "new"}
    optimizer.tell(point, 5)
    optimizer.tell({"x": 1.5, "heat": 40, "cell": "new"}, -5)
    assert optimizer.best.value == optimizer.best_predicted()[0].value == 5


def test_fixed_settings_hold_for_one_call_and_the_rest_adapt():
    def loss(damp, water, mill):
        return (water - (1 - damp)) ** 2 + damp + (mill == "fine")

    optimizer = run(
        Optimizer(cube(["damp", "water"]) | {"mill": {"choices": ["fine", "coarse"]}}, "minimize"), loss, 12
    )
    run(optimizer, loss, 8, fixed={"damp": 0.8123456789, "mill": "fine"})
    assert {(point["damp"], point["mill"]) for point in tried(optimizer)[12:]} == {(0.8123456789, "fine")}
    assert min(abs(point["water"] - 0.1877) for point in tried(optimizer)[12:]) < 0.02
    assert optimizer.ask()["damp"] != 0.8123456789
    for fixed, message in (
        ({"damp": 2}, "outside its range"),
        ({"mill": "x"}, "one of"),
        ({"z": 1}, "no setting"),
    ):
        with pytest.raises(InputError, match=message):
            optimizer.ask(fixed=fixed)


def test_a_fixed_part_leaves_the_rest_of_a_mixture():
    optimizer = mixture(cube("abc"), total={"equals": 1}, price={"max": 1.5})
    run(optimizer, lambda a, b, c: a * a - a, 12, batch=4, fixed={"b": 0.25})
    assert all(p["b"] == 0.25 and abs(p["a"] + p["c"] - 0.75) <= 1e-9 for p in tried(optimizer))
    with pytest.raises(InputError, match="'b' so fixed meets the constraint 'price'"):
        optimizer.ask(fixed={"b": 0.6})


def test_a_long_list_gives_its_best_rows_and_survives_pickling():
    draw = random.Random(0)
    rows = [{"x": draw.random(), "y": draw.random(), "kind": draw.choice("pq")} for _ in range(30000)]

    def loss(x, y, kind):
        return (x - 0.3) ** 2 + (y - 0.6) ** 2 + (kind == "p") / 4

    optimizer = run(Optimizer(goal="minimize", candidates=rows), loss, 24, batch=4)
    points = [tuple(point.values()) for point in tried(optimizer)]
    assert len(set(points)) == 24
    assert set(points) <= {tuple(row.values()) for row in rows}
    assert optimizer.best.value <= sorted(loss(**row) for row in rows)[9]
    assert pickle.loads(pickle.dumps(optimizer)).ask(2) == optimizer.ask(2)


@pytest.mark.parametrize("scale", [{"log": True}, {}])
def test_numeric_choices_are_ordered_and_even_ratios_count_as_even(scale):
    sizes = {"choices": [2**k for k in range(12)], **scale}
    optimizer = Optimizer(dict.fromkeys("abc", sizes), "minimize")
    run(optimizer, lambda a, b, c: math.dist(map(math.log2, (a, b, c)), (2, 9, 6)) ** 2, 24)
    assert optimizer.best.settings == {"a": 4, "b": 512, "c": 64}


def test_a_plate_holds_no_near_copies():
    optimizer = run(Optimizer(cube("xy"), "minimize"), lambda x, y: (x - 0.3) ** 2 + (y - 0.6) ** 2, 12)
    plate = [tuple(point.values()) for point in optimizer.ask(24)]
    assert min(itertools.starmap(math.dist, itertools.combinations(plate, 2))) > 0.01
    assert min(math.dist(point, (0.3, 0.6)) for point in plate) < 0.02


def test_a_plateau_is_not_tried_again_and_again():
    def steps(x, y):
        return (round(6 * x) - 2) ** 2 + (round(6 * y) - 4) ** 2

    optimizer = run(Optimizer(cube("xy"), "minimize"), steps, 30)
    assert optimizer.best.value == 0
    assert sum(trial.value == 0 for trial in optimizer.trials) <= 6


@pytest.mark.parametrize("seed", range(3))
def test_a_constraint_counts_though_its_trial_failed(seed):
    optimizer = Optimizer(cube("abc"), "minimize", seed=seed, constraints={"gap": {"max": 0.12}})
    for _ in range(24):
        point = optimizer.ask()
        gap = math.dist(point.values(), (0.8, 0.2, 0.7))
        optimizer.tell(point, sum(point.values()) if gap <= 0.12 else None, constraints={"gap": gap})
    assert optimizer.best is not None


def test_a_wide_range_under_a_written_kernel_gets_a_note():
    with pytest.warns(Note, match="'c' spans 9 decades.*log: true"):
        Optimizer({"c": {"range": [1e-4, 1e5]}}, "minimize", kernel="rbf")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"optimizer.acquisition": "ucb"}, "acquisition: ucb cannot be used with several columns in goal"),
        ({"data.transform": "log"}, "data.transform cannot be used with several"),
        ({"data.noise_variance": "v"}, "data.noise_variance cannot be used with several"),
        ({"data.target": "c"}, "goal does not name"),
    ],
)
def test_what_several_goals_cannot_do_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        Optimizer(cube("x"), {"a": "minimize", "b": "minimize"}, **keys)


def test_a_file_of_version_2_opens_whole():
    optimizer = Optimizer.load(FIXTURES / "optimizer-v2.json")
    assert [trial.state for trial in optimizer.trials] == ["done", "done", "failed", "done", "pending"]
    assert optimizer.trials[3][2:4] == ({"heat": 30, "salt": "KCl"}, {"yield": 50, "cost": 1})
    assert [trial.id for trial in optimizer.pareto] == [1, 2]
    assert len(optimizer.ask(9)) == 2


def test_rows_of_a_data_frame_and_unmeasured_constraints_are_taken():
    pandas = pytest.importorskip("pandas")
    optimizer = Optimizer({"x": {"range": [0, 1]}}, "minimize", constraints={"c": {"max": 1}})
    optimizer.tell({"x": 0.1}, None, constraints={"c": None})
    optimizer.tell(pandas.Series({"x": 0.5}), 1, constraints=pandas.Series({"c": 0.3}))
    assert [trial.constraints for trial in optimizer.trials] == [{}, {"c": 0.3}]
    assert optimizer.ask(fixed=pandas.Series({"x": 0.2})) == {"x": 0.2}


def test_a_region_of_one_point_is_not_called_exhausted():
    optimizer = Optimizer(
        {"a": {"range": [0, 5]}, "b": {"range": [0.01, 5], "log": True}},
        "minimize",
        seed=128,
        features={"t": {"sum": [{"product": [2, "a"]}, "b"]}, "q": {"product": ["a", "b"]}},
        constraints={"t": {"equals": 10.01}, "q": {"max": 0.05}},
    )
    assert optimizer.ask() == pytest.approx({"a": 5, "b": 0.01}, abs=1e-9)
