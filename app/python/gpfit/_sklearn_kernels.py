"""scikit-learn's kernels as gpfit's."""

import math
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels as theirs

from ._calls import InputError
from .kernels import (
    RBF,
    RQ,
    Constant,
    Kernel,
    Linear,
    Matern12,
    Matern32,
    Matern52,
    Periodic,
    Product,
    Sum,
    _scaled,
)

MATERNS = {0.5: Matern12, 1.5: Matern32, 2.5: Matern52, math.inf: RBF}


def convert(kernel: Any) -> tuple[Kernel, Any]:
    """The kernel without its WhiteKernel, and the `noise` that that stands for, or None."""
    terms = operands(kernel, theirs.Sum)
    whites = [term for term in terms if type(term) is theirs.WhiteKernel]
    rest = [node(term) for term in terms if type(term) is not theirs.WhiteKernel]
    if len(whites) > 1 or not rest:
        raise InputError(
            "a WhiteKernel becomes the model's noise, so there must be one, beside other summands"
        )
    noise = entries(whites[0], "noise_level")[0] if whites else None
    return rest[0] if len(rest) == 1 else Sum(*rest, scale="none"), noise


def operands(kernel: Any, operation: Any) -> list[Any]:
    if type(kernel) is not operation:
        return [kernel]
    return operands(kernel.k1, operation) + operands(kernel.k2, operation)


def entries(kernel: Any, name: str, power: int = 1) -> list[dict[str, Any]]:
    values = (np.ravel(getattr(kernel, name)).astype(float) ** power).tolist()
    hyperparameter = getattr(kernel, f"hyperparameter_{name}")
    if hyperparameter.fixed:
        return [{"value": value, "fixed": True} for value in values]
    bounds = (np.broadcast_to(hyperparameter.bounds, (len(values), 2)).astype(float) ** power).tolist()
    return [{"value": value, "bounds": ends} for value, ends in zip(values, bounds, strict=True)]


def lengthscales(kernel: Any) -> dict[str, Any]:
    each = entries(kernel, "length_scale")
    return {"lengthscale": each} if len(each) > 1 else {"lengthscale": each[0], "ard": False}


def node(kernel: Any) -> Kernel:
    kind = type(kernel)
    if kind is theirs.Sum:
        return Sum(*map(node, operands(kernel, kind)), scale="none")
    if kind is theirs.Product:
        return product(operands(kernel, kind))
    if kind is theirs.ConstantKernel:
        return Constant(scale=entries(kernel, "constant_value")[0])
    if kind is theirs.RBF:
        return RBF(**lengthscales(kernel), scale="none")
    if kind is theirs.Matern:
        if kernel.nu not in MATERNS:
            raise InputError(
                f"Matern(nu={kernel.nu}) has no counterpart in gpfit; nu may be 0.5, 1.5, 2.5 or inf"
            )
        return MATERNS[kernel.nu](**lengthscales(kernel), scale="none")
    if kind is theirs.RationalQuadratic:
        return RQ(**lengthscales(kernel), alpha=entries(kernel, "alpha")[0], scale="none")
    if kind is theirs.ExpSineSquared:
        # Over several inputs it is no `periodic`. Lists of one entry make a model refuse them.
        return Periodic(
            lengthscale=entries(kernel, "length_scale"), period=entries(kernel, "periodicity"), scale="none"
        )
    if kind is theirs.DotProduct:
        line = Linear(lengthscale={"value": 1.0, "fixed": True}, ard=False, scale="none")
        if kernel.sigma_0 == 0:
            return line
        return Sum(Constant(scale=entries(kernel, "sigma_0", 2)[0]), line, scale="none")
    if kind is theirs.WhiteKernel:
        raise InputError(
            "a WhiteKernel becomes the model's noise, so it must be a summand of the whole kernel"
        )
    raise InputError(f"scikit-learn's {kind.__name__} has no counterpart in gpfit")


def product(factors: list[Any]) -> Kernel:
    constants = [factor for factor in factors if type(factor) is theirs.ConstantKernel]
    rest = [node(factor) for factor in factors if type(factor) is not theirs.ConstantKernel]
    whole = Product(*rest, scale="none") if len(rest) > 1 else rest[0] if rest else Constant(scale="none")
    for constant in constants:
        whole = _scaled(whole, entries(constant, "constant_value")[0])
    return whole
