"""gpfit cv, against refactoring each fold in NumPy and against fitting each fold with gpfit fit."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

ROWS = 36
SCALE, LENGTHSCALES, NOISE, MEAN = 1.3, np.array([0.4, 0.9]), 0.05, 0.2
FIXED = {
    "kernel": {"rbf": ["a", "b"], "scale": SCALE, "lengthscale": LENGTHSCALES.tolist()},
    "noise": NOISE,
    "mean": MEAN,
    "fit": {"max_iterations": 0},
}


@pytest.fixture
def table(tmp_path):
    random = np.random.default_rng(0)
    a, b = 10 * random.random(ROWS), random.standard_normal(ROWS)
    frame = pd.DataFrame(
        {
            "a": a,
            "b": b,
            "site": random.choice(["north", "south", "east", "west", "up, high"], ROWS),
            "day": [f"2024-03-{day:02}" for day in random.integers(1, 13, ROWS)],
            "variance": 0.3 * random.random(ROWS),
            "y": 20 + 4 * np.sin(a / 2) + b + 0.5 * random.standard_normal(ROWS),
        }
    )
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame


def configure(gpfit, model=FIXED, **data):
    document = {"data": {"file": "data.csv", "target": "y"} | data} | model
    (gpfit.folder / "model.yaml").write_text(yaml.safe_dump(document))


def cross_validate(gpfit, *options):
    summary = gpfit.json("cv", "model.yaml", "-o", "held-out.csv", *options)
    return summary, pd.read_csv(gpfit.folder / "held-out.csv")


def refactor(training, tested, scaled_by, known_noise=False):
    """The mean and sd of a new observation, with the transforms of the rows `scaled_by`."""
    span, centre, spread = (
        np.ptp(scaled_by[["a", "b"]].to_numpy(), axis=0),
        scaled_by.y.mean(),
        scaled_by.y.std(),
    )

    def kernel(first, second):
        gaps = first[["a", "b"]].to_numpy()[:, None] - second[["a", "b"]].to_numpy()
        return SCALE * np.exp(-((gaps / span / LENGTHSCALES) ** 2).sum(axis=-1) / 2)

    def noise(rows):
        return NOISE + known_noise * rows.variance.to_numpy() / spread**2

    cross = kernel(training, tested)
    weights = np.linalg.solve(kernel(training, training) + np.diag(noise(training)), cross)
    mean = MEAN + weights.T @ ((training.y - centre) / spread - MEAN)
    variance = SCALE - (weights * cross).sum(axis=0) + noise(tested)
    return centre + spread * mean, spread * np.sqrt(variance)


def training_rows(table, fold, forward):
    return table[table.day < fold.day.min()] if forward else table[~table.a.round(9).isin(fold.a.round(9))]


@pytest.mark.parametrize("known_noise", [False, True])
@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize(
    "options",
    [[], ["--folds", 5], ["--group", "site"], ["--group", "site", "--folds", 2], ["--forward", "day"]],
)
def test_equals_refactoring_each_fold(gpfit, table, options, refit, known_noise):
    configure(gpfit, **({"noise_variance": "variance"} if known_noise else {}))
    summary, rows = cross_validate(gpfit, *options, *(["--refit"] if refit else []))
    assert summary["folds"] == rows.y_fold.nunique()
    assert summary["rows"] == len(rows)
    for _, fold in rows.groupby("y_fold"):
        training = training_rows(table, fold, "--forward" in options)
        mean, sd = refactor(training, fold, training if refit else table, known_noise)
        np.testing.assert_allclose(fold.y_mean, mean, rtol=1e-10)
        np.testing.assert_allclose(fold.y_sd, sd, rtol=1e-10)


def test_scores_and_their_errors(gpfit, table):
    configure(gpfit, FIXED | {"noise": 0.01})
    summary, rows = cross_validate(gpfit)
    squares = (rows.y - rows.y_mean) ** 2
    nlpd = -stats.norm.logpdf(rows.y, rows.y_mean, rows.y_sd)
    covered = 1.0 * (np.sqrt(squares) <= stats.norm.ppf(0.975) * rows.y_sd)
    assert 0 < covered.mean() < 1
    expected = {
        "rmse": np.sqrt(squares.mean()),
        "rmse_se": stats.sem(squares) / (2 * np.sqrt(squares.mean())),
        "nlpd": nlpd.mean(),
        "nlpd_se": stats.sem(nlpd),
        "coverage95": covered.mean(),
        "coverage95_se": stats.sem(covered),
        "folds": ROWS,
    }
    assert {key: summary[key] for key in expected} == pytest.approx(expected, rel=1e-12)


def test_a_group_is_one_draw_in_a_standard_error(gpfit, table):
    table.assign(site=np.arange(ROWS) // 6).to_csv(gpfit.folder / "data.csv", index=False)
    configure(gpfit, group="site")
    summary, rows = cross_validate(gpfit)
    assert summary["nlpd_se"] == pytest.approx(stats.sem(rows.groupby("site").y_nlpd.mean()))


@pytest.mark.parametrize("refit", [[], ["--refit"]])
def test_a_log_target_is_scored_in_its_own_units(gpfit, table, refit):
    configure(gpfit, transform="log")
    summary, rows = cross_validate(gpfit, "--folds", 3, *refit)
    logged = table.assign(y=np.log(table.y))
    for _, fold in rows.groupby("y_fold"):
        training = training_rows(logged, fold, forward=False)
        mean, sd = refactor(training, fold, training if refit else logged)
        law = stats.lognorm(sd, scale=np.exp(mean))
        np.testing.assert_allclose(fold.y_nlpd, -law.logpdf(fold.y), rtol=1e-9)
        np.testing.assert_allclose(fold.y_upper, law.ppf(0.975), rtol=1e-9)
        np.testing.assert_allclose(fold.y_mean, law.mean(), rtol=1e-9)


def test_a_refit_is_the_fit_of_a_table_without_the_fold(gpfit, table):
    """With the default model, whose starts come from the data, and which must not read the group."""
    configure(gpfit, {}, ignore=["day", "variance"])
    _, rows = cross_validate(gpfit, "--refit", "--group", "site", "--folds", 2)
    assert (rows.groupby("site").y_fold.nunique() == 1).all()
    for _, fold in rows.groupby("y_fold"):
        training_rows(table, fold, forward=False).to_csv(gpfit.folder / "training.csv", index=False)
        gpfit("fit", "training.csv", "--target", "y", "--set", "data.inputs=[a, b]", "-o", "fold.json")
        answer = gpfit("predict", "fold.json", "-", stdin=fold[["a", "b"]].to_csv(index=False)).stdout
        alone = pd.read_csv(io.StringIO(answer))
        np.testing.assert_allclose(fold[["y_mean", "y_sd"]], alone[["y_mean", "y_sd"]], rtol=1e-12)


def test_refits_do_not_depend_on_threads(gpfit, table):
    configure(gpfit, {"kernel": {"matern52": ["a", "b"]}, "fit": {"starts": 2}})
    one, three = (gpfit("cv", "model.yaml", "--refit", "-k", 6, "--threads", n, "-o", "-") for n in (1, 3))
    assert one.stdout.count("\n") == ROWS + 1
    assert one.stdout == three.stdout


def test_more_folds_than_one_wave_holds(gpfit, table):
    longer = pd.concat([table.assign(a=table.a + shift / 7) for shift in range(4)])
    longer.to_csv(gpfit.folder / "data.csv", index=False)
    configure(gpfit, normalize=False, standardize=False)
    (_, closed), (summary, refitted) = cross_validate(gpfit), cross_validate(gpfit, "--refit")
    assert summary["folds"] == summary["evaluations"] == 4 * ROWS
    np.testing.assert_allclose(refitted[["y_mean", "y_sd"]], closed[["y_mean", "y_sd"]], rtol=1e-9)


def test_the_seed_shuffles_even_folds(gpfit, table):
    configure(gpfit)
    first, again, other = (cross_validate(gpfit, "-k", 5, "--seed", seed)[1].y_fold for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    assert sorted(first.value_counts()) == [7, 7, 7, 7, 8]


def test_forecasts_leave_the_first_period_untested(gpfit, table):
    configure(gpfit)
    summary, rows = cross_validate(gpfit, "--forward", "day", "--folds", 1)
    assert set(rows.day) == set(sorted(set(table.day))[-(table.day.nunique() // 2) :])
    assert summary["rmse_se"] is None


def test_rows_without_a_target_are_skipped(gpfit, table):
    table.loc[[0, 7], "y"] = np.nan
    table.to_csv(gpfit.folder / "data.csv", index=False)
    configure(gpfit)
    for options in ([], ["--refit"]):
        _, rows = cross_validate(gpfit, *options)
        assert rows.y.tolist() == rows.y_observed.tolist() == table.y.dropna().tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--folds", 1], "from 2 to 36"),
        (["--folds", 37], "from 2 to 36"),
        (["--group", "site", "--folds", 6], "from 2 to 5, the number of groups"),
        (["--group", "sight"], "site"),
        (["--forward", "site"], "data.csv:2"),
        (["--forward", "day", "--folds", 30], "different values"),
        (["--forward", "day", "--group", "site"], "cannot be combined"),
        (["--set", "data.rows=1"], "at least 2 rows"),
        (["-o", "data.csv"], "data.csv"),
    ],
)
def test_bad_requests(gpfit, table, options, message):
    configure(gpfit)
    assert message in gpfit("cv", "model.yaml", *options, status=2).stderr


def test_the_summary_for_people(gpfit, table):
    configure(gpfit)
    text = gpfit("cv", "model.yaml").stdout
    assert "leave-one-out" in text and f"{gpfit.json('cv', 'model.yaml')['rmse']:.4g}" in text


@pytest.mark.parametrize("case", ["small", "co2", "every-leaf", "wide", "wide-raw", "large"])
def test_reference_cases(gpfit, shared_cases, case):
    expected = json.loads((shared_cases / f"{case}.expected.json").read_text())
    found = gpfit.json("cv", shared_cases / f"{case}.yaml", "--set", "fit.max_iterations=0")
    assert found["rmse"] == pytest.approx(expected["loo_rmse"], rel=1e-7)
