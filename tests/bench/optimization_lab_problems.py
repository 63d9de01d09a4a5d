"""Problems for tests/bench/optimization_lab.py. Every goal is minimized, and a measured constraint is met
at 0 or less. Defaults are chosen on TUNING, and figures are reported on REPORTED."""

import csv
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from optimization_problems import (
    HARTMANN3_MINIMUM,
    HARTMANN6_MINIMUM,
    PROBLEMS,
    TRAINING_SPACE,
    UNIT,
    Point,
    Space,
    box,
    branin,
    camel,
    hartmann3,
    hartmann6,
    levy,
    rosenbrock,
    styblinski_tang,
    training_loss,
)

Outcome = Sequence[float]  # the goals and then the constraints; NaN goals for a failure
History = list[tuple[Point, Outcome]]
BRANIN_BOX, BRANIN_MINIMUM = box((-5, 10), (0, 15)), 0.397887358


@dataclass(frozen=True)
class Case:
    space: Space
    function: Callable[[Point], Outcome]
    trials: int
    measure: str
    score: Callable[[History], float]  # of the outcomes without noise
    goals: int = 1
    constraints: int = 0
    batch: int = 1
    noise: Sequence[float] = ()  # a deviation for each goal
    corner: Sequence[float] = ()  # if the optimizer is told it
    candidates: Sequence[Point] = ()
    keys: dict[str, Any] = field(default_factory=dict)  # of gpfit's config, which no peer can express
    averages: bool = False  # over seeds, in place of the median


def vector(point: Point) -> Any:
    return np.array(list(point.values()), dtype=float)


def feasible_goals(history: History, goals: int) -> list[Outcome]:
    return [y[:goals] for _, y in history if not np.isnan(y).any() and all(g <= 0 for g in y[goals:])]


def hypervolume(points: Sequence[Outcome], corner: Sequence[float]) -> float:
    """Exactly, in slices along the first goal."""
    inside = sorted(tuple(p) for p in points if all(a < b for a, b in zip(p, corner, strict=True)))
    if not inside or len(corner) == 1:
        return corner[0] - inside[0][0] if inside else 0.0
    edges = itertools.pairwise([p[0] for p in inside] + [corner[0]])
    return sum(
        (high - low) * hypervolume([p[1:] for p in inside[: i + 1]], corner[1:])
        for i, (low, high) in enumerate(edges)
    )


def front(space: Space, function: Any, trials: int, corner: Sequence[float], **more: Any) -> Case:
    def score(history: History) -> float:
        return hypervolume(feasible_goals(history, len(corner)), corner)

    return Case(space, lambda p: function(vector(p)), trials, "hypervolume", score, len(corner), **more)


def single(space: Space, function: Any, trials: int, minimum: float, **more: Any) -> Case:
    def score(history: History) -> float:
        return min((y[0] for y in feasible_goals(history, 1)), default=math.inf) - minimum

    return Case(space, function, trials, "regret", score, **more)


def failing(space: Space, function: Any, fails: Any, trials: int, minimum: float) -> Case:
    return single(space, lambda p: [math.nan if fails(vector(p)) else function(vector(p))], trials, minimum)


def batched(name: str, trials: int, batch: int) -> Case:
    problem = PROBLEMS[name]
    return single(problem.space, lambda p: [problem.function(p)], trials, problem.minimum, batch=batch)


def near_copies(case: Case) -> Case:
    """Counts the points of the last batch that lie within 1% of the ranges of an earlier one of it."""
    widths = np.array([setting["range"][1] - setting["range"][0] for setting in case.space.values()])

    def score(history: History) -> float:
        points = [vector(point) / widths for point, _ in history[-case.batch :]]
        return sum(any(math.dist(p, q) < 0.01 for q in points[:i]) for i, p in enumerate(points))

    return replace(case, measure="near-copies", score=score, averages=True)


def mixture(optimum: Sequence[float], trials: int, function: Any = None, step: float | None = None) -> Case:
    space: Space = box(*[UNIT] * len(optimum))
    space = {name: setting | ({"step": step} if step else {}) for name, setting in space.items()}

    def score(history: History) -> float:
        """Infinite if any trial breaks the sum."""
        if any(abs(sum(point.values()) - 1) > 1e-9 for point, _ in history):
            return math.inf
        best, _ = min(history, key=lambda trial: trial[1][0])
        return float(((vector(best) - optimum) ** 2).sum())

    def outcome(point: Point) -> Outcome:
        offset = vector(point) - optimum
        return [function(offset) if function else (offset**2).sum()]

    keys = {"features": {"total": {"sum": list(space)}}, "constraints": {"total": {"equals": 1}}}
    return Case(space, outcome, trials, "squared distance", score, keys=keys)


def listed(points: Sequence[Point], losses: Sequence[float], trials: int) -> Case:
    loss_of = {tuple(point.values()): loss for point, loss in zip(points, losses, strict=True)}
    top = round(0.05 * len(points))
    limit = sorted(losses)[top - 1]
    return Case(
        span_of(points),
        lambda point: [loss_of[tuple(point.values())]],
        trials,
        f"found of the best {top}",
        lambda history: sum(y[0] <= limit for _, y in history),
        candidates=points,
        averages=True,
    )


def span_of(points: Sequence[Point]) -> Space:
    columns = {name: [point[name] for point in points] for name in points[0]}
    return {name: {"range": [min(column), max(column)]} for name, column in columns.items()}


def nearest_design(points: Sequence[Point], gains: Sequence[float], trials: int) -> Case:
    designs = np.array([vector(point) for point in points])

    def outcome(point: Point) -> Outcome:
        return [
            -gains[int((((designs - vector(point)) / np.ptp(designs, axis=0)) ** 2).sum(axis=1).argmin())]
        ]

    return Case(span_of(points), outcome, trials, "best", lambda history: -min(y[0] for _, y in history))


def sampled(function: Any, width: int, count: int, noise: float) -> tuple[list[Point], list[float]]:
    """A table of results in the unit cube, each with an error of its own."""
    random = np.random.default_rng(width)
    designs = random.random((count, width)).round(3)
    points = [{f"x{i}": float(value) for i, value in enumerate(design)} for design in designs]
    return points, [float(function(design) + noise * random.normal()) for design in designs]


def tabulated(function: Any, width: int, count: int, noise: float) -> Case:
    points, losses = sampled(function, width, count, noise)
    return nearest_design(points, [-loss for loss in losses], 40)


def branin_currin(x: Any) -> Outcome:
    cubic = float(np.polyval([2300, 1900, 2092, 60], x[0]) / np.polyval([100, 500, 4, 20], x[0]))
    return [branin([15 * x[0] - 5, 15 * x[1]]), (1 - math.exp(-0.5 / max(x[1], 1e-9))) * cubic]


def dtlz2(x: Any, goals: int = 3) -> Outcome:
    radius, angles = 1 + ((x[goals - 1 :] - 0.5) ** 2).sum(), x[: goals - 1] * math.pi / 2
    return [
        radius * np.cos(angles[: goals - 1 - g]).prod() * (math.sin(angles[goals - 1 - g]) if g else 1)
        for g in range(goals)
    ]


def zdt(x: Any, power: float) -> Outcome:
    g = 1 + 9 * x[1:].mean()
    return [x[0], g * (1 - (x[0] / g) ** power)]


def fonseca(x: Any) -> Outcome:
    return [1 - math.exp(-((x + sign / math.sqrt(len(x))) ** 2).sum()) for sign in (-1, 1)]


def viennet(x: Any) -> Outcome:
    a, b = x
    r = a * a + b * b
    second = (3 * a - 2 * b + 4) ** 2 / 8 + (a - b + 1) ** 2 / 27 + 15
    return [r / 2 + math.sin(r), second, 1 / (r + 1) - 1.1 * math.exp(-r)]


def three_bowls(x: Any) -> Outcome:
    return [((x - 0.3 - 0.5 * np.eye(len(x))[g]) ** 2).sum() for g in range(3)]


def shares(x: Any) -> Outcome:
    """Three costs that divide a total, and can each be 0. Three settings only add to the total."""
    total = 1 + np.abs(x[2:] - [0.3, 0.6, 0.75]).sum() ** 2
    return [total * x[0] * x[1], total * x[0] * (1 - x[1]), total * (1 - x[0])]


def binh_korn(x: Any) -> Outcome:
    a, b = x
    goals = [4 * a**2 + 4 * b**2, (a - 5) ** 2 + (b - 5) ** 2]
    return [*goals, (a - 5) ** 2 + b**2 - 25, 7.7 - (a - 8) ** 2 - (b + 3) ** 2]


def gramacy(point: Point) -> Outcome:
    a, b = vector(point)
    return [a + b, 1.5 - a - 2 * b - math.sin(2 * math.pi * (a * a - 2 * b)) / 2, a * a + b * b - 1.5]


def gardner(point: Point) -> Outcome:
    a, b = vector(point)
    return [math.sin(a) + b, math.sin(a) * math.sin(b) + 0.95]


def checked_first(point: Point) -> Outcome:
    """A cheap check gives the constraint. Where that is broken, the trial is not run."""
    excess = ((vector(point) - [0.2, 0.7, 0.3, 0.8]) ** 2).sum() - 0.2**2
    return [vector(point).sum() if excess <= 0 else math.nan, excess]


def by_chance(x: Any) -> bool:
    """One point in four, with no pattern."""
    return bool(np.sin(1e5 * (x @ np.sqrt(np.arange(2, len(x) + 2)))) > math.sqrt(0.5))


def training_unless(fails: Callable[[Point], bool]) -> Case:
    return single(TRAINING_SPACE, lambda p: [math.nan if fails(p) else training_loss(p)], 40, 0)


def cube(width: int, low: float = 0, high: float = 1) -> Space:
    return box(*[(low, high)] * width)


def grid_loss(x: Any) -> float:
    return float(((x[:2] - [4, 2]) ** 2).sum() / 20 + ((x[2:] - x[:2] / 6) ** 2).sum())


def rounded(name: str, digits: int) -> Case:
    problem = PROBLEMS[name]
    return single(
        problem.space,
        lambda p: [round(problem.function(p), digits)],
        problem.trials,
        round(problem.minimum, digits),
        averages=True,
    )


GRID = cube(4) | {name: {"range": [0, 5], "integer": True} for name in ("x0", "x1")}
TUNING = {
    "zdt1": front(cube(4), lambda x: zdt(x, 0.5), 40, (1.1, 1.1)),
    "fonseca": front(cube(3, -2, 2), fonseca, 40, (1, 1)),
    "viennet": front(cube(2, -3, 3), viennet, 40, (9, 18, 0.2)),
    "three-bowls": front(cube(5), three_bowls, 50, (0.6, 0.6, 0.6)),
    "hartmann-camel": front(cube(3), lambda x: [hartmann3(x), camel(4 * x[:2] - 2)], 40, (0, 4)),
    "shares": front(cube(5), shares, 50, (1.1, 1.1, 1.1)),
    "noisy-fonseca": front(cube(2, -2, 2), fonseca, 40, (1, 1), noise=(0.05, 0.05)),
    "edge-bowl": failing(cube(3), lambda x: ((x - 0.7) ** 2).sum(), lambda x: x.sum() > 1.5, 40, 0.12),
    "holed-branin": failing(BRANIN_BOX, branin, lambda x: x[0] < 1 or x[0] > 7, 30, BRANIN_MINIMUM),
    "cliff-hartmann3": failing(cube(3), hartmann3, lambda x: x[2] > 0.87, 40, HARTMANN3_MINIMUM),
    "flaky-levy": failing(cube(3, -5, 15), levy, by_chance, 40, 0),
    "diverging-training": training_unless(lambda p: p["lr"] * p["layers"] > 0.1),
    "flaky-training": training_unless(lambda p: by_chance(np.array([p["lr"], p["dropout"]]))),
    "flaky-grid": failing(GRID, grid_loss, by_chance, 50, 0),
    "gramacy": single(cube(2), gramacy, 30, 0.599788, constraints=2),
    "batches-camel": batched("camel", 40, 8),
    "batches-levy": batched("levy4-near-corner", 64, 16),
    "batches-rosenbrock": batched("rosenbrock4", 48, 4),
    "mixture-well": mixture((0.6, 0.1, 0.3, 0), 25, lambda d: -math.exp(-4 * (d**2).sum())),
    "listed-hartmann": listed(*sampled(hartmann6, 6, 600, 0.05), 40),
    "rounded-camel": rounded("camel", 1),
    "rounded-rosenbrock": rounded("rosenbrock4", 0),
    "rounded-tang": rounded("styblinski-tang3", 0),
    "rounded-levy": rounded("levy5", 1),
    "tabulated-hartmann": tabulated(hartmann3, 3, 300, 0.3),
    "tabulated-hartmann6": tabulated(hartmann6, 6, 1000, 0.1),
    "tabulated-levy": tabulated(lambda x: math.log(1 + levy(20 * x - 5)), 4, 600, 0.3),
    "tabulated-tang": tabulated(lambda x: styblinski_tang(9 * x - 4.5), 4, 600, 10),
}

BRANIN_CURRIN = front(cube(2), branin_currin, 40, (18, 6))
REPORTED = {
    "branin-currin": BRANIN_CURRIN,
    "branin-currin-told": replace(BRANIN_CURRIN, corner=(18, 6)),
    "noisy-branin-currin": replace(BRANIN_CURRIN, corner=(18, 6), noise=(2, 0.2)),
    "batches-branin-currin": replace(BRANIN_CURRIN, corner=(18, 6), batch=4),
    "dtlz2": front(cube(6), dtlz2, 60, [1.1] * 3),
    "dtlz2-five-goals": front(cube(7), lambda x: dtlz2(x, 5), 40, [1.1] * 5),
    "zdt2": front(cube(5), lambda x: zdt(x, 2), 40, (1.1, 1.1)),
    "binh-korn": front(box((0, 5), (0, 3)), binh_korn, 30, (140, 55), constraints=2),
    "mixture-bowl": mixture((0.5, 0.3, 0.2, 0, 0), 25),
    "stepped-mixture-bowl": mixture((0.15, 0, 0.45, 0.05, 0.35), 25, step=0.05),
    "plate-branin": near_copies(batched("branin", 36, 24)),
    "batches-branin": batched("branin", 60, 24),
    "batches-hartmann6": batched("hartmann6", 80, 8),
    "ball": failing(cube(4), np.sum, lambda x: ((x - 0.5) ** 2).sum() > 0.25, 40, 1),
    "disc-rosenbrock": failing(cube(2, -1.5, 1.5), rosenbrock, lambda x: x @ x > 2, 40, 0),
    "cliff-hartmann6": failing(cube(6), hartmann6, lambda x: x.sum() > 2.2, 60, HARTMANN6_MINIMUM),
    "flaky-branin": failing(BRANIN_BOX, branin, by_chance, 30, BRANIN_MINIMUM),
    "crashing-training": training_unless(lambda p: p["layers"] > 5 or p["optimizer"] == "rmsprop"),
    "gardner": single(cube(2, 0, 6), gardner, 30, 0.253236, constraints=1),
    "checked-first": single(cube(4), checked_first, 40, 1.6, constraints=1),
}


def read_table(path: Path) -> tuple[list[list[str]], list[float]]:
    with path.open() as file:
        _, *rows = csv.reader(file)
    return [row[:-1] for row in rows], [float(row[-1]) for row in rows]


def laboratory_cases(folder: Path) -> dict[str, Case]:
    """From the tables of Liang et al. (2021) and Shields et al. (2021), which are not in this tree."""
    cases = {}
    for name, sign in ("barrel", -1), ("silver", 1), ("blend", -1):
        rows, results = read_table(folder / f"{name}.csv")
        points: list[Point] = [{f"x{i}": float(cell) for i, cell in enumerate(row)} for row in rows]
        cases[name] = listed(points, [sign * result for result in results], 40)
        if name == "barrel":
            cases["barrel-box"] = nearest_design(points, results, 40)
    rows, results = read_table(folder / "arylation.csv")
    yields = {tuple(row[1:]): result for row, result in zip(rows, results, strict=True)}
    space = {f"x{i}": {"choices": sorted(set(column))} for i, column in enumerate(zip(*yields, strict=True))}
    cases["arylation"] = Case(
        space, lambda p: [-yields[tuple(p.values())]], 40, "best", lambda h: -min(y[0] for _, y in h)
    )
    return cases


class Campaign:
    """One optimizer's pass over a case. A seed gives every optimizer the same sequence of noise."""

    def __init__(self, case: Case, seed: int) -> None:
        self.case, self.seed = case, seed
        self.random = np.random.default_rng([seed, 1])
        self.history: History = []

    def batches(self) -> list[int]:
        """The first takes what is left over."""
        count, first = divmod(self.case.trials, self.case.batch)
        return [first] * (first > 0) + [self.case.batch] * count

    def measure(self, point: Point) -> list[float]:
        outcome = [float(value) for value in self.case.function(point)]
        self.history.append((point, outcome))
        noise = itertools.chain(self.case.noise, itertools.repeat(0.0))
        return [value + sd * self.random.normal() for value, sd in zip(outcome, noise, strict=False)]
