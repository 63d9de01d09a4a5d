import math

import pytest

TWO_TERMS = """
data: {file: series.csv, target: y}
kernel:
  sum:
    - {name: trend, rbf: t, lengthscale: 1}
    - {name: cycle, periodic: t, period: {value: 5, fixed: true}, lengthscale: 1}
noise: 0.01
fit: {starts: 1}
"""


@pytest.fixture
def series(tmp_path):
    """series.csv, a trend and a cycle over t = 0 to 29, and series.yaml, a model with a term for each."""
    rows = [
        f"{t},{10 + 0.3 * t + math.sin(2 * math.pi * t / 5) + 0.1 * math.sin(t * t):.4f}" for t in range(30)
    ]
    (tmp_path / "series.csv").write_text("\n".join(["t,y", *rows, ""]))
    (tmp_path / "series.yaml").write_text(TWO_TERMS)
    return "series.yaml"


@pytest.fixture
def model(gpfit, series):
    gpfit("fit", series, "-o", "model.json")
    return "model.json"
