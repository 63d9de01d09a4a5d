"""Every family under every solver, on each back end, against finite differences."""

import numpy as np
import pytest
from scipy import special

ROWS = 45
FAMILIES = ["gaussian", "student_t", "bernoulli", "binomial", "poisson", "negative_binomial", "categorical"]
SOLVERS = {name: {"solver": name} for name in ("dense", "replicates", "state_space", "low_rank")}
SOLVERS["vecchia"] = {"solver": "vecchia", "block": 8, "neighbours": 10}


@pytest.fixture(params=["cpu", "emulation", "hardware"])
def back_end(request):
    is_cpu = request.param == "cpu"
    return ("cpu", {}) if is_cpu else ("cuda", request.getfixturevalue(request.param))


def draw(random, family, f, n):
    if family == "categorical":
        return np.array(["low", "mid", "top"])[np.digitize(f + random.normal(size=ROWS), [-0.6, 0.6])]
    if family in ("bernoulli", "binomial"):
        return random.binomial(n if family == "binomial" else 1, special.expit(f))
    if family in ("poisson", "negative_binomial"):
        return random.poisson(n * np.exp(f) * random.gamma(3, 1 / 9, ROWS))
    return f + 0.3 * random.standard_t(3, ROWS)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("family", FAMILIES)
def test_gradients(project, gpfit, random, back_end, family, solver):
    x, u, n = random.uniform(0, 1, ROWS), random.normal(size=ROWS), random.integers(1, 9, ROWS)
    project.table(
        x=x, u=u, n=n, g=np.arange(ROWS) % 2, y=draw(random, family, 1.5 * np.sin(6 * x) + u / 2, n)
    )
    data = {"binomial": {"trials": "n"}, "poisson": {"exposure": "n"}}.get(family, {})
    own = {"student_t": "degrees_of_freedom", "negative_binomial": "shape"}.get(family)
    has_noise = family in ("gaussian", "student_t")

    def evaluate(scale, length, first, second, slope, noise, shape):
        config = project.config(
            data,
            likelihood=family,
            inference=SOLVERS[solver],
            kernel={"matern32": "x", "scale": scale, "lengthscale": length},
            mean={"by": "g", "value": [first, second], "linear": "u", "slope": slope},
            **({"noise": noise} if has_noise else {}) | ({own: shape} if own else {}),
        )
        return gpfit.json("eval", config, "--backend", back_end[0], env=back_end[1])

    values = np.array([1.3, 0.3, 0.2, -0.1, 0.5, 0.1, 3])
    found = evaluate(*values)
    assert (found["backend"], found["inference"]["solver"]) == (back_end[0], solver)
    gradient = np.zeros(len(values))
    for name, item in found["parameters"].items():  # the splits of several classes take the same values
        gradient[np.flatnonzero(values == item["value"])[0]] += item["gradient"]
        assert item["gradient"] != 0, name
    for direction in np.eye(len(values)) if back_end[0] == "cpu" else [random.uniform(0.5, 1, len(values))]:
        step = 1e-4 * direction * values
        up, down = (evaluate(*(values + sign * step))["log_marginal_likelihood"] for sign in (1, -1))
        assert 1e4 * gradient @ step == pytest.approx(1e4 * (up - down) / 2, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_errors_draws_and_their_predictions(project, gpfit, random, back_end, family):
    x = random.uniform(0, 1, ROWS)
    project.table(x=x, y=draw(random, family, 1.5 * np.sin(6 * x), 5))
    project.table("new.csv", x=[0.5, 4])
    keys = {"likelihood": family, "kernel": "matern52", "mean": {"linear": "x"}, "priors": "weak"}

    def run(name, environment, draws):
        config = project.config(**keys, inference={"solver": "dense"}, fit={"starts": 1, "draws": draws})
        fit = gpfit.json("fit", config, "-o", "model.json", "--backend", name, env=environment)
        rows = gpfit.json("predict", "model.json", "new.csv", "--backend", name, env=environment)
        return [own["own_se"] for own in fit["parameters"].values()], [
            row["y_sd"] for row in rows["predictions"]
        ]

    errors, deviations = run("cpu", {}, 0)
    assert np.concatenate(run(*back_end, 0)) == pytest.approx(errors + deviations, rel=1e-3)
    if family == "gaussian":
        assert run(*back_end, 40)[1][0] == pytest.approx(deviations[0], rel=0.15)
