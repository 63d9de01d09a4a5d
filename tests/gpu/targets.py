"""Measure the CUDA back end against its targets for an H100, and print a table in Markdown.

Run it with tests/bench on PYTHONPATH. Each row is printed when it is known, so a run that is cut
short keeps what it has. A missed target is a finding; only a measurement that fails, or a
disagreement with the CPU, gives status 1.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from harness import Harness, print_table, require_same, run_process

ROOT = Path(__file__).resolve().parents[2]
MOST_DIFFERENCE = 1e-8


@dataclass
class Report:
    figures: TextIO  # a line of JSON for each row

    def record(self, section: str, what: str, **more: object) -> None:
        print(json.dumps({"section": section, "what": what, **more}), file=self.figures, flush=True)

    def row(
        self,
        section: str,
        what: str,
        value: float,
        unit: str,
        target: str = "",
        met: bool = True,
        **more: object,
    ) -> None:
        self.record(
            section, what, value=value, unit=unit, target=target or None, met=met if target else None, **more
        )
        verdict = ("met" if met else "MISSED") if target else ""
        notes = ", ".join(f"{key} {value:.3g}" for key, value in more.items() if isinstance(value, float))
        print(f"| {what} | {value:.4g} {unit} | {target} | {verdict} | {notes} |", flush=True)


def numbers(value: Any) -> list[float]:
    """Every number in a JSON value, but for the time that it took."""
    if isinstance(value, dict):
        return numbers([item for key, item in value.items() if key != "seconds"])
    if isinstance(value, list):
        return [number for item in value for number in numbers(item)]
    return [value] if isinstance(value, int | float) else []


def measure_agreement(harness: Harness, report: Report, command: str, config: Path, *options: object) -> None:
    """The largest difference from the CPU among a command's results, relative to 1 + their size."""
    job = [harness.gpfit, command, config, *options, "--json", "--backend"]
    got, expected = (numbers(run_process([*job, backend], {}).output) for backend in ("cuda", "cpu"))
    difference = max(abs(a - b) / (1 + abs(b)) for a, b in zip(got, expected, strict=True))
    what, met = f"{config.stem}: {command} against the CPU", difference <= MOST_DIFFERENCE
    report.row("agreement", what, difference, "relative", f"{MOST_DIFFERENCE:g}", met)
    if not met:
        raise RuntimeError(f"{what} differs by {difference:g}")


def measure_posterior(harness: Harness, report: Report, config: Path) -> None:
    model = config.with_suffix(".json")
    harness.command("fit", config, "--set", "fit.max_iterations=0", "-o", model)
    points = config.with_suffix(".csv")
    measure_agreement(harness, report, "predict", model, points)
    measure_agreement(harness, report, "cv", config)
    seconds = harness.command("predict", model, points).seconds
    report.row("targets", f"{config.stem}: the whole of predict at its own rows", seconds, "s")


def measure_evaluation(
    harness: Harness, report: Report, config: Path, most_ms: float | None, *options: object
) -> float:
    got = harness.command("bench", config, *options).output
    ms = float(got["ms_per_evaluation"])
    what = f"{config.stem}: {got['models']} x {got['rows']} rows"
    report.row(
        "targets",
        what,
        ms,
        "ms",
        f"{most_ms:g} ms" if most_ms else "",
        ms <= (most_ms or ms),
        **got["phases"],
    )
    return ms


def write_matern(folder: Path, rows: int) -> Path:
    draw = random.Random(0)
    with open(folder / f"matern52-{rows}.csv", "w") as table:
        print(*(f"x{i}" for i in range(10)), "y", sep=",", file=table)
        for _ in range(rows):
            x = [draw.random() for _ in range(10)]
            print(*x, x[0] * x[1] + draw.gauss(0, 0.1), sep=",", file=table)
    config = folder / f"matern52-{rows}.yaml"
    model = "kernel: matern52\nnoise: 0.1\ninference: {solver: dense}\n"
    config.write_text(f"data: {{file: matern52-{rows}.csv, target: y}}\n{model}")
    return config


def measure_vecchia(harness: Harness, report: Report, config: Path) -> None:
    sizes = "--set", "inference={method: vecchia, block: 32, neighbours: 96, inducing: 0}"
    measure_agreement(harness, report, "eval", config, *sizes)
    ms = harness.command("bench", config, *sizes, "--repeats", 3).output["ms_per_evaluation"]
    report.row("targets", f"{config.stem}: Vecchia, blocks of 32 given 96", ms, "ms")


def measure_sleep(harness: Harness, report: Report, config: Path) -> None:
    """bench reads the processor time around its own timed repeats, so no start-up enters."""
    run = run_process([harness.gpfit, "bench", config, "--json", "--backend=cuda", "--repeats", 10], {})
    share = 100 * run.output["busy_cores"]
    what = f"{config.stem}: a core's use with the default wait"
    report.row("targets", what, share, "%", "under 10 %", share < 10)


def measure_wide(harness: Harness, report: Report, config: Path, times: dict[str, float]) -> None:
    times["gpfit"] = measure_evaluation(harness, report, config, 1)
    for models, most_ms in (4, None), (20, 3):
        measure_evaluation(harness, report, config, most_ms, "--models", models)


def measure_peer(harness: Harness, report: Report, config: Path, peer: str, times: dict[str, float]) -> None:
    theirs = harness.peer(peer, config, "--seconds", 1).output
    ours = harness.command("eval", config).output
    require_same(peer, config, theirs["value"], ours["log_marginal_likelihood"])
    ratio, least = theirs["ms"] / times["gpfit"], 20 if peer == "gpytorch" else 2
    what = f"{config.stem}: {peer} over gpfit"
    report.row("peers", what, ratio, "times", f"{least} times", ratio >= least, peer=peer, ms=theirs["ms"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wide", type=Path, nargs="?", default=ROOT / "configs/wide.yaml")
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--peers", nargs="*", default=["gpytorch", "torch", "jax"], help="or torch.compile")
    parser.add_argument(
        "--rows", type=int, nargs=3, default=[3000, 16384, 50000], metavar=("MEDIUM", "LARGE", "LARGEST")
    )
    parser.add_argument("--figures", type=Path, default=os.devnull, help="gets each row as a line of JSON")
    options = parser.parse_args()
    harness = Harness(options.gpfit.resolve(), len(os.sched_getaffinity(0)), "cuda")
    times: dict[str, float] = {}
    failures = []
    with tempfile.TemporaryDirectory() as folder, open(options.figures, "w") as figures:
        report = Report(figures)
        medium, large, largest = (write_matern(Path(folder), rows) for rows in options.rows)
        steps: list[Callable[[], object]] = [
            partial(measure_agreement, harness, report, "eval", options.wide),
            partial(measure_wide, harness, report, options.wide, times),
            partial(measure_evaluation, harness, report, large, 200, "--repeats", 5),
            partial(measure_evaluation, harness, report, largest, None, "--repeats", 1),
            partial(measure_sleep, harness, report, large),
            partial(measure_agreement, harness, report, "eval", medium),
            partial(measure_posterior, harness, report, medium),
            partial(measure_vecchia, harness, report, largest),
            partial(measure_agreement, harness, report, "eval", large, "--set", "inference=vecchia"),
            *(
                partial(measure_evaluation, harness, report, medium, None, "--models", models, "--repeats", 3)
                for models in (1, 8)
            ),
            *(partial(measure_peer, harness, report, options.wide, peer, times) for peer in options.peers),
        ]
        card = harness.command("bench", ROOT / "configs/small.yaml", "--repeats", 1).output["detail"]
        report.record("card", card)
        print_table(f"One likelihood and gradient on {card}", ["case", "measured", "target", "", "ms"], [])
        for step in steps:
            try:
                step()
            except (RuntimeError, KeyError, ValueError) as failure:
                failures.append(f"\n{failure}\n")
    sys.stderr.writelines(failures)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
