"""`inference: vecchia` through the command, on tables small enough for exact inference to judge it."""

import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "fixtures"
AT_START = {"max_iterations": 0, "starts": 1}


@pytest.fixture
def write(tmp_path):
    def table(name, **columns):
        lines = [",".join(columns), *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True))]
        (tmp_path / f"{name}.csv").write_text("\n".join(lines) + "\n")

    return table


@pytest.fixture
def config(tmp_path):
    def made(name="rows", **settings):
        settings = {"data": {"file": f"{name}.csv", "target": "y"}, "inference": "vecchia"} | settings
        (tmp_path / "model.yaml").write_text(json.dumps(settings))
        return "model.yaml"

    return made


def field(rows, seed=0):
    draw = np.random.default_rng(seed)
    a, b = draw.random((2, rows)).round(5)
    return {"a": a, "b": b, "y": (np.sin(9 * a) * np.cos(7 * b) + draw.normal(0, 0.1, rows)).round(5)}


def column(output, name):
    return np.array([row[name] for row in output["predictions"]])


def values(output):
    return np.array([item["value"] for item in output["parameters"].values()])


def test_a_fit_is_close_to_the_exact_one(gpfit, write, config):
    write("rows", **field(1200))
    write("new", **field(50, seed=1))
    got = gpfit.json("fit", config(), "-o", "near.json")
    exact = gpfit.json("fit", config(inference="auto"), "-o", "exact.json")
    assert exact["inference"] == {"method": "exact", "solver": "dense"}
    assert got["inference"]["method"] == "vecchia" and not got["warnings"]
    assert got["log_marginal_likelihood"] == pytest.approx(exact["log_marginal_likelihood"], abs=0.02 * 1200)
    near, truth = (gpfit.json("predict", model, "new.csv") for model in ("near.json", "exact.json"))
    assert np.all(np.abs(column(near, "y_mean") - column(truth, "y_mean")) < column(truth, "y_sd_latent"))
    assert column(near, "y_sd") == pytest.approx(column(truth, "y_sd"), rel=0.03)


@pytest.mark.parametrize(
    "inputs, kernel, noise", [(8, "matern52", 0.001), (6, "additive", 0.05), (2, "rbf", 0.01)]
)
def test_the_estimated_loss_is_near_the_true_one(gpfit, write, config, inputs, kernel, noise):
    """The target is drawn from the model, so the gap in likelihood is the divergence, but for chance."""
    draw, rows, length = (
        np.random.default_rng(inputs),
        1500,
        {"matern52": 1.0, "additive": 0.1, "rbf": 0.05}[kernel],
    )
    x, names = draw.random((rows, inputs)), [f"x{i}" for i in range(inputs)]
    squares = ((x[:, None] - x) / length) ** 2
    r = np.sqrt(5 * squares.sum(2))
    matrix = {"matern52": (1 + r + r**2 / 3) * np.exp(-r), "rbf": np.exp(-(r**2) / 10)}.get(
        kernel, np.exp(-squares / 2).sum(2)
    )
    y = np.linalg.cholesky(matrix + noise * np.eye(rows)) @ draw.normal(size=rows)
    write("rows", **dict(zip(names, x.T, strict=True)), y=y)
    own = {"lengthscale": length, "scale": 1}
    settings = {
        "data": {"file": "rows.csv", "target": "y", "normalize": False, "standardize": False},
        "kernel": {"sum": [{"rbf": name} | own for name in names]}
        if kernel == "additive"
        else {kernel: names} | own,
        "noise": noise,
        "fit": AT_START,
    }
    got = gpfit.json("fit", config(**settings, inference={"method": "vecchia", "block": 8, "neighbours": 16}))
    exact = gpfit.json("eval", config(**settings, inference="exact"))
    lost = (exact["log_marginal_likelihood"] - got["log_marginal_likelihood"]) / rows
    assert 0.7 * lost - 0.01 < got["inference"]["estimated_loss"] < 1.3 * lost + 0.01
    assert any("raise inference.neighbours" in text for text in got["warnings"]) == (lost > 0.05)
    grown = gpfit.json("eval", config(**settings))["inference"]
    assert grown["estimated_loss"] < max(0.02, lost / 2)


def test_neither_threads_nor_the_order_of_rows_matter(gpfit, write, config):
    rows = field(900)
    rows["a"] = rows["a"].round(1)  # many ties
    rows["kind"] = np.array(list("pqr"))[np.arange(900) % 3]
    write("rows", **rows)
    write("sorted", **{name: cells[np.argsort(-rows["b"])] for name, cells in rows.items()})
    one, two = (gpfit.json("fit", config(), "--threads", threads) for threads in (1, 3))
    assert list(values(one)) == list(values(two))
    first, second = (gpfit.json("eval", config(name)) for name in ("rows", "sorted"))
    assert first["log_marginal_likelihood"] == pytest.approx(second["log_marginal_likelihood"], rel=1e-10)
    other = gpfit.json("eval", config(fit={"seed": 5}))
    assert other["log_marginal_likelihood"] != pytest.approx(first["log_marginal_likelihood"], rel=1e-10)


@pytest.mark.parametrize("leaf", ["periodic", "hamming"])
def test_periods_and_labels_count_in_what_is_near(gpfit, write, config, leaf):
    """The rows that matter are a period away, or share a label; by `t` alone the nearest are useless."""
    draw, rows = np.random.default_rng(0), 1200
    t, kind = draw.uniform(0, 300, rows), draw.integers(60, size=rows)
    f = np.sin(8 * np.pi * t) if leaf == "periodic" else draw.normal(size=60)[kind]
    write("rows", t=t, kind=[f"k{k}" for k in kind], y=f + draw.normal(0, 0.1, rows))
    node = (
        {"periodic": "t", "period": 1, "lengthscale": 0.2}
        if leaf == "periodic"
        else {leaf: "kind", "lengthscale": 0.05}
    )
    settings = {"kernel": {"product": [{"rbf": "t", "lengthscale": 5}, node]}, "noise": 0.01}
    got = gpfit.json(
        "eval", config(**settings, inference={"method": "vecchia", "block": 8, "neighbours": 24})
    )
    exact = gpfit.json("eval", config(**settings, inference="exact"))
    assert (exact["log_marginal_likelihood"] - got["log_marginal_likelihood"]) / rows < 0.1


def test_a_balanced_panel_keeps_its_labels_apart(gpfit, write, config):
    draw = np.random.default_rng(0)
    kind, t = np.divmod(np.arange(1500), 5)
    write(
        "rows", t=t, kind=[f"k{k}" for k in kind], y=draw.normal(size=300)[kind] + draw.normal(0, 0.1, 1500)
    )
    settings = {
        "kernel": {"product": [{"rbf": "t", "lengthscale": 3}, {"hamming": "kind", "lengthscale": 0.05}]},
        "noise": 0.01,
    }
    got = gpfit.json("eval", config(**settings, inference={"method": "vecchia", "neighbours": 48}))
    exact = gpfit.json("eval", config(**settings, inference="exact"))
    assert (exact["log_marginal_likelihood"] - got["log_marginal_likelihood"]) / 1500 < 0.1


def test_a_small_effect_of_many_labels_is_found(gpfit, write, config):
    draw = np.random.default_rng(0)
    x, kind = draw.random(2200), draw.integers(250, size=2200)
    f, labels = np.sin(20 * x) + draw.normal(0, 0.15, 250)[kind], np.array([f"k{k}" for k in kind])
    write("rows", x=x[:2000], kind=labels[:2000], y=f[:2000] + draw.normal(0, 0.1, 2000))
    write("new", x=x[2000:], kind=labels[2000:])
    terms = [{"rbf": "x", "lengthscale": 0.1}, {"hamming": "kind", "lengthscale": 0.05, "scale": 0.04}]
    settings = {"kernel": {"sum": terms}, "noise": 0.02, "fit": AT_START}
    fits, errors = [], []
    for inference in {"method": "vecchia", "neighbours": 48}, "exact":
        fits.append(gpfit.json("fit", config(**settings, inference=inference), "-o", "model.json"))
        errors.append(np.std(column(gpfit.json("predict", "model.json", "new.csv"), "y_mean") - f[2000:]))
    lost = (fits[1]["log_marginal_likelihood"] - fits[0]["log_marginal_likelihood"]) / 2000
    assert errors[0] < 1.1 * errors[1]
    assert fits[0]["inference"]["estimated_loss"] == pytest.approx(lost, rel=0.4)


def test_small_folds_and_samples_agree_with_exact_inference(gpfit, write, config):
    write("rows", **field(3000), fold=np.arange(3000) // 20)
    write("new", **field(300, seed=1))
    settings = {"data": {"file": "rows.csv", "target": "y", "group": "fold"}, "fit": AT_START, "noise": 0.04}
    exact = gpfit.json("cv", config(**settings, inference="exact"))
    assert gpfit.json("cv", config(**settings))["rmse"] == pytest.approx(exact["rmse"], rel=0.01)
    gpfit("fit", "model.yaml", "-o", "model.json")
    got = gpfit.json("predict", "model.json", "new.csv", "--samples", 400)
    draws = np.array([column(got, f"y_sample_{i + 1}") for i in range(400)])
    assert np.mean(draws.std(0) / column(got, "y_sd_latent")) == pytest.approx(1, abs=0.03)


def test_inducing_points_carry_a_trend_into_a_forecast(gpfit, write, config):
    t = np.linspace(0, 1, 2000)
    write("rows", t=t, y=np.sin(4 * t) + np.random.default_rng(0).normal(0, 0.5, len(t)))
    write("new", t=[0.5, 1.1, 1.2])
    settings = {"kernel": {"rbf": "t", "lengthscale": 0.5}, "noise": 0.4, "fit": AT_START}
    assert gpfit.json("fit", config(**settings), "-o", "near.json")["inference"]["inducing"] > 0
    gpfit("fit", config(**settings, inference="exact"), "-o", "exact.json")
    near, exact = (gpfit.json("predict", model, "new.csv") for model in ("near.json", "exact.json"))
    assert column(near, "y_mean") == pytest.approx(column(exact, "y_mean"), abs=0.01)
    assert column(near, "y_sd_latent") == pytest.approx(column(exact, "y_sd_latent"), rel=0.05)


def test_a_trend_does_not_hide_a_wrong_period(gpfit, write, config):
    t = np.linspace(0, 30, 12000) * 0.925
    y = (
        0.1 * t
        + 0.002 * t**2
        + np.sin(2 * np.pi * t / 0.925)
        + np.random.default_rng(0).normal(0, 0.5, len(t))
    )
    write("rows", t=t, y=y)
    fit = gpfit.json("fit", config(kernel={"sum": [{"rbf": "t"}, {"periodic": "t"}]}))
    assert fit["parameters"]["kernel.1.period[t]"]["own_value"] == pytest.approx(0.925, rel=4e-4)


def test_a_fading_cycle_has_the_exact_period(gpfit, write, config):
    draw, t, state, y = np.random.default_rng(0), np.arange(1500) / 50, 0j, []
    for shock in draw.normal(size=(1500, 2)) @ [0.1, 0.1j]:
        state = state * np.exp((2j * np.pi - 1) / 150) + shock
        y.append(state.real + draw.normal(0, 0.1))
    write("rows", t=t, y=y)
    kernel = {"product": [{"matern12": "t"}, {"name": "spin", "cosine": "t", "period": 3}]}
    fits = [
        gpfit.json("fit", config(kernel=kernel, inference=kind, fit={"starts": 1}))
        for kind in ("vecchia", "exact")
    ]
    near, exact = (fit["parameters"]["spin.period[t]"]["own_value"] for fit in fits)
    assert near == pytest.approx(exact, rel=0.02)


def test_a_map_has_no_steps_and_no_point_depends_on_another(gpfit, write, config):
    """Across a hole, where the nearest rows change most, a step would outweigh the steepest slope."""
    rows = field(1500)
    kept = np.hypot(rows["a"] - 0.5, rows["b"] - 0.5) > 0.2
    write("rows", **{name: cells[kept] for name, cells in rows.items()})
    line = np.linspace(0.25, 0.75, 2000)
    write("new", a=line, b=0.2 + 0.6 * line)
    write("few", a=line[::400], b=0.2 + 0.6 * line[::400])
    settings = {"kernel": {"matern32": None, "lengthscale": 0.3}, "noise": 0.04, "fit": AT_START}
    sizes = {"method": "vecchia", "prediction_neighbours": 100, "inducing": 0}
    gpfit("fit", config(**settings, inference=sizes), "-o", "model.json")
    mean, few = (
        column(gpfit.json("predict", "model.json", name), "y_mean") for name in ("new.csv", "few.csv")
    )
    assert list(few) == list(mean[::400])
    assert np.abs(np.diff(mean, 2)).max() < np.abs(np.diff(mean)).max()


def test_the_other_commands(gpfit, write, config, tmp_path):
    rows = field(9000)
    rows["y"][4000] += 3
    write("rows", **rows, idle=np.random.default_rng(1).random(9000).round(3))
    fit = gpfit.json("fit", config(), "-o", "model.json")
    assert [text for text in fit["warnings"] if "an outlier at line 4002" in text]
    for options in [], ["--folds", 2]:
        scores = gpfit.json("cv", "model.yaml", *options)
        assert 0.1 < scores["rmse"] < 0.112 and 0.94 < scores["coverage95"] < 0.97
    shares = {name: item["total"] for name, item in gpfit.json("importance", "model.json")["inputs"].items()}
    assert shares["idle"] < 0.01 and shares["a"] > 0.5
    gpfit("report", "model.json", "-o", "page.html")
    assert "vecchia" in (tmp_path / "page.html").read_text()


def test_ctrl_c_stops_a_fit(gpfit, write, config, tmp_path):
    write("rows", **field(40000))
    slow = config(inference={"method": "vecchia", "block": 8, "neighbours": 400})
    with subprocess.Popen(
        [gpfit.path, "fit", slow], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        assert "gpfit: fit:" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=120) == 130


def test_format_2_still_predicts_the_same(gpfit, write):
    """Its 12 rows are all neighbours, so the values are those of the same config with `inference: exact`."""
    assert json.loads((FIXTURES / "version-2.json").read_text())["version"] == 2
    write("new", day=["2024-03-02"], kind=["'q"], x=[0.3])
    got = gpfit.json("predict", FIXTURES / "version-2.json", "new.csv")["predictions"][0]
    assert (got["y_mean"], got["y_sd"]) == pytest.approx((2.3275121158, 0.387221383168), rel=1e-8)


@pytest.mark.parametrize(
    "inference, words",
    [
        ("vechia", "vecchia"),
        ({"block": 0}, "inference.block"),
        ({"neighbors": 3}, "did you mean 'neighbours'"),
        ({"method": "exact", "inducing": 3}, "no meaning"),
    ],
)
def test_bad_settings_are_named(gpfit, write, config, inference, words):
    write("rows", **field(10))
    message = gpfit("eval", config(inference=inference), status=2).stderr
    assert words in message and "model.yaml:1:" in message
