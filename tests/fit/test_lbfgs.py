"""gpfit's bounded L-BFGS beside SciPy's L-BFGS-B, with the same memory and tolerance."""

import ctypes

import numpy as np
import pytest
from scipy import optimize

TOLERANCE = 1e-6
VECTOR = ctypes.POINTER(ctypes.c_double)
OBJECTIVE = ctypes.CFUNCTYPE(ctypes.c_double, VECTOR, VECTOR)


def squares(residuals):
    """Their sum, with its gradient by complex steps."""

    def objective(x):
        stepped = np.array(residuals(x[:, None] + 1e-30j * np.eye(len(x))))
        total = (stepped**2).sum(axis=0)
        return total[0].real, total.imag * 1e30

    return objective


def rosenbrock(x):
    return optimize.rosen(x), optimize.rosen_der(x)


def quadratic(matrix, vector):
    return lambda x: (x @ (matrix @ x / 2 - vector), matrix @ x - vector)


def membrane(side, load):
    line = 2 * np.eye(side) - np.eye(side, k=1) - np.eye(side, k=-1)
    return quadratic(np.kron(line, np.eye(side)) + np.kron(np.eye(side), line), load / (side + 1) ** 2)


def standard_problems():
    """Each is an objective, a start, and the lower and upper bounds."""
    grid = np.arange(1, 13) / 13
    edge = np.minimum.outer(*[np.minimum(grid, 1 - grid)] * 2).ravel()
    bump = np.outer(np.sin(3.2 * grid), np.sin(3.3 * grid)).ravel()
    times = np.arange(1, 11)[:, None] / 10
    wood = squares(
        lambda x: [
            *(10 * (x[1] - x[0] ** 2), 1 - x[0], 90**0.5 * (x[3] - x[2] ** 2), 1 - x[2]),
            *(10**0.5 * (x[1] + x[3] - 2), (x[1] - x[3]) / 10**0.5),
        ]
    )
    powell = squares(
        lambda x: [
            x[0] + 10 * x[1],
            5**0.5 * (x[2] - x[3]),
            (x[1] - 2 * x[2]) ** 2,
            10**0.5 * (x[0] - x[3]) ** 2,
        ]
    )
    beale = squares(lambda x: [y - x[0] * (1 - x[1] ** k) for k, y in enumerate([1.5, 2.25, 2.625], 1)])
    box = squares(
        lambda x: (
            np.exp(-times * x[0]) - np.exp(-times * x[1]) - x[2] * (np.exp(-times) - np.exp(-10 * times))
        )
    )
    chain = squares(lambda x: [x[0] - 1, *(2 * (x[1:] - x[:-1] ** 2))])
    return {
        "rosenbrock": (rosenbrock, [-1.2, 1], -np.inf, np.inf),
        "rosenbrock, one bound": (rosenbrock, [-2, 1], [-np.inf, -1.5], np.inf),
        "rosenbrock, cut off": (rosenbrock, np.zeros(20), -2, 0.8),
        "rosenbrock, two fixed": (rosenbrock, np.zeros(6), [-2, 0.5, -2, -2, 1, -2], [2, 0.5, 2, 2, 1, 2]),
        "chain": (chain, np.full(25, 3), np.resize([1, -100], 25), 100),
        "wood": (wood, [-3, -1, -3, -1], -10, 10),
        "powell": (powell, [3, -1, 0, 1], [0.1, -20, -1, -1], [100, 20, 1, 50]),
        "beale": (beale, [1, 1], [0.6, 0.5], [10, 100]),
        "box": (box, [0, 10, 20], [0, 5, 0], [2, 9.5, 20]),
        "corner": (
            lambda x: (2 - x.prod() / 120, -x.prod() / 120 / x),
            [1, 2, 2, 2, 2],
            0.1,
            np.arange(1, 6),
        ),
        "torsion": (membrane(12, np.full(144, 5.0)), np.zeros(144), -edge, edge),
        "obstacle": (membrane(12, np.ones(144)), np.ones(144), bump, 2000),
    }


def random_problems(seed, count):
    """Convex, and badly conditioned, with many bounds that hold."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        size = random.integers(2, 40)
        axes = np.linalg.qr(random.normal(size=(size, size)))[0]
        matrix = axes * 10 ** random.uniform(-1.5, 1.5, size) @ axes.T
        vector = matrix @ random.normal(0, random.uniform(0.3, 3), size)
        yield quadratic(matrix, vector), random.uniform(-1, 1, size), -1, 1


@pytest.fixture(scope="module")
def solve_both(build_dir):
    module = ctypes.CDLL(build_dir / "libminimizer_module.so")
    module.minimize.argtypes = [OBJECTIVE, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_double, *[VECTOR] * 3]

    def solve(problem, memory):
        """Checks the optimum, and gives gpfit's evaluations over SciPy's."""
        objective = problem[0]
        x, lower, upper = (np.array(part, float) for part in np.broadcast_arrays(*problem[1:]))
        options = {"maxcor": memory, "gtol": TOLERANCE, "ftol": 0}
        bounds = optimize.Bounds(lower, upper)
        peer = optimize.minimize(objective, x, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        points = []

        def evaluate(point, gradient):
            points.append(np.array(point[: len(x)]))
            value, np.ctypeslib.as_array(gradient, x.shape)[:] = objective(points[-1])
            return value

        vectors = (part.ctypes.data_as(VECTOR) for part in (x, lower, upper))
        module.minimize(OBJECTIVE(evaluate), len(x), memory, TOLERANCE, *vectors)
        assert np.all((lower <= points) & (points <= upper))
        assert objective(x)[0] <= peer.fun + 1e-9 * (1 + abs(peer.fun))
        return len(points) / peer.nfev

    return solve


@pytest.mark.parametrize("memory", [6, 30])
@pytest.mark.parametrize("kind", ["standard", "random"])
def test_it_reaches_scipys_optimum_with_as_few_evaluations(solve_both, kind, memory):
    problems = standard_problems().values() if kind == "standard" else random_problems(29, 20)
    # One problem says little: a different first step can triple the count, or halve it.
    ratios = [solve_both(problem, memory) for problem in problems]
    assert np.exp(np.log(ratios).mean()) < 1.1, ratios
