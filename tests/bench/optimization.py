"""Bayesian optimization beside Optuna's GPSampler and BoTorch's LogEI, each on its defaults.

    python tests/bench/optimization.py regret --cache /tmp/regrets    how close each gets to the minimum
    python tests/bench/optimization.py timing                         how long each takes

Run it with a Python that has numpy and pyyaml, and optuna (with greenlet) and botorch for the peers.
"""

import argparse
import csv
import json
import math
import os
import statistics
import time
from pathlib import Path
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before numpy and torch load: whole runs are on one thread
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np  # noqa: E402
import yaml  # noqa: E402
from harness import print_table  # noqa: E402
from optimization_gpfit import Optimizer, run_gpfit  # noqa: E402
from optimization_peers import run_botorch, run_optuna  # noqa: E402
from optimization_problems import MAIN, PROBLEMS, Problem, Run, hartmann6  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
PEERS = {"optuna": run_optuna, "botorch": run_botorch}
TIMED_ROUNDS = 8


def run_once(who: str, problem: Problem, seed: int, library: Path) -> Run:
    run = Run(problem, seed)
    if who == "gpfit":
        run_gpfit(run, seed, library)
    else:
        PEERS[who](run, seed)
    return run


def regret_of(who: str, name: str, seed: int, arguments: argparse.Namespace) -> float | None:
    """The peers' results are kept, so that a long comparison can be stopped and resumed."""
    problem = PROBLEMS[name]
    if who == "gpfit" or not arguments.cache:
        return run_once(who, problem, seed, arguments.library).regret()
    path = arguments.cache / f"{who}.{name}.{problem.trials}.{seed}.json"
    if not path.exists():
        if arguments.cached_only:
            return None
        run = run_once(who, problem, seed, arguments.library)
        arguments.cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"regret": run.regret(), "true": run.true, "observed": run.observed}))
    return float(json.loads(path.read_text())["regret"])


def compare_regrets(arguments: argparse.Namespace) -> None:
    rows = []
    for name in arguments.problems or PROBLEMS:
        row: list[object] = [name, PROBLEMS[name].trials]
        for who in ["gpfit", *arguments.peers]:
            seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
            found = [regret_of(who, name, seed, arguments) for seed in seeds]
            regrets = [regret for regret in found if regret is not None]
            row.append(f"{statistics.median(regrets):.2g} ({len(regrets)})" if regrets else "not run")
        rows.append(row)
    print_table("Median regret (seeds)", ["problem", "trials", "gpfit", *arguments.peers], rows)


def seconds_for(who: str, problem: Problem, seeds: int, library: Path) -> float:
    times = []
    for seed in range(seeds):
        start = time.perf_counter()
        run_once(who, problem, seed, library)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_whole_runs(arguments: argparse.Namespace) -> None:
    """BoTorch takes half a minute for each of the larger problems, so unless asked it runs Branin alone."""
    small = MAIN["branin"]
    for who in ["gpfit", *arguments.peers]:  # imports and first calls are not timed
        run_once(who, Problem(small.space, small.function, small.minimum, 12), 0, arguments.library)
    rows = []
    for name in arguments.problems or MAIN:
        timed = [who for who in arguments.peers if who != "botorch" or name == "branin" or arguments.problems]
        times = {who: seconds_for(who, PROBLEMS[name], arguments.seeds, arguments.library) for who in timed}
        ours = seconds_for("gpfit", PROBLEMS[name], arguments.seeds, arguments.library)
        ratio = min(times.values()) / ours if times else "not run"
        rows.append([name, ours, *(times.get(who, "not run") for who in arguments.peers), ratio])
    header = ["problem", "gpfit", *arguments.peers, "faster peer / gpfit"]
    print_table(f"Seconds for a whole run on one thread, median of {arguments.seeds} seeds", header, rows)


def time_rounds(
    config: dict[str, Any], trials: list[tuple[list[float], float]], arguments: argparse.Namespace
) -> list[float]:
    """Milliseconds for a first suggestion, then the median and most for one after each later result."""
    times = []
    with Optimizer(arguments.library, config, arguments.threads) as optimizer:
        for told, (vector, value) in enumerate(trials, 1):
            optimizer.tell(vector, value)
            if told >= len(trials) - TIMED_ROUNDS:
                start = time.perf_counter()
                optimizer.ask()
                times.append(1e3 * (time.perf_counter() - start))
    return [times[0], statistics.median(times[1:]), max(times[1:])]


def hartmann_case(count: int) -> tuple[dict[str, Any], list[tuple[list[float], float]]]:
    points = np.random.default_rng(0).random((count, 6))
    config = {"goal": "minimize", "space": MAIN["hartmann6"].space}
    return config, [(point.tolist(), float(hartmann6(point))) for point in points]


def wide_case(path: Path) -> tuple[dict[str, Any], list[tuple[list[float], float]]]:
    """A config's model, over the box that its rows span. Columns with empty cells are filled."""
    config = yaml.safe_load(path.read_text())
    target, used = config["data"]["target"], json.dumps([config["kernel"], config.get("features")])
    with (path.parent / config["data"].pop("file")).open() as file:
        rows = [row for row in csv.DictReader(file) if row[target]]
    config["data"]["empty_inputs"] = "fill"
    config |= {"goal": "minimize", "space": {}}
    columns = []
    for name in (name for name in rows[0] if f'"{name}"' in used):
        cells = [row[name] for row in rows]
        try:
            values = [float(cell or "nan") for cell in cells]
            config["space"][name] = {"range": [float(np.nanmin(values)), float(np.nanmax(values))]}
        except ValueError:
            labels = sorted(set(cells) - {""})
            values = [labels.index(cell) if cell else math.nan for cell in cells]
            config["space"][name] = {"choices": labels}
        columns.append(values)
    return config, [([column[i] for column in columns], float(row[target])) for i, row in enumerate(rows)]


def compare_times(arguments: argparse.Namespace) -> None:
    cases = {
        "default model": hartmann_case(100),
        "default model, long log": hartmann_case(1000),
        arguments.wide.name: wide_case(arguments.wide),
    }
    rows = [
        [name, len(trials), len(config["space"]), *time_rounds(config, trials, arguments)]
        for name, (config, trials) in cases.items()
    ]
    header = ["model", "trials", "settings", "first fit and suggestion", "refit and suggestion", "at worst"]
    print_table(f"Milliseconds on {arguments.threads} threads", header, rows)
    time_whole_runs(arguments)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=["regret", "timing"])
    parser.add_argument("--library", type=Path, default=ROOT / "build" / "libgpfit.so")
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--seeds", type=int, help="default: 20 for regret, 3 for timing")
    parser.add_argument("--first-seed", type=int, default=0, help="regret: seeds count from this")
    parser.add_argument("--cache", type=Path, help="regret: a folder that keeps the peers' results")
    parser.add_argument("--cached-only", action="store_true", help="regret: run no peer")
    parser.add_argument("--threads", type=int, default=2, help="timing: for single suggestions")
    parser.add_argument("--wide", type=Path, default=ROOT / "configs" / "wide.yaml", help="timing: a config")
    arguments = parser.parse_args()
    arguments.library = arguments.library.resolve()
    arguments.seeds = arguments.seeds or (20 if arguments.mode == "regret" else 3)
    (compare_regrets if arguments.mode == "regret" else compare_times)(arguments)


if __name__ == "__main__":
    main()
