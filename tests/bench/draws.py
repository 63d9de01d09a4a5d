"""Effective draws a second, beside NumPyro's: python draws.py GPFIT {co2,friedman} [--cap 600]

Both sample one posterior, with log-normal priors of sigma 1.5 about the starting values, on one thread.
A time is that of the whole run, and the effective draws are those of the worst parameter. NumPyro has
its defaults, one chain and 500 transitions of warm-up. If it is stopped, it is credited with every draw
that it was asked for."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import HERE, capped_output, run_process

ROOT = HERE.parent.parent
SIGMA, WARM_UP = 1.5, 500
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}


def read(case):
    name, rows = ("co2.csv", None) if case == "co2" else ("friedman-2000.csv", 100)
    table = np.loadtxt(ROOT / "datasets" / name, delimiter=",", skiprows=1, max_rows=rows)
    return table[:, :-1], table[:, -1] - table[:, -1].mean()


def kernel_of(case, values):
    def free(name):
        return {"value": values[name], "prior": {"lognormal": [np.log(values[name]), SIGMA]}}

    if case == "friedman":
        priors = [free(f"kernel.lengthscale[x{k}]") for k in range(10)]
        leaves = {
            "matern52": [f"x{k}" for k in range(10)],
            "lengthscale": priors,
            "scale": free("kernel.scale"),
        }
        return {"kernel": leaves, "noise": free("noise")}

    def leaf(kind, name, **more):
        return {kind: "x0", "lengthscale": free(f"{name}.lengthscale[x0]"), **more}

    cycle = [leaf("rbf", "seasons.0"), leaf("periodic", "seasons.1", period={"value": 1, "fixed": True})]
    terms = [
        leaf("rbf", "trend"),
        {"product": cycle},
        leaf("rq", "irregular", alpha=free("irregular.alpha")),
        leaf("rbf", "weather"),
    ]
    names = ("trend", "seasons", "irregular", "weather")
    terms = [
        term | {"name": name, "scale": free(f"{name}.scale")} for term, name in zip(terms, names, strict=True)
    ]
    return {"kernel": {"sum": terms}, "noise": free("noise")}


def covariance(case, x, p):
    import jax.numpy as jnp

    if case == "friedman":
        lengths = jnp.array([p[f"kernel.lengthscale[x{k}]"] for k in range(10)])
        r = jnp.sqrt(5 * ((x[:, None] - x) ** 2) @ lengths**-2.0 + 1e-30)
        return p["kernel.scale"] * (1 + r + r * r / 3) * jnp.exp(-r)
    squares, sines = (x - x.T) ** 2, np.sin(np.pi * (x - x.T)) ** 2

    def half(name):
        return squares / (2 * p[f"{name}.lengthscale[x0]"] ** 2)

    return (
        p["trend.scale"] * jnp.exp(-half("trend"))
        + p["seasons.scale"] * jnp.exp(-half("seasons.0") - 2 * sines / p["seasons.1.lengthscale[x0]"] ** 2)
        + p["irregular.scale"] * (1 + half("irregular") / p["irregular.alpha"]) ** -p["irregular.alpha"]
        + p["weather.scale"] * jnp.exp(-half("weather"))
    )


def sample_numpyro(options, values):
    import jax
    import numpyro
    from numpyro import diagnostics, distributions, infer

    numpyro.enable_x64()
    out = capped_output(options.cap)
    x, y = read(options.case)

    def model():
        p = {
            name: numpyro.sample(name, distributions.LogNormal(np.log(value), SIGMA))
            for name, value in values.items()
        }
        matrix = covariance(options.case, x, p) + p["noise"] * np.eye(len(y))
        numpyro.sample("y", distributions.MultivariateNormal(np.zeros(len(y)), matrix), obs=y)

    began = time.perf_counter()
    sampler = infer.NUTS(model, init_strategy=infer.init_to_value(values=values))
    run = infer.MCMC(sampler, num_warmup=WARM_UP, num_samples=options.draws, progress_bar=False)
    run.run(jax.random.PRNGKey(0))
    logs = {name: np.log(np.asarray(drawn)) for name, drawn in run.get_samples().items()}
    seconds = time.perf_counter() - began
    effective = min(float(diagnostics.effective_sample_size(drawn[None])) for drawn in logs.values())
    means = {name: drawn.mean() for name, drawn in logs.items()}
    print(json.dumps({"seconds": seconds, "effective": effective, "means": means}), file=out, flush=True)


def starting_values(case):
    if case == "friedman":
        lengths = {f"kernel.lengthscale[x{k}]": 2 if k < 3 else 10 for k in range(10)}
        return {"kernel.scale": 400, **lengths, "noise": 1}
    names = ("trend", "seasons.0", "seasons.1", "irregular", "weather")
    lengths = {
        f"{name}.lengthscale[x0]": value for name, value in zip(names, (67, 90, 1.3, 1.2, 0.134), strict=True)
    }
    scales = {"trend.scale": 4356, "seasons.scale": 5.76, "irregular.scale": 0.4356, "weather.scale": 0.0324}
    return lengths | scales | {"irregular.alpha": 0.78, "noise": 0.0361}


def compare(options, folder):
    x, y = read(options.case)
    header = ",".join([*(f"x{k}" for k in range(x.shape[1])), "y"])
    np.savetxt(folder / "rows.csv", np.c_[x, y], delimiter=",", header=header, comments="")
    data = {"file": "rows.csv", "target": "y", "normalize": False, "standardize": False}
    config = {"data": data, "mean": {"value": 0, "fixed": True}, "fit": {"draws": options.draws, "starts": 1}}
    (folder / "model.yaml").write_text(
        json.dumps(config | kernel_of(options.case, starting_values(options.case)))
    )
    model = folder / "model.json"
    ours = run_process(
        [options.gpfit, "fit", folder / "model.yaml", "-o", model, "--json", "--threads", 1], {}
    )
    effective = min(own["effective_draws"] for own in ours.output["parameters"].values())
    print(
        f"gpfit: {effective:.0f} effective draws in {ours.seconds:.2f} s; {ours.output['warnings']}",
        flush=True,
    )
    peer = run_process([sys.executable, "-B", *sys.argv, "--peer"], ONE_THREAD).output
    theirs = peer or {"seconds": options.cap, "effective": options.draws, "means": {}}
    print(f"NumPyro{'' if peer else ', stopped'}: {theirs['effective']:.0f} in {theirs['seconds']:.1f} s")
    print(f"ratio: {effective / ours.seconds / (theirs['effective'] / theirs['seconds']):.1f}")
    draws = run_process([options.gpfit, "draws", model, "--json"], {}).output["draws"]
    for name, mean in theirs["means"].items():
        logs = np.log([row[name] for row in draws])
        assert abs(logs.mean() - mean) < 5 * logs.std() / np.sqrt(min(effective, theirs["effective"])), name


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpfit", type=Path)
    parser.add_argument("case", choices=["co2", "friedman"])
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--cap", type=float, default=600, help="seconds")
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.peer:
        sample_numpyro(given, starting_values(given.case))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(given, Path(scratch))
