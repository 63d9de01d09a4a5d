"""Builds the wheel from a git+file URL, and uses it in a fresh environment outside the checkout."""

import json
import re
import subprocess
import sys

import pytest

FIT = """
import importlib, json, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
import gpfit, numpy as np
x = np.linspace(0, 1, 20)[:, None]
mean = gpfit.GPRegressor().fit(x, np.sin(6 * x[:, 0])).predict([[0.25]])[0]
print(json.dumps({"mean": mean, "maps": open("/proc/self/maps").read()}))
"""


def output_of(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def environment(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    source = f"git+{root.as_uri()}" if (root / ".git").exists() else root
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", source, cwd=folder)
    output_of(sys.executable, "-m", "venv", "--without-pip", "fresh", cwd=folder)
    (wheel,) = folder.glob("gpfit-*.whl")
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
    loaded = re.findall(
        r"/\S*lib\w*(?:gpfit|blas|gomp|gsl|yaml|csv|jansson|unistring|gfortran)\S*", first["maps"]
    )
    assert any("libgpfit" in path for path in loaded)
    assert all(path.startswith(str(environment)) for path in loaded)


def test_it_installs_the_command(environment, root):
    result = json.loads(
        output_of(environment / "bin/gpfit", "eval", root / "configs/co2.yaml", "--json", cwd=environment)
    )
    assert result["log_marginal_likelihood"] == pytest.approx(-117.023, abs=1e-3)
