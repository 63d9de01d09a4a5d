"""Print the best float64 matrix-product rate of NumPy's BLAS, in flops a second."""

import time

import numpy as np


def best_rate(order: int = 2400, repeats: int = 4) -> float:
    a, b = np.random.default_rng(0).random((2, order, order))
    out = np.empty_like(a)
    best = 0.0
    for _ in range(repeats):
        start = time.perf_counter()
        np.matmul(a, b, out=out)
        best = max(best, 2 * order**3 / (time.perf_counter() - start))
    return best


if __name__ == "__main__":
    print(best_rate())
