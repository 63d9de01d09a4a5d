"""Whether following a warning helps: python advice.py GPFIT SEEDS [FOLDER ...]

Each table is fitted with the plain kernel written out, and again with the first edit that each warning
advises. An edit helps if it lowers the pinball loss of six quantiles on rows that neither fit saw. The tables
are seeded ones with a known fault, and those of any folder with tables.json, NAME-train.csv and
NAME-test.csv."""

import csv
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "diagnostics"))

import tables  # noqa: E402


def run(*arguments):
    command = [sys.argv[1], *map(str, arguments), "--json", "--threads", "1"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def edit_of(warning, kernel):
    """The kind of advice, and the keys that it sets."""
    if found := re.search(r"add (\{(\w+):.*\}) to a sum in kernel", warning):
        return f"add {found[2]}", [f"kernel={{sum: [{kernel}, {found[1]}]}}"]
    if found := re.search(r"set data.log: (\{.*\})", warning):
        return "data.log", [f"data.log={found[1]}"]
    if found := re.search(r"(?:try|set) (likelihood|data.transform|noise): (\{(\w+).*?\}|\w+)", warning):
        return f"{found[1]}: {found[3] or found[2]}", [f"{found[1]}={found[2]}"]
    return None


def fit_and_score(model, train, test, target, keys):
    fit = run(
        "fit", train, "--target", target, "-o", model, *(word for key in keys for word in ("--set", key))
    )
    with open(test) as file:
        truth = np.array([float(row[target]) for row in csv.DictReader(file)])
    loss = 0
    for level in 0.3, 0.7, 0.95:
        rows = run("predict", model, test, "--level", level)["predictions"]
        for end, share in ("lower", (1 - level) / 2), ("upper", (1 + level) / 2):
            miss = truth - [row[f"{target}_{end}"] for row in rows]
            loss += np.mean(miss * (share - (miss < 0)))
    return fit["warnings"], loss


def seeded(folder, seeds):
    """A cycle is tested on its last fifth, and the others on a random third."""
    makers = {
        "outliers": lambda seed: tables.outliers(seed, 3)[0],
        "uneven": lambda seed: tables.uneven_noise(seed)[0],
        "cycle": lambda seed: tables.cycle(seed)[0],
        "jump": tables.jump,
        "skewed": tables.skewed,
    }
    for name, make in makers.items():
        for seed in range(5000, 5000 + seeds):
            table = make(seed)
            rows = len(table["y"])
            is_tested = (
                np.arange(rows) > 0.8 * rows
                if name == "cycle"
                else np.random.default_rng(seed).random(rows) < 1 / 3
            )
            parts = (
                {column: values[kept] for column, values in table.items()} for kept in (~is_tested, is_tested)
            )
            yield "seeded", *map(tables.write, (folder / "train.csv", folder / "test.csv"), parts), "y"


def real(folders):
    for folder in map(Path, folders):
        for name, table in json.loads((folder / "tables.json").read_text()).items():
            if table["kind"] == "amount":
                yield "real", folder / f"{name}-train.csv", folder / f"{name}-test.csv", table["target"]


def plain_kernel(train, target):
    parameters = run("eval", train, "--target", target)["parameters"]
    if any(name.startswith("kernel.1") for name in parameters):
        return "{product: [matern52, hamming]}"
    lengthscale = next(item for name, item in parameters.items() if "lengthscale" in name)
    return "hamming" if lengthscale["own_value"] is None else "matern52"


if __name__ == "__main__":
    ratios = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "model.json"
        for source in seeded(Path(scratch), int(sys.argv[2])), real(sys.argv[3:]):
            for kind, *case in source:
                kernel = plain_kernel(case[0], case[2])
                keys = [f"kernel={kernel}", "priors=weak"]
                warnings, before = fit_and_score(model, *case, keys)
                for advice, edit in filter(None, (edit_of(warning, kernel) for warning in warnings)):
                    try:
                        ratio = fit_and_score(model, *case, keys + edit)[1] / before
                    except subprocess.CalledProcessError:  # as when a new row has no logarithm
                        ratio = np.inf
                    ratios[kind, advice].append(ratio)
    for (kind, advice), found in sorted(ratios.items()):
        helped = sum(ratio < 1 for ratio in found)
        print(f"{kind:7} {advice:30} helps {helped:3} of {len(found):3}; median ratio {np.median(found):.2f}")
    every = np.concatenate(list(ratios.values()))
    print(f"in all, {np.sum(every < 1)} of {len(every)}")
