"""Plain PyTorch as an expert would write it: cdist for distances, and (aa' - inverse K) / 2 pulled
back through the kernel instead of a derivative of the Cholesky factor."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .formulas import covariance, leaf
from .model import Model, Node

PRIORS = {
    "gamma": torch.distributions.Gamma,
    "lognormal": torch.distributions.LogNormal,
    "normal": torch.distributions.Normal,
    "half_cauchy": torch.distributions.HalfCauchy,
}


def matrix_function(model: Model, device: str, fused: bool = False) -> Callable[[list[Any]], Any]:
    """K from the parameters. torch.compile does better with plain differences than with cdist."""
    x = torch.tensor(model.x, device=device)

    def leaf_by_cdist(xp: Any, node: Node, values: list[Any], a: Any, b: Any) -> Any:
        if node.kind not in ("matern52", "rbf", "hamming") or (
            node.kind == "hamming" and not binary[node.columns].all()
        ):
            return leaf(xp, node, values, a, b)
        z = a[:, node.columns] / values[node.slots["lengthscale"]]
        if node.kind == "hamming":
            return torch.exp(-torch.cdist(z, z, p=1))
        if node.kind == "rbf":
            return torch.exp(-0.5 * (z - z.T if len(node.columns) == 1 else torch.cdist(z, z)) ** 2)
        z = math.sqrt(5) * z
        s = (z - z.T).abs() if len(node.columns) == 1 else torch.cdist(z, z)
        return (1 + s * (1 + s / 3)) * torch.exp(-s)

    binary = ((model.x == 0) | (model.x == 1)).all(axis=0)

    def matrix(values: list[Any]) -> Any:
        kernel = covariance(torch, model.root, values, x, x, leaf if fused else leaf_by_cdist)
        return kernel + torch.diag(values[model.noise].expand(len(x)))

    return torch.compile(matrix) if fused else matrix


def likelihood(matrix: Any, residual: Any) -> tuple[Any, Any, Any]:
    """The log likelihood, and its gradients by the matrix and by the residual."""
    with torch.no_grad():
        factor = torch.linalg.cholesky(matrix)
        inverse = torch.cholesky_inverse(factor)
        alpha = torch.cholesky_solve(residual[:, None], factor)[:, 0]
        result = -residual @ alpha / 2 - factor.diag().log().sum() - len(alpha) * math.log(2 * math.pi) / 2
        return result, torch.addr(inverse, alpha, alpha, beta=-0.5, alpha=0.5), -alpha


def evaluation(model: Model, device: str, fused: bool = False) -> Callable[[], float]:
    y = torch.tensor(model.y, device=device)
    values = [torch.tensor(p.value, device=device, requires_grad=True) for p in model.parameters]
    matrix_of = matrix_function(model, device, fused)

    def step() -> float:
        matrix = matrix_of(values)
        result, by_matrix, _ = likelihood(matrix, y - values[model.mean])
        matrix.backward(by_matrix)
        return float(result.item())

    return step


def posterior(model: Model, count: int) -> Callable[[], float]:
    """Mean and variance at the first training rows, with their gradients by the inputs."""
    x, values = torch.tensor(model.x), [torch.tensor(p.value) for p in model.parameters]
    factor = torch.linalg.cholesky(matrix_function(model, "cpu")(values))
    alpha = torch.cholesky_solve((torch.tensor(model.y) - values[model.mean])[:, None], factor)[:, 0]
    points = x[:count].clone().requires_grad_()

    def step() -> float:
        cross = covariance(torch, model.root, values, points, x)
        mean = values[model.mean] + cross @ alpha
        explained = torch.linalg.solve_triangular(factor, cross.T, upper=False).square().sum()
        torch.autograd.grad(mean.sum(), points, retain_graph=True)
        torch.autograd.grad(explained, points)
        return float(model.centre + model.spread * mean.mean().item())

    return step


def log_prior(prior: dict[str, Any], value: Any) -> Any:
    ((family, given),) = prior.items()
    arguments = torch.tensor(given, dtype=torch.float64).reshape(-1)
    if family == "dirichlet":
        return torch.distributions.Dirichlet(arguments.expand(len(value))).log_prob(value)
    return PRIORS[family](*arguments).log_prob(value).sum()


def fit(model: Model) -> tuple[float, int]:
    """The log posterior that SciPy's L-BFGS-B reaches from one start, and its evaluations."""
    from scipy.optimize import minimize

    free = [p for p in model.parameters if not p.fixed]
    y, matrix_of = torch.tensor(model.y), matrix_function(model, "cpu")
    constrain: dict[str, Callable[[Any], Any]] = {"mean": lambda v: v, "weights": lambda v: v.softmax(0)}

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        raw = torch.tensor(point, requires_grad=True)
        pieces = iter(raw.split([len(p.names) for p in free]))
        values = [
            torch.tensor(p.value) if p.fixed else constrain.get(p.kind, torch.exp)(next(pieces))
            for p in model.parameters
        ]
        matrix, residual = matrix_of(values), y - values[model.mean]
        result, by_matrix, by_residual = likelihood(matrix, residual)
        pairs = zip(model.parameters, values, strict=True)
        prior = sum((log_prior(p.prior, v) for p, v in pairs if p.prior and not p.fixed), 0 * raw.sum())
        torch.autograd.backward([matrix, prior + residual @ by_residual], [by_matrix, None])
        return -(result + prior).item(), -raw.grad.numpy()

    def unconstrain(kind: str, value: float) -> float:
        return value if kind == "mean" else math.log(value)

    start = [unconstrain(p.kind, value) for p in free for value in p.value]
    bounds = [[unconstrain(p.kind, min(bound, 1e6)) for bound in p.bounds] for p in free for _ in p.value]
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return -found.fun, found.nfev
