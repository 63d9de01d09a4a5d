"""The default fit ends at the best optimum, and not at a degenerate one."""

import sys
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
FIXTURES = HERE / "fixtures"
AIRLINE = HERE.parent / "diagnostics/fixtures/airline.csv"
PLAIN = ("kernel=matern52", "priors=weak")
sys.path.insert(0, str(HERE.parent / "bench"))

from optimum_problems import FAMILIES, draw_fast_signal, draw_problem  # noqa: E402


def write(path, **columns):
    np.savetxt(
        path, np.column_stack(list(columns.values())), "%.17g", ",", header=",".join(columns), comments=""
    )
    return path


def fit(gpfit, table, *settings, target="y"):
    options = [part for setting in settings for part in ("--set", setting)]
    return gpfit.json("fit", table, "--target", target, "-o", "model.json", *options)


def own(result, part):
    return next(item["own_value"] for name, item in result["parameters"].items() if part in name)


@pytest.mark.parametrize(("name", "limit"), [("wiggles", 0.1), ("clusters", 0.15)])
def test_a_fast_signal_is_not_taken_for_noise(gpfit, name, limit):
    fit(gpfit, FIXTURES / f"{name}.csv")
    rows = gpfit.json("predict", "model.json", FIXTURES / f"{name}.truth.csv")["predictions"]
    assert np.sqrt(np.mean([(row["y_mean"] - float(row["truth"])) ** 2 for row in rows])) <= limit


def test_a_fast_signal_is_found_among_many_rows_and_inputs(gpfit, tmp_path):
    random = np.random.default_rng(0)
    a, b, c = random.random((3, 1100))
    y = np.sin(2 * np.pi * 130 * b) + 2 * b + 0.1 * random.standard_normal(1100)
    result = fit(gpfit, write(tmp_path / "t.csv", a=a, b=b, c=c, y=y))
    assert np.sqrt(own(result, "noise")) == pytest.approx(0.1, rel=0.15)


def test_one_start_is_the_configs_own(gpfit):
    alone = fit(gpfit, FIXTURES / "period-guess.csv", "kernel={periodic: t, period: 8}", "fit.starts=1")
    assert alone["starts"] == 1
    assert own(alone, "period[") != pytest.approx(11.3, rel=0.01)


@pytest.mark.parametrize(
    ("name", "kernel", "period", "share"),
    [
        ("period-uneven", "periodic", 4.23, 0.002),
        ("period-guess", "{periodic: t, period: 10}", 11.3, 0.005),
        ("period-few", "periodic", 6.1, 0.03),
    ],
)
@pytest.mark.parametrize("starts", [[], ["fit.starts=2"]])
def test_a_period_is_found(gpfit, name, kernel, period, share, starts):
    result = fit(gpfit, FIXTURES / f"{name}.csv", f"kernel={kernel}", *starts)
    assert own(result, "period[") == pytest.approx(period, rel=share)


def test_an_orbit_with_known_variances(gpfit):
    settings = "kernel={periodic: bjd}", "data.noise_variance=rv_var"
    result = fit(gpfit, FIXTURES / "orbit.csv", *settings, target="rv")
    assert own(result, "period[") == pytest.approx(4.2308, rel=0.001)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("cycles", [1.3, 595])  # the second is a little over a tenth of the mean gap
def test_the_longest_and_shortest_periods(gpfit, tmp_path, cycles, seed):
    random = np.random.default_rng(seed)
    t = np.concatenate([[0, 1], random.random(59)])
    y = np.exp(np.sin(2 * np.pi * cycles * t + seed)) + 0.05 * random.standard_normal(61)
    result = fit(gpfit, write(tmp_path / "t.csv", t=t, y=y), "kernel=periodic")
    assert 1 / own(result, "period[") == pytest.approx(cycles, abs=0.05)


@pytest.mark.parametrize("period", ["1", "auto", "{value: 1, fixed: true}"])
def test_seasons_stay_smooth_between_the_months(gpfit, tmp_path, period):
    kernel = f"kernel={{sum: [linear, {{periodic: year, period: {period}}}, matern32]}}"
    fit(gpfit, AIRLINE, kernel, "data.transform=log", target="passengers")
    at = write(tmp_path / "at.csv", year=[1960.5, 1960.502, 1960.54])
    july, soon, between = (
        row["passengers_mean"] for row in gpfit.json("predict", "model.json", at)["predictions"]
    )
    assert soon == pytest.approx(july, rel=0.005)
    assert between == pytest.approx(614, rel=0.04)  # July had 622, and August 606


def test_a_periodic_lengthscale_stops_at_the_sampling_of_its_phase(gpfit, tmp_path):
    random = np.random.default_rng(0)
    day = np.arange(140)
    y = np.array([3, -2, 1, -3, 2, 0, -1])[day % 7] + 0.1 * random.standard_normal(140)
    table, week = write(tmp_path / "t.csv", day=day, y=y), "periodic: day, period: {value: 7, fixed: true}"
    assert fit(gpfit, table, f"kernel={{{week}}}")["parameters"]["kernel.lengthscale[day]"]["value"] >= 0.448
    for stated in "{bounds: [0.01, 10]}", "0.1":  # the config has the last word
        result = fit(gpfit, table, f"kernel={{{week}, lengthscale: {stated}}}")
        assert result["parameters"]["kernel.lengthscale[day]"]["value"] < 0.3


def test_rows_repeated_whole_leave_the_noise_alone(gpfit, tmp_path):
    lines = (FIXTURES / "duplicates.csv").read_text().splitlines()
    (tmp_path / "once.csv").write_text("\n".join(dict.fromkeys(lines)))
    once, repeated = fit(gpfit, "once.csv", *PLAIN), fit(gpfit, FIXTURES / "duplicates.csv", *PLAIN)
    assert np.sqrt(own(repeated, "noise")) == pytest.approx(np.sqrt(own(once, "noise")), rel=0.02)
    assert any("repeat earlier" in warning for warning in repeated["warnings"])
    assert not any("repeat earlier" in warning for warning in once["warnings"])

    values = [item["value"] for item in repeated["parameters"].values()]
    kernel = f"kernel={{matern52: null, scale: {values[0]}, lengthscale: {values[1:-2]}}}"
    stated = fit(
        gpfit,
        FIXTURES / "duplicates.csv",
        kernel,
        f"noise={values[-2]}",
        f"mean={values[-1]}",
        "fit.max_iterations=0",
    )
    assert repeated["log_marginal_likelihood"] == pytest.approx(stated["log_marginal_likelihood"], rel=1e-9)


def test_replicates_that_agree_by_rounding_all_count(gpfit, tmp_path):
    random = np.random.default_rng(0)
    x = np.repeat(np.arange(6.0), 30)
    y = np.round(3 * np.sin(x) + 0.6 * random.standard_normal(180))
    within = np.sqrt(y.reshape(6, 30).var(axis=1, ddof=1).mean())
    result = fit(gpfit, write(tmp_path / "t.csv", x=x, y=y))
    assert np.sqrt(own(result, "noise")) == pytest.approx(within, rel=0.03)


def test_periods_that_the_rows_cannot_tell_apart_are_named(gpfit, tmp_path):
    random = np.random.default_rng(0)
    t = np.concatenate([start + random.random(20) for start in (0, 1000)])
    table = write(tmp_path / "t.csv", t=t, y=np.sin(2 * np.pi * t / 0.37) + 0.2 * random.standard_normal(40))
    assert any(
        "disagree about kernel.period[t]" in text for text in fit(gpfit, table, "kernel=periodic")["warnings"]
    )
    settled = fit(gpfit, table, "kernel={periodic: t, period: {value: 0.37, fixed: true}}")
    assert not any("disagree" in text for text in settled["warnings"])


def test_cross_validation_searches_in_every_fold(gpfit):
    job = [
        "cv",
        FIXTURES / "wiggles.csv",
        "--target",
        "y",
        "--folds",
        5,
        "--set",
        PLAIN[0],
        "--set",
        PLAIN[1],
    ]
    assert (
        gpfit.json(*job, "--refit")["rmse"]
        < 0.3
        < gpfit.json(*job, "--refit", "--set", "fit.starts=1")["rmse"]
    )


@pytest.mark.parametrize("seed", range(len(FAMILIES) + 4))
def test_as_good_as_a_start_at_the_truth(gpfit, tmp_path, seed):
    (draw_problem if seed < len(FAMILIES) else draw_fast_signal)(seed, (50, 150)).write(tmp_path)
    assert (
        gpfit.json("fit", "default.yaml")["log_posterior"]
        >= gpfit.json("fit", "truth.yaml")["log_posterior"] - 1
    )


def test_a_spare_periodic_term_does_not_fit_the_noise(gpfit, tmp_path):
    fast = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        x = 100 * random.random(60)
        table = write(tmp_path / "t.csv", x=x, y=np.sin(x / 15) + 0.2 * random.standard_normal(60))
        fast += own(fit(gpfit, table, "kernel={sum: [rbf, periodic]}"), "period[") < 100 / 60
    assert fast <= 3


def test_copies_of_a_rounded_table_leave_the_noise_alone(gpfit, tmp_path):
    random = np.random.default_rng(0)
    x = np.round(10 * random.random(100), 1)
    y = np.round(np.sin(x) + 0.5 * random.standard_normal(100), 1)
    result = fit(gpfit, write(tmp_path / "t.csv", x=np.tile(x, 3), y=np.tile(y, 3)))
    assert np.sqrt(own(result, "noise")) == pytest.approx(0.5, rel=0.15)


def test_a_fixed_noise_that_is_too_small_is_warned_about(gpfit, tmp_path):
    x = np.linspace(0, 1, 80)
    table = write(tmp_path / "t.csv", x=x, y=x + 0.1 * np.random.default_rng(0).standard_normal(80))
    kernel = "kernel={rbf: x, lengthscale: {value: 1, fixed: true}}"
    assert "too narrow" in fit(gpfit, table, kernel, "noise={sd: 0.02, fixed: true}")["warnings"][0]
    assert not fit(gpfit, table, kernel, "noise=auto")["warnings"]


def friedman(x):
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def write_friedman(path, rows, seed, noise=1):
    random = np.random.default_rng(seed)
    x = random.random((10, rows))
    y = friedman(x) + noise * random.standard_normal(rows)
    return write(path, **{f"x{i}": column for i, column in enumerate(x)}, y=y)


def test_weak_priors_let_many_rows_switch_inputs_off(gpfit, tmp_path):
    table = write_friedman(tmp_path / "t.csv", 500, 7)
    truth = write_friedman(tmp_path / "truth.csv", 400, 8, noise=0)
    errors = []
    for priors in "weak", "none":
        result = fit(gpfit, table, f"priors={priors}")
        assert result["converged"] and not result["warnings"]
        rows = gpfit.json("predict", "model.json", truth)["predictions"]
        errors.append(np.sqrt(np.mean([(row["y_mean"] - float(row["y"])) ** 2 for row in rows])))
    assert errors[0] < 1.03 * errors[1]


def test_one_start_on_a_ridge_takes_few_evaluations(gpfit, tmp_path):
    """L-BFGS alone takes more, since the scale and the lengthscales must grow together."""
    table = write_friedman(tmp_path / "t.csv", 300, 9)
    alone, searched = (fit(gpfit, table, "kernel=matern52", *more) for more in (["fit.starts=1"], []))
    assert alone["evaluations"] <= 30
    assert alone["log_posterior"] == pytest.approx(searched["log_posterior"], abs=0.02)


def test_either_optimizer_reaches_the_optimum(gpfit, tmp_path):
    table = write_friedman(tmp_path / "t.csv", 200, 9)
    auto, newton, lbfgs = (
        fit(gpfit, table, "priors=none", f"fit.optimizer={name}") for name in ("auto", "newton", "lbfgs")
    )
    assert lbfgs["converged"] and lbfgs["log_posterior"] == pytest.approx(newton["log_posterior"], abs=0.02)
    assert auto["evaluations"] == newton["evaluations"] != lbfgs["evaluations"]


def test_newton_can_be_asked_for_with_many_parameters(gpfit, tmp_path):
    inputs = np.random.default_rng(0).random((260, 30))
    table = tmp_path / "t.csv"
    write(table, **{f"x{i}": x for i, x in enumerate(inputs)}, y=np.sin(4 * inputs[0]))
    auto, newton, lbfgs = (
        fit(gpfit, table, "fit.starts=1", "fit.max_iterations=3", f"fit.optimizer={name}")["log_posterior"]
        for name in ("auto", "newton", "lbfgs")
    )
    assert auto == lbfgs != newton


def test_outputs_of_very_different_sizes_need_no_standardizing(gpfit, tmp_path):
    random = np.random.default_rng(0)
    x = random.random(40)
    small, large = np.sin(6 * x) + 0.1 * random.standard_normal((2, 40))
    write(tmp_path / "t.csv", x=x, small=small, large=1e4 * large + 1e6)
    config = tmp_path / "model.yaml"
    config.write_text("data: {file: t.csv, target: [small, large]}")
    results = [gpfit.json("fit", config, "--set", f"data.standardize={on}") for on in ("true", "false")]
    shift = 40 * np.log(small.std(ddof=1) * 1e4 * large.std(ddof=1))
    assert results[1]["log_marginal_likelihood"] + shift == pytest.approx(
        results[0]["log_marginal_likelihood"], abs=0.1
    )


def test_idle_inputs_of_exact_data_raise_no_warning(gpfit, tmp_path):
    result = fit(gpfit, write_friedman(tmp_path / "t.csv", 200, 1, noise=0))
    assert result["parameters"]["kernel.lengthscale[x9]"]["value"] == 1e6
    assert result["converged"] and not result["warnings"]


def test_a_long_run_of_short_steps_does_not_settle_on_a_slope(gpfit):
    settings = "kernel={oscillator: x, scale: {prior: {half_cauchy: 0.01}}}", "noise=1e-12", "fit.starts=1"
    result = fit(gpfit, FIXTURES / "crawl.csv", *settings)
    decay = result["parameters"]["kernel.decay"]
    assert result["converged"] and abs(decay["value"] * decay["gradient"]) < 0.1


def test_a_periodic_lengthscale_is_not_held_by_the_floor_of_its_first_period(gpfit, tmp_path):
    config = tmp_path / "model.yaml"
    config.write_text(
        f"data: {{file: {FIXTURES / 'moving-period.csv'}, target: [y, z]}}\n"
        "kernel: {product: [{periodic: x, scale: auto}, {coregion: output}]}"
    )
    result = gpfit.json("fit", config, "--set", "fit.starts=1")
    assert result["converged"] and result["log_posterior"] > -35  # -44.5 on that floor


def test_a_pattern_across_the_axes_that_a_sample_hides_is_found(gpfit, tmp_path):
    random = np.random.default_rng(109)
    a, b = random.random((2, 450))
    y = np.sin(4 * a) + 0.5 * np.sin(30 * (a + b)) + 0.2 * random.standard_normal(450)
    result = fit(gpfit, write(tmp_path / "t.csv", a=a, b=b, y=y), "kernel=rbf")
    assert np.sqrt(own(result, "noise")) == pytest.approx(0.2, rel=0.25)


def test_loadings_keep_up_with_own_variances_that_grow(gpfit, tmp_path):
    config = tmp_path / "model.yaml"
    config.write_text(
        f"data: {{file: {FIXTURES / 'opposites.csv'}, target: [y, z]}}\n"
        "kernel: {product: [{rq: x, scale: auto}, {coregion: output}]}\n"
        "noise: {value: 1e-8, fixed: true}"
    )
    assert gpfit.json("fit", config)["correlations"]["y"]["z"] < -0.9
