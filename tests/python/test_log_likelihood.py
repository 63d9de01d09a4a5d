import numpy as np
import pytest
from gpfit import InputError, Model


def series(rows=150):
    draw = np.random.default_rng(0)
    t = draw.uniform(10, 50, rows)
    return t, 40 + 7 * np.sin(t) + draw.normal(size=rows)


def textbook(t, y, scale, length, noise, mean):
    s = np.sqrt(3) * np.abs(t[:, None] - t) / length
    matrix = scale * (1 + s) * np.exp(-s) + noise * np.eye(len(t))
    square = (y - mean) @ np.linalg.solve(matrix, y - mean)
    return -(square + np.linalg.slogdet(2 * np.pi * matrix)[1]) / 2


def test_it_is_the_density_in_own_units_and_changes_nothing():
    t, y = series()
    model = Model({"t": t}, y, kernel="matern32").fit()
    before, other = str(model.parameters), y[::-1]
    assert model.inference["solver"] == "state_space"
    assert model.log_likelihood() == pytest.approx(model.summary["own_log_marginal_likelihood"], abs=1e-8)
    values = {"kernel.scale": 30, "kernel.lengthscale[t]": 2, "noise": 1.5, "mean": 38}
    value, slopes = model.log_likelihood(values, other, gradient=True)
    assert value == pytest.approx(textbook(t, other, *values.values()), rel=1e-10)
    for name, own in values.items():
        up, down = (textbook(t, other, *(values | {name: own + step}).values()) for step in (1e-5, -1e-5))
        assert slopes[name] == pytest.approx((up - down) / 2e-5, rel=1e-5)
    assert str(model.parameters) == before


def test_new_targets_pass_through_the_transform_with_their_errors():
    t, y = series()
    settings = {"data": {"transform": "log", "noise_sd": "error"}, "kernel": "matern32"}
    first, second = (Model({"t": t, "error": 1 + t / 50}, target, **settings) for target in (y, 2 * y[::-1]))
    values = {name: item["own_value"] for name, item in second.parameters.items()}
    assert first.log_likelihood(values, 2 * y[::-1]) == pytest.approx(second.log_likelihood(), rel=1e-10)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({"values": {"nois": 1}}, "no parameter 'nois'"),
        ({"values": {"noise": -1}}, "noise cannot be -1"),
        ({"y": np.ones(3)}, "150 training rows, but 3"),
        ({"y": np.full(150, np.nan)}, "target 1 cannot be nan"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(InputError, match=words):
        Model(*series(), kernel="matern32").log_likelihood(**arguments)


def test_a_few_plain_points_are_predicted_as_a_table_of_them_is():
    draw = np.random.default_rng(0)
    x = draw.random((40, 2))
    model = Model(x, np.exp(x[:, 0]) + x[:, 1], kernel="matern52")
    for _ in range(2):
        few = model.predict(x[:6:2] + 0.1, level=0.8)
        table = model.predict({"x0": x[:6:2, 0] + 0.1, "x1": x[:6:2, 1] + 0.1}, level=0.8)
        assert np.array_equal(few, table)
        model.fit()
