"""Seeded tables drawn from known kernels, for optimum.py. A problem depends on its seed alone."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Node = dict[str, Any]

PROFILES: dict[str, Callable[[Array, float], Array]] = {
    "rbf": lambda r, _: np.exp(-(r**2) / 2),
    "matern12": lambda r, _: np.exp(-r),
    "matern32": lambda r, _: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
    "matern52": lambda r, _: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
    "rq": lambda r, alpha: (1 + r**2 / (2 * alpha)) ** -alpha,
}
PARAMETERS = ("scale", "lengthscale", "period", "alpha", "weights")
SPAN = 250.0  # of every numeric input, in its own units


def covariance(node: Node, columns: dict[str, Array]) -> Array:
    """The textbook formulas, over inputs in [0, 1]. A node's first key is its type."""
    kind, operand = next(iter(node.items()))
    scale: float = node.get("scale", 1.0)
    if kind == "constant":
        return np.full((1, 1), scale)
    if kind in ("sum", "mix", "product"):
        weights = node.get("weights", [1.0] * len(operand))
        parts = (weight * covariance(child, columns) for weight, child in zip(weights, operand, strict=True))
        combined: Array = np.asarray(math.prod(parts) if kind == "product" else sum(parts))
        return scale * combined
    total: Array = np.array(0.0)
    for i, name in enumerate(operand):
        x, length = columns[name], node["lengthscale"][i]
        if kind == "linear":
            total = total + np.outer(x, x) / length**2
        elif kind == "hamming":
            total = total + (x[:, None] != x) / length
        elif kind == "periodic":
            total = total + 2 * (np.sin(np.pi * SPAN * (x[:, None] - x) / node["period"][i]) / length) ** 2
        else:
            total = total + ((x[:, None] - x) / length) ** 2
    if kind in PROFILES:
        return scale * PROFILES[kind](np.sqrt(total), node.get("alpha", 1.0))
    return scale * (total if kind == "linear" else np.exp(-total))


def restate(node: Node, variance: float | None) -> Node:
    """The node with its scales in units of `variance`; or, given None, without any values."""
    kind, operand = next(iter(node.items()))
    children = kind in ("sum", "mix", "product")
    stated = {kind: [restate(child, variance) for child in operand] if children else operand}
    for key in PARAMETERS if variance else ():
        if key in node:
            stated[key] = node[key] / variance if key == "scale" else node[key]
    return stated


@dataclass
class Builder:
    """Draws inputs, and leaves at scales that those inputs can resolve."""

    random: np.random.Generator
    rows: int
    columns: dict[str, Array] = field(default_factory=dict)
    even: bool = False

    def between(self, low: float, high: float) -> float:
        return math.exp(self.random.uniform(math.log(low), math.log(high)))

    def inputs(self, count: int) -> list[str]:
        names = []
        for _ in range(count):
            sampling = self.random.choice(["even", "uniform", "clustered", "skewed"])
            x = self.random.random(self.rows)
            if sampling == "even" and count == 1 and not self.columns:
                x, self.even = np.arange(self.rows, dtype=float), True
            elif sampling == "clustered":
                centres = self.random.random(self.random.integers(4, 13))
                x = self.random.choice(centres, self.rows) + self.between(0.003, 0.05) * x
            elif sampling == "skewed":
                x = x**2
            names.append(f"x{len(self.columns)}")
            self.columns[names[-1]] = (x - x.min()) / np.ptp(x)
        return names

    def labels(self) -> Node:
        self.columns["group"] = self.random.integers(0, self.random.integers(2, 7), self.rows).astype(float)
        return {"hamming": ["group"], "lengthscale": [self.between(0.3, 5)]}

    def distance(self, names: list[str], kind: str = "", shortest: float = 0, longest: float = 1) -> Node:
        """Up to five of the inputs matter, with lengthscales from 1.5 spacings of the points up."""
        active = self.random.permutation(len(names))[: self.random.integers(1, min(len(names), 5) + 1)]
        shortest = min(max(shortest, 1.5 * self.rows ** (-1 / len(active))), longest)
        lengths = [self.between(shortest, longest) if i in active else 30.0 for i in range(len(names))]
        kind = kind or str(self.random.choice(list(PROFILES)))
        return {kind: names, "lengthscale": lengths} | (
            {"alpha": self.between(0.3, 5)} if kind == "rq" else {}
        )

    def periodic(self, names: list[str], fewest: float = 1.3, most: float = math.inf) -> Node:
        """Down to three gaps of an even input, and a fifth of the mean gap of an uneven one."""
        most = min(most, self.rows / 3 if self.even else 5 * self.rows)
        return {
            "periodic": names,
            "lengthscale": [self.between(0.5, 2) * len(names) ** 0.5 for _ in names],
            "period": [SPAN / self.between(fewest, most) for _ in names],
        }

    def linear(self, names: list[str]) -> Node:
        return {"linear": names, "lengthscale": [self.between(0.3, 3) for _ in names]}

    def some_inputs(self, most: int = 10) -> list[str]:
        return self.inputs(round(self.between(0.7, most + 0.49)))

    def sum(self, *terms: Node) -> Node:
        return {"sum": [term | {"scale": self.between(0.1, 1)} for term in terms]}


def two_scales(b: Builder) -> Node:
    names = b.some_inputs(2)
    return b.sum(b.distance(names, shortest=0.15), b.distance(names, longest=0.1))


def trend_and_season(b: Builder) -> Node:
    t = b.inputs(1)
    return b.sum(b.linear(t) if b.random.random() < 0.4 else b.distance(t, shortest=0.1), b.periodic(t, 4))


def drifting_season(b: Builder) -> Node:
    t = b.inputs(1)
    return {"product": [b.distance(t, "rbf", shortest=0.2), b.periodic(t, 8, b.rows / 3)]}


def season_and_inputs(b: Builder) -> Node:
    return b.sum(b.periodic(b.inputs(1), 2, b.rows / 3), b.distance(b.some_inputs(4), shortest=0.2))


def two_seasons(b: Builder) -> Node:
    t = b.inputs(1)
    return b.sum(b.periodic(t, 2, b.rows / 4), b.periodic(t, 2, b.rows / 4))


def additive(b: Builder) -> Node:
    names = b.inputs(int(b.random.integers(2, 9)))
    return b.sum(*(b.distance([name], shortest=3 * len(names) / b.rows) for name in names))


def linear_and_rest(b: Builder) -> Node:
    names = b.some_inputs()
    return b.sum(b.linear(names), b.distance(names), {"constant": None})


def mixture(b: Builder) -> Node:
    share = b.random.uniform(0.2, 0.8)
    return {
        "mix": [b.distance(b.some_inputs(4)), b.distance(b.some_inputs(4))],
        "weights": [share, 1 - share],
    }


FAMILIES: dict[str, Callable[[Builder], Node]] = {
    "one input": lambda b: b.distance(b.inputs(1)),
    "several inputs": lambda b: b.distance(b.inputs(int(b.random.integers(2, 11)))),
    "default model": lambda b: b.distance(b.some_inputs(), "matern52"),
    "with labels": lambda b: {"product": [b.distance(b.some_inputs(9)), b.labels()]},
    "periodic": lambda b: b.periodic(b.inputs(1)),
    "periodic in two inputs": lambda b: b.periodic(b.inputs(2), most=b.rows / 10),
    "trend and season": trend_and_season,
    "drifting season": drifting_season,
    "season and inputs": season_and_inputs,
    "two seasons": two_seasons,
    "two scales": two_scales,
    "additive": additive,
    "linear and rest": linear_and_rest,
    "mix": mixture,
}


@dataclass
class Problem:
    seed: int
    family: str
    rows: int
    columns: dict[str, Array]
    kernel: Node
    noise: float
    informed: Node | None = None  # the model to fit, at good values, if it is not the kernel

    def write(self, folder: Path) -> None:
        """table.csv; default.yaml, which gives no value; and truth.yaml, one start at the true ones."""
        matrix = covariance(self.kernel, self.columns) + self.noise * np.eye(self.rows)
        y = np.linalg.cholesky(matrix) @ np.random.default_rng([self.seed, 1]).standard_normal(self.rows)
        cells = [
            [f"g{value:.0f}" if name == "group" else repr(float(SPAN * value)) for value in column]
            for name, column in self.columns.items()
        ]
        lines = [[*self.columns, "y"], *zip(*cells, map(repr, y.tolist()), strict=True)]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "table.csv").write_text("".join(",".join(line) + "\n" for line in lines))
        variance = float(y.var(ddof=1))
        common = {
            "data": {"file": "table.csv", "target": "y"},
            "priors": "weak" if self.family == "default model" or self.informed else "none",
        }
        root = self.informed or self.kernel
        root = root if "sum" in root else root | {"scale": 1.0}
        truth = {"kernel": restate(root, variance), "noise": self.noise / variance, "fit": {"starts": 1}}
        truth["mean"] = -float(y.mean()) / variance**0.5
        (folder / "default.yaml").write_text(json.dumps(common | {"kernel": restate(root, None)}))
        (folder / "truth.yaml").write_text(json.dumps(common | truth))


def draw_problem(seed: int, rows: tuple[int, int] = (50, 3000)) -> Problem:
    builder = Builder(np.random.default_rng(seed), 0)
    builder.rows = round(builder.between(*rows))
    family = list(FAMILIES)[seed % len(FAMILIES)]
    kernel = FAMILIES[family](builder)
    return Problem(seed, family, builder.rows, builder.columns, kernel, builder.between(0.02, 0.5) ** 2)


def draw_fast_signal(seed: int, rows: tuple[int, int] = (50, 3000)) -> Problem:
    """A fast wave, mostly over a trend, which the default model must take for signal and not for noise."""
    b = Builder(np.random.default_rng(seed), 0)
    b.rows = round(b.between(*rows))
    names = b.some_inputs(6)
    fast = str(b.random.choice(names))
    wave: Node = b.periodic([fast], b.rows / 40 + 3, b.rows / 5) | {"lengthscale": [4.0], "scale": 16.0}
    trend = {"rbf": [fast], "lengthscale": [b.between(0.2, 1)], "scale": b.between(0.01, 10)}
    lengths = [wave["period"][0] / SPAN / 2 if name == fast else 30.0 for name in names]
    informed = {"matern52": names, "lengthscale": lengths}
    noise = b.between(0.02, 0.3) ** 2
    return Problem(seed, "fast signal", b.rows, b.columns, {"sum": [wave, trend]}, noise, informed)
