#!/usr/bin/env python3
"""Time whole default fits beside libKriging, GPBoost, GPyTorch and BoTorch, and beside an earlier build.

It needs NumPy, and the peers that it is asked for.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from fits_peers import PEERS
from harness import HERE, Harness, Run, print_table

ROOT = HERE.parent.parent
TEST_ROWS = 2000


def write_truth(path: Path, header: str) -> None:
    x = np.random.default_rng(1).random((10, TEST_ROWS))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    np.savetxt(path, np.c_[x.T, y], delimiter=",", header=header.strip(), comments="")


def best_fits(harnesses: list[Harness], config: Path, *options: object) -> list[Run]:
    """Each one's fastest of up to nine, taken in turns, so that a busy spell falls on all alike."""
    rounds: list[list[Run]] = []
    while len(rounds) < 9 and sum(run.seconds for runs in rounds for run in runs) < 15:
        rounds.append([harness.command("fit", config, *options) for harness in harnesses])
    return [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]


def compare_peers(harness: Harness, sizes: list[int], peers: list[str], cap: float, folder: Path) -> None:
    lines = (ROOT / "datasets/friedman-2000.csv").read_text().splitlines(keepends=True)
    train, test, model = folder / "train.csv", folder / "truth.csv", folder / "model.json"
    write_truth(test, lines[0])
    rows: list[list[object]] = []
    for size in sizes:
        train.write_text("".join(lines[: size + 1]))
        (ours,) = best_fits([harness], train, "--target", "y", "-o", model)
        predictions = harness.command("predict", model, test).output["predictions"]
        rmse = float(np.sqrt(np.mean([(row["y_mean"] - float(row["y"])) ** 2 for row in predictions])))
        fit = ours.output["seconds"]
        rows += [[size, "gpfit", fit, rmse, "", ""], [size, "its whole command", ours.seconds, "", "", ""]]
        for peer in peers:
            theirs = harness.python("fits_peers", peer, train, test, cap).output
            seconds, error = (theirs["seconds"], theirs["rmse"]) if theirs else (cap, "stopped at the cap")
            rows.append([size, peer, seconds, error, seconds / fit, seconds / ours.seconds])
    header = ["rows", "by", "seconds", "RMSE from the truth", "over gpfit's fit", "over its command"]
    print_table("Default fits of Friedman's table", header, rows)


def compare_fits(harnesses: list[Harness], configs: list[Path]) -> None:
    rows = []
    for config in configs:
        now, before = best_fits(harnesses, config)
        gain = now.output["log_posterior"] - before.output["log_posterior"]
        rows.append([config.stem, now.seconds, before.seconds, before.seconds / now.seconds, f"{gain:+.3f}"])
    header = ["case", "seconds", "before", "ratio", "change of log posterior"]
    print_table("Whole commands, beside the earlier build", header, rows)


def compare_evaluations(harnesses: list[Harness], configs: list[Path]) -> None:
    known = ["avx512", "avx2"]
    rows = []
    for config in configs:
        best = harnesses[0].command("bench", config).output["isa"]
        for isa in known[known.index(best) :] if best in known else [best]:
            rounds = [
                [
                    harness.command("bench", config, isa=isa).output["ms_per_evaluation"]
                    for harness in harnesses
                ]
                for _ in range(5)
            ]
            now, before = map(min, zip(*rounds, strict=True))
            rows.append([config.stem, isa, now, before, before / now])
    print_table("One evaluation, beside the earlier build", ["case", "set", "ms", "before", "ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--baseline", type=Path, help="the gpfit command of an earlier build")
    parser.add_argument("--fits", nargs="*", type=Path, default=[], help="configs to fit beside it")
    parser.add_argument("--evaluations", nargs="*", type=Path, default=[], help="to evaluate beside it")
    parser.add_argument("--rows", nargs="*", type=int, default=[100, 500, 1000, 2000])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--peer-seconds", type=float, default=600)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if (options.fits or options.evaluations) and not options.baseline:
        parser.error("--fits and --evaluations need --baseline")
    both = [Harness(program, options.threads, "cpu") for program in (options.gpfit, options.baseline)]
    if options.rows:
        with tempfile.TemporaryDirectory() as folder:
            compare_peers(both[0], options.rows, options.peers, options.peer_seconds, Path(folder))
    if options.fits:
        compare_fits(both, options.fits)
    if options.evaluations:
        compare_evaluations(both, options.evaluations)


if __name__ == "__main__":
    main()
