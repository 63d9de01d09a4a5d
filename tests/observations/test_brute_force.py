"""Likelihoods and predictions on a few rows, against integrals over all their latent values."""

import numpy as np
import pytest
from scipy import optimize, special, stats

LENGTH, SCALE, MEAN, SHAPE, NOISE, FREEDOM = 0.3, 1.7, 0.4, 2.5, 0.2, 8
KERNEL = {"matern12": "x", "lengthscale": LENGTH, "scale": SCALE}
NEW = np.array([0.25, 0.8])
SOLVERS = {"dense": "exact", "vecchia": {"method": "vecchia", "block": 3, "neighbours": 12}}
DENSITIES = {
    "bernoulli": lambda y, n, f: special.log_expit((2 * y - 1) * f),
    "binomial": lambda y, n, f: stats.binom.logpmf(y, n, special.expit(f)),
    "poisson": lambda y, n, f: y * f - np.exp(f) - special.gammaln(y + 1),
    "negative_binomial": lambda y, n, f: stats.nbinom.logpmf(y, SHAPE, SHAPE / (SHAPE + np.exp(f))),
    "student_t": lambda y, n, f: stats.t.logpdf(y, FREEDOM, f, NOISE**0.5),
}


def gram(a, b):
    return SCALE * np.exp(-abs(a[:, None] - b) / LENGTH)


def integrate(density, x):
    """log p(y), and weighted draws of f at NEW: by Sobol's points, from a widened normal at the mode."""
    prior = stats.multivariate_normal(np.full(len(x), MEAN), gram(x, x))
    mode = optimize.minimize(lambda f: -density(f).sum() - prior.logpdf(f), prior.mean).x
    curvature = (2 * density(mode) - density(mode + 1e-3) - density(mode - 1e-3)) / 1e-6
    spread = 1.4 * np.linalg.inv(np.linalg.inv(prior.cov) + np.diag(np.maximum(curvature, 0)))
    normals = special.ndtri(stats.qmc.Sobol(len(x) + len(NEW), seed=0).random(2**15))
    f = mode + normals[:, : len(x)] @ np.linalg.cholesky(spread).T
    logs = density(f).sum(1) + prior.logpdf(f) - stats.multivariate_normal.logpdf(f, mode, spread)
    solved = np.linalg.solve(prior.cov, gram(x, NEW))
    sd = np.sqrt(SCALE - (solved * gram(x, NEW)).sum(0))
    new = MEAN + (f - MEAN) @ solved + sd * normals[:, len(x) :]
    return special.logsumexp(logs) - np.log(len(f)), special.softmax(logs), new


def held(project, likelihood, solver, **keys):
    data = {"normalize": False, "standardize": False} | ({"trials": "n"} if likelihood == "binomial" else {})
    own = {
        "negative_binomial": {"shape": SHAPE},
        "student_t": {"noise": NOISE, "degrees_of_freedom": FREEDOM},
    }
    keys |= own.get(likelihood, {}) | {"kernel": KERNEL, "mean": MEAN, "fit": {"max_iterations": 0}}
    fit = project.fit(data, likelihood=likelihood, inference=SOLVERS[solver], **keys)
    assert fit["inference"]["solver"] == solver
    return fit["log_marginal_likelihood"], project.predict(x=NEW)


@pytest.mark.parametrize("rows", [1, 5, 12])
@pytest.mark.parametrize("likelihood", DENSITIES)
def test_one_function(project, random, likelihood, rows):
    x, n = random.uniform(0, 1, rows), random.integers(1, 30, rows)
    f = 1.5 * np.sin(6 * x)
    y = {
        "bernoulli": random.binomial(1, special.expit(f)),
        "binomial": random.binomial(n, special.expit(f)),
        "poisson": random.poisson(np.exp(f)),
        "negative_binomial": random.poisson(np.exp(f) * random.gamma(SHAPE, 1 / SHAPE, rows)),
        "student_t": f + NOISE**0.5 * random.standard_t(FREEDOM, rows),
    }[likelihood]
    project.table(x=x, n=n, y=y)
    value, weights, new = integrate(lambda f: DENSITIES[likelihood](y, n, f), x)
    link = special.expit if likelihood in ("bernoulli", "binomial") else np.exp
    for solver in SOLVERS:
        found, predicted = held(project, likelihood, solver)
        if likelihood == "student_t":  # a lower bound
            assert value - 0.1 * rows < found < value + 0.005
            assert predicted["y_mean"] == pytest.approx(weights @ new, abs=0.06)
        else:
            assert found == pytest.approx(value, abs=0.02)
            assert predicted["y_mean"] == pytest.approx(weights @ link(new), rel=0.05)


@pytest.mark.parametrize("solver", SOLVERS)
def test_several_classes(project, gpfit, random, solver):
    """The likelihood is a product over the splits, whose names say which classes they part."""
    x = np.sort(random.uniform(0, 1, 12))
    y = np.array(list("aababbcbcdcd"))
    project.table(x=x, y=y)
    found, predicted = held(project, "categorical", solver)
    value, shares = 0, dict.fromkeys("abcd", 1)
    for name in gpfit.json("eval", "model.yaml")["parameters"]:
        if name.startswith("mean["):
            ones, zeros = (side.split("+") for side in name[5:-1].split("/"))
            reach = np.isin(y, ones + zeros)
            signs = np.where(np.isin(y[reach], ones), 1, -1)
            part, weights, new = integrate(lambda f, signs=signs: special.log_expit(signs * f), x[reach])
            value, chance = value + part, weights @ special.expit(new)
            shares |= {k: shares[k] * (chance if k in ones else 1 - chance) for k in ones + zeros}
    assert found == pytest.approx(value, abs=0.02)
    for label, share in shares.items():
        assert predicted[f"y_prob_{label}"] == pytest.approx(share, abs=0.005)
    assert sum(predicted[f"y_prob_{label}"] for label in shares) == pytest.approx(1)


@pytest.mark.parametrize("mean", [0.05, 3, 400, 1e9])
@pytest.mark.parametrize("shape", [0.05, 2.5, 1e4])
def test_quantiles_of_the_negative_binomial(project, mean, shape):
    """Far from its one row, the function has its prior."""
    project.table(x=[0], y=[1])
    kernel = {"rbf": "x", "scale": 0.3, "lengthscale": 0.1}
    keys = {"kernel": kernel, "mean": np.log(mean), "shape": shape, "fit": {"max_iterations": 0}}
    project.fit({"normalize": False}, likelihood="negative_binomial", **keys)
    found = project.predict(x=[100])[0]
    rates = mean * np.exp(0.3**0.5 * special.ndtri((np.arange(20000) + 0.5) / 20000))
    for limit, share in (found["y_lower"], 0.025), (found["y_upper"], 0.975):
        before, at = (stats.nbinom.cdf(k, shape, shape / (shape + rates)).mean() for k in (limit - 1, limit))
        assert before - 1e-4 < share <= at + 1e-4
    variance = rates.mean() + (rates**2).mean() / shape + rates.var()
    assert (found["y_mean"], found["y_sd"]) == pytest.approx((rates.mean(), variance**0.5), rel=2e-3)
