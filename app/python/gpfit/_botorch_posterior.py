"""A GPyTorch model's posterior from gpfit, with autograd by the points."""

import functools
import math
from ctypes import byref
from typing import Any

import botorch.settings
import gpytorch.settings
import numpy as np
import torch
from botorch.models.gpytorch import BatchedMultiOutputGPyTorchModel
from botorch.models.transforms.outcome import Standardize
from botorch.models.utils import gpt_posterior_settings
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal
from linear_operator.operators import BlockDiagLinearOperator, DenseLinearOperator
from torch.autograd.function import once_differentiable

from ._calls import InputError, call
from ._gpytorch_model import MemberModel, Running, Translation
from ._gpytorch_parameters import as_array
from ._library import CPoints, library
from .model import Array


class BlockPosteriors:
    """Those of all the models of a batch, at their present values."""

    def __init__(self, model: Any, running: Running) -> None:
        self.whole = whole = Translation(model, model.likelihood)
        with torch.no_grad():
            residuals = whole.residuals(whole.kernel_inputs(whole.inputs))
        self.models = [
            MemberModel(
                whole,
                member,
                table,
                lambda entry, at, _: {"value": entry.value(at), "fixed": True},
                running,
            ).model
            for member, table in whole.tables(whole.inputs, residuals)
        ]

    def __call__(self, inputs: Any) -> tuple[Any, Any]:
        """The mean [...][q] and covariance [...][q][q] at transformed inputs [...][q][width]."""
        whole = self.whole
        if inputs.shape[-1] != whole.width:
            raise InputError(f"the model has {whole.width} inputs, and X {inputs.shape[-1]}")
        inputs = whole.kernel_inputs(inputs)
        if whole.batch_shape:
            inputs = inputs.expand(*np.broadcast_shapes(inputs.shape[:-2], whole.batch_shape), -1, -1)
        mean, covariance = JointPosterior.apply(inputs, self)
        return mean if whole.other_mean is None else mean + whole.other_mean(inputs), covariance

    def run(
        self, function: Any, points: Array, given: list[Array], shapes: list[tuple[int, ...]]
    ) -> list[Array]:
        """Calls each member on its blocks. Arrays begin with the batch's axes, and `shapes` follow."""
        batch, size = points.shape[:-2], points.shape[-2]
        results = [np.empty(batch + shape) for shape in shapes]
        members = np.arange(len(self.models)).reshape(self.whole.batch_shape)
        for number, model in enumerate(self.models if results[0].size else ()):
            own = np.broadcast_to(members == number, batch) if len(self.models) > 1 else ...
            read = [np.ascontiguousarray(array[own]) for array in (points, *given)]
            written = [array[own] for array in results]
            asked = CPoints(count=math.prod(read[0].shape[:-1]), values=read[0].ctypes.data)
            with model._handle:
                call(
                    function,
                    model._handle,
                    byref(asked),
                    size,
                    *(each.ctypes.data for each in read[1:] + written),
                    None,
                )
            for whole, part in zip(results, written, strict=True):
                whole[own] = part
        return results


class JointPosterior(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Any, posteriors: BlockPosteriors) -> tuple[Any, ...]:
        context.posteriors, context.points = posteriors, posteriors.whole.points(as_array(inputs))
        size = inputs.shape[-2]
        results = posteriors.run(
            library.gpfit_model_block_posterior, context.points, [], [(size,), (size, size)]
        )
        return tuple(torch.from_numpy(result).to(inputs) for result in results)

    @staticmethod
    @once_differentiable  # type: ignore[untyped-decorator, unused-ignore]
    def backward(context: Any, by_mean: Any, by_covariance: Any) -> tuple[Any, None]:
        posteriors, points = context.posteriors, context.points
        given = [as_array(by_mean), as_array(by_covariance)]
        (gradient,) = posteriors.run(library.gpfit_model_block_pull_back, points, given, [points.shape[-2:]])
        return torch.from_numpy(posteriors.whole.input_gradient(gradient)).to(by_mean), None


class Accelerated:
    """Comes first among the bases of a BoTorch model's class, and takes over GPyTorch's prediction. So
    transforms, noise and outputs stay BoTorch's own code."""

    _plain_class: Any
    _gpfit_running: Running
    _gpfit_posteriors: BlockPosteriors | None = None

    def _posteriors(self: Any) -> BlockPosteriors:
        if self._gpfit_posteriors is None:
            self._gpfit_posteriors = BlockPosteriors(self, self._gpfit_running)
        posteriors: BlockPosteriors = self._gpfit_posteriors
        return posteriors

    def _is_ordinary_prediction(self: Any) -> bool:
        """gpfit has no gradients of a posterior by the parameters or the training data."""
        return not (
            self.training or gpytorch.settings.prior_mode.on() or botorch.settings.propagate_grads.on()
        )

    def __call__(self: Any, *inputs: Any, **keywords: Any) -> Any:
        if keywords or len(inputs) != 1 or not self._is_ordinary_prediction():
            return self._plain_class.__call__(self, *inputs, **keywords)
        mean, covariance = self._posteriors()(inputs[0] if inputs[0].ndim > 1 else inputs[0][:, None])
        return MultivariateNormal(mean, DenseLinearOperator(covariance))

    def eval(self: Any) -> Any:
        """Every posterior begins with this, and a walk over a wide kernel's modules takes longer than it."""
        return self._plain_class.eval(self) if self.training or self._gpfit_posteriors is None else self

    def _clear_cache(self: Any) -> None:
        self._gpfit_posteriors = None
        self._plain_class._clear_cache(self)

    def set_train_data(self: Any, *arguments: Any, **keywords: Any) -> None:
        self._gpfit_posteriors = None
        self._plain_class.set_train_data(self, *arguments, **keywords)

    def get_fantasy_model(self: Any, inputs: Any, targets: Any, **keywords: Any) -> Any:
        """A plain model, since look-ahead acquisitions differentiate by its training data."""
        if self.prediction_strategy is None:
            with gpt_posterior_settings():
                self._plain_class.__call__(self, self.train_inputs[0][..., :1, :])
        fantasy = self._plain_class.get_fantasy_model(self, inputs, targets, **keywords)
        fantasy.__class__ = self._plain_class
        return fantasy

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _blank, (self._plain_class,), vars(self) | {"_gpfit_posteriors": None}


class AcceleratedOutputs(Accelerated):
    """For the usual posterior of a SingleTaskGP, whose lazy operators would take most of the time."""

    def posterior(
        self: Any,
        X: Any,
        output_indices: Any = None,
        observation_noise: Any = False,
        posterior_transform: Any = None,
    ) -> Any:
        self.eval()
        outcome = self._modules.get("outcome_transform")
        is_usual = outcome is None or (type(outcome) is Standardize and outcome._outputs is None)
        if not (
            is_usual
            and output_indices is None
            and observation_noise is False
            and self._is_ordinary_prediction()
        ):
            return self._plain_class.posterior(
                self, X, output_indices, observation_noise, posterior_transform
            )
        X = self.transform_inputs(X)
        if self._num_outputs == 1:
            mean, covariance = self._posteriors()(X)
            if outcome is not None:
                mean = torch.addcmul(outcome.means[..., 0], outcome.stdvs[..., 0], mean)
                covariance = outcome._stdvs_sq * covariance
            normal = MultivariateNormal(mean, DenseLinearOperator(covariance))
        else:
            mean, covariance = self._posteriors()(X.unsqueeze(-3))
            mean = mean.mT
            if outcome is not None:
                mean = torch.addcmul(outcome.means, outcome.stdvs, mean)
                covariance = outcome._stdvs_sq.mT[..., None] * covariance
            blocks = BlockDiagLinearOperator(DenseLinearOperator(covariance))
            normal = MultitaskMultivariateNormal(mean, blocks, interleaved=False)
        posterior = GPyTorchPosterior(normal)
        return posterior if posterior_transform is None else posterior_transform(posterior=posterior, X=X)


@functools.cache
def accelerated_class(plain: Any) -> Any:
    has_outputs = plain.posterior is BatchedMultiOutputGPyTorchModel.posterior
    mixin = AcceleratedOutputs if has_outputs else Accelerated
    return type(plain)(f"Accelerated{plain.__name__}", (mixin, plain), {"_plain_class": plain})


def _blank(plain: Any) -> Any:
    return object.__new__(accelerated_class(plain))


def take_over(model: Any, running: Running) -> None:
    posteriors = BlockPosteriors(model.eval(), running)  # first, since it may refuse
    if not isinstance(model, Accelerated):
        model.__class__ = accelerated_class(model.__class__)
    model._gpfit_running, model._gpfit_posteriors = running, posteriors
