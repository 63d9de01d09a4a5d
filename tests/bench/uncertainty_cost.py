"""What the parameters' uncertainty costs: python uncertainty_cost.py GPFIT RELEASE

Whole commands on one thread, as the least of five runs. A fit finds its errors under `fit.uncertainty:
none` too, so it is set beside that of a build which has none."""

import json
import sys
import tempfile
from pathlib import Path

from harness import HERE, run_process

TABLE = HERE.parent.parent / "datasets/friedman-2000.csv"


def seconds(*command):
    return min(run_process([*command, "--json", "--threads", 1], {}).seconds for _ in range(5))


def compare(gpfit, release, rows, folder):
    config, model = folder / "model.yaml", folder / "model.json"
    data = {"file": str(TABLE), "target": "y", "rows": rows}
    config.write_text(json.dumps({"data": data, "kernel": "matern52", "priors": "weak"}))
    without = seconds(release, "fit", config, "-o", model)
    fits, predictions = {}, {}
    for kind in ("none", "auto"):
        fits[kind] = seconds(gpfit, "fit", config, "-o", model, "--set", f"fit.uncertainty={kind}")
        predictions[kind] = seconds(gpfit, "predict", model, TABLE)
    print(
        f"{rows:5} rows: a fit takes {fits['auto'] / fits['none']:.2f} times that with none, and "
        f"{fits['auto'] / without:.2f} times the other build's; "
        f"a prediction {predictions['auto'] / predictions['none']:.2f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size in (20, 100, 300, 500, 1200, 2000):
            compare(*sys.argv[1:3], size, Path(scratch))
