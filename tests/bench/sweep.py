#!/usr/bin/env python3
"""Time a sweep of 200 small fits on 1 and 2 cores, and measure its memory against the number of runs.

Run it on an otherwise idle machine with GNU time. It prints Markdown tables, and fails on a missed target.
"""

import argparse
import csv
import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from harness import HERE, Run, print_table, run_small_process

ROOT = HERE.parent.parent
LEAST_SPEEDUP = 1.8
MOST_GROWTH = 1.1


def run_sweep(gpfit: Path, folder: Path, sweep: dict[str, object], cores: list[int]) -> Run:
    """Runs the whole command on those cores, into an empty folder."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "sweep.yaml").write_text(json.dumps({"base": str(ROOT / "configs/small.yaml")} | sweep))
    command = [gpfit, "sweep", folder / "sweep.yaml", "-o", folder / "out", "--backend", "cpu", "--json"]
    run = run_small_process(["taskset", "--cpu-list", ",".join(map(str, cores)), *command], {})
    if run.output["ok"] != run.output["runs"]:
        raise RuntimeError(f"some runs failed: {run.output}")
    return run


def scores(folder: Path) -> list[tuple[str, str]]:
    with (folder / "out/results.csv").open() as table:
        return [(row["run"], row["log_marginal_likelihood"]) for row in csv.DictReader(table)]


def measure_speed(gpfit: Path, folder: Path, cores: list[int], repeats: int) -> bool:
    grid = {"kernel": ["rbf", "matern32", "matern52", "rq"], "fit.seed": list(range(50))}
    seconds: dict[int, list[float]] = {1: [], 2: []}
    results = []
    for _ in range(repeats):
        for count, times in seconds.items():
            times.append(run_sweep(gpfit, folder, {"grid": grid}, cores[:count]).seconds)
            results.append(scores(folder))
    if any(result != results[0] for result in results):
        raise RuntimeError("the results depend on the number of cores")
    one, two = (statistics.median(times) for times in seconds.values())
    rows = [[1, one, 1.0], [2, two, one / two]]
    print_table(f"200 fits of 100 rows, median of {repeats}", ["cores", "seconds", "speed-up"], rows)
    return one / two >= LEAST_SPEEDUP


def measure_memory(gpfit: Path, folder: Path, cores: list[int]) -> bool:
    peaks = {}
    for means, seeds in ((5, 10), (20, 25), (50, 100)):
        grid = {"mean": [i / 100 for i in range(means)], "fit.seed": list(range(seeds))}
        quick = {"fit": [{"starts": 1, "max_iterations": 2}]}
        peaks[means * seeds] = run_sweep(gpfit, folder, {"grid": grid | quick}, cores).megabytes
    print_table("Peak resident memory", ["runs", "MB"], list(peaks.items()))
    return peaks[max(peaks)] <= MOST_GROWTH * peaks[min(peaks)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--only", choices=["speed", "memory"])
    arguments = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        sys.exit("this needs two cores")
    missed = []
    with tempfile.TemporaryDirectory() as name:
        gpfit, folder = arguments.gpfit.resolve(), Path(name)
        if arguments.only != "memory" and not measure_speed(gpfit, folder, cores, arguments.repeats):
            missed.append(f"2 cores are less than {LEAST_SPEEDUP} times as fast as 1")
        if arguments.only != "speed" and not measure_memory(gpfit, folder, cores):
            missed.append("memory grows with the number of runs")
    if missed:
        sys.exit("missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
