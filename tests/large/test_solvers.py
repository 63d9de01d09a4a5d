"""Which solver a table gets, and that the commands answer under each as they do under the dense one."""

import json

import numpy as np
import pytest

AT_START = {"max_iterations": 0, "starts": 1}
SEASONS = {"sum": ["linear", "matern32", {"product": [{"periodic": "x", "period": 0.11}, "matern12"]}]}


@pytest.fixture
def model(tmp_path):
    def made(x, y, kernel, **settings):
        x = x.reshape(len(y), -1)
        header = ",".join([*"xuv"[: x.shape[1]], "y"])
        np.savetxt(tmp_path / "rows.csv", np.c_[x, y], "%.9g", ",", header=header, comments="")
        np.savetxt(tmp_path / "new.csv", np.c_[x * 1.1, y][:20], "%.9g", ",", header=header, comments="")
        config = {"data": {"file": "rows.csv", "target": "y"}, "kernel": kernel} | settings
        (tmp_path / "model.yaml").write_text(json.dumps(config))
        return "model.yaml"

    return made


def table(sites, inputs=1, copies=1):
    draw = np.random.default_rng(sites)
    x = np.tile(draw.random((sites, inputs)), (copies, 1))
    return x, np.sin(5 * x[:, 0]) + x[:, -1] + draw.normal(0, 0.2, len(x))


def numbers(output):
    return np.array([list(row.values()) for row in output["predictions"]], float)


@pytest.mark.parametrize(
    "rows, kernel, inference, solver",
    [
        ((20000,), "matern32", "auto", "state_space"),
        ((200,), "rbf", "auto", "dense"),
        ((100,), {"periodic": "x", "lengthscale": 0.2}, "auto", "dense"),
        ((50, 2, 200), "rbf", "exact", "replicates"),
        ((6000, 2), "matern12", "auto", "vecchia"),
    ],
)
def test_the_choice(gpfit, model, rows, kernel, inference, solver):
    config = model(*table(*rows), kernel, inference=inference, fit=AT_START)
    assert gpfit.json("eval", config)["inference"]["solver"] == solver


@pytest.mark.parametrize(
    "solver, rows, kernel, tolerance",
    [
        ("state_space", (300,), SEASONS, 1e-7),
        ("replicates", (30, 2, 10), {"sum": ["rbf", "linear"]}, 1e-7),
        ("low_rank", (300, 2), {"sum": ["rbf", "linear"]}, 1e-3),
    ],
)
def test_the_commands_agree_with_the_dense_solver(gpfit, model, solver, rows, kernel, tolerance):
    answers = []
    for name in solver, "dense":
        config = model(*table(*rows), kernel, inference={"solver": name}, fit=AT_START, noise=0.1)
        assert gpfit.json("fit", config, "-o", "model.json")["inference"]["solver"] == name
        scores = [
            gpfit.json("cv", config, *options)["nlpd"] for options in ([], ["--folds", 2], ["--folds", 30])
        ]
        answers.append(
            [*scores, *numbers(gpfit.json("predict", "model.json", "new.csv", "--components")).ravel()]
        )
    assert answers[0] == pytest.approx(answers[1], abs=tolerance)


def test_replicates_are_merged_ahead_of_an_approximation(gpfit, model):
    """Each site is given all the earlier ones, which would not hold for their rows."""
    rows, sizes = table(40, 2, 15), {"method": "vecchia", "neighbours": 40}
    near, exact = (gpfit.json("eval", model(*rows, "matern32", inference=kind)) for kind in (sizes, "exact"))
    assert near["log_marginal_likelihood"] == pytest.approx(exact["log_marginal_likelihood"], rel=1e-10)


@pytest.mark.parametrize("likelihood", ["gaussian", "student_t"])
@pytest.mark.parametrize("solver", ["vecchia", "low_rank"])
def test_replicates_get_the_errors_of_an_exact_fit(gpfit, model, solver, likelihood):
    rows = table(50, 2, 3)
    near, exact = (
        gpfit.json("fit", model(*rows, "matern32", inference=kind, likelihood=likelihood, fit={"starts": 1}))[
            "parameters"
        ]["noise"]
        for kind in (solver, "exact")
    )
    assert [near["own_value"], near["own_se"]] == pytest.approx(
        [exact["own_value"], exact["own_se"]], rel=0.1
    )


def test_a_fit_takes_a_low_rank_only_where_it_holds(gpfit, model):
    x, y = table(2400, 3)
    fit = gpfit.json("fit", model(x, y, "rbf"))
    assert fit["inference"]["method"] == "low_rank"
    value = {name: item["value"] for name, item in fit["parameters"].items()}
    kernel = {
        "rbf": None,
        "scale": value["kernel.scale"],
        "lengthscale": [value[f"kernel.lengthscale[{k}]"] for k in "xuv"],
    }
    exact = gpfit.json("eval", model(x, y, kernel, noise=value["noise"], mean=value["mean"]))
    assert exact["inference"]["solver"] == "dense"
    assert fit["log_marginal_likelihood"] == pytest.approx(exact["log_marginal_likelihood"], abs=0.1)
    rough = model(x, y, "matern12", fit={"starts": 1, "max_iterations": 1})
    assert gpfit.json("fit", rough)["inference"]["solver"] == "dense"


def test_a_kernel_without_a_state_is_refused_by_name(gpfit, model):
    config = model(*table(20), "rbf", inference={"solver": "state_space"})
    assert "state_space needs a kernel of one input" in gpfit("eval", config, status=2).stderr
