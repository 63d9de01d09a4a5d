"""`gpfit eval` against what an independent oracle gave for random configs: see oracle/record.py."""

import json
import os
import shutil
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("GPFIT_ORACLE_CASES", Path(__file__).parent / "oracle"))
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case["seed"]))
def test_eval_agrees_with_the_oracle(gpfit, tmp_path, case):
    shutil.copy(FOLDER / "table.csv", tmp_path)
    (tmp_path / "model.yaml").write_text(case["config"])
    result = gpfit.json("eval", "model.yaml", "--backend", "cpu")

    assert result["rows"] == case["rows"]
    for key in ["log_marginal_likelihood", "log_prior"]:
        assert result[key] == pytest.approx(case[key], rel=1e-8, abs=1e-12), key
    assert result["parameters"].keys() == case["parameters"].keys()
    for name, (value, gradient) in case["parameters"].items():
        found = result["parameters"][name]
        assert found["value"] == pytest.approx(value, rel=1e-12, abs=1e-14), name
        slack = 1e-5 * abs(gradient) + 1e-8 / (1 if name == "mean" else value)
        assert abs(found["gradient"] - gradient) <= slack, name
