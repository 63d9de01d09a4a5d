"""The kernel in tensor operations. `xp` is torch or jax.numpy, so those peers share the formulas."""

import math
from collections.abc import Callable
from typing import Any

from .model import Node

Array = Any


def leaf(xp: Any, node: Node, values: list[Array], a: Array, b: Array) -> Array:
    if node.kind == "constant":
        return 1 + 0 * a[:, :1] * b[:, 0]

    def per_input(kind: str) -> list[Array]:
        value = values[node.slots[kind]]
        return [value[i % len(value)] for i in range(len(node.columns))]

    inputs = [
        (a[:, c, None], b[:, c], length)
        for c, length in zip(node.columns, per_input("lengthscale"), strict=True)
    ]
    if node.kind == "linear":
        return sum(u * v / length**2 for u, v, length in inputs)
    if node.kind == "hamming":
        return xp.exp(-sum(xp.abs(xp.sign(u - v)) / length for u, v, length in inputs))
    if node.kind == "periodic":
        rates = [
            math.pi * span / period for span, period in zip(node.spans, per_input("period"), strict=True)
        ]
        return xp.exp(
            -2
            * sum(
                (xp.sin(rate * (u - v)) / length) ** 2
                for (u, v, length), rate in zip(inputs, rates, strict=True)
            )
        )
    squared = sum(((u - v) / length) ** 2 for u, v, length in inputs)
    if node.kind == "rbf":
        return xp.exp(-squared / 2)
    if node.kind == "rq":
        alpha = values[node.slots["alpha"]]
        return xp.exp(-alpha * xp.log1p(squared / (2 * alpha)))
    twice_nu = int(node.kind[-2])
    s = xp.sqrt(twice_nu * squared + 1e-300)
    polynomial = 1 if twice_nu == 1 else 1 + s if twice_nu == 3 else 1 + s + s * s / 3
    return polynomial * xp.exp(-s)


def covariance(
    xp: Any, node: Node, values: list[Array], a: Array, b: Array, leaf: Callable[..., Array] = leaf
) -> Array:
    terms = [covariance(xp, child, values, a, b, leaf) for child in node.children]
    if node.kind == "mix":
        terms = [values[node.slots["weights"]][i] * term for i, term in enumerate(terms)]
    result = (
        math.prod(terms) if node.kind == "product" else sum(terms) if terms else leaf(xp, node, values, a, b)
    )
    return result * values[node.slots["scale"]] if "scale" in node.slots else result
