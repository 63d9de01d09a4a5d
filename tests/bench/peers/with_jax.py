"""The method of with_torch, all under JAX's jit."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from .formulas import covariance
from .model import Model


def evaluation(model: Model, device: str) -> Callable[[], float]:
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", device)

    def evaluate(values: list[Any], x: Any, y: Any) -> Any:
        identity = jnp.eye(len(y))
        matrix, pull_back = jax.vjp(
            lambda v: covariance(jnp, model.root, v, x, x) + v[model.noise] * identity, values
        )
        factor = jnp.linalg.cholesky(matrix)
        inverse = jax.scipy.linalg.cho_solve((factor, True), identity)
        residual = y - values[model.mean]
        alpha = inverse @ residual
        result = -residual @ alpha / 2 - jnp.log(jnp.diag(factor)).sum() - len(y) * math.log(2 * math.pi) / 2
        return result, pull_back((jnp.outer(alpha, alpha) - inverse) / 2), alpha.sum()

    compiled = jax.jit(evaluate)
    arguments = [jnp.array(p.value) for p in model.parameters], jnp.array(model.x), jnp.array(model.y)
    return lambda: float(jax.block_until_ready(compiled(*arguments))[0])
