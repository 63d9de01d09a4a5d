#!/usr/bin/env python3
"""Time leave-one-out with refits on a config's first rows, beside GPyTorch's batch mode.

gpfit runs the whole job, from reading the table to predicting each row. GPyTorch is timed over a few
batched evaluations of the likelihood and its gradient, and that is scaled to as many as gpfit made.
Run it with a Python that has GPyTorch, on an otherwise idle machine. It fails if the target is missed.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import yaml
from harness import HERE, Harness, print_table, require_same

ROOT = HERE.parent.parent
LEAST_SPEEDUP = 25


def first_rows(config: Path, rows: int, folder: Path) -> Path:
    document = yaml.safe_load(config.read_text())
    lines = (config.parent / document["data"]["file"]).read_text().splitlines(keepends=True)
    (folder / "rows.csv").write_text("".join(lines[: rows + 1]))
    document["data"]["file"] = "rows.csv"
    (folder / config.name).write_text(yaml.safe_dump(document, sort_keys=False))
    return folder / config.name


def measure(harness: Harness, config: Path, starts: int, batches: list[int]) -> float:
    """Prints the table, and returns how many times faster gpfit is than GPyTorch at its best."""
    start = harness.command("eval", config).output
    values = json.dumps({name: parameter["value"] for name, parameter in start["parameters"].items()})
    ours = harness.command("cv", config, "--refit", "--set", f"fit.starts={starts}")
    evaluations = ours.output["evaluations"]
    table: list[list[object]] = [["gpfit, measured", 1e3 * ours.seconds / evaluations, ours.seconds]]
    table[0] += [ours.megabytes, ""]
    speedups: list[float] = []
    for batch in batches:
        arguments = [config, "--folds", min(batch, start["rows"]), "--device", harness.device]
        theirs = harness.python("peers.batch_gpytorch", *arguments, given=values)
        require_same("gpytorch", config, theirs.output["value"], start["log_marginal_likelihood"])
        ms = theirs.output["ms_per_fold"]
        seconds = ms * evaluations / 1e3
        name = f"GPyTorch, {batch} folds a batch, scaled from a few evaluations"
        speedups.append(seconds / ours.seconds)
        table.append([name, ms, seconds, theirs.megabytes, speedups[-1]])
    title = f"{config.stem}: {ours.output['folds']} refits, {evaluations} evaluations in all"
    print_table(title, ["by", "ms an evaluation", "seconds", "peak MB", "times gpfit's"], table)
    return min(speedups)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, nargs="?", default=ROOT / "configs/wide.yaml")
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--rows", type=int, default=120)
    parser.add_argument("--starts", type=int, default=1, help="of each fold's fit")
    parser.add_argument(
        "--batches",
        type=int,
        nargs="+",
        default=[10, 40],
        help="folds in one GPyTorch batch, each of which takes about 100 MB with a wide kernel",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        speedup = measure(
            Harness(options.gpfit, options.threads, options.device),
            first_rows(options.config, options.rows, Path(scratch)),
            options.starts,
            options.batches,
        )
    if speedup < LEAST_SPEEDUP:
        sys.exit(f"missed: gpfit is less than {LEAST_SPEEDUP} times as fast as GPyTorch")
