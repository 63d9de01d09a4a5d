"""Time whole commands on a card, beside the CPU of the same host and GPyTorch's exact fit on the same card.

Run it with tests/bench on PYTHONPATH. Each time holds the start-up and the compiles, from an empty cache.
GPyTorch's is its fit alone.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import print_table, run_process

ROOT = Path(__file__).resolve().parents[2]
BACKENDS = "cuda", "auto", "cpu"


def write_table(path: Path, rows: int, inputs: int, is_binary: bool = False) -> Path:
    draw = np.random.default_rng(rows)
    x = draw.random((rows, inputs))
    y = np.sin(6 * x[:, 0]) * x[:, 1] + x[:, -1] + draw.normal(0, 0.2, rows)
    header = ",".join([*(f"x{i}" for i in range(inputs)), "y"])
    np.savetxt(path, np.c_[x, y > 0.5 if is_binary else y], "%.7g", ",", header=header, comments="")
    return path


def fit_gpytorch(table: Path, device: str) -> float:
    """The seconds that L-BFGS takes over a scaled Matern 5/2, in float64 and by Cholesky factors."""
    import gpytorch
    import torch

    data = torch.tensor(np.loadtxt(table, delimiter=",", skiprows=1), device=device)
    x, y = data[:, :-1], (data[:, -1] - data[:, -1].mean()) / data[:, -1].std()
    kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel(2.5, ard_num_dims=x.shape[1])).to(x)
    likelihood = gpytorch.likelihoods.GaussianLikelihood().to(x)
    parameters = [*kernel.parameters(), *likelihood.parameters()]
    optimizer = torch.optim.LBFGS(
        parameters, max_iter=100, tolerance_change=1e-6, line_search_fn="strong_wolfe"
    )

    def loss() -> float:
        optimizer.zero_grad()
        prior = gpytorch.distributions.MultivariateNormal(torch.zeros_like(y), kernel(x))
        value = -likelihood(prior).log_prob(y) / len(y)
        value.backward()
        return float(value.item())

    with gpytorch.settings.fast_computations(False, False, False):
        loss()  # starts CUDA's libraries
        began = time.perf_counter()
        optimizer.step(loss)
    return time.perf_counter() - began


def seconds(gpfit: Path, backend: str, job: list[object]) -> float:
    with tempfile.TemporaryDirectory() as cache:
        silent = ["sh", "-c", '"$@" >/dev/null && echo null', "sh"]
        return run_process([*silent, gpfit, *job, "--backend", backend], {"GPFIT_CACHE_DIR": cache}).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--wide", type=Path, default=ROOT / "configs/wide.yaml")
    parser.add_argument(
        "--rows",
        type=int,
        nargs=4,
        default=[2000, 20000, 15000, 1000000],
        metavar=("SMALL", "LARGE", "CLASSES", "LARGEST"),
    )
    parser.add_argument("--peer", choices=["cuda", "cpu", "none"], default="cuda", help="GPyTorch's device")
    parser.add_argument("--fit-peer", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fit_peer:
        print(json.dumps(fit_gpytorch(options.fit_peer, options.peer)))
        return
    small, large, classes, largest = options.rows
    print_table(f"Seconds, on {len(os.sched_getaffinity(0))} cores", ["command", *BACKENDS, "GPyTorch"], [])

    def row(what: str, job: list[object], table: Path | None = None) -> None:
        times = [f"{seconds(options.gpfit, backend, job):.3g}" for backend in BACKENDS]
        peer = [sys.executable, "-B", __file__, "--peer", options.peer, "--fit-peer", table]
        theirs = f"{run_process(peer, {}).output:.3g}" if table and options.peer != "none" else ""
        print("|", " | ".join([what, *times, theirs]), "|", flush=True)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in small, large:
            table = write_table(folder / "rows.csv", rows, 5)
            row(
                f"a default fit of {rows} rows",
                ["fit", table, "--target=y", "-o", folder / f"{rows}.json"],
                table,
            )
        points = write_table(folder / "points.csv", largest, 5)
        row(f"{largest} predictions from {small} rows", ["predict", folder / f"{small}.json", points])
        row(f"a fit of {options.wide.stem}", ["fit", options.wide])
        table = write_table(folder / "rows.csv", classes, 2, is_binary=True)
        row(f"two classes, {classes} rows", ["fit", table, "--target=y", "--set=likelihood=bernoulli"])
        row(f"a default fit of {largest} rows", ["fit", write_table(table, largest, 2), "--target=y"])


if __name__ == "__main__":
    main()
