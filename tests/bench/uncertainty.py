"""Whether the error bars hold: PYTHONPATH=build/python python uncertainty.py [--tables 130] [--seed 0]

Fresh tables of each size, half drawn from known kernels and half from simulators. Prints the coverage of 95%
intervals and the gain in log density on test rows, against `fit.uncertainty: none`; how often a parameter's
interval holds its true value; and how often the true total index is within twice importance's error."""

import argparse
import ctypes

import gpfit
import numpy as np
from default_smooth import PROBLEMS
from gpfit import _library
from gpfit._calls import Handle, listed

TEST_ROWS, SOBOL_SAMPLES, FEATURES = 200, 2000, 200
FREEDOM = {"matern32": 3, "matern52": 5, "rbf": 1e6}


def covariance(name, a, b):
    r = np.sqrt(np.maximum((a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T, 0))
    if name == "rbf":
        return np.exp(-(r**2) / 2)
    r *= np.sqrt(FREEDOM[name])
    return (1 + r + (r**2 / 3 if name == "matern52" else 0)) * np.exp(-r)


def known_kernel(random, rows):
    """An exact draw at the rows, which random Fourier features carry on to everywhere else."""
    name, inputs = str(random.choice(list(FREEDOM))), random.integers(1, 5)
    lengths = np.sqrt(inputs) * np.exp(random.uniform(np.log(0.15), np.log(0.6), inputs))
    tails = np.sqrt(random.chisquare(FREEDOM[name], FEATURES) / FREEDOM[name])
    waves = random.normal(size=(inputs, FEATURES)) / tails / lengths[:, None]
    phases, weights = random.uniform(0, 2 * np.pi, FEATURES), random.normal(size=FEATURES)
    noise, x = np.exp(random.uniform(np.log(0.05), np.log(0.5))), random.uniform(size=(rows, inputs))

    def rough(points):
        return np.cos(points @ waves + phases) @ weights * np.sqrt(2 / FEATURES)

    matrix = covariance(name, x / lengths, x / lengths) + 1e-6 * np.eye(rows)
    alpha = np.linalg.solve(matrix, np.linalg.cholesky(matrix) @ random.normal(size=rows) - rough(x))
    truth = {"kernel.scale": 1, "noise": noise**2, "mean": 0}
    truth |= {f"kernel.lengthscale[x{k}]": length for k, length in enumerate(lengths)}
    return lambda at: rough(at) + covariance(name, at / lengths, x / lengths) @ alpha, x, noise, name, truth


def simulator(random, rows):
    function, ranges, *_ = PROBLEMS[random.integers(len(PROBLEMS))]
    low, high = np.array(ranges, float).T

    def on_unit_cube(x):
        return function(*(low + x * (high - low)).T)

    spread = on_unit_cube(random.uniform(size=(500, len(low)))).std()
    return (
        on_unit_cube,
        random.uniform(size=(rows, len(low))),
        spread * random.choice([0.02, 0.1, 0.3]),
        "matern52",
        {},
    )


def columns(x):
    return {f"x{k}": column for k, column in enumerate(x.T)}


def scores(model, x, y):
    """The density is that of the reported quantiles, so it is the predictive distribution's own."""
    usual = model.predict(columns(x))
    levels = np.array([0.2, 0.5, 0.8, 0.95, 0.99, 0.999, 1 - 1e-4, 1 - 1e-6, 1 - 1e-9])
    intervals = [model.predict(columns(x), level) for level in levels]
    edges = np.array([each.lower for each in intervals[::-1]] + [each.upper for each in intervals])
    below = np.r_[(1 - levels[::-1]) / 2, (1 + levels) / 2]
    cell = np.clip((edges < y).sum(axis=0) - 1, 0, len(below) - 2)
    widths = np.diff(edges, axis=0)[cell, np.arange(len(y))]
    binned = np.log(np.diff(below)[cell] / np.maximum(widths, 1e-300))
    normal = -np.log(2 * np.pi * usual.sd**2) / 2 - ((y - usual.mean) / usual.sd) ** 2 / 2
    return np.mean((usual.lower <= y) & (y <= usual.upper)), binned.mean(), normal.mean()


def importance_hits(model, function, x, random):
    """The truth is over the training values, as importance defines it."""
    a, b = (np.column_stack([random.choice(column, SOBOL_SAMPLES) for column in x.T]) for _ in range(2))
    library, settings = _library.library, _library.CImportanceSettings()
    ranked = Handle(
        library.gpfit_importance_free,
        library.gpfit_model_importance,
        model._handle,
        ctypes.byref(settings),
        None,
    )
    at_a = function(a)
    for item in listed(library.gpfit_importance_at, ranked, _library.CImportance):
        mixed = np.where(np.arange(x.shape[1]) == int(item["name"][1:]), b, a)
        truth = np.mean((function(mixed) - at_a) ** 2) / 2 / at_a.var()
        yield abs(truth - item["total"]) <= 2 * item["total_se"]


def study(rows, arguments):
    results, intervals, importances = [], [], []
    for table in range(arguments.tables):
        random = np.random.default_rng([arguments.seed, rows, table])
        function, x, noise, kernel, truth = (simulator if table % 2 else known_kernel)(
            random, rows + TEST_ROWS
        )
        y = function(x) + noise * random.normal(size=len(x))
        keys = {} if arguments.model == "default" else {"kernel": kernel, "priors": arguments.model}
        models = [
            gpfit.Model(columns(x[:rows]), y[:rows], threads=1, **keys, **{"fit.uncertainty": kind}).fit()
            for kind in ("none", "auto")
        ]
        results.append([scores(model, x[rows:], y[rows:]) for model in models])
        found = models[1].parameters
        for name, value in truth.items() if keys else ():
            intervals.append(
                np.nan
                if found[name]["status"]
                else found[name]["own_lower"] <= value <= found[name]["own_upper"]
            )
        if x.shape[1] > 1 and not arguments.no_importance:
            importances += importance_hits(models[1], function, x[:rows], random)
    known, allowed = np.mean(results, axis=0)
    line = f"{rows:4} rows: coverage {known[0]:.3f} -> {allowed[0]:.3f}, gain {allowed[1] - known[1]:.3f}"
    line += f" ({allowed[2] - known[2]:.3f} as normals)"
    if intervals:
        line += (
            f", parameters {np.nanmean(intervals):.3f} ({np.isnan(intervals).mean():.0%} without an interval)"
        )
    print(line + (f", importance {np.mean(importances):.3f}" if importances else ""), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=130, help="of each size")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, nargs="+", default=[10, 20, 50, 100])
    parser.add_argument(
        "--model", choices=["default", "weak", "none"], default="weak", help="or a kernel's priors"
    )
    parser.add_argument("--no-importance", action="store_true")
    given = parser.parse_args()
    for size in given.rows:
        study(size, given)
