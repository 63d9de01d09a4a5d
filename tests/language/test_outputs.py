"""A list in data.target."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

LIST = {"target": ["Na", "b"]}
LOADINGS, OWN, NOISE, MEAN = (
    np.array([0.9, -0.7]),
    np.array([0.1, 0.2]),
    np.array([0.05, 0.1]),
    np.array([0.1, -0.2]),
)
GIVEN = {
    "kernel": {
        "scale": 1.3,
        "product": [
            {"rbf": "x", "lengthscale": 0.2},
            {"coregion": "output", "loadings": LOADINGS.tolist(), "own": OWN.tolist()},
        ],
    },
    "noise": NOISE.tolist(),
    "mean": MEAN.tolist(),
    "fit": {"max_iterations": 0},
}
MATRIX = 1.3 * (np.outer(LOADINGS, LOADINGS) + np.diag(OWN))


def cells(values):
    return ["" if np.isnan(value) else value for value in values]


class Stacked:
    """The model of GIVEN, by hand. The second target is in logarithms."""

    def __init__(self, x, y):
        self.own, self.least, self.span = y, x.min(), np.ptp(x)
        logs = np.c_[y[:, 0], np.log(y[:, 1])]
        self.centre, self.spread = np.nanmean(logs, 0), np.nanstd(logs, 0, ddof=1)
        self.rows, self.outputs = np.nonzero(~np.isnan(y))
        self.x = x[self.rows]
        self.residual = ((logs - self.centre) / self.spread - MEAN)[self.rows, self.outputs]
        self.covariance = self.kernel(self.x, self.outputs) + np.diag(NOISE[self.outputs])

    def kernel(self, x, outputs):
        return MATRIX[np.ix_(outputs, self.outputs)] * np.exp(
            -((np.subtract.outer(x, self.x) / self.span / 0.2) ** 2) / 2
        )

    def mean(self, x, output, kept=...):
        cross = self.kernel(x, np.full(len(x), output))[:, kept]
        weights = np.linalg.solve(self.covariance[kept][:, kept], cross.T)
        mean = self.centre[output] + self.spread[output] * (MEAN[output] + self.residual[kept] @ weights)
        variance = self.spread[output] ** 2 * (
            MATRIX[output, output] + NOISE[output] - (cross.T * weights).sum(0)
        )
        return np.exp(mean + variance / 2) if output else mean


@pytest.fixture
def stacked(project, random):
    x = random.uniform(2, 9, 30)
    y = np.c_[50 + 9 * np.sin(x), np.exp(-np.sin(x))] * random.lognormal(0, 0.02, (30, 2))
    y[[0, 4, 5, 11], 0] = y[[7, 20], 1] = np.nan
    project.table(x=x, Na=cells(y[:, 0]), b=cells(y[:, 1]))
    model = Stacked(x, y)
    model.fit = project.fit(LIST | {"transform": {"b": "log"}}, **GIVEN)
    return model


def test_the_likelihood_and_predictions_are_those_of_the_stacked_table(project, stacked):
    expected = -(stacked.residual @ np.linalg.solve(stacked.covariance, stacked.residual)) / 2
    expected -= np.linalg.slogdet(2 * np.pi * stacked.covariance)[1] / 2
    jacobian = np.log(stacked.spread)[stacked.outputs].sum() + np.nansum(np.log(stacked.own[:, 1]))
    fit = stacked.fit
    assert (fit["rows"], fit["outputs"]["Na"]["rows"]) == (54, 26)
    assert (fit["log_marginal_likelihood"], fit["own_log_marginal_likelihood"]) == pytest.approx(
        (expected, expected - jacobian)
    )
    assert fit["correlations"]["Na"]["b"] == pytest.approx(
        MATRIX[0, 1] / np.sqrt(MATRIX[0, 0] * MATRIX[1, 1])
    )
    assert fit["parameters"]["noise[b]"]["own_value"] == pytest.approx(NOISE[1] * stacked.spread[1] ** 2)
    x = np.array([2.5, 7, 30])
    found = project.predict(None, "--components", x=x)
    assert np.c_[found["Na_mean"], found["b_mean"]] == pytest.approx(
        np.c_[stacked.mean(x, 0), stacked.mean(x, 1)]
    )
    assert found["Na_offset"] + found["Na_kernel_mean"] == pytest.approx(found["Na_mean"])


def test_samples_are_joint_over_the_outputs(project, gpfit, stacked):
    (row,) = gpfit.json("predict", "model.json", project.table("new.csv", x=[30]), "--samples", 800)[
        "predictions"
    ]
    a, b = ([row[f"{name}_sample_{i + 1}"] for i in range(800)] for name in LIST["target"])
    assert np.corrcoef(a, np.log(b))[0, 1] == pytest.approx(stacked.fit["correlations"]["Na"]["b"], abs=0.05)


def test_cv_holds_out_whole_rows_and_scores_each_output(gpfit, stacked):
    found = gpfit.json("cv", "model.yaml", "-o", "held.csv")
    assert found["folds"] == 30 and "x,Na,b,(output),output_fold" in (gpfit.folder / "held.csv").read_text()
    for output, name in enumerate(LIST["target"]):
        misses = [
            stacked.mean(stacked.x[[i]], output, stacked.rows != row) - stacked.own[row, output]
            for i, row in enumerate(stacked.rows)
            if stacked.outputs[i] == output
        ]
        assert found["outputs"][name]["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(misses))))
    assert gpfit.json("cv", "model.yaml", "--folds", 5, "--refit")["outputs"]["b"]["rmse"] < 0.2
    assert gpfit("cv", "model.yaml", "--forward", "x").stdout.count("RMSE") == 2


def test_each_output_has_its_importance_and_its_part_of_the_report(project, gpfit, random):
    u, v = random.random((2, 40))
    project.table(u=u, v=v, Na=np.sin(4 * u), b=np.exp(v))
    project.fit(LIST | {"transform": ["none", "log"]})
    found = gpfit.json("importance", "model.json")["outputs"]
    assert found["Na"]["inputs"]["u"]["total"] > 0.98 and found["b"]["inputs"]["v"]["total"] > 0.98
    assert (found["Na"]["scale"], found["b"]["scale"]) == ("own", "log")
    page = gpfit("report", "model.json", "-o", "-").stdout
    assert page.count("<h2>Maps") == 2 and "How the targets go together" in page
    assert page.count("<dt>Log marginal likelihood") == 1
    assert "the predicted logarithm of b" in page and "the predicted Na" in page


@pytest.mark.parametrize("sign", [1, -1])
def test_jura(project, root, sign):
    table = np.genfromtxt(root / "datasets/jura.csv", delimiter=",", names=True)
    project.table(
        Xloc=table["Xloc"],
        Yloc=table["Yloc"],
        Cd=cells(table["Cd"]),
        Ni=sign * table["Ni"],
        Zn=sign * table["Zn"],
    )
    fit = project.fit({"target": ["Cd", "Ni", "Zn"]})
    found = project.predict(root / "datasets/jura-test.csv")
    assert np.mean(abs(found["Cd_mean"] - found["Cd"])) <= 0.47
    assert sign * fit["correlations"]["Cd"]["Zn"] > 0.6


def test_an_outlier_is_named_by_its_output_and_line(project, random):
    x = np.linspace(0, 6, 60)
    b = 1000 * np.cos(x) + random.normal(0, 30, 60)
    b[25] += 600
    project.table(x=x, Na=np.sin(x) + random.normal(0, 0.03, 60), b=b)
    (warning,) = project.fit(LIST)["warnings"]
    assert warning.startswith("target b has an outlier at line 27 ")
    assert "does not read output" in " ".join(project.fit(LIST, kernel="rbf")["warnings"])


def test_a_target_may_be_called_output_or_be_a_feature(project, gpfit, stacked):
    text = (gpfit.folder / "data.csv").read_text()
    (gpfit.folder / "data.csv").write_text(text.replace("Na", "output"))
    fit = project.fit({"target": ["output", "root"]}, features={"root": {"sqrt": "b"}})
    assert fit["correlations"]["output"]["root"] < -0.9
    assert "no input or feature may have that name" in project.refusal(
        {"target": ["x", "b"], "inputs": None, "empty_inputs": "drop"}
    )
    assert (
        project.eval({"target": ["x", "b"], "ignore": "output", "inputs": ["t"]}, features={"t": {"abs": 3}})[
            "rows"
        ]
        == 58
    )


def test_find_kernel_relates_the_outputs(gpfit, project, stacked):
    found = gpfit.json("find-kernel", project.config(LIST), "--fits", 25, "-o", "found.yaml")
    fit = gpfit.json("fit", "found.yaml")
    assert fit["correlations"]["Na"]["b"] < -0.8
    for likelihood in found, gpfit.json("eval", "found.yaml"):  # both are at the fitted values
        assert likelihood["log_marginal_likelihood"] == pytest.approx(fit["log_marginal_likelihood"], abs=1)


@pytest.mark.parametrize(("leaf", "name", "truth"), [("cosine", "period[x]", 7.3), ("after", "at", 71)])
def test_opposite_outputs_do_not_cancel_in_a_first_guess(project, random, leaf, name, truth):
    x = np.linspace(0, 100, 80)
    signal = np.sin(2 * np.pi * x / truth) if leaf == "cosine" else 1.0 * (x > truth)
    project.table(x=x, Na=signal + random.normal(0, 0.2, 80), b=-signal + random.normal(0, 0.2, 80))
    start = project.eval(LIST, kernel={"product": [{leaf: "x"}, {"coregion": "output"}]})["parameters"]
    assert start[f"kernel.0.{name}"]["value"] == pytest.approx(truth, rel=0.02)


def test_the_start_does_not_depend_on_standardizing(project, stacked):
    plain, standardized = (project.eval(LIST | {"standardize": flag}) for flag in (False, True))
    assert plain["own_log_marginal_likelihood"] == pytest.approx(standardized["own_log_marginal_likelihood"])


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        ({"target": ["b", "b"]}, {}, "'b' is listed twice in data.target"),
        ({"transform": ["log"]}, {}, "one word for each of 2 targets"),
        ({"transform": {"c": "log"}}, {}, "unknown key 'c'"),
        ({"noise_sd": ["x"]}, {}, "data.noise_sd needs one column, or one for each of 2 targets"),
        (
            {},
            {"likelihood": "categorical"},
            "likelihood: categorical cannot be used with a list in data.target",
        ),
        ({"where": {"(output)": "b"}}, {}, "for the kernel alone"),
        ({"where": {"output": "b"}}, {}, "for the kernel alone"),
        ({}, {"features": {"f": {"equals": ["(output)", "b"]}}}, "for the kernel alone"),
        ({"where": {"Na": ""}}, {}, "no row can be used to model 'Na'"),
    ],
)
def test_refusals(project, stacked, data, keys, message):
    assert message in project.refusal(LIST | data, **keys)


def test_the_stored_model_still_predicts_the_same(project):
    path = Path(__file__).parent / "fixtures/version-2.json"
    assert json.loads(path.read_text())["version"] == 2
    found = project.predict(model=path, lat=[-20], lon=[179.5], t=[4])
    assert (found["a_mean"], found["b_mean"], found["b_sd"]) == pytest.approx(
        (-2.637065104702, 1.442236145020, 0.366758010594)
    )


def test_another_program_can_predict_from_the_file(project, root, random):
    recipe = {}
    exec(re.search(r"```python\n(.*?)```", (root / "docs/model-file.md").read_text(), re.S)[1], recipe)
    rate, kind = 10 ** random.uniform(-3, 0, 40), np.resize(["p", "q", "r"], 40)
    days = np.datetime64("2020-01-01") + random.integers(0, 900, 40)
    project.table(
        rate=rate,
        day=days.astype(str),
        kind=kind,
        y=(2 + np.sin(np.log(rate)) + (kind == "q")) * random.lognormal(0, 0.05, 40),
    )
    project.fit({"log": "rate", "transform": "log"}, kernel={"product": ["matern52", "hamming"]})
    new = {"rate": [0.02, 3], "kind": ["q", "new"]}
    expected = project.predict(day=["2021-01-01"] * 2, **new)["y_mean"]
    assert recipe["predict"](
        project.gpfit.folder / "model.json", new | {"day": [1970 + 18628 / 365.2425] * 2}
    ) == pytest.approx(expected)


def test_outputs_of_unlike_sizes_raise_no_false_outlier(project):
    random = np.random.default_rng(1)
    x, z, g = np.sort(random.uniform(0, 10, 80)), random.uniform(0, 5, 80), random.choice(list("pqr"), 80)
    a, b = np.sin(x) + random.normal(0, 0.05, 80), 1000 - 300 * np.sin(x) + random.normal(0, 10, 80)
    c = np.cos(z) + random.normal(0, 0.05, 80)
    a[50:] = b[random.random(80) < 0.2] = np.nan
    project.table(x=x, z=z, g=g, a=cells(a), b=cells(b), c=c)
    fit = project.fit({"target": ["a", "b", "c"], "standardize": False, "normalize": False})
    assert "outlier" not in " ".join(fit["warnings"])
