"""Time whole commands on a card, beside the CPU of the same host and GPyTorch's exact fit on the same card.

Run it with tests/bench on PYTHONPATH. Each time holds the start-up and the compiles, from an empty cache.
GPyTorch's is its fit alone. The card goes through every command first, and each row is printed when it is
known, so a run that is cut short keeps the most. A missed target is a finding; a failure gives status 1.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from harness import capped_output, print_table, run_process
from hemlock import write_config as write_hemlock
from targets import Report

ROOT = Path(__file__).resolve().parents[2]
TIMED_OUT = 137
LEAST_RATIO, MOST_SECONDS = 20, 5


@dataclass
class Job:
    what: str
    arguments: list[object]
    peer_table: Path | None = None
    least_ratio: float | None = None  # to the peer
    most_seconds: float | None = None
    seconds: dict[str, float] = field(default_factory=dict)


def write_table(path: Path, rows: int, inputs: int, is_binary: bool = False) -> Path:
    """A sum of random waves, which is about a draw from a Matern 3/2."""
    waves, draw = np.random.default_rng(inputs), np.random.default_rng(rows)
    x = draw.random((rows, inputs))
    y = draw.normal(0, 0.2, rows)
    for _ in range(200):
        frequency = 48 / inputs**2 * waves.standard_normal(inputs) / np.sqrt(waves.chisquare(3) / 3)
        y += np.cos(x @ frequency + waves.uniform(0, 2 * np.pi)) / 10
    header = ",".join([*(f"x{i}" for i in range(inputs)), "y"])
    np.savetxt(path, np.c_[x, y > 0 if is_binary else y], "%.7g", ",", header=header, comments="")
    return path


def list_jobs(folder: Path, options: argparse.Namespace) -> list[Job]:
    small, large, classes, largest = options.rows
    tables = {rows: write_table(folder / f"{rows}.csv", rows, 5) for rows in (small, large)}
    points, field_rows = (write_table(folder / f"largest-{inputs}.csv", largest, inputs) for inputs in (5, 2))
    if options.hemlock:
        of_classes = Job("hemlock", ["fit", write_hemlock(folder / "hemlock.yaml", options.hemlock)])
    else:
        table = write_table(folder / "classes.csv", classes, 2, is_binary=True)
        of_classes = Job(
            f"two classes, {classes} rows", ["fit", table, "--target=y", "--set=likelihood=bernoulli"]
        )

    def fit(table: Path) -> list[object]:
        return ["fit", table, "--target=y", "-o", table.with_suffix(".json")]

    def predict(table: Path, at: Path) -> list[object]:
        return ["predict", table.with_suffix(".json"), at, "-o", folder / "predicted.csv"]

    return [
        Job(f"a default fit of {small} rows", fit(tables[small]), tables[small]),
        Job(f"a default fit of {large} rows", fit(tables[large]), tables[large], least_ratio=LEAST_RATIO),
        Job(f"a fit of {options.wide.stem}", ["fit", options.wide]),
        of_classes,
        Job(f"a default fit of a map of {largest} rows", fit(field_rows), most_seconds=MOST_SECONDS),
        Job(f"{largest} predictions from {small} rows", predict(tables[small], points)),
        Job(f"{largest} predictions from the map", predict(field_rows, field_rows)),
    ]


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


def time_gpfit(report: Report, job: Job, backend: str, options: argparse.Namespace) -> None:
    """A fit's solver is named, as a card raises the number of rows that are fitted exactly."""
    is_fit = job.arguments[0] == "fit"
    script = f'timeout "$@" && echo {"" if is_fit else "{}"} || {{ [ $? = {TIMED_OUT} ] && echo null; }}'
    command = [
        "sh",
        "-c",
        script,
        "sh",
        "--signal=KILL",
        options.patience,
        options.gpfit,
        *job.arguments,
        "--backend",
        backend,
    ]
    command += ["--json"] if is_fit else []
    with tempfile.TemporaryDirectory() as cache:
        run = run_process(command, {"GPFIT_CACHE_DIR": cache})
    job.seconds[backend] = run.seconds
    solver = (
        ", stopped"
        if run.output is None
        else f", by {run.output['inference']['solver']}"
        if run.output
        else ""
    )
    most = job.most_seconds if backend == "cuda" else None
    ratio = {"over cuda": run.seconds / job.seconds["cuda"]} if backend != "cuda" else {}
    target = f"{most} s" if most else ""
    report.row(
        "commands",
        f"{job.what}: {backend}{solver}",
        run.seconds,
        "s",
        target,
        not most or run.seconds <= most,
        **ratio,
    )


def time_peer(report: Report, job: Job, options: argparse.Namespace) -> None:
    peer = [sys.executable, "-B", __file__, "--peer", options.peer, "--patience", options.patience]
    seconds = run_process([*peer, "--fit-peer", job.peer_table], {}).output
    ratio = (seconds or options.patience) / job.seconds["cuda"]
    what = f"{job.what}: GPyTorch{'' if seconds else ', stopped,'} over cuda"
    target = f"{job.least_ratio} times" if job.least_ratio else ""
    report.row("commands", what, ratio, "times", target, ratio >= (job.least_ratio or 0), seconds=seconds)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--wide", type=Path, default=ROOT / "configs/wide.yaml")
    parser.add_argument(
        "--hemlock", type=Path, help="the folder of hemlock-train.csv.gz; or else made-up classes"
    )
    parser.add_argument(
        "--rows",
        type=int,
        nargs=4,
        default=[2000, 20000, 15000, 1000000],
        metavar=("SMALL", "LARGE", "CLASSES", "LARGEST"),
    )
    parser.add_argument("--patience", type=int, default=600, help="seconds for each command")
    parser.add_argument("--seconds", type=int, default=36000, help="for all of them")
    parser.add_argument("--figures", type=Path, default=os.devnull, help="gets each row as a line of JSON")
    parser.add_argument("--peer", choices=["cuda", "cpu", "none"], default="cuda", help="GPyTorch's device")
    parser.add_argument("--fit-peer", type=Path, help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    options = read_options()
    if options.fit_peer:
        out = capped_output(options.patience)
        print(json.dumps(fit_gpytorch(options.fit_peer, options.peer)), file=out, flush=True)
        return 0
    failures, end = [], time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory() as folder, open(options.figures, "w") as figures:
        report, jobs = Report(figures), list_jobs(Path(folder), options)
        bench = [
            options.gpfit,
            "bench",
            ROOT / "configs/small.yaml",
            "--backend=cuda",
            "--repeats=1",
            "--json",
        ]
        card = run_process(bench, {}).output["detail"]
        report.record("card", card)
        print_table(
            f"Whole commands on {card}, and {len(os.sched_getaffinity(0))} cores",
            ["case", "measured", "target", "", ""],
            [],
        )
        for side in "cuda", "peer", "cpu", "auto":
            for job in jobs:
                options.patience = min(options.patience, int(end - time.monotonic()))
                if options.patience < 1:
                    print(f"| {job.what}: {side} | no time was left | | | |")
                    continue
                try:
                    if side != "peer":
                        time_gpfit(report, job, side, options)
                    elif job.peer_table and options.peer != "none":
                        time_peer(report, job, options)
                except (RuntimeError, KeyError) as failure:
                    failures.append(f"\n{failure}\n")
    sys.stderr.writelines(failures)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
