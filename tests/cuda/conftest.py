"""Where a test of the CUDA back end runs: over the test doubles, or on a card."""

import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return {"GPFIT_CACHE_DIR": str(tmp_path_factory.mktemp("kernels"))}


@pytest.fixture(scope="session")
def emulation(build_dir, cache):
    doubles = build_dir / "tests/cuda/emulation"
    if not (doubles / "libcuda.so.1").exists():
        pytest.skip("this build has no emulation of CUDA")
    return cache | {"LD_LIBRARY_PATH": str(doubles), "OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="session")
def hardware(build_dir, root, cache):
    """Only the lack of a card skips. One that is there and goes wrong fails."""
    command = [build_dir / "gpfit", "bench", root / "configs/small.yaml", "--backend=cuda", "--repeats=1"]
    probe = subprocess.run(command, env=os.environ | cache, capture_output=True, text=True)
    if "no usable GPU" in probe.stderr or "no CUDA back end" in probe.stderr:
        pytest.skip(probe.stderr.strip())
    assert "emulation" not in probe.stdout
    return cache


@pytest.fixture(params=["emulation", "hardware"])
def card(request):
    """The environment to run gpfit in."""
    return request.getfixturevalue(request.param)
