"""fits_peers PEER TRAIN TEST SECONDS: a peer's exact fit of a Matern 5/2 with noise, for fits.py.

The last column is the target. The time is the best of up to three fits, without imports. Prints null if the
time runs out.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import capped_output

Fitter = Callable[[Any, Any], Callable[[Any], Any]]


def libkriging() -> Fitter:
    import pylibkriging

    def fit(x: Any, y: Any) -> Callable[[Any], Any]:
        model = pylibkriging.Kriging(y, x, "matern5_2", noise="nugget")
        return lambda points: model.predict(points, False, False, False)[0].ravel()

    return fit


def gpboost() -> Fitter:
    from gpboost import GPModel

    def fit(x: Any, y: Any) -> Callable[[Any], Any]:
        threads = int(os.environ["OMP_NUM_THREADS"])
        model = GPModel(
            gp_coords=x, cov_function="matern_ard", cov_fct_shape=2.5, num_parallel_threads=threads
        )
        model.fit(y, X=np.ones(len(y)))
        return lambda points: model.predict(gp_coords_pred=points, X_pred=np.ones(len(points)))["mu"]

    return fit


def botorch(plain: bool) -> Fitter:
    """Its default model, or GPyTorch's scaled Matern with no priors; both under SciPy's L-BFGS-B."""
    import gpytorch
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP

    def fit(x: Any, y: Any) -> Callable[[Any], Any]:
        parts = {}
        if plain:
            matern = gpytorch.kernels.MaternKernel(2.5, ard_num_dims=x.shape[1])
            parts["covar_module"] = gpytorch.kernels.ScaleKernel(matern)
            parts["likelihood"] = gpytorch.likelihoods.GaussianLikelihood()
        model = SingleTaskGP(torch.tensor(x), torch.tensor(y)[:, None], **parts)
        fit_gpytorch_mll(gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model))
        return lambda points: model.posterior(torch.tensor(points)).mean.detach().numpy().ravel()

    return fit


PEERS: dict[str, Callable[[], Fitter]] = {
    "libKriging": libkriging,
    "GPBoost": gpboost,
    "GPyTorch": lambda: botorch(True),
    "BoTorch": lambda: botorch(False),
}


def main(peer: str, train_path: str, test_path: str, seconds: float) -> None:
    out = capped_output(seconds)
    train, test = (np.loadtxt(path, delimiter=",", skiprows=1) for path in (train_path, test_path))
    x, y, points = map(np.ascontiguousarray, (train[:, :-1], train[:, -1], test[:, :-1]))
    fit = PEERS[peer]()
    times: list[float] = []
    while len(times) < 3 and sum(times) < 3:
        began = time.perf_counter()
        predict = fit(x, y)
        times.append(time.perf_counter() - began)
    rmse = float(np.sqrt(np.mean((predict(points) - test[:, -1]) ** 2)))
    print(json.dumps({"seconds": min(times), "rmse": rmse}), file=out, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], float(sys.argv[4]))
