"""Tables of counts, shares and classes whose right answers are known."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import special

FIXTURES = Path(__file__).parent / "fixtures"
X = np.linspace(0, 1, 100)
SMALL_BLOCKS = {"method": "vecchia", "block": 16, "neighbours": 64}


def three_classes(random, rows):
    """The table, and each row's true probabilities."""
    a, b = random.uniform(0, 1, (2, rows))
    shares = special.softmax([6 * a, 6 * b, 3 + 3 * np.sin(5 * a * b)], axis=0).T
    y = np.array(["oak", "ash", "elm"])[[random.choice(3, p=row) for row in shares]]
    return {"a": a, "b": b, "y": y}, dict(zip(["oak", "ash", "elm"], shares.T, strict=True))


def test_a_long_run_of_zeros_predicts_next_to_none(project, random):
    project.table(x=X, y=random.poisson(500 * np.exp(-(((X - 0.5) / 0.1) ** 2))))
    project.fit(likelihood="poisson")
    end, peak = project.predict(x=[1, 0.5])["y_mean"]
    assert end < 0.5 and peak == pytest.approx(500, rel=0.06)


def test_an_hour_that_was_always_empty(project):
    project.fit({"file": FIXTURES / "shop.csv"}, likelihood="poisson", kernel={"matern52": "hour"})
    assert project.predict(hour=[0])["y_mean"] < 0.5


@pytest.mark.parametrize("inference", ["exact", SMALL_BLOCKS])
def test_separable_classes(project, inference):
    project.table(x=X, y=1 * (X > 0.5))
    project.fit(likelihood="bernoulli", inference=inference)
    low, high = project.predict(x=[0, 1])["y_mean"]
    assert low < 0.05 and high > 0.95


@pytest.mark.parametrize("inference", ["exact", SMALL_BLOCKS])
@pytest.mark.parametrize("likelihood", ["poisson", "negative_binomial"])
@pytest.mark.parametrize("rate", [0, 0.02, 1e9])
def test_counts_of_any_size_converge(project, random, rate, likelihood, inference):
    project.table(x=X, y=(y := random.poisson(rate * (1 + X))))
    fit = project.fit(likelihood=likelihood, inference=inference)
    assert fit["converged"]
    found = project.predict(x=[0.5])[0]
    assert found["y_mean"] == pytest.approx(y.mean(), rel=1e-3, abs=0.03)
    assert found["y_lower"] <= np.median(y) <= found["y_upper"] <= 1.01 * y.mean() + 1


def test_loaloa_has_the_published_parameters(project, gpfit):
    """Giorgi and Diggle (2017), Journal of Statistical Software 78(8), by Monte Carlo."""
    data = {"file": FIXTURES / "loaloa.csv", "target": "infected", "trials": "examined"}
    field = {"name": "field", "matern12": ["lon", "lat"], "ard": False}
    village = {"hamming": "village", "lengthscale": {"value": 0.01, "fixed": True}}
    fit = project.fit(data | {"coordinates": ["lon", "lat"]}, kernel={"sum": [field, village]})
    mean, *others = (fit["parameters"][k]["own_value"] for k in ("mean", "field.scale", "field.lengthscale"))
    assert [mean, *np.log(others)] == pytest.approx([-2.306, 0.924, -0.287], abs=0.03)
    assert fit["likelihood"] == "binomial" and fit["loo_rmse"] < 0.09 and fit["loo_coverage95"] is None
    found = project.predict(lon=[10], lat=[5], village=["new"])[0]
    assert 0 < found["infected_lower"] < found["infected_mean"] < found["infected_upper"] < 1
    assert gpfit.json("cv", "model.yaml")["nlpd"] == pytest.approx(fit["loo_nlpd"])
    assert "Reliability" in gpfit("report", "model.json", "-o", "-").stdout


def test_trials_are_their_rows_taken_together(project, random):
    x, n = np.linspace(0, 1, 12), random.integers(0, 9, 12) * (np.arange(12) != 5)
    n[[0, -1]] = 3
    y = random.binomial(n, special.expit(3 * x - 1))
    keys = {"kernel": {"rbf": "x", "lengthscale": 0.4, "scale": 2}, "mean": 0}
    project.table(x=x, n=n, y=y)
    together = project.eval({"trials": "n"}, **keys)
    project.table(x=np.repeat(x, n), y=np.concatenate([np.arange(m) < k for k, m in zip(y, n, strict=True)]))
    apart = project.eval(**keys)["log_marginal_likelihood"] + np.log(special.comb(n, y)).sum()
    assert together["rows"] == np.count_nonzero(n)
    assert together["log_marginal_likelihood"] == pytest.approx(apart, abs=0.02)


@pytest.mark.parametrize(
    ("y", "n", "cause"),
    [(4, 3, "2:3: the target 'y' must be a count from 0 to this row's 'n', 3"), (0.5, 3, "not their share")]
    + [(1, "", "2:2: the trials 'n' have no value"), (1, 2.5, "2:2: the trials 'n' must be a count")],
)
def test_bad_trials_are_errors_at_their_cells(project, y, n, cause):
    project.table(x=[0, 1, 2], n=[str(n), 4, 5], y=[y, 1, 2])
    assert cause in project.refusal({"trials": "n"})


def test_overdispersed_counts_have_their_shape_and_mean(project, random):
    x, hours = random.uniform(0, 1, 400), random.uniform(1, 4, 400)
    project.table(
        x=x, hours=hours, y=random.poisson(hours * 5 * np.exp(np.sin(6 * x)) * random.gamma(2, 0.5, 400))
    )
    fit = project.fit({"exposure": "hours"}, likelihood="negative_binomial", kernel="matern52")
    assert fit["parameters"]["shape"]["own_value"] == pytest.approx(2, rel=0.2) and not fit["warnings"]
    assert project.predict(x=[0.26, 0.78], hours=[1, 10])["y_mean"] == pytest.approx([13.6, 18.4], rel=0.2)
    advice = " ".join(project.fit({"exposure": "hours"}, likelihood="poisson", kernel="matern52")["warnings"])
    assert "likelihood: negative_binomial" in advice and "hamming" not in advice


@pytest.mark.parametrize("kernel", [None, "rbf"])
@pytest.mark.parametrize(
    ("labels", "likelihood", "rows"),
    [
        (["ok", "failed"], "bernoulli", 12),
        (["None", "Mild"], "bernoulli", 12),
        (["EU", "NA"], "bernoulli", 12),
        (["yes", "no", "NA"], "bernoulli", 8),
        (["None", "Mild", "failed", ""], "categorical", 9),
        (["1st", "2nd", "3rd"], "categorical", 12),
    ],
)
def test_words_need_no_key(project, kernel, labels, likelihood, rows):
    project.table(x=range(12), y=np.repeat(labels, 12 // len(labels)))
    fit = project.fit(kernel=kernel)
    assert (fit["likelihood"], fit["rows"]) == (likelihood, rows)
    first = project.predict(x=[0])[0]
    if likelihood == "categorical":
        assert first["y_class"] == labels[0]
    else:
        assert (first["y_mean"] > 0.5) == (fit["positive_class"] == labels[0])


@pytest.mark.parametrize(
    ("y", "keys", "cause"),
    [
        ([*range(11), "oops"], {}, "data.csv:13:2"),
        ([1, 2, 3] * 4 + ["oops"], {"likelihood": "categorical"}, "data.csv:14:2"),
        ([f"{k} kg" for k in range(12)], {}, "bare numbers"),
        ([f"name{k}" for k in range(120)], {}, "more than 100 labels"),
    ],
)
def test_what_is_no_class(project, y, keys, cause):
    project.table(x=range(len(y)), y=y)
    assert cause in project.refusal(**keys)


@pytest.mark.parametrize("inference", ["exact", SMALL_BLOCKS])
def test_several_classes_everywhere(project, gpfit, random, inference):
    project.table(**three_classes(random, 240)[0])
    fit = project.fit(kernel="matern52", inference=inference)
    assert fit["classes"] == ["ash", "elm", "oak"] and fit["loo_coverage95"] is None
    new, truth = three_classes(random, 200)
    found = project.predict(None, "--samples", 200, "--components", **new)
    for label, share in truth.items():
        assert np.sqrt(np.mean((found[f"y_prob_{label}"] - share) ** 2)) < 0.12
        draws = np.mean([found[f"y_prob_{label}_sample_{k + 1}"] for k in range(200)], axis=0)
        assert draws == pytest.approx(found[f"y_prob_{label}"], abs=0.04)
    assert sum(found[f"y_prob_{label}_sample_7"] for label in truth) == pytest.approx(1)
    shares = np.array([found[f"y_prob_{label}"] for label in fit["classes"]])
    assert list(found["y_class"]) == [fit["classes"][k] for k in shares.argmax(0)]
    closed, refitted = (gpfit.json("cv", "model.yaml", "--folds", 4, *more) for more in ([], ["--refit"]))
    assert closed["nlpd"] == pytest.approx(refitted["nlpd"], abs=0.03)
    assert closed["nlpd"] == pytest.approx(fit["loo_nlpd"], abs=0.05)
    assert len(gpfit.json("importance", "model.json")["outputs"]) == 2


def test_held_out_classes_are_those_of_a_model_without_the_rows(project, gpfit, random):
    project.table(**three_classes(random, 60)[0])
    keys = {
        "kernel": {"rbf": ["a", "b"], "lengthscale": 0.5, "scale": 3},
        "mean": 0,
        "fit": {"max_iterations": 0},
    }
    config = project.config({"normalize": False}, **keys)
    closed, refitted = (
        list(csv.DictReader(io.StringIO(gpfit("cv", config, "-o", "-", "--folds", 30, *more).stdout)))
        for more in ([], ["--refit"])
    )
    assert [row["y_observed"] for row in closed] == [row["y"] for row in closed]
    assert np.mean([a["y_class"] == b["y_class"] for a, b in zip(closed, refitted, strict=True)]) > 0.9


def test_classes_do_not_depend_on_their_names_or_a_fold_that_lacks_one(project, gpfit, random):
    table = three_classes(random, 80)[0]
    table["y"][0] = "yew"
    project.table(**table)
    first = project.fit(kernel="matern52")["log_marginal_likelihood"]
    assert np.isfinite(gpfit.json("cv", "model.yaml", "--folds", 3, "--refit")["nlpd"])
    project.table(**table | {"y": [label[::-1] for label in table["y"]]})
    assert project.fit(kernel="matern52")["log_marginal_likelihood"] == pytest.approx(first, abs=0.01)


def test_a_sweep_ranks_classifiers(project, gpfit, random):
    project.table(**three_classes(random, 80)[0])
    sweep = {"base": project.config(), "grid": {"kernel": ["constant", "matern52"]}}
    (gpfit.folder / "sweep.yaml").write_text(json.dumps(sweep))
    gpfit("sweep", "sweep.yaml", "-o", "out")
    with open(gpfit.folder / "out/results.csv") as file:
        assert [row["kernel"] for row in csv.DictReader(file)] == ["matern52", "constant"]


@pytest.mark.parametrize("inference", ["exact", SMALL_BLOCKS])
@pytest.mark.parametrize(
    "likelihood", ["gaussian", "student_t", "bernoulli", "binomial", "poisson", "negative_binomial"]
)
def test_unrelated_outputs_add_up(project, random, likelihood, inference):
    """With slopes, labels' means and noises, and a known noise or trials for each output."""
    x, u, g = random.uniform(0, 1, 30), random.normal(size=30), np.array(["p", "q"] * 15)
    a, b, na, nb = *random.integers(0, 2, (2, 30)), *random.integers(1, 5, (2, 30))
    project.table(x=x, u=u, g=g, a=a, b=b, na=na, nb=nb)
    has_noise = likelihood in ("gaussian", "student_t")
    column = "noise_sd" if has_noise else "trials" if likelihood == "binomial" else None
    keys = {"likelihood": likelihood, "mean": {"by": "g", "value": [0.2, -0.4], "linear": "u", "slope": 0.3}}
    keys |= {"noise": {"by": "g", "value": [0.1, 0.3]}} if has_noise else {}
    leaf = {"matern32": "x", "lengthscale": 0.3}

    def evaluate(target, companion, kernel):
        data = {"target": target} | ({column: companion} if column else {})
        return project.eval(data, kernel=kernel | {"scale": 1.5}, inference=inference, **keys)

    apart = {"hamming": "output", "lengthscale": {"value": 1e-3, "fixed": True}}
    both = evaluate(["a", "b"], ["na", "nb"], {"product": [leaf, apart]})
    each = {name: evaluate(name, f"n{name}", leaf) for name in "ab"}
    assert both["log_marginal_likelihood"] == pytest.approx(
        sum(one["log_marginal_likelihood"] for one in each.values())
    )
    for output, one in each.items():
        for name in "mean[q]", "mean.slope[u]", *(["noise[p]"] if has_noise else []):
            found = both["parameters"][name.replace("[", f"[{output},")]
            for key in "gradient", "own_value":
                assert found[key] == pytest.approx(one["parameters"][name][key], rel=1e-4)


def test_related_counts_inform_each_other(project, random):
    rate = 20 * np.exp(np.sin(9 * X))
    seen = np.where(X < 0.5, random.poisson(3 * rate).astype(str), "")
    project.table(x=X, a=random.poisson(rate), b=seen)
    project.fit({"target": ["a", "b"]}, likelihood="poisson")
    at = np.array([0.6, 0.87])
    assert project.predict(x=at)["b_mean"] == pytest.approx(60 * np.exp(np.sin(9 * at)), rel=0.25)


def test_many_rows_of_classes_turn_to_blocks_and_exact_says_what_it_needs(project, gpfit, random):
    a, b = random.uniform(0, 1, (2, 300000))
    project.table(a=a, b=b, y=1 * (a > b))
    config = project.config({"rows": 5000}, likelihood="bernoulli", kernel="rbf")
    assert gpfit.json("eval", config)["inference"]["solver"] == "vecchia"
    refusal = gpfit("fit", project.config(likelihood="bernoulli", kernel="rbf", inference="exact"), status=1)
    assert "720 GB" in refusal.stderr and "inference: vecchia" in refusal.stderr


@pytest.mark.parametrize("likelihood", ["poisson", "negative_binomial", "student_t", "bernoulli"])
@pytest.mark.parametrize("size", [0, 1])
def test_a_missed_season_is_warned_of(project, random, likelihood, size):
    t = np.arange(400)
    f = t / 400 + size * np.sin(2 * np.pi * t / 12)
    targets = {
        "student_t": f + 0.5 * random.standard_t(3, 400),
        "bernoulli": random.binomial(1, special.expit(2 * f - 1)),
    }
    project.table(t=t, y=targets.get(likelihood, random.poisson(4 * np.exp(f))))
    warnings = project.fit(likelihood=likelihood, kernel={"matern52": "t"})["warnings"]
    assert [
        "period: 12" in text or "period: 11.9" in text
        for text in warnings
        if "pattern" in text or "cycle" in text
    ] == [True] * size


@pytest.mark.parametrize("rows", [[48, 49, 50, 51], [10, 35, 60, 85]])
def test_discounted_rows_side_by_side_may_be_a_real_peak(project, random, rows):
    project.table(x=X, y=X + 0.1 * random.normal(size=100) + 5 * np.isin(np.arange(100), rows))
    kernel = {"rbf": "x", "lengthscale": {"value": 1, "bounds": [0.3, 100]}}
    warnings = project.fit(likelihood="student_t", kernel=kernel)["warnings"]
    assert any("side by side" in text for text in warnings) == (rows[0] == 48)


def test_the_report_of_several_classes(project, gpfit, random):
    project.table(**three_classes(random, 120)[0])
    project.fit(kernel="matern52")
    gpfit("report", "model.json", "-o", "page.html")
    page = (gpfit.folder / "page.html").read_text()
    assert (
        all(name in page for name in ("oak", "ash", "elm")) and page.count("<svg") > 2 and "nan" not in page
    )
