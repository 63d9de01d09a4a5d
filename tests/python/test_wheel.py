"""Builds the manylinux wheel, and uses it in a fresh environment outside the checkout."""

import _ctypes
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

FIT = """
import importlib, json, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
import gpfit, numpy as np
x = np.linspace(0, 1, 20)[:, None]
model = gpfit.Model(x, np.sin(6 * x[:, 0])).fit()
mean = model.sample([[0.25]], 100).mean()
print(json.dumps({"mean": mean, "maps": open("/proc/self/maps").read()}))
"""
ON_EVERY_SYSTEM = [
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libgcc_s.so.1",
    "libstdc++.so.6",
    "libz.so.1",
]


def output_of(*command, cwd, env=None):
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    tools = {"PYTHON": sys.executable, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    output_of(root / "app/python/build-wheel", cwd=folder, env=os.environ | tools)
    (built,) = folder.glob("dist/*")
    return built


@pytest.fixture(scope="module")
def environment(wheel):
    folder = wheel.parent.parent
    output_of(sys.executable, "-m", "venv", "--without-pip", "fresh", cwd=folder)
    output_of(
        sys.executable,
        "-m",
        "pip",
        "--python",
        "fresh/bin/python",
        "install",
        "--no-compile",
        wheel,
        "scipy",
        cwd=folder,
    )
    return folder / "fresh"


def test_it_fits_the_same_in_any_import_order_on_its_own_libraries(environment):
    orders = [("gpfit", "numpy", "scipy.linalg"), ("scipy.linalg", "numpy", "gpfit")]
    first, last = (
        json.loads(output_of(environment / "bin/python", "-c", FIT, *order, cwd=environment))
        for order in orders
    )
    assert first["mean"] == last["mean"] == pytest.approx(0.997, abs=0.01)
    loaded = re.findall(r"/\S*lib\w*(?:gpfit|gsl|yaml|csv|jansson|unistring)\S*", first["maps"])
    assert any("libyaml" in path for path in loaded)
    assert all(path.startswith(str(environment)) for path in loaded)


def test_it_installs_the_command(environment, root):
    result = json.loads(
        output_of(environment / "bin/gpfit", "eval", root / "configs/co2.yaml", "--json", cwd=environment)
    )
    assert result["log_marginal_likelihood"] == pytest.approx(-117.023, abs=1e-3)


def test_it_is_a_manylinux_wheel_without_cudas_libraries(wheel):
    assert re.fullmatch(r"gpfit-[\d.]+-py3-none-manylinux_2_\d+_\w+\.whl", wheel.name)
    with zipfile.ZipFile(wheel) as archive:
        assert not [name for name in archive.namelist() if re.search("/lib(cu|nv)", name)]


def test_it_serves_glibc_2_34(wheel):
    if tuple(map(int, platform.libc_ver()[1].split("."))) > (2, 37):
        pytest.skip("from glibc 2.38 on, a build needs its own system's")
    assert int(re.search(r"manylinux_2_(\d+)", wheel.name)[1]) <= 34


def test_its_cuda_module_looks_in_nvidias_wheels(environment, build_dir):
    if not (build_dir / "libgpfit_cuda.so").exists():
        pytest.skip("there is no CUDA toolkit")
    (module,) = environment.rglob("libgpfit_cuda.so")
    assert "$ORIGIN/../../nvidia/cu13/lib" in output_of("readelf", "--dynamic", module, cwd=environment)


def test_it_works_where_no_other_library_is_installed(environment, root, tmp_path):
    """In a private mount namespace, the system's folder of libraries holds only what Python itself needs."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this system allows no mount namespaces")
    listing = output_of("ldd", sys.executable, getattr(_ctypes, "__file__", sys.executable), cwd=tmp_path)
    needed = [Path(path) for path in re.findall(r"(/\S+) \(0x", listing)]
    system = next(path for path in needed if path.name == "libc.so.6").resolve().parent
    for library in *needed, *(system / name for name in ON_EVERY_SYSTEM):
        shutil.copy(library, tmp_path)
    bare = [*unshare, "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"', tmp_path, system]
    fitted = json.loads(output_of(*bare, environment / "bin/python", "-c", FIT, cwd=environment))
    assert fitted["mean"] == pytest.approx(0.997, abs=0.01)
    command = ["cv", root / "configs/small.yaml", "--folds", "3", "--json"]
    scores = json.loads(output_of(*bare, environment / "bin/gpfit", *command, cwd=environment))
    assert scores["folds"] == 3
