"""A gpfit config as NumPy arrays and a kernel tree, for the peers.

It assumes a clean file and a valid config. Starting values that gpfit takes from the data are passed
in by name.
"""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import yaml

Table = dict[str, np.ndarray]
COMBINATIONS = ("sum", "product", "mix")
LEAVES = ("rbf", "matern12", "matern32", "matern52", "rq", "periodic", "linear", "hamming", "constant")


@dataclass
class Parameter:
    names: list[str]
    value: np.ndarray
    prior: dict[str, Any] | None
    bounds: tuple[float, float]
    fixed: bool
    kind: str


@dataclass
class Node:
    kind: str
    columns: list[int] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)
    slots: dict[str, int] = field(default_factory=dict)
    spans: list[float] = field(default_factory=list)  # of a periodic leaf's columns


def listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def read_table(path: Path) -> Table:
    with path.open(newline="") as stream:
        header, *rows = csv.reader(stream)
    return dict(zip(header, np.array(rows).T, strict=True))


def numbers(column: np.ndarray) -> np.ndarray:
    return np.array([math.nan if cell == "" else float(cell) for cell in column])


def is_text(column: np.ndarray) -> bool:
    try:
        numbers(column)
    except ValueError:
        return True
    return False


def feature(spec: Any, table: Table) -> Any:
    if isinstance(spec, str):
        return numbers(table[spec])
    ((operation, operand),) = spec.items()
    if operation == "log":
        return np.log(feature(operand, table))
    if operation == "equals":
        return 1.0 * (table[operand[0]] == str(operand[1]))
    if operation == "fill":
        return np.nan_to_num(feature(operand[0], table), nan=float(operand[1]))
    terms = np.array([feature(term, table) for term in operand])
    if operation == "difference":
        return terms[0] - terms[1]
    return terms.sum(axis=0) if operation == "sum" else terms.mean(axis=0)


def dealt(spec: Any, i: int) -> Any:
    if isinstance(spec, dict) and "value" in spec:
        return spec | {"value": dealt(spec["value"], i)}
    return spec[i] if isinstance(spec, list) else spec


class Model:
    def __init__(self, path: Path, values: dict[str, float] | None = None) -> None:
        self.config = yaml.safe_load(path.read_text())
        self.values = values or {}
        data = self.config["data"]
        table = self.with_features(read_table(path.parent / data["file"]))
        left_out = [data["target"], *listed(data.get("ignore", []))]
        others = [] if "features" in self.config else [name for name in table if name not in left_out]
        self.all_inputs = {name: is_text(table[name]) for name in data.get("inputs", others)}
        self.inputs: list[tuple[str, bool]] = []  # a column, and whether it is read as labels
        self.parameters: list[Parameter] = []
        self.periodic: list[Node] = []
        self.root = self.add_node(self.config.get("kernel") or self.default_kernel(), "kernel", is_term=True)
        self.noise = self.add_parameter("noise", ["noise"], self.config.get("noise"))
        self.mean = self.add_parameter("mean", ["mean"], self.config.get("mean", 0))

        target = numbers(table[data["target"]])
        table = {name: column[~np.isnan(target)] for name, column in table.items()}
        target = target[~np.isnan(target)]
        if data.get("transform") == "log":
            target = np.log(target)
        self.levels: dict[str, int] = {}
        raw = self.matrix(table)
        logged = [name in listed(data.get("log", [])) and not as_labels for name, as_labels in self.inputs]
        raw[:, logged] = np.log(raw[:, logged])
        raw = np.where(np.isnan(raw), (np.nanmin(raw, axis=0) + np.nanmax(raw, axis=0)) / 2, raw)
        self.low, self.span = np.zeros(raw.shape[1]), np.ones(raw.shape[1])
        if data.get("normalize", True):
            self.low, self.span = raw.min(0), np.where(np.ptp(raw, axis=0) > 0, np.ptp(raw, axis=0), 1)
        for node in self.periodic:
            node.spans = self.span[node.columns].tolist()
        self.centre, self.spread = 0.0, 1.0
        if data.get("standardize", True):
            self.centre, self.spread = target.mean(), target.std(ddof=1)
        self.x = (raw - self.low) / self.span
        self.y = (target - self.centre) / self.spread

    def default_kernel(self) -> Any:
        kinds = [kind for kind in ("matern52", "hamming") if self.input_names(kind, None)]
        return {"product": kinds} if len(kinds) > 1 else kinds[0]

    def with_features(self, table: Table) -> Table:
        for name, spec in self.config.get("features", {}).items():
            table[name] = feature(spec, table)
        return table

    def matrix(self, table: Table) -> np.ndarray:
        def codes(column: np.ndarray) -> list[int]:
            return [self.levels.setdefault(str(cell), len(self.levels)) for cell in column]

        columns = [(codes if as_labels else numbers)(table[name]) for name, as_labels in self.inputs]
        return np.array(columns, dtype=float).T

    def add_parameter(self, kind: str, names: list[str], own: Any) -> int:
        spec: dict[str, Any] = {}
        for layer in (self.config.get("defaults", {}).get(kind), own):
            if layer not in (None, "auto"):
                spec |= layer if isinstance(layer, dict) else {"value": layer}
        if names[0] in self.values:
            spec["value"] = [self.values[name] for name in names]
        start = spec.get("value", 1 / len(names)) if kind == "weights" else spec["value"]
        value = np.broadcast_to(np.array(start, dtype=float), len(names)).copy()
        low, high = map(float, spec.get("bounds", (-math.inf if kind == "mean" else 1e-6, math.inf)))
        self.parameters.append(
            Parameter(names, value, spec.get("prior"), (low, high), spec.get("fixed", False), kind)
        )
        return len(self.parameters) - 1

    def input_names(self, kind: str, columns: Any) -> list[str]:
        if columns is None:
            return [name for name, text in self.all_inputs.items() if text == (kind == "hamming")]
        return listed(columns)

    def expand(self, specs: list[Any]) -> Iterator[Any]:
        for spec in specs:
            if isinstance(spec, dict) and spec.get("each"):
                kind = next(key for key in spec if key in LEAVES)
                for i, column in enumerate(self.input_names(kind, spec[kind])):
                    sibling = {key: dealt(value, i) for key, value in spec.items()} | {kind: column}
                    yield sibling | ({"name": f"{spec['name']}.{i}"} if "name" in spec else {})
            else:
                yield spec

    def add_node(self, spec: Any, path: str, is_term: bool) -> Node:
        spec = {spec: None} if isinstance(spec, str) else spec
        node = Node(next(key for key in spec if key in COMBINATIONS + LEAVES))
        path = spec.get("name", path)

        def add(kind: str, labels: list[Any] | None = None) -> None:
            names = [f"{path}.{kind}[{label}]" for label in labels] if labels else [f"{path}.{kind}"]
            node.slots[kind] = self.add_parameter(kind, names, spec.get(kind))

        if spec.get("scale", "auto" if is_term and node.kind != "sum" else "none") != "none":
            add("scale")
        if node.kind in COMBINATIONS:
            children = list(self.expand(spec[node.kind]))
            if node.kind == "mix":
                add("weights", list(range(len(children))))
            node.children = [
                self.add_node(child, f"{path}.{i}", node.kind == "sum") for i, child in enumerate(children)
            ]
        elif node.kind != "constant":
            names = self.input_names(node.kind, spec[node.kind])
            used = [(name, node.kind == "hamming") for name in names]
            self.inputs += [column for column in used if column not in self.inputs]
            node.columns = [self.inputs.index(column) for column in used]
            labels = names if spec.get("ard", True) else None
            add("lengthscale", labels)
            if node.kind == "periodic":
                add("period", labels)
                self.periodic.append(node)
            if node.kind == "rq":
                add("alpha")
        return node
