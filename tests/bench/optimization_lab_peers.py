"""Optuna's samplers and BoTorch on their defaults, for tests/bench/optimization_lab.py."""

from typing import Any

from optimization_lab_problems import Campaign, Case
from optimization_peers import INITIAL_TRIALS, from_unit_cube, suggest_point
from optimization_problems import Point


def optuna_can(case: Case) -> bool:
    return not (case.keys or case.candidates or case.corner)


def run_optuna(campaign: Campaign, sampler: str = "GPSampler") -> None:
    import optuna

    case = campaign.case
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    made = getattr(optuna.samplers, sampler)(seed=campaign.seed)
    study = optuna.create_study(sampler=made, directions=["minimize"] * case.goals)
    for size in campaign.batches():
        trials = [study.ask() for _ in range(size)]
        for trial, point in [(trial, suggest_point(trial, case.space)) for trial in trials]:
            outcome = campaign.measure(point)
            for i, level in enumerate(outcome[case.goals :]):
                trial.set_constraint(str(i), level)
            study.tell(trial, outcome[: case.goals])


def botorch_can(case: Case) -> bool:
    """It has no default for a failure, and takes no front without a corner."""
    return bool(case.candidates or (case.corner if case.goals > 1 else case.batch > 1))


def acquisition_for(case: Case, inputs: Any, gains: Any) -> Any:
    from botorch.acquisition import LogExpectedImprovement, qLogNoisyExpectedImprovement
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    model = SingleTaskGP(inputs, gains)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    if case.goals > 1:
        corner = [-limit for limit in case.corner]
        return qLogNoisyExpectedHypervolumeImprovement(model, corner, inputs, prune_baseline=True)
    if case.batch > 1:
        return qLogNoisyExpectedImprovement(model, inputs)
    return LogExpectedImprovement(model, best_f=gains.max())


def to_unit_cube(case: Case, point: Point) -> list[float]:
    ranges = [setting["range"] for setting in case.space.values()]
    return [(value - low) / (high - low) for value, (low, high) in zip(point.values(), ranges, strict=True)]


def run_botorch(campaign: Campaign) -> None:
    import torch
    from botorch.optim import optimize_acqf

    case, width = campaign.case, len(campaign.case.space)
    torch.manual_seed(campaign.seed)
    bounds = torch.tensor([[0.0] * width, [1.0] * width], dtype=torch.float64)
    sobol = torch.quasirandom.SobolEngine(width, scramble=True, seed=campaign.seed)
    untried = [case.candidates[i] for i in torch.randperm(len(case.candidates))]
    inputs: list[list[float]] = []
    gains: list[list[float]] = []

    def suggest(size: int) -> list[Point]:
        if len(inputs) < INITIAL_TRIALS:
            units = sobol.draw(size).tolist()
            return [untried.pop()] if untried else [from_unit_cube(case.space, unit)[0] for unit in units]
        acquisition = acquisition_for(case, *(torch.tensor(x, dtype=torch.float64) for x in (inputs, gains)))
        if untried:
            rows = torch.tensor([[to_unit_cube(case, point)] for point in untried], dtype=torch.float64)
            with torch.no_grad():
                return [untried.pop(int(acquisition(rows).argmax()))]
        found, _ = optimize_acqf(acquisition, bounds, size, num_restarts=10, raw_samples=512, sequential=True)
        return [from_unit_cube(case.space, unit)[0] for unit in found.tolist()]

    for size in campaign.batches():
        for point in suggest(size):
            inputs.append(to_unit_cube(case, point))
            gains.append([-value for value in campaign.measure(point)])
