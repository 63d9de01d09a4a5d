"""Tables whose noise is not one Gaussian around a constant. The exact figures are GPBoost's too."""

from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "fixtures"


def test_neal_ignores_its_outliers_and_lists_them(project, gpfit):
    fit = project.fit({"file": FIXTURES / "neal.csv"}, likelihood="student_t")
    found = project.predict(FIXTURES / "neal.truth.csv")
    assert np.sqrt(np.mean((found["y_mean"] - found["truth"]) ** 2)) <= 0.045
    assert [row["line"] for row in fit["discounted"]] == [2, 3, 4, 5, 6]
    assert "Discounted lines         2, 3, 4, 5, 6" in gpfit("fit", "model.yaml").stdout
    page = gpfit("report", "model.json", "-o", "-").stdout
    assert "<h2>Residuals" in page and ">weight" in page and ">3.425" in page


def test_motorcycle_is_quiet_before_the_impact(project, gpfit, root):
    data = {"file": root / "tests/diagnostics/fixtures/motorcycle.csv", "target": "accel"}
    assert "noise: {varies_with: times}" in " ".join(project.fit(data, kernel="matern52")["warnings"])
    assert project.fit(data, noise={"varies_with": "times"})["warnings"] == []
    early, late = project.predict(times=[8, 32])["accel_sd"]
    assert early < 4 and late > 20
    assert gpfit.json("cv", "model.yaml", "--folds", 10, "--refit")["nlpd"] <= 4.35


def test_meuse_has_a_slope_and_one_range(project, root):
    fit = project.fit(
        {"file": root / "datasets/meuse.csv", "target": "log_zinc", "coordinates": ["x", "y"]},
        features={"log_zinc": {"log": "zinc"}, "root": {"sqrt": "dist"}},
        kernel={"matern12": ["x", "y"], "ard": False},
        mean={"linear": "root"},
    )
    slope = fit["parameters"]["mean.slope[root]"]
    assert fit["own_log_marginal_likelihood"] == pytest.approx(-74.920, abs=0.002)
    assert (slope["own_value"], slope["own_se"]) == pytest.approx((-2.569, 0.224), abs=0.002)
    assert fit["parameters"]["kernel.lengthscale"]["own_value"] == pytest.approx(169.8, abs=0.5)


def test_pima_gets_probabilities(project, gpfit):
    fit = project.fit({"file": FIXTURES / "pima.csv", "target": "type"}, likelihood="bernoulli")
    assert (
        fit["positive_class"] == "Yes" and "noise" not in fit["parameters"] and fit["loo_coverage95"] is None
    )
    found = project.predict(FIXTURES / "pima-test.csv")
    assert np.all(
        (found["type_lower"] > 0) & (found["type_lower"] < found["type_mean"]) & (found["type_upper"] < 1)
    )
    assert (
        -np.mean(np.log(np.where(found["type"] == "Yes", found["type_mean"], 1 - found["type_mean"]))) <= 0.45
    )
    assert "Reliability" in gpfit("report", "model.json", "-o", "-").stdout


def test_coal_gets_counts(project, shared_cases):
    path = shared_cases.parent / "classic/coal.csv"
    fit = project.fit({"file": path, "target": "disasters"}, likelihood="poisson", kernel="matern52")
    assert fit["log_marginal_likelihood"] == pytest.approx(-174.531, abs=0.05)
    assert project.predict(path)["disasters_lower"].min() == 0
