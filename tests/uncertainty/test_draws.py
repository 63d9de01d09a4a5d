"""The sampler of the parameters' posterior."""

import io
import signal
import subprocess
import time

import numpy as np
import pytest
from scipy import stats

RAW = {"normalize": False, "standardize": False}


def read_draws(gpfit):
    text = gpfit("draws", "model.json").stdout
    return dict(
        zip(
            text.split("\n")[0].split(","),
            np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1).T,
            strict=True,
        )
    )


def test_simulation_based_calibration(project, gpfit, random):
    """With the truth drawn from the priors, its rank among the draws is uniform (Talts and others, 2018).

    A bound cuts the noise's prior at its median, and the kernel has the weights of a mix."""
    x = np.linspace(0, 1, 12)
    terms = [
        {"matern12": "x", "lengthscale": {"prior": {"lognormal": [-1, 0.6]}}},
        {"rbf": "x", "lengthscale": {"value": 0.2, "fixed": True}},
    ]
    keys = {
        "kernel": {
            "mix": terms,
            "weights": {"prior": {"dirichlet": 2}},
            "scale": {"prior": {"gamma": [3, 2]}},
        },
        "noise": {"value": 0.2, "prior": {"lognormal": [-2, 0.8]}, "bounds": [np.exp(-2), 100]},
        "mean": {"prior": {"normal": [1, 2]}},
    }
    ranks = []
    for seed in range(150):
        scale, weight, length = random.gamma(3, 0.5), random.beta(2, 2), random.lognormal(-1, 0.6)
        noise, mean = np.exp(-2 + 0.8 * abs(random.normal())), random.normal(1, 2)
        apart = np.abs(x[:, None] - x)
        matrix = scale * (weight * np.exp(-apart / length) + (1 - weight) * np.exp(-((apart / 0.2) ** 2) / 2))
        project.table(x=x, y=mean + np.linalg.cholesky(matrix + noise * np.eye(12)) @ random.normal(size=12))
        project.fit(RAW, **keys, fit={"draws": 200, "seed": seed, "starts": 1})
        drawn = read_draws(gpfit)
        truth = {"kernel.scale": scale, "kernel.weights[0]": weight, "kernel.0.lengthscale[x]": length}
        ranks.append(
            [np.mean(drawn[name] < value) for name, value in (truth | {"noise": noise, "mean": mean}).items()]
        )
    for column in np.transpose(ranks):
        assert stats.kstest(column, "uniform").pvalue > 0.002
        assert column.var() == pytest.approx(1 / 12, rel=0.22)


def test_a_conjugate_posterior_and_its_predictions(project, gpfit, random):
    """With a known noise, and no function, the mean's posterior is normal."""
    project.table(x=np.arange(8), y=(y := random.normal(3, 1, 8)))
    idle = {"rbf": "x", "scale": {"value": 1e-12, "fixed": True}, "lengthscale": {"value": 1, "fixed": True}}
    project.fit(
        RAW,
        kernel=idle,
        noise={"value": 1, "fixed": True},
        mean={"prior": {"normal": [0, 1]}},
        fit={"draws": 4002},
    )
    drawn, found = read_draws(gpfit), gpfit.json("draws", "model.json")
    assert list(drawn) == ["chain", "mean"] and np.bincount(drawn["chain"].astype(int)).tolist() == [
        1001,
        1001,
        1000,
        1000,
    ]
    assert (drawn["mean"].mean(), drawn["mean"].std()) == pytest.approx((y.sum() / 9, 1 / 3), abs=0.025)
    assert [row["mean"] for row in found["draws"]] == drawn["mean"].tolist()
    assert (
        found["parameters"]["mean"]["r_hat"] < 1.01
        and 1000 < found["parameters"]["mean"]["effective_draws"] < 5000
    )
    row = project.predict(x=[3])
    assert (row["y_mean"][0], row["y_sd_latent"][0]) == pytest.approx(
        (drawn["mean"].mean(), drawn["mean"].std()), rel=1e-6
    )


@pytest.mark.parametrize("likelihood", ["poisson", "bernoulli"])
def test_draws_under_other_families_reach_the_report(project, gpfit, random, likelihood):
    x = random.uniform(0, 1, 30)
    counts = random.poisson(np.exp(2 * np.sin(6 * x)))
    project.table(x=x, y=counts if likelihood == "poisson" else 1 * (counts > 0))
    found = project.fit(likelihood=likelihood, kernel="matern52", priors="weak", fit={"draws": 400})
    assert all(own["r_hat"] < 1.05 and own["effective_draws"] > 80 for own in found["parameters"].values())
    high, low = project.predict(x=[0.26, 0.78])["y_mean"]
    assert high > 2 * low
    gpfit("report", "model.json", "-o", "page.html")
    assert "Draws of the parameters, in pairs" in (gpfit.folder / "page.html").read_text()


def test_a_cliff_is_warned_of(project, random):
    """Without noise, a long enough lengthscale cannot be factored."""
    x = np.linspace(0, 1, 25)
    project.table(x=x, y=x**2)
    found = project.fit(kernel={"rbf": "x"}, noise={"value": 0, "fixed": True}, fit={"draws": 16})
    assert any("diverged" in text or "R-hat" in text for text in found["warnings"])


def test_refusals(project, gpfit):
    project.table(x=[1, 2, 3], y=[1, 3, 2])
    assert "fit.draws must be 0 or at least 16" in project.refusal(fit={"draws": 5})
    project.fit(kernel="rbf")
    assert "has no draws" in gpfit("draws", "model.json", status=2).stderr


def test_ctrl_c_keeps_the_fit(project, gpfit, random):
    project.table(x=(x := random.uniform(size=200)), y=np.sin(6 * x) + 0.1 * random.normal(size=200))
    config = project.config(kernel="rbf", fit={"draws": 100000})
    command = [gpfit.path, "fit", config, "-o", "model.json"]
    with subprocess.Popen(
        command, cwd=gpfit.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert project.predict(x=[0.26])["y_mean"] == pytest.approx(1, abs=0.1)
