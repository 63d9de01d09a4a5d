"""Tuning under a budget of training, beside random search with ASHA and Optuna's TPE with Hyperband.

    python tests/bench/tuning.py stopping DIR --suite taskset     regret at the budget
    python tests/bench/tuning.py warm DIR                         with earlier studies, and misleading ones

DIR holds simulate.py with its curves, which gpfit does not ship. Run it with a Python that has numpy,
onnxruntime and optuna.
"""

import argparse
import csv
import importlib
import json
import math
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from harness import print_table
from optimization_peers import suggest_point

ROOT = Path(__file__).resolve().parents[2]
EARLIER_STUDIES, EARLIER_TRIALS = 5, 50


class OptunaTuner:
    """Optuna's sampler and pruner behind the calls that the simulation makes of gpfit.Optimizer."""

    def __init__(self, who: str, space: dict[str, Any], seed: int, fidelity: dict[str, Any]) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        first, self.last = fidelity["epoch"]["range"]
        sampler = (
            optuna.samplers.RandomSampler(seed) if who == "asha" else optuna.samplers.TPESampler(seed=seed)
        )
        pruner = (
            optuna.pruners.SuccessiveHalvingPruner(first, 3)
            if who == "asha"
            else optuna.pruners.HyperbandPruner(first, self.last, 3)
        )
        self.study = optuna.create_study(study_name=str(seed), sampler=sampler, pruner=pruner)
        self.space, self.pruned = space, optuna.trial.TrialState.PRUNED
        self.running: dict[int, Any] = {}

    def ask(self) -> dict[str, Any]:
        trial = self.study.ask()
        point = suggest_point(trial, self.space)
        self.running[id(point)] = trial
        return point

    def report(self, point: dict[str, Any], step: int, value: float) -> bool:
        trial = self.running[id(point)]
        trial.report(value, step)
        if step == self.last:
            self.study.tell(trial, value)
        elif trial.should_prune():
            self.study.tell(trial, state=self.pruned)
        else:
            return True
        return False


def with_error(regrets: Sequence[float]) -> str:
    return f"{statistics.fmean(regrets):.3f} ± {statistics.pstdev(regrets) / math.sqrt(len(regrets)):.3f}"


def compare_stopping(simulate: Any, scales: dict[str, list[float]], arguments: argparse.Namespace) -> None:
    make, budget, tasks = simulate.SUITES[arguments.suite]
    own, rows = simulate.gpfit, []
    for who in arguments.who:
        peer = SimpleNamespace(
            Optimizer=lambda space, goal, seed, threads, fidelity, who=who: OptunaTuner(
                who, space, seed, fidelity
            )
        )
        simulate.gpfit, regrets = own if who == "gpfit" else peer, []
        for index, task in enumerate(tasks):
            problem, (least, median, cost) = make(task), scales[f"{arguments.suite}-{task}"]
            for seed in arguments.seeds:
                loss = simulate.least_loss(
                    problem, "stopping", 100 * seed + index, budget * cost / simulate.WORKERS
                )
                regrets.append(min(1, (loss - least) / (median - least)))
        rows.append([who, len(regrets), with_error(regrets)])
    print_table(f"Mean regret on {arguments.suite}", ["tuner", "runs", "regret"], rows)


def run_study(
    simulate: Any, problem: Any, seed: int, trials: int, **keys: Any
) -> list[tuple[dict[str, Any], Any]]:
    """Full trials, one after another: their settings and losses on the way."""
    space, _, curve = problem
    optimizer, history = simulate.gpfit.Optimizer(space, "minimize", seed=seed, threads=1, **keys), []
    for _ in range(trials):
        point = optimizer.ask()
        history.append((point, curve([point[name] for name in space])[0]))
        optimizer.tell(point, float(history[-1][1][-1]))
    return history


def write_log(path: Path, history: list[tuple[dict[str, Any], Any]], turn: Callable[[float], float]) -> Path:
    with path.open("w") as file:
        rows = [[*point.values(), turn(losses[-1])] for point, losses in history]
        csv.writer(file).writerows([[*history[0][0], "value"], *rows])
    return path


def compare_starts(simulate: Any, scales: dict[str, list[float]], arguments: argparse.Namespace) -> None:
    """The earlier studies are of the tasks that are not scored. A misleading one has its results negated,
    and a misleading default is the worst trial of that study."""
    make, _, tasks = simulate.SUITES["lcbench"]
    others = [name.removeprefix("lcbench-") for name in scales if name.startswith("lcbench-")]
    others = [task for task in others if task not in tasks][:EARLIER_STUDIES]
    problems = {task: make(task) for task in tasks + others}
    regrets: dict[str, list[Any]] = {start: [] for start in arguments.starts}
    with tempfile.TemporaryDirectory() as name:
        for seed in arguments.seeds:
            studies = [run_study(simulate, problems[task], seed, EARLIER_TRIALS) for task in others]
            logs = [write_log(Path(name, f"{k}.csv"), study, float) for k, study in enumerate(studies)]
            wrong = write_log(Path(name, "wrong.csv"), studies[0], lambda loss: -loss)
            worst = max(studies[0], key=lambda trial: trial[1][-1])[0]
            for index, task in enumerate(tasks):
                (least, median, _), (space, *rest) = scales[f"lcbench-{task}"], problems[task]
                for start in arguments.starts:
                    earlier = {"earlier": logs, "wrong-study": [wrong]}.get(start, [])
                    usual = {name: setting | {"default": worst[name]} for name, setting in space.items()}
                    problem = (usual if start == "wrong-default" else space, *rest)
                    history = run_study(
                        simulate,
                        problem,
                        100 * seed + index,
                        arguments.trials[-1],
                        optimizer={"earlier": earlier},
                    )
                    losses = np.minimum.accumulate([losses.min() for _, losses in history])
                    regrets[start].append(np.minimum(1, (losses - least) / (median - least)))
    rows = [
        [start, len(runs), *(with_error([run[count - 1] for run in runs]) for count in arguments.trials)]
        for start, runs in regrets.items()
    ]
    print_table(
        "Mean regret on lcbench after so many full trials",
        ["start", "runs", *map(str, arguments.trials)],
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    starts, tuners = ["cold", "earlier", "wrong-study", "wrong-default"], ["gpfit", "asha", "hyperband"]
    parser.add_argument("mode", choices=["stopping", "warm"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--suite", choices=["lcbench", "taskset"], default="lcbench")
    parser.add_argument("--who", nargs="+", choices=tuners, default=tuners)
    parser.add_argument("--starts", nargs="+", choices=starts, default=starts)
    parser.add_argument("--trials", nargs="+", type=int, default=[5, 20, 50], help="warm: rising counts")
    parser.add_argument("--first-seed", type=int, default=101)
    parser.add_argument("--seeds", type=int, default=12, help="for each task")
    arguments = parser.parse_args()
    arguments.seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    sys.path[:0] = [str(arguments.build / "python"), str(arguments.folder)]
    warnings.simplefilter("ignore")
    scales = json.loads((arguments.folder / "scales.json").read_text())
    compare = compare_stopping if arguments.mode == "stopping" else compare_starts
    compare(importlib.import_module("simulate"), scales, arguments)


if __name__ == "__main__":
    main()
