"""Presence of hemlock in 15,000 forest stands, beside GPBoost's default Vecchia fit, which must be installed.

Both fit an exponential kernel of the coordinates, and a slope for each of six covariates. gpfit's time is the
whole command's. GPBoost's is its fit alone, and if it is stopped its ratio is a lower bound.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from harness import HERE, PEER_MALLOC, Harness, capped_output, print_table, run_process

COORDINATES, COVARIATES = ["long", "lat"], ["MIN", "MAX", "SUP", "WIP", "AET", "DEF"]
LEAST_RATIO, MOST_LOSS, MOST_MEGABYTES = 5, 0.2, 300


def read(folder: Path, part: str) -> Any:
    return np.genfromtxt(folder / f"hemlock-{part}.csv.gz", delimiter=",", names=True)


def log_loss(chances: Any, test: Any) -> float:
    return float(-np.mean(np.log(1 - abs(chances - test["TSCA"]))))


def write_config(path: Path, folder: Path) -> Path:
    data = {
        "file": str(folder.resolve() / "hemlock-train.csv.gz"),
        "target": "TSCA",
        "coordinates": COORDINATES,
    }
    keys = {"kernel": {"matern12": COORDINATES, "ard": False}, "mean": {"linear": COVARIATES}}
    path.write_text(json.dumps({"data": data, "likelihood": "bernoulli"} | keys))
    return path


def fit_gpboost(options: argparse.Namespace) -> None:
    import gpboost

    out = capped_output(options.patience)
    train, test = (read(options.folder, part) for part in ("train", "test"))
    places, new_places = (np.column_stack([t[name] for name in COORDINATES]) for t in (train, test))
    x, new_x = (np.column_stack([np.ones(len(t)), *(t[name] for name in COVARIATES)]) for t in (train, test))
    began = time.perf_counter()
    model = gpboost.GPModel(
        gp_coords=places,
        cov_function="exponential",
        likelihood="bernoulli_logit",
        gp_approx="vecchia",
        num_parallel_threads=options.threads,
    )
    model.fit(y=np.ascontiguousarray(train["TSCA"]), X=x)
    seconds = time.perf_counter() - began
    chances = model.predict(gp_coords_pred=new_places, X_pred=new_x)["mu"]
    print(json.dumps({"seconds": seconds, "loss": log_loss(chances, test)}), file=out, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of hemlock-train.csv.gz and hemlock-test.csv.gz")
    parser.add_argument("--gpfit", type=Path, default=HERE.parent.parent / "build/gpfit")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--patience", type=int, default=600, help="seconds for the peer")
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        fit_gpboost(options)
        return 0
    harness = Harness(options.gpfit.resolve(), options.threads, "cpu")
    with tempfile.TemporaryDirectory() as folder:
        config, model, output = (Path(folder, name) for name in ("model.yaml", "model.json", "new.csv"))
        ours = harness.command("fit", write_config(config, options.folder), "-o", model)
        test = options.folder / "hemlock-test.csv.gz"
        subprocess.run([harness.gpfit, "predict", model, test, "-o", output, "--quiet"], check=True)
        loss = log_loss(
            np.genfromtxt(output, delimiter=",", names=True)["TSCA_mean"], read(options.folder, "test")
        )
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(options.threads))
    peer = run_process([sys.executable, "-B", __file__, *sys.argv[1:], "--peer"], PEER_MALLOC | threads)
    theirs = peer.output or {"seconds": float(options.patience), "loss": "stopped"}
    ratio = theirs["seconds"] / ours.seconds
    print_table(
        f"Hemlock on {options.threads} of {os.cpu_count()} cores; the target is a ratio of {LEAST_RATIO}",
        ["", "seconds", "test log loss", "MB", "ratio"],
        [
            ["gpfit", ours.seconds, loss, ours.megabytes, 1],
            ["GPBoost", theirs["seconds"], theirs["loss"], peer.megabytes, ratio],
        ],
    )
    return int(ratio < LEAST_RATIO or loss > MOST_LOSS or ours.megabytes > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
