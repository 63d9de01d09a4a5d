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


WIDE = [f"x{i}" for i in range(40)]
WIDE_MODELS = {
    "default": {},
    "a term for each, and a mean": {
        "kernel": {"sum": [{"matern32": WIDE[2:], "each": True}]},
        "mean": {"linear": WIDE[:2], "by": "side"},
    },
    "features and a rotation": {
        "features": {"ratio": {"ratio": ["x0", "x1"]}, "gap": {"difference": ["x1", "x2"]}},
        "kernel": {
            "sum": [
                {"rbf": ["ratio", "gap"]},
                {"rbf": ["x3", "x4"], "rotate": True, "angle": 30, "lengthscale": [0.3, 3]},
                {"product": [{"rq": WIDE[5:], "lengthscale": 9}, {"hamming": "side"}]},
            ]
        },
    },
}


@pytest.mark.parametrize("name", WIDE_MODELS)
def test_many_columns_give_what_predictions_at_every_point_give(gpfit, name):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(1, 2, (48, len(WIDE))), columns=WIDE)
    frame["side"] = random.choice(["heads", "tails"], len(frame))
    y = frame.x0 / frame.x1 + np.sin(2 * (frame.x3 + frame.x4)) / 2 + (frame.side == "heads") / 2
    fit(gpfit, frame.assign(y=y), **WIDE_MODELS[name])
    count, checked = 1024, ["x0", "x1", "x2", "x3", "x4", "x39", "side"]
    ranks = (len(frame) * qmc.Sobol(2 * frame.shape[1], seed=1).random(count)).astype(int).T
    a, b = (
        pd.DataFrame({column: np.sort(frame[column])[rank] for column, rank in zip(frame, half, strict=True)})
        for half in np.split(ranks, 2)
    )
    points = pd.concat([a, *(a.assign(**{column: b[column]}) for column in checked)])
    points.to_csv(gpfit.folder / "points.csv", index=False, float_format="%.5f")
    gpfit("predict", "model.json", "points.csv", "-o", "means.csv")
    base, *swapped = pd.read_csv(gpfit.folder / "means.csv").y_mean.to_numpy().reshape(-1, count)
    expected = dict(zip(checked, np.mean((swapped - base) ** 2, axis=1) / (2 * base.var()), strict=True))
    total = shares(gpfit, "total")
    assert {column: total[column] for column in checked} == pytest.approx(expected, rel=0.1, abs=0.005)
    assert shares(gpfit, "total", "--threads", 1) == total
