"""Which back end and cards a command takes, and what it does when they fail, under emulation."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from test_commands import numbers


@pytest.fixture
def small(root):
    return root / "configs/small.yaml"


def test_a_small_job_stays_on_the_cpu(gpfit, emulation, small):
    assert "on the CPU" in gpfit("fit", small, env=emulation).stdout
    assert "GPU" not in gpfit.json("bench", small, "--repeats", 1, env=emulation)["detail"]


FREE_START = {"GPFIT_GPU_PRICE": "0"}  # a job that repaid the real price would take minutes to emulate


@pytest.fixture
def long_job(tmp_path):
    """Enough rows for a card to beat one thread."""
    (tmp_path / "rows.csv").write_text("a,y\n" + "".join(f"{row},{row % 7}\n" for row in range(300)))
    keys = ["--set=kernel=rbf", "--set=inference.solver=dense", "--set=fit={starts: 1, max_iterations: 1}"]
    return ["rows.csv", "--target=y", "--threads=1", *keys]


def run_python(program, build_dir, environment):
    environment = os.environ | environment | {"PYTHONPATH": str(build_dir / "python")}
    return subprocess.check_output([sys.executable, "-B", "-c", program], env=environment, text=True)


def launches(gpfit, emulation, *arguments):
    """The command's result, and how many kernels each card ran."""
    report = gpfit.folder / "launches"
    result = gpfit(*arguments, env=emulation | {"GPFIT_EMULATED_REPORT": str(report)})
    return result, json.loads(report.read_text())["launches"]


def notes(result):
    return [line for line in result.stderr.splitlines() if "going on with the CPU" in line]


def test_a_job_that_repays_the_gpu_takes_it_and_says_so(gpfit, emulation, long_job):
    assert "on the CPU" in gpfit("fit", *long_job, env=emulation).stdout
    result = gpfit("fit", *long_job, env=emulation | FREE_START)
    assert "on the GPU" in result.stdout
    assert notes(result) == []
    assert (
        "GPFIT_GPU_PRICE must be" in gpfit("fit", *long_job, status=2, env={"GPFIT_GPU_PRICE": "-1"}).stderr
    )


def test_a_card_slower_than_its_host_is_left_alone(gpfit, emulation, long_job):
    slow = (
        emulation | FREE_START | {"GPFIT_EMULATED_MULTIPROCESSORS": "4", "GPFIT_EMULATED_FLOAT64_RATIO": "64"}
    )
    assert launches(gpfit, slow, "fit", *long_job)[1] == [0, 0]
    result = gpfit("bench", *long_job, "--models=80", "--repeats=1", "--json", env=slow)
    got = json.loads(result.stdout)
    assert (got["backend"], notes(result)) == ("cpu", [])
    assert "the job is estimated at" in got["detail"]


def test_beside_a_gpu_the_host_has_its_threads(gpfit, emulation, small):
    assert (
        gpfit.json("bench", small, "--backend=cuda", "--threads=3", "--repeats=1", env=emulation)["threads"]
        == 3
    )


FAILURES = {
    "compile": ({"GPFIT_EMULATED_FAULT": "compiler"}, "NVRTC could not compile"),
    "self-check": ({"GPFIT_EMULATED_FAULT": "potrfBatched"}, "disagrees with the CPU"),
    "memory": ({"GPFIT_EMULATED_MEMORY": "2.57e8"}, "GB to spare"),
    "launch": ({"GPFIT_EMULATED_LAST_LAUNCH": "12"}, "cuLaunchKernel failed"),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_auto_survives_what_ends_cuda(gpfit, emulation, long_job, tmp_path, failure):
    fault, words = FAILURES[failure]
    broken = emulation | FREE_START | fault | {"GPFIT_CACHE_DIR": str(tmp_path / "cache")}
    if failure == "launch":  # with the kernel in the cache, so that the first evaluation is through
        warm = emulation | {"GPFIT_CACHE_DIR": broken["GPFIT_CACHE_DIR"]}
        gpfit("eval", *long_job, "--backend=cuda", env=warm)
    result = gpfit("fit", *long_job, "--json", env=broken)
    (note,) = notes(result)
    assert words in note
    got, expected = json.loads(result.stdout), gpfit.json("fit", *long_job, "--backend=cpu")
    assert got["backend"] == "cpu"
    assert numbers(got) == pytest.approx(numbers(expected), rel=1e-8, abs=1e-8)
    result = gpfit("fit", *long_job, "--backend=cuda", status=1, env=broken)
    assert words in result.stderr
    assert (result.stdout, notes(result)) == ("", [])


def test_a_model_moves_to_the_gpu_once_that_is_repaid_and_back_for_good(build_dir, emulation):
    program = """
import ctypes, warnings, gpfit
model = gpfit.Model(range(420), [*range(7)] * 60, threads=1, kernel="rbf", max_iterations=1,
                    inference={"solver": "dense"})
model.evaluate()
print(model.summary["backend"], model.fit().summary["backend"])
ctypes.CDLL("libcuda.so.1").emulator_break_card(0)
with warnings.catch_warnings(record=True) as heard:
    warnings.simplefilter("always")
    model.predict([3.5])
    print(model.fit().summary["backend"], sum("going on with the CPU" in str(w.message) for w in heard))
"""
    assert run_python(program, build_dir, emulation | {"GPFIT_GPU_PRICE": "1"}).split() == [
        "cpu",
        "cuda",
        "cpu",
        "1",
    ]


def test_a_card_raises_the_rows_that_are_fitted_exactly(build_dir, emulation):
    program = """
import numpy, gpfit
for rows, backend in (20000, "cpu"), (20000, "auto"), (30000, "auto"):
    x = numpy.random.default_rng(0).random((rows, 3))
    print(gpfit.Model(x[:, :2], x[:, 2], kernel="rbf", threads=2, backend=backend).inference["solver"])
"""
    assert run_python(program, build_dir, emulation).split() == ["vecchia", "dense", "vecchia"]


def test_folds_spread_over_the_cards(gpfit, emulation, small):
    job = ["cv", small, "--folds=3", "--refit", "--set=fit={starts: 1, max_iterations: 3}", "--json"]
    expected = numbers(gpfit.json(*job, "--backend=cpu"))
    for device, used in ("1", [False, True]), ("all", [True, True]):
        result, counts = launches(gpfit, emulation, *job, "--backend=cuda", "--device", device)
        assert [count > 0 for count in counts] == used
        assert numbers(json.loads(result.stdout)) == pytest.approx(expected, rel=1e-6)


def sweep_scores(folder):
    with open(folder / "results.csv") as file:
        return {row["run"]: float(row["loo_nlpd"]) for row in csv.DictReader(file)}


def write_sweep(gpfit, rows, grid, starts=1):
    (gpfit.folder / "rows.csv").write_text("a,y\n" + "".join(f"{row},{row % 7}\n" for row in range(rows)))
    (gpfit.folder / "model.yaml").write_text(
        "data: {file: rows.csv, target: y}\ninference: {solver: dense}\n"
        f"fit: {{starts: {starts}, max_iterations: 1}}\n"
    )
    (gpfit.folder / "sweep.yaml").write_text(f"base: model.yaml\ngrid: {grid}\n")
    gpfit("sweep", "sweep.yaml", "-o", "cpu", "--backend=cpu")
    return pytest.approx(sweep_scores(gpfit.folder / "cpu"), rel=1e-6)


@pytest.mark.parametrize("grid, starts", [("{kernel: [rbf, matern32]}", 1), ("{kernel: [rbf]}", 2)])
def test_a_sweep_spreads_its_runs_or_else_their_starts(gpfit, emulation, grid, starts):
    expected = write_sweep(gpfit, 60, grid, starts)
    _, counts = launches(
        gpfit, emulation, "sweep", "sweep.yaml", "-o", "all", "--backend=cuda", "--device=all"
    )
    assert min(counts) > 0
    assert sweep_scores(gpfit.folder / "all") == expected


def test_a_sweep_outlives_one_of_its_cards(gpfit, emulation):
    expected = write_sweep(gpfit, 300, "{kernel: [rbf], noise: [0.1, 0.2, 0.3, 0.4]}")
    broken = emulation | FREE_START | {"GPFIT_EMULATED_FAILING_CARD": "1", "GPFIT_EMULATED_LAST_LAUNCH": "3"}
    result, counts = launches(
        gpfit, broken, "sweep", "sweep.yaml", "-o", "all", "--threads=1", "--device=all"
    )
    (note,) = notes(result)
    assert "GPU 1: cuLaunchKernel failed" in note
    assert counts[0] > counts[1] == 3
    assert sweep_scores(gpfit.folder / "all") == expected


def test_python_takes_all_cards(build_dir, emulation, tmp_path):
    program = "import gpfit; gpfit.Model(range(9), [1, 2, 4] * 3, backend='cuda', device='all').fit()"
    run_python(program, build_dir, emulation | {"GPFIT_EMULATED_REPORT": str(tmp_path / "launches")})
    assert min(json.loads((tmp_path / "launches").read_text())["launches"]) > 0


@pytest.mark.parametrize("folders", [["cu13"] * 3, ["cuda_nvrtc", "cublas", "cusolver"]], ids=["13", "12"])
def test_a_wheel_finds_nvidias_wheels(gpfit, emulation, build_dir, small, tmp_path, folders):
    """The doubles lie as the libraries do in NVIDIA's wheels. Only the driver is on the loader's path."""
    binaries, doubles = tmp_path / "gpfit/_binaries", build_dir / "tests/cuda/emulation"
    binaries.mkdir(parents=True)
    run_path = re.search("GPFIT_CUDA_WHEEL_RPATH:INTERNAL=(.*)", (build_dir / "CMakeCache.txt").read_text())[
        1
    ]
    module = shutil.copy(build_dir / "libgpfit_cuda.so", binaries)
    subprocess.run(["patchelf", "--set-rpath", run_path, module], check=True)
    for file in build_dir / "libgpfit.so.0", doubles / "libcuda.so.1":
        shutil.copy(file, binaries)
    for folder, library in zip(folders, ["nvrtc", "cublas", "cusolver"], strict=True):
        (tmp_path / "nvidia" / folder / "lib").mkdir(parents=True, exist_ok=True)
        shutil.copy(*doubles.glob(f"lib{library}.so.*"), tmp_path / "nvidia" / folder / "lib")
    got = gpfit.json("eval", small, "--backend=cuda", env=emulation | {"LD_LIBRARY_PATH": str(binaries)})
    assert got["backend"] == "cuda"


def test_a_card_can_be_chosen(gpfit, emulation, small):
    job = ["bench", small, "--backend", "cuda", "--repeats", 1]
    got = gpfit.json(*job, "--device", 1, "--gpu-wait", "spin", env=emulation)
    assert (got["backend"], got["isa"]) == ("cuda", "sm_90")
    assert got["detail"].startswith("GPU 1: emulation")
    assert "there is no GPU 2" in gpfit(*job, "--device", 2, status=1, env=emulation).stderr
    assert "; GPU 1: emulation" in gpfit.json(*job, "--device=all", env=emulation)["detail"]
    assert "0 or more, or all" in gpfit(*job, "--device=-1", status=2).stderr


def test_a_model_too_large_for_the_card(gpfit, emulation, root):
    crowded = emulation | FREE_START | {"GPFIT_EMULATED_MEMORY": "2.8e8"}
    job = ["bench", root / "configs/large.yaml", "--threads", 1, "--repeats", 1, "--set=inference=exact"]
    needs = "2000 rows needs 0.0572 GB of GPU memory, and GPU 0 has 0.024 GB to spare"
    assert needs in gpfit(*job, "--backend", "cuda", status=1, env=crowded).stderr
    got = gpfit.json(*job, env=crowded)
    assert got["backend"] == "cpu"
    assert needs in got["detail"]
