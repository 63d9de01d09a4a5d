"""gpfit importance, against functions whose Sobol indices are known."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import qmc


def fit(gpfit, columns, **config):
    pd.DataFrame(columns).to_csv(gpfit.folder / "data.csv", index=False)
    config["data"] = {"file": "data.csv", "target": "y"} | config.get("data", {})
    config["fit"] = {"starts": 1, "max_iterations": 40}
    (gpfit.folder / "model.yaml").write_text(yaml.safe_dump(config))
    gpfit("fit", "model.yaml", "-o", "model.json")


def shares(gpfit, key, *options):
    inputs = gpfit.json("importance", "model.json", *options)["inputs"]
    return {name: indices[key] for name, indices in inputs.items()}


def uniform(columns, rows):
    return qmc.Sobol(columns, seed=0).random(rows).T


def test_ishigami(gpfit):
    a, b, c = np.pi * (2 * uniform(3, 256) - 1)
    y = np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)
    fit(gpfit, {"a": a, "b": b, "c": c, "y": y}, kernel="rbf")
    of_a, of_b, of_ac = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
    whole = of_a + of_b + of_ac
    total = shares(gpfit, "total")
    assert list(total) == ["a", "b", "c"]
    assert total == pytest.approx(
        {"a": (of_a + of_ac) / whole, "b": of_b / whole, "c": of_ac / whole}, abs=0.015
    )
    assert shares(gpfit, "main") == pytest.approx({"a": of_a / whole, "b": of_b / whole, "c": 0}, abs=0.015)


def test_raw_columns_behind_features_and_labels(gpfit):
    a, b, idle, coin = uniform(4, 64)
    y = 2 * (a + b) + (coin > 0.5)  # the variances are 1/3, 1/3 and 1/4
    columns = {"a": a, "b": b, "idle": idle, "side": np.where(coin > 0.5, "heads", "tails"), "y": y}
    kernel = {"sum": [{"linear": "both"}, {"hamming": "side"}, {"rbf": "idle"}]}
    fit(gpfit, columns, features={"both": {"sum": ["a", "b"]}}, kernel=kernel)
    expected = {"a": 4 / 11, "b": 4 / 11, "side": 3 / 11, "idle": 0}
    assert shares(gpfit, "total") == pytest.approx(expected, abs=0.01)
    assert gpfit("importance", "model.json").stdout.splitlines()[-1].startswith("idle")


def test_errors_match_the_scatter_between_seeds(gpfit):
    a, b = uniform(2, 32)
    fit(gpfit, {"a": a, "b": b, "y": np.sin(4 * a * b)})
    runs = [gpfit.json("importance", "model.json", "--samples", 128, "--seed", seed) for seed in range(12)]
    scatter = np.std([run["inputs"]["a"]["total"] for run in runs], ddof=1)
    assert 0.5 < scatter / np.mean([run["inputs"]["a"]["total_se"] for run in runs]) < 2
    assert runs[0] == gpfit.json("importance", "model.json", "--samples", 128, "--threads", 1)


def test_values_that_cannot_go_together_are_left_out(gpfit):
    start, length = uniform(2, 32)
    columns = {"start": start, "end": start + length + 0.01, "y": length}
    fit(gpfit, columns, features={"time": {"log": {"difference": ["end", "start"]}}}, kernel={"rbf": "time"})
    assert "cannot go together" in gpfit("importance", "model.json").stderr
    assert min(shares(gpfit, "total").values()) > 0.2


def test_a_constant_target_has_no_shares(gpfit):
    fit(gpfit, {"a": np.arange(8), "y": np.full(8, 3.0)})
    assert shares(gpfit, "total") == {"a": 0}


def test_a_missing_model(gpfit):
    assert "nowhere.json" in gpfit("importance", "nowhere.json", status=2).stderr
