#!/usr/bin/env python3
"""Check that the default fit ends where a start at the truth does, and time it beside an earlier build.

It needs NumPy and scikit-learn, and exits with 1 if a figure falls short.
"""

import argparse
import collections
import os
import statistics
import sys
import tempfile
from pathlib import Path

from harness import HERE, Harness, print_table, run_process
from optimum_problems import Problem, draw_fast_signal, draw_problem

ROOT = HERE.parent.parent
NEEDED, MOST_SLOWDOWN, PEER_SECONDS = 0.99, 1.5, 600


def fit(program: Path, config: Path, threads: int) -> tuple[float, float]:
    command = [program, "fit", config, "--json", "--quiet", "--backend", "cpu", "--threads", threads]
    result = run_process(command, {}).output
    return result["log_posterior"], result["seconds"]


def tally(title: str, problems: list[Problem], folder: Path, programs: list[Path], threads: int) -> float:
    """Prints how many each program reaches, and gives the first one's share."""
    counts: dict[str, list[float]] = collections.defaultdict(lambda: [0.0] * (1 + 2 * len(programs)))
    for problem in problems:
        problem.write(folder / str(problem.seed))
        truth, _ = fit(programs[0], folder / f"{problem.seed}/truth.yaml", threads)
        found = [fit(program, folder / f"{problem.seed}/default.yaml", threads) for program in programs]
        if found[0][0] < truth - 1:
            print(
                f"seed {problem.seed}, {problem.family}, {problem.rows} rows: {truth - found[0][0]:.1f} short"
            )
        row = [1, *(figure for score, seconds in found for figure in (score >= truth - 1, seconds))]
        for key in problem.family, "~all":
            counts[key] = [a + b for a, b in zip(counts[key], row, strict=True)]
    header = ["kernel", "problems", "reached", "seconds", "reached before", "seconds before"]
    rows = [[key.lstrip("~"), *counts[key]] for key in sorted(counts)]
    print_table(title, header[: len(rows[0])], rows)
    return counts["~all"][1] / len(problems)


def compare_with_sklearn(harness: Harness, problems: list[Problem], folder: Path, cap: float) -> None:
    """The smallest first, until the time is spent. Its likelihood is plain, and its mean is the target's."""
    plain = ["--set", "priors=none", "--set", "mean={value: 0, fixed: true}"]
    tried, reached, seconds, most_rows = 0, [0, 0], [0.0, 0.0], 0
    for problem in sorted(problems, key=lambda problem: problem.rows):
        if seconds[1] >= cap:
            break
        own = folder / str(problem.seed)
        theirs = harness.python("optimum_sklearn", own, cap - seconds[1]).output
        if theirs is None:
            break
        truth = harness.command("fit", own / "truth.yaml", *plain).output["log_posterior"]
        ours = harness.command("fit", own / "default.yaml", *plain).output
        for side, result in enumerate((ours, theirs)):
            reached[side] += result["log_posterior"] >= truth - 1
            seconds[side] += result["seconds"]
        tried, most_rows = tried + 1, problem.rows
    print_table(
        f"The {tried} smallest, of up to {most_rows} rows; scikit-learn had {cap:g} s of processor time",
        ["fit", "reached", "seconds (use --threads 1)"],
        [["gpfit", reached[0], seconds[0]], ["scikit-learn, 10 restarts", reached[1], seconds[1]]],
    )


def compare_times(configs: list[Path], programs: list[Path], threads: int) -> float:
    rows = []
    for config in configs:
        runs = [[fit(program, config, threads) for program in programs] for _ in range(5)]
        now, before = (statistics.median(run[side][1] for run in runs) for side in (0, 1))
        rows.append([config.stem, f"{runs[0][0][0]:.3f}", f"{runs[0][1][0]:.3f}", now, before, now / before])
    print_table("Default fits", ["case", "log posterior", "before", "seconds", "before", "ratio"], rows)
    return max(float(str(row[-1])) for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", type=Path, help="default fits to time beside --baseline")
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--baseline", type=Path, help="the gpfit command of an earlier build")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--problems", type=int, default=210)
    parser.add_argument("--fast-signals", type=int, default=60)
    parser.add_argument(
        "--first-seed", type=int, default=0, help="the search was tuned on seeds from 1,000 up"
    )
    parser.add_argument("--peer-seconds", type=float, default=PEER_SECONDS)
    options = parser.parse_args()
    programs = [options.gpfit, *([options.baseline] if options.baseline else [])]
    first, passed = options.first_seed, True
    known = [draw_problem(first + i) for i in range(options.problems)]
    fast = [draw_fast_signal(first + len(known) + i) for i in range(options.fast_signals)]
    with tempfile.TemporaryDirectory() as folder:
        for title, problems in ("Known kernels", known), ("Fast signals, default model", fast):
            if problems:
                passed &= tally(title, problems, Path(folder), programs, options.threads) >= NEEDED
        if known and options.peer_seconds:
            harness = Harness(options.gpfit, options.threads, "cpu")
            compare_with_sklearn(harness, known, Path(folder), options.peer_seconds)
    if options.configs and options.baseline:
        passed &= compare_times(options.configs, programs, options.threads) <= MOST_SLOWDOWN
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
