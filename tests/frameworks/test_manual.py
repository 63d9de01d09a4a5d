"""The manual's code for BoTorch and Ax."""

import re

import numpy as np
import pytest

pytest.importorskip("botorch")


def block_with(root, words):
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    (block,) = (block for block in blocks if words in block)
    return block


def test_the_loop(root, random):
    x = random.random((20, 3))
    names = {"X": x, "y": -np.square(x - 0.4).sum(1)}
    exec(block_with(root, "optimize_acqf"), names)
    assert names["points"].shape == (4, 3) and (names["points"] - 0.4).norm(dim=1).min() < 0.2


def test_ax(root, monkeypatch):
    ax = pytest.importorskip("ax")
    monkeypatch.delattr("ax.generators.torch.botorch_modular.utils.fit_gpytorch_mll")
    monkeypatch.delattr("gpytorch.models.exact_gp.prediction_strategy")  # nor may GPyTorch predict
    exec(block_with(root, "from ax."), {})
    client = ax.Client(random_seed=0)
    client.configure_experiment([ax.RangeParameterConfig(name, (-1.0, 1.0), "float") for name in "ab"])
    client.configure_optimization("-loss")
    client.configure_generation_strategy(initialization_budget=8, initialization_random_seed=0)
    for _ in range(11):
        for trial, point in client.get_next_trials(1).items():
            client.complete_trial(trial, {"loss": (point["a"] - 0.3) ** 2 + (point["b"] + 0.4) ** 2})
    best, *_ = client.get_best_parameterization()
    assert best == pytest.approx({"a": 0.3, "b": -0.4}, abs=0.15)
