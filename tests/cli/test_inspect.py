"""eval, explain and bench, and the example configs."""

import subprocess
import sys

import pytest


def test_co2_starts_at_the_published_likelihood(gpfit, root):
    assert "-117.023" in gpfit("eval", root / "configs/co2.yaml").stdout


def test_eval_gives_the_slope_of_its_own_likelihood(gpfit, series):
    def at(noise):
        return gpfit.json("eval", series, "--set", f"noise={noise}")

    rise = at(0.100001)["log_marginal_likelihood"] - at(0.099999)["log_marginal_likelihood"]
    result = at(0.1)
    assert result["parameters"]["noise"]["gradient"] == pytest.approx(rise / 2e-6, rel=1e-6)
    assert "cycle.period[t]" not in result["parameters"]
    assert (result["rows"], result["jitter"], result["log_prior"]) == (30, 0, 0)


@pytest.mark.parametrize(
    ("name", "rows", "leaves"), [("large", 2000, 1), ("every-leaf", 320, 10), ("wide", 320, 50)]
)
def test_the_example_configs_are_as_described(gpfit, root, name, rows, leaves):
    text = gpfit("explain", root / f"configs/{name}.yaml").stdout
    tree = text.split("\n\n")[1].splitlines()
    assert f"{rows} rows" in text
    assert sum(not line.endswith(("sum", "product", "mix")) for line in tree) == leaves


def test_the_friedman_tables_come_from_their_script(root, tmp_path):
    subprocess.run([sys.executable, root / "datasets/make_friedman.py"], cwd=tmp_path, check=True)
    for name in ["friedman-100.csv", "friedman-2000.csv"]:
        assert (tmp_path / name).read_text() == (root / "datasets" / name).read_text()


def test_explain_lists_fixed_parameters_bounds_and_the_program(gpfit, series):
    result = gpfit.json("explain", series)
    assert result["parameters"]["cycle.period[t]"]["fixed"]
    assert result["parameters"]["noise"]["bounds"] == [1e-6, 1e6]
    assert result["parameters"]["mean"]["bounds"] == [None, None]
    assert result["program"] and gpfit("explain", series).stdout.endswith(result["program"])


def test_explain_cuda_prints_only_the_source(gpfit, series):
    source = gpfit("explain", series, "--cuda").stdout
    assert "__global__" in source and "trend" not in source
    assert gpfit.json("explain", series, "--cuda")["cuda_source"] == source


def test_bench_times_the_model_that_eval_sees(gpfit, series):
    options = ["--models", 3, "--repeats", 5, "--threads", 1, "--backend", "cpu"]
    result = gpfit.json("bench", series, *options, env={"GPFIT_ISA": "baseline"})
    assert [result[key] for key in ["backend", "isa", "threads", "models", "repeats"]] == [
        "cpu",
        "baseline",
        1,
        3,
        5,
    ]
    assert result["log_marginal_likelihood"] == pytest.approx(
        gpfit.json("eval", series)["log_marginal_likelihood"]
    )
    assert list(result["phases"]) == ["prepare", "forward", "factor", "inverse", "backward"]
    assert max(result["phases"].values()) > 0 and result["ms_per_evaluation"] > 0
    assert "3 models of 30 rows" in gpfit("bench", series, *options).stdout
