#!/usr/bin/env python3
"""Measure what structure in a table saves, beside peers and an earlier build, as ratios in one run.

It needs NumPy, and for some cases SciPy, celerite2 or pylibkriging. It exits with 1 if a figure falls short.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from harness import Harness, Run, print_table
from large import ROOT, Bench


class Comparison:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.ours, self.earlier = (
            Bench(Harness(path.resolve(), 1, "cpu"), folder, options.shared / "large", [], 0, options.seed)
            for path in (options.gpfit, options.earlier or options.gpfit)
        )
        self.folder, self.shared, self.shrink = folder, options.shared, options.shrink
        self.draw, self.expect = np.random.default_rng(options.seed), self.ours.expect
        self.has_earlier = options.earlier is not None
        sys.path.insert(0, str(options.gpfit.resolve().parent / "python"))

    def rows(self, count: int) -> int:
        return int(max(count // self.shrink, 10))

    def config(self, x: Any, y: Any, **settings: Any) -> Path:
        self.ours.write("rows", x, y)
        path = self.folder / "rows.yaml"
        path.write_text(json.dumps({"data": {"file": "rows.csv", "target": "y"}} | settings))
        return path

    def both(self, command: str, config: Path) -> tuple[Run, Run]:
        if not self.has_earlier:
            raise SystemExit("this case needs --earlier")
        return self.ours.harness.command(command, config), self.earlier.harness.command(command, config)

    def series(self, count: int) -> tuple[Any, Any]:
        t = np.sort(self.draw.uniform(0, count / 10, count))
        waves = zip(np.abs(self.draw.standard_t(3, 200)) / 2, self.draw.uniform(0, 7, 200), strict=True)
        return t, sum(np.sin(w * t + phase) for w, phase in waves) / 10 + self.draw.normal(0, 0.2, count)


def timed(job: Callable[[], Any], repeats: int = 3) -> tuple[Any, float]:
    least = np.inf
    for _ in range(repeats):
        began = time.perf_counter()
        result = job()
        least = min(least, time.perf_counter() - began)
    return result, least


def celerite_likelihood(kernel: Any, t: Any, y: Any, noise: float, mean: float) -> float:
    process = import_module("celerite2").GaussianProcess(kernel, mean=mean)
    process.compute(t, diag=noise, quiet=True)
    return float(process.log_likelihood(y))


def fit_series(bench: Comparison, count: int, least: float) -> None:
    terms, minimize = import_module("celerite2.terms"), import_module("scipy.optimize").minimize
    t, y = bench.series(bench.rows(count))

    def loss(at: Any) -> float:
        kernel = terms.Matern32Term(sigma=np.exp(at[0]), rho=np.exp(at[1]), eps=1e-5)
        return -celerite_likelihood(kernel, t, y, np.exp(at[2]), at[3])

    theirs, their_time = timed(lambda: minimize(loss, [0, 0, -2, 0], method="L-BFGS-B"))
    model = import_module("gpfit").Model
    ours, our_time = timed(lambda: model(t, y, kernel="matern32", threads=1).fit().summary)
    bench.expect(f"{len(t)} times: celerite2's fit over gpfit's", their_time / our_time, least)
    bench.expect(f"{len(t)} times: the same, without gpfit's warnings", their_time / ours["seconds"], least)
    bench.expect(
        f"{len(t)} times: nats below it", max(-theirs.fun - ours["own_log_marginal_likelihood"], 0), most=0.01
    )


def matern(bench: Comparison) -> None:
    fit_series(bench, 5000, 1)
    fit_series(bench, 100000, 2)


def likelihood(bench: Comparison) -> None:
    terms = import_module("celerite2.terms")
    t, y = bench.series(bench.rows(1000000))
    period, decay, kernel = 7.0, 20.0, {"sum": [{"oscillator": "t"}, {"matern32": "t"}]}
    model = import_module("gpfit").Model({"t": t}, y, kernel=kernel, threads=1)
    values = {
        "kernel.0.scale": 0.5,
        "kernel.0.period[t]": period,
        "kernel.1.scale": 0.25,
        "noise": 0.04,
        "mean": 0,
    }
    values |= {
        "kernel.1.lengthscale[t]": 2,
        next(name for name in model.parameters if "decay" in name): decay,
    }
    ours, our_time = timed(lambda: model.log_likelihood(values))
    wave = terms.SHOTerm(sigma=0.5**0.5, w0=np.hypot(2 * np.pi / period, 1 / decay), tau=decay)
    theirs, their_time = timed(
        lambda: celerite_likelihood(wave + terms.Matern32Term(sigma=0.5, rho=2, eps=1e-5), t, y, 0.04, 0)
    )
    bench.expect("likelihood: celerite2's time over gpfit's", their_time / our_time, 1)
    bench.expect("likelihood: relative difference", abs(ours / theirs - 1), most=1e-6)


def beside_earlier(bench: Comparison, name: str, config: Path, least: float, nats: float) -> None:
    ours, earlier = bench.both("fit", config)
    lost = earlier.output["log_marginal_likelihood"] - ours.output["log_marginal_likelihood"]
    bench.expect(f"{name}: the earlier fit's time over this one's", earlier.seconds / ours.seconds, least)
    bench.expect(f"{name}: nats below it", max(lost, 0), most=nats)


def replicates(bench: Comparison) -> None:
    x = np.tile(bench.draw.random((bench.rows(200), 2)), (20, 1))
    y = np.sin(7 * x[:, 0]) * np.cos(5 * x[:, 1]) + bench.draw.normal(0, 0.3, len(x))
    beside_earlier(bench, "replicates", bench.config(x, y, kernel="matern52"), 100, 0.01)


def friedman(bench: Comparison) -> None:
    x = bench.draw.random((bench.rows(5000), 10))
    f = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    beside_earlier(
        bench, "Friedman", bench.config(x, f + bench.draw.normal(size=len(f)), kernel="matern52"), 5, 0.1
    )


def kin40k(bench: Comparison) -> None:
    bench.ours.unpack("kin40k")
    rows = np.loadtxt(bench.folder / "kin40k.csv", delimiter=",", skiprows=1)[: bench.rows(4000)]
    beside_earlier(bench, "kin40k", bench.config(rows[:, :-1], rows[:, -1], kernel="matern52"), 0.97, 0.01)


def wide(bench: Comparison) -> None:
    beside_earlier(bench, "wide", bench.shared / "cases/wide.yaml", 1.15, 0.1)


def co2(bench: Comparison) -> None:
    ours, earlier = bench.both("find-kernel", ROOT / "configs/co2-search.yaml")
    bench.expect("find-kernel: the earlier time over this one", earlier.seconds / ours.seconds, 4)


def heaton(bench: Comparison) -> None:
    bench.ours.unpack("heaton")
    settings = {"kernel": "matern12", "inference": "vecchia"}
    ours, earlier = (side.run("heaton", "heaton-test", settings) for side in (bench.ours, bench.earlier))
    bench.expect("Heaton: the earlier predictions' time over these", earlier.test / ours.test, 8)
    bench.expect("Heaton: the earlier fit's time over this one's", earlier.fit / ours.fit, 1.7)
    bench.expect("Heaton: RMSE", ours.rmse, most=1.43)
    bench.expect("Heaton: coverage", ours.coverage, 0.94, 0.96)


def field(bench: Comparison, count: int) -> Path:
    x, waves = bench.draw.random((bench.rows(count), 3)), np.random.default_rng(0).normal(0, 8, (3, 12))
    return bench.config(x, np.sin(x @ waves + np.arange(12)).sum(1) + bench.draw.normal(0, 0.2, len(x)))


def defaults(bench: Comparison) -> None:
    bench.expect(
        "50,000 rows: seconds", bench.ours.harness.command("fit", field(bench, 50000)).seconds, most=60
    )


def million(bench: Comparison) -> None:
    """The serial share is by Amdahl's law, from one thread and all."""
    small, large = (
        bench.ours.harness.command("fit", field(bench, count)).seconds for count in (50000, 1000000)
    )
    cores = len(os.sched_getaffinity(0))
    shared = (
        Harness(bench.ours.harness.gpfit, cores, "cpu").command("fit", bench.folder / "rows.yaml").seconds
    )
    bench.expect("a million rows: time over that of 50,000", large / small, most=25)
    bench.expect(
        "a million rows: serial share", max((cores * shared / large - 1) / max(cores - 1, 1), 0), most=0.1
    )


def suggest(bench: Comparison) -> None:
    space = {f"x{i}": {"range": [0, 1]} for i in range(4)}

    def seconds(trials: int, candidates: int = 0) -> float:
        x = bench.draw.random((bench.rows(trials), 4))
        listed = bench.draw.random((bench.rows(candidates), 4))
        np.savetxt(bench.folder / "list.csv", listed, "%.7g", ",", header=",".join(space), comments="")
        y = np.sin(5 * x).sum(1) + bench.draw.normal(0, 0.1, len(x))
        config = bench.config(
            x, y, goal="minimize", space=space, **({"candidates": "list.csv"} if candidates else {})
        )
        return bench.ours.harness.command(
            "suggest", config, "--count", min(96, len(listed)) if candidates else 1
        ).seconds

    bench.expect("suggest: 10,000 trials over 1,000", seconds(10000) / seconds(1000), most=10)
    bench.expect(
        "suggest: 100,000 candidates over 10,000", seconds(1000, 100000) / seconds(1000, 10000), most=10
    )


def one_point(bench: Comparison) -> None:
    x, point = bench.draw.random((100, 3)), bench.draw.random((1, 3))
    y = np.sin(5 * x).sum(1)
    ours = import_module("gpfit").Model(x, y, kernel="matern52", threads=1).fit()
    theirs = import_module("pylibkriging").Kriging(y, x, "matern5_2")
    our_time = timed(lambda: [ours.predict(point) for _ in range(2000)])[1]
    their_time = timed(lambda: [theirs.predict(point, True, False, False) for _ in range(2000)])[1]
    bench.expect("one point: libKriging's time over gpfit's", their_time / our_time, 1)


def main() -> int:
    every = (
        matern,
        likelihood,
        replicates,
        friedman,
        kin40k,
        heaton,
        defaults,
        million,
        suggest,
        one_point,
        co2,
        wide,
    )
    cases = {case.__name__: case for case in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--earlier", type=Path, help="the command of the build to compare with")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    parser.add_argument("--shrink", type=int, default=1, help="divides the generated tables' rows")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Comparison(options, Path(folder))
        for name in options.cases:
            cases[name](bench)
    print_table("Targets, on one thread", ["figure", "measured", "target", ""], bench.ours.targets)
    return any(row[-1] != "met" for row in bench.ours.targets)


if __name__ == "__main__":
    sys.exit(main())
