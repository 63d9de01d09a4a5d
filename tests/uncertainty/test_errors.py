"""Standard errors and intervals of the parameters."""

import numpy as np
import pytest
from scipy import special

SMALL_BLOCKS = {"method": "vecchia", "block": 32, "neighbours": 64}
RAW = {"normalize": False, "standardize": False}


def test_a_straight_line_has_the_errors_of_least_squares(project, random):
    x = random.uniform(0, 10, 200)
    project.table(x=x, y=(y := 2 + 0.5 * x + random.normal(size=200)))
    found = project.fit(kernel={"rbf": "x", "scale": {"value": 1e-12, "fixed": True}}, mean={"linear": "x"})
    (slope, _), covariance = np.polyfit(x, y, 1, cov=True)
    own, noise = (found["parameters"][name] for name in ("mean.slope[x]", "noise"))
    assert own["own_se"] == pytest.approx(np.sqrt(covariance[0, 0]), rel=0.01)
    assert (own["own_lower"] + own["own_upper"]) / 2 == pytest.approx(slope, rel=1e-3)
    assert noise["own_se"] == pytest.approx(noise["own_value"] * np.sqrt(2 / 200), rel=0.01)


@pytest.mark.parametrize("inference", [{"solver": "dense"}, "exact", SMALL_BLOCKS])
@pytest.mark.parametrize("likelihood", ["gaussian", "student_t", "poisson", "negative_binomial", "bernoulli"])
def test_errors_are_those_of_the_likelihoods_own_curvature(project, random, likelihood, inference):
    x = np.sort(random.uniform(0, 30, 300))
    distance = np.abs(x[:, None] - x) * np.sqrt(3)
    f = (
        1.5
        * np.linalg.cholesky((1 + distance) * np.exp(-distance) + 1e-9 * np.eye(300))
        @ random.normal(size=300)
    )
    targets = {
        "gaussian": f + 0.4 * random.normal(size=300),
        "student_t": f + 0.4 * random.standard_t(3, 300),
        "poisson": random.poisson(np.exp(1 + f)),
        "negative_binomial": random.poisson(np.exp(1 + f) * random.gamma(3, 1 / 3, 300)),
        "bernoulli": random.binomial(1, special.expit(1.5 * f)),
    }
    project.table(x=x, y=targets[likelihood])
    found = project.fit(RAW, likelihood=likelihood, inference=inference, kernel={"matern32": "x"})[
        "parameters"
    ]
    names = [name for name in found if name != "mean"]

    def slopes(logs):
        scale, length, *others = np.exp(logs).tolist()
        keys = dict(zip(names[2:], others, strict=True)) | {"mean": found["mean"]["value"]}
        kernel = {"matern32": "x", "scale": scale, "lengthscale": length}
        at = project.eval(RAW, likelihood=likelihood, inference="exact", kernel=kernel, **keys)["parameters"]
        return np.array([at[name]["gradient"] * at[name]["value"] for name in names])

    logs = np.log([found[name]["value"] for name in names])
    hessian = (
        np.array([slopes(logs - step) - slopes(logs + step) for step in 0.01 * np.eye(len(names))]) / 0.02
    )
    errors = [
        found[name]["own_se"] / found[name]["own_value" if found[name]["own_value"] else "value"]
        for name in names
    ]
    assert errors == pytest.approx(np.sqrt(np.diag(np.linalg.inv(hessian))), rel=0.15)
    assert found["mean"]["own_lower"] < found["mean"]["own_value"] < found["mean"]["own_upper"]


def test_what_the_rows_do_not_settle_is_said_to_be_so(project, gpfit, random):
    x = random.uniform(0, 1, 60)
    project.table(x=x, idle=random.uniform(0, 1, 60), y=np.sin(5 * x) + 0.01 * random.normal(size=60))
    terms = [{"matern52": "x", "scale": 1}, {"constant": None, "scale": 1}]
    noise = {"value": 0.2, "bounds": [0.1, 1]}
    found = project.fit(kernel={"product": terms}, noise=noise)["parameters"]
    assert {name: own.get("status") for name, own in found.items() if own["own_se"] is None} == {
        "kernel.scale": "not settled",
        "kernel.0.scale": "not settled",
        "kernel.1.scale": "not settled",
        "noise": "at a bound",
    }
    assert found["noise"]["own_lower"] is None and found["noise"]["own_upper"] is None
    assert "(at a bound)" in gpfit("fit", "model.yaml").stdout
    gpfit("report", "model.json", "-o", "page.html")
    assert "not settled" in (gpfit.folder / "page.html").read_text()


def test_the_weights_of_a_mix_share_one_error(project, random):
    a, b = random.uniform(0, 1, (2, 150))
    project.table(a=a, b=b, y=np.sin(9 * a) + np.sin(12 * b) + 0.1 * random.normal(size=150))
    found = project.fit(kernel={"mix": [{"matern32": "a"}, {"matern32": "b"}]})["parameters"]
    first, second = (own for name, own in found.items() if "weight" in name)
    assert first["own_se"] == pytest.approx(second["own_se"]) and 0.02 < first["own_se"] < 0.4
    assert first["own_lower"] == pytest.approx(1 - second["own_upper"]) and first["own_lower"] > 0
