"""Without a usable GPU, `--backend cuda` says why and exits 1, and `auto` stays on the CPU."""

import os
import shutil
import subprocess

import pytest

NO_CARD = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def module(build_dir):
    if not (build_dir / "libgpfit_cuda.so").exists():
        pytest.skip("this build has no CUDA module")


@pytest.mark.parametrize(
    "command, config, options",
    [
        ("eval", "small", []),
        ("bench", "small", []),
        ("fit", "small", ["-o", "result"]),
        ("cv", "small", []),
        ("cv", "small", ["--folds", 2, "--refit"]),
        ("find-kernel", "small", ["-o", "result"]),
        ("report", "small", ["-o", "result"]),
        ("suggest", "tuning", []),
        ("sweep", "sweep", ["-o", "runs"]),
    ],
)
def test_no_command_runs_on_the_cpu_instead(gpfit, root, tmp_path, command, config, options):
    config = root / f"configs/{config}.yaml"
    result = gpfit(command, config, *options, "--backend", "cuda", status=1, env=NO_CARD)
    assert "no usable GPU: " in result.stderr or "no CUDA back end" in result.stderr
    assert result.stdout == ""
    assert not (tmp_path / "result").exists()


def test_nor_does_a_saved_model(gpfit, root):
    gpfit("fit", root / "configs/small.yaml", "--set", "fit.max_iterations=0", "-o", "model.json")
    for command in (
        ["predict", "model.json", root / "datasets/friedman-100.csv"],
        ["importance", "model.json"],
    ):
        result = gpfit(*command, "--backend", "cuda", status=1, env=NO_CARD)
        assert "no usable GPU: " in result.stderr or "no CUDA back end" in result.stderr


def test_auto_says_why_it_stayed_on_the_cpu(gpfit, root):
    job = ["bench", root / "configs/wide.yaml", "--models", 40, "--repeats", 1, "--threads", 1]
    got = gpfit.json(*job, env=NO_CARD)
    assert got["backend"] == "cpu"
    assert "no usable GPU: " in got["detail"] or "no CUDA back end" in got["detail"]


def test_a_library_without_its_module(gpfit, root, build_dir, tmp_path):
    shutil.copy(build_dir / "libgpfit.so.0", tmp_path)
    alone = {"LD_LIBRARY_PATH": str(tmp_path)}
    result = gpfit("eval", root / "configs/small.yaml", "--backend", "cuda", status=1, env=alone)
    assert f"{tmp_path}/libgpfit_cuda.so is missing" in result.stderr
    assert gpfit.json("eval", root / "configs/small.yaml", env=alone)["backend"] == "cpu"
    assert "__global__" in gpfit("explain", root / "configs/small.yaml", "--cuda", env=alone).stdout


def test_a_driver_that_lacks_newer_functions(gpfit, root, module, tmp_path):
    compiler = [os.environ.get("CC", "cc"), "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(compiler, input="int cuInit(unsigned flags) { return 0; }", text=True, check=True)
    old = {"LD_LIBRARY_PATH": str(tmp_path)}
    result = gpfit("eval", root / "configs/small.yaml", "--backend", "cuda", status=1, env=old)
    assert "no usable GPU: NVIDIA's driver or libraries are older" in result.stderr


@pytest.mark.parametrize(
    "source, words",
    [('const char *gpfit_cuda_module = "0.0.1";', "gpfit 0.0.1"), ("int other;", "another release")],
)
def test_a_module_of_another_version(gpfit, root, build_dir, tmp_path, source, words):
    shutil.copy(build_dir / "libgpfit.so.0", tmp_path)
    compiler = [os.environ.get("CC", "cc"), "-shared", "-xc", "-", "-o", tmp_path / "libgpfit_cuda.so"]
    subprocess.run(compiler, input=source, text=True, check=True)
    stale = {"LD_LIBRARY_PATH": str(tmp_path)}
    result = gpfit("eval", root / "configs/small.yaml", "--backend", "cuda", status=1, env=stale)
    assert f"libgpfit_cuda.so is from {words}" in result.stderr


def test_the_toolkits_stub_is_no_driver(gpfit, root, build_dir, module, tmp_path):
    """This also binds every call of the module to the real NVRTC, cuBLAS and cuSOLVER."""
    cache = (build_dir / "CMakeCache.txt").read_text()
    stub = cache.split("CUDA_cuda_driver_LIBRARY:FILEPATH=")[1].splitlines()[0]
    if "stubs" not in stub:
        pytest.skip("this build was linked against a real driver")
    (tmp_path / "libcuda.so.1").symlink_to(stub)
    stubbed = {"LD_LIBRARY_PATH": str(tmp_path)}
    result = gpfit("eval", root / "configs/small.yaml", "--backend", "cuda", status=1, env=stubbed)
    assert "no usable GPU: libcuda.so.1 is the toolkit's stub" in result.stderr
