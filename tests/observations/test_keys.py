"""What the keys accept and refuse, and how the other commands treat them."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "fixtures"
X = np.linspace(0, 1, 30)


@pytest.mark.parametrize(
    ("other", "positive"),
    [(0, 1), (-1, 1), (2, 1), (9, 10), ("FALSE", "true"), ("zero", "Yes"), ("cat", "dog")],
)
def test_which_class_is_predicted(project, other, positive):
    project.table(x=X, y=np.where(X < 0.5, positive, other))
    assert project.fit(likelihood="bernoulli")["positive_class"] == str(positive)
    low, high = project.predict(x=[0.1, 0.9])["y_mean"]
    assert low > 0.8 and high < 0.2


@pytest.mark.parametrize(
    ("likelihood", "cells", "cause"),
    [
        ("bernoulli", ["a", "typo", "b", "a", "b"], "third value here, 'typo'"),
        ("bernoulli", [0, 2, 1, 1, 0], "third value here, '2'"),
        ("poisson", [1, -1, 2, 0, 3], "must be a count"),
        ("poisson", [1, 0.5, 2, 0, 3], "data.exposure"),
    ],
)
def test_a_bad_target_is_an_error_at_its_cell(project, likelihood, cells, cause):
    project.table(x=range(5), y=cells)
    message = project.refusal(likelihood=likelihood)
    assert "data.csv:3:2" in message and cause in message


@pytest.mark.parametrize("kernel", [None, "rbf"])
@pytest.mark.parametrize(
    ("likelihood", "y"),
    [
        ("bernoulli", 1 * (X > 0.5)),
        ("bernoulli", ["no"] * 30),
        ("bernoulli", ["b"] + ["a"] * 29),
        ("poisson", 0 * X),
        ("poisson", np.round(np.exp(25 * X))),
        ("student_t", 0 * X),
        ("student_t", X),
        ("student_t", np.where(np.arange(30) == 9, 1e9, np.sin(5 * X))),
    ],
)
def test_extreme_targets_give_finite_results(project, kernel, likelihood, y):
    project.table(x=X, y=y)
    fit = project.fit(likelihood=likelihood, kernel=kernel)
    assert np.isfinite([fit["log_marginal_likelihood"], fit["loo_nlpd"]]).all()
    found = project.predict("data.csv")
    assert all(
        np.isfinite(found[f"y_{name}"]).all() for name in ("mean", "sd", "lower", "upper", "sd_latent")
    )
    if likelihood == "bernoulli":
        assert (
            np.mean((found["y_mean"] > 0.5) == (np.asarray(y).astype(str) == fit.get("positive_class"))) > 0.9
        )


def test_a_fold_that_lacks_a_class_still_predicts_the_same_one(project, gpfit):
    project.table(x=X, y=["b"] + ["a"] * 29)
    assert gpfit.json("cv", project.config(likelihood="bernoulli"), "--folds", 3, "--refit")["rmse"] < 0.3
    huge = {"rbf": "x", "scale": {"value": 1e4, "fixed": True}, "lengthscale": {"value": 1e-3, "fixed": True}}
    # Rows that share nothing have the likelihood of a coin.
    assert project.fit(likelihood="bernoulli", kernel=huge)["log_marginal_likelihood"] == pytest.approx(
        np.log(1 / 30) + 29 * np.log(29 / 30), abs=1e-3
    )


def test_repeated_counts_all_count_and_exposure_scales_them(project, random):
    x, hours = np.repeat([0, 1, 2], 40), np.tile([1, 20], 60)
    project.table(x=x, hours=hours, y=random.poisson(0.5 * hours * 2.0**x))
    fit = project.fit({"exposure": "hours"}, likelihood="poisson")
    assert fit["warnings"] == [] and "kernel.lengthscale[hours]" not in fit["parameters"]
    found = project.predict(x=[0, 2, 2], hours=[10, 10, 1000])["y_mean"]
    assert found == pytest.approx([5, 20, 2000], rel=0.1) and found[2] == pytest.approx(100 * found[1])
    assert "check data.exposure" in " ".join(
        project.fit({"ignore": "hours"}, likelihood="poisson")["warnings"]
    )
    project.table(x=[0, 1], hours=[1, 0], y=[1, 0])
    assert "data.csv:3:2" in project.refusal({"exposure": "hours"}, likelihood="poisson")


@pytest.mark.parametrize(
    ("data", "keys", "named"),
    [
        ({}, {"likelihood": "poisson", "noise": 1}, ["noise", "likelihood: poisson"]),
        ({"noise_sd": "x"}, {"likelihood": "bernoulli"}, ["data.noise_sd", "likelihood: bernoulli"]),
        ({"transform": "log"}, {"likelihood": "poisson"}, ["data.transform", "likelihood: poisson"]),
        ({"exposure": "x"}, {}, ["data.exposure", "likelihood: gaussian"]),
        ({}, {"degrees_of_freedom": 3}, ["degrees_of_freedom", "likelihood: gaussian"]),
        ({"noise_sd": "x", "noise_variance": "x"}, {}, ["data.noise_sd", "data.noise_variance"]),
        ({}, {"mean": {"linear": ["x", "x"]}}, ["twice", "mean.linear"]),
        ({}, {"mean": {"slope": 1}}, ["mean.slope", "mean.linear"]),
        ({}, {"mean": {"linear": "y"}}, ["is the target"]),
        ({}, {"noise": {"by": "f"}, "features": {"f": {"abs": "x"}}}, ["noise.by", "feature"]),
        ({}, {"features": {"f": {"sqrt": {"difference": [0.5, "x"]}}}}, ["data.csv:17:1", "square root"]),
        ({}, {"features": {"f": {"ratio": [1, "x"]}}}, ["data.csv:2:1", "divides by 0"]),
        ({"trials": "x"}, {"likelihood": "poisson"}, ["data.trials", "only with binomial"]),
        ({}, {"likelihood": "binomial"}, ["data.trials", "likelihood: binomial"]),
        ({}, {"likelihood": "poisson", "shape": 2}, ["shape", "only with negative_binomial"]),
        (
            {},
            {"inference": {"method": "exact", "solver": "vecchia"}},
            ["inference.solver", "inference.method"],
        ),
        ({"coordinates": ["x", "z"]}, {}, ["no column 'z'"]),
    ],
)
def test_refusals_name_their_keys(project, data, keys, named):
    project.table(x=X, y=np.arange(30) % 2)
    message = project.refusal(data, **keys)
    assert all(name in message for name in named), message


def test_suggest_refuses_an_exposure(project):
    project.table(x=X, y=np.arange(30), hours=np.ones(30))
    keys = {"goal": "minimize", "space": {"x": {"range": [0, 1]}}, "likelihood": "poisson"}
    assert "cannot be used to suggest" in project.refusal({"exposure": "hours"}, command="suggest", **keys)


def test_features_take_numbers_unless_a_column_has_that_name(project, random):
    a, b, two = random.uniform(1, 2, (3, 30))
    project.table(a=a, b=b, y=X, by_hand=np.sqrt(abs(a * two * -3 / b)), **{"2": two})
    features = {"f": {"sqrt": {"abs": {"ratio": [{"product": ["a", 2, -3]}, "b"]}}}}
    made, given = (project.eval({"inputs": name}, features=features) for name in ("f", "by_hand"))
    assert made["log_marginal_likelihood"] == pytest.approx(given["log_marginal_likelihood"])
    assert made["parameters"]["kernel.lengthscale[f]"] == pytest.approx(
        given["parameters"]["kernel.lengthscale[by_hand]"]
    )


def test_warnings_name_the_likelihood_to_try(project, random):
    x = np.linspace(0, 1, 80)
    smooth = np.sin(5 * x) + random.normal(0, 0.1, 80)
    for y, advice in (
        (1 * (smooth > 0), "likelihood: bernoulli"),
        (random.poisson(0.3 + 1.5 * x), "likelihood: poisson"),
        (smooth + 1.5 * (x == x[30]), "likelihood: student_t"),
    ):
        project.table(x=x, y=y)
        assert advice in " ".join(project.fit(kernel="matern52", priors="weak")["warnings"])
    project.table(x=x, y=np.arange(80) % 2)
    assert "overall shares" in " ".join(project.fit(likelihood="bernoulli")["warnings"])


def test_sweeps_rank_probabilities_apart_from_densities(project, gpfit, random):
    project.table(x=X, y=random.poisson(5 + 9 * X))
    sweep = {"base": project.config(), "grid": {"likelihood": ["gaussian", "student_t", "poisson"]}}
    for more in {}, {"cv": {"folds": 3}}, {"rank_by": "log_marginal_likelihood"}:
        (gpfit.folder / "sweep.yaml").write_text(json.dumps(sweep | more))
        gpfit("sweep", "sweep.yaml", "-o", "out")
        with open(gpfit.folder / "out/results.csv") as file:
            groups = {row["likelihood"]: row["group"] for row in csv.DictReader(file)}
        assert groups == {"gaussian": "1", "student_t": "1", "poisson": "2"}


def test_find_kernel_keeps_the_likelihood(project, gpfit, random):
    project.table(x=X, y=random.poisson(np.exp(1 + 2 * np.sin(6 * X))))
    gpfit("find-kernel", project.config(likelihood="poisson"), "-o", "found.yaml")
    assert gpfit.json("fit", "found.yaml")["likelihood"] == "poisson"


@pytest.mark.parametrize(
    ("likelihood", "recorded"),
    [
        ("student_t", [1.09774, 0.25722, 0.280918, 1.91457]),
        ("poisson", [5.14089, 2.40178, 1, 10]),
        ("bernoulli", [0.763253, 0.425086, 0.37057, 0.96484]),
    ],
)
def test_stored_models_predict_from_their_rows_and_parameters(project, likelihood, recorded):
    row = project.predict(model=FIXTURES / f"version-2-{likelihood}.json", x=[0.3], g=["b"], e=[2])[0]
    assert list(row)[3:7] == pytest.approx(recorded, rel=1e-4)


@pytest.mark.parametrize("kernel", [None, {"matern52": "x"}])
@pytest.mark.parametrize("cause", ["sentinels", "levels", "trend"])
def test_a_huge_spread_does_not_hide_the_function(project, random, cause, kernel):
    x, site = np.linspace(0, 10, 100), np.array(["p", "q"] * 50)
    y = np.sin(x) + random.normal(0, 0.1, 100)
    offset, settings = {
        "sentinels": (9999 * (np.arange(100) % 40 == 7), {"likelihood": "student_t"}),
        "levels": (1e4 * (site == "q"), {"mean": {"by": "site"}}),
        "trend": (1000 * x, {"mean": {"linear": "x"}}),
    }[cause]
    project.table(x=x, site=site, y=y + offset)
    project.fit(kernel=kernel, **settings)
    at = np.array([1.57, 4.71])
    found = project.predict(x=at, site=["p", "p"])
    assert found["y_mean"] - (1000 * at if cause == "trend" else 0) == pytest.approx([1, -1], abs=0.15)
    assert np.all(found["y_sd"] < 0.2)


def test_overdispersed_counts_get_a_warning(project, random):
    x = random.uniform(0, 10, 100)
    project.table(x=x, y=random.poisson(50 * np.exp(np.sin(x)) * random.gamma(2, 0.5, 100)))
    assert "widely" in " ".join(project.fit(likelihood="poisson")["warnings"])
