"""Without a kernel, each kind of table gets a model that is right for it."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

FAULTS = Path(__file__).parent.parent / "diagnostics/fixtures"
STORED = [29.87372509313793, 16.337228004694744, 46.070325070482625]  # by the version that wrote the fixture


def first(fit):
    return yaml.safe_load(fit["chosen"][0]["config"])


def rmse(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2))


def coverage(rows, truth):
    return np.mean((rows["y_lower"] <= truth) & (truth <= rows["y_upper"]))


def blank(values, where):
    return np.where(where, "", values.astype(str))


@pytest.fixture
def prices(random):
    size, grade = random.lognormal(0, 0.8, 90), random.choice(list("abc"), 90)
    return {
        "size": size,
        "grade": grade,
        "y": 100 * size**1.5 * (1 + (grade == "a")) * random.lognormal(0, 0.2, 90),
    }


def test_a_skewed_target_and_input_are_answered_in_own_units(project, prices):
    project.table(title=[f"stone {i}" for i in range(90)], stone_id=np.arange(90), **prices)
    fit = project.fit()
    data = first(fit)["data"]
    assert data["transform"]["by"] == "log" and list(data["log"]) == ["size"]
    assert data["ignore"] == ["title", "stone_id"] and not fit["warnings"]
    weights = [member["weight"] for member in fit["chosen"]]
    assert weights == sorted(weights, reverse=True) and sum(weights) == pytest.approx(1)
    rows = project.predict(None, "--components", "--samples", 200, size=[2, 0, -1], grade=["b"] * 3)
    assert rows["y_mean"][0] == pytest.approx(100 * 2**1.5 * np.exp(0.02), rel=0.1)
    assert np.mean([rows[f"y_sample_{i + 1}"][0] for i in range(200)]) == pytest.approx(
        rows["y_mean"][0], rel=0.02
    )
    assert (rows["y_lower"] >= 0).all() and np.isfinite(rows["y_upper"]).all()
    assert "log_y_offset" in rows.dtype.names


def test_a_number_that_matters_is_no_identifier(project, random):
    reynolds = random.choice(np.arange(1000, 9000), 40, replace=False)
    project.table(index=np.arange(40), reynolds_number=reynolds, y=reynolds**-0.25)
    assert project.fit()["inputs"] == ["reynolds_number"]


def test_the_written_config_fits_the_first_member_from_another_folder(project, gpfit, prices):
    (gpfit.folder / "kept").mkdir()
    arguments = ["fit", project.table(**prices), "--target", "y", "--write-config"]
    fit = gpfit.json(*arguments, "kept/chosen.yaml")
    alone = gpfit.json("fit", "kept/chosen.yaml")
    values = [{name: own["value"] for name, own in each["parameters"].items()} for each in (alone, fit)]
    assert values[0] == values[1] and alone["chosen"] == []
    assert "by its logarithm" in gpfit(*arguments[:-1]).stdout
    gpfit(*arguments, "data.csv", status=2)


def test_the_choice_ignores_order_units_and_threads(project, gpfit, prices, random):
    project.table(**prices)
    fit = project.fit()
    expected = project.predict(size=[0.5, 3], grade=["a", "c"])["y_upper"]
    assert gpfit.json("fit", "model.yaml", "--threads", 1)["chosen"] == fit["chosen"]
    order = random.permutation(90)
    project.table(y=prices["y"][order] * 1e3, grade=prices["grade"][order], size=prices["size"][order] / 7)
    assert [m["reasons"] for m in project.fit()["chosen"]] == [m["reasons"] for m in fit["chosen"]]
    found = project.predict(size=[0.5 / 7, 3 / 7], grade=["a", "c"])["y_upper"]
    assert found / 1e3 == pytest.approx(expected, rel=0.01)


def test_written_keys_are_kept(project, prices):
    project.table(title=[f"stone {i}" for i in range(90)], **prices)
    data = {"transform": "none", "log": [], "inputs": ["size", "title"]}
    for member in project.fit(data, likelihood="gaussian", fit={"starts": 2}, priors="none")["chosen"]:
        config = yaml.safe_load(member["config"])
        assert config["data"] == {"file": "data.csv", "target": "y"} | data
        assert (config["likelihood"], config["fit"], config["priors"]) == ("gaussian", {"starts": 2}, "none")
    assert project.fit(fit={"max_iterations": 0})["chosen"] == []


def test_shares_and_counts_keep_their_bounds(project, random):
    x = random.random(60)
    grid = np.linspace(0, 1, 30)
    project.table(x=x, y=random.binomial(20, 1 / (1 + np.exp(6 - 12 * x))) / 20)
    project.fit()
    rows = project.predict(x=grid)
    assert rows["y_lower"].min() >= 0 and rows["y_upper"].max() <= 1
    assert rmse(rows["y_mean"], 1 / (1 + np.exp(6 - 12 * grid))) < 0.05
    project.table(x=x, y=random.poisson(np.exp(6 * x - 2)))
    project.fit()
    rows = project.predict(x=grid)
    assert rows["y_lower"].min() == 0 and rmse(np.sqrt(rows["y_mean"]), np.exp(3 * grid - 1)) < 0.25


@pytest.mark.parametrize("end", [10, 11.5])
def test_a_line_that_runs_through_the_bound_leaves_doubt(project, random, end):
    x = np.r_[random.uniform(0, 10, 38), end, end]
    project.table(x=x, y=np.maximum(20 - 1.8 * x + random.normal(0, 0.5, 40), 0))
    project.fit()
    rows = project.predict(None, "--samples", 1000, x=[13, 30])
    assert (rows["y_lower"] == 0).all() and 0.4 < rows["y_upper"][0] < rows["y_upper"][1]
    assert (rows["y_mean"] < rows["y_sd"]).all()
    samples = [rows[f"y_sample_{i + 1}"] for i in range(1000)]
    assert (np.std(samples, axis=0) > 0.5 * rows["y_sd_latent"]).all()


def test_a_few_rows_choose_a_scale(project):
    project.table(x=[1, 2, 3, 4, 5, 6], y=[0.5, 3, 1, 20, 8, 55])
    assert first(project.fit())["data"]["transform"]["by"] == "log"
    assert (project.predict(x=[0, 1, 2.5, 8])["y_lower"] >= 0).all()
    project.table(x=[1, 2, 3, 4, 5, 6], y=[0.15, 0.3, 0.45, 0.6, 0.75, 0.9 + 1e-3])
    project.fit()
    assert project.predict(x=[3.5, 7])["y_mean"] == pytest.approx([0.525, 1.05], rel=0.01)


def test_a_target_that_merely_stays_below_1_may_pass_it(project, random):
    x = random.random(40)
    project.table(x=x, y=0.3 + 0.6 * x + random.normal(0, 0.01, 40))
    project.fit()
    assert project.predict(x=[1.5])["y_mean"][0] == pytest.approx(1.2, abs=0.05)


def test_a_target_of_zeros_and_ones_is_a_probability(project, random):
    x = random.random(150)
    project.table(x=x, y=1 * (random.random(150) < x))
    assert project.fit()["likelihood"] == "bernoulli"
    assert project.predict(x=[0.1, 0.9])["y_mean"] == pytest.approx([0.1, 0.9], abs=0.1)


def test_folds_take_the_family_from_the_whole_table(project, gpfit, random):
    y = 1 * (random.random(30) < 0.4)
    job = ["cv", project.config(), "--folds", 3, "--refit"]
    project.table(x=random.random(30), y=y)
    assert gpfit.json(*job)["coverage95"] is None
    project.table(x=random.random(30), y=np.r_[2, y[1:]])
    assert gpfit.json(*job)["coverage95"] > 0.8


def test_a_line_goes_on_and_noise_stays_flat(project, random):
    x = random.uniform(0, 3, 40)
    project.table(x=x, y=3 * x - 2 + random.normal(0, 0.3, 40))
    project.fit()
    assert coverage(project.predict(x=[6, 9]), np.array([16, 25])) == 1
    project.table(**{f"x{i}": random.random(80) for i in range(4)}, y=random.normal(size=80))
    assert "no better than the mean" in project.fit()["warnings"][0]
    assert project.predict(**{f"x{i}": random.random(50) for i in range(4)})["y_mean"].std() < 0.15


def test_a_jump(project, random):
    x, grid = random.random(70), np.r_[np.linspace(0, 0.45, 20), np.linspace(0.55, 1, 20)]
    project.table(x=x, y=np.sin(4 * x) - 3 * (x > 0.5) + random.normal(0, 0.05, 70))
    assert "jumps where x passes 0.5" in project.fit(kernel="matern52")["warnings"][0].replace("0.49", "0.5")
    assert not project.fit()["warnings"]
    assert rmse(project.predict(x=grid)["y_mean"], np.sin(4 * grid) - 3 * (grid > 0.5)) < 0.03


@pytest.mark.parametrize(("name", "limit"), [("trend", 0.5), ("outlier", 0.1)])
def test_faults_are_mended_and_a_mistake_is_still_named(project, name, limit):
    warnings = project.fit({"file": FAULTS / f"{name}.csv"})["warnings"]
    assert [w[:35] for w in warnings] == ["target y has an outlier at line 19 "] * (name == "outlier")
    assert "student_t" not in str(warnings)
    if name == "trend":
        rows = project.predict(FAULTS / "trend.truth.csv")
    else:
        table = np.genfromtxt(FAULTS / "outlier.csv", delimiter=",", names=True)
        rows = project.predict(x=table["x"], truth=np.sin(table["x"]))
    assert rmse(rows["y_mean"], rows["truth"]) < limit


def test_a_slipped_decimal_point_is_no_reason_for_a_logarithm(project):
    config = first(project.fit({"file": FAULTS / "typo.csv"}))
    assert (config["likelihood"], config["data"]["transform"]["by"]) == ("student_t", "none")


def test_uneven_noise(project):
    fit = project.fit({"file": FAULTS / "uneven-noise.csv"})
    assert first(fit)["noise"] == {"varies_with": "x"} and not fit["warnings"]
    quiet, loud = project.predict(x=[0.1, 0.9])["y_sd"]
    assert quiet < 0.06 and loud > 0.35


def test_a_growing_season_is_forecast(project):
    lines = (FAULTS / "airline.csv").read_text().splitlines()
    values = np.array([float(line.split(",")[-1]) for line in lines[1:]])
    months = (np.datetime64("1949-01") + np.arange(144)).astype("datetime64[D]").astype(str)
    project.table(month=months[:120], y=values[:120])
    project.fit()
    rows = project.predict(month=months[120:])
    assert np.mean(abs(rows["y_mean"] / values[120:] - 1)) < 0.1 and coverage(rows, values[120:]) > 0.9


def test_a_series_with_gaps_and_a_covariate(project, random):
    day, price = np.arange(200), random.uniform(1, 2, 200)
    truth = 0.05 * day + 2 * (day % 7 > 4) - 3 * price
    kept = (random.random(200) < 0.7) & (day < 180)
    dates = (np.datetime64("2024-01-01") + day).astype(str)
    project.table(date=dates[kept], price=price[kept], y=(truth + random.normal(0, 0.2, 200))[kept])
    assert "a weekly season" in project.fit()["chosen"][0]["reasons"][0]
    assert rmse(project.predict(date=dates[180:], price=price[180:])["y_mean"], truth[180:]) < 0.25


DAYS = np.arange(91)
DATES, IS_OPEN = (np.datetime64("2024-01-01") + DAYS).astype(str), DAYS % 7 < 5


def test_small_counts_that_are_0_at_weekends_are_counted(project, gpfit, random):
    y = random.poisson(3 * IS_OPEN[:84])
    project.table(date=DATES[:84], y=y)
    assert {yaml.safe_load(m["config"])["likelihood"] for m in project.fit()["chosen"]} == {
        "negative_binomial"
    }
    rows = project.predict(None, "--samples", 300, date=DATES[84:])
    assert rows["y_mean"][:5].mean() == pytest.approx(3, rel=0.25) and rows["y_mean"][5:].max() < 0.2
    samples = [rows[f"y_sample_{i + 1}"] for i in range(300)]
    assert np.mean(samples, axis=0) == pytest.approx(rows["y_mean"], rel=0.25)
    project.table(date=DATES[:84], y=np.r_[y[:83], 0.5])  # no fold may take these for counts
    assert np.isfinite(gpfit.json("cv", "model.yaml", "--forward", "date", "--folds", 1, "--refit")["nlpd"])


@pytest.mark.parametrize(
    ("is_whole", "days"), [(True, DATES), (False, DATES), (True, np.array(list("mtwhfas"))[DAYS % 7])]
)
def test_weekends_that_are_always_0_are_forecast_so(project, random, is_whole, days):
    y = random.poisson(30, 84) if is_whole else random.normal(30, 5, 84)
    project.table(day=days[:84], y=y * IS_OPEN[:84])
    project.fit()
    rows = project.predict(day=days[84:])
    assert rows["y_mean"][:5].mean() == pytest.approx(30, rel=0.1)
    assert rows["y_mean"][5:].max() < 0.3 and rows["y_upper"][5:].max() < 2


def test_a_count_after_a_run_of_zeros_stays_small(project, random):
    day = np.arange(80)
    y = random.poisson(130 * np.exp(-(((day - 30) / 9) ** 2)))
    project.table(day=day, y=y)
    project.fit(likelihood="poisson")
    rows = project.predict(day=[81, 94, 108, 1000])
    assert rows["y_mean"][0] < 0.1 and rows["y_mean"][2] < 10
    assert rows["y_mean"][3] < y.max() and rows["y_sd"][3] < y.max()


def test_unrelated_outputs_are_fitted_apart(project, random):
    x, new = random.random((2, 5, 35))
    inputs = [f"x{i}" for i in range(5)]
    outputs = {f"y{i}": np.sin(5 * x[i]) + random.normal(0, 0.03, 35) for i in range(5)}
    project.table(**dict(zip(inputs, x, strict=True)), **outputs)
    project.fit({"target": list(outputs)})
    rows = project.predict(**dict(zip(inputs, new, strict=True)))
    assert max(rmse(rows[f"y{i}_mean"], np.sin(5 * new[i])) for i in range(5)) < 0.1


@pytest.mark.parametrize("keys", [{}, {"kernel": "matern52"}])
def test_gaps_widen_their_own_rows_and_spoil_no_others(project, random, keys):
    (a, b), (new_a, new_b) = random.random((2, 120)), random.random((2, 200))
    project.table(
        a=a, b=blank(b, np.arange(120) % 3 == 0), y=np.sin(5 * a) + 2 * b + random.normal(0, 0.03, 120)
    )
    assert project.fit(**keys)["rows"] == 120
    truth = np.sin(5 * new_a) + 2 * new_b
    assert rmse(project.predict(a=new_a, b=new_b)["y_mean"], truth) < 0.025
    assert coverage(project.predict(a=new_a, b=[""] * 200), truth) > 0.9
    assert coverage(project.predict(a=[""] * 200, b=new_b), truth) > 0.9
    assert "has no value" in project.refusal({"empty_inputs": "error"})


def test_a_large_table_is_chosen_for_on_a_sample(project, random):
    x = random.random(700)
    project.table(x=x, y=np.exp(3 * np.sin(6 * x) + random.normal(0, 0.2, 700)))
    fit = project.fit()
    (member,) = fit["chosen"]
    assert fit["rows"] == 700 and "400 of the rows" in member["reasons"][-1]
    assert first(fit)["data"]["transform"]["by"] == "log"


def test_each_fold_chooses_and_may_meet_a_value_beyond_its_bounds(project, gpfit, prices):
    project.table(**prices | {"y": np.r_[-1, prices["y"][1:]]})
    chosen, plain = (
        gpfit.json("cv", project.config(**keys), "--folds", 3, "--refit")
        for keys in ({}, {"kernel": {"product": ["matern52", "hamming"]}})
    )
    assert np.isfinite(chosen["nlpd"]) and chosen["evaluations"] > 1.5 * plain["evaluations"]
    project.table(**prices)
    assert gpfit.json("cv", project.config())["nlpd"] == pytest.approx(project.fit()["loo_nlpd"])


@pytest.mark.parametrize(
    ("transform", "words"),
    [
        ({"by": "log", "within": [0, 1]}, "has no tangent"),
        ({"bounds": [1, 0]}, "low below high"),
        ({"by": "logit", "bounds": [0, ".inf"]}, "data.transform"),
        ("logit", "between its bounds"),
    ],
)
def test_impossible_transforms(project, transform, words):
    project.table(x=[1, 2, 3], y=[0.2, 0.5, 2])
    assert words in project.refusal({"transform": transform})


def test_a_stored_mixture_still_predicts_the_same(project):
    path = Path(__file__).parent / "fixtures/version-3.json"
    stored = json.loads(path.read_text())
    assert stored["version"] == 3 and len(stored["choice"]["members"]) > 1
    rows = project.predict(model=path, size=[1.5], grade=["a"])
    assert [rows[f"y_{part}"][0] for part in ("mean", "lower", "upper")] == pytest.approx(STORED, rel=1e-6)
