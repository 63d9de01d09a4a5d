"""BoTorch models of every supported kind, and GPyTorch's own reckoning of them."""

import math

import gpytorch
import numpy as np
import torch
from botorch.models import MixedSingleTaskGP, ModelListGP, MultiTaskGP, SingleTaskGP
from botorch.models.gpytorch import GPyTorchModel
from botorch.models.kernels.categorical import CategoricalKernel
from botorch.models.transforms import ChainedOutcomeTransform, Log, Normalize, Standardize, Warp
from botorch.optim.closures import get_loss_closure
from gpytorch import constraints, kernels, likelihoods, means, priors
from gpytorch.mlls import ExactMarginalLogLikelihood, SumMarginalLogLikelihood


def table(rows=30, inputs=3, outputs=1, seed=0):
    torch.manual_seed(seed)
    x = torch.rand(rows, inputs, dtype=torch.float64)
    waves = torch.sin(x @ (2.5 * torch.randn(inputs, outputs, dtype=torch.float64)))
    return x, 5 + 2 * (waves + x[:, :1] * x[:, -1:] + 0.1 * torch.randn_like(waves))


def with_labels(x, labels):
    """The last column takes the labels in turn."""
    column = x.new_tensor(labels).repeat(x.shape[:-1].numel())[: x.shape[:-1].numel()]
    return torch.cat([x[..., :-1], column.view(*x.shape[:-1], 1)], -1)


def mll_of(model):
    kind = SumMarginalLogLikelihood if isinstance(model, ModelListGP) else ExactMarginalLogLikelihood
    return kind(model.likelihood, model)


def log_posteriors(model):
    """One for each model of a list or batch. GPyTorch's objective is that over the rows."""
    if isinstance(model, ModelListGP):
        return np.concatenate([log_posteriors(each) for each in model.models])
    with torch.no_grad():
        found = -get_loss_closure(mll_of(model).train())() * model.train_targets.shape[-1]
    model.eval()
    return found.numpy().ravel()


def random_kernel(random, columns, depth=2):
    """Sums, products and scales of leaves, with and without ARD, priors, constraints and fixed values."""

    def pick(*options):
        return options[random.integers(len(options))]

    def settings(name):
        prior = pick(
            None,
            priors.GammaPrior(random.uniform(1.5, 3), random.uniform(1, 4)),
            priors.LogNormalPrior(random.uniform(-0.5, 1), random.uniform(0.5, 1.5)),
            priors.NormalPrior(1.0, 1.0),
            priors.HalfCauchyPrior(1.0),
        )
        constraint = pick(None, constraints.GreaterThan(0.05), constraints.Interval(0.1, 4.0))
        return {f"{name}_prior": prior, f"{name}_constraint": constraint}

    dims = sorted(random.choice(columns, random.integers(1, columns + 1), replace=False).tolist())
    if depth > 0 and random.random() < 0.7:
        children = [random_kernel(random, len(dims) if depth == 1 else columns, depth - 1) for _ in range(2)]
        kernel = pick(kernels.AdditiveKernel, kernels.ProductKernel)(*children)
        kernel.active_dims = torch.tensor(dims) if depth == 1 else None
    else:
        shape = {"active_dims": dims, "ard_num_dims": pick(None, len(dims))}
        kernel = pick(
            lambda: kernels.RBFKernel(**shape, **settings("lengthscale")),
            lambda: kernels.MaternKernel(pick(0.5, 1.5, 2.5), **shape, **settings("lengthscale")),
            lambda: kernels.RQKernel(**shape, **settings("lengthscale")),
            lambda: kernels.LinearKernel(**shape, **settings("variance")),
        )()
        if random.random() < 0.15:
            next(kernel.parameters()).requires_grad_(False)
    return kernels.ScaleKernel(kernel, **settings("outputscale")) if random.random() < 0.6 else kernel


def random_model(seed):
    x, y = table(40, 4, seed=seed)
    return SingleTaskGP(x, y, covar_module=random_kernel(np.random.default_rng(seed), 4))


class OwnModel(gpytorch.models.ExactGP, GPyTorchModel):
    _num_outputs = 1

    def __init__(self, x, y, stretch=1.0):
        super().__init__(x, y[:, 0] - 5, likelihoods.GaussianLikelihood())
        self.mean_module, self.covar_module = means.ZeroMean(), kernels.ScaleKernel(kernels.MaternKernel())
        self.stretch = stretch
        self.to(x)

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(
            self.mean_module(x), self.covar_module(self.stretch * x)
        )


class WaveMean(means.Mean):
    def __init__(self):
        super().__init__()
        self.height = torch.nn.Parameter(torch.tensor(0.3))

    def forward(self, x):
        return self.height * torch.sin(3 * x[..., 0])


def folds(outputs):
    x, y = table(outputs=outputs)
    kept = torch.stack([torch.arange(30).roll(-shift)[:20] for shift in (0, 10, 20)])
    transform = Normalize(3, batch_shape=torch.Size([3])) if outputs == 1 else None
    return SingleTaskGP(x[kept], y[kept], input_transform=transform)


def tasks(labels=(2, 0, 1), **keys):
    x, y = table(45)
    return MultiTaskGP(with_labels(x, labels), y, task_feature=-1, **keys)


def shared_module():
    leaf = kernels.MaternKernel(ard_num_dims=3, lengthscale_prior=priors.GammaPrior(3.0, 6.0))
    return SingleTaskGP(*table(), covar_module=kernels.ScaleKernel(leaf) + leaf * kernels.LinearKernel())


def indexed():
    x, y = table(45)
    kernel = kernels.RBFKernel(active_dims=[0, 1]) * kernels.IndexKernel(3, rank=1, active_dims=[2])
    return SingleTaskGP(with_labels(x, (2, 0, 1)), y, covar_module=kernel)


def waves():
    x = torch.linspace(0, 1, 30, dtype=torch.float64)[:, None]
    periodic = kernels.PeriodicKernel(lengthscale_prior=priors.LogNormalPrior(0.0, 0.5)).initialize(
        period_length=0.31
    )
    cosine = kernels.CosineKernel(period_length_prior=priors.GammaPrior(4.0, 4.0))
    kernel = kernels.ScaleKernel(periodic) + kernels.ScaleKernel(cosine) + kernels.ConstantKernel()
    return SingleTaskGP(x, torch.sin(2 * math.pi * x / 0.3) + x + 0.02 * table()[1], covar_module=kernel)


def repeated_rows():
    x, y = table(20)
    return SingleTaskGP(x.repeat(2, 1), y.repeat(2, 1))


def additional_noise():
    x, y = table()
    likelihood = likelihoods.FixedNoiseGaussianLikelihood(0.01 * x[:, 0] + 1e-3, learn_additional_noise=True)
    return SingleTaskGP(x, y, likelihood=likelihood)


def categories():
    x, y = table()
    x = with_labels(x, (3, 1, 7))
    kernel = kernels.RBFKernel(active_dims=[0]) * CategoricalKernel(
        active_dims=[1, 2],
        lengthscale_prior=priors.GammaPrior(3.0, 2.0),
        lengthscale_constraint=constraints.Interval(0.2, 1.1),
    )
    x[:, 1] = x[:, 1].round()
    return SingleTaskGP(x, y, covar_module=kernel)


# Each is what a config can say in full.
PLAIN = {
    "default": lambda: SingleTaskGP(*table()),
    "known noise": lambda: SingleTaskGP(*table(), train_Yvar=0.01 + 0.1 * table()[0][:, :1]),
    "additional noise": additional_noise,
    "normalized": lambda: SingleTaskGP(10 * table()[0] - 3, table()[1], input_transform=Normalize(3)),
    "untransformed": lambda: SingleTaskGP(table()[0], table()[1] / 2, outcome_transform=None),
    "logarithm": lambda: SingleTaskGP(
        *table(), outcome_transform=ChainedOutcomeTransform(a=Log(), b=Standardize(1))
    ),
    "linear mean": lambda: SingleTaskGP(*table(), mean_module=means.LinearMean(3)),
    "mixed": lambda: MixedSingleTaskGP(with_labels(table()[0], (3, 1, 7)), table()[1], cat_dims=[2]),
    "categories": categories,
    "outputs": lambda: SingleTaskGP(*table(outputs=2)),
    "list": lambda: ModelListGP(SingleTaskGP(*table()), SingleTaskGP(*table(20, seed=1))),
    "folds": lambda: folds(1),
    "folds of outputs": lambda: folds(2),
    "shared module": shared_module,
    "indexed": indexed,
    "waves": waves,
    "repeated rows": repeated_rows,
    "constant": lambda: SingleTaskGP(*table(), covar_module=kernels.ConstantKernel()),
    "own class": lambda: OwnModel(*table()),
}

# Each has something that only PyTorch can evaluate.
CHAINED = {
    "tasks": tasks,
    "tasks with known noise": lambda: tasks(
        train_Yvar=torch.full((45, 1), 0.05, dtype=torch.float64), rank=1
    ),
    "tasks by other numbers": lambda: tasks(
        (2, 5), train_Yvar=torch.full((45, 1), 0.05, dtype=torch.float64)
    ),
    "a task without rows": lambda: tasks((2, 0), all_tasks=[0, 1, 2]),
    "warped": lambda: SingleTaskGP(
        *table(),
        input_transform=Warp(
            3,
            [0, 1],
            concentration0_prior=priors.LogNormalPrior(0.0, 0.5),
            concentration1_prior=priors.LogNormalPrior(0.0, 0.5),
        ),
    ),
    "own mean": lambda: SingleTaskGP(*table(), mean_module=WaveMean()),
    "other prior": lambda: SingleTaskGP(
        *table(),
        covar_module=kernels.RBFKernel(
            ard_num_dims=3, lengthscale_prior=priors.SmoothedBoxPrior(0.5, 0.8, 0.1)
        ),
    ),
    "one kernel for two outputs": lambda: SingleTaskGP(
        *table(outputs=2), covar_module=kernels.MaternKernel()
    ),
}
MODELS = PLAIN | CHAINED
