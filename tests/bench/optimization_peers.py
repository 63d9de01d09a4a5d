"""Optuna's GPSampler and BoTorch's LogEI on their defaults, for tests/bench/optimization.py."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

from optimization_problems import Point, Run, Space, is_active

INITIAL_TRIALS = 10  # Optuna's default; BoTorch has none


def suggest_point(trial: Any, space: Space) -> Point:
    point: Point = {}
    for name, setting in space.items():
        if not is_active(setting, point):
            continue
        if "choices" in setting:
            point[name] = trial.suggest_categorical(name, setting["choices"])
        else:
            suggest = trial.suggest_int if setting.get("integer") else trial.suggest_float
            point[name] = suggest(name, *setting["range"], log=setting.get("log", False))
    return point


def run_optuna(run: Run, seed: int) -> None:
    import optuna

    def objective(trial: Any) -> float:
        return run.measure(suggest_point(trial, run.problem.space))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed))
        study.optimize(objective, n_trials=run.problem.trials)


def from_unit_cube(space: Space, unit: Sequence[float]) -> tuple[Point, list[float]]:
    """The point that a place in the cube rounds to, and where in the cube that point lies.

    A choice takes one coordinate for each label, and an inactive setting sits in the middle.
    """
    point: Point = {}
    rounded: list[float] = []
    for name, setting in space.items():
        if "choices" in setting:
            scores = list(unit[len(rounded) : len(rounded) + len(setting["choices"])])
            chosen = scores.index(max(scores))
            point[name] = setting["choices"][chosen]
            rounded += [float(i == chosen) for i in range(len(scores))]
            continue
        position, (low, high) = unit[len(rounded)], setting["range"]
        if not is_active(setting, point):
            position = 0.5
        elif setting.get("integer"):
            point[name] = round(low + position * (high - low))
            position = (point[name] - low) / (high - low)
        elif setting.get("log"):
            point[name] = low * math.exp(position * math.log(high / low))
        else:
            point[name] = low + position * (high - low)
        rounded.append(position)
    return point, rounded


def run_botorch(run: Run, seed: int) -> None:
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    width = sum(len(setting.get("choices", "x")) for setting in run.problem.space.values())
    bounds = torch.tensor([[0.0] * width, [1.0] * width], dtype=torch.float64)
    design = torch.quasirandom.SobolEngine(width, scramble=True, seed=seed).draw(INITIAL_TRIALS)
    inputs: list[list[float]] = []

    def suggest() -> Any:
        gains = -torch.tensor(run.observed, dtype=torch.float64).unsqueeze(-1)
        model = SingleTaskGP(torch.tensor(inputs, dtype=torch.float64), gains)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        acquisition = LogExpectedImprovement(model, best_f=gains.max())
        return optimize_acqf(acquisition, bounds, q=1, num_restarts=10, raw_samples=512)[0][0]

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for trial in range(run.problem.trials):
            unit = design[trial] if trial < INITIAL_TRIALS else suggest()
            point, rounded = from_unit_cube(run.problem.space, unit.tolist())
            inputs.append(rounded)
            run.measure(point)
