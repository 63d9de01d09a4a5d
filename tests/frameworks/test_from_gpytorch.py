"""A converted kernel has GPyTorch's values, and its priors up to a constant."""

import numpy as np
import pytest

pytest.importorskip("botorch")

import botorch_models as models
import torch
from botorch.models.kernels.categorical import CategoricalKernel
from botorch.models.kernels.positive_index import PositiveIndexKernel
from gpfit import InputError, Model
from gpfit.kernels import from_gpytorch
from gpytorch import constraints, kernels, priors

pytestmark = pytest.mark.filterwarnings("ignore::gpfit.Note")


@pytest.fixture(autouse=True)
def double_precision():
    """A LogNormalPrior keeps the type that it was made in."""
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def gap_in_log_prior(kernel, x, y, **keys):
    """After checking the likelihood."""
    model = Model(x.numpy(), y.numpy(), kernel=from_gpytorch(kernel, **keys), noise=0.1, mean=0)
    with torch.no_grad():
        covariance = kernel(x).to_dense() + 0.1 * torch.eye(len(x), dtype=x.dtype)
        likelihood = torch.distributions.MultivariateNormal(0 * y, covariance).log_prob(y)
        prior = sum(
            prior.log_prob(closure(module)).sum()
            for _, module, prior, closure, _ in kernel.named_priors()
            if closure(module).requires_grad
            or any(each.requires_grad for each in module.parameters(recurse=False))
        )
    assert model.evaluate() == pytest.approx(likelihood.item(), rel=1e-7)
    return model.summary["log_prior"] - float(prior)


def require_same(kernel, x, y, **keys):
    gaps = []
    for _ in range(2):
        for each in kernel.parameters():
            each.data += 0.3 * torch.randn_like(each) * each.requires_grad
        gaps.append(gap_in_log_prior(kernel, x, y[:, 0], **keys))
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_random_kernels(seed):
    x, y = models.table(20, 4, seed=seed)
    require_same(models.random_kernel(np.random.default_rng(seed), 4), 3 * x - 1, y)


@pytest.mark.parametrize("name", ["mixed", "categories", "shared module", "indexed", "waves"])
def test_the_other_leaves(name):
    model = models.PLAIN[name]()
    require_same(model.covar_module, model.train_inputs[0], model.train_targets[:, None])


def test_a_scale_picks_the_columns_in_its_childs_stead():
    inherited = kernels.ScaleKernel(kernels.RBFKernel(active_dims=[2, 1]))
    replaced = kernels.ScaleKernel(kernels.MaternKernel(active_dims=[1]))
    replaced.active_dims = torch.tensor([0, 2])
    nested = kernels.ScaleKernel(kernels.RQKernel(active_dims=[1]) + kernels.RBFKernel(), active_dims=[2, 0])
    require_same(inherited + replaced + nested, *models.table())


def test_bounds_scale_with_the_value():
    constraint = constraints.Interval(0.5, 2.0)
    kernel = CategoricalKernel(lengthscale_constraint=constraint)
    with pytest.raises(InputError, match="number of columns"):
        from_gpytorch(kernel)
    assert from_gpytorch(kernel, inputs=3).keys["lengthscale"]["bounds"] == [1.5, 6]
    periodic = from_gpytorch(kernels.PeriodicKernel(lengthscale_constraint=constraints.Interval(0.25, 4.0)))
    assert periodic.keys["lengthscale"]["bounds"] == [0.5, 2]


def test_a_fixed_value_is_fixed():
    kernel = kernels.ScaleKernel(kernels.RBFKernel().requires_grad_(False))
    x, y = models.table()
    found = Model(x.numpy(), y.numpy(), kernel=from_gpytorch(kernel)).parameters
    assert found["kernel.lengthscale"]["fixed"] and not found["kernel.scale"]["fixed"]


def test_the_rest_is_refused_by_name():
    class Steeper(kernels.RBFKernel):
        def forward(self, x1, x2, **keys):
            return super().forward(2 * x1, 2 * x2, **keys)

    inverse = kernels.RBFKernel()
    inverse.register_prior("inverse_prior", priors.GammaPrior(2.0, 1.0), lambda m: 1 / m.lengthscale)
    for name, kernel in {
        "PolynomialKernel": kernels.ScaleKernel(kernels.PolynomialKernel(2)),
        "Steeper": Steeper(),
        "RBFKernelGrad": kernels.RBFKernelGrad(),
        "PositiveIndexKernel": PositiveIndexKernel(2),
        "CosineKernel": kernels.CosineKernel(active_dims=[0, 1]),
        "HorseshoePrior": kernels.RBFKernel(lengthscale_prior=priors.HorseshoePrior(1.0)),
        "NormalPrior": kernels.RBFKernel(lengthscale_prior=priors.NormalPrior(0.0, 1.0, transform=torch.log)),
        "GammaPrior of PeriodicKernel": kernels.PeriodicKernel(lengthscale_prior=priors.GammaPrior(2.0, 1.0)),
        "inverse_prior": inverse,
        "batch_shape": kernels.RBFKernel(batch_shape=torch.Size([2])),
    }.items():
        with pytest.raises(InputError, match=name):
            from_gpytorch(kernel)
    x, y = models.table()
    with pytest.raises(InputError, match="one value for each of 3 inputs"):
        Model(x.numpy(), y.numpy(), kernel=from_gpytorch(kernels.CosineKernel()))
