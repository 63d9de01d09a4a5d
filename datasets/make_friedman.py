"""Write friedman-100.csv and friedman-2000.csv into the working directory.

Friedman's first function of five uniform inputs, with unit noise. The inputs past the fifth are idle.
"""

import numpy as np


def main() -> None:
    rng = np.random.default_rng(0)
    for rows, inputs in [(100, 6), (2000, 10)]:
        x = rng.random((rows, inputs)).round(6)
        signal = (
            10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
        )
        y = (signal + rng.standard_normal(rows)).round(6)
        with open(f"friedman-{rows}.csv", "w") as table:
            print(*(f"x{i + 1}" for i in range(inputs)), "y", sep=",", file=table)
            for row in np.column_stack([x, y]).tolist():
                print(*row, sep=",", file=table)


if __name__ == "__main__":
    main()
