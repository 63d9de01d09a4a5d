"""One step of a BoTorch loop on one thread, as it is and with gpfit.botorch: a fit, and then optimize_acqf.

    PYTHONPATH=build/python python tests/bench/botorch_loop.py [--cases default wide] [--rows N] [--seeds N]

Both sides get the same data, starting values and seeds. The table gives the ratio of their total times,
which is too low where BoTorch's fit ran into --cap.
"""

import argparse
import copy
import functools
import operator
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import botorch.fit
import gpfit.botorch
import torch
from botorch.acquisition import LogExpectedImprovement, qLogNoisyExpectedImprovement
from botorch.models import SingleTaskGP
from botorch.models.kernels.categorical import CategoricalKernel
from botorch.optim import optimize_acqf
from botorch.test_functions import Hartmann
from gpytorch.kernels import AdditiveKernel, MaternKernel, ScaleKernel
from gpytorch.mlls import ExactMarginalLogLikelihood
from gpytorch.priors import GammaPrior
from harness import print_table

FLAGS = [22, 23, 24, 25]  # the wide model's labels, which the search holds still


def wide_kernel() -> Any:
    """49 leaves over 26 inputs: in each group, they act one at a time or together."""

    def leaf(dims: Sequence[int]) -> Any:
        return MaternKernel(active_dims=dims, ard_num_dims=len(dims), lengthscale_prior=GammaPrior(3.0, 6.0))

    def mix(*children: Any) -> Any:
        prior = functools.partial(GammaPrior, 2.0, 2.0 * len(children))
        scaled = [ScaleKernel(child, outputscale_prior=prior()) for child in children]
        return AdditiveKernel(*(each.initialize(outputscale=1 / len(children)) for each in scaled))

    def group(dims: Sequence[int]) -> Any:
        return mix(mix(*(leaf([dim]) for dim in dims)), leaf(dims))

    def training() -> list[Any]:
        flags = CategoricalKernel(active_dims=FLAGS, ard_num_dims=4, lengthscale_prior=GammaPrior(3.0, 6.0))
        return [flags, group(range(4, 8)), group(range(8, 13)), group(range(13, 18))]

    def product(*factors: Any) -> Any:
        return functools.reduce(operator.mul, factors)

    apart = mix(product(leaf(range(3)), *training()), product(leaf([3]), group(range(18, 22))))
    joint = product(leaf(range(4)), *training(), group(range(18, 22)))
    return ScaleKernel(mix(apart, joint), outputscale_prior=GammaPrior(2.0, 0.15))


def make_model(case: str, rows: int) -> Any:
    x = torch.rand(rows, 26 if case == "wide" else 6, dtype=torch.float64)
    y = Hartmann(negate=True)(x[:, :6]) + 0.05 * torch.randn_like(x[:, 0])
    if case == "default":
        return SingleTaskGP(x, y[:, None])
    x[:, FLAGS] = x[:, FLAGS].round()
    y = y + 0.3 * torch.sin(3 * x[:, 6:22:3]).sum(-1) + 0.2 * x[:, 22] * x[:, 8]
    return SingleTaskGP(x, y[:, None], covar_module=wide_kernel())


def search(model: Any, q: int, arguments: argparse.Namespace) -> float:
    x = model.train_inputs[0]
    if q == 1:
        best = model.outcome_transform.untransform(model.train_targets[:, None])[0].max()
        function = LogExpectedImprovement(model, best)
    else:
        function = qLogNoisyExpectedImprovement(model, x)
    _, value = optimize_acqf(
        function,
        torch.stack([torch.zeros_like(x[0]), torch.ones_like(x[0])]),
        q=q,
        num_restarts=arguments.restarts,
        raw_samples=arguments.raw_samples,
        fixed_features=dict.fromkeys(FLAGS, 1.0) if x.shape[-1] > 6 else None,
        options={"maxiter": arguments.iterations, "init_batch_limit": 64},
        retry_on_optimization_warning=False,
    )
    return float(value)


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    """Processor time, since there is one thread."""
    torch.manual_seed(0)
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def step(model: Any, fit: Any, prepare: Any, arguments: argparse.Namespace) -> dict[str, tuple[float, float]]:
    """The seconds and the result of the fit, and of each search."""
    mll = ExactMarginalLogLikelihood(model.likelihood, model)
    seconds, _ = timed(lambda: fit(mll))
    with torch.no_grad():
        score = mll.train()(model(*model.train_inputs), model.train_targets) * len(model.train_targets)
    mll.eval()
    return {"fit": (seconds, float(score))} | {
        name: timed(functools.partial(lambda q: search(prepare(model), q, arguments), q))
        for name, q in (("LogEI", 1), ("qLogNEI, q = 4", 4))
        if q in arguments.q
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=["default", "wide"], default=["default", "wide"])
    parser.add_argument("--rows", type=int, nargs="+", default=[200])
    parser.add_argument("--q", type=int, nargs="+", choices=[1, 4], default=[1, 4])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--restarts", type=int, default=10)
    parser.add_argument("--raw-samples", type=int, default=512)
    parser.add_argument("--iterations", type=int, default=200, help="the most that a search may take")
    parser.add_argument("--cap", type=float, default=60, help="the most seconds that BoTorch's fit may take")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    sides = [
        (
            functools.partial(botorch.fit.fit_gpytorch_mll, optimizer_kwargs={"timeout_sec": arguments.cap}),
            lambda model: model,
        ),
        (gpfit.botorch.fit_gpytorch_mll, gpfit.botorch.accelerate),
    ]
    for side in sides:  # the first use of anything loads it
        step(
            make_model("default", 10),
            *side,
            argparse.Namespace(q=[1, 4], restarts=2, raw_samples=8, iterations=2),
        )
    lines = []
    for case, rows in ((case, rows) for case in arguments.cases for rows in arguments.rows):
        runs = []
        for seed in range(arguments.seeds):
            torch.manual_seed(seed)
            model = make_model(case, rows)
            runs.append([step(copy.deepcopy(model), *side, arguments) for side in sides])
        for name in runs[0][0]:
            parts = {"fit", name}
            theirs, ours = (
                sum(run[side][part][0] for run in runs for part in parts) / len(runs) for side in (0, 1)
            )
            gain = min(run[1][name][1] - run[0][name][1] for run in runs)
            lines.append(
                [
                    case,
                    rows,
                    name if name == "fit" else f"step with {name}",
                    theirs,
                    ours,
                    theirs / ours,
                    gain,
                ]
            )
    header = ["model", "rows", "job", "BoTorch, s", "gpfit, s", "ratio", "least gain in the maximum"]
    print_table("One thread", header, lines)


if __name__ == "__main__":
    main()
