import json
import re

import pytest


def test_the_summary_tells_a_person_what_the_json_says(gpfit, series):
    text, result = gpfit("fit", series).stdout, gpfit.json("fit", series)
    assert result["converged"] and result["inputs"] == ["t"]
    assert result["log_posterior"] == pytest.approx(result["log_marginal_likelihood"] + result["log_prior"])
    assert f"{result['log_marginal_likelihood']:.3f}" in text
    assert f"RMSE {result['loo_rmse']:.4g}" in text
    assert result["stop_reason"] in text
    assert "Inputs: t\n" in text
    for name, parameter in result["parameters"].items():
        assert re.search(rf"^{re.escape(name)} +{re.escape(format(parameter['value'], '.5g'))}", text, re.M)
    assert re.search(r"^cycle.period\[t\] +5 .*\(fixed\)", text, re.M)
    assert f"sd {result['parameters']['noise']['own_value'] ** 0.5:.4g}" in text


def test_warnings_reach_both_forms(gpfit, series):
    cramped = ["--set", "noise={value: 0.5, bounds: [0.5, 1]}"]
    warnings = gpfit.json("fit", series, *cramped)["warnings"]
    assert any("noise" in warning for warning in warnings)
    text = " ".join(gpfit("fit", series, *cramped).stdout.split())
    assert all(warning in text for warning in warnings)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("absent/model.json", "No such file"),
        (".", "is a folder"),
        ("series.csv", "would replace"),
        ("./series.yaml", "would replace"),
    ],
)
def test_a_bad_output_is_refused_before_the_fit(gpfit, series, tmp_path, output, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = gpfit("fit", series, "-o", output, status=2)
    assert message in result.stderr and result.stdout == ""
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_model_can_go_to_standard_output(gpfit, series, model, tmp_path):
    assert json.loads(gpfit("fit", series, "-o", "-").stdout) == json.loads((tmp_path / model).read_text())


def test_a_second_target_is_refused(gpfit, series):
    assert "given twice" in gpfit("fit", series, "--target", "y", "--target", "t", status=2).stderr


@pytest.mark.parametrize("kernel", ["exponential", "{exponential: t}"])
def test_another_name_for_a_leaf_suggests_that_leaf(gpfit, series, kernel):
    assert "did you mean 'matern12'" in gpfit("fit", series, "--set", f"kernel={kernel}", status=2).stderr


def test_units_of_time(gpfit, tmp_path):
    (tmp_path / "days.csv").write_text("t,y\n2024-03-01,1\n2024-03-02,3\n2024-03-04,2\n")
    for years, words in (1 / 365.2425, "1 day "), (2 / 365.2425, "2 days "), (1, "1 year "):
        kernel = f"kernel={{periodic: t, period: {{value: {years}, fixed: true}}}}"
        text = gpfit("fit", "days.csv", "--target", "y", "--set", kernel).stdout
        assert words in text and re.search(r"run on the .PU, [\d.]+ s elapsed", text)
