"""large_peers PEER TRAIN TEST SMOOTHNESS SECONDS: a peer's fit and test on a pair of tables, for large.py.

The last column is the target. Prints null if the time runs out.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import capped_output

Predictor = Callable[[Any], tuple[Any, Any]]
INDUCING, ADAM_STEPS = 256, 50


def fit_gpboost(x: Any, y: Any, smoothness: float) -> Predictor:
    """30 neighbours, and a lengthscale for each input, as gpfit has."""
    import gpboost

    model = gpboost.GPModel(
        gp_coords=x,
        cov_function="matern_ard",
        cov_fct_shape=smoothness,
        gp_approx="vecchia",
        num_neighbors=30,
        num_parallel_threads=int(os.environ["OMP_NUM_THREADS"]),
    )
    model.fit(np.ascontiguousarray(y))  # it reads a strided column as if it were contiguous

    def predict(points: Any) -> tuple[Any, Any]:
        found = model.predict(gp_coords_pred=points, predict_var=True)
        return found["mu"], found["var"]

    return predict


def fit_sgpr(x: Any, y: Any, smoothness: float) -> Predictor:
    import gpytorch
    import torch

    class Sparse(gpytorch.models.ExactGP):
        def __init__(self, inputs: Any, target: Any) -> None:
            super().__init__(inputs, target, gpytorch.likelihoods.GaussianLikelihood())
            matern = gpytorch.kernels.MaternKernel(smoothness, ard_num_dims=inputs.shape[1])
            points = inputs[np.random.default_rng(0).choice(len(inputs), INDUCING, replace=False)].clone()
            self.mean = gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.InducingPointKernel(
                gpytorch.kernels.ScaleKernel(matern), points, self.likelihood
            )

        def forward(self, inputs: Any) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(inputs), self.kernel(inputs))

    inputs, target = torch.tensor(x), torch.tensor(y)
    model = Sparse(inputs, target).double()
    score = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    adam = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(ADAM_STEPS):
        adam.zero_grad()
        (-score(model(inputs), target)).backward()
        adam.step()

    def predict(points: Any) -> tuple[Any, Any]:
        model.eval()
        with torch.no_grad():
            parts = [model.likelihood(model(part)) for part in torch.tensor(points).split(4096)]
            return torch.cat([p.mean for p in parts]).numpy(), torch.cat([p.variance for p in parts]).numpy()

    return predict


def main(peer: str, train_path: str, test_path: str, smoothness: float, seconds: float) -> None:
    out = capped_output(seconds)
    train, test = (np.loadtxt(path, delimiter=",", skiprows=1) for path in (train_path, test_path))
    centre, spread = train.mean(0), train.std(0)
    train, points = (train - centre) / spread, ((test - centre) / spread)[:, :-1]
    began = time.perf_counter()
    predict = {"gpboost": fit_gpboost, "sgpr": fit_sgpr}[peer](train[:, :-1], train[:, -1], smoothness)
    fitted = time.perf_counter()
    mean, variance = predict(points)
    miss = np.abs(centre[-1] + spread[-1] * mean - test[:, -1])
    figures = {
        "rmse": np.sqrt(np.mean(miss**2)),
        "coverage": np.mean(miss <= 1.96 * spread[-1] * np.sqrt(variance)),
        "fit": fitted - began,
        "test": time.perf_counter() - fitted,
    }
    print(json.dumps(figures), file=out, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], float(sys.argv[4]), float(sys.argv[5]))
