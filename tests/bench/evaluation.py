#!/usr/bin/env python3
"""Time gpfit beside GPyTorch, PyTorch, JAX and scikit-learn, and print tables in Markdown.

Run it with a Python that has those, on an otherwise idle machine, after `./run test`.
Each peer must first compute the same value as gpfit. docs/performance.md explains the columns.
"""

import argparse
import importlib.metadata
import os
import tempfile
from pathlib import Path

from growth import measure_growth
from harness import HERE, Harness, print_table, require_same, run_process

ROOT = HERE.parent.parent
PEERS = ["gpytorch", "torch", "torch.compile", "jax", "sklearn"]
WORKLOADS = ["evaluation", "isa", "fit", "batch", "posterior", "growth"]
POINTS = 120


def case_name(config: Path) -> str:
    return f"{config.resolve().parent.name}/{config.stem}"


def floor_ms(bench: dict[str, float], flops_per_second: float) -> float:
    """n^3 flops, plus the kernel's operations at the rate of one multiply-add each."""
    rows = bench["rows"]
    return 1e3 * (rows**3 + 2 * bench["operations_per_pair"] * rows * (rows + 1) / 2) / flops_per_second


def measure_peak(harness: Harness) -> float:
    """The better of two matrix products, since a BLAS may not use all that the processor has."""
    dgemm = harness.python("peers.dgemm").output
    own = run_process([harness.gpfit.parent / "tests/bench/bench_peak", harness.threads], {}).output
    print(f"\nGFLOP/s: NumPy's dgemm {dgemm / 1e9:.0f}, gpfit's product in cache {own / 1e9:.0f}")
    return float(max(dgemm, own))


def measure_evaluations(harness: Harness, configs: list[Path], peers: list[str]) -> None:
    rate = measure_peak(harness) if harness.device == "cpu" else None
    details: list[list[object]] = []
    summary: list[list[object]] = []
    for config in configs:
        ours = harness.bench(config)
        ms = ours.output["ms_per_evaluation"]
        details.append([case_name(config), "gpfit", ms, ours.megabytes, ""])
        times = {}
        for peer in peers:
            theirs = harness.peer(peer, config)
            if "skipped" in theirs.output:
                details.append([case_name(config), peer, theirs.output["skipped"], "", ""])
                continue
            require_same(peer, config, theirs.output["value"], ours.output["log_marginal_likelihood"])
            times[peer] = theirs.output["ms"]
            details.append([case_name(config), peer, times[peer], theirs.megabytes, times[peer] / ms])
        fastest = min(times, key=times.__getitem__, default=None)
        against = [fastest, times[fastest], times[fastest] / ms] if fastest else ["", "", ""]
        floor = floor_ms(ours.output, rate) if rate else ""
        summary.append([case_name(config), ours.output["rows"], ms, floor, *against])
    print_table("One likelihood and gradient", ["case", "by", "ms", "peak MB", "times gpfit's"], details)
    header = ["case", "rows", "gpfit ms", "floor ms", "fastest peer", "its ms", "ratio"]
    print_table("Against the fastest peer", header, summary)


def measure_instruction_sets(harness: Harness, configs: list[Path]) -> None:
    known = ["avx512", "avx2", "baseline"]
    sets = known[known.index(harness.command("bench", configs[0]).output["isa"]) :]
    rows = []
    for config in configs:  # in turns, so that a busy spell falls on all alike
        rounds = [
            [harness.command("bench", config, isa=isa).output["ms_per_evaluation"] for isa in sets]
            for _ in range(5)
        ]
        rows.append([case_name(config), *map(min, zip(*rounds, strict=True))])
    print_table("One evaluation by instruction set, in ms", ["case", *sets], rows)


def measure_fits(harness: Harness, configs: list[Path]) -> None:
    rows = []
    for config in configs:
        with tempfile.TemporaryDirectory() as folder:
            ours = harness.command("fit", config, "--set", "fit.starts=1", "-o", Path(folder) / "model.json")
        theirs = harness.peer("torch", config, "--task", "fit")
        for name, run, value in ("gpfit", ours, "log_posterior"), ("torch + SciPy", theirs, "value"):
            rows.append(
                [
                    case_name(config),
                    name,
                    f"{run.output[value]:.3f}",
                    run.output["evaluations"],
                    run.seconds,
                    run.megabytes,
                ]
            )
    header = ["case", "by", "log posterior", "evaluations", "seconds", "peak MB"]
    print_table("A whole fit from one start, process start included", header, rows)


def measure_batches(harness: Harness, configs: list[Path]) -> None:
    counts = [1, 2, 5, 10, 20]
    rows = [
        [
            case_name(config),
            *(harness.bench(config, "--models", count).output["ms_per_evaluation"] for count in counts),
        ]
        for config in configs
    ]
    print_table("Several models at once, in ms for all", ["case", *map(str, counts)], rows)


def measure_posteriors(harness: Harness, configs: list[Path]) -> None:
    rows = []
    for config in configs:
        program = harness.gpfit.parent / "tests/bench/bench_posterior"
        ours = run_process([program, config, POINTS, harness.threads], {}).output
        theirs = harness.peer("torch", config, "--task", "posterior", "--points", POINTS).output
        require_same("torch", config, theirs["value"], ours["value"])
        rows.append([case_name(config), ours["ms"], theirs["ms"], theirs["ms"] / ours["ms"]])
    title = f"Mean, variance and their input gradients at {POINTS} points"
    print_table(title, ["case", "gpfit ms", "PyTorch ms", "ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    shipped = [ROOT / "configs" / f"{name}.yaml" for name in ("wide", "co2", "small", "large")]
    parser.add_argument("configs", nargs="*", type=Path, default=shipped)
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--peers", nargs="*", default=PEERS, choices=PEERS)
    parser.add_argument(
        "--workloads", nargs="+", choices=WORKLOADS, help="all on a CPU; evaluation and batch on a GPU"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the growth, with matplotlib")
    options = parser.parse_args()
    harness, configs = Harness(options.gpfit.resolve(), options.threads, options.device), options.configs

    installed = {package.name: package.version for package in importlib.metadata.distributions()}
    versions = [
        f"{name} {installed[name]}"
        for name in ("gpytorch", "torch", "jax", "scikit-learn")
        if name in installed
    ]
    print(f"{options.device}, {options.threads} threads, float64; {', '.join(versions)}")
    measures = {
        "evaluation": lambda: measure_evaluations(harness, configs, options.peers),
        "isa": lambda: measure_instruction_sets(harness, configs),
        "fit": lambda: measure_fits(harness, configs),
        "batch": lambda: measure_batches(harness, configs),
        "posterior": lambda: measure_posteriors(harness, configs),
        "growth": lambda: measure_growth(harness, options.plot),
    }
    for workload in options.workloads or (WORKLOADS if options.device == "cpu" else ["evaluation", "batch"]):
        measures[workload]()


if __name__ == "__main__":
    main()
