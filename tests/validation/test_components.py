"""gpfit predict --components and --samples, against the posterior worked out in NumPy."""

import io

import numpy as np
import pandas as pd
import pytest
import yaml

NOISE, MEAN = 0.02, 0.3
TERMS = {
    "slow": (0.8, lambda a, b: np.exp(-(((a.t[:, None] - b.t) / 10 / 0.4) ** 2) / 2)),
    "cycle": (0.3, lambda a, b: np.exp(-2 * np.sin(np.pi * (a.t[:, None] - b.t) / 2.5) ** 2)),
    "site": (0.1, lambda a, b: np.exp(-1.0 * (a.site[:, None] != b.site))),
}
CHILDREN = [
    {"name": "slow", "rbf": "t", "lengthscale": 0.4},
    {"name": "cycle", "periodic": "t", "lengthscale": 1, "period": 2.5},
    {"name": "site", "hamming": "site", "lengthscale": 1},
]
SHARES = [share for share, _ in TERMS.values()]
KERNELS = {
    "sum": {"sum": [child | {"scale": share} for child, share in zip(CHILDREN, SHARES, strict=True)]},
    "mix": {"mix": CHILDREN, "scale": sum(SHARES), "weights": [share / sum(SHARES) for share in SHARES]},
}

T = np.linspace(0, 10, 25)
TRAINING = pd.DataFrame({"t": T, "site": np.resize(["p", "q"], 25), "y": 40 + T + 3 * np.sin(2.5 * T)})
ASKED = pd.DataFrame({"t": [3.1, 3.3, 11.0, 14.0], "site": ["p", "q", "p", "new"]})


def posterior(names):
    """Of the sum of those terms, in the target's units and without the constant mean."""
    training, asked, spread = TRAINING.to_records(), ASKED.to_records(), TRAINING.y.std()

    def kernel(first, second, chosen):
        return sum(TERMS[name][0] * TERMS[name][1](first, second) for name in chosen)

    cross = kernel(training, asked, names)
    weights = np.linalg.solve(kernel(training, training, TERMS) + NOISE * np.eye(len(T)), cross)
    mean = weights.T @ ((training.y - training.y.mean()) / spread - MEAN)
    return spread * mean, spread**2 * (kernel(asked, asked, names) - cross.T @ weights)


@pytest.fixture(params=KERNELS)
def predict(gpfit, request):
    TRAINING.to_csv(gpfit.folder / "data.csv", index=False)
    config = {"data": {"file": "data.csv", "target": "y"}, "kernel": KERNELS[request.param]}
    config |= {"noise": NOISE, "mean": MEAN, "fit": {"max_iterations": 0}}
    (gpfit.folder / "model.yaml").write_text(yaml.safe_dump(config))
    gpfit("fit", "model.yaml", "-o", "model.json")
    table = ASKED.to_csv(index=False)
    return lambda *options: pd.read_csv(
        io.StringIO(gpfit("predict", "model.json", "-", *options, stdin=table).stdout)
    )


def test_each_terms_mean_and_sd(predict):
    rows = predict("--components")
    np.testing.assert_allclose(rows.y_offset, TRAINING.y.mean() + MEAN * TRAINING.y.std())
    for name in TERMS:
        mean, covariance = posterior([name])
        np.testing.assert_allclose(rows[f"y_{name}_mean"], mean, atol=1e-9)
        np.testing.assert_allclose(rows[f"y_{name}_sd"], np.sqrt(covariance.diagonal()), rtol=1e-9)


def test_draws_are_white_once_the_posterior_is_taken_out(predict):
    count = 10000
    rows = predict("--samples", count)
    draws = rows.filter(like="y_sample_").to_numpy() - rows[["y_mean"]].to_numpy()
    white = np.linalg.solve(np.linalg.cholesky(posterior(TERMS)[1]), draws)
    np.testing.assert_allclose(white.mean(axis=1), 0, atol=5 / np.sqrt(count))
    np.testing.assert_allclose(np.cov(white), np.eye(len(ASKED)), atol=5 * np.sqrt(2 / count))
