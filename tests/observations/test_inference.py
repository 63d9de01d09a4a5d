"""Likelihoods, gradients and predictions against dense formulas, quadrature and finite differences."""

import numpy as np
import pytest
from scipy import integrate, special, stats

LENGTH, SCALE, MEAN = 0.3, 1.7, 0.4
KERNEL = {"rbf": "x", "lengthscale": LENGTH, "scale": SCALE}
HELD = {"kernel": KERNEL, "mean": MEAN, "fit": {"max_iterations": 0}}
PLAIN = {"normalize": False, "standardize": False}


def gram(a, b):
    return SCALE * np.exp(-0.5 * ((a[:, None] - b) / LENGTH) ** 2)


def draw(random, likelihood, rows=40):
    x = random.uniform(0, 1, rows)
    f = 1.5 * np.sin(6 * x)
    if likelihood == "bernoulli":
        return x, (random.uniform(size=rows) < special.expit(f)).astype(int)
    return x, random.poisson(np.exp(f + 1)) if likelihood == "poisson" else f + 0.2 * random.standard_t(
        2, rows
    )


def propagation(x, y, likelihood):
    """The log marginal likelihood, and the sites' residuals and variances: a site at a time, on a grid."""
    K, z = gram(x, x), np.linspace(-9, 9, 2001)
    residual, variance, terms = np.zeros(len(x)), np.full(len(x), 10.0), np.zeros(len(x))
    for i in list(range(len(x))) * 12:
        mean, sd = latent(*(np.delete(array, i) for array in (x, residual, variance)), x[i])
        f = mean + sd * z
        logs = special.log_expit((2 * y[i] - 1) * f)
        logs = logs if likelihood == "bernoulli" else y[i] * f - np.exp(f) - special.gammaln(y[i] + 1)
        mass = np.exp(logs - z * z / 2) * (z[1] - z[0]) / np.sqrt(2 * np.pi)
        first = mass @ f / mass.sum()
        second = mass @ (f - first) ** 2 / mass.sum()
        variance[i] = 1 / (1 / second - 1 / sd**2)
        residual[i] = variance[i] * (first / second - mean / sd**2) - MEAN
        terms[i] = np.log(mass.sum()) - stats.norm.logpdf(
            MEAN + residual[i], mean, np.hypot(sd, variance[i] ** 0.5)
        )
    return (
        stats.multivariate_normal.logpdf(residual, cov=K + np.diag(variance)) + terms.sum(),
        residual,
        variance,
    )


def variational(x, y, noise, freedom):
    """The same by plain EM, with the bound as an expected log density and an entropy."""
    K, weight, shape = gram(x, x), np.ones(len(x)), (freedom + 1) / 2
    for _ in range(300):
        solved = np.linalg.solve(K + np.diag(noise / weight), K)
        squares = (y - MEAN - solved.T @ (y - MEAN)) ** 2 + np.diag(K - K @ solved)
        weight = (freedom + 1) / (freedom + squares / noise)
    log_g = special.digamma(shape) - np.log(shape / weight)
    prior = freedom / 2 * (np.log(freedom / 2) + log_g - weight) - log_g - special.gammaln(freedom / 2)
    rest = (log_g - np.log(weight)) / 2 + prior + stats.gamma.entropy(shape, scale=weight / shape)
    return (
        stats.multivariate_normal.logpdf(y - MEAN, cov=K + np.diag(noise / weight)) + rest.sum(),
        y - MEAN,
        noise / weight,
    )


def latent(x, residual, variance, point):
    k = gram(x, np.array([point]))[:, 0]
    solved = np.linalg.solve(gram(x, x) + np.diag(variance), k)
    return MEAN + solved @ residual, np.sqrt(SCALE - solved @ k)


def expected(function, mean, sd):
    return integrate.quad(lambda z: function(mean + sd * z) * np.exp(-z * z / 2), -10, 10, limit=200)[
        0
    ] / np.sqrt(2 * np.pi)


@pytest.mark.parametrize("likelihood", ["bernoulli", "poisson", "student_t"])
def test_likelihoods_and_predictions_match_dense_formulas(project, gpfit, random, likelihood):
    x, y = draw(random, likelihood)
    project.table(x=x, y=y)
    is_t = likelihood == "student_t"
    value, residual, variance = variational(x, y, 0.05, 3) if is_t else propagation(x, y, likelihood)
    fit = project.fit(
        PLAIN, likelihood=likelihood, **HELD, **({"noise": 0.05, "degrees_of_freedom": 3} if is_t else {})
    )
    assert fit["log_marginal_likelihood"] == pytest.approx(value, abs=1e-6)

    for row in project.predict(None, "--level", 0.9, x=[0.25, 0.8, 3.0]):
        mean, sd = latent(x, residual, variance, row["x"])
        if is_t:
            assert row["y_mean"] == pytest.approx(mean, abs=1e-5)
            for limit, share in (
                (row["y_lower"], 0.05),
                (row["y_upper"], 0.95),
                (mean + row["y_sd"], special.ndtr(1)),
            ):
                assert expected(
                    lambda f, at=limit: special.stdtr(3, (at - f) / 0.05**0.5), mean, sd
                ) == pytest.approx(share, abs=1e-4)
            continue
        link = special.expit if likelihood == "bernoulli" else np.exp
        first, second = expected(link, mean, sd), expected(lambda f, link=link: link(f) ** 2, mean, sd)
        spread = first - first**2 + (second if likelihood == "poisson" else 0)
        assert (row["y_mean"], row["y_sd_latent"] ** 2, row["y_sd"] ** 2) == pytest.approx(
            (first, second - first**2, spread), rel=1e-5
        )
        for limit, share in (row["y_lower"], 0.05), (row["y_upper"], 0.95):
            if likelihood == "bernoulli":
                assert limit == pytest.approx(link(mean + sd * special.ndtri(share)), rel=1e-5)
            else:
                before, at = (
                    expected(lambda f, k=k: special.pdtr(k, np.exp(f)) if k >= 0 else 0, mean, sd)
                    for k in (limit - 1, limit)
                )
                assert before < share <= at

    density = {
        "bernoulli": lambda y, f: special.expit((2 * y - 1) * f),
        "poisson": lambda y, f: np.exp(y * f - np.exp(f) - special.gammaln(y + 1)),
        "student_t": lambda y, f: 2 / (np.pi * np.sqrt(0.15)) / (1 + (y - f) ** 2 / 0.15) ** 2,
    }[likelihood]
    losses = []
    for i in range(len(x)):
        others = (np.delete(array, i) for array in (x, residual, variance))
        losses.append(-np.log(expected(lambda f, i=i: density(y[i], f), *latent(*others, x[i]))))
    assert fit["loo_nlpd"] == pytest.approx(np.mean(losses), abs=1e-5)
    assert gpfit.json("cv", "model.yaml")["nlpd"] == pytest.approx(fit["loo_nlpd"])
    closed, refitted = (
        gpfit.json("cv", "model.yaml", "--folds", 5, *more)["nlpd"] for more in ([], ["--refit"])
    )
    assert closed == pytest.approx(refitted, abs=0.03)
    assert np.isfinite(gpfit.json("cv", "model.yaml", "--forward", "x")["nlpd"])


@pytest.mark.parametrize("likelihood", ["gaussian", "student_t", "bernoulli", "poisson"])
def test_gradients_match_finite_differences(project, random, likelihood):
    x, y = draw(random, likelihood)
    project.table(x=x, u=random.normal(size=40), g=["a", "b"] * 20, e=random.uniform(1, 3, 40), y=y)
    values = {"kernel.scale": 1.3, "kernel.lengthscale[x]": 0.3, "kernel.lengthscale[u]": 0.8}
    values |= {"mean[a]": 0.2, "mean[b]": -0.1, "mean.slope[x]": 0.5, "mean.slope[u]": -0.3}
    variations = [f"noise.variation[x,{k}]" for k in range(1, 9)]
    if likelihood in ("gaussian", "student_t"):
        values |= {"noise[a]": 0.05, "noise[b]": 0.1} | dict(
            zip(variations, random.normal(0, 0.2, 8), strict=True)
        )
    if likelihood == "student_t":
        values["degrees_of_freedom"] = 3

    def evaluate(at):
        def starting(prefix):
            return [value for name, value in at.items() if name.startswith(prefix)] or None

        return project.eval(
            {"exposure": "e"} if likelihood == "poisson" else {},
            likelihood=likelihood,
            kernel={"matern52": ["x", "u"], "scale": at["kernel.scale"], "lengthscale": starting("kernel.l")},
            mean={"by": "g", "value": starting("mean["), "linear": ["x", "u"], "slope": starting("mean.")},
            noise=starting("noise[") and {"by": "g", "varies_with": "x", "value": starting("noise[")},
            defaults={"variation": starting("noise.")},
            degrees_of_freedom=at.get("degrees_of_freedom"),
        )

    found = evaluate(values)["parameters"]
    assert {name: item["value"] for name, item in found.items()} == values
    for name, value in values.items():
        step = 1e-4 * max(abs(value), 0.1)
        up, down = (evaluate(values | {name: value + d})["log_marginal_likelihood"] for d in (step, -step))
        assert found[name]["gradient"] == pytest.approx((up - down) / (2 * step), rel=1e-4, abs=1e-4), name


def test_means_and_noises_by_label_are_generalized_least_squares(project, random):
    x, u, group = random.uniform(0, 1, 30), random.uniform(10, 50, 30), np.arange(30) % 2
    y, known = 100 + 3 * u + 5 * group + random.normal(size=30), random.uniform(0, 1, 30)
    project.table(x=x, u=u, g=np.array(["a", "b"])[group], s=known, y=y)
    own = {"units": "own", "fixed": True}
    fit = project.fit(
        {"noise_sd": "s"},
        kernel={"rbf": "x", "lengthscale": own | {"value": LENGTH}, "scale": own | {"value": SCALE}},
        noise=own | {"by": "g", "value": [1, 4]},
        mean={"by": "g", "linear": "u"},
    )
    K = gram(x, x) + np.diag(1 + 3 * group + known**2)
    H = np.column_stack([1 - group, group, u - u.min()])
    covariance = np.linalg.inv(H.T @ np.linalg.solve(K, H))
    best = covariance @ H.T @ np.linalg.solve(K, y)
    found = [fit["parameters"][name] for name in ("mean[a]", "mean[b]", "mean.slope[u]")]
    assert [item["own_value"] for item in found] == pytest.approx(best, rel=1e-4)
    assert [item["own_se"] for item in found] == pytest.approx(np.sqrt(np.diag(covariance)))
    assert fit["own_log_marginal_likelihood"] == pytest.approx(
        stats.multivariate_normal.logpdf(y, H @ best, K), abs=1e-4
    )
    far = project.predict(None, "--components", x=[50] * 3, u=[100] * 3, g=["a", "b", "new"], s=[0, 2, 0])
    assert far["y_mean"] == pytest.approx(
        np.array([best[0], best[1], best[:2].mean()]) + best[2] * (100 - u.min()), rel=1e-4
    )
    assert far["y_offset"] == pytest.approx(far["y_mean"])
    h = np.array([[1, 0, 100 - u.min()], [0, 1, 100 - u.min()], [0.5, 0.5, 100 - u.min()]])
    of_new_label = np.array([0, 0, 1.5 * best[:2].var(ddof=1)])
    assert far["y_sd"] ** 2 == pytest.approx(
        SCALE + np.array([1, 8, 2.5]) + np.diag(h @ covariance @ h.T) + of_new_label, rel=1e-4
    )


def test_own_likelihood_includes_the_logarithm(project, random):
    x, y = draw(random, "gaussian")
    project.table(x=x, y=np.exp(y))
    own = {"units": "own"}
    kernel = {"rbf": "x", "lengthscale": own | {"value": LENGTH}, "scale": own | {"value": SCALE}}
    found = project.eval({"transform": "log"}, kernel=kernel, noise={"sd": 0.5}, mean=own | {"value": MEAN})
    density = stats.multivariate_normal.logpdf(y - MEAN, cov=gram(x, x) + 0.25 * np.eye(len(x)))
    assert found["own_log_marginal_likelihood"] == pytest.approx(density - y.sum())


def curve_error(project, x, y, likelihood):
    project.table(x=x, y=y)
    fit = project.fit(likelihood=likelihood)
    assert fit["converged"]
    grid = np.linspace(0.02, 0.98, 100)
    return np.sqrt(np.mean((project.predict(x=grid)["y_mean"] - np.sin(8 * grid)) ** 2)), fit


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shift", [0, 4])
def test_student_survives_a_third_of_the_rows_wild(project, seed, shift):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, 150)
    y = np.sin(8 * x) + random.normal(0, 0.1, 150)
    y[:50] += random.normal(shift, 5, 50)
    error, fit = curve_error(project, x, y, "student_t")
    assert error < 0.08
    assert {row["row"] - 1 for row in fit["discounted"]} >= set(np.flatnonzero(abs(y - np.sin(8 * x)) > 1))


def test_student_discounts_two_outliers_side_by_side(project, random):
    x = np.linspace(0, 1, 40)
    y = np.sin(8 * x) + random.normal(0, 0.1, 40)
    y[20:22] += 3
    error, fit = curve_error(project, x, y, "student_t")
    assert error < 0.08 and [row["row"] for row in fit["discounted"]] == [21, 22]


def test_student_loses_little_on_clean_data(project, random):
    tables = [(x, np.sin(8 * x) + random.normal(0, 0.1, 100)) for x in random.uniform(0, 1, (8, 100))]
    student, gaussian = (
        np.mean([curve_error(project, *table, name)[0] for table in tables])
        for name in ("student_t", "gaussian")
    )
    assert student < 1.05 * gaussian


def test_rare_events_are_not_taken_for_white_noise(project, random):
    """An expansion about the mode would have a higher, false optimum there."""
    x = random.uniform(0, 1, 150)
    y = (random.uniform(size=150) < special.expit(np.sin(6 * x) - 2)).astype(int)
    project.table(x=x, y=y)
    fit = project.fit(likelihood="bernoulli", kernel="rbf")
    assert fit["parameters"]["kernel.scale"]["value"] < 10 and fit["loo_nlpd"] < 0.45
    white = {"rbf": "x", "scale": 3000, "lengthscale": 1e-5}
    false = project.fit(likelihood="bernoulli", kernel=white, mean=-14, fit={"starts": 1})
    assert false["log_marginal_likelihood"] < fit["log_marginal_likelihood"] + 0.01
    assert project.fit(likelihood="bernoulli", kernel=white, mean=-14)["loo_nlpd"] < 0.45


def test_uneven_noise_and_a_slope_under_vecchia(project, gpfit, random):
    x, u, group = random.uniform(0, 1, 300), random.normal(size=300), np.arange(300) % 2
    y = np.sin(8 * x) + 0.7 * u + (1 + group) * (0.05 + 0.3 * x) * random.normal(size=300)
    project.table(x=x, u=u, g=np.array(["a", "b"])[group], y=y)
    keys = {"kernel": {"matern32": "x"}, "mean": {"linear": "u"}, "noise": {"by": "g", "varies_with": "x"}}
    found = []
    for inference in "exact", {"method": "vecchia", "block": 32, "neighbours": 64, "inducing": 0}:
        fit = project.fit(inference=inference, fit={"starts": 1}, **keys)
        new = project.predict(x=[0.1, 0.9], u=[0, 3], g=["a", "b"])
        slope, folds = fit["parameters"]["mean.slope[u]"], gpfit.json("cv", "model.yaml", "--folds", 3)
        found.append([slope["own_value"], slope["own_se"], *new["y_mean"], *new["y_sd"], folds["rmse"]])
    assert fit["inference"]["method"] == "vecchia"
    assert found[1] == pytest.approx(found[0], rel=0.03)
    assert found[0][0] == pytest.approx(0.7, abs=0.03) and found[0][4:6] == pytest.approx(
        [0.08, 0.64], rel=0.25
    )
