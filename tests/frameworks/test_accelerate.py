"""accelerate against the model that it was given."""

import copy
import pickle

import pytest

botorch = pytest.importorskip("botorch")

import botorch_models as models
import torch
from botorch import acquisition
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.acquisition.objective import ScalarizedPosteriorTransform
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from botorch.sampling import SobolQMCNormalSampler
from botorch_models import mll_of, table, with_labels
from gpfit import InputError
from gpfit.botorch import accelerate, fit_gpytorch_mll
from gpytorch import kernels

LABELS = {"mixed": (1, 7, 4), "categories": (1, 7, 4), "indexed": (0, 2, 1)}


def fitted(name):
    model = models.MODELS[name]()
    fit_gpytorch_mll(
        mll_of(model), optimizer_kwargs={"options": {"maxiter": 10}} if name in models.CHAINED else None
    )
    return model


def points(name, *shape):
    width = 1 if name == "waves" else 2 if "task" in name else 3
    x = torch.rand(*shape, width, dtype=torch.float64)
    return with_labels(x, LABELS[name]) if name in LABELS else x


def require_same(function, plain, fast, x, tolerance=1e-6):
    found = []
    for model in plain, fast:
        at = x.clone().requires_grad_()
        value = function(model, at) + 0 * at.sum()  # a constant kernel never reads them
        torch.manual_seed(0)
        found.append((value, *torch.autograd.grad(value, at, torch.randn(value.shape, dtype=value.dtype))))
    torch.testing.assert_close(found[1], found[0], rtol=tolerance, atol=tolerance)


def moments(model, x, **keys):
    posterior = model.posterior(x, **keys)
    normal = getattr(posterior, "_posterior", posterior).distribution
    return torch.cat([posterior.mean.flatten(), normal.covariance_matrix.flatten()])


@pytest.mark.parametrize("name", models.MODELS)
def test_posteriors_and_their_gradients(name):
    plain = fitted(name)
    fast = accelerate(plain)
    assert isinstance(fast, type(plain)) and fast.num_outputs == plain.num_outputs
    batch = (1,) * len(plain.batch_shape)
    for shape in (4,), (5, *batch, 1), (2, 3, *batch, 3), (*plain.batch_shape, 2):
        require_same(moments, plain, fast, points(name, *shape), 1e-7)
    if "without rows" not in name and "other numbers" not in name:
        x = points(name, 2, *batch, 3)
        require_same(lambda *given: moments(*given, observation_noise=True), plain, fast, x, 1e-7)
    assert all(each.prediction_strategy is None for each in getattr(fast, "models", [fast]))


@pytest.mark.parametrize("seed", range(10))
def test_random_kernels_with_points_that_the_blocks_share(seed):
    plain = models.random_model(seed)
    x = torch.rand(30, 9, 4, dtype=torch.float64)
    x[:, [0, 1, 2, 3, 4, 8]] = x[0, [0, 1, 2, 3, 4, 8]]
    require_same(moments, plain, accelerate(plain), x)


def sampler():
    return SobolQMCNormalSampler(torch.Size([64]), seed=0)


def noisy_improvement(model, name, **keys):
    torch.manual_seed(1)
    return acquisition.qLogNoisyExpectedImprovement(
        model, points(name, 12), sampler(), X_pending=points(name, 2), **keys
    )


ACQUISITIONS = {
    "LogEI": lambda model, name: acquisition.LogExpectedImprovement(model, best_f=6.0),
    "qLogEI": lambda model, name: acquisition.qLogExpectedImprovement(model, 6.0, sampler()),
    "qLogNEI": noisy_improvement,
    "qLogNEI, unpruned": lambda *given: noisy_improvement(*given, prune_baseline=False, incremental=False),
    "qLogNEI, uncached": lambda *given: noisy_improvement(*given, cache_root=False),
}


@pytest.mark.parametrize("name", ["default", "known noise", "normalized", "mixed", "warped", "one task"])
@pytest.mark.parametrize("kind", ACQUISITIONS)
def test_acquisitions(kind, name):
    plain = models.tasks(output_tasks=[1]) if name == "one task" else fitted(name)
    x = points(name, 6, 1 if kind == "LogEI" else 4)
    require_same(lambda model, at: ACQUISITIONS[kind](model, name)(at), plain, accelerate(plain), x)


@pytest.mark.parametrize("name", ["outputs", "list", "tasks"])
def test_hypervolume_and_scalarizing(name, monkeypatch):
    # BoTorch would first spend a minute on compiling an extension.
    monkeypatch.setattr("botorch.acquisition.multi_objective.logei._load_attempted", True)
    plain = models.tasks((1, 0)) if name == "tasks" else fitted(name)

    def hypervolume(model, at):
        torch.manual_seed(1)
        return qLogNoisyExpectedHypervolumeImprovement(
            model, [3.0, 3.0], points(name, 10), sampler(), X_pending=points(name, 1)
        )(at)

    def scalarized(model, at):
        transform = ScalarizedPosteriorTransform(at.new_tensor([1.0, -0.5]))
        return acquisition.qLogExpectedImprovement(model, 3.0, sampler(), posterior_transform=transform)(at)

    for function in hypervolume, scalarized:
        require_same(function, plain, accelerate(plain), points(name, 3, 2))


def test_optimize_acqf_finds_the_same():
    plain, found = fitted("default"), []
    for model in plain, accelerate(plain):
        function = noisy_improvement(model, "default")
        bounds = torch.tensor([[0.0] * 3, [1.0] * 3], dtype=torch.float64)
        found.append(optimize_acqf(function, bounds, q=2, num_restarts=2, raw_samples=32))
    torch.testing.assert_close(found[1][1], found[0][1], rtol=1e-4, atol=1e-4)


def test_fantasies():
    plain = fitted("normalized")
    x = points("normalized", 2, 5)
    require_same(
        lambda model, at: acquisition.qKnowledgeGradient(model, 4, SobolQMCNormalSampler(torch.Size([4]), 0))(
            at
        ),
        plain,
        accelerate(plain),
        x,
    )


def test_it_is_a_copy_that_follows_its_own_changes():
    plain, x = models.MODELS["default"](), points("default", 4)
    before, fast = copy.deepcopy(plain), accelerate(plain)
    fit_gpytorch_mll(mll_of(plain))
    assert type(plain) is SingleTaskGP
    for each in fast, copy.deepcopy(fast), pickle.loads(pickle.dumps(fast)):
        require_same(moments, before, each, x)
    fit_gpytorch_mll(mll_of(fast))
    require_same(moments, plain, fast, x)
    fast.load_state_dict(before.state_dict())
    require_same(moments, before, fast, x)
    for model in before, fast:
        model.set_train_data(table(9)[0], table(9)[1][:, 0], strict=False)
    require_same(moments, before, fast, x)
    two = fitted("outputs")
    require_same(moments, two.subset_output([1]), accelerate(two).subset_output([1]), x)


@pytest.mark.filterwarnings("ignore:The model inputs are of type torch.float32")
def test_tensors_keep_their_type():
    plain = SingleTaskGP(*(each.float() for each in table()))
    require_same(moments, plain, accelerate(plain), torch.rand(2, 3, 3), 1e-3)


def test_refusals():
    with pytest.raises(InputError, match="SpectralMixtureKernel"):
        accelerate(SingleTaskGP(*table(), covar_module=kernels.SpectralMixtureKernel(2, ard_num_dims=3)))
    fast = accelerate(SingleTaskGP(*table()))
    with pytest.raises(InputError, match="3 inputs, and X 2"):
        fast.posterior(torch.rand(4, 2))
    with pytest.raises(InputError, match="no value"):
        fast.posterior(torch.full((1, 3), torch.nan))
