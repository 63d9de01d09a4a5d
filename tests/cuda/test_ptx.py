"""The real NVRTC's PTX, translated to C and run on the host under the emulator.

This covers NVIDIA's front end and its own exp, log and sincospi. It is emulation all the same, and says
nothing of ptxas, of true concurrency, or of cuBLAS and cuSOLVER. A new kernel joins by being in the suite.
"""

import os
import subprocess

import pytest
from emulation.ptx_to_c import UnknownPtxError, translate
from test_cases import assert_agrees


@pytest.fixture
def ptx(emulation):
    return emulation | {"GPFIT_EMULATED_PTX": "1"}


@pytest.mark.parametrize("methods", ["whole", "pieces"])
def test_the_back_end_suite(build_dir, ptx, methods):
    subprocess.run([build_dir / "test_cuda_suite", "emulation", methods], env=os.environ | ptx, check=True)


def test_wide(gpfit, root, ptx):
    job = ["eval", root / "configs/wide.yaml", "--backend"]
    assert_agrees(gpfit.json(*job, "cuda", env=ptx), gpfit.json(*job, "cpu"))


def test_it_is_ptx_that_runs(gpfit, root, ptx, tmp_path):
    gpfit("eval", root / "configs/small.yaml", "--backend=cuda", env=ptx | {"GPFIT_CACHE_DIR": str(tmp_path)})
    (entry,) = tmp_path.glob("*.kernel")
    assert b"rough_reciprocal" in entry.read_bytes()  # from NVIDIA's logarithm


@pytest.mark.parametrize(
    "line",
    [
        "tanh.approx.f32 %f1, %f2;",
        "add.rz.f64 %fd1, %fd2, %fd3;",
        "ld.global.v2.f64 {%fd1, %fd2}, [%rd1];",
        "mov.u32 %r1, %ntid.x;",
        "bar.sync 1;",
        ".local .align 8 .b8 depot[8];",
    ],
)
def test_what_it_does_not_know_is_a_failure(line):
    assert "r_fd2.f64 + r_fd3.f64" in translate("add.rn.f64 %fd1, %fd2, %fd3;")
    with pytest.raises(UnknownPtxError):
        translate(line)
