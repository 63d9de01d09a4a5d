"""The bundle for a GPU host is small and whole, and claims nothing without a card."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

HOSTS_OWN = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s)\.so")


@pytest.fixture(scope="module")
def bundle(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed") / "a bundle"
    subprocess.run([root / "tests/gpu/bundle", folder], check=True)
    return folder


def test_it_is_under_50_megabytes(bundle):
    assert sum(path.stat().st_size for path in bundle.rglob("*")) < 50e6


def test_it_holds_its_libraries(bundle, tmp_path):
    subprocess.run(["tar", "-xzf", bundle / "build.tar.gz"], cwd=tmp_path, check=True)
    for binary in "gpfit", "test_cuda_suite", "python/gpfit/_binaries/libgpfit.so.0":
        listing = subprocess.check_output(["ldd", tmp_path / "build" / binary], text=True)
        found = dict(re.findall(r"(\S+) => (\S+)", listing))
        assert "libm.so.6" in found
        assert [name for name in found if not (HOSTS_OWN.match(name) or str(tmp_path) in found[name])] == []
    folds = [tmp_path / "build/gpfit", "cv", bundle / "configs/small.yaml", "--folds=2", "--backend=cpu"]
    log = subprocess.run(folds, env=os.environ | {"LD_DEBUG": "libs"}, capture_output=True, text=True).stderr
    loaded = [
        path for path in re.findall(r"calling init: (.*/lib\w+\.so.*)", log) if not HOSTS_OWN.search(path)
    ]
    assert any("libgsl" in path for path in loaded)
    assert all(path.startswith(str(tmp_path)) for path in loaded)


def test_without_a_card_its_checks_are_skipped(bundle, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (site,) = tmp_path.glob("bare/lib/*/site-packages")
    for package in Path(np.__file__).parent.parent.iterdir():
        if package.name.startswith(("numpy", "scipy")):  # the host has them, with JAX
            (site / package.name).symlink_to(package)
    environment = os.environ | {"PYTHON": str(tmp_path / "bare/bin/python"), "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run([bundle / "check"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 77, result.stdout + result.stderr
    assert re.findall(r"^passed +(\S+)", result.stdout, re.MULTILINE) == ["cpu"]
    assert len(re.findall(r"^skipped ", result.stdout, re.MULTILINE)) == 10
    results = tmp_path / "gpu-results"
    assert sorted(path.name for path in results.iterdir()) == ["logs.tar.gz", "summary.json"]
    assert "logs/suite-whole.log" in subprocess.check_output(
        ["tar", "-tf", results / "logs.tar.gz"], text=True
    )
    summary = json.loads((results / "summary.json").read_text())
    assert summary["checks"].pop("cpu") == "passed"
    assert list(summary.pop("checks").values()) == ["skipped"] * 10
    assert not any(summary.values())


def test_the_summary_holds_every_figure(bundle, build_dir, tmp_path):
    """Tiny sizes under emulation, whose times mean nothing, and made-up peers."""
    environment = os.environ | {
        "LD_LIBRARY_PATH": str(build_dir / "tests/cuda/emulation"),
        "GPFIT_CACHE_DIR": str(tmp_path / "cache"),
        "PYTHONPATH": "tests/bench",
    }
    (tmp_path / "tiny.csv").write_text("a,y\n1,2\n2,3\n4,1\n")
    (tmp_path / "tiny.yaml").write_text("data: {file: tiny.csv, target: y}\n")
    figures = tmp_path / "figures.jsonl"
    python = [sys.executable, "-B"]
    job = [
        tmp_path / "tiny.yaml",
        "--gpfit",
        build_dir / "gpfit",
        "--figures",
        figures,
        "--rows",
        "20",
        "30",
        "40",
    ]
    subprocess.run(
        [*python, "tests/gpu/targets.py", *job, "--peers"], cwd=bundle, env=environment, check=True
    )
    with open(figures, "a") as file:
        for peer, ms in ("slow", 3), ("fast", 1), ("middling", 2):
            print(json.dumps({"section": "peers", "peer": peer, "ms": ms}), file=file)
        file.write('{"section": "cut sh')
    summary = json.loads(subprocess.check_output([*python, bundle / "tests/gpu/summary.py", tmp_path]))
    assert "emulation" in summary["card"]
    assert [figure["met"] for figure in summary["agreement"]] == [True] * 6
    targets = {figure["target"]: figure["value"] for figure in summary["targets"] if figure["target"]}
    assert targets.keys() == {"1 ms", "3 ms", "200 ms", "under 10 %"}
    assert all(value > 0 for value in targets.values())
    assert summary["fastest_peer"]["peer"] == "fast"


def test_whole_commands_are_timed_on_each_side(bundle, build_dir, tmp_path):
    """Tiny sizes under emulation, whose times mean nothing."""
    environment = os.environ | {
        "LD_LIBRARY_PATH": str(build_dir / "tests/cuda/emulation"),
        "PYTHONPATH": "tests/bench",
    }
    (tmp_path / "tiny.csv").write_text("a,y\n1,2\n2,3\n4,1\n")
    (tmp_path / "tiny.yaml").write_text("data: {file: tiny.csv, target: y}\nkernel: rbf\n")
    job = [
        "--wide",
        tmp_path / "tiny.yaml",
        "--gpfit",
        build_dir / "gpfit",
        "--figures",
        tmp_path / "figures.jsonl",
    ]
    command = [
        sys.executable,
        "-B",
        "tests/gpu/commands.py",
        *job,
        "--peer=none",
        "--rows",
        "3",
        "4",
        "6",
        "5",
    ]
    subprocess.run(command, cwd=bundle, env=environment | {"GPFIT_CACHE_DIR": str(tmp_path)}, check=True)
    summary = json.loads(
        subprocess.check_output([sys.executable, "-B", bundle / "tests/gpu/summary.py", tmp_path])
    )
    sides = [re.search(r": (\w+)(, by dense)?$", figure["what"])[1] for figure in summary["commands"]]
    assert sides == ["cuda"] * 7 + ["cpu"] * 7 + ["auto"] * 7
    assert [figure["target"] for figure in summary["commands"] if figure["target"]] == ["5 s"]


def test_a_folder_in_use_is_refused(root, tmp_path):
    (tmp_path / "LICENSE").write_text("mine")
    result = subprocess.run([root / "tests/gpu/bundle", tmp_path], capture_output=True, text=True)
    assert "holds other files" in result.stderr
    assert (tmp_path / "LICENSE").read_text() == "mine"
