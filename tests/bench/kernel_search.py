#!/usr/bin/env python3
"""Check what find-kernel finds: CO2's trend and yearly cycle, and the grouping of f(a, b) + g(c).

It needs NumPy, and exits with 1 if a finding falls short.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import HERE, Harness, print_table

ROOT = HERE.parent.parent
SEEDS, NEEDED = 10, 8


def check_co2(harness: Harness, options: list[str]) -> bool:
    run = harness.command("find-kernel", ROOT / "datasets/co2.csv", "--target", "co2", *options)
    found = run.output
    terms = [[term["name"], term["formula"], term["sd"], term["description"]] for term in found["terms"]]
    title = f"CO2: BIC {found['bic']:.1f} after {found['fits']} fits in {run.seconds:.1f} s"
    print_table(f"{title} ({found['stop_reason']})", ["term", "kernel", "sd", "description"], terms)
    has_trend = any(term["name"].startswith("trend") and term["sd"] > 10 for term in found["terms"])
    has_year = any(term["period"] and abs(term["period"] - 1) <= 0.01 for term in found["terms"])
    return has_trend and has_year


def write_sample(path: Path, seed: int, rows: int) -> None:
    """f and g are drawn anew for each seed, from Gaussian processes; d and e are idle."""
    random = np.random.default_rng(seed)
    x = random.random((rows, 5))

    def draw(columns: list[int], lengthscale: float) -> np.ndarray:
        squares = ((x[:, None, columns] - x[None, :, columns]) ** 2).sum(axis=-1)
        covariance = np.exp(-squares / (2 * lengthscale**2)) + 1e-9 * np.eye(rows)
        return np.asarray(np.linalg.cholesky(covariance) @ random.standard_normal(rows))

    y = draw([0, 1], 0.3) + draw([2], 0.2) + 0.1 * random.standard_normal(rows)
    np.savetxt(path, np.column_stack([x, y]), delimiter=",", header="a,b,c,d,e,y", comments="")


def check_grouping(harness: Harness, options: list[str], rows: int) -> bool:
    table: list[list[object]] = []
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "sample.csv"
        for seed in range(SEEDS):
            write_sample(data, seed, rows)
            found = harness.command("find-kernel", data, "--target", "y", *options).output
            groups = {frozenset(term["inputs"]) for term in found["terms"]}
            verdict = "yes" if groups == {frozenset("ab"), frozenset("c")} else "no"
            table.append([seed, found["formula"], verdict, found["fits"], found["seconds"]])
    right = sum(row[2] == "yes" for row in table)
    title = f"f(a, b) + g(c) on {rows} rows: that grouping in {right} of {SEEDS} seeds"
    print_table(title, ["seed", "kernel", "right", "fits", "seconds"], table)
    return right >= NEEDED


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to find-kernel.")
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--only", choices=["co2", "grouping"])
    parser.add_argument("--rows", type=int, default=200, help="of each grouping sample")
    given, passed_on = parser.parse_known_args()
    runner = Harness(given.gpfit, given.threads, "cpu")
    co2_passed = given.only == "grouping" or check_co2(runner, passed_on)
    grouping_passed = given.only == "co2" or check_grouping(runner, passed_on, given.rows)
    sys.exit(0 if co2_passed and grouping_passed else 1)
