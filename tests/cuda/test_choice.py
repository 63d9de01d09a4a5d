"""Which back end and card a command takes, under emulation."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def small(root):
    return root / "configs/small.yaml"


def test_a_small_job_stays_on_the_cpu(gpfit, emulation, small):
    assert "on the CPU" in gpfit("fit", small, env=emulation).stdout
    assert "GPU" not in gpfit.json("bench", small, "--repeats", 1, env=emulation)["detail"]


def test_a_long_job_takes_the_gpu_and_says_so(gpfit, emulation, tmp_path):
    (tmp_path / "rows.csv").write_text("a,y\n" + "".join(f"{row},{row % 7}\n" for row in range(1400)))
    job = ["fit", "rows.csv", "--target", "y", "--threads", 1, "--set", "fit.max_iterations=1"]
    assert "on the GPU" in gpfit(*job, env=emulation).stdout


def test_a_model_moves_to_the_gpu_for_a_long_job(build_dir, emulation):
    program = """
import gpfit
model = gpfit.Model(range(1400), [row % 7 for row in range(1400)], threads=1, fit={"max_iterations": 1})
model.evaluate()
print(model.summary["backend"], model.fit().summary["backend"])
"""
    environment = os.environ | emulation | {"PYTHONPATH": str(build_dir / "python")}
    printed = subprocess.check_output([sys.executable, "-B", "-c", program], env=environment, text=True)
    assert printed.split() == ["cpu", "cuda"]


def test_a_card_can_be_chosen(gpfit, emulation, small):
    job = ["bench", small, "--backend", "cuda", "--repeats", 1]
    got = gpfit.json(*job, "--device", 1, "--gpu-wait", "spin", env=emulation)
    assert (got["backend"], got["isa"]) == ("cuda", "sm_90")
    assert got["detail"].startswith("GPU 1: emulation")
    assert "there is no GPU 2" in gpfit(*job, "--device", 2, status=1, env=emulation).stderr


def test_a_model_too_large_for_the_card(gpfit, emulation, root):
    crowded = emulation | {"GPFIT_EMULATED_MEMORY": "2.8e8"}
    job = ["bench", root / "configs/large.yaml", "--threads", 1, "--repeats", 1]
    needs = "2000 rows needs 0.0572 GB of GPU memory, and GPU 0 has 0.024 GB to spare"
    assert needs in gpfit(*job, "--backend", "cuda", status=1, env=crowded).stderr
    got = gpfit.json(*job, env=crowded)
    assert got["backend"] == "cpu"
    assert needs in got["detail"]
