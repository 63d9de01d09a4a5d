"""fit_gpytorch_mll against BoTorch's."""

import copy

import numpy as np
import pytest

botorch = pytest.importorskip("botorch")

import botorch_models as models
import torch
from botorch.fit import fit_gpytorch_mll as theirs
from botorch.models import SingleTaskGP, SingleTaskVariationalGP
from botorch.optim.closures import get_loss_closure_with_grads
from botorch.test_functions import Rastrigin
from botorch_models import log_posteriors, mll_of, table
from gpfit import InputError
from gpfit.botorch import fit_gpytorch_mll
from gpytorch import constraints, kernels, mlls


def require_as_good(model):
    other = copy.deepcopy(model)
    mll = mll_of(model)
    assert fit_gpytorch_mll(mll) is mll and not mll.training and not model.training
    for _, raw, constraint in model.named_parameters_and_constraints():
        assert raw.isfinite().all() and (constraint is None or constraint.check_raw(raw))
    try:
        theirs(mll_of(other))
    except ValueError as error:
        if "found invalid values" not in str(error):
            raise
        pytest.skip("BoTorch's own optimizer stepped to NaN")
    assert min(log_posteriors(model) - log_posteriors(other)) > -0.01


# BoTorch's own fit fails on the one that is left out.
@pytest.mark.parametrize("name", [name for name in models.MODELS if name != "one kernel for two outputs"])
def test_every_kind_of_model(name):
    require_as_good(models.MODELS[name]())


@pytest.mark.parametrize("seed", range(30))
def test_random_kernels(seed):
    require_as_good(models.random_model(seed))


@pytest.mark.parametrize("name", models.PLAIN)
def test_what_a_config_can_say_needs_no_other_optimizer(name, monkeypatch):
    monkeypatch.delattr("botorch.fit.fit_gpytorch_mll")
    fit_gpytorch_mll(mll_of(models.PLAIN[name]()))


@pytest.mark.parametrize("name", [name for name in models.MODELS if name != "list"])
def test_another_optimizer_gets_gpytorchs_objective_and_gradient(name):
    def compare(mll, closure):
        parameters = {name: each for name, each in mll.named_parameters() if each.requires_grad}
        for _ in range(2):
            expected, slopes = get_loss_closure_with_grads(mll, parameters)()
            slopes = [slope.clone() for slope in slopes]
            found, found_slopes = closure()
            torch.testing.assert_close(found, expected, rtol=1e-7, atol=1e-9)
            torch.testing.assert_close(list(found_slopes), slopes, rtol=1e-6, atol=1e-8)
            for each in parameters.values():
                each.data += 0.05
        compared.append(mll)

    compared = []
    fit_gpytorch_mll(mll_of(models.MODELS[name]()), optimizer=compare)
    assert compared


def test_fine_structure_in_many_rows_is_not_left_as_noise():
    x, _ = table(300, 2)
    model = SingleTaskGP(x, Rastrigin(2)(10.24 * x - 5.12)[:, None])
    alone = copy.deepcopy(model)
    fit_gpytorch_mll(mll_of(model))
    fit_gpytorch_mll(mll_of(alone), starts=1)
    assert log_posteriors(model) > log_posteriors(alone) + 10


def test_fixed_parameters_stay_and_bounds_hold():
    leaf = kernels.RBFKernel(ard_num_dims=3, lengthscale_constraint=constraints.Interval(2.0, 3.0))
    model = SingleTaskGP(*table(), covar_module=kernels.ScaleKernel(leaf))
    model.covar_module.raw_outputscale.requires_grad_(False)
    fit_gpytorch_mll(mll_of(model))
    assert model.covar_module.raw_outputscale == 0
    assert leaf.lengthscale.min().item() == pytest.approx(2) and leaf.raw_lengthscale.isfinite().all()


@pytest.mark.filterwarnings("ignore:The model inputs are of type torch.float32")
def test_single_precision_stays_single():
    single, double = SingleTaskGP(*(each.float() for each in table())), SingleTaskGP(*table())
    for model in single, double:
        fit_gpytorch_mll(mll_of(model))
    assert {each.dtype for each in single.parameters()} == {torch.float32}
    np.testing.assert_allclose(log_posteriors(single), log_posteriors(double), atol=0.01)


def test_the_rest_is_refused_by_name_and_left_alone():
    x, y = table()
    variational = SingleTaskVariationalGP(x, y)
    other_kernel = SingleTaskGP(x, y, covar_module=kernels.RBFKernel() + kernels.PolynomialKernel(2))
    before = copy.deepcopy(other_kernel.state_dict())
    for name, mll in {
        "PolynomialKernel": mll_of(other_kernel),
        "OwnModel.forward": mll_of(models.OwnModel(x, y, stretch=2.0)),
        "VariationalELBO": mlls.VariationalELBO(variational.likelihood, variational.model, 30),
        "LeaveOneOutPseudoLikelihood": mlls.LeaveOneOutPseudoLikelihood(
            other_kernel.likelihood, other_kernel
        ),
    }.items():
        with pytest.raises(InputError, match=name):
            fit_gpytorch_mll(mll)
    torch.testing.assert_close(other_kernel.state_dict(), before)
