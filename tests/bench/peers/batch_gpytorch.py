"""Time GPyTorch's batch mode on leave-one-out folds, each with parameters of its own, and print JSON.

Standard input holds gpfit's starting values by name.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import gpytorch
import torch

from .__main__ import timed
from .model import Model
from .with_gpytorch import build_kernel


def batched(module: Any, folds: int) -> Any:
    """What building each kernel with batch_shape=[folds] gives, at the same starting values."""
    for part in module.modules():
        if isinstance(part, gpytorch.kernels.Kernel):
            part.batch_shape = torch.Size([folds])
        for name, value in list(part.named_parameters(recurse=False)):
            setattr(part, name, torch.nn.Parameter(value.detach().expand(folds, *value.shape).clone()))
    return module


def run(model: Model, folds: int, device: str, seconds: float) -> dict[str, Any]:
    kernel = batched(build_kernel(model), folds).to(device)
    likelihood = gpytorch.likelihoods.GaussianLikelihood(batch_shape=torch.Size([folds])).to(device)
    likelihood.initialize(noise=model.parameters[model.noise].value[0])
    mean = torch.full((folds, 1), model.parameters[model.mean].value[0], device=device, requires_grad=True)
    x, y = torch.tensor(model.x, device=device), torch.tensor(model.y, device=device)

    def log_likelihood(inputs: Any, targets: Any) -> Any:
        with gpytorch.settings.fast_computations(False, False, False), gpytorch.settings.debug(False):
            prior = gpytorch.distributions.MultivariateNormal(mean.expand_as(targets), kernel(inputs))
            return likelihood(prior).log_prob(targets).sum()

    kept = torch.tensor([[row for row in range(len(y)) if row != fold] for fold in range(folds)])
    inputs, targets = x[kept], y[kept]

    def step() -> float:
        total = log_likelihood(inputs, targets)
        total.backward()
        return float(total.item())

    with torch.no_grad():
        of_all_rows = log_likelihood(x.expand(folds, -1, -1), y.expand(folds, -1)).item() / folds
    return {"value": of_all_rows, "ms_per_fold": timed(step, seconds)["ms"] / folds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--folds", type=int, required=True, help="how many are in the batch")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    loaded = Model(options.config, json.load(sys.stdin))
    print(json.dumps(run(loaded, options.folds, options.device, options.seconds)))
