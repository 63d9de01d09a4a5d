"""Several goals, mixtures, lists, batches and failures, beside Optuna and BoTorch on their defaults.

    python tests/bench/optimization_lab.py quality --tables DIR    what each finds, over seeds
    python tests/bench/optimization_lab.py timing --tables DIR     how long each takes, on one thread

DIR holds barrel.csv, silver.csv, blend.csv and arylation.csv; without it their cases are left out.
Run it with a Python that has numpy, and optuna and botorch for the peers.
"""

import argparse
import importlib
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before numpy and torch load
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from harness import print_table  # noqa: E402
from optimization_lab_peers import botorch_can, optuna_can, run_botorch, run_optuna  # noqa: E402
from optimization_lab_problems import REPORTED, TUNING, Campaign, Case, laboratory_cases  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
TIMED = [
    "branin-currin",
    "branin-currin-told",
    "dtlz2",
    "plate-branin",
    "gardner",
    "barrel",
    "silver",
    "blend",
]


def run_gpfit(campaign: Campaign) -> None:
    case = campaign.case
    goals, measured = [f"y{i}" for i in range(case.goals)], [f"g{i}" for i in range(case.constraints)]
    limits: dict[str, dict[str, float]] = {name: {"max": 0} for name in measured}
    limits |= {name: {"max": limit} for name, limit in zip(goals, case.corner, strict=False)}
    optimizer = importlib.import_module("gpfit").Optimizer(
        None if case.candidates else case.space,
        dict.fromkeys(goals, "minimize"),
        candidates=case.candidates or None,
        seed=campaign.seed,
        backend="cpu",
        threads=1,
        **{"constraints": limits} | case.keys,
    )
    for size in campaign.batches():
        for point in optimizer.ask(size):
            outcome = campaign.measure(dict(point))
            levels = dict(zip(measured, outcome[case.goals :], strict=True))
            optimizer.tell(point, outcome[: case.goals], constraints=levels)


RUNNERS: dict[str, tuple[Callable[[Campaign], None], Callable[[Case], bool]]] = {
    "gpfit": (run_gpfit, lambda case: True),
    "optuna": (run_optuna, optuna_can),
    "tpe": (lambda campaign: run_optuna(campaign, "TPESampler"), optuna_can),
    "botorch": (run_botorch, botorch_can),
}


def run(who: str, case: Case, seeds: range) -> tuple[float, float]:
    """The score over the seeds, and the median seconds."""
    scores, times = [], []
    for seed in seeds:
        campaign, start = Campaign(case, seed), time.perf_counter()
        RUNNERS[who][0](campaign)
        times.append(time.perf_counter() - start)
        scores.append(case.score(campaign.history))
    return (statistics.fmean if case.averages else statistics.median)(scores), statistics.median(times)


def compare_quality(cases: dict[str, Case], arguments: argparse.Namespace) -> None:
    rows = []
    for name, case in cases.items():
        row: list[object] = [name, case.trials, case.measure]
        for who in ["gpfit", *arguments.peers]:
            count = arguments.seeds if who == "gpfit" else arguments.peer_seeds
            seeds = range(arguments.first_seed, arguments.first_seed + count)
            row.append(f"{run(who, case, seeds)[0]:.3g}" if RUNNERS[who][1](case) else "-")
        rows.append(row)
    title = f"Over {arguments.seeds} seeds, and {arguments.peer_seeds} for the peers"
    print_table(title, ["case", "trials", "measure", "gpfit", *arguments.peers], rows)


def compare_times(cases: dict[str, Case], arguments: argparse.Namespace) -> None:
    rows: list[list[object]] = []
    for name, case in cases.items():
        for who in [who for who in arguments.peers if who != "tpe" and RUNNERS[who][1](case)]:
            for each in "gpfit", who:  # imports and first calls are not timed
                run(each, replace(case, trials=11, batch=1), range(1))
            ours, theirs = run("gpfit", case, range(5))[1], run(who, case, range(arguments.peer_seeds))[1]
            rows.append([name, ours, who, theirs, theirs / ours])
    title = f"Seconds for a run on one thread: medians of 5 seeds, and of {arguments.peer_seeds} for a peer"
    print_table(title, ["case", "gpfit", "peer", "its time", "peer / gpfit"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=["quality", "timing"])
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--tables", type=Path, help="the folder of measured tables")
    parser.add_argument("--cases", nargs="+", help="their names, or `tuning`")
    parser.add_argument("--peers", nargs="*", choices=list(RUNNERS)[1:], default=list(RUNNERS)[1:])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--peer-seeds", type=int, help="default: 3 for quality, 1 for timing")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.peer_seeds = arguments.peer_seeds or (3 if arguments.mode == "quality" else 1)
    sys.path.insert(0, str(arguments.build / "python"))
    warnings.simplefilter("ignore")
    reported = REPORTED | (laboratory_cases(arguments.tables) if arguments.tables else {})
    names = arguments.cases or [name for name in reported if arguments.mode == "quality" or name in TIMED]
    known = reported | TUNING
    for name in set(names).difference(known, ["tuning"]):
        parser.error(f"there is no case {name}; there are: {', '.join(known)}")
    cases = TUNING if "tuning" in names else {name: known[name] for name in names}
    (compare_quality if arguments.mode == "quality" else compare_times)(cases, arguments)


if __name__ == "__main__":
    main()
