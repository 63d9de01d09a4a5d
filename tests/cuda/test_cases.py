"""The CUDA back end against reference values and at full size, under emulation and on a card."""

import json
import math
import random

import pytest
from test_commands import assert_as_on_the_cpu


def assert_agrees(got, expected, copies=1):
    assert (got["backend"], got["rows"], got["jitter"]) == ("cuda", copies * expected["rows"], 0)
    likelihood = copies * expected["log_marginal_likelihood"]
    assert got["log_marginal_likelihood"] == pytest.approx(likelihood, rel=1e-8)
    assert got["log_prior"] == pytest.approx(expected["log_prior"], rel=1e-8)
    assert got["parameters"].keys() == expected["parameters"].keys()
    for name, wanted in expected["parameters"].items():
        slack = 1e-5 * abs(wanted["gradient"]) + 1e-8 / (1 if name == "mean" else wanted["value"])
        assert abs(got["parameters"][name]["gradient"] / copies - wanted["gradient"]) <= slack, name


@pytest.mark.parametrize("case", ["small", "co2", "every-leaf", "wide", "large"])
def test_reference_cases(gpfit, card, shared_cases, case):
    got = gpfit.json("eval", shared_cases / f"{case}.yaml", "--backend", "cuda", env=card)
    assert_agrees(got, json.loads((shared_cases / f"{case}.expected.json").read_text()))


@pytest.mark.parametrize("config", ["every-leaf", "wide"])
def test_shipped_configs(gpfit, card, root, config):
    job = ["eval", root / f"configs/{config}.yaml", "--backend"]
    assert_agrees(gpfit.json(*job, "cuda", env=card), gpfit.json(*job, "cpu"))


ISLANDS = """
data: {file: islands.csv, target: y, normalize: false, standardize: false}
kernel:
  scale: 1
  product: [{matern52: [a, b], lengthscale: 0.5}, {rbf: island, lengthscale: {value: 0.01, fixed: true}}]
noise: 0.1
mean: 0.2
inference: {solver: dense}
"""


def assert_islands_add_up(gpfit, environment, rows, islands):
    """Copies of some rows that do not covary: one large, interleaved matrix whose answer is known."""
    draw = random.Random(2)
    points = [(draw.random(), draw.random(), draw.gauss(0, 0.3)) for _ in range(rows)]
    (gpfit.folder / "islands.yaml").write_text(ISLANDS)

    def evaluate(count, backend):
        lines = [
            f"{a},{b},{i},{math.sin(5 * a) + b + noise}\n" for a, b, noise in points for i in range(count)
        ]
        (gpfit.folder / "islands.csv").write_text("a,b,island,y\n" + "".join(lines))
        return gpfit.json("eval", "islands.yaml", "--backend", backend, env=environment)

    assert_agrees(evaluate(islands, "cuda"), evaluate(1, "cpu"), copies=islands)


def test_a_matrix_of_two_panels(gpfit, card):
    assert_islands_add_up(gpfit, card, 350, 3)


def write_rows(gpfit, rows):
    draw = random.Random(4)
    points = [(draw.random(), draw.random()) for _ in range(rows)]
    lines = [f"{a},{b},{math.sin(5 * a) + b + draw.gauss(0, 0.3)}\n" for a, b in points]
    (gpfit.folder / "rows.csv").write_text("a,b,y\n" + "".join(lines))
    (gpfit.folder / "points.csv").write_text("a,b,y\n" + "".join(lines[:40]))
    return ["rows.csv", "--target=y", "--set=fit.max_iterations=0"]


def test_a_posterior_of_two_panels(gpfit, card):
    model = write_rows(gpfit, 1100)
    gpfit("fit", *model, "-o", "model.json", "--backend=cpu")
    assert_as_on_the_cpu(gpfit, card, "predict", "model.json", "points.csv")
    assert_as_on_the_cpu(gpfit, card, "cv", *model)
    assert_as_on_the_cpu(gpfit, card, "cv", *model, "--folds=3")


def test_large_folds_on_several_streams_on_hardware(gpfit, hardware):
    model = write_rows(gpfit, 2500)
    assert_as_on_the_cpu(gpfit, hardware, "cv", *model, "--folds=6", "--refit", "--set=fit.max_iterations=2")


def test_more_than_2_to_the_31_entries_on_hardware(gpfit, hardware):
    try:
        assert_islands_add_up(gpfit, hardware, 2000, 25)
    except AssertionError as failure:
        if "GB to spare" not in str(failure):
            raise
        pytest.skip("this card cannot hold 50,000 rows")


@pytest.mark.parametrize(
    "case, optimum, shortfall", [("small", -30.474, 0.05), ("co2", -115.050, 0.05), ("wide", -276.861, 1)]
)
def test_optima_on_hardware(gpfit, hardware, shared_cases, case, optimum, shortfall):
    job = ["fit", shared_cases / f"{case}.yaml", "--set", "fit.starts=1", "--backend", "cuda"]
    got = gpfit.json(*job, env=hardware)
    assert got["converged"]
    assert got["log_posterior"] >= optimum - shortfall


def test_a_batch_of_wide_models_on_hardware(gpfit, hardware, root):
    job = [
        "cv",
        root / "configs/wide.yaml",
        "--folds",
        20,
        "--refit",
        "--set",
        "fit={starts: 1, max_iterations: 3}",
    ]
    got, expected = gpfit.json(*job, "--backend", "cuda", env=hardware), gpfit.json(*job, "--backend", "cpu")
    assert (got["rmse"], got["nlpd"]) == pytest.approx((expected["rmse"], expected["nlpd"]), rel=1e-6)
