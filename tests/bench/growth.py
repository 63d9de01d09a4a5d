"""How one evaluation grows with rows, leaves and threads, for evaluation.py."""

import dataclasses
import json
import random
import tempfile
from pathlib import Path

from harness import Harness, print_table, require_same

INPUTS = [f"x{i}" for i in range(10)]
ROWS = (100, 200, 500, 1000, 2000, 5000, 10000)
LEAVES = (1, 2, 5, 10, 20, 50, 100, 200)
PEER_MOST_ROWS = 5000

Series = list[tuple[int, float, float | None]]  # size, gpfit's ms, PyTorch's ms


def write_case(folder: Path, rows: int, leaves: int) -> Path:
    """One Matern 5/2 over ten inputs, or a sum of them over one, two and three inputs in turn."""
    generator = random.Random(0)
    lines = [",".join(f"{generator.random():.6f}" for _ in range(len(INPUTS) + 1)) for _ in range(rows)]
    (folder / "data.csv").write_text("\n".join([",".join([*INPUTS, "y"]), *lines]) + "\n")
    terms = [{"matern52": [INPUTS[(i + j) % len(INPUTS)] for j in range(1 + i % 3)]} for i in range(leaves)]
    config = {
        "data": {"file": "data.csv", "target": "y"},
        "kernel": {"sum": terms} if leaves > 1 else "matern52",
        "noise": 0.1,
    }
    (folder / "case.yaml").write_text(json.dumps(config))
    return folder / "case.yaml"


def measure_case(harness: Harness, rows: int, leaves: int) -> tuple[float, float | None]:
    with tempfile.TemporaryDirectory() as folder:
        config = write_case(Path(folder), rows, leaves)
        ours = harness.bench(config, *(["--repeats", 1] if rows >= PEER_MOST_ROWS else [])).output
        if rows > PEER_MOST_ROWS:
            return ours["ms_per_evaluation"], None
        theirs = harness.peer("torch", config, "--seconds", 0.5).output
        require_same("torch", config, theirs["value"], ours["log_marginal_likelihood"])
        return ours["ms_per_evaluation"], theirs["ms"]


def plot(path: Path, panels: dict[str, Series]) -> None:
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot, ticker

    figure, axes = pyplot.subplots(1, len(panels), figsize=(10, 3.2), layout="constrained")
    for axis, (label, series) in zip(axes, panels.items(), strict=True):
        sizes, ours, theirs = zip(*series, strict=True)
        axis.loglog(sizes, theirs, "s--", color="#b3541e", label="PyTorch")
        axis.loglog(sizes, ours, "o-", color="#1f5fa8", label="gpfit")
        axis.set(xlabel=label, ylabel="ms for one evaluation")
        axis.set_xticks(sizes, [f"{size // 1000}k" if size >= 1000 else str(size) for size in sizes])
        axis.xaxis.set_minor_locator(ticker.NullLocator())
        axis.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axis.yaxis.set_minor_formatter(ticker.NullFormatter())
        axis.grid(alpha=0.3)
    axes[0].legend()
    figure.savefig(path, dpi=100)


def measure_growth(harness: Harness, picture: Path | None) -> None:
    threads = sorted({harness.threads, *(2**power for power in range(harness.threads.bit_length()))})
    panels: dict[str, Series] = {
        "rows (1 leaf)": [(rows, *measure_case(harness, rows, 1)) for rows in ROWS],
        "leaves (400 rows)": [(leaves, *measure_case(harness, 400, leaves)) for leaves in LEAVES],
        "threads (400 rows, 50 leaves)": [
            (count, *measure_case(dataclasses.replace(harness, threads=count), 400, 50)) for count in threads
        ],
    }
    for label, series in panels.items():
        rows = [(size, ours, theirs or "", theirs / ours if theirs else "") for size, ours, theirs in series]
        print_table(f"Growth with {label}", [label.split()[0], "gpfit ms", "PyTorch ms", "ratio"], rows)
    if picture:
        plot(picture, panels)
