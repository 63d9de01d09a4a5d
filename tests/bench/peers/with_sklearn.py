"""scikit-learn's GaussianProcessRegressor, where it can express the kernel."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from .model import Model, Node


def build(model: Model, node: Node) -> Any:
    value = {kind: model.parameters[slot].value for kind, slot in node.slots.items()}
    children = [build(model, child) for child in node.children]
    if node.kind == "mix":
        children = [float(weight) * child for weight, child in zip(value["weights"], children, strict=True)]
    if children:
        kernel = functools.reduce(operator.mul if node.kind == "product" else operator.add, children)
    elif node.kind == "constant":
        kernel = kernels.ConstantKernel(1, "fixed")
    elif node.columns != list(range(model.x.shape[1])):
        raise NotImplementedError("has no kernels over some of the inputs")
    elif node.kind == "rbf":
        kernel = kernels.RBF(value["lengthscale"])
    elif node.kind.startswith("matern"):
        kernel = kernels.Matern(value["lengthscale"], nu=int(node.kind[-2]) / 2)
    elif node.kind == "rq" and len(value["lengthscale"]) == 1:
        kernel = kernels.RationalQuadratic(value["lengthscale"][0], value["alpha"][0])
    elif node.kind == "periodic" and len(node.columns) == 1:
        bounds = "fixed" if model.parameters[node.slots["period"]].fixed else (1e-5, 1e5)
        period = value["period"][0] / node.spans[0]
        kernel = kernels.ExpSineSquared(value["lengthscale"][0], period, periodicity_bounds=bounds)
    else:
        raise NotImplementedError(f"has no form of this {node.kind} leaf")
    return float(value["scale"][0]) * kernel if "scale" in value else kernel


def evaluation(model: Model, device: str) -> Callable[[], float]:
    if device != "cpu":
        raise NotImplementedError("runs on a CPU only")
    kernel = build(model, model.root) + kernels.WhiteKernel(model.parameters[model.noise].value[0])
    regressor = GaussianProcessRegressor(kernel, alpha=0, optimizer=None)
    regressor.fit(model.x, model.y - model.parameters[model.mean].value)
    return lambda: float(regressor.log_marginal_likelihood(kernel.theta, True, clone_kernel=False)[0])
