"""Each command gives on the CUDA back end what it gives on the CPU, under emulation and on a card."""

import csv
import io
import math
import os
import random
import subprocess
import sys

import pytest

CONFIG = """
data: {file: rows.csv, target: y}
kernel:
  sum:
    - product: [{matern52: [a, b]}, {hamming: kind}]
    - {periodic: a, period: {value: 0.5, fixed: true}}
priors: weak
fit: {starts: 3, max_iterations: 6}
"""


@pytest.fixture(autouse=True)
def model(tmp_path):
    draw = random.Random(1)
    lines = ["a,b,kind,y"]
    for row in range(30):
        a, b = draw.random(), draw.random()
        lines.append(f"{a},{b},{'pq'[row % 2]},{math.sin(12 * a) + b * (row % 2) + draw.gauss(0, 0.2)}")
    (tmp_path / "rows.csv").write_text("\n".join(lines) + "\n")
    (tmp_path / "model.yaml").write_text(CONFIG)


def numbers(value):
    """Every number in a JSON value, in order."""
    if isinstance(value, dict):
        return numbers([item for key, item in value.items() if key != "seconds"])
    if isinstance(value, list):
        return [number for item in value for number in numbers(item)]
    return [value] if isinstance(value, int | float) else []


def assert_as_on_the_cpu(gpfit, card, *arguments):
    expected = numbers(gpfit.json(*arguments, "--backend", "cpu"))
    got = gpfit.json(*arguments, "--backend", "cuda", env=card)
    assert expected
    assert numbers(got) == pytest.approx(expected, rel=1e-6, abs=1e-7)
    return got


def test_fit(gpfit, card):
    assert assert_as_on_the_cpu(gpfit, card, "fit", "model.yaml")["backend"] == "cuda"
    assert "on the GPU" in gpfit("fit", "model.yaml", "--backend", "cuda", env=card).stdout


def test_block_vecchia(gpfit, card):
    sizes = "inference={method: vecchia, block: 5, neighbours: 7, prediction_neighbours: 12, inducing: 4}"
    options = ["--set", sizes, "--set", "fit={starts: 1, max_iterations: 2}"]
    assert assert_as_on_the_cpu(gpfit, card, "eval", "model.yaml", *options)["backend"] == "cuda"
    gpfit("fit", "model.yaml", *options, "-o", "model.json")
    assert_as_on_the_cpu(gpfit, card, "predict", "model.json", "rows.csv", "--components")


def test_a_saved_model(gpfit, card):
    gpfit("fit", "model.yaml", "-o", "model.json")
    assert_as_on_the_cpu(gpfit, card, "predict", "model.json", "rows.csv", "--components")
    assert_as_on_the_cpu(gpfit, card, "predict", "model.json", "rows.csv", "--samples", 2)
    assert_as_on_the_cpu(gpfit, card, "importance", "model.json")


@pytest.mark.parametrize("options", [[], ["--folds", 4], ["--folds", 4, "--refit"]], ids=len)
def test_cross_validation(gpfit, card, options):
    assert_as_on_the_cpu(gpfit, card, "cv", "model.yaml", "--set", "fit.starts=1", *options)


def test_a_singular_start_gets_jitter(gpfit, card, tmp_path):
    (tmp_path / "twins.csv").write_text("a,y\n" + "".join(f"{row % 2},{row % 2}\n" for row in range(40)))
    singular = ["--set", "kernel=rbf", "--set", "noise={value: 1.0e-30, fixed: true}"]
    got = gpfit.json("eval", "twins.csv", "--target", "y", *singular, "--backend", "cuda", env=card)
    assert 0 < got["jitter"] < 1e-9


@pytest.mark.parametrize("kernel", ["matern52", "{product: [{linear: null, each: true}]}"], ids=len)
def test_many_inputs_pass_the_self_check(gpfit, card, tmp_path, kernel):
    draw = random.Random(3)
    rows = [[f"x{i}" for i in range(130)] + ["y"]]
    rows += [[str(draw.uniform(0.9, 1.1)) for _ in range(131)] for _ in range(6)]
    (tmp_path / "many.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    settings = ["data.normalize=false", f"kernel={kernel}", "defaults.lengthscale=1"]
    assert_as_on_the_cpu(gpfit, card, "eval", "many.csv", "--target=y", *(f"--set={s}" for s in settings))


def test_a_sweep(gpfit, card, tmp_path):
    (tmp_path / "sweep.yaml").write_text("base: model.yaml\ngrid: {noise: [0.1, 0.3], fit.starts: [1, 2]}\n")
    scores = {}
    for backend in "cpu", "cuda":
        gpfit("sweep", "sweep.yaml", "-o", backend, "--backend", backend, env=card)
        rows = csv.DictReader(io.StringIO((tmp_path / backend / "results.csv").read_text()))
        scores[backend] = {row["run"]: float(row["loo_nlpd"]) for row in rows}
    assert len(scores["cpu"]) == 4
    assert scores["cuda"] == pytest.approx(scores["cpu"], rel=1e-5)


def test_suggestions(gpfit, card, tmp_path):
    (tmp_path / "log.csv").write_text("a,y\n" + "".join(f"{a / 11},{(a - 3.5) ** 2}\n" for a in range(12)))
    (tmp_path / "space.yaml").write_text(
        "data: {file: log.csv, target: y}\ngoal: minimize\nspace: {a: {range: [0, 1]}}\nfit: {starts: 1}\n"
    )
    suggested = gpfit("suggest", "space.yaml", "--backend", "cuda", env=card).stdout
    assert float(next(csv.DictReader(io.StringIO(suggested)))["a"]) == pytest.approx(3.5 / 11, abs=0.04)


HOST_PROGRAM = """
import ctypes
import gpfit

driver = ctypes.CDLL("libcuda.so.1")
own, current, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t()

def fit_and_look():
    model = gpfit.Model(config="model.yaml", backend="cuda").fit()
    assert model.summary["backend"] == "cuda"
    for _ in range(2):  # before and after the model is freed
        assert driver.cuCtxGetCurrent(ctypes.byref(current)) == 0
        assert current.value == own.value
        model = None

assert driver.cuInit(0) == 0
fit_and_look()
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(own), 0) == 0
assert driver.cuCtxPushCurrent_v2(own) == 0
fit_and_look()
assert driver.cuMemGetInfo_v2(ctypes.byref(size), ctypes.byref(size)) == 0
"""


def test_a_host_programs_context_is_left_alone(card, build_dir, tmp_path):
    if b"__asan_init" in (build_dir / "libgpfit.so.0").read_bytes():
        pytest.skip("Python cannot load a library that was built with AddressSanitizer")
    environment = os.environ | card | {"PYTHONPATH": str(build_dir / "python")}
    subprocess.run([sys.executable, "-B", "-c", HOST_PROGRAM], cwd=tmp_path, env=environment, check=True)
