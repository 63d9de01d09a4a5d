"""Test functions for tests/bench/optimization.py. All are minimized; spaces are in gpfit's config form."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Point = dict[str, Any]
Space = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Problem:
    space: Space
    function: Callable[[Point], float]
    minimum: float
    trials: int
    noise: float = 0.0


class Run:
    """One optimizer's pass over a problem. A seed gives every optimizer the same sequence of noise."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem = problem
        self.random = np.random.default_rng([seed, 1])
        self.true: list[float] = []
        self.observed: list[float] = []

    def measure(self, point: Point) -> float:
        self.true.append(float(self.problem.function(point)))
        self.observed.append(self.true[-1] + self.problem.noise * float(self.random.normal()))
        return self.observed[-1]

    def regret(self) -> float:
        """How far the trial with the best observed value truly is from the minimum."""
        return self.true[int(np.argmin(self.observed))] - self.problem.minimum


def is_active(setting: dict[str, Any], point: Point) -> bool:
    return all(point.get(parent) == label for parent, label in setting.get("when", {}).items())


def box(*ranges: tuple[float, float]) -> Space:
    return {f"x{i}": {"range": list(limits)} for i, limits in enumerate(ranges)}


def of_vector(function: Callable[[Any], Any]) -> Callable[[Point], float]:
    return lambda point: float(function(np.array([point[f"x{i}"] for i in range(len(point))])))


def branin(x: Any) -> Any:
    valley = x[1] - 5.1 / (4 * math.pi**2) * x[0] ** 2 + 5 / math.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[0]) + 10


HARTMANN_DEPTHS = np.array([1.0, 1.2, 3.0, 3.2])
HARTMANN3_WIDTHS = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
HARTMANN3_CENTRES = 1e-4 * np.array(
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
)
HARTMANN6_WIDTHS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
HARTMANN6_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann3(x: Any) -> Any:
    return -HARTMANN_DEPTHS @ np.exp(-(HARTMANN3_WIDTHS * (x - HARTMANN3_CENTRES) ** 2).sum(axis=1))


def hartmann6(x: Any) -> Any:
    return -HARTMANN_DEPTHS @ np.exp(-(HARTMANN6_WIDTHS * (x - HARTMANN6_CENTRES) ** 2).sum(axis=1))


def rosenbrock(x: Any) -> Any:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def ackley(x: Any) -> Any:
    return 20 + math.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean())) - np.exp(np.cos(2 * math.pi * x).mean())


def levy(x: Any) -> Any:
    w = 1 + (x - 1) / 4
    middle = ((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(math.pi * w[:-1] + 1) ** 2)).sum()
    return np.sin(math.pi * w[0]) ** 2 + middle + (w[-1] - 1) ** 2 * (1 + np.sin(2 * math.pi * w[-1]) ** 2)


def styblinski_tang(x: Any) -> Any:
    return (x**4 - 16 * x**2 + 5 * x).sum() / 2


def camel(x: Any) -> Any:
    return (4 - 2.1 * x[0] ** 2 + x[0] ** 4 / 3) * x[0] ** 2 + x[0] * x[1] + 4 * (x[1] ** 2 - 1) * x[1] ** 2


def goldstein_price(x: Any) -> Any:
    a, b = x
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2)
    return first * (30 + (2 * a - 3 * b) ** 2 * (18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2))


TRAINING_SPACE: Space = {
    "optimizer": {"choices": ["adam", "sgd", "rmsprop"]},
    "lr": {"range": [1e-5, 1.0], "log": True},
    "layers": {"range": [1, 8], "integer": True},
    "dropout": {"range": [0.0, 0.6]},
    "momentum": {"range": [0.0, 0.99], "when": {"optimizer": "sgd"}},
    "beta": {"range": [0.8, 0.999], "when": {"optimizer": "adam"}},
}


def training_loss(point: Point) -> float:
    """An invented tuning problem: sgd wins, but only with its own rate and momentum. Its minimum is 0."""
    if point["optimizer"] == "sgd":
        floor, best_rate = 1.5 * (point["momentum"] - 0.8) ** 2, -1.0 - point["momentum"]
    elif point["optimizer"] == "adam":
        floor, best_rate = 0.1 + 20 * (point["beta"] - 0.95) ** 2, -3.0
    else:
        floor, best_rate = 0.25, -3.5
    rate = 1 - math.exp(-((math.log10(point["lr"]) - best_rate) ** 2) / 3)
    shape = 0.02 * (point["layers"] - 5) ** 2 + 2 * (point["dropout"] - 0.04 * point["layers"]) ** 2
    return float(floor + rate + shape)


UNIT = (0.0, 1.0)
HARTMANN3_MINIMUM, HARTMANN6_MINIMUM = -3.862779787, -3.322368011

MAIN = {
    "branin": Problem(box((-5, 10), (0, 15)), of_vector(branin), 0.397887358, 30),
    "hartmann6": Problem(box(*[UNIT] * 6), of_vector(hartmann6), HARTMANN6_MINIMUM, 60),
    "noisy-hartmann6": Problem(box(*[UNIT] * 6), of_vector(hartmann6), HARTMANN6_MINIMUM, 60, noise=0.1),
    "hartmann3-in-20": Problem(
        box(*[UNIT] * 20), of_vector(lambda x: hartmann3(x[[3, 11, 17]])), HARTMANN3_MINIMUM, 40
    ),
    "mixed": Problem(TRAINING_SPACE, training_loss, 0.0, 40),
}

# A check that the defaults do not suit those five alone. The middle of the box is never the answer.
OTHERS = {
    "camel": Problem(box((-3, 3), (-2, 2)), of_vector(camel), -1.031628453, 30),
    "goldstein-price": Problem(box((-2, 2), (-2, 2)), of_vector(goldstein_price), 3.0, 30),
    "rosenbrock4": Problem(box(*[(-2, 2)] * 4), of_vector(rosenbrock), 0.0, 40),
    "styblinski-tang3": Problem(box(*[(-5, 5)] * 3), of_vector(styblinski_tang), -39.166165704 * 3, 40),
    "ackley5": Problem(box(*[(-5, 10)] * 5), of_vector(ackley), 0.0, 50),
    "levy5": Problem(box(*[(-5, 15)] * 5), of_vector(levy), 0.0, 50),
    "levy4-near-corner": Problem(box(*[(0, 12)] * 4), of_vector(levy), 0.0, 40),
    "noisy-branin": Problem(box((-5, 10), (0, 15)), of_vector(branin), 0.397887358, 40, noise=1.0),
    "noisy-hartmann3": Problem(box(*[UNIT] * 3), of_vector(hartmann3), HARTMANN3_MINIMUM, 40, noise=0.2),
    "branin-in-20": Problem(
        box(*[UNIT] * 20), of_vector(lambda x: branin([15 * x[5] - 5, 15 * x[14]])), 0.397887358, 40
    ),
}

PROBLEMS = MAIN | OTHERS
