"""How set-up, importance and the report grow with the number of columns, in user CPU seconds on one thread.

    python tests/bench/columns.py build/gpfit

It exits with 1 if ten times the columns cost more than MOST_GROWTH times the time.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import print_table

MOST_GROWTH = 15
ROWS = 60
LEAST_SECONDS = 0.5  # a short command is repeated, since the kernel counts time in ticks


def write_config(folder: Path, inputs: int, kernel: object = None) -> str:
    generator = random.Random(0)
    lines = [",".join([*(f"x{i}" for i in range(inputs)), "y"])]
    for _ in range(ROWS):
        x = [generator.random() for _ in range(inputs)]
        lines.append(",".join(f"{value:.4f}" for value in [*x, x[0] * x[1] + x[2]]))
    (folder / "data.csv").write_text("\n".join(lines) + "\n")
    config = {"data": {"file": "data.csv", "target": "y"}, "fit": {"starts": 1, "max_iterations": 0}}
    (folder / "model.yaml").write_text(json.dumps(config | ({"kernel": kernel} if kernel else {})))
    return "model.yaml"


def user_seconds(gpfit: Path, folder: Path, arguments: Sequence[str]) -> float:
    start, runs, spent = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime, 0, 0.0
    while spent < LEAST_SECONDS:
        command = [str(gpfit), *arguments, "--quiet", "--threads", "1", "--backend", "cpu"]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        runs, spent = runs + 1, resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start
    return spent / runs


def measure(gpfit: Path, inputs: int, commands: Sequence[str], kernel: object) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        config = write_config(folder, inputs, kernel)
        arguments = {
            "eval": ["eval", config],
            "fit": ["fit", config, "-o", "model.json"],
            "predict": ["predict", "model.json", "data.csv"],
            "importance": ["importance", "model.json"],
            "importance --samples 1024": ["importance", "model.json", "--samples", "1024"],
            "report": ["report", "model.json", "-o", "report.html"],
        }
        return [user_seconds(gpfit, folder, arguments[command]) for command in commands]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("gpfit", type=Path)
    gpfit = parser.parse_args().gpfit.resolve()
    additive = {"sum": [{"matern52": None, "each": True}]}
    cases: list[tuple[str, object, int, int, list[str]]] = [
        ("default", None, 1000, 9999, ["eval", "fit", "predict", "importance --samples 1024"]),
        ("default", None, 100, 1000, ["fit", "importance", "report"]),
        ("a term for each", additive, 100, 1000, ["fit", "importance", "report"]),
    ]
    rows: list[list[object]] = []
    worst = 0.0
    for label, kernel, few, many, commands in cases:
        short, long = (measure(gpfit, inputs, commands, kernel) for inputs in (few, many))
        for command, before, after in zip(commands, short, long, strict=True):
            rows.append([command, label, f"{few} to {many}", before, after, after / before])
            worst = max(worst, after / before)
    header = ["command", "kernel", "inputs", "seconds", "seconds", "ratio"]
    print_table(f"{ROWS} rows; fit keeps the starting values", header, rows)
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
