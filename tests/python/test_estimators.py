"""Weights, gaps and tags of the scikit-learn classes."""

import pickle

import numpy as np
import pytest
from gpfit import GPClassifier, GPRegressor, InputError, Model
from sklearn.utils import get_tags

pytestmark = pytest.mark.filterwarnings("ignore::gpfit.Note")


@pytest.fixture
def wave(random):
    x = random.random((40, 2))
    return x, np.sin(5 * x[:, 0]) + random.normal(0, 0.1, 40)


@pytest.mark.parametrize("estimator", [GPRegressor, GPClassifier])
def test_whole_weights_count_rows(estimator, wave, random):
    x, y = wave
    y, weights = y if estimator is GPRegressor else y > 0, random.integers(0, 3, 40)
    weighted = estimator("rbf", priors="weak", starts=1).fit(x, y, sample_weight=weights)
    repeated = estimator("rbf", priors="weak", starts=1).fit(x.repeat(weights, 0), y.repeat(weights))
    assert weighted.log_marginal_likelihood_ == pytest.approx(repeated.log_marginal_likelihood_)
    with pytest.raises(InputError, match=r"sample_weight\[3\] is -1"):
        estimator("rbf", priors="weak", starts=1).fit(x, y, sample_weight=np.where(np.arange(40) == 3, -1, 1))


def test_other_weights_divide_the_noise(wave, random):
    x, y = wave
    weights = random.uniform(0.01, 30, 40) * (np.arange(40) > 2)
    y = y + random.normal(0, 1 / np.sqrt(weights + 1e-9))
    weighted = GPRegressor("rbf", priors="weak").fit(x, y, sample_weight=weights).model_
    found = weighted.parameters
    assert weighted.inputs == ["x0", "x1"] and 0.6 < found["noise"]["own_value"] < 2
    values = {name: found[name]["value"] for name in found if name != "noise"}

    def with_known_noise(noise):
        table = {"x0": x[3:, 0], "x1": x[3:, 1], "v": noise / weights[3:]}
        model = Model(
            table, y[3:], kernel="rbf", noise={"value": 0, "fixed": True}, data={"noise_variance": "v"}
        )
        for name, value in values.items():
            model.set_parameter(name, value)
        return model

    noise = found["noise"]["own_value"]
    assert weighted.evaluate() == pytest.approx(with_known_noise(noise).evaluate())
    slope = (with_known_noise(1.0001 * noise).evaluate() - with_known_noise(0.9999 * noise).evaluate()) / 2e-4
    assert found["noise"]["gradient"] * found["noise"]["value"] == pytest.approx(slope, abs=1e-4)
    again = pickle.loads(pickle.dumps(weighted))
    np.testing.assert_allclose(
        again.predict_mean(x), with_known_noise(noise).predict_mean({"x0": x[:, 0], "x1": x[:, 1]})
    )
    assert again.add(x[:1], [0.0]).summary["rows"] == 38


@pytest.mark.parametrize("classes", [2, 3])
def test_other_weights_count_classes_in_part(classes):
    x, y = np.repeat([[0.0], [1.0]], classes, 0), np.tile(np.arange(classes), 2)
    weights = np.r_[[150.5, 50, 20][:classes], [30, 90.5, 200][:classes]]
    kernel = {"rbf": None, "lengthscale": 0.1, "scale": 9}
    found = GPClassifier(kernel, max_iterations=0).fit(x, y, sample_weight=weights).predict_proba([[0], [1]])
    shares = weights.reshape(2, -1)
    np.testing.assert_allclose(found, shares / shares.sum(1, keepdims=True), atol=0.01)


def test_weights_with_the_default_model(wave):
    x, y = wave
    is_wild = np.arange(40) % 4 == 0
    counts = np.round(10 + 8 * y)
    regressor = GPRegressor().fit(x, counts + 30 * is_wild, sample_weight=np.where(is_wild, 1e-4, 1))
    assert regressor.score(x, counts) > 0.9


def test_weights_are_refused_where_they_have_no_meaning():
    table = {"x": [0, 1, 2], "y": [1, 2, 4], "w": [1, 0, 2], "v": [1, 1, 1]}
    with pytest.raises(InputError, match="data:2:3: the weight 'w' must be a positive number"):
        Model(table, "y", kernel="{rbf: x}", data={"weights": "w"})
    with pytest.raises(InputError, match="cannot be used with likelihood: poisson"):
        Model(table, "y", kernel="{rbf: x}", data={"weights": "v"}, likelihood="poisson")
    with pytest.raises(InputError, match="not both"):
        Model(table, "y", kernel="{rbf: x}", data={"weights": "v", "noise_sd": "w"})


def test_log_probabilities(wave):
    x, y = wave
    classifier = GPClassifier("rbf", max_iterations=0).fit(x, y > 0)
    np.testing.assert_allclose(np.exp(classifier.predict_log_proba(x)), classifier.predict_proba(x))


@pytest.mark.parametrize("estimator", [GPRegressor, GPClassifier])
@pytest.mark.parametrize("rule", [None, "error", "fill", "drop"])
def test_the_tag_says_whether_gaps_are_taken(estimator, rule, wave):
    x, y = wave
    x[0, 1] = np.nan
    made = estimator("rbf", priors="weak", starts=1, config=rule and {"data": {"empty_inputs": rule}})
    assert get_tags(made).input_tags.allow_nan == (rule != "error")
    if rule != "error":
        assert made.fit(x, y > 0).score(x, y > 0) > 0.7
    else:
        with pytest.raises(ValueError, match="NaN"):
            made.fit(x, y > 0)


def test_the_score_passes_over_masked_targets(wave):
    x, y = wave
    masked = np.ma.masked_invalid(np.where(np.arange(40) < 5, np.nan, y))
    regressor = GPRegressor("rbf").fit(x, masked)
    assert regressor.score(x, masked) == pytest.approx(regressor.score(x[5:], y[5:]))
