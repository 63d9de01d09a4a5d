"""GPyTorch's stock kernels with an exact Cholesky factor: what most users run."""

from collections.abc import Callable
from typing import Any

import gpytorch
import torch
from gpytorch import kernels

from .model import Model, Node


class HammingKernel(kernels.Kernel):
    """GPyTorch has no kernel over labels with a lengthscale for each column."""

    has_lengthscale = True

    def forward(self, x1: Any, x2: Any, **options: Any) -> Any:
        if options.get("diag"):
            return torch.exp(-((x1 != x2) / self.lengthscale).sum(-1))
        differs = x1.unsqueeze(-2) != x2.unsqueeze(-3)
        return torch.exp(-(differs / self.lengthscale.unsqueeze(-2)).sum(-1))


def build_kernel(model: Model) -> Any:
    torch.set_default_dtype(torch.float64)

    def scaled(kernel: Any, value: Any) -> Any:
        return kernels.ScaleKernel(kernel).initialize(outputscale=torch.tensor(float(value)))

    def build(node: Node) -> Any:
        value = {kind: torch.tensor(model.parameters[slot].value) for kind, slot in node.slots.items()}
        children = [build(child) for child in node.children]
        if node.kind == "mix":
            children = [
                scaled(child, weight) for child, weight in zip(children, value["weights"], strict=True)
            ]
        if children:
            kernel = (kernels.ProductKernel if node.kind == "product" else kernels.AdditiveKernel)(*children)
        elif node.kind == "constant":
            kernel = kernels.ConstantKernel().requires_grad_(False)
            kernel.constant = torch.tensor(1.0)
        elif node.kind == "linear":
            kernel = kernels.LinearKernel(active_dims=node.columns, ard_num_dims=len(value["lengthscale"]))
            kernel.variance = value["lengthscale"] ** -2
        else:
            lengthscale = value["lengthscale"]
            shape = {"active_dims": node.columns, "ard_num_dims": len(lengthscale)}
            if node.kind == "hamming":
                kernel = HammingKernel(**shape)
            elif node.kind == "periodic":
                kernel = kernels.PeriodicKernel(**shape).initialize(
                    period_length=value["period"] / torch.tensor(node.spans)
                )
                lengthscale = lengthscale**2
            elif node.kind == "rq":
                kernel = kernels.RQKernel(**shape).initialize(alpha=value["alpha"])
            elif node.kind == "rbf":
                kernel = kernels.RBFKernel(**shape)
            else:
                kernel = kernels.MaternKernel(
                    nu={"matern12": 0.5, "matern32": 1.5, "matern52": 2.5}[node.kind], **shape
                )
            kernel.lengthscale = lengthscale
        return scaled(kernel, value["scale"]) if "scale" in value else kernel

    return build(model.root)


def evaluation(model: Model, device: str) -> Callable[[], float]:
    kernel = build_kernel(model).to(device)
    likelihood = (
        gpytorch.likelihoods.GaussianLikelihood()
        .initialize(noise=model.parameters[model.noise].value[0])
        .to(device)
    )
    x, y = torch.tensor(model.x, device=device), torch.tensor(model.y, device=device)
    mean = torch.tensor(model.parameters[model.mean].value, device=device, requires_grad=True)

    def step() -> float:
        with gpytorch.settings.fast_computations(False, False, False), gpytorch.settings.debug(False):
            result = likelihood(
                gpytorch.distributions.MultivariateNormal(mean.expand(len(y)), kernel(x))
            ).log_prob(y)
            result.backward()
        return float(result.item())

    return step
