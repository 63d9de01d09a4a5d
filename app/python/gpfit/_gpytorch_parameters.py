"""GPyTorch's parameters, with their constraints and priors, as a config's."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from gpytorch import priors

from ._calls import InputError
from .model import Array

Member = tuple[int, ...]  # which model of a batch

# A config's name for each family, and GPyTorch's for its arguments.
FAMILIES = {
    priors.GammaPrior: ("gamma", "concentration", "rate"),
    priors.LogNormalPrior: ("lognormal", "loc", "scale"),
    priors.NormalPrior: ("normal", "loc", "scale"),
    priors.HalfCauchyPrior: ("half_cauchy", "scale"),
}


class Inexpressible(InputError):
    """gpfit has the model's likelihood, but a config cannot say how its parameters are tied or weighed."""


def as_array(tensor: Any) -> Array:
    array: Array = tensor.detach().to("cpu", torch.float64).numpy()
    return array


class Source:
    """One tensor of a module, such as a kernel's lengthscales. Its last `axes` are not the batch's."""

    def __init__(self, module: Any, name: str, axes: int, derive: Callable[[], Any] | None = None) -> None:
        self.module, self.name, self.axes, self.derive = module, name, axes, derive
        raw_name = f"raw_{name}" if f"raw_{name}" in module._parameters else name
        self.raw = getattr(module, raw_name)
        self.constraint = module._modules.get(f"{raw_name}_constraint")
        self.priors: list[Any] = []
        self.batch_shape = tuple(self.raw.shape[: self.raw.ndim - axes])
        self.size = math.prod(self.raw.shape[self.raw.ndim - axes :])

    def __str__(self) -> str:
        return f"{type(self.module).__name__}.{self.name}"

    @property
    def is_free(self) -> bool:
        return bool(self.raw.requires_grad or self.derive)

    def tensor(self) -> Any:
        """[*batch_shape][size], at the present values."""
        return (self.derive() if self.derive else getattr(self.module, self.name)).reshape(
            *self.batch_shape, -1
        )

    def spread(self, tensor: Any) -> Array:
        """What broadcasts against the parameter, as [*batch_shape][size]."""
        if tensor.numel() == 1:
            return np.full((*self.batch_shape, self.size), tensor.item())
        try:
            return np.broadcast_to(as_array(tensor), self.raw.shape).reshape(*self.batch_shape, -1)
        except ValueError:
            raise Inexpressible(f"a prior or constraint of {self} has another shape than it") from None

    @functools.cached_property
    def values(self) -> Array:
        with torch.no_grad():
            return as_array(self.tensor()).copy()

    @functools.cached_property
    def bounds(self) -> tuple[Array, Array]:
        if self.constraint is None:
            return np.full(self.values.shape, -math.inf), np.full(self.values.shape, math.inf)
        return self.spread(self.constraint.lower_bound), self.spread(self.constraint.upper_bound)

    @functools.cached_property
    def prior(self) -> tuple[str, list[Array]] | None:
        if not self.priors:
            return None
        prior = self.priors[0]
        if type(prior) not in FAMILIES or prior._transform is not None:
            how = "" if prior._transform is None else ", with its transform,"
            raise Inexpressible(f"the {type(prior).__name__} of {self}{how} has no counterpart in gpfit")
        if any(other is not prior for other in self.priors):
            raise Inexpressible(f"{self} has several priors")
        family, *arguments = FAMILIES[type(prior)]
        return family, [self.spread(getattr(prior, argument)) for argument in arguments]

    def place(self, member: Member, index: int) -> tuple[int, ...]:
        own = member[len(member) - len(self.batch_shape) :]
        return (*(at % length for at, length in zip(own, self.batch_shape, strict=True)), index)

    def store(self) -> None:
        """Writes `values` into the module. A transformed constraint never reaches its bounds."""
        values = self.values
        is_transformed = self.constraint is not None and self.constraint.enforced
        if is_transformed:
            low, high = self.bounds
            margin = 8 * torch.finfo(self.constraint.lower_bound.dtype).eps
            near_low, near_high = (
                np.where(np.isfinite(end), margin * abs(end), 0) + 1e-30 for end in self.bounds
            )
            values = np.clip(values, low + near_low, high - near_high - near_low)
        tensor = torch.from_numpy(values).reshape(self.raw.shape).to(self.raw.device)
        with torch.no_grad():
            self.raw.copy_(self.constraint.inverse_transform(tensor) if is_transformed else tensor)


class Entry(NamedTuple):
    """One of gpfit's parameters: factor * source[index] ** power."""

    source: Source
    at: int
    factor: float = 1.0
    power: float = 1.0

    def converted(self, theirs: Any) -> Any:
        return self.factor * theirs**self.power

    def value(self, member: Member) -> float:
        return float(self.converted(self.source.values[self.source.place(member, self.at)]))

    def take(self, member: Member, value: float) -> None:
        self.source.values[self.source.place(member, self.at)] = (value / self.factor) ** (1 / self.power)

    def spec(self, member: Member, is_signed: bool) -> dict[str, Any]:
        """The parameter as a config writes it."""
        source, value = self.source, self.value(member)
        if source.derive:
            raise Inexpressible(f"{type(source.module).__name__} has no counterpart in gpfit")
        if not source.is_free:
            return {"value": value, "fixed": True}
        place = source.place(member, self.at)
        low, high = (
            self.converted(float(end[place] if is_signed else max(end[place], 0))) for end in source.bounds
        )
        spec = {"value": min(max(value, low), high), "bounds": [low, high]}
        if source.prior:
            family, arguments = source.prior
            spec["prior"] = {
                family: self.prior_arguments(family, *(float(each[place]) for each in arguments))
            }
        return spec

    def prior_arguments(self, family: str, a: float, b: float = math.nan) -> Any:
        """Priors have no Jacobian, so this is the same function of the new value, up to a constant. GPyTorch
        counts a prior once for each use of its module, which raises the density to a power."""
        uses = len(self.source.priors)
        if family == "lognormal":  # a Gaussian bump in the logarithm, which peaks at mu - sigma^2
            sigma = self.power * b / math.sqrt(uses)
            return [math.log(self.factor) + self.power * a + (sigma**2 - self.power * b**2), sigma]
        if self.power == 1 and family == "normal":
            return [self.factor * a, self.factor * b / math.sqrt(uses)]
        if self.power == 1 and family == "gamma" and uses * a > uses - 1:
            return [uses * a - (uses - 1), uses * b / self.factor]
        if self.power == 1 and family == "half_cauchy" and uses == 1:
            return self.factor * a
        raise Inexpressible(
            f"the {type(self.source.priors[0]).__name__} of {self.source} has no counterpart in gpfit"
        )


class Parameter(NamedTuple):
    """What one key of a config holds. With a `column` of labels, there are `per_label` entries for each of
    0, 1, ... An entry of None is a fixed 0."""

    entries: Sequence[Entry | None]
    column: str | None = None
    per_label: int = 1


class _Read(NamedTuple):
    name: str


class _Spy:
    """Stands for a module, to find which attribute a prior's closure returns untouched."""

    def __getattr__(self, name: str) -> Any:
        return _Read(name)


class Sources:
    """Those of one model, each made once."""

    def __init__(self) -> None:
        self.all: dict[tuple[int, str], Source] = {}

    def entries(
        self, module: Any, name: str, axes: int, factor: float = 1.0, power: float = 1.0
    ) -> list[Entry]:
        if (id(module), name) not in self.all:
            self.all[id(module), name] = Source(module, name, axes)
        source = self.all[id(module), name]
        return [Entry(source, at, factor, power) for at in range(source.size)]

    def derived(self, module: Any, name: str, axes: int, derive: Callable[[], Any]) -> list[Entry]:
        self.all.setdefault((id(module), name), Source(module, name, axes, derive))
        return self.entries(module, name, axes)

    def attach_priors(self, root: Any) -> None:
        raws = {id(source.raw): source for source in self.all.values()}
        for source in self.all.values():
            if raws[id(source.raw)] is not source:
                raise Inexpressible(
                    f"{source} is one tensor with {raws[id(source.raw)]}; share the module instead"
                )
        for name, module, prior, closure, _ in root.named_priors():
            try:
                read = closure(_Spy())
            except Exception:  # it computes something
                read = None
            if type(read) is not _Read or (id(module), read.name) not in self.all:
                raise Inexpressible(f"the {type(prior).__name__} {name} is not of one parameter as it stands")
            self.all[id(module), read.name].priors.append(prior)
