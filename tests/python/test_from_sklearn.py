import numpy as np
import pytest
from gpfit import GPRegressor, InputError, Model
from gpfit.kernels import from_sklearn
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    ExpSineSquared,
    Matern,
    PairwiseKernel,
    RationalQuadratic,
    WhiteKernel,
)

KERNELS = [
    RBF(3.0),
    2.5 * RBF([1.0, 20.0]),
    Matern(2.0, nu=0.5) * Matern([4.0, 9.0], nu=1.5) * 0.3 * 2.0,
    Matern(5.0, nu=np.inf) + 4.0 * (Matern(2.0, nu=2.5) + RationalQuadratic(3.0, 0.7)) + 1.5,
    ConstantKernel(0.01, "fixed") * DotProduct(2.0) + DotProduct(0, "fixed") * RBF(0.5),
    1.7 * ExpSineSquared(0.8, 2.2) * RBF(6.0),
]


@pytest.fixture
def rows(random):
    x = random.random((30, 2)) * [5, 40] + [0, 3]
    return x, 3 + 2 * np.sin(x[:, 0]) + x[:, 1] / 20 + random.normal(0, 0.2, 30)


@pytest.mark.parametrize("kernel", KERNELS, ids=range(len(KERNELS)))
def test_it_is_the_same_model(kernel, rows):
    x, y = rows
    x = x[:, :1] if "ExpSine" in repr(kernel) else x
    kernel = WhiteKernel(0.2) + kernel
    theirs = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(x, y)
    ours = clone(GPRegressor(from_sklearn(kernel), mean=0, max_iterations=0)).fit(x, y)
    assert ours.log_marginal_likelihood_ == pytest.approx(theirs.log_marginal_likelihood_value_, rel=1e-9)
    np.testing.assert_allclose(ours.predict(x + 0.3, True), theirs.predict(x + 0.3, True), rtol=1e-7)
    assert sum(not each["fixed"] for each in ours.model_.parameters.values()) == kernel.n_dims + 1  # the mean


def test_bounds_and_fixed_values_hold_in_a_fit(rows):
    kernel = ConstantKernel(3.0, "fixed") * RBF([1.0, 2.0], [(0.1, 10), (1, 4)]) + WhiteKernel(1, (0.5, 2))
    found = GPRegressor(from_sklearn(kernel)).fit(*rows).parameters_
    assert (found["kernel.scale"], found["kernel.lengthscale[x1]"], found["noise"]) == (3, 4, 0.5)


def test_the_models_own_keys_come_first(rows):
    model = Model(
        *rows, kernel=from_sklearn(RBF([1.0, 1.0]) + WhiteKernel()), noise=0.3, data={"standardize": True}
    )
    assert model.parameters["noise"]["value"] == 0.3 != model.parameters["noise"]["own_value"]
    assert model.parameters["kernel.lengthscale[x1]"]["own_value"] == 1


def test_the_rest_is_refused_by_name(rows):
    for name, kernel in {
        "Exponentiation": RBF() ** 2,
        "PairwiseKernel": RBF() + PairwiseKernel(),
        r"Matern\(nu=0.7\)": Matern(nu=0.7),
        "WhiteKernel": RBF() * WhiteKernel(),
    }.items():
        with pytest.raises(InputError, match=name):
            from_sklearn(kernel)
    with pytest.raises(InputError, match="one value for each of 2 inputs"):
        Model(*rows, kernel=from_sklearn(ExpSineSquared()))
