"""Predictions, samples and scores that allow for the parameters."""

import json

import numpy as np
import pytest
from scipy import optimize, stats

SMOOTH = {"matern52": "x"}
IDLE = {"rbf": "x0", "scale": {"value": 1e-12, "fixed": True}, "lengthscale": {"value": 1, "fixed": True}}
IDLE_SERIES = {"matern32" if key == "rbf" else key: value for key, value in IDLE.items()}
LEVELS = np.array([-2, -1.2, -0.3, 0.1, 0.9, 1.4, 2.2, 3])


def drawn(rows):
    return np.array([rows[name] for name in rows.dtype.names if "sample" in name])


def grouped(project, random):
    g = np.repeat(np.arange(8), 15)
    x = random.uniform(0, 1, len(g))
    project.table(x=x, g=[f"s{k}" for k in g], y=np.sin(4 * x) + LEVELS[g] + 0.1 * random.normal(size=len(g)))


@pytest.mark.parametrize("transform", ["none", "log"])
def test_deviations_widen_and_the_mean_stays(project, random, transform):
    x = random.uniform(0, 1, 10)
    project.table(x=x, y=3 + np.sin(5 * x) + 0.2 * random.normal(size=10))
    found = []
    for kind in ("none", "auto"):
        project.fit({"transform": transform}, kernel=SMOOTH, priors="weak", fit={"uncertainty": kind})
        found.append(project.predict(x=np.linspace(0, 1.5, 16)))
    assert found[1]["y_mean"] == pytest.approx(found[0]["y_mean"], rel=1e-12)
    assert np.all(found[1]["y_sd"] > 1.1 * found[0]["y_sd"])
    assert np.all(found[1]["y_upper"] > found[0]["y_upper"])


@pytest.mark.parametrize("inference", [{"solver": "dense"}, "exact", "vecchia"])
def test_a_far_forecast_has_the_variance_of_universal_kriging(project, random, inference):
    t = np.arange(600.0)
    project.table(t=t, y=0.05 * t + np.sin(t / 4) + 0.3 * random.normal(size=600))
    found = project.fit(kernel={"matern32": "t"}, mean={"linear": "t"}, inference=inference)["parameters"]
    scale, length, noise = (
        found[name]["own_value"] for name in ("kernel.scale", "kernel.lengthscale[t]", "noise")
    )
    every = np.r_[t, 300.5, 610, 20000]
    r = np.sqrt(3) * np.abs(every[:, None] - t) / length
    k, h = scale * (1 + r) * np.exp(-r), np.c_[np.ones(603), every]
    inverse = np.linalg.inv(k[:600] + noise * np.eye(600))
    left = h[600:] - k[600:] @ inverse @ h[:600]
    variance = scale - np.diag(
        k[600:] @ inverse @ k[600:].T - left @ np.linalg.inv(h[:600].T @ inverse @ h[:600]) @ left.T
    )
    predicted = project.predict(t=every[600:])["y_sd_latent"]
    assert predicted == pytest.approx(np.sqrt(variance), rel=0.02 if inference == "vecchia" else 1e-4)
    assert predicted[2] > 5 * np.sqrt(scale)


@pytest.mark.parametrize("fit", [{}, {"draws": 200}])
def test_samples_scatter_as_predictions_say(project, random, fit):
    grouped(project, random)
    project.fit(kernel=SMOOTH, mean={"by": "g", "linear": "x"}, fit=fit)
    rows = project.predict(None, "--samples", 4000, x=[0.5, 6, 0.5], g=["s1", "s1", "new"])
    samples = drawn(rows)
    assert samples.std(axis=0) == pytest.approx(rows["y_sd_latent"], rel=0.08)
    assert np.all(np.abs(samples.mean(axis=0) - rows["y_mean"]) < 0.07 * rows["y_sd_latent"])
    assert rows["y_sd_latent"][2] == pytest.approx(LEVELS.std(ddof=1) * np.sqrt(9 / 8), rel=0.05)


@pytest.mark.parametrize("inference", ["exact", {"method": "vecchia", "block": 16, "neighbours": 64}])
def test_a_held_out_group_does_not_keep_its_mean(project, gpfit, random, inference):
    grouped(project, random)
    config = project.config(kernel=SMOOTH, mean={"by": "g"}, inference=inference)
    closed, refitted = (
        gpfit.json("cv", config, "--group", "g", "--folds", 8, *more) for more in ((), ("--refit",))
    )
    assert closed["rmse"] == pytest.approx(LEVELS.std() * 8 / 7, rel=0.03)
    assert (closed["rmse"], closed["nlpd"]) == pytest.approx((refitted["rmse"], refitted["nlpd"]), rel=0.03)


def test_a_later_label_does_not_keep_its_mean(project, gpfit, random):
    t = np.arange(120)
    project.table(t=t, g=[f"s{k}" for k in t // 15], y=LEVELS[t // 15] + 0.1 * random.normal(size=120))
    config = project.config(kernel={"matern52": "t"}, mean={"by": "g"})
    assert gpfit.json("cv", config, "--forward", "t", "--folds", 3)["rmse"] > 1


def test_left_out_rows_do_not_set_their_slopes(project, gpfit, random):
    x, y = random.normal(size=(8, 30)), random.normal(size=30)
    project.table(**{f"x{k}": column for k, column in enumerate(x)}, y=y)
    found = project.fit(kernel=IDLE, mean={"linear": [f"x{k}" for k in range(8)]})
    h = np.c_[np.ones(30), x.T]
    hat = h @ np.linalg.pinv(h)
    assert found["loo_rmse"] == pytest.approx(
        np.sqrt(np.mean(((y - hat @ y) / (1 - np.diag(hat))) ** 2)), rel=1e-3
    )
    folds = gpfit.json("cv", "model.yaml", "--folds", 5)["rmse"]
    assert folds == pytest.approx(gpfit.json("cv", "model.yaml", "--folds", 5, "--refit")["rmse"], rel=1e-3)


SLOPES = {"linear": ["x0", "x1", "x2", "t"]}


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        (["--forward", "t"], {}),
        (["--forward", "t"], {"mean": SLOPES}),
        (["--forward", "t"], {"mean": SLOPES, "fit": {"uncertainty": "none"}}),
        (["--forward", "t"], {"mean": SLOPES, "likelihood": "poisson"}),
        (["--group", "g"], {}),
        (["--group", "g"], {"mean": SLOPES | {"by": "g"}}),
        (["--folds", 3], {"mean": SLOPES, "inference": "vecchia"}),
        (["--folds", 3], {"mean": SLOPES, "likelihood": "categorical"}),
    ],
)
def test_a_folds_mean_comes_from_its_training_rows(project, gpfit, random, options, keys):
    """The kernel does nothing, so a refit has only the mean to learn."""
    t, x = np.arange(90), random.normal(size=(3, 90))
    y = t % 3 if keys.get("likelihood") == "categorical" else random.poisson(5 + t * t / 400)
    project.table(t=t, g=[f"s{k}" for k in t // 30], x0=x[0], x1=x[1], x2=x[2], y=y)
    config = project.config(kernel=IDLE, **keys)
    closed, refitted = (gpfit.json("cv", config, *options, *more)["rmse"] for more in ((), ("--refit",)))
    assert closed == pytest.approx(refitted, rel=0.005)


@pytest.mark.parametrize(("likelihood", "classes"), [("bernoulli", 2), ("categorical", 3)])
@pytest.mark.parametrize(
    ("labels", "mean"), [(5, {"by": "g"}), (60, {"by": "g"}), (1, {"linear": [f"x{k}" for k in range(5)]})]
)
def test_held_out_rows_do_not_set_the_means_of_their_classes(
    project, gpfit, random, likelihood, classes, labels, mean
):
    scores = []
    for _ in range(4):
        columns = {f"x{k}": column for k, column in enumerate(random.normal(size=(5, 128)))}
        project.table(**columns, g=[f"s{k % labels}" for k in range(128)], y=random.integers(0, classes, 128))
        found = project.fit(kernel=IDLE, mean=mean, likelihood=likelihood)["loo_nlpd"]
        assert gpfit.json("cv", "model.yaml")["nlpd"] == pytest.approx(found)
        scores.append([found, gpfit.json("cv", "model.yaml", "--folds", 8)["nlpd"]])
    assert np.all(np.mean(scores, axis=0) > np.log(classes))


@pytest.mark.parametrize(("labels", "keys"), [(40, {"likelihood": "student_t"}), (1030, {})])
def test_labels_without_a_closed_form_are_held_out(project, random, labels, keys):
    g, y = np.arange(2 * labels) % labels, random.normal(size=2 * labels)
    project.table(x0=random.uniform(size=len(g)), g=[f"s{k}" for k in g], y=y)
    found = project.fit(kernel=IDLE_SERIES, mean={"by": "g"}, **keys)["loo_rmse"]
    assert found == pytest.approx(np.sqrt(np.mean((y - np.roll(y, labels)) ** 2)), rel=0.05)


@pytest.mark.parametrize("options", [(), ("--folds", 60)])
@pytest.mark.parametrize(
    ("labels", "kernel", "inference"),
    [(12, IDLE, "vecchia"), (50, IDLE, "vecchia"), (50, IDLE_SERIES, "auto"), (150, IDLE_SERIES, "auto")],
)
def test_labels_are_held_out_under_every_solver(project, gpfit, random, options, labels, kernel, inference):
    """The kernel does nothing, so a row is predicted by the average of its label's other rows."""
    g, y = np.arange(300) % labels, random.normal(size=300)
    project.table(x0=random.uniform(size=300), g=[f"s{k}" for k in g], y=y)
    config = project.config(kernel=kernel, mean={"by": "g"}, inference=inference)
    others = (np.bincount(g, y)[g] - y) / (300 // labels - 1)
    assert gpfit.json("cv", config, *options)["rmse"] == pytest.approx(
        np.sqrt(np.mean((y - others) ** 2)), rel=0.02
    )


@pytest.mark.parametrize("keys", [{}, {"kernel": "matern52", "priors": "weak"}])
def test_pure_noise_is_not_predicted_by_many_parameters(project, random, keys):
    shares = []
    for _ in range(12):
        x, y = random.uniform(size=(5, 20)), random.normal(size=20)
        project.table(**{f"x{k}": column for k, column in enumerate(x)}, y=y)
        shares.append(project.fit(**keys)["loo_rmse"] / y.std(ddof=1))
    assert np.mean(shares) > 0.92


def test_the_error_of_importance_holds_the_truth(project, gpfit, random):
    hits = []
    for _ in range(12):
        a, b = random.uniform(size=(2, 20))
        project.table(a=a, b=b, y=np.sin(3 * a) + b**2 + 0.2 * random.normal(size=20))
        project.fit(kernel="matern52", priors="weak")
        found = gpfit.json("importance", "model.json")["inputs"]["b"]
        truth = np.var(b**2) / (np.var(b**2) + np.var(np.sin(3 * a)))
        hits.append(abs(found["total"] - truth) < 2 * found["total_se"] < 0.6)
    assert sum(hits) >= 10


def test_given_values_are_taken_as_known(project, gpfit, random):
    x = random.uniform(0, 1, 10)
    project.table(x=x, y=np.sin(5 * x))
    project.fit(kernel=SMOOTH, fit={"max_iterations": 0})
    assert json.loads((gpfit.folder / "model.json").read_text())["uncertainty"]["rows"] == 0
    rows = project.predict(x=[50])
    assert rows["y_upper"] - rows["y_mean"] == pytest.approx(1.959964 * rows["y_sd"])


@pytest.mark.parametrize("size", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("keys", [{}, {"kernel": "matern52"}])
def test_large_counts_keep_their_narrow_intervals(project, random, size, keys):
    t = np.sort(random.uniform(0, 50, 100))
    project.table(t=t, y=random.poisson(size * np.exp(np.sin(t / 6))))
    project.fit(likelihood="poisson", **keys)
    row = project.predict(t=[t[50]])
    assert row["y_mean"] == pytest.approx(size * np.exp(np.sin(t[50] / 6)), abs=4 * np.sqrt(size))
    assert row["y_sd"] < 2 * np.sqrt(row["y_mean"])


def test_an_interval_of_a_small_table_is_a_students(project, random):
    x = random.uniform(0, 1, 10)
    project.table(x=x, y=np.sin(5 * x) + 0.3 * random.normal(size=10))
    project.fit(kernel=SMOOTH, priors="weak")
    halves = [project.predict(None, "--level", level, x=[0.5]) for level in (0.5, 0.99)]
    inner, outer = ((row["y_upper"] - row["y_mean"])[0] / row["y_sd"][0] for row in halves)
    freedom = optimize.brentq(lambda v: stats.t.ppf(0.75, v) * np.sqrt(1 - 2 / v) - inner, 4, 1000)
    assert outer == pytest.approx(stats.t.ppf(0.995, freedom) * np.sqrt(1 - 2 / freedom))


@pytest.mark.parametrize("likelihood", ["poisson", "bernoulli"])
def test_a_label_of_zeros_stays_near_zero(project, random, likelihood):
    g, x = np.arange(90) % 3, random.uniform(size=90)
    y = random.poisson(g * (1 + x))
    project.table(x=x, g=[f"s{k}" for k in g], y=y if likelihood == "poisson" else 1 * (y > 0))
    project.fit(likelihood=likelihood, kernel=SMOOTH, mean={"by": "g"})
    row = project.predict(x=[0.5], g=["s0"])
    assert row["y_mean"] < 0.02 and row["y_upper"] < 0.2


@pytest.mark.parametrize(
    "keys", [{}, {"kernel": "matern52"}, {"kernel": "matern52", "fit": {"uncertainty": "none"}}]
)
def test_samples_scatter_over_a_gap(project, random, keys):
    a, b = random.random((2, 60))
    project.table(a=a, b=b, y=np.sin(5 * a) + 2 * b * b + random.normal(0, 0.03, 60))
    project.fit(**keys)
    rows = project.predict(None, "--samples", 2000, a=[0.3, 0.3, 0.3], b=["", "", "0.5"])
    samples = drawn(rows)
    assert rows["y_sd_latent"][0] > 0.4 > 10 * rows["y_sd_latent"][2]
    assert samples.std(axis=0) == pytest.approx(rows["y_sd_latent"], rel=0.08)
    assert np.all(np.abs(samples.mean(axis=0) - rows["y_mean"]) < 0.1 * rows["y_sd_latent"])
    assert abs(np.corrcoef(samples.T)[0, 1]) < 0.1


@pytest.mark.parametrize("likelihood", ["gaussian", "poisson"])
def test_draws_leave_a_far_deviation_on_the_targets_scale(project, random, likelihood):
    x = random.random(30)
    mean = np.exp(2 + np.sin(4 * x))
    is_counted = likelihood == "poisson"
    project.table(x=x, y=random.poisson(mean) if is_counted else mean * random.lognormal(0, 0.2, 30))
    project.fit(
        {} if is_counted else {"transform": "log"}, likelihood=likelihood, kernel=SMOOTH, fit={"draws": 100}
    )
    rows = project.predict(x=[0.5, 3])
    assert rows["y_sd"][0] < rows["y_sd"][1] < rows["y_upper"][1] / 2
    assert rows["y_sd_latent"][1] <= rows["y_sd"][1] < 10 * mean.max()
