import numpy as np
import pandas as pd
import pytest
from gpfit import GPRegressor
from gpfit.kernels import RBF, Hamming, Matern52
from sklearn import gaussian_process
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator


@pytest.fixture
def friedman(root):
    frame = pd.read_csv(root / "datasets/friedman-100.csv")
    return frame.drop(columns="y"), frame["y"]


def test_scikit_learns_own_checks():
    check_estimator(GPRegressor())


def test_it_agrees_with_scikit_learn(friedman):
    x, y = (part.to_numpy() for part in friedman)
    kernels = gaussian_process.kernels
    theirs = gaussian_process.GaussianProcessRegressor(
        30 * kernels.Matern(0.8, nu=2.5) + kernels.WhiteKernel(2), alpha=0, optimizer=None
    ).fit(x[:80], y[:80])
    ours = GPRegressor(
        30 * Matern52(lengthscale=0.8),
        noise=2,
        mean=0,
        max_iterations=0,
        config={"data": {"normalize": False, "standardize": False}},
    ).fit(x[:80], y[:80])
    assert ours.log_marginal_likelihood_ == pytest.approx(theirs.log_marginal_likelihood_value_, rel=1e-10)
    np.testing.assert_allclose(ours.predict(x[80:], return_std=True), theirs.predict(x[80:], return_std=True))
    np.testing.assert_allclose(
        ours.predict(x[80:], return_cov=True)[1], theirs.predict(x[80:], return_cov=True)[1], atol=1e-10
    )


def test_pipelines_and_searches(friedman):
    pipeline = make_pipeline(StandardScaler(), GPRegressor("matern52"))
    assert cross_val_score(pipeline, *friedman, cv=3, n_jobs=2).min() > 0.8
    search = GridSearchCV(GPRegressor(), {"kernel": [RBF("x6"), RBF()]}, cv=3).fit(*friedman)
    assert search.best_params_["kernel"] == RBF()


def test_a_frame_with_labels(friedman):
    x, y = friedman
    x = x.assign(site=["north", "south"] * 50)
    y = y + 20 * (x["site"] == "south")
    regressor = GPRegressor(sum([Matern52(), Hamming("site")])).fit(x[:70], y[:70])
    assert regressor.score(x[70:], y[70:]) > 0.95
    assert list(regressor.feature_names_in_) == list(x.columns)
    assert regressor.sample_y(x[:4], 3).shape == (4, 3)


@pytest.mark.filterwarnings("ignore:X has feature names", "ignore::gpfit.Note")
def test_masks_are_kept_and_a_frame_goes_by_position_after_an_array(friedman):
    x, y = friedman
    regressor = GPRegressor().fit(x.to_numpy(), np.ma.masked_array(y, np.arange(100) < 10))
    assert regressor.model_.summary["rows"] == 90
    np.testing.assert_array_equal(regressor.predict(x), regressor.predict(x.to_numpy()))
    gapped = np.ma.masked_greater(x.to_numpy(), 0.9)
    widening = regressor.predict(gapped, return_std=True)[1] - regressor.predict(x, return_std=True)[1]
    assert (widening[gapped.mask[:, 3]] > 0.5).all()


def test_several_outputs_take_the_configs_names_and_are_scored_around_their_gaps():
    x = np.linspace(0, 6, 20)[:, None]
    y = np.c_[np.sin(x), np.exp(np.cos(x))] + np.random.default_rng(0).normal(0, 0.05, (20, 2))
    y[:3, 0] = np.nan
    regressor = GPRegressor(config={"data": {"target": ["a", "b"], "transform": {"b": "log"}}}).fit(x, y)
    assert regressor.model_.outputs == ["a", "b"]
    unexplained = np.nanmean((y - regressor.predict(x)) ** 2, 0) / np.nanvar(y, 0)
    assert regressor.score(x, y) == pytest.approx(1 - unexplained.mean())


def test_a_y_of_several_columns_is_modelled_jointly():
    x = np.linspace(0, 6, 40)[:, None]
    truth = np.c_[np.sin(x), 100 - 30 * np.sin(x)]
    y = np.where(
        (x > 3) & [True, False], np.nan, truth + np.random.default_rng(0).normal(0, [0.01, 0.3], (40, 2))
    )
    regressor = GPRegressor().fit(x, y)
    mean, sd = regressor.predict(x, return_std=True)
    assert mean[:, 0] == pytest.approx(truth[:, 0], abs=0.15) and sd.shape == (40, 2)
    _, covariance = regressor.predict(x[:5], return_cov=True)
    assert pytest.approx(sd[:5] ** 2) == np.diagonal(covariance).T
    assert regressor.sample_y(x[:5], 7).mean(2) == pytest.approx(truth[:5], abs=0.5)
    assert regressor.model_.outputs == ["y0", "y1"] and regressor.model_.correlations[0, 1] < -0.9
