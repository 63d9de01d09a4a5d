"""same_results.py GPFIT OTHER_COMMAND...: two builds agree, and one predicts from the other's model."""

import json
import math
import subprocess
import sys
import tempfile
from typing import Any


def output(command: list[str], job: list[str]) -> Any:
    return json.loads(subprocess.check_output([*command, *job, "--backend=cpu", "--json"]))


def compare(job: list[str], *path: str | int, tolerance: float) -> None:
    values = [output(command, job) for command in (sys.argv[1:2], sys.argv[2:])]
    for key in path:
        values = [value[key] for value in values]
    print(*job[:2], path[-1], *values)
    if not math.isclose(values[0], values[1], rel_tol=tolerance):
        sys.exit("the two builds disagree")


with tempfile.TemporaryDirectory() as folder:
    model = f"{folder}/model.json"
    for config in "co2", "wide", "every-leaf":
        compare(["eval", f"configs/{config}.yaml"], "log_marginal_likelihood", tolerance=1e-8)
    compare(["fit", "configs/small.yaml", "-o", model], "log_posterior", tolerance=1e-5)
    compare(["predict", model, "datasets/friedman-100.csv"], "predictions", 7, "y_sd", tolerance=1e-8)
    compare(["cv", "configs/small.yaml", "--folds=4", "--set=fit.max_iterations=0"], "rmse", tolerance=1e-8)
