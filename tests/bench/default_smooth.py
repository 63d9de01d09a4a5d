"""What choosing costs where the plain model is right: python default_smooth.py GPFIT [SEEDS]

Prints the default's test error over that of `kernel: matern52` with `priors: weak`,
and the same for the processor time."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PLAIN = ["--set", "kernel=matern52", "--set", "priors=weak"]


def friedman(a, b, c, d, e, *_):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def branin(a, b):
    return (
        (b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6) ** 2 + (10 - 10 / (8 * np.pi)) * np.cos(a) + 10
    )


def borehole(rw, r, tu, hu, tl, hl, length, kw):
    ratio = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (ratio * (1 + 2 * length * tu / (ratio * rw**2 * kw) + tu / tl))


def piston(m, s, v0, k, p0, ta, t0):
    a = p0 * s + 19.62 * m - k * v0 / s
    v = s / (2 * k) * (np.sqrt(a**2 + 4 * k * p0 * v0 * ta / t0) - a)
    return 2 * np.pi * np.sqrt(m / (k + s**2 * p0 * v0 * ta / (t0 * v**2)))


def otl(rb1, rb2, rf, rc1, rc2, beta):
    gain = beta * (rc2 + 9)
    return ((12 * rb2 / (rb1 + rb2) + 0.74) * gain + 11.35 * rf + 0.74 * rf * gain / rc1) / (gain + rf)


# The function, its ranges, the noise's deviation and the numbers of rows.
PROBLEMS = [
    (friedman, [(0, 1)] * 10, 1, (100, 300, 2000)),
    (branin, [(-5, 10), (0, 15)], 0, (30, 100)),
    (
        borehole,
        [
            (0.05, 0.15),
            (100, 5e4),
            (63070, 115600),
            (990, 1110),
            (63.1, 116),
            (700, 820),
            (1120, 1680),
            (9855, 12045),
        ],
        0,
        (80, 200),
    ),
    (
        piston,
        [(30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 11e4), (290, 296), (340, 360)],
        0,
        (70, 200),
    ),
    (otl, [(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)], 0, (60, 200)),
]


def run(*arguments):
    command = [sys.argv[1], *map(str, arguments), "--json", "--threads", "1"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def error_and_seconds(folder, truth, options):
    began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run("fit", folder / "train.csv", "--target", "y", "-o", folder / "model.json", *options)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began
    means = [
        row["y_mean"] for row in run("predict", folder / "model.json", folder / "test.csv")["predictions"]
    ]
    return np.array([np.sqrt(np.mean((means - truth) ** 2)), seconds])


def compare(folder, function, ranges, noise, rows, seed):
    random = np.random.default_rng(seed)
    x = random.uniform(*np.transpose(ranges), (rows + 500, len(ranges)))
    truth = function(*x.T)
    table = np.c_[x, truth + noise * random.normal(size=len(x))]
    header = ",".join([*(f"x{i}" for i in range(len(ranges))), "y"])
    for name, part in ("train", table[:rows]), ("test", table[rows:]):
        np.savetxt(folder / f"{name}.csv", part, delimiter=",", header=header, comments="")
    return error_and_seconds(folder, truth[rows:], []) / error_and_seconds(folder, truth[rows:], PLAIN)


if __name__ == "__main__":
    seeds = range(int(sys.argv[2]) if len(sys.argv) > 2 else 5)
    with tempfile.TemporaryDirectory() as scratch:
        for function, ranges, noise, sizes in PROBLEMS:
            for rows in sizes:
                ratios = np.array(
                    [compare(Path(scratch), function, ranges, noise, rows, seed) for seed in seeds]
                )
                error, seconds = np.exp(np.log(ratios).mean(0))
                print(
                    f"{function.__name__:9} {rows:4} rows: error {error:.3f}",
                    f"(worst {ratios[:, 0].max():.3f}), time {seconds:.1f}",
                )
