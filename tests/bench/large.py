#!/usr/bin/env python3
"""Measure `inference: vecchia` on real and generated tables, beside GPBoost and GPyTorch's SGPR.

It needs NumPy, and the peers that it is asked for. It exits with 1 if a figure falls short.
"""

import argparse
import gzip
import json
import os
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from harness import HERE, Harness, print_table

ROOT = HERE.parent.parent
SMALL_SAMPLE = 2000


@dataclass
class Outcome:
    rmse: float
    coverage: float
    fit: float  # seconds
    test: float
    megabytes: float
    summary: Any = None


@dataclass
class Bench:
    harness: Harness
    folder: Path
    tables: Path
    peers: list[str]
    peer_seconds: float
    seed: int
    targets: list[list[object]] = field(default_factory=list)

    def run(self, name: str, test: str, settings: dict[str, Any], *options: object) -> Outcome:
        """Fits NAME.csv, and scores the model against the last column of TEST.csv."""
        table, config, model = (self.folder / f"{name}.{kind}" for kind in ("csv", "yaml", "json"))
        with open(table) as lines:
            target = lines.readline().strip().split(",")[-1]
        config.write_text(json.dumps({"data": {"file": table.name, "target": target}} | settings))
        fit = self.harness.command("fit", config, "-o", model, *options)
        predict = self.harness.command("predict", model, self.folder / f"{test}.csv")
        truth = np.loadtxt(self.folder / f"{test}.csv", delimiter=",", skiprows=1)[:, -1]
        mean, lower, upper = (
            np.array([row[f"{target}_{key}"] for row in predict.output["predictions"]])
            for key in ("mean", "lower", "upper")
        )
        rmse, coverage = np.sqrt(np.mean((mean - truth) ** 2)), np.mean((lower <= truth) & (truth <= upper))
        megabytes = max(fit.megabytes, predict.megabytes)
        return Outcome(float(rmse), float(coverage), fit.seconds, predict.seconds, megabytes, fit.output)

    def unpack(self, name: str) -> None:
        for part, own in ("train", name), ("test", f"{name}-test"):
            text = gzip.decompress((self.tables / f"{name}-{part}.csv.gz").read_bytes())
            (self.folder / f"{own}.csv").write_bytes(text)

    def write(self, name: str, x: Any, y: Any) -> None:
        header = ",".join([*(f"x{i}" for i in range(x.shape[1])), "y"])
        np.savetxt(self.folder / f"{name}.csv", np.c_[x, y], "%.7g", ",", header=header, comments="")

    def compare(self, name: str, ours: Outcome, smoothness: float) -> dict[str, Outcome]:
        """A peer that runs out of time is given the cap as its time, which is then a lower bound."""
        outcomes = {"gpfit": ours}
        for peer in self.peers:
            tables = self.folder / f"{name}.csv", self.folder / f"{name}-test.csv"
            run = self.harness.python("large_peers", peer, *tables, smoothness, self.peer_seconds)
            capped = {"rmse": np.nan, "coverage": np.nan, "fit": self.peer_seconds, "test": 0.0}
            outcomes[peer] = Outcome(**(run.output or capped), megabytes=run.megabytes)
        print_table(
            f"{name}; a peer is stopped at {self.peer_seconds:g} s. {json.dumps(ours.summary['inference'])}",
            ["", "RMSE", "95% coverage", "fit, s", "test, s", "MB"],
            [[key, o.rmse, o.coverage, o.fit, o.test, o.megabytes] for key, o in outcomes.items()],
        )
        return outcomes

    def expect(self, what: str, value: float, least: float = 0, most: float = np.inf) -> None:
        bounds = f"{least:g} to {most:g}" if least else f"at most {most:g}"
        wanted = f"at least {least:g}" if most == np.inf else bounds
        self.targets.append([what, value, wanted, "met" if least <= value <= most else "MISSED"])


VECCHIA = {"inference": "vecchia"}


def heaton(bench: Bench) -> None:
    bench.unpack("heaton")
    ours = bench.run("heaton", "heaton-test", VECCHIA | {"kernel": "matern12"})
    bench.expect("heaton: RMSE", ours.rmse, most=1.53)
    bench.expect("heaton: coverage", ours.coverage, 0.93, 0.97)
    bench.expect("heaton: MB", ours.megabytes, most=300)
    if theirs := bench.compare("heaton", ours, 0.5).get("gpboost"):
        bench.expect("heaton: GPBoost's fit over gpfit's", theirs.fit / ours.fit, least=20)


def kin40k(bench: Bench) -> None:
    bench.unpack("kin40k")
    ours = bench.run("kin40k", "kin40k-test", VECCHIA)
    bench.expect("kin40k: RMSE", ours.rmse, most=0.095)
    if theirs := bench.compare("kin40k", ours, 2.5).get("gpboost"):
        ratio = (theirs.fit + theirs.test) / (ours.fit + ours.test)
        bench.expect("kin40k: GPBoost's fit and test over gpfit's", ratio, least=10)


def pol(bench: Bench) -> None:
    bench.unpack("pol")
    ours = bench.run("pol", "pol-test", VECCHIA)
    values = {name: item["value"] for name, item in ours.summary["parameters"].items()}
    lengthscales = [value for name, value in values.items() if "lengthscale" in name]
    inputs = [name.split("[")[1][:-1] for name in values if "lengthscale" in name]
    same = {
        "kernel": {"matern52": inputs, "scale": values["kernel.scale"], "lengthscale": lengthscales},
        "noise": values["noise"],
        "mean": values["mean"],
        "fit": {"max_iterations": 0, "starts": 1},
        "inference": "exact",
    }
    exact = bench.run("pol", "pol-test", same)
    lost = exact.summary["log_marginal_likelihood"] - ours.summary["log_marginal_likelihood"]
    print(
        f"\npol: RMSE {ours.rmse:.4g} in {ours.fit:.3g} s, and {exact.rmse:.4g} if exact. A row loses "
        f"{lost / ours.summary['rows']:.3g} nats. {json.dumps(ours.summary['inference'])}"
    )
    bench.expect("pol: RMSE over exact inference's", ours.rmse / exact.rmse, most=1.05)


def beside_a_sample(bench: Bench, name: str, x: Any, y: Any, kernel: object) -> None:
    """NAME-test.csv holds the function without its noise."""
    sample = np.sort(np.random.default_rng(bench.seed).choice(len(y), SMALL_SAMPLE, replace=False))
    bench.write(name, x, y)
    bench.write("sample", x[sample], y[sample])
    ours = bench.run(name, f"{name}-test", VECCHIA | {"kernel": kernel})
    exact = bench.run("sample", f"{name}-test", {"kernel": kernel})
    print(
        f"\n{name}: error {ours.rmse:.3g} in {ours.fit:.3g} s; {exact.rmse:.3g} from {SMALL_SAMPLE} rows. "
        + json.dumps(ours.summary["inference"])
    )
    bench.expect(f"{name}: error over that of {SMALL_SAMPLE} rows", ours.rmse / exact.rmse, most=0.5)


def additive(bench: Bench) -> None:
    draw = np.random.default_rng(bench.seed)
    x, speeds, phases = draw.random((62000, 8)), draw.uniform(2, 12, 8), draw.uniform(0, 6, 8)
    f = np.sin(x * speeds + phases).sum(1)
    bench.write("additive-test", x[60000:], f[60000:])
    kernel = {"sum": [{"matern52": [f"x{i}"]} for i in range(8)]}
    beside_a_sample(bench, "additive", x[:60000], f[:60000] + draw.normal(0, 1, 60000), kernel)


def forecast(bench: Bench) -> None:
    """30 seasons, and then two more to forecast."""
    draw = np.random.default_rng(bench.seed)
    period, phases = draw.uniform(0.8, 1.2), draw.uniform(0, 6, 2)
    t = np.r_[np.linspace(0, 30, 60000), np.linspace(30, 32, 500)] * period
    angle = 2 * np.pi * t / period
    f = 0.1 * t + 0.002 * t**2 + np.sin(angle + phases[0]) + 0.4 * np.sin(2 * angle + phases[1])
    bench.write("forecast-test", t[60000:, None], f[60000:])
    kernel = {"sum": [{"rbf": ["x0"]}, {"periodic": ["x0"]}]}
    beside_a_sample(bench, "forecast", t[:60000, None], f[:60000] + draw.normal(0, 0.5, 60000), kernel)


def million(bench: Bench) -> None:
    draw = np.random.default_rng(bench.seed)
    x, waves = draw.random((1002000, 3)), draw.normal(0, 8, (3, 12))
    f = np.sin(x @ waves + draw.uniform(0, 6, 12)).sum(1)
    bench.write("field-test", x[-2000:], f[-2000:])
    outcomes = {}
    for rows in 100000, 1000000:
        bench.write("field", x[:rows], f[:rows] + draw.normal(0, 0.2, rows))
        outcomes[rows] = bench.run("field", "field-test", VECCHIA)
    print_table(
        "Three inputs",
        ["rows", "error", "fit, s", "test, s", "MB", "block"],
        [
            [n, o.rmse, o.fit, o.test, o.megabytes, o.summary["inference"]["block"]]
            for n, o in outcomes.items()
        ],
    )
    small, large = outcomes.values()
    bench.expect("1,000,000 rows: time over that of 100,000", large.fit / small.fit, most=12)
    bench.expect("1,000,000 rows: memory over that of 100,000", large.megabytes / small.megabytes, most=12)
    bench.expect("1,000,000 rows: MB", large.megabytes, most=1500)


def main() -> int:
    cases = {case.__name__: case for case in (heaton, kin40k, pol, additive, forecast, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument(
        "--tables", type=Path, default=ROOT.parent / "shared/large", help="of NAME-train.csv.gz"
    )
    parser.add_argument("--peers", nargs="*", default=["gpboost", "sgpr"])
    parser.add_argument("--peer-seconds", type=float, default=600)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--seed", type=int, default=0, help="of the generated tables; 100 and up were for tuning"
    )
    options = parser.parse_args()
    harness = Harness(options.gpfit.resolve(), options.threads, "cpu")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(
            harness, Path(folder), options.tables, options.peers, options.peer_seconds, options.seed
        )
        for name in options.cases:
            cases[name](bench)
    print_table("Targets", ["figure", "measured", "target", ""], bench.targets)
    return any(row[-1] != "met" for row in bench.targets)


if __name__ == "__main__":
    sys.exit(main())
