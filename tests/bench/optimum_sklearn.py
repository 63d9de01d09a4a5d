"""optimum_sklearn FOLDER SECONDS: scikit-learn's fit, with 10 restarts, of a problem that optimum.py wrote.

Prints null if the processor time runs out. Its kernels read every column, so a wrapper hands each leaf its
own. Where it has no lengthscale for each input, the leaf is a sum or product over them, or shares one (`rq`).
"""

import functools
import json
import operator
import os
import signal
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor, kernels


class OnColumns(kernels.Exponentiation):
    """Borrows the parent's handling of a nested kernel's parameters."""

    def __init__(self, kernel: Any, columns: list[int]) -> None:
        super().__init__(kernel, 1)
        self.columns = columns

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        parameters = dict(super().get_params(deep)) | {"columns": self.columns}
        return {key: value for key, value in parameters.items() if key != "exponent"}

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        return self.kernel(X[:, self.columns], None if Y is None else Y[:, self.columns], eval_gradient)


def build(node: dict[str, Any], columns: dict[str, list[int]], scaled: bool) -> Any:
    kind, operand = next(iter(node.items()))
    if kind in ("sum", "mix"):
        return functools.reduce(operator.add, (build(child, columns, True) for child in operand))
    if kind == "constant":
        return kernels.ConstantKernel()
    if kind == "linear":
        line = kernels.DotProduct(1e-9, "fixed")
        return functools.reduce(operator.add, (1.0 * OnColumns(line, columns[name]) for name in operand))
    if kind == "product":
        factors = [build(child, columns, False) for child in operand]
    elif kind == "periodic":
        factors = [OnColumns(kernels.ExpSineSquared(), columns[name]) for name in operand]
    else:
        lengths = np.ones(len(operand)) if len(operand) > 1 else 1.0
        leaves = {"rbf": kernels.RBF(lengths), "hamming": kernels.RBF(), "rq": kernels.RationalQuadratic()}
        leaf = leaves.get(kind) or kernels.Matern(lengths, nu=int(kind[-2]) / 2)
        factors = [OnColumns(leaf, [column for name in operand for column in columns[name]])]
    return functools.reduce(operator.mul, [kernels.ConstantKernel(), *factors] if scaled else factors)


def give_up(*_: object) -> None:
    print("null", flush=True)
    os._exit(0)


def main(folder: Path, seconds: float) -> None:
    header, *rows = (line.split(",") for line in (folder / "table.csv").read_text().splitlines())
    *inputs, target = (np.array(cells) for cells in zip(*rows, strict=True))
    blocks: list[Any] = []
    columns = {}
    for name, cells in zip(header, inputs, strict=False):  # an RBF over one-hot labels is `hamming`
        block = cells[:, None] == np.unique(cells) if name == "group" else cells.astype(float)[:, None]
        columns[name] = [len(blocks) + i for i in range(block.shape[1])]
        blocks += list((block / block.max()).T)
    y = target.astype(float)
    kernel = build(json.loads((folder / "default.yaml").read_text())["kernel"], columns, True)
    regressor = GaussianProcessRegressor(
        kernel + kernels.WhiteKernel(), n_restarts_optimizer=10, random_state=0
    )
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    began = time.process_time()
    score = regressor.fit(
        np.column_stack(blocks), (y - y.mean()) / y.std(ddof=1)
    ).log_marginal_likelihood_value_
    print(json.dumps({"log_posterior": max(score, -1e300), "seconds": time.process_time() - began}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
