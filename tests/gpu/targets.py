"""Measure the CUDA back end against its targets for an H100, and print a table in Markdown.

Run it with tests/bench on PYTHONPATH. Each row is printed when it is known, so a run that is cut
short keeps what it has. A missed target is a finding; only a measurement that fails gives status 1.
"""

import argparse
import os
import random
import resource
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import Harness, print_table, require_same, run_process

ROOT = Path(__file__).resolve().parents[2]


def print_row(what: str, value: float, unit: str, target: str = "", met: bool = True, note: str = "") -> None:
    verdict = ("met" if met else "MISSED") if target else ""
    print(f"| {what} | {value:.4g} {unit} | {target} | {verdict} | {note} |", flush=True)


def measure_evaluation(harness: Harness, config: Path, most_ms: float | None, *options: object) -> float:
    got = harness.command("bench", config, *options).output
    ms = float(got["ms_per_evaluation"])
    phases = ", ".join(f"{phase} {spent:.3g}" for phase, spent in got["phases"].items())
    what = f"{config.stem}: {got['models']} x {got['rows']} rows"
    print_row(what, ms, "ms", f"{most_ms:g} ms" if most_ms else "", ms <= (most_ms or ms), phases)
    return ms


def write_matern(folder: Path, rows: int) -> Path:
    draw = random.Random(0)
    with open(folder / f"{rows}.csv", "w") as table:
        print(*(f"x{i}" for i in range(10)), "y", sep=",", file=table)
        for _ in range(rows):
            x = [draw.random() for _ in range(10)]
            print(*x, x[0] * x[1] + draw.gauss(0, 0.1), sep=",", file=table)
    config = folder / f"matern52-{rows}.yaml"
    config.write_text(f"data: {{file: {rows}.csv, target: y}}\nkernel: matern52\nnoise: 0.1\n")
    return config


def measure_sleep(harness: Harness, config: Path, repeats: int) -> None:
    """Two runs that differ in their evaluations alone, so that the start-up cancels."""

    def processor_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    spent, waited = [], []
    for count in 1, repeats:
        before = processor_seconds()
        run = run_process(
            [harness.gpfit, "bench", config, "--json", "--backend=cuda", "--repeats", count], {}
        )
        spent.append(processor_seconds() - before)
        waited.append(run.seconds)
    share = 100 * (spent[1] - spent[0]) / (waited[1] - waited[0])
    print_row(f"{config.stem}: a core's use with the default wait", share, "%", "under 10 %", share < 10)


def measure_wide(harness: Harness, config: Path, times: dict[str, float]) -> None:
    times["gpfit"] = measure_evaluation(harness, config, 1)
    measure_evaluation(harness, config, 3, "--models", 20)


def measure_peer(harness: Harness, config: Path, peer: str, times: dict[str, float]) -> None:
    theirs = harness.peer(peer, config, "--seconds", 1).output
    ours = harness.command("eval", config).output
    require_same(peer, config, theirs["value"], ours["log_marginal_likelihood"])
    ratio, least = theirs["ms"] / times["gpfit"], 20 if peer == "gpytorch" else 2
    note = f"{theirs['ms']:.3g} ms"
    print_row(f"{config.stem}: {peer} over gpfit", ratio, "times", f"{least} times", ratio >= least, note)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wide", type=Path, nargs="?", default=ROOT / "configs/wide.yaml")
    parser.add_argument("--gpfit", type=Path, default=ROOT / "build/gpfit")
    parser.add_argument("--peers", nargs="*", default=["gpytorch", "torch", "jax"], help="or torch.compile")
    parser.add_argument("--rows", type=int, nargs=2, default=[16384, 50000], metavar=("LARGE", "LARGEST"))
    options = parser.parse_args()
    harness = Harness(options.gpfit.resolve(), len(os.sched_getaffinity(0)), "cuda")
    times: dict[str, float] = {}
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        large, largest = (write_matern(Path(folder), rows) for rows in options.rows)
        steps: list[Callable[[], object]] = [
            partial(measure_wide, harness, options.wide, times),
            partial(measure_evaluation, harness, large, 200, "--repeats", 5),
            partial(measure_evaluation, harness, largest, None, "--repeats", 1),
            partial(measure_sleep, harness, large, 41),
            *(partial(measure_peer, harness, options.wide, peer, times) for peer in options.peers),
        ]
        card = harness.command("bench", ROOT / "configs/small.yaml", "--repeats", 1).output["detail"]
        print_table(f"One likelihood and gradient on {card}", ["case", "measured", "target", "", "ms"], [])
        for step in steps:
            try:
                step()
            except (RuntimeError, KeyError) as failure:
                failures.append(f"\n{failure}\n")
    sys.stderr.writelines(failures)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
