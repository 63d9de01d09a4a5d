"""Fitting a GPyTorch model.

Where a config can say all of it, gpfit's optimizer runs on gpfit's objective. Otherwise BoTorch's optimizer
runs, gpfit gives it the likelihood and its gradient, and PyTorch adds the priors and the chain rule.
"""

import math
from ctypes import byref, c_double
from typing import Any

import botorch.fit
import numpy as np
import torch
from botorch.optim.closures import ForwardBackwardClosure
from linear_operator.utils.errors import NanError

from ._calls import ComputationError, InputError, call
from ._gpytorch_model import UNINFORMATIVE, MemberModel, Running, Translation
from ._gpytorch_parameters import Entry, Inexpressible, Member, as_array
from ._library import library
from .kernels import RBF, Matern12, Matern32, Matern52
from .model import Array

MANY_ROWS = 200
MOST_UNEXPLAINED = 0.15  # of the target's variance


def other_parameters(whole: Translation) -> dict[str, Any]:
    """The free ones that are no part of the kernel, mean or noise as gpfit has them."""
    known = {id(source.raw) for source in whole.sources.all.values()}
    return {
        name: each
        for name, each in whole.model.named_parameters()
        if each.requires_grad and id(each) not in known
    }


def has_one_likely_optimum(whole: Translation, table: dict[str, Array]) -> bool:
    """With one plain leaf and many rows, the search would take most of the time. A first start then seldom
    misses the optimum, unless by taking fine structure for noise."""
    is_plain = isinstance(whole.tree, RBF | Matern12 | Matern32 | Matern52)
    return is_plain and len(table["y"]) >= MANY_ROWS and whole.known_noise is None and not whole.noise.column


def maximize(
    whole: Translation, member: Member, table: dict[str, Array], running: Running, starts: int | None
) -> dict[Entry | None, float]:
    made = MemberModel(
        whole,
        member,
        table,
        Entry.spec,
        running,
        ties=True,
        **({"starts": starts} if starts is not None else {}),
    )
    entries = made.entries()
    covered = {entry[:2] for entry in entries if entry}
    for source in whole.sources.all.values():
        if source.priors and any((source, at) not in covered for at in range(source.size)):
            raise Inexpressible("a task without rows has a prior")
    values = np.empty(len(entries))
    made.model._run(library.gpfit_model_maximize, values.ctypes.data)
    return dict(zip(entries, values.tolist(), strict=True))


def fit_in_gpfit(whole: Translation, running: Running, starts: int | None) -> None:
    """Raises Inexpressible, and changes nothing, if it cannot."""
    model, sources = whole.model, [source for source in whole.sources.all.values() if source.is_free]
    if other_parameters(whole) or any(True for _ in model.added_loss_terms()):
        raise Inexpressible("the model has parameters or terms of its own")
    if any(math.prod(source.batch_shape) != math.prod(whole.batch_shape) for source in sources):
        raise Inexpressible("the models of the batch share parameters")
    whole.sources.attach_priors(model)
    with torch.no_grad():
        residuals = whole.residuals(whole.kernel_inputs(whole.inputs))
    fitted = []
    for member, table in whole.tables(whole.inputs, residuals):
        is_tried_once = starts is None and has_one_likely_optimum(whole, table)
        found = maximize(whole, member, table, running, 1 if is_tried_once else starts)
        if is_tried_once and found[whole.noise.entries[0]] > MOST_UNEXPLAINED * table["y"].var():
            found = maximize(whole, member, table, running, None)
        fitted.append((member, found))
    for member, found in fitted:
        for entry, value in found.items():
            if entry and entry.source.is_free:
                entry.take(member, value)
    for source in sources:
        source.store()


class MemberLikelihood:
    """One member's log marginal likelihood, as a function of all the sources' values side by side."""

    def __init__(self, whole: Translation, member: Member, table: dict[str, Array], running: Running) -> None:
        made = MemberModel(whole, member, table, lambda entry, at, _: {"value": entry.value(at)}, running)
        self.model, self.table, entries = made.model, table, made.entries()
        self.rows = whole.model.train_targets.shape[-1]
        self.of_added_rows = -(len(table["y"]) - self.rows) * math.log(2 * math.pi * UNINFORMATIVE) / 2
        sources = list(whole.sources.all.values())
        starts = dict(
            zip(sources, np.cumsum([0] + [source.size for source in sources]).tolist(), strict=False)
        )
        self.values = np.array([each["value"] for each in self.model.parameters.values()])
        self.moving = [at for at, entry in enumerate(entries) if entry]
        bound = [entry for entry in entries if entry]
        self.places = np.array([starts[entry.source] + entry.at for entry in bound], int)
        self.factors, self.powers = (np.array([entry[field] for entry in bound], float) for field in (2, 3))

    def evaluate(self, row: Array) -> tuple[float, Array]:
        theirs = row[self.places]
        self.values[self.moving] = self.factors * theirs**self.powers
        likelihood, gradient = c_double(), np.empty(len(self.values))
        try:
            call(
                library.gpfit_model_evaluate_at,
                self.model._handle,
                self.values.ctypes.data,
                byref(likelihood),
                gradient.ctypes.data,
            )
        except (ComputationError, InputError) as error:  # BoTorch's optimizer backs off from this one
            raise NanError(str(error)) from None
        slopes = gradient[self.moving] * self.factors * self.powers * theirs ** (self.powers - 1)
        return likelihood.value - self.of_added_rows, np.bincount(self.places, slopes, len(row)).astype(float)

    def data_gradients(self) -> tuple[Array, Array]:
        """By the points and by the targets, at the model's own values.

        With v the noise of row i, alpha[i] = (y[i] - mean(x[i])) / v. The gradient by x[i] is the sum over j
        of (alpha[i] alpha[j] - K^-1[i][j]) dk(x[i], x[j]). Its two parts are in the gradients of the
        posterior's mean and variance at x[i]."""
        posterior = self.model.posterior(self.table, gradients=True)
        prediction = self.model.predict(self.table)
        noise = (prediction.sd**2 - prediction.sd_latent**2)[:, None]
        alpha = (self.table["y"] - posterior.mean)[:, None] / noise
        assert posterior.mean_gradient is not None and posterior.variance_gradient is not None
        by_points = alpha * posterior.mean_gradient - posterior.variance_gradient / (2 * noise)
        return by_points[: self.rows], -alpha[: self.rows, 0]


class Loss:
    """What BoTorch minimizes: minus the log posterior, over the number of rows."""

    def __init__(self, mll: Any, whole: Translation, running: Running) -> None:
        self.mll, self.whole, self.running = mll, whole, running
        self.members: list[MemberLikelihood] = []

    def __call__(self) -> Any:
        whole, sources = self.whole, self.whole.sources.all.values()
        inputs = whole.training_inputs()
        kernel_inputs = whole.kernel_inputs(inputs)
        residuals = whole.residuals(kernel_inputs)
        data_move = kernel_inputs.requires_grad or residuals.requires_grad
        if data_move or not self.members:
            for source in sources:
                vars(source).pop("values", None)
            tables = whole.tables(inputs, residuals)
            self.members = [MemberLikelihood(whole, member, table, self.running) for member, table in tables]
        values = torch.cat([source.tensor().expand(*whole.batch_shape, -1) for source in sources], -1)
        rows = as_array(values).reshape(len(self.members), -1)
        likelihoods, slopes = zip(*map(MemberLikelihood.evaluate, self.members, rows), strict=True)
        total = values.new_tensor(likelihoods).reshape(whole.batch_shape) + self.tangent(
            values, np.array(slopes)
        )
        if data_move:
            by_points, by_targets = zip(*(member.data_gradients() for member in self.members), strict=True)
            by_inputs = whole.input_gradient(np.array(by_points))
            total = (
                total
                + self.tangent(kernel_inputs.flatten(-2), by_inputs)
                + self.tangent(residuals, np.array(by_targets))
            )
        return -self.mll._add_other_terms(total, (inputs,)) / residuals.shape[-1]

    def tangent(self, tensor: Any, gradient: Array) -> Any:
        """[*batch]: zeros, with that gradient by the tensor."""
        slopes = torch.from_numpy(gradient.reshape(*self.whole.batch_shape, -1)).to(tensor)
        return (slopes * (tensor - tensor.detach())).sum(-1)


def fit_in_botorch(mll: Any, whole: Translation, running: Running, **arguments: Any) -> Any:
    unknown = [
        name for name in other_parameters(whole) if not name.startswith(("input_transform.", "mean_module."))
    ]
    if unknown and whole.has_own_forward:
        raise InputError(f"{type(whole.model).__name__}.{unknown[0]} has no counterpart in gpfit")
    chosen = (arguments.get("optimizer_kwargs") or {}).get("parameters")
    parameters = chosen or {name: each for name, each in mll.named_parameters() if each.requires_grad}
    closure = ForwardBackwardClosure(Loss(mll, whole, running), parameters)
    return botorch.fit.fit_gpytorch_mll(mll, closure=closure, **arguments)
