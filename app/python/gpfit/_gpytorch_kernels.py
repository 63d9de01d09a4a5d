"""GPyTorch's kernels as gpfit's. A converted tree holds Parameters, which `written` turns into a config's."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import torch
from gpytorch import kernels as theirs

from ._calls import InputError
from ._gpytorch_parameters import Inexpressible, Parameter, Sources
from .kernels import (
    RBF,
    RQ,
    Constant,
    Cosine,
    Hamming,
    Kernel,
    Linear,
    Matern12,
    Matern32,
    Matern52,
    Periodic,
    Product,
    Sum,
    _IndexedCoregion,
    _scaled,
)

Columns = list[int] | None  # None for all, of which the number is not known
MATERNS = {0.5: Matern12, 1.5: Matern32, 2.5: Matern52}
UNIT = {"value": 1.0, "fixed": True}
SIGNED = ("loadings", "mean", "slope")


def standard_class(kind: type) -> type:
    """The class that a module computes as: its own, or the parent of a subclass that only sets itself up."""
    adds_behaviour = any(
        name == "__call__" or not name.startswith("__") for name in vars(kind).keys() - {"_abc_impl"}
    )
    is_library = kind.__module__.startswith("gpytorch.")
    return (
        kind
        if adds_behaviour or is_library or len(kind.__bases__) != 1
        else standard_class(kind.__bases__[0])
    )


def is_botorchs(kind: type, name: str) -> bool:
    return kind.__name__ == name and kind.__module__.startswith("botorch.")


class Converter:
    """`task_column` gives the input that holds a column's values as whole numbers."""

    def __init__(self, sources: Sources, task_column: Callable[[int], Any] = lambda column: column) -> None:
        self.sources, self.task_column = sources, task_column

    def node(self, kernel: Any, columns: Columns) -> Kernel:
        """As a call of the kernel, which picks its active_dims."""
        if kernel.active_dims is None:
            return self.forward(kernel, columns)
        picked = kernel.active_dims.reshape(-1).tolist()
        if columns is not None and not all(0 <= at < len(columns) for at in picked):
            raise InputError(
                f"{type(kernel).__name__} has active_dims={picked}, but gets {len(columns)} columns"
            )
        return self.forward(kernel, picked if columns is None else [columns[at] for at in picked])

    def forward(self, kernel: Any, columns: Columns) -> Kernel:
        kind = standard_class(type(kernel))
        if kind is theirs.ScaleKernel:  # it picks the columns in its child's stead
            return _scaled(
                self.forward(kernel.base_kernel, columns), self.parameter(kernel, "outputscale", 0)
            )
        if kind in (theirs.AdditiveKernel, theirs.ProductKernel):
            children = [self.node(child, columns) for child in kernel.kernels]
            return (Sum if kind is theirs.AdditiveKernel else Product)(*children, scale="none")
        if kind is theirs.ConstantKernel:
            return Constant(scale=self.parameter(kernel, "constant", 1))
        if columns is None and kernel.ard_num_dims:
            columns = list(range(kernel.ard_num_dims))
        leaf = self.leaf(kernel, kind, columns)
        leaf.keys.setdefault("scale", "none")
        return leaf

    def leaf(self, kernel: Any, kind: type, columns: Columns) -> Kernel:
        inputs = columns or []
        if kind is theirs.RBFKernel:
            return RBF(inputs, **self.lengthscales(kernel, columns))
        if kind is theirs.MaternKernel and kernel.nu in MATERNS:
            return MATERNS[kernel.nu](inputs, **self.lengthscales(kernel, columns))
        if kind is theirs.RQKernel:
            return RQ(inputs, **self.lengthscales(kernel, columns), alpha=self.parameter(kernel, "alpha", 1))
        if kind is theirs.PeriodicKernel:
            period = self.parameter(kernel, "period_length", 2)
            return Periodic(inputs, **self.lengthscales(kernel, columns, power=0.5), period=period)
        if kind is theirs.LinearKernel:
            return self.linear(kernel, columns)
        if kind is theirs.CosineKernel:
            require_one_input(kernel, columns)
            return Cosine(inputs, period=self.parameter(kernel, "period_length", 2, factor=2.0))
        if is_botorchs(kind, "CategoricalKernel"):  # it averages where hamming adds up
            if columns is None:
                raise InputError(
                    "this CategoricalKernel depends on the number of columns: give it as `inputs`"
                )
            return Hamming(inputs, **self.lengthscales(kernel, columns, factor=len(columns)))
        if kind is theirs.IndexKernel or is_botorchs(kind, "PositiveIndexKernel"):
            require_one_input(kernel, columns)
            return self.tasks(kernel, kind, self.task_column(inputs[0] if inputs else 0))
        raise InputError(f"{type(kernel).__name__} has no counterpart in gpfit")

    def parameter(self, module: Any, name: str, axes: int, **conversion: float) -> Parameter:
        return Parameter(self.sources.entries(module, name, axes, **conversion))

    def lengthscales(self, kernel: Any, columns: Columns, **conversion: float) -> dict[str, Any]:
        parameter = self.parameter(kernel, "lengthscale", 2, **conversion)
        is_shared = shares_one(kernel, parameter, columns)
        return {"lengthscale": parameter} | ({"ard": False} if is_shared else {})

    def linear(self, kernel: Any, columns: Columns) -> Kernel:
        """A variance is a scale, which keeps its prior's family where a lengthscale would not."""
        variances = self.parameter(kernel, "variance", 2)
        if len(variances.entries) == 1 or columns is None:
            return Linear(columns or [], lengthscale=UNIT, ard=False, scale=variances)
        shares_one(kernel, variances, columns)
        pairs = zip(columns, variances.entries, strict=True)
        return Sum(*(Linear(column, lengthscale=UNIT, scale=Parameter([entry])) for column, entry in pairs))

    def tasks(self, kernel: Any, kind: type, column: Any) -> Kernel:
        if kind is theirs.IndexKernel:
            loadings, own = (
                self.sources.entries(kernel, "covar_factor", 2),
                self.sources.entries(kernel, "var", 1),
            )
        else:

            def unit() -> Any:
                """[*batch][1]: what the matrix is divided by."""
                variances = kernel.covar_factor.square().sum(-1) + kernel.var
                target = variances[..., kernel.target_task_index, None]
                return target if kernel.unit_scale_for_target else torch.ones_like(target)

            loadings = self.sources.derived(
                kernel, "covar_factor", 2, lambda: kernel.covar_factor / unit().sqrt()[..., None]
            )
            own = self.sources.derived(kernel, "var", 1, lambda: kernel.var / unit())
        rank = len(loadings) // len(own)
        return _IndexedCoregion(
            column, rank=rank, loadings=Parameter(loadings, column, rank), own=Parameter(own, column)
        )


def require_one_input(kernel: Any, columns: Columns) -> None:
    if columns is not None and len(columns) != 1:
        raise InputError(
            f"{type(kernel).__name__} has a counterpart in gpfit for one input, not {len(columns)}"
        )


def shares_one(kernel: Any, parameter: Parameter, columns: Columns) -> bool:
    """Whether one entry serves what may be several inputs."""
    count = len(parameter.entries)
    if columns is not None and count not in (1, len(columns)):
        raise InputError(f"{type(kernel).__name__} has ard_num_dims={count}, but gets {len(columns)} columns")
    return columns is None or count < len(columns)


def nodes_of(kernel: Kernel) -> Iterator[Kernel]:
    yield kernel
    for operand in kernel.operands:
        if isinstance(operand, Kernel):
            yield from nodes_of(operand)


def written(tree: Kernel, write: Callable[[str, str, Parameter], Any], ties: bool) -> Kernel:
    """A copy with write(node's name, key, parameter) for each Parameter. With `ties`, one that comes again
    is the same as the first."""
    names = {id(node): f"k{number}" for number, node in enumerate(nodes_of(tree))}
    owners: dict[Any, str] = {}
    firsts: dict[tuple[str, str], Parameter] = {}

    def rewrite(node: Kernel) -> Kernel:
        changed, name = copy.copy(node), names[id(node)]
        changed.keys = {"name": name} | node.keys
        for key, value in node.keys.items():
            if not isinstance(value, Parameter):
                continue
            owner = (
                owners.setdefault(tuple(entry and entry[:2] for entry in value.entries), name)
                if ties
                else name
            )
            first = firsts.setdefault((owner, key), value)
            if first != value:
                raise Inexpressible(f"a {key} is shared by kernels that read it differently")
            changed.keys[key] = write(name, key, value) if owner == name else {"same_as": owner}
        changed.operands = [rewrite(each) if isinstance(each, Kernel) else each for each in node.operands]
        return changed

    return rewrite(tree)


def convert(kernel: Any, inputs: int | None) -> Kernel:
    if not isinstance(kernel, theirs.Kernel):
        raise InputError(f"from_gpytorch takes a GPyTorch kernel, got {type(kernel).__name__}")
    if kernel.batch_shape.numel() > 1:
        raise InputError(
            f"this {type(kernel).__name__} has the batch_shape {list(kernel.batch_shape)}; pick one"
        )
    sources = Sources()
    tree = Converter(sources).node(kernel, None if inputs is None else list(range(inputs)))
    sources.attach_priors(kernel)
    member = (0,) * len(kernel.batch_shape)

    def write(name: str, key: str, parameter: Parameter) -> Any:
        specs = [entry.spec(member, key in SIGNED) for entry in parameter.entries if entry]
        # A list of one period makes a model refuse a cosine over several inputs.
        return specs if len(specs) > 1 or parameter.column is not None or key == "period" else specs[0]

    converted = written(tree, write, ties=True)
    nodes = list(nodes_of(converted))
    wanted = {
        value.get("same_as") for node in nodes for value in node.keys.values() if isinstance(value, dict)
    }
    for node in nodes:
        if node.keys["name"] not in wanted:
            del node.keys["name"]
    return converted
