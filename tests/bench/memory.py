"""Peak memory of a fit against 1.3 n x n doubles + 30 MB, and of predicting a long file against a short one.

python3 tests/bench/memory.py [--rows 2000 20000] [--leaves 1 200] [--predicted 1000000]
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import print_table

SMOOTH_LEAVES = ("matern52", "rbf", "matern32", "rq")
FEW_COLUMNS = 5
SHORT_FILE_ROWS = 100_000
MOST_GROWTH = 1.1


def write_rows(path: Path, count: int, columns: int) -> None:
    generator = random.Random(count)
    with path.open("w") as stream:
        print(*(f"x{i}" for i in range(columns)), "y", sep=",", file=stream)
        for _ in range(count):
            x = [generator.random() for _ in range(columns)]
            y = math.sin(6 * x[0]) + x[1] * x[2] + generator.gauss(0, 0.1)
            print(*(f"{value:.6f}" for value in (*x, y)), sep=",", file=stream)


def kernel_with(leaves: int, columns: int) -> object:
    if leaves == 1:
        return "matern52"
    nodes = [{SMOOTH_LEAVES[i % 4]: f"x{i % columns}"} for i in range(leaves)]
    return {"sum": [{"product": nodes[i : i + 2]} for i in range(0, leaves, 2)]}


def peak_megabytes(gpfit: Path, *arguments: object) -> float:
    """Through GNU time, because a child of Python would inherit the peak of Python itself."""
    command = ["time", "--format=%M", gpfit, *arguments, "--quiet", "--backend", "cpu"]
    result = subprocess.run(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    if result.returncode:
        raise RuntimeError(result.stderr)
    return int(result.stderr.split()[-1]) * 1024 / 1e6


def fit(gpfit: Path, folder: Path, rows: int, leaves: int, columns: int, iterations: int) -> float:
    write_rows(folder / "rows.csv", rows, columns)
    config = {
        "data": {"file": "rows.csv", "target": "y"},
        "kernel": kernel_with(leaves, columns),
        "fit": {"max_iterations": iterations},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    return peak_megabytes(gpfit, "fit", folder / "config.yaml", "-o", folder / "model.json")


def predict(gpfit: Path, folder: Path, rows: int) -> float:
    write_rows(folder / "new.csv", rows, FEW_COLUMNS)
    return peak_megabytes(gpfit, "predict", folder / "model.json", folder / "new.csv")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--gpfit", type=Path, default=Path("build/gpfit"))
    parser.add_argument("--rows", type=int, nargs="*", default=[2000, 20000])
    parser.add_argument("--leaves", type=int, nargs="+", default=[1, 200])
    parser.add_argument("--columns", type=int, default=FEW_COLUMNS, help="inputs of each fit; at least 3")
    parser.add_argument("--iterations", type=int, default=1, help="of each fit; the peak comes in the first")
    parser.add_argument("--predicted", type=int, default=1_000_000, help="rows of the long file; 0 skips it")
    options = parser.parse_args()
    gpfit = options.gpfit.resolve()
    is_met = True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = []
        for rows in options.rows:
            for leaves in options.leaves:
                peak = fit(gpfit, folder, rows, leaves, options.columns, options.iterations)
                allowed = 1.3 * 8 * rows**2 / 1e6 + 30
                results.append([rows, leaves, peak, allowed, peak / allowed])
                is_met &= peak <= allowed
        print_table("Fit and save", ["rows", "leaves", "peak MB", "allowed MB", "ratio"], results)
        if options.predicted:
            fit(gpfit, folder, 100, 1, FEW_COLUMNS, options.iterations)
            short, long = predict(gpfit, folder, SHORT_FILE_ROWS), predict(gpfit, folder, options.predicted)
            is_met &= long <= MOST_GROWTH * short
            print_table(
                "Predict",
                ["rows", "peak MB", "ratio"],
                [[SHORT_FILE_ROWS, short, 1.0], [options.predicted, long, long / short]],
            )
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
