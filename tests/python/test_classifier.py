import pickle

import numpy as np
import pandas as pd
import pytest
from gpfit import GPClassifier, GPRegressor, InputError, Model
from gpfit.kernels import RBF
from sklearn import gaussian_process
from sklearn.utils.estimator_checks import check_estimator


@pytest.fixture
def points():
    return np.random.default_rng(0).random((60, 2))


def test_scikit_learns_own_checks():
    check_estimator(GPClassifier())


def test_it_agrees_with_scikit_learn(points):
    y = np.where(points[:, 0] + 0.3 * np.sin(40 * points[:, 1]) > 0.5, "high", "low")
    kernel = 4 * gaussian_process.kernels.RBF(0.4)
    theirs = gaussian_process.GaussianProcessClassifier(kernel, optimizer=None).fit(points, y)
    plain = {"data": {"normalize": False}}
    ours = GPClassifier(4 * RBF(lengthscale=0.4), mean=0, max_iterations=0, config=plain).fit(points, y)
    # Theirs is Laplace's approximation, which lies a little below, and is less sure.
    assert 0 < ours.log_marginal_likelihood_ - theirs.log_marginal_likelihood_value_ < 0.2
    np.testing.assert_allclose(ours.predict_proba(points), theirs.predict_proba(points), atol=0.04)


@pytest.mark.parametrize("count", [2, 3])
def test_a_pickle_with_a_model_of_each_class_against_the_rest_predicts(points, count):
    codes = (points[:, 0] * count).astype(int)
    models = [
        Model(points, (codes == k).astype(float), kernel="rbf", likelihood="bernoulli") for k in range(count)
    ]
    earlier = GPClassifier()
    vars(earlier).update(
        classes_=np.array(list("abc"[:count])), models_=models[count == 2 :], warnings_=[], n_features_in_=2
    )
    shares = np.column_stack([model.predict_mean(points) for model in models])
    found = pickle.loads(pickle.dumps(earlier)).predict_proba(points)
    np.testing.assert_allclose(found, shares / shares.sum(axis=1, keepdims=True), atol=1e-5)


def test_three_classes_from_a_frame_with_labels(points):
    frame = pd.DataFrame({"x": points[:, 0], "site": np.where(points[:, 1] > 0.5, "north", "south")})
    y = np.where(frame["site"] == "north", "c", np.where(frame["x"] > 0.5, "b", "a"))
    assert GPClassifier().fit(frame, y).score(frame, y) > 0.95


def test_the_regressor_takes_a_likelihood_and_a_mean(points):
    y = 3 * points[:, 0] + 0.02 * np.sin(1000 * points[:, 1])
    y[7] += 50
    keys = {
        "likelihood": "student_t",
        "degrees_of_freedom": {"value": 2, "fixed": True},
        "mean": {"linear": "x0"},
    }
    slope = GPRegressor("{rbf: x1}", **keys).fit(points, y).model_.parameters["mean.slope[x0]"]
    assert slope["own_value"] == pytest.approx(3, abs=0.03) and 0 < slope["own_se"] < 0.03


def test_added_rows_move_every_site(points):
    y = np.where(points[:, 0] > 0.5, "yes", "no")
    config = (
        "{likelihood: bernoulli, kernel: {rbf: null, lengthscale: 0.3}, mean: 0, data: {normalize: false}}"
    )
    grown = Model(points[:30], y[:30], config)
    grown.predict(points)
    np.testing.assert_allclose(
        grown.add(points[30:], y[30:]).predict(points), Model(points, y, config).predict(points)
    )
    assert grown.summary["positive_class"] == "yes" and "noise" not in grown.parameters
    draws = grown.sample(points[:3], 4000)
    np.testing.assert_allclose(draws.mean(axis=0), grown.predict_mean(points[:3]), atol=0.01)
    with pytest.raises(InputError, match="third value"):
        grown.add(points[:1], ["maybe"])


def test_gradients_pass_through_features_and_the_linear_mean(points):
    features = {"f": {"sqrt": {"abs": {"ratio": [{"product": ["x0", "x1", -2]}, {"sum": ["x1", 1]}]}}}}
    model = Model(
        points,
        points.sum(axis=1),
        features=features,
        kernel="{rbf: f}",
        mean={"linear": ["f", "x1"], "slope": [2, -1]},
    )
    at = 0.2 + points[:4] / 2
    differences = [
        (model.posterior(at + d).mean - model.posterior(at - d).mean) / 2e-6 for d in 1e-6 * np.eye(2)
    ]
    np.testing.assert_allclose(
        model.posterior(at, gradients=True).mean_gradient, np.transpose(differences), rtol=1e-5
    )
