"""Seeded random configs over one small table, which between them use every key of the language.

Each comes with a twin for the oracle, which knows only the kernel, parameter and feature keys. The twin
has its values in normalized units, and `prepare` in record.py applies the other keys to its table.
"""

import math
import random

NUMBERS = ["x", "rate", "depth", "offset time", "größe", "flat"]
LABELS = ["method", "shuffle", "tag"]
SMOOTH = ["rbf", "matern12", "matern32", "matern52", "rq", "periodic", "linear"]
STARTS = {"scale": (0.2, 2), "lengthscale": (0.3, 3), "period": (0.7, 6), "alpha": (0.3, 4)}
STARTS |= {"noise": (0.05, 0.5), "mean": (-1, 1)}
FEATURES = {
    "log_rate": {"log": "rate"},
    "total": {"sum": ["x", "depth", "log_rate"]},
    "level": {"mean": [{"log": "depth"}, {"fill": [{"log": "decay"}, -2]}]},
    "gap": {"difference": ["total", {"fill": ["decay", 0.25]}]},
    "is_adam": {"equals": ["method", "adam"]},
    "is_deep": {"equals": ["depth", 3]},
    "shuffled": {"equals": ["shuffle", True]},
}
SPACE = {
    "x": {"range": [-1, 4]},
    "rate": {"range": [1e-4, 2], "log": True},
    "depth": {"range": [1, 8], "integer": True},
    "größe": {"range": [0, 10], "step": 0.5},
    "method": {"choices": ["adam", "sgd", "lion", "unused"]},
    "decay": {"range": [0, 1], "when": {"method": ["sgd", "lion"]}},
}


def table():
    rng = random.Random(0)
    rows = [["x", "method", "rate", "y", "depth", "offset time", "shuffle", "größe", "flat", "tag", "decay"]]
    for i in range(41):
        x, rate, method = rng.uniform(-2, 3), 10 ** rng.uniform(-3, 0), rng.choice(["adam", "sgd", "lion"])
        y = "" if i % 13 == 5 else f"{math.exp(0.4 * math.sin(2 * x) + 0.3 * rate + rng.gauss(0, 0.2)):.4f}"
        rows.append(
            [f"{x:.3f}", method, f"{rate:.3e}", y, str(rng.randint(1, 4)), f"{2000 + i / 12:.4f}"]
            + [rng.choice(["True", "False"]), str(rng.randint(0, 12) / 2), "7"]
            + [rng.choice(["a, b", "A", "a", "", "01"]), "" if method == "adam" else f"{rng.random():.3f}"]
        )
    return rows


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.numbers, self.labels = list(NUMBERS), list(LABELS)
        self.all_numbers, self.all_labels = [], []
        self.defaults = {}
        self.repeatable = []
        self.names = 0

    def chance(self, probability):
        return self.rng.random() < probability

    def some(self, items, most=4):
        return self.rng.sample(items, self.rng.randint(1, min(most, len(items))))

    def number(self, low, high):
        value = round(self.rng.uniform(low, high), 3)
        return max(1, round(value)) if low > 0 and high >= 2 and self.chance(0.15) else value

    def prior(self, kind, count):
        if kind == "weights" and self.chance(0.8):
            each = [self.number(0.5, 4) for _ in range(count)]
            return {"dirichlet": each if count and self.chance(0.5) else self.number(0.5, 4)}
        family = (
            "normal" if kind == "mean" else self.rng.choice(["gamma", "lognormal", "normal", "half_cauchy"])
        )
        first = self.number(-1, 1) if "normal" in family else self.number(0.5, 4)
        return {family: first if family == "half_cauchy" else [first, self.number(0.5, 4)]}

    def value(self, kind, count):
        if kind == "weights":
            shares = [self.rng.randint(1, 9) for _ in range(count)]
            return [share / sum(shares) for share in shares]
        if count and self.chance(0.5):
            return [self.number(*STARTS[kind]) for _ in range(count)]
        return self.number(*STARTS[kind])

    def parameter(self, kind, count, has_value):
        """`count` is the length that a list would have, or 0 where there can be none."""
        if has_value and self.chance(0.5):
            return self.value(kind, count)
        spec = {"value": self.value(kind, count)} if has_value else {}
        if self.chance(0.3):
            spec["fixed"] = self.chance(0.6)
        if kind != "weights" and self.chance(0.3):
            spec["bounds"] = [-5 if kind == "mean" else 0.01, self.rng.choice([50, 1e7, math.inf])]
        if self.chance(0.5):
            spec["prior"] = self.prior(kind, count) if self.chance(0.9) else None
        return spec

    def give(self, node, kind, count=0):
        default = self.defaults.get(kind, {})
        needed = kind != "weights" and isinstance(default, dict) and "value" not in default
        if needed or self.chance(0.5):
            node[kind] = self.parameter(kind, count, needed or self.chance(0.6))
        elif self.chance(0.2):
            node[kind] = "auto"

    def leaf(self, in_list):
        kind = self.rng.choice([*SMOOTH, "hamming", "hamming", "constant"])
        if kind == "constant":
            return {kind: None if self.chance(0.8) else self.some(self.numbers)}, 0
        everything = self.all_labels if kind == "hamming" else self.all_numbers
        if everything and self.chance(0.25):
            columns, node = everything, {kind: None}
        else:
            columns = self.some([*self.labels, "depth"] if kind == "hamming" else self.numbers)
            node = {kind: columns[0] if len(columns) == 1 and self.chance(0.7) else columns}
        if in_list and self.chance(0.35):
            node["each"] = self.chance(0.85)
        if self.chance(0.3):
            node["ard"] = self.chance(0.2)
        siblings = len(columns) if node.get("each") else 0
        count = siblings or (len(columns) if node.get("ard", True) else 0)
        self.give(node, "lengthscale", count)
        if kind == "periodic":
            self.give(node, "period", count)
        if kind == "rq":
            self.give(node, "alpha", siblings)
        return node, siblings

    def node(self, depth, parent):
        """A node, and how many children of its parent it stands for."""
        is_term = parent in (None, "sum")
        copies = [(node, count) for node, count, was_term in self.repeatable if was_term == is_term]
        if copies and self.chance(0.15):
            return self.rng.choice(copies)  # the same object, which PyYAML writes as an alias
        names_before, siblings = self.names, 0
        if depth and self.chance(0.55 if parent else 0.9):
            kind = self.rng.choice(["sum", "product", "mix"])
            children = [self.node(depth - 1, kind) for _ in range(self.rng.randint(1, 3))]
            node = {kind: [child for child, _ in children]}
            if kind == "mix":
                self.give(node, "weights", sum(count for _, count in children))
        else:
            node, siblings = self.leaf(parent is not None)
        has_scale = is_term and "sum" not in node
        if self.chance(0.15):
            node["scale"] = "none"
        elif has_scale or self.chance(0.25):
            self.give(node, "scale", siblings)
        if self.chance(0.2):
            self.names += 1
            node["name"] = self.rng.choice(["part", "a b", "x.y", "größe"]) + str(self.names)
        if len(node) == 1 and None in node.values():
            node = next(iter(node))
        elif self.chance(0.3):
            node = dict(reversed(node.items()))
        if self.names == names_before:
            self.repeatable.append((node, siblings or 1, is_term))
        return node, siblings or 1

    def data_keys(self):
        data = {"file": "table.csv", "target": "y"}
        config = {"data": data}
        if self.chance(0.15):
            config |= {"goal": "minimize", "space": SPACE}
            self.numbers = self.all_numbers = [name for name in SPACE if name != "method"]
            self.labels = self.all_labels = ["method"]
        else:
            self.choose_inputs(config, data)
        if self.chance(0.15):
            data["transform"] = "log"
        for key in ["normalize", "standardize"]:
            if self.chance(0.3):
                data[key] = self.chance(0.2)
        if data.get("normalize") is False and "offset time" in self.numbers:
            # A product of linear leaves on values near 2,000 leaves neither side eight good digits.
            self.numbers.remove("offset time")
            self.all_numbers = []
        return config

    def choose_inputs(self, config, data):
        if self.chance(0.25):
            data["empty_inputs"] = self.rng.choice(["fill", "drop"])
            self.numbers.append("decay")
        if self.chance(0.3):
            config["features"] = FEATURES
            self.numbers += list(FEATURES)
            self.labels.append("is_deep")
        elif self.chance(0.3):
            data["log"] = ["rate"]
        inputs = self.some(list(dict.fromkeys(self.numbers + LABELS)), 7)
        if "features" in config or self.chance(0.5):
            data["inputs"] = inputs
        else:
            data["ignore"] = [name for name in table()[0] if name not in [*inputs, "y"]]
            inputs = [name for name in table()[0] if name in inputs]
        self.all_numbers = [name for name in inputs if name not in LABELS]
        self.all_labels = [name for name in inputs if name in LABELS]

    def config(self):
        config = self.data_keys()
        if "features" in config and "transform" not in config["data"] and self.chance(0.5):
            config["features"] = FEATURES | {"log_y": {"log": "y"}}
            config["data"]["target"] = "log_y"
        for kind in [*STARTS, "weights"]:
            if self.chance(0.55):
                self.defaults[kind] = self.parameter(kind, 0, kind != "weights" and self.chance(0.8))
        if self.defaults:
            config["defaults"] = self.defaults
        config["kernel"] = self.node(3, None)[0]
        self.give(config, "noise")
        self.give(config, "mean")
        config.setdefault("mean", "auto")  # the oracle takes a missing mean for 0, over any default
        return config


def in_own_units(node, rng, spans, deviation):
    """Rewrites some plain lengthscales and top-level scales of a kernel that has no aliases."""
    if isinstance(node, str):
        return
    for kind in ["rbf", "matern12", "matern32", "matern52", "rq", "linear"]:
        columns, value = node.get(kind), node.get("lengthscale")
        if columns and node.get("ard", True) and isinstance(value, (float, list)) and rng.random() < 0.7:
            columns = [columns] if isinstance(columns, str) else columns
            values = value if isinstance(value, list) else [value] * len(columns)
            own = [value * spans[column] for value, column in zip(values, columns, strict=True)]
            node["lengthscale"] = {"value": own, "units": "own"}
    if deviation and isinstance(node.get("scale"), float):
        node["scale"] = {"value": node["scale"] * deviation**2, "units": "own"}
    for kind in ["sum", "product", "mix"]:
        for child in node.get(kind, []):
            in_own_units(child, rng, spans, deviation if kind == "sum" and "scale" not in node else None)


def with_own_units(config, seed, spans, centre, deviation):
    """The same model, with values in the data's own units."""
    rng = random.Random(seed)
    config = {key: unaliased(value) for key, value in config.items()}
    in_own_units(config["kernel"], rng, spans, deviation)
    if isinstance(config.get("noise"), float):
        variance = config["noise"] * deviation**2
        config["noise"] = rng.choice([{"sd": math.sqrt(variance)}, {"value": variance, "units": "own"}])
    if isinstance(config["mean"], float):
        config["mean"] = {"value": centre + deviation * config["mean"], "units": "own"}
    return config


def unaliased(value):
    if isinstance(value, dict):
        return {key: unaliased(item) for key, item in value.items()}
    return [unaliased(item) for item in value] if isinstance(value, list) else value
