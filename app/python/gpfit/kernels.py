"""Kernels as objects that compose with + and *. Each stands for a node of the config language.

A leaf's inputs are names or column numbers, or none for all inputs. Its keywords are the node's keys:
`Matern52("age", 2, lengthscale={"value": 0.5, "fixed": True}, name="size")`.
"""

import copy
import numbers
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ._calls import InputError
from ._table import column_values

__all__ = [
    "RBF",
    "RQ",
    "After",
    "Before",
    "Constant",
    "Coregion",
    "Cosine",
    "Hamming",
    "Kernel",
    "Linear",
    "Matern12",
    "Matern32",
    "Matern52",
    "Mix",
    "Oscillator",
    "Periodic",
    "Product",
    "Sum",
    "from_gpytorch",
    "from_sklearn",
]


class Kernel:
    type_key: ClassVar[str]
    _model_keys: Mapping[str, Any] = {}
    __array_ufunc__ = None  # so that a NumPy number times a kernel comes to __rmul__

    def __init__(self, operands: Sequence[Any], keys: dict[str, Any]) -> None:
        self.operands, self.keys = list(operands), keys

    def model_keys(self) -> dict[str, Any]:
        """The config's other keys, dotted, that a converted kernel brings along unless they are set."""
        children = [operand.model_keys() for operand in self.operands if isinstance(operand, Kernel)]
        return {key: value for keys in (*children, self._model_keys) for key, value in keys.items()}

    def to_dict(self, columns: Collection[str] = ()) -> dict[str, Any]:
        """The config's node. A numbered input takes its name from `columns`, or else is x0, x1, ..."""

        def resolve(operand: Any) -> Any:
            if isinstance(operand, Kernel):
                return operand.to_dict(columns)
            if not isinstance(operand, numbers.Integral):
                return operand
            if columns and not -len(columns) <= int(operand) < len(columns):
                raise InputError(f"{self!r} reads column {operand}, but there are {len(columns)} columns")
            return list(columns)[int(operand)] if columns else f"x{operand}"

        return {self.type_key: [resolve(operand) for operand in self.operands] or None, **self.keys}

    def _operands_in(self, kind: type["Kernel"]) -> list["Kernel"]:
        return self.operands if type(self) is kind and not self.keys and not self._model_keys else [self]

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            return NotImplemented
        return Sum(*self._operands_in(Sum), *other._operands_in(Sum))

    def __radd__(self, other: int) -> "Kernel":
        """sum(kernels) starts from 0."""
        return self if other == 0 else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        """A number is the starting value of a scale."""
        if isinstance(other, Kernel):
            left, right = self._without_start_scale(), other._without_start_scale()
            product = Product(*left._operands_in(Product), *right._operands_in(Product))
            scales = [kernel.keys["scale"] for kernel in (self, other) if kernel._has_start_scale()]
            for scale in scales:  # one scale for the product, since several could not be told apart
                product.keys["scale"] = scale * product.keys.get("scale", 1)
            return product
        if not isinstance(other, numbers.Real):
            return NotImplemented
        if "scale" in self.keys and not self._has_start_scale():
            return Product(self, scale=other)
        return self._with_keys(self.keys | {"scale": other * self.keys.get("scale", 1)})

    def __rmul__(self, other: float) -> "Kernel":
        return self * other

    def _has_start_scale(self) -> bool:
        return isinstance(self.keys.get("scale"), numbers.Real)

    def _without_start_scale(self) -> "Kernel":
        return self._with_keys(
            {key: value for key, value in self.keys.items() if key != "scale" or not self._has_start_scale()}
        )

    def _with_keys(self, keys: dict[str, Any]) -> "Kernel":
        changed = copy.copy(self)
        changed.keys = keys
        return changed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and (repr(self), self.model_keys()) == (
            repr(other),
            other.model_keys(),
        )

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        arguments = [*map(repr, self.operands), *(f"{key}={value!r}" for key, value in self.keys.items())]
        return f"{type(self).__name__}({', '.join(arguments)})"


class _Leaf(Kernel):
    def __init__(self, *inputs: str | int | Sequence[str | int], **keys: Any) -> None:
        groups = [[item] if isinstance(item, str | int | np.integer) else item for item in inputs]
        super().__init__([item for group in groups for item in group], keys)


class _Combination(Kernel):
    def __init__(self, *children: Kernel, **keys: Any) -> None:
        super().__init__(children, keys)


class RBF(_Leaf):
    type_key = "rbf"


class Matern12(_Leaf):
    type_key = "matern12"


class Matern32(_Leaf):
    type_key = "matern32"


class Matern52(_Leaf):
    type_key = "matern52"


class RQ(_Leaf):
    type_key = "rq"


class Periodic(_Leaf):
    type_key = "periodic"


class Linear(_Leaf):
    type_key = "linear"


class Hamming(_Leaf):
    type_key = "hamming"


class Cosine(_Leaf):
    type_key = "cosine"


class Oscillator(_Leaf):
    type_key = "oscillator"


class After(_Leaf):
    type_key = "after"


class Before(_Leaf):
    type_key = "before"


class Coregion(_Leaf):
    type_key = "coregion"


class _IndexedCoregion(Coregion):
    """Its labels are 0, 1, ..., and its lists are in that order, where a config's follow the table."""

    def to_dict(self, columns: Collection[str] = ()) -> dict[str, Any]:
        node = super().to_dict(columns)
        if not isinstance(columns, Mapping) or not columns:
            return node
        (name,) = node[self.type_key]
        cells = column_values(columns[name])[0].tolist()
        tasks = list(dict.fromkeys(map(float, cells)))
        for key in ("loadings", "own"):
            if isinstance(node[key], list):
                size = self.keys["rank"] if key == "loadings" else 1
                if strays := set(tasks) - set(range(len(node[key]) // size)):
                    raise InputError(f"{name!r} holds {min(strays):g}, which is no task of the IndexKernel")
                node[key] = [node[key][int(task) * size + i] for task in tasks for i in range(size)]
        return node


class Constant(Kernel):
    type_key = "constant"

    def __init__(self, **keys: Any) -> None:
        super().__init__([], keys)


class Sum(_Combination):
    type_key = "sum"


class Product(_Combination):
    type_key = "product"


class Mix(_Combination):
    type_key = "mix"


# Other libraries' values are in the units of the data as given.
UNTRANSFORMED = {"data.normalize": False, "data.standardize": False}


def from_gpytorch(kernel: Any, inputs: int | None = None) -> Kernel:
    """A GPyTorch kernel, with its values, priors and bounds. What has no counterpart raises InputError.

    A model with it leaves the data untransformed, unless its config says otherwise. `inputs`, the number of
    columns, is needed only by a CategoricalKernel that has neither `active_dims` nor `ard_num_dims`."""
    from ._gpytorch_kernels import convert

    converted = convert(kernel, inputs)
    converted._model_keys = UNTRANSFORMED
    return converted


def from_sklearn(kernel: Any) -> Kernel:
    """A scikit-learn kernel, with its values and bounds. What has no counterpart raises InputError.

    A model with it leaves the data untransformed, and takes its `noise` from any WhiteKernel among the
    summands, unless its config says otherwise."""
    from ._sklearn_kernels import convert

    converted, noise = convert(kernel)
    converted._model_keys = UNTRANSFORMED | ({"noise": noise} if noise else {})
    return converted


def _scaled(kernel: Kernel, scale: Any) -> Kernel:
    """For the converters, whose nodes all say whether they have a scale."""
    if kernel.keys["scale"] != "none":
        return Product(kernel, scale=scale)
    kernel.keys["scale"] = scale
    return kernel
