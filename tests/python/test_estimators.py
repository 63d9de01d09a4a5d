"""Weights, gaps and tags of the scikit-learn classes."""

import numpy as np
import pytest
from gpfit import GPClassifier, GPRegressor, InputError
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
    if get_tags(made).input_tags.allow_nan:
        assert rule != "error" and made.fit(x, y > 0).score(x, y > 0) > 0.7
    else:
        assert rule not in ("fill", "drop")
        with pytest.raises(ValueError, match="NaN"):
            made.fit(x, y > 0)


def test_the_score_passes_over_masked_targets(wave):
    x, y = wave
    masked = np.ma.masked_invalid(np.where(np.arange(40) < 5, np.nan, y))
    regressor = GPRegressor("rbf").fit(x, masked)
    assert regressor.score(x, masked) == pytest.approx(regressor.score(x[5:], y[5:]))
