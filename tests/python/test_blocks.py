"""The calls of gpfit/framework.h, against the library's own posterior and differences of it."""

import os
from ctypes import byref, c_double

import numpy as np
import pytest
from gpfit import InputError, Model
from gpfit._calls import call
from gpfit._library import CPoints, library

BACKEND = os.environ.get("GPFIT_TEST_BACKEND", "cpu")
CONFIG = """
data: {log: [x1]}
features: {both: {product: [x0, x1]}}
kernel: {sum: [{product: [{matern52: [x0, x1]}, {hamming: x2}]}, {linear: both}]}
mean: {linear: x0, slope: 0.7}
"""


def points(random, *shape):
    x = 1 + 3 * random.random((*shape, 3))
    x[..., 2] = x[..., 2].round()
    return x


@pytest.fixture
def model(random):
    x = points(random, 37)
    return Model(x, 40 + 9 * np.sin(x.sum(1)), CONFIG, backend=BACKEND)


def in_blocks(function, model, x, *arrays, **keys):
    x = np.ascontiguousarray(x)
    asked = CPoints(count=x.shape[0] * x.shape[1], values=x.ctypes.data, **keys)
    call(function, model._handle, byref(asked), x.shape[1], *(array.ctypes.data for array in arrays), None)


def block_posterior(model, x, **keys):
    mean, covariance = np.empty(x.shape[:2]), np.empty((*x.shape[:2], x.shape[1]))
    in_blocks(library.gpfit_model_block_posterior, model, x, mean, covariance, **keys)
    return mean, covariance


def require_right_pull_back(model, x, random, **keys):
    by_mean, by_covariance = (random.normal(size=each.shape) for each in block_posterior(model, x, **keys))
    gradient = np.empty(x.shape)
    in_blocks(library.gpfit_model_block_pull_back, model, x, by_mean, by_covariance, gradient, **keys)
    assert not gradient[..., 2].any()
    step = 1e-5 * random.normal(size=x.shape) * [1, 1, 0]
    (above, wider), (below, narrower) = (block_posterior(model, x + sign * step, **keys) for sign in (1, -1))
    change = (by_mean * (above - below)).sum(1) + (by_covariance * (wider - narrower)).sum((1, 2))
    np.testing.assert_allclose(2 * (gradient * step).sum((1, 2)), change, rtol=1e-5, atol=1e-10)


@pytest.mark.parametrize(
    ("blocks", "size", "shared"),
    [(5, 1, []), (1, 3, []), (19, 3, []), (17, 9, [0, 1, 2, 4, 8]), (2, 2, [0, 1]), (2, 50, [])],
)
def test_blocks(model, random, blocks, size, shared):
    x = points(random, blocks, size)
    x[:, shared] = x[0, shared]
    for block, mean, covariance in zip(x, *block_posterior(model, x), strict=True):
        expected = model.posterior(block, covariance=True)
        np.testing.assert_allclose(mean, expected.mean, rtol=1e-10)
        np.testing.assert_allclose(covariance, expected.covariance, atol=1e-9)
    require_right_pull_back(model, x, random)


def test_blocks_across_outputs_and_under_another_likelihood(random):
    x = points(random, 20)
    kernel = "{product: [{rbf: [x0, x1]}, {hamming: x2}, {coregion: output}]}"
    outputs = np.tile(np.array([0, 1, 1], np.uintp), 4)
    two = Model(x, np.c_[x[:, 0], 100 * x[:, 1]], kernel=kernel, backend=BACKEND)
    at = points(random, 4, 3)
    mean, covariance = block_posterior(two, at, outputs=outputs.ctypes.data)
    expected = two.posterior(at[0, 1:], covariance=True, output="y1")
    np.testing.assert_allclose(
        np.c_[mean[0, 1:], covariance[0, 1:, 1:]], np.c_[expected.mean, expected.covariance]
    )
    require_right_pull_back(two, at, random, outputs=outputs.ctypes.data)
    counts = Model(x, x[:, 0].round(), CONFIG, likelihood="poisson", backend=BACKEND)
    require_right_pull_back(counts, at, random)


def test_what_makes_no_blocks_is_refused(model, random):
    x = points(random, 1, 5)
    with pytest.raises(InputError, match="5 points do not make blocks of 2"):
        asked = CPoints(count=5, values=x.ctypes.data)
        call(library.gpfit_model_block_posterior, model._handle, byref(asked), 2, None, None, None)
    rows = points(random, 300)
    approximate = Model(rows, rows[:, 0], CONFIG, inference="vecchia")
    with pytest.raises(InputError, match="inference: exact"):
        block_posterior(approximate, x)
    chosen = Model(rows[:60], np.exp(3 * rows[:60, 0] + random.normal(0, 0.3, 60))).fit()
    with pytest.raises(InputError, match="write the kernel"):
        block_posterior(chosen, x)
    with pytest.raises(InputError, match="has chosen"):
        chosen._run(library.gpfit_model_maximize, None)


def test_the_bare_objective(random):
    x = points(random, 15).repeat(2, 0)
    noise = {"by": "x2", "bounds": [1e-4, 1]}
    model = Model(x, np.sin(x[:, 0]) + x[:, 1], kernel="{rbf: x0}", noise=noise, starts=1, backend=BACKEND)
    values, gradient = np.empty((2, len(model.parameters)))
    model._run(library.gpfit_model_maximize, values.ctypes.data)
    found = list(model.parameters.values())
    assert values.tolist() == [each["value"] for each in found]

    def at(where):
        likelihood = c_double()
        arrays = where.ctypes.data, byref(likelihood), gradient.ctypes.data
        call(library.gpfit_model_evaluate_at, model._handle, *arrays)
        return likelihood.value

    assert at(values) == pytest.approx(model.summary["log_marginal_likelihood"])
    is_inside = [each["lower"] < each["value"] < each["upper"] for each in found]
    assert abs(gradient * values)[is_inside].max() < 0.1  # an optimum with the repeats counted
    step = 1e-6 * values * random.normal(size=len(values))
    change = at(1.3 * values + step) - at(1.3 * values - step)
    assert change == pytest.approx(2 * gradient @ step, rel=1e-4)
    with pytest.raises(InputError, match="cannot be -"):
        at(-abs(values))
