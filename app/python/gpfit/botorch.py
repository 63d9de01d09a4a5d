"""gpfit's speed in a BoTorch loop:

from gpfit.botorch import accelerate, fit_gpytorch_mll

fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
acquisition = qLogNoisyExpectedImprovement(accelerate(model), train_X)

What has no counterpart in gpfit raises InputError, which names it.
"""

import copy
from typing import Any

import botorch.fit
import torch
from botorch.models.gpytorch import GPyTorchModel
from botorch.models.model import ModelList
from gpytorch.mlls import ExactMarginalLogLikelihood, SumMarginalLogLikelihood

from ._botorch_fit import fit_in_botorch, fit_in_gpfit
from ._botorch_posterior import take_over
from ._calls import ComputationError, InputError
from ._gpytorch_kernels import standard_class
from ._gpytorch_model import Running, Translation
from ._gpytorch_parameters import Inexpressible

__all__ = ["accelerate", "fit_gpytorch_mll"]


def _running(backend: str, threads: int | None, device: int | str) -> Running:
    return {"backend": backend, "threads": threads or torch.get_num_threads(), "device": device}


def fit_gpytorch_mll(
    mll: Any,
    closure: Any = None,
    optimizer: Any = None,
    closure_kwargs: dict[str, Any] | None = None,
    optimizer_kwargs: dict[str, Any] | None = None,
    *,
    starts: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    device: int | str = 0,
    **kwargs: Any,
) -> Any:
    """Stands in for botorch.fit.fit_gpytorch_mll: fits the model, and returns `mll` in evaluation mode.

    `starts` is a config's `fit.starts`. `backend` and `device` are as in gpfit.Model, and `threads` are
    PyTorch's unless given. With `optimizer` or `optimizer_kwargs`, BoTorch's optimizer runs on gpfit's
    likelihood. A `closure` is an objective of your own, so that fit is all BoTorch's."""
    arguments = {"optimizer": optimizer, "optimizer_kwargs": optimizer_kwargs, **kwargs}
    if closure is not None or closure_kwargs:
        return botorch.fit.fit_gpytorch_mll(mll, closure=closure, closure_kwargs=closure_kwargs, **arguments)
    running = _running(backend, threads, device)
    if isinstance(mll, SumMarginalLogLikelihood):
        mll.train()
        for each in mll.mlls:
            fit_gpytorch_mll(each, starts=starts, **running, **arguments)
        return mll.eval()
    if standard_class(type(mll)) is not ExactMarginalLogLikelihood:
        raise InputError(f"{type(mll).__name__} has no counterpart in gpfit")
    for name in ("custom_fit", "compute_custom_loss"):
        if hasattr(mll.model, name):
            raise InputError(f"{type(mll.model).__name__}.{name} has no counterpart in gpfit")
    mll.train()
    whole = Translation(mll.model, mll.likelihood)
    if optimizer is None and not optimizer_kwargs:
        try:
            fit_in_gpfit(whole, running, starts)
            return mll.eval()
        except (Inexpressible, ComputationError):  # BoTorch's optimizer tries other starts
            pass
    return fit_in_botorch(mll, whole, running, **arguments)


def accelerate(
    model: Any,
    *,
    in_place: bool = False,
    backend: str = "auto",
    threads: int | None = None,
    device: int | str = 0,
) -> Any:
    """A copy of a BoTorch model, in a subclass, whose posterior gpfit computes and differentiates.

    Tensors keep their device and type; gpfit works in float64. The last keywords are fit_gpytorch_mll's."""
    fast = model if in_place else copy.deepcopy(model)
    if isinstance(fast, ModelList):
        for each in fast.models:
            accelerate(each, in_place=True, backend=backend, threads=threads, device=device)
    elif isinstance(fast, GPyTorchModel):
        take_over(fast, _running(backend, threads, device))
    else:
        raise InputError(f"accelerate takes BoTorch's GPyTorch models, got {type(fast).__name__}")
    return fast
