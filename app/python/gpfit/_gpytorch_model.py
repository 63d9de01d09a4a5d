"""An exact GPyTorch model, or a batch of them, as gpfit's models."""

import json
from collections.abc import Callable, Iterator
from ctypes import byref
from typing import Any

import numpy as np
import torch
from botorch.models import MultiTaskGP, SingleTaskGP
from gpytorch import likelihoods, means
from gpytorch.likelihoods.noise_models import HeteroskedasticNoise
from gpytorch.models import ExactGP

from ._calls import InputError
from ._gpytorch_kernels import SIGNED, Converter, nodes_of, standard_class, written
from ._gpytorch_parameters import Entry, Inexpressible, Member, Parameter, Sources, as_array
from ._library import CParameter, library
from .model import Array, Model

ZERO = {"value": 0.0, "fixed": True}
# A task without rows gets one of this variance, which tells nothing and makes its label known.
UNINFORMATIVE = 1e14
Running = dict[str, Any]  # backend, threads and device


class Translation:
    """The table's column xN is the input N as the kernel sees it. tN is that as a whole number, and nN is the
    same as the likelihood sees it, which is before a MultiTaskGP renumbers its tasks."""

    def __init__(self, model: Any, likelihood: Any) -> None:
        if not isinstance(model, ExactGP) or not all(
            hasattr(model, name) for name in ("mean_module", "covar_module")
        ):
            raise InputError(f"{type(model).__name__} is no ExactGP with a mean_module and a covar_module")
        if model.train_inputs is None or len(model.train_inputs) != 1:
            raise InputError(f"this {type(model).__name__} needs one tensor of training inputs")
        self.model, self.sources = model, Sources()
        self.is_multitask = type(model).forward is MultiTaskGP.forward
        self.has_own_forward = not self.is_multitask and type(model).forward is not SingleTaskGP.forward
        self.inputs = self.training_inputs()
        self.width = self.inputs.shape[-1]
        self.tree = Converter(self.sources, "t{}".format).node(model.covar_module, list(range(self.width)))
        self.known_noise: Any = None
        self.noise = self._noise(likelihood)
        self.slopes: Parameter | None = None
        self.other_mean: Any = None  # a module that PyTorch evaluates
        self.mean = self._mean(model.mean_module)
        if self.has_own_forward:
            self._check_forward()
        self.batch_shape = np.broadcast_shapes(
            self.inputs.shape[:-2],
            model.train_targets.shape[:-1],
            () if self.known_noise is None else self.known_noise.shape[:-1],
            *(source.batch_shape for source in self.sources.all.values()),
        )
        operands = {
            each for node in nodes_of(self.tree) for each in node.operands if isinstance(each, int | str)
        }
        names = {each if isinstance(each, str) else f"x{each}" for each in operands}
        names |= {f"x{at}" for at in range(self.width) if self.slopes}
        self.columns = sorted(names | {each.column for each in (self.noise, self.mean) if each.column})
        self._origins = np.array([int(name[1:]) for name in self.columns], int)
        self._is_whole = np.array([name[0] != "x" for name in self.columns], bool)

    def training_inputs(self) -> Any:
        """After the input transform, which in evaluation BoTorch has applied already."""
        inputs = self.model.train_inputs[0]
        transforms = self.model.training and hasattr(self.model, "transform_inputs")
        return self.model.transform_inputs(inputs) if transforms else inputs

    def kernel_inputs(self, inputs: Any) -> Any:
        return torch.cat(self.model._split_inputs(inputs), -1) if self.is_multitask else inputs

    def _noise(self, likelihood: Any) -> Parameter:
        kind = standard_class(type(likelihood))
        if type(getattr(likelihood, "noise_covar", None)) is HeteroskedasticNoise:
            kind = HeteroskedasticNoise
        if kind is likelihoods.GaussianLikelihood:
            return Parameter(self.sources.entries(likelihood.noise_covar, "noise", 1))
        if kind is likelihoods.FixedNoiseGaussianLikelihood:
            self.known_noise, fitted = likelihood.noise_covar.noise, likelihood.second_noise_covar
            return Parameter([None] if fitted is None else self.sources.entries(fitted, "noise", 1))
        if kind is likelihoods.HadamardGaussianLikelihood:
            column = 0 if self.width == 1 else likelihood.task_feature_index % self.width
            return Parameter(self.sources.entries(likelihood.noise_covar, "noise", 1), f"n{column}")
        raise InputError(f"{kind.__name__} has no counterpart in gpfit")

    def _mean(self, mean: Any) -> Parameter:
        kind = standard_class(type(mean))
        if kind is means.ZeroMean:
            return Parameter([None])
        if kind is means.ConstantMean:
            return Parameter(self.sources.entries(mean, "constant", 0))
        if kind is means.MultitaskMean and self.is_multitask:
            for base in mean.base_means:
                if standard_class(type(base)) not in (means.ZeroMean, means.ConstantMean):
                    raise InputError(f"a MultitaskMean of {type(base).__name__} has no counterpart in gpfit")
            levels = [self._mean(base).entries[0] for base in mean.base_means]
            return Parameter(levels, f"t{self.model._task_feature}")
        if kind is means.LinearMean:
            self.slopes = Parameter(self.sources.entries(mean, "weights", 2))
            return Parameter([None] if mean.bias is None else self.sources.entries(mean, "bias", 1))
        self.other_mean = mean
        return Parameter([None])

    def _check_forward(self) -> None:
        """A model of the user's own must be what its two modules say."""
        model, rows = self.model, slice(0, 16)
        with torch.no_grad():
            inputs = self.kernel_inputs(self.inputs)[..., rows, :] if not model.training else self.inputs
            found = model.forward(model.train_inputs[0] if model.training else inputs)
            mean = model.mean_module(inputs)
            covariance = model.covar_module(inputs[..., rows, :]).to_dense()
            is_plain = (
                found.mean.shape == mean.shape
                and len(found.event_shape) == 1
                and torch.allclose(found.mean, mean, atol=1e-6)
                and torch.allclose(
                    found.lazy_covariance_matrix.to_dense()[..., rows, rows], covariance, atol=1e-5
                )
            )
        if not is_plain:
            raise InputError(f"{type(model).__name__}.forward is more than its mean_module and covar_module")

    def residuals(self, kernel_inputs: Any) -> Any:
        targets = self.model.train_targets
        return targets if self.other_mean is None else targets - self.other_mean(kernel_inputs)

    def points(self, inputs: Array) -> Array:
        """[...][columns] from [...][width]."""
        points = inputs.take(self._origins, -1)
        if self._is_whole.any():
            points[..., self._is_whole] = np.trunc(points[..., self._is_whole])
        return points

    def input_gradient(self, by_points: Array) -> Array:
        """The reverse."""
        gradient = np.zeros((*by_points.shape[:-1], self.width))
        gradient[..., self._origins[~self._is_whole]] = by_points[..., ~self._is_whole]
        return gradient

    def tables(self, inputs: Any, residuals: Any) -> Iterator[tuple[Member, dict[str, Array]]]:
        rows = self.model.train_targets.shape[-1]
        if inputs.shape[-2] != rows:
            raise InputError(f"the model has {inputs.shape[-2]} transformed inputs for {rows} targets")
        points = self.points(as_array(self.kernel_inputs(inputs)))
        columns = {name: points[..., at] for at, name in enumerate(self.columns)}
        if self.noise.column:
            columns[self.noise.column] = np.trunc(as_array(inputs[..., int(self.noise.column[1:])]))
        columns["y"] = as_array(residuals)
        if self.known_noise is not None:
            columns["v"] = as_array(self.known_noise)
        if not np.isfinite(columns["y"]).all() or not np.isfinite(points).all():
            raise InputError("the model's training data hold NaN or infinity")
        shape = (*self.batch_shape, rows)
        columns = {
            name: each if each.shape == shape else np.broadcast_to(each, shape)
            for name, each in columns.items()
        }
        for member in np.ndindex(self.batch_shape):
            yield member, self._with_every_task({name: each[member] for name, each in columns.items()})

    def _with_every_task(self, table: dict[str, Array]) -> dict[str, Array]:
        parameters = [each for node in nodes_of(self.tree) for each in node.keys.values()] + [self.mean]
        for parameter in parameters:
            if isinstance(parameter, Parameter) and parameter.column:
                tasks = np.arange(len(parameter.entries) // parameter.per_label)
                missing = np.setdiff1d(tasks, table[parameter.column])
                if missing.size:
                    table = {"v": np.zeros(len(table["y"]))} | table
                    added = {name: np.repeat(each[:1], missing.size) for name, each in table.items()}
                    added |= {parameter.column: missing, "v": np.full(missing.size, UNINFORMATIVE)}
                    table = {name: np.concatenate([each, added[name]]) for name, each in table.items()}
        return table


class MemberModel:
    """One model of the batch. describe(entry, member, is_signed) gives a parameter's keys in the config."""

    def __init__(
        self,
        whole: Translation,
        member: Member,
        table: dict[str, Array],
        describe: Callable[[Entry, Member, bool], dict[str, Any]],
        running: Running,
        ties: bool = False,
        **fit: Any,
    ) -> None:
        self._member, self._table, self._describe = member, table, describe
        self._entries: dict[str, list[Entry | None]] = {}  # by a parameter's name, up to any bracket
        mean = self._observation("mean", whole.mean)
        if whole.slopes:
            inputs = [f"x{at}" for at in range(whole.width)]
            mean |= {"linear": inputs, "slope": self._write("mean", "slope", whole.slopes)}
        data = {"target": "y", "normalize": False, "standardize": False, "empty_inputs": "error"}
        config = {
            "data": data | ({"noise_variance": "v"} if "v" in table else {}),
            "kernel": written(whole.tree, self._write, ties).to_dict(),
            "noise": self._observation("noise", whole.noise),
            "mean": mean,
            "inference": "exact",
            "fit": fit,
        }
        self.model = Model(table, "y", json.dumps(config).replace("Infinity", ".inf"), **running)

    def entries(self) -> list[Entry | None]:
        """What each of the model's parameters stands for; None for a constant."""
        waiting = {name: iter(entries) for name, entries in self._entries.items()}
        found: list[Entry | None] = []
        item = CParameter()
        while library.gpfit_model_parameter(self.model._handle, len(found), byref(item)):
            name = item.name.decode().partition("[")[0]
            found.append(next(waiting[name]) if name in waiting else None)
        return found

    def _specs(self, name: str, key: str, parameter: Parameter) -> list[dict[str, Any]]:
        entries = list(parameter.entries)
        if parameter.column:  # a config's lists go by the labels' first appearance
            size, tasks = (
                parameter.per_label,
                dict.fromkeys(self._table[parameter.column].astype(int).tolist()),
            )
            strays = {task for task in tasks if not 0 <= task < len(entries) // size}
            if strays and key != "noise":  # where GPyTorch gives such a task none
                raise InputError(f"the training inputs have the task {min(strays)}, which the model lacks")
            entries = [
                None if task in strays else entries[task * size + i] for task in tasks for i in range(size)
            ]
        self._entries[name] = entries
        return [self._describe(entry, self._member, key in SIGNED) if entry else ZERO for entry in entries]

    def _write(self, node: str, key: str, parameter: Parameter) -> Any:
        specs = self._specs(f"{node}.{key}", key, parameter)
        return specs[0] if len(specs) == 1 else merged(specs) or specs

    def _observation(self, key: str, parameter: Parameter) -> dict[str, Any]:
        specs = self._specs(key, key, parameter)
        if not parameter.column:
            return dict(specs[0])
        if not (spec := merged(specs)):
            raise Inexpressible(f"the tasks' {key}s have different priors or bounds")
        return spec | {"by": parameter.column}


def merged(specs: list[dict[str, Any]]) -> dict[str, Any] | None:
    """One mapping with a list of values, if they differ in nothing else."""
    common = specs[0] | {"value": [spec["value"] for spec in specs]}
    return common if all(spec | {"value": common["value"]} == common for spec in specs) else None
