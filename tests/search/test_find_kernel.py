"""gpfit find-kernel on small tables. tests/bench/kernel_search.py runs the long searches."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml


def write(gpfit, columns):
    pd.DataFrame(columns).to_csv(gpfit.folder / "data.csv", index=False)


def search(gpfit, *options):
    return gpfit.json("find-kernel", "data.csv", "--target", "y", *options)


def groups(found):
    return {frozenset(term["inputs"]) for term in found["terms"]}


@pytest.fixture
def series(gpfit):
    random = np.random.default_rng(0)
    t = np.sort(30 * random.random(60))
    write(gpfit, {"t": t, "y": 50 + 0.5 * t + np.sin(2 * np.pi * t / 3.7) + 0.1 * random.standard_normal(60)})


@pytest.mark.parametrize("score", ["bic", "loo"])
def test_a_trend_and_a_cycle(gpfit, series, score):
    found = search(gpfit, "--score", score)
    terms = {term["name"]: term for term in found["terms"]}
    assert set(terms) == {"trend", "cycle"} and found["finished"]
    assert terms["cycle"]["period"] == pytest.approx(3.7, rel=0.01)
    assert terms["cycle"]["sd"] == pytest.approx(np.sqrt(0.5), rel=0.15)
    assert "repeats in t with a period of 3." in terms["cycle"]["description"]
    assert found["noise_sd"] == pytest.approx(0.1, rel=0.3)
    assert found["steps"][-1]["score"] == pytest.approx(found["bic" if score == "bic" else "loo_nlpd"])


def test_groups_of_inputs_whatever_the_threads(gpfit):
    random = np.random.default_rng(1)
    a, b, c, idle = random.random((4, 80))
    y = np.sin(5 * a) * np.cos(4 * b) + np.sin(7 * c) + 0.05 * random.standard_normal(80)
    write(gpfit, {"a": a, "b": b, "c": c, "idle": idle, "same": 1, "y": y})
    one, three = (search(gpfit, "--leaf", "rbf", "--threads", threads) for threads in (1, 3))
    assert groups(one) == {frozenset("ab"), frozenset("c")}
    assert one | {"seconds": 0} == three | {"seconds": 0}


def test_a_straight_line_is_split_from_an_interaction(gpfit):
    random = np.random.default_rng(0)
    a, b, c = random.random((3, 80))
    y = 12 * (a - 0.5) * (b - 0.5) + 2 * c + 0.1 * random.standard_normal(80)
    write(gpfit, {"a": a, "b": b, "c": c, "y": y})
    assert groups(search(gpfit, "--leaf", "rbf", "--leaf", "linear")) == {frozenset("ab"), frozenset("c")}


def test_a_week_is_described_in_days(gpfit):
    days = pd.date_range("2024-01-01", periods=50)
    y = 5 * (days.day_of_week > 4) + 0.3 * np.random.default_rng(0).standard_normal(50)
    write(gpfit, {"day": days, "y": y})
    (cycle,) = search(gpfit, "--terms", 1)["terms"]
    assert cycle["period"] == pytest.approx(7 / 365.2425, rel=0.01)
    assert float(re.search(r"period of (.*) days", cycle["description"])[1]) == pytest.approx(7, rel=0.01)


def test_the_config_works_from_another_folder(gpfit, series):
    (gpfit.folder / "found").mkdir()
    found = search(gpfit, "-o", "found/model.yaml", "--fits", 12)
    text = (gpfit.folder / "found/model.yaml").read_text()
    assert text == found["config"] and yaml.safe_load(text)["data"]["file"] == "../data.csv"
    assert all(term["description"] in text for term in found["terms"])
    again = gpfit.json("eval", "found/model.yaml")
    assert again["log_marginal_likelihood"] == pytest.approx(found["log_marginal_likelihood"], abs=0.05)
    bic = -2 * found["log_marginal_likelihood"] + len(again["parameters"]) * np.log(60)
    assert found["bic"] == pytest.approx(bic)


@pytest.mark.parametrize(
    "kept",
    [
        {"noise": {"value": 0.002, "fixed": True}},
        {"noise": {"prior": {"gamma": [2, 100]}}, "priors": "weak"},
        {"defaults": {"lengthscale": {"units": "own", "bounds": [1, 33.333333]}}},
    ],
)
def test_the_rest_of_the_config_holds(gpfit, series, kept):
    base = {"data": {"file": "data.csv", "target": "y"}, "kernel": "matern12"} | kept
    (gpfit.folder / "base.yaml").write_text(yaml.safe_dump(base))
    found = gpfit.json("find-kernel", "base.yaml", "--fits", 12, "-o", "found.yaml")
    written = yaml.safe_load(found["config"])
    for key, value in kept.items():
        assert written[key] == value or value.items() <= written[key].items()
    again = gpfit.json("eval", "found.yaml")
    assert again["log_marginal_likelihood"] == pytest.approx(found["log_marginal_likelihood"], abs=0.05)


def test_labels_and_awkward_names_stay_text(gpfit):
    random = np.random.default_rng(2)
    x, site = random.random(40), random.choice(["p", "q", "r"], 40)
    y = np.sin(6 * x) + 2 * (site == "q") + 0.05 * random.standard_normal(40)
    write(gpfit, {"x\nnoise: [\u2028]": x, "true": site, "y": y})
    text = gpfit("find-kernel", "data.csv", "--target", "y", "--leaf", "rbf").stdout
    (gpfit.folder / "found.yaml").write_text(text)
    terms = yaml.safe_load(text)["kernel"]["sum"]
    assert {term.get("rbf") or term.get("hamming") for term in terms} == {"x\nnoise: [\u2028]", "true"}
    assert gpfit.json("eval", "found.yaml")["rows"] == 40


def test_every_kernel_is_scored_on_the_same_rows(gpfit):
    random = np.random.default_rng(3)
    a, idle = random.random((2, 40))
    idle[:10] = np.nan
    write(gpfit, {"a": a, "idle": idle, "y": np.sin(6 * a) + 0.05 * random.standard_normal(40)})
    found = search(gpfit, "--set", "data.empty_inputs=drop", "--leaf", "rbf")
    assert found["rows"] == 30 and found["formula"] == "rbf(a)"


def test_a_long_table_is_searched_on_a_sample_of_all_its_length(gpfit):
    t = np.linspace(0, 30, 1500)
    y = 0.5 * t + np.sin(2 * np.pi * t / 3.7) + 0.1 * np.random.default_rng(0).standard_normal(len(t))
    write(gpfit, {"t": t, "y": y})
    found = search(gpfit, "--rows", 70, "-o", "found.yaml")
    terms = {term["name"]: term for term in found["terms"]}
    assert found["rows"] == 70 and terms["cycle"]["period"] == pytest.approx(3.7, rel=0.01)
    assert terms["trend"]["sd"] == pytest.approx(np.std(0.5 * t), rel=0.2)
    whole = gpfit.json("cv", "found.yaml", "--set", "fit.max_iterations=0")
    assert whole["rows"] == 1500 and whole["rmse"] == pytest.approx(0.1, rel=0.1)
    assert "600 of the 1500 rows" in gpfit("find-kernel", "data.csv", "--target", "y", "--fits", 1).stderr


def test_budgets(gpfit, series):
    counted = search(gpfit, "--fits", 5)
    assert (counted["fits"], counted["finished"], counted["stop_reason"]) == (5, False, "the fits ran out")
    hurried = search(gpfit, "--seconds", 1e-9)
    assert (hurried["fits"], len(hurried["terms"]), hurried["stop_reason"]) == (1, 1, "the time ran out")
    assert len(search(gpfit, "--terms", 1)["terms"]) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--leaf", "coregion"], "'coregion' is not a leaf"),
        (["--leaf", "hamming"], "no input"),
        (["--seconds", 0], "must be positive"),
        (["--set", "data.rows=3"], "at least 4 rows"),
        (["--rows", 3], "at least 4 rows"),
        (["--set", "defaults.period.value=-1"], "period"),
        (["-o", "data.csv"], "data.csv"),
    ],
)
def test_bad_requests(gpfit, series, options, message):
    assert message in gpfit("find-kernel", "data.csv", "--target", "y", *options, status=2).stderr
