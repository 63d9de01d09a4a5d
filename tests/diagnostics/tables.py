"""Seeded tables, clean or with one known fault. Each is a dict of columns, with the target in y."""

import numpy as np

PROFILES = {
    "matern32": lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
    "matern52": lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
    "rbf": lambda r: np.exp(-(r**2) / 2),
}
FUNCTIONS = [
    lambda x: np.sin(2 * np.pi * x[:, 0]) + (x[:, 1:] ** 2).sum(1),
    lambda x: np.sin(12 * x[:, 0]) * (1 + x[:, -1]),
    lambda x: np.exp(2 * x[:, 0]) - 3 * x[:, -1],
    lambda x: np.tanh(8 * (x.mean(1) - 0.5)),
    lambda x: np.exp(-10 * ((x - 0.4) ** 2).mean(1)),
    lambda x: x @ np.arange(1, x.shape[1] + 1),
]


def draw(rng, x, profile, lengthscale):
    r = np.linalg.norm(x[:, None] - x, axis=2) / lengthscale
    return np.linalg.cholesky(PROFILES[profile](r) + 1e-9 * np.eye(len(x))) @ rng.normal(size=len(x))


def signal(rng, most_inputs=4):
    """Well-sampled inputs, and a draw from a kernel or a smooth function of them, with deviation 1."""
    width = rng.integers(1, most_inputs + 1)
    rows = rng.integers(30 * width, 30 * width + 100)
    x = rng.random((rows, width))
    if width == 1 and rng.random() < 0.5:
        x = np.linspace(0, 1, rows)[:, None]
    if rng.random() < 0.5:
        f = draw(rng, x, rng.choice(list(PROFILES)), rng.uniform(0.06, 0.3) * width)
    else:
        f = FUNCTIONS[rng.integers(len(FUNCTIONS))](x)
    return x, (f - f.mean()) / f.std()


def columns(x, y):
    return {f"x{k}": x[:, k] for k in range(x.shape[1])} | {"y": y}


def clean(seed):
    """One in eight is exact; some have a label, or an input without effect."""
    rng = np.random.default_rng(seed)
    x, f = signal(rng)
    noise = 0 if rng.random() < 1 / 8 else np.exp(rng.uniform(np.log(0.02), np.log(0.5)))
    table = columns(x, f + noise * rng.normal(size=len(f)))
    if rng.random() < 0.2:
        table["idle"] = rng.normal(size=len(f))
    if rng.random() < 0.2:
        label = rng.integers(3, size=len(f))
        table |= {"kind": np.array(["a", "b", "c"])[label], "y": table["y"] + 0.5 * label}
    return table


def outliers(seed, count=1):
    """Also gives their lines. Each is off by 2 to 45 deviations of the function."""
    rng = np.random.default_rng(seed)
    x, f = signal(rng)
    y = f + rng.uniform(0.02, 0.2) * rng.normal(size=len(f))
    rows = rng.choice(len(f), count, replace=False)
    y[rows] += (
        rng.choice([-1, 1], count) * np.exp(rng.uniform(np.log(2), np.log(30))) * rng.uniform(1, 1.5, count)
    )
    return columns(x, y), sorted(rows + 2)


def uneven_noise(seed):
    """The noise's deviation changes eightfold along x0: steadily, in a step, or towards the middle."""
    rng = np.random.default_rng(seed)
    x = rng.random((rng.integers(100, 250), rng.integers(1, 4)))
    f = FUNCTIONS[rng.integers(len(FUNCTIONS))](x)
    level = [x[:, 0], x[:, 0] > 0.6, 1 - abs(2 * x[:, 0] - 1)][seed % 3]
    variance = (0.06 * f.std() * 8.0**level) ** 2
    return columns(x, f + variance**0.5 * rng.normal(size=len(f))), variance


def cycle(seed):
    """A trend and 4 to 15 cycles of some shape, sampled evenly or not, at times beside another input."""
    rng = np.random.default_rng(seed)
    cycles = rng.uniform(4, 15)
    rows = int(cycles * rng.uniform(10, 16))
    t = np.arange(rows, dtype=float) if seed % 2 else np.sort(rng.uniform(0, rows, rows))
    phase = 2 * np.pi * cycles * t / rows + rng.uniform(0, 7)
    y = (
        np.sin(phase)
        + rng.choice([0, 0.5]) * np.sin(2 * phase + 1)
        + rng.uniform(0.05, 0.25) * rng.normal(size=rows)
    )
    y += rng.uniform(0, 10) * (t / rows) ** rng.choice([1, 2])
    other = {"other": rng.random(rows)} if rng.random() < 0.3 else {}
    return {"t": t, **other, "y": y + other.get("other", 0)}, rows / cycles


def jump(seed):
    """A step of 1 to 4 deviations along x0."""
    rng = np.random.default_rng(seed)
    x = rng.random((rng.integers(90, 200), rng.integers(1, 3)))
    f = FUNCTIONS[rng.integers(len(FUNCTIONS))](x)
    step = rng.choice([-1, 1]) * rng.uniform(1, 4) * (x[:, 0] > rng.uniform(0.25, 0.75))
    return columns(x, f / f.std() + step + rng.uniform(0.02, 0.15) * rng.normal(size=len(f)))


def skewed(seed):
    """A power of an input that spans decades, with noise in proportion."""
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, [1.5, 0.3], (rng.integers(90, 200), 2))
    return columns(x, x[:, 0] ** rng.uniform(0.2, 0.8) * x[:, 1] * rng.lognormal(0, 0.2, len(x)))


def pure_noise(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((rng.integers(12, 60), rng.integers(1, 8)))
    return columns(x, rng.normal(size=len(x)))


def write(path, table):
    rows = [table, *zip(*table.values(), strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path
