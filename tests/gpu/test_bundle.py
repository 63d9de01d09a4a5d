"""The bundle for a GPU host is small and whole, and claims nothing without a card."""

import os
import re
import subprocess
import sys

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
        assert "libopenblas.so.0" in found
        assert [name for name in found if not (HOSTS_OWN.match(name) or str(tmp_path) in found[name])] == []


def test_without_a_card_its_checks_are_skipped(bundle, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    environment = os.environ | {"PYTHON": str(tmp_path / "bare/bin/python"), "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run([bundle / "check"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 77, result.stdout + result.stderr
    assert re.findall(r"^passed +(\S+)", result.stdout, re.MULTILINE) == ["cpu"]
    assert len(re.findall(r"^skipped ", result.stdout, re.MULTILINE)) == 8


def test_a_folder_in_use_is_refused(root, tmp_path):
    (tmp_path / "LICENSE").write_text("mine")
    result = subprocess.run([root / "tests/gpu/bundle", tmp_path], capture_output=True, text=True)
    assert "holds other files" in result.stderr
    assert (tmp_path / "LICENSE").read_text() == "mine"
