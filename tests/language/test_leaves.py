"""Waves, change points, coregion, rotation and shared parameters, from the config to the fit."""

import re
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "fixtures"
BARE = {"standardize": False}


def own(fit, name):
    return fit["parameters"][name]["own_value"]


def density(covariance, y):
    return -(y @ np.linalg.solve(covariance, y) + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2


@pytest.fixture
def rows(project, random):
    columns = {
        "t": random.uniform(1900, 1950, 40),
        "u": random.uniform(-3, 9, 40),
        "g": np.resize(list("cab"), 40),
        "y": random.normal(size=40),
    }
    project.table(**columns)
    return columns


def textbook(name, rows):
    t, u = rows["t"], rows["u"]
    d, e = np.subtract.outer(t, t), np.subtract.outer(u, u)
    s, w, turn = 1 / (1 + np.exp(-(t - 1921) / 2.5)), 2 * np.pi / 7, np.radians(-25)
    loadings, code = np.array([[0.9, 0.1], [-0.4, 0.5], [0.2, -0.7]]), np.resize([0, 1, 2], 40)
    a, b = d / np.ptp(t), e / np.ptp(u)
    along, across = np.cos(turn) * a + np.sin(turn) * b, np.cos(turn) * b - np.sin(turn) * a
    return {
        "cosine": np.cos(2 * np.pi * (d / 7 + e / 3)),
        "oscillator": np.exp(-abs(d) / 11) * (np.cos(w * d) + np.sin(w * abs(d)) / (w * 11)),
        "after": np.outer(s, s),
        "before": np.outer(1 - s, 1 - s),
        "coregion": (loadings @ loadings.T + np.diag([0.1, 0.2, 0.3]))[np.ix_(code, code)],
        "matern12": np.exp(-np.hypot(along / 0.6, across / 0.2)),
    }[name]


LEAVES = [
    {"cosine": ["t", "u"], "period": [7, 3]},
    {"oscillator": "t", "period": 7, "decay": 11},
    {"after": "t", "at": 1921, "width": 2.5},
    {"before": "t", "at": 1921, "width": 2.5},
    {"coregion": "g", "rank": 2, "loadings": [0.9, 0.1, -0.4, 0.5, 0.2, -0.7], "own": [0.1, 0.2, 0.3]},
    {"matern12": ["t", "u"], "rotate": True, "angle": -25, "lengthscale": [0.6, 0.2]},
]


@pytest.mark.parametrize("leaf", LEAVES, ids=lambda leaf: next(iter(leaf)))
def test_a_leaf_is_its_formula_and_has_its_gradient(project, rows, leaf):
    def evaluate(node, **keys):
        return project.eval(BARE, kernel=node | {"scale": 1.5}, noise=0.3, mean=0, **keys)

    found = evaluate(leaf)
    expected = density(1.5 * textbook(next(iter(leaf)), rows) + 0.3 * np.eye(40), rows["y"])
    assert found["log_marginal_likelihood"] == pytest.approx(expected, rel=1e-10)
    blocks = evaluate(leaf, inference={"method": "vecchia", "block": 8, "neighbours": 40})
    assert blocks["log_marginal_likelihood"] == pytest.approx(expected, rel=1e-8)
    for key in leaf.keys() & {"period", "decay", "at", "width", "loadings", "own", "angle", "lengthscale"}:
        gradient = [item["gradient"] for name, item in found["parameters"].items() if f".{key}" in name]
        step = 1e-6 * np.arange(1, len(gradient) + 1)
        up, down = (
            evaluate(leaf | {key: (leaf[key] + sign * step).tolist()})["log_marginal_likelihood"]
            for sign in (1, -1)
        )
        assert (up - down) / 2 == pytest.approx(gradient @ step, rel=1e-5), key


@pytest.mark.parametrize("isa", [{}, {"GPFIT_ISA": "baseline"}], ids=["best", "baseline"])
@pytest.mark.parametrize("width", range(1, 15))
def test_leaves_of_every_width_have_their_gradient(project, random, width, isa):
    """The CPU takes squared distances several at a time. The product is one leaf, with a label amid them."""
    x, g, y = random.random((width, 37)), np.resize(list("abc"), 37), random.normal(size=37)
    names, lengths = [f"x{i}" for i in range(width)], random.uniform(0.5, 3, (3, width))
    project.table(**dict(zip(names, x, strict=True)), g=g, y=y)
    matern, first, last = ({"lengthscale": row.tolist(), "name": f"k{i}"} for i, row in enumerate(lengths))
    factors = [first | {"rbf": names}, {"hamming": "g", "lengthscale": 1}, last | {"rbf": names}]
    kernel = {"sum": [matern | {"matern32": names, "scale": 1}, {"product": factors, "scale": 1}]}
    found = project.gpfit.json("eval", project.config(BARE, kernel=kernel, noise=0.3, mean=0), env=isa)

    def expected(lengths):
        squares = ((x[:, :, None] - x[:, None]) / np.ptp(x, axis=1)[:, None, None]) ** 2
        q = np.tensordot(lengths**-2, squares, 1)
        s, product = np.sqrt(3 * q[0]), np.exp(-(q[1] + q[2]) / 2 - (g[:, None] != g))
        return density((1 + s) * np.exp(-s) + product + 0.3 * np.eye(37), y)

    assert found["log_marginal_likelihood"] == pytest.approx(expected(lengths), rel=1e-10)
    gradient = [item["gradient"] for name, item in found["parameters"].items() if re.match(r"k\d.len", name)]
    steps = 1e-5 * np.eye(lengths.size).reshape(-1, *lengths.shape)
    differences = [(expected(lengths + step) - expected(lengths - step)) / 2e-5 for step in steps]
    assert gradient == pytest.approx(differences, rel=1e-6, abs=1e-8)


def test_loadings_may_be_a_list_for_each_label(project, rows):
    nested = LEAVES[4] | {"loadings": {"value": [[0.9, 0.1], [-0.4, 0.5], [0.2, -0.7]]}}
    found = project.eval(kernel=nested)
    assert found == project.eval(kernel=LEAVES[4])
    assert found["parameters"]["kernel.loadings[a,1]"]["value"] == 0.5


def test_a_new_label_has_the_mean_variance(project, rows):
    project.fit(BARE, kernel=LEAVES[4] | {"scale": 2}, mean=0.25, fit={"max_iterations": 0})
    new = project.predict(g=["z"])
    assert (new["y_mean"], new["y_sd_latent"] ** 2) == pytest.approx((0.25, 2 * (0.92 + 0.61 + 0.83) / 3))


def test_a_shared_parameter_has_one_prior_and_the_summed_gradient(project, rows):
    given = {"value": [0.3, 0.5], "prior": {"gamma": [3, 6]}}

    def evaluate(lengthscale):
        terms = [
            {"rbf": ["t", "u"], "each": True, "lengthscale": lengthscale},
            {"name": "base", "matern32": ["t", "u"], "lengthscale": given},
        ]
        return project.eval(kernel={"sum": terms})

    shared, apart = evaluate({"same_as": "base"}), evaluate([0.3, 0.5])
    assert [shared[key] for key in ("log_marginal_likelihood", "log_prior")] == pytest.approx(
        [apart[key] for key in ("log_marginal_likelihood", "log_prior")]
    )
    assert apart["parameters"].keys() - shared["parameters"].keys() == {
        "kernel.0.lengthscale[t]",
        "kernel.1.lengthscale[u]",
    }
    total = sum(apart["parameters"][f"{node}.lengthscale[u]"]["gradient"] for node in ("kernel.1", "base"))
    assert shared["parameters"]["base.lengthscale[u]"]["gradient"] == pytest.approx(total)


def test_scales_and_weights_are_shared_through_a_chain(project, gpfit, rows):
    mix = {"mix": [{"rbf": "t"}, {"rbf": "u"}]}
    links = [{key: {"same_as": name} for key in ("scale", "weights")} for name in "bc"]
    fit = project.fit(kernel={"sum": [mix | links[0], mix | links[1] | {"name": "b"}, mix | {"name": "c"}]})
    assert [name for name in fit["parameters"] if "lengthscale" not in name] == [
        "c.scale",
        "c.weights[0]",
        "c.weights[1]",
        "noise",
        "mean",
    ]
    assert gpfit("report", "model.json", "-o", "-").stdout.count("<i>mix</i>") == 3


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ({"oscillator": None}, "oscillator takes one column, got 2"),
        ({"after": "t", "lengthscale": 1}, "after has no 'lengthscale'"),
        ({"rbf": "t", "rotate": True}, "two inputs, and this has 1"),
        ({"rbf": ["t", "u"], "rotate": True, "ard": False}, "rotate cannot be used with ard: false"),
        ({"rbf": ["t", "u"], "angle": 3}, "angle needs rotate: true"),
        ({"coregion": "g", "rank": 4}, "rank"),
        ({"coregion": "g", "own": [1, 2]}, "each of 3 labels"),
        ({"cosine": "t", "period": "24h"}, "'t' does not hold dates"),
        ({"cosine": "t", "period": "3 moons"}, "a time such as"),
        ({"name": "a", "rbf": "t", "lengthscale": {"same_as": "a"}}, "circle"),
        ({"name": "base", "rbf": "t", "lengthscale": {"same_as": "bass"}}, "the nearest is 'base'"),
        ({"rbf": "t", "lengthscale": {"same_as": "a", "fixed": True}}, "same_as stands alone"),
        ({"sum": [{"name": "a", "rbf": "t"}, {"cosine": "t", "period": {"same_as": "a"}}]}, "has no period"),
        (
            {"sum": [{"name": "a", "rbf": "t"}, {"rbf": None, "lengthscale": {"same_as": "a"}}]},
            "with ard: false",
        ),
    ],
)
def test_refusals(project, rows, kernel, message):
    assert re.search(r"model.yaml:1:\d+: .*" + re.escape(message), project.refusal(kernel=kernel))


def test_times_and_dates_are_years(project, gpfit, random):
    days = np.datetime64("2024-01-01") + np.arange(120)
    project.table(day=days.astype(str), y=3 * (np.arange(120) > 59.5) + random.normal(0, 0.3, 120))
    at = 1970 + (np.datetime64("2024-02-20") - np.datetime64("1970")).astype(int) / 365.2425

    def evaluate(period, position, width):
        return project.eval(
            kernel={
                "sum": [
                    {"periodic": "day", "period": period},
                    {"after": "day", "at": position, "width": width},
                ]
            }
        )

    in_years = evaluate(7 / 365.2425, at, 1.5 / 365.2425)["log_marginal_likelihood"]
    assert evaluate("7d", "2024-02-20", "36h")["log_marginal_likelihood"] == pytest.approx(in_years)
    config = project.config(kernel={"after": "day", "at": {"bounds": ["2024-02-01", "2024-04-01"]}})
    assert re.search(r"kernel.at .* 2024-02-29  \(se ", gpfit("fit", config).stdout)


def test_sunspots_oscillate_as_in_celerite2(project, root):
    fit = project.fit({"file": root / "datasets/sunspots.csv", "target": "spots"}, kernel="oscillator")
    found = fit["own_log_marginal_likelihood"], own(fit, "kernel.period[year]"), own(fit, "kernel.decay")
    assert found == pytest.approx((-1220.24, 10.66, 6.33), abs=0.005)


@pytest.mark.parametrize("others", [[], [{"matern32": "year"}]])
def test_the_nile_breaks_in_1898(project, root, others):
    data = {"file": root / "datasets/nile.csv", "target": "flow"}
    assert 1897 < own(project.fit(data, kernel={"sum": [{"after": "year"}, *others]}), "kernel.0.at") < 1900


def test_find_kernel_finds_the_break(gpfit, root):
    found = gpfit.json("find-kernel", root / "datasets/nile.csv", "--target", "flow")
    assert found["formula"] == "after(year)" and "1898" in found["terms"][0]["description"]


def test_a_step_under_a_trend_and_a_change_of_roughness_are_found(project, random):
    x = np.sort(random.uniform(0, 100, 150))
    project.table(x=x, y=np.sin(x / 12) * 4 + 1.5 * (x > 81) + random.normal(0, 0.2, 150))
    assert own(project.fit(kernel={"sum": [{"rbf": "x"}, {"after": "x"}]}), "kernel.1.at") == pytest.approx(
        81, abs=2
    )
    project.table(x=x, y=np.where(x < 35, np.sin(x / 9), np.sin(x)) + random.normal(0, 0.05, 150))
    switch = {"after": "x", "at": {"same_as": "end"}, "width": {"same_as": "end"}}

    def log_posterior(end, slow, quick):
        terms = [[{"name": "end", "before": "x"} | end, {"rbf": "x"} | slow], [switch, {"rbf": "x"} | quick]]
        return project.fit(kernel={"sum": [{"product": term} for term in terms]})["log_posterior"]

    told = log_posterior({"at": 35, "width": 0.1}, {"lengthscale": 0.2}, {"lengthscale": 0.02})
    assert log_posterior({}, {}, {}) > told - 0.5


def test_a_spectral_mixture_finds_its_frequencies(project, random):
    x = random.uniform(0, 60, 220)
    project.table(
        x=x,
        y=np.sin(2 * np.pi * x / 9)
        + 0.5 * np.cos(2 * np.pi * x / 1.3)
        + 0.3 * np.sin(2 * np.pi * x / 3.4)
        + random.normal(0, 0.1, 220),
    )
    fit = project.fit(kernel={"sum": [{"product": ["rbf", "cosine"]}] * 3})
    assert sorted(own(fit, f"kernel.{i}.1.period[x]") for i in range(3)) == pytest.approx(
        [1.3, 3.4, 9], rel=0.01
    )


def test_a_diagonal_grain_is_found(project):
    fit = project.fit({"file": FIXTURES / "rotated.csv"}, kernel={"matern52": ["a", "b"], "rotate": True})
    found = project.predict(FIXTURES / "rotated.truth.csv")
    assert np.sqrt(np.mean((found["y_mean"] - found["truth"]) ** 2)) <= 0.2
    assert fit["parameters"]["kernel.angle"]["value"] % 90 == pytest.approx(45, abs=3)


def test_the_recipe_for_fidelities(project, gpfit, root):
    recipe = re.search(r"forrester.yaml <<'END'\n(.*?)END", (root / "docs/recipes.md").read_text(), re.S)[1]
    (gpfit.folder / "model.yaml").write_text(recipe.replace("datasets", str(root / "datasets")))
    gpfit("fit", "model.yaml", "-o", "model.json")
    found = project.predict(root / "datasets/forrester.truth.csv")
    assert np.sqrt(np.mean((found["y_mean"] - found["truth"]) ** 2)) <= 0.2


def test_explain_and_the_report_show_every_leaf(project, gpfit, rows):
    project.fit(kernel={"sum": LEAVES}, fit={"max_iterations": 0})
    text = gpfit("explain", "model.yaml").stdout
    for part in [
        "oscillator(t; ",
        "step(t; ",
        "loading(g; ",
        "projected(u, t; ",
        "-sin(kernel.5.angle degrees)",
    ]:
        assert part in text
    page = re.sub("<[^>]*>", "", gpfit("report", "model.json", "-o", "-").stdout)
    for part in ["decay 11", "at 1921", "width 2.5", "angle -25 degrees", "loadings[b,1] -0.7", "u period 3"]:
        assert part in page


@pytest.mark.parametrize(
    "keys",
    [
        {"kernel": {"product": [{"rbf": "x"}, {"coregion": "k", "loadings": [1, -3], "own": 0.01}]}},
        {
            "kernel": {"rbf": "x"},
            "mean": {"by": "k", "value": [-1, 2]},
            "noise": {"by": "k", "value": [1, 9]},
        },
    ],
)
def test_a_list_keeps_its_labels_in_every_fold(project, gpfit, random, keys):
    """With nothing fitted and no transforms, a refit changes nothing, though a fold may start at label b."""
    x = np.linspace(0, 3, 12)
    project.table(x=x, k=np.resize(["a", "b"], 12), y=np.sin(x) * np.resize([1, -3], 12))
    given = {
        "noise": 0.1,
        "mean": 0,
        "defaults": {"scale": 1, "lengthscale": 1},
        "fit": {"max_iterations": 0},
    }
    config = project.config({"normalize": False, "standardize": False}, **given | keys)
    for folds in ("--folds", 12), ("--group", "k"):
        kept, refitted = (gpfit.json("cv", config, *folds, *refit)["nlpd"] for refit in ([], ["--refit"]))
        assert refitted == pytest.approx(kept)


def test_a_wave_across_two_inputs_is_found(project, random):
    u, v = random.uniform(0, 10, (2, 100))
    project.table(u=u, v=v, y=np.cos(2 * np.pi * (u / 1.3 + v / 2.1)) + random.normal(0, 0.1, 100))
    found = project.fit(kernel={"cosine": ["u", "v"]}, fit={"starts": 1})["parameters"]
    assert [found[f"kernel.period[{name}]"]["value"] for name in "uv"] == pytest.approx([1.3, 2.1], rel=0.02)


def test_a_change_point_beyond_the_rows_is_a_warning(project, random):
    x = np.linspace(1, 10, 30)
    project.table(x=x, y=(x > 5) + random.normal(0, 0.1, 30))
    kernel = {"sum": [{"after": "x", "at": {"value": 5, "fixed": True}}, "matern32"]}
    assert "but the logarithm of x runs from 0 to" in " ".join(
        project.fit({"log": "x"}, kernel=kernel)["warnings"]
    )
    assert "switches at" not in " ".join(project.fit(kernel=kernel)["warnings"])
