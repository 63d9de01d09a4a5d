"""Each fault gets its warning, and the warning's advice, when followed, mends the fault."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
import tables
from rates import lines_named

FIXTURES = Path(__file__).parent / "fixtures"
SHORT_START = ["defaults.lengthscale=0.02", "noise=0.001"]


def read(name):
    with (FIXTURES / f"{name}.csv").open() as file:
        rows = list(csv.DictReader(file))
    return {column: np.array([float(row[column]) for row in rows]) for column in rows[0]}


def plain(table):
    return ["kernel={product: [matern52, hamming]}" if "probe" in table else "kernel=matern52", "priors=weak"]


def arguments(table, settings):
    return ["table.csv", "--target", list(table)[-1], *(word for s in settings for word in ("--set", s))]


@pytest.fixture
def fit(gpfit, tmp_path):
    """Models y, or else the last column, and saves model.json. Without a kernel it writes the plain one."""

    def run(table, *settings):
        table = dict(sorted(table.items(), key=lambda item: item[0] == "y" and "z" not in table))
        tables.write(tmp_path / "table.csv", table)
        if not any(setting.startswith("kernel") for setting in settings):
            settings = (*plain(table), *settings)
        return gpfit.json("fit", *arguments(table, settings), "-o", "model.json")

    return run


def only(result):
    assert len(result["warnings"]) == 1, result["warnings"]
    return result["warnings"][0]


def emptied(table, column, lines):
    return table | {column: ["" if row + 2 in lines else cell for row, cell in enumerate(table[column])]}


def wave(rows=80, width=1, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, width))
    return tables.columns(x, np.sin(6 * x[:, 0]) + x[:, 1:].sum(1) + noise * rng.normal(size=rows))


@pytest.mark.parametrize(
    ("name", "column", "line"),
    [("outlier", "y", 19), ("typo", "y", 42), ("sentinel-target", "y", 5), ("sentinel-input", "a", 5)],
)
def test_a_bad_cell(fit, name, column, line):
    table = read(name)
    before = fit(table)
    assert f"{column} has an outlier at line {line} " in only(before)
    after = fit(emptied(table, column, [line]), "data.empty_inputs=drop")
    assert not after["warnings"]
    # The search finds the lengthscale of an input even when a far cell has stretched its range.
    assert after["loo_rmse"] < (before["loo_rmse"] / 3 if column == "y" else min(before["loo_rmse"], 0.07))


@pytest.mark.parametrize("start", [[], SHORT_START, ["kernel=matern12"]])
def test_outliers_within_the_range_of_the_target(fit, start):
    """Two of them are neighbours that agree, and so mask each other."""
    table = wave()
    order = np.argsort(table["x0"])
    rows = order[[20, 21, 62]]
    table["y"][rows] *= -1
    assert lines_named(fit(table, *start)["warnings"]) == sorted(rows + 2)


def test_an_outlier_in_other_kinds_of_table(fit):
    table = wave(width=2)
    table["y"][30] += 1
    repeated = {name: np.r_[values, values[:40]] for name, values in table.items()}
    assert lines_named(fit(repeated, "noise={sd: 0.05, fixed: true}")["warnings"]) == [32]
    assert lines_named(fit(table | {"y": 10 ** table["y"]}, "data.transform=log")["warnings"]) == [32]
    assert lines_named(fit(emptied(table, "y", [3, 4]))["warnings"]) == [32]
    known = np.where(np.arange(80) == 30, 1, 0.0025)
    assert not fit(table | {"v": known}, "data.noise_variance=v")["warnings"]
    small = wave(rows=14, noise=0.02)
    small["y"][9] += 2
    assert lines_named(fit(small)["warnings"]) == [11]


def test_many_sentinels_and_a_mistyped_date(fit):
    table = wave(width=2)
    table["x1"] *= 1000
    table["x1"][::4] = -999
    assert "x1 has outliers at line 2, line 6" in only(fit(table))
    table = wave()
    table["y"][::4] = -9999
    assert "and 10 more (such as -9999)" in only(fit(table))
    days = np.datetime64("2024-01-01") + np.arange(80)
    values = np.sort(wave()["y"])
    days[7] = np.datetime64("2042-01-08")
    assert "line 9 (2042-01-08)" in only(fit({"day": days, "y": values}))


def test_a_real_far_input_is_mended_by_its_logarithm(fit):
    table = wave()
    table["x0"] += 1
    table["x0"][3] = 9
    assert "if it is real, try data.log" in only(fit(table))
    assert not fit(table, "data.log=[x0]")["warnings"]


def test_a_real_cusp_is_mended_by_a_rougher_leaf(fit):
    x = np.linspace(0, 1, 81)
    table = {"x": x, "y": np.abs(x - 0.5) ** 0.5 + 0.005 * np.random.default_rng(0).normal(size=81)}
    before = fit(table, "kernel=rbf")
    assert "matern12" in only(before)
    assert fit(table, "kernel=matern12")["loo_rmse"] < before["loo_rmse"]


@pytest.mark.parametrize(("name", "column"), [("uneven-noise", "x"), ("motorcycle", "times")])
def test_uneven_noise(fit, name, column):
    table = read(name)
    before = fit(table)
    assert f"noise varies with {column}" in only(before) and "data.noise_variance" in only(before)
    x = table[column]
    sd = 0.02 + 0.6 * x**2 if column == "x" else np.interp(x, [13, 17, 33, 45], [1.5, 22, 30, 10])
    after = fit({"v": sd**2} | table, "data.noise_variance=v")
    assert not after["warnings"] and after["loo_nlpd"] < before["loo_nlpd"] - 0.2


def test_noise_that_follows_a_label_or_the_level(fit):
    table, rng = wave(rows=150), np.random.default_rng(1)
    probe = np.array(["new", "old", "spare"])[np.arange(150) % 3]
    noisy = table | {"probe": probe, "y": table["y"] + 0.3 * (probe == "old") * rng.normal(size=150)}
    assert re.search("varies with probe.* where it is old,", only(fit(noisy)))
    relative = table | {"y": np.exp(1.5 * table["y"] + 0.1 * rng.normal(size=150))}
    assert "try data.transform: log" in only(fit(relative))
    assert not fit(relative, "data.transform=log")["warnings"]


@pytest.mark.parametrize("start", [[], SHORT_START, ["kernel=linear"]])
def test_a_cycle_that_is_not_forecast(gpfit, fit, start):
    def forecast_error():
        rows = gpfit.json("predict", "model.json", FIXTURES / "trend.truth.csv")["predictions"]
        return np.sqrt(np.mean([(row["y_mean"] - float(row["truth"])) ** 2 for row in rows]))

    table = read("trend")
    warning = only(fit(table, *start))
    assert "find-kernel" in warning and forecast_error() > 2
    leaf = re.search(r"{periodic: month, period: ([^}]*)}", warning)
    assert float(leaf[1]) == pytest.approx(12, rel=0.03)
    assert not fit(table, f"kernel={{sum: [matern52, {leaf[0]}]}}")["warnings"]
    assert forecast_error() < 1


def test_find_kernel_mends_a_cycle(gpfit):
    gpfit("find-kernel", FIXTURES / "trend.csv", "--target", "y", "-o", "found.yaml")
    assert not [w for w in gpfit.json("fit", "found.yaml")["warnings"] if "kernel does not" in w]


def test_the_period_is_not_a_harmonic(fit):
    period = re.search(r"period: ([^}]*)", fit(read("airline"), "data.transform=log")["warnings"][0])[1]
    assert float(period) == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(("profile", "noise"), [("matern32", 0.1), ("matern52", 0), ("rbf", 0.005)])
def test_a_wiggly_draw_is_no_cycle(fit, profile, noise):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = np.linspace(0, 1, 120)[:, None]
        table = tables.columns(x, tables.draw(rng, x, profile, 0.05) + noise * rng.normal(size=120))
        assert not fit(table, *SHORT_START)["warnings"]


def test_a_cycle_that_another_input_explains(fit):
    rng, t = np.random.default_rng(0), np.arange(120) + 0.5
    heat = np.sin(t / 2) + 0.2 * rng.normal(size=120)
    assert not fit({"t": t, "heat": heat, "y": heat + 0.05 * rng.normal(size=120)})["warnings"]


@pytest.mark.parametrize(
    ("kernel", "function", "words"),
    [
        ("linear", lambda a, b: np.sin(6 * a) + b, "pattern along x0"),
        ("{rbf: x0}, {rbf: x1}", lambda a, b: a + 4 * (a - 0.5) * (b - 0.5), "x0 and x1 together"),
    ],
)
def test_structure_in_the_residuals(fit, kernel, function, words):
    table = wave(width=2)
    table["y"] = function(table["x0"], table["x1"]) + 0.05 * np.random.default_rng(1).normal(size=80)
    before = fit(table, f"kernel={{sum: [{kernel}]}}")
    assert words in only(before)
    leaf = re.search(r"add ({.*}) to a sum", only(before))[1]
    after = fit(table, f"kernel={{sum: [{kernel}, {leaf}]}}")
    assert not after["warnings"] and after["loo_rmse"] < before["loo_rmse"] / 2


def test_no_better_than_the_mean(fit):
    table = wave() | {"x1": np.random.default_rng(1).random(80)}
    assert "no better than the mean: check data.inputs" in only(fit(table, "data.inputs=[x1]"))
    assert fit(table, "data.inputs=[x0, x1]")["loo_rmse"] < 0.5 * table["y"].std()


def test_a_flattering_score(gpfit, fit):
    table = read("loo")
    result = fit(table)
    assert "gpfit cv --refit" in only(result)
    assert (
        result["loo_rmse"]
        < 0.8 * table["y"].std()
        < gpfit.json("cv", *arguments(table, plain(table)), "--refit")["rmse"]
    )


def test_one_lengthscale_over_unequal_spans(fit):
    table, kernel = read("strip"), "kernel={matern52: null, ard: false}"
    before = fit(table, kernel, "fit.starts=1")
    assert "not isotropic: x spans 4967 and y 248.7" in before["warnings"][0]
    for advice in "data.normalize=false", "kernel.ard=true":
        after = fit(table, kernel, advice)
        assert not after["warnings"] and after["loo_nlpd"] < before["loo_nlpd"] - 0.1
    assert not fit(wave(width=2), kernel)["warnings"]


def test_harmless_bounds(fit):
    table = wave(width=2, noise=0)
    result = fit(table | {"y": np.sin(6 * table["x0"])}, "kernel=matern52")
    values = {name: parameter["value"] for name, parameter in result["parameters"].items()}
    assert values["noise"] < 1.01e-6 and values["kernel.lengthscale[x1]"] > 0.99e6
    assert not result["warnings"]


def test_noise_at_its_floor_is_told_to_take_a_prior_only_if_it_has_none(fit):
    x = np.linspace(0, 1, 30)
    table = {"x": x, "y": tables.draw(np.random.default_rng(0), x[:, None], "matern32", 0.08)}
    assert "give noise a prior" in only(fit(table, "kernel=matern12"))
    assert not fit(table, "kernel=matern12", "priors=weak")["warnings"]
    assert not fit(table, "kernel=matern12", "noise.prior={half_cauchy: 1}")["warnings"]


def test_a_bound_that_holds_the_fit_back(fit):
    assert "widen its bounds" in only(fit(wave(), "noise={value: 0.6, bounds: [0.5, 1]}"))
    assert not fit(wave(), "noise={value: 0.6, bounds: [0.0001, 1]}")["warnings"]


def test_targets_of_two_values_and_counts(gpfit, fit):
    rng = np.random.default_rng(0)
    x = rng.random(200)
    warning = only(fit({"x": x, "y": (rng.random(200) < x).astype(int)}))
    assert "only two values" in warning and "leave" not in warning
    rows = gpfit.json("predict", "model.json", "table.csv")["predictions"]
    assert np.abs(np.array([row["y_mean"] for row in rows]) - x).mean() < 0.06
    counts = rng.poisson(0.2 + 4 * x**2)
    assert not [w for w in fit({"x": x, "y": counts})["warnings"] if "ties" in w or "outlier" in w]
    assert "ties" in fit({"x": x, "y": np.minimum(rng.poisson(20 + 20 * x), 30)})["warnings"][0]


def test_a_text_target(fit):
    table = wave()
    result = fit(table | {"y": np.where(table["y"] > 0, "up", "down")})
    assert result["inputs"] == ["x0"] and result["loo_rmse"] < 0.25


def test_data_labels_is_offered_only_for_inputs(gpfit, tmp_path):
    table = wave()
    for column, offered in ("y", False), ("x0", True):
        tables.write(tmp_path / "table.csv", table | {column: ["oops", *table[column][1:]]})
        assert ("data.labels" in gpfit("fit", *arguments(table, []), status=2).stderr) == offered


def test_the_examples_get_no_warning(gpfit, fit, root):
    for example in (
        ["configs/co2.yaml"],
        ["configs/small.yaml"],
        ["datasets/friedman-100.csv", "--target", "y"],
    ):
        warnings = gpfit.json("fit", root / example[0], *example[1:])["warnings"]
        assert not warnings
    x = np.random.default_rng(0).random((80, 3))
    table = tables.columns(x, np.sin(6 * x[:, 0]) + x[:, 1] * x[:, 2])
    assert not fit(table, "kernel={sum: [{rbf: x0}, {matern52: [x1, x2]}]}")["warnings"]
