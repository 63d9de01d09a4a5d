"""Whole fits with each likelihood, beside GPBoost and scikit-learn, which must be installed.

Each fits a Matern 5/2 with a lengthscale for each of three inputs, by its own defaults. A peer that runs
out of time is stopped, and its ratio is then a lower bound. The loss is on new rows: the log loss for
classes, and otherwise the RMSE from the true mean.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from harness import HERE, PEER_MALLOC, Harness, print_table

TARGET_RATIO = 5
PEERS = {"bernoulli": ["gpboost", "sklearn"], "poisson": ["gpboost"], "student_t": ["gpboost"]}


def problem(likelihood: str, rows: int, seed: int) -> tuple[Any, Any, Any]:
    """Inputs, targets and their true means."""
    random = np.random.default_rng(seed)
    x = random.random((rows, 3))
    f = 1.5 * np.sin(6 * x[:, 0]) + np.cos(5 * x[:, 1] * x[:, 2])
    if likelihood == "student_t":
        return x, f + 0.2 * random.standard_t(3, rows), f
    mean = np.exp(f) if likelihood == "poisson" else 1 / (1 + np.exp(-f))
    y = random.poisson(mean) if likelihood == "poisson" else random.binomial(1, mean)
    return x, y.astype(float), mean


def loss(likelihood: str, predicted: Any, rows: int) -> float:
    _, _, mean = problem(likelihood, rows, 1)
    if likelihood == "bernoulli":
        return float(-np.mean(mean * np.log(predicted) + (1 - mean) * np.log1p(-predicted)))
    return float(np.sqrt(np.mean((predicted - mean) ** 2)))


def fit_peer(peer: str, likelihood: str, options: argparse.Namespace) -> dict[str, float]:
    """Imports are not timed. The alarm's default action ends the process, even inside a library."""
    x, y, _ = problem(likelihood, options.rows, 0)
    new = problem(likelihood, options.rows, 1)[0]
    if peer == "sklearn":
        from sklearn.gaussian_process import GaussianProcessClassifier, kernels

        model = GaussianProcessClassifier(1.0 * kernels.Matern([1.0] * 3, nu=2.5))
    else:
        import gpboost

        name = {"bernoulli": "bernoulli_logit", "student_t": "t"}.get(likelihood, likelihood)
        model = gpboost.GPModel(
            gp_coords=x,
            cov_function="matern_ard",
            cov_fct_shape=2.5,
            likelihood=name,
            num_parallel_threads=options.threads,
        )
    ones = np.ones((options.rows, 1))
    signal.alarm(options.patience)
    start = time.perf_counter()
    model.fit(X=x if peer == "sklearn" else ones, y=y)
    seconds = time.perf_counter() - start
    signal.alarm(0)
    predicted = (
        model.predict_proba(new)[:, 1]
        if peer == "sklearn"
        else model.predict(gp_coords_pred=new, X_pred=ones, predict_response=True)["mu"]
    )
    return {"seconds": seconds, "loss": loss(likelihood, predicted, options.rows)}


def run_peer(peer: str, likelihood: str, options: argparse.Namespace) -> dict[str, float]:
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(options.threads))
    command = [sys.executable, "-B", __file__, *sys.argv[1:], "--peer", peer, likelihood]
    run = subprocess.run(command, env=os.environ | PEER_MALLOC | threads, stdout=subprocess.PIPE, text=True)
    if run.returncode == -signal.SIGALRM:
        return {"seconds": float(options.patience)}
    run.check_returncode()
    return dict(json.loads(run.stdout.splitlines()[-1]))


def fit_gpfit(harness: Harness, likelihood: str, rows: int, folder: Path) -> dict[str, float]:
    """The whole command is timed: reading, the search, the checks, the leave-one-out scores and saving."""
    for seed, name in enumerate(["data.csv", "new.csv"]):
        np.savetxt(
            folder / name,
            np.column_stack(problem(likelihood, rows, seed)[:2]),
            delimiter=",",
            header="a,b,c,y",
            comments="",
        )
    config, model, output = folder / "model.yaml", folder / "model.json", folder / "predicted.csv"
    config.write_text(f"data: {{file: data.csv, target: y}}\nkernel: matern52\nlikelihood: {likelihood}\n")
    run = harness.command("fit", config, "-o", model)
    subprocess.run([harness.gpfit, "predict", model, folder / "new.csv", "-o", output, "--quiet"], check=True)
    predicted = np.genfromtxt(output, delimiter=",", names=True)["y_mean"]
    return {"seconds": run.seconds, "loss": loss(likelihood, predicted, rows)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpfit", type=Path, default=HERE.parent.parent / "build/gpfit")
    parser.add_argument("--baseline", type=Path, help="another build of gpfit, to time as one more peer")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--patience", type=int, default=35, help="seconds for each peer's fit")
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        print(json.dumps(fit_peer(options.peer[0], options.peer[1], options)))
        return 0
    harness, table, least = Harness(options.gpfit.resolve(), options.threads, "cpu"), [], np.inf
    for likelihood, peers in PEERS.items():
        with tempfile.TemporaryDirectory() as folder:
            ours = fit_gpfit(harness, likelihood, options.rows, Path(folder))
            others = {peer: run_peer(peer, likelihood, options) for peer in peers}
            if options.baseline:
                earlier = Harness(options.baseline.resolve(), options.threads, "cpu")
                others["baseline"] = fit_gpfit(earlier, likelihood, options.rows, Path(folder))
        for peer, theirs in others.items():
            ratio = theirs["seconds"] / ours["seconds"]
            least = min(least, ratio * (TARGET_RATIO if peer == "baseline" else 1))
            table.append(
                [
                    likelihood,
                    ours["seconds"],
                    f"{ours['loss']:.4f}",
                    peer,
                    theirs["seconds"],
                    f"{theirs['loss']:.4f}" if "loss" in theirs else "stopped",
                    ratio,
                ]
            )
    print_table(
        f"Whole fits of {options.rows} rows; the target is a ratio of {TARGET_RATIO}",
        ["likelihood", "gpfit, s", "loss", "peer", "s", "loss", "ratio"],
        table,
    )
    return int(least < TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
