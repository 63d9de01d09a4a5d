"""The command against reference values, and what it leaves behind when things go wrong."""

import json
import math
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

INSTRUCTION_SETS = {"baseline": set(), "avx2": {"avx2", "fma"}, "avx512": {"avx512f", "avx512dq"}}

# The log posterior that SciPy's L-BFGS-B reaches, its evaluations, and how far short a fit may end.
OPTIMA = {"small": (-30.474, 42, 0.05), "co2": (-115.050, 46, 0.05), "wide": (-276.861, 102, 1)}


def sanitized(build_dir):
    return "GPFIT_SANITIZE:STRING=\n" not in (build_dir / "CMakeCache.txt").read_text()


def write_rows(path, rows):
    draw = random.Random(1)
    lines = ["a,b,y"]
    for _ in range(rows):
        a, b = draw.random(), draw.random()
        lines.append(f"{a},{b},{math.sin(5 * a) + b + draw.gauss(0, 0.1)}")
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
@pytest.mark.parametrize("case", ["small", "co2", "every-leaf", "wide", "wide-raw", "large"])
def test_likelihood_and_gradient(gpfit, shared_cases, build_dir, case, isa):
    if not INSTRUCTION_SETS[isa] <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"this processor lacks {isa}")
    if case == "large" and sanitized(build_dir):
        pytest.skip("too slow under sanitizers")
    expected = json.loads((shared_cases / f"{case}.expected.json").read_text())
    got = gpfit.json("eval", shared_cases / f"{case}.yaml", "--backend", "cpu", env={"GPFIT_ISA": isa})
    assert (got["rows"], got["jitter"]) == (expected["rows"], 0)
    for key in "log_marginal_likelihood", "log_prior":
        assert got[key] == pytest.approx(expected[key], rel=1e-8)
    assert got["parameters"].keys() == expected["parameters"].keys()
    for name, wanted in expected["parameters"].items():
        slack = 1e-5 * abs(wanted["gradient"]) + 1e-8 / (1 if name == "mean" else wanted["value"])
        assert got["parameters"][name]["value"] == pytest.approx(wanted["value"], rel=1e-12), name
        assert abs(got["parameters"][name]["gradient"] - wanted["gradient"]) <= slack, name


@pytest.mark.parametrize("case", OPTIMA)
def test_optimum(gpfit, shared_cases, build_dir, case):
    if case != "small" and sanitized(build_dir):
        pytest.skip("too slow under sanitizers")
    optimum, evaluations, shortfall = OPTIMA[case]
    got = gpfit.json("fit", shared_cases / f"{case}.yaml", "--set", "fit.starts=1")
    assert got["converged"]
    assert got["log_posterior"] >= optimum - shortfall
    assert got["evaluations"] <= 2 * evaluations


def test_a_raw_tuning_log_is_warned_about(gpfit, shared_cases):
    options = ["--target", "loss", "--ignore", "accuracy", "--set", "data.empty_inputs=fill"]
    got = gpfit.json("fit", shared_cases / "mnist-trials.csv", *options, "--set", "fit.max_iterations=0")
    warnings = "\n".join(got["warnings"])
    assert "input trial looks like a row number" in warnings
    assert "1cycle_max_lr" in next(warning for warning in got["warnings"] if "decades" in warning)
    assert "target loss has 159 ties" in warnings
    assert "target loss is missing in 133 rows" in warnings


def test_the_same_bits_twice_on_any_threads(gpfit, tmp_path):
    data = write_rows(tmp_path / "rows.csv", 70)
    saved = []
    for threads, seed in (1, 0), (2, 0), (2, 0), (2, 1):
        gpfit(
            "fit",
            data,
            "--target",
            "y",
            "--threads",
            threads,
            "--seed",
            seed,
            "-o",
            "model.json",
            "--set",
            "fit.starts=8",
        )
        saved.append((tmp_path / "model.json").read_text())
    assert saved[0] == saved[1] == saved[2]
    assert json.loads(saved[0])["fit"]["starts"][-1] != json.loads(saved[3])["fit"]["starts"][-1]


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_an_interrupt_saves_the_best_so_far(gpfit, tmp_path):
    data = write_rows(tmp_path / "rows.csv", 60)
    command = [
        gpfit.path,
        "fit",
        data,
        "--target",
        "y",
        "--set",
        "fit.starts=10000",
        "--json",
        "-o",
        "m.json",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        while process.poll() is None and processor_seconds(process) < 0.5:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        got = json.loads(process.communicate()[0])
    assert not got["converged"]
    assert "interrupted" in got["stop_reason"]
    (tmp_path / "at.csv").write_text("a,b\n0.3,0.5\n")
    mean = gpfit("predict", "m.json", "at.csv").stdout.splitlines()[1].split(",")[2]
    assert float(mean) == pytest.approx(math.sin(1.5) + 0.5, abs=0.15)


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        (30000, ["--set", "inference=exact"], "30000 rows needs 7.2"),
        (5, ["--set", "fit.starts=10000", "--set", f"kernel={{sum: [{'rbf,' * 9000}]}}"], "so many starts"),
    ],
)
def test_a_fit_too_large_for_memory_is_refused(gpfit, tmp_path, build_dir, rows, options, complaint):
    if sanitized(build_dir):
        pytest.skip("sanitizers cannot run in a limited address space")
    data = write_rows(tmp_path / "rows.csv", rows)
    result = subprocess.run(
        [gpfit.path, "fit", data, "--target", "y", "--backend", "cpu", "--threads", "1", *options],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert complaint in result.stderr
    assert "GB of memory, and this process may use" in result.stderr


def test_a_write_that_runs_out_of_room_keeps_the_old_model(gpfit, tmp_path):
    def leave_little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    data = write_rows(tmp_path / "rows.csv", 40)
    gpfit("fit", data, "--target", "y", "-o", "model.json")
    before = (tmp_path / "model.json").read_bytes()
    command = [gpfit.path, "fit", data, "--target", "a", "-o", "model.json"]
    result = subprocess.run(
        command, cwd=tmp_path, preexec_fn=leave_little_room, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "cannot write model.json" in result.stderr.replace(f"{tmp_path}/", "")
    assert (tmp_path / "model.json").read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "rows.csv"]
