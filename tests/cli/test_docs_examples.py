"""Runs the sh, python and c blocks of the pages that teach, in order, as a reader would."""

import os
import re
import shutil
import subprocess
import sys

import pytest

BLOCK = re.compile(r"^```(sh|python|c)\n(.*?)^```", re.M | re.S)
CHANGES_THE_MACHINE = re.compile(r"\./run test|\binstall\b|git clone")


@pytest.fixture
def checkout(root, build_dir, tmp_path):
    """A stand-in for a built checkout, where examples may write what they like."""
    for folder in ["configs", "datasets"]:
        shutil.copytree(root / folder, tmp_path / folder)
    (tmp_path / "core").symlink_to(root / "core")
    (tmp_path / "build").symlink_to(build_dir)
    (tmp_path / "run").symlink_to(build_dir / "gpfit")
    return tmp_path


def command_for(language, code, folder):
    if language == "c":
        (folder / "example.c").write_text(code)
        language, code = (
            "sh",
            "cc -Wall -Werror example.c -Icore/include -Lbuild -lgpfit -lm -o example && ./example",
        )
    return (
        ["bash", "-euo", "pipefail", "-c", code] if language == "sh" else [sys.executable, "-B", "-c", code]
    )


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/recipes.md"])
def test_the_examples_run(root, build_dir, checkout, page):
    environment = os.environ | {
        "PATH": f"{build_dir}:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": str(build_dir),
        "PYTHONPATH": str(build_dir / "python"),
    }
    blocks = BLOCK.findall((root / page).read_text())
    blocks = [
        (language, code)
        for language, code in blocks
        if language != "sh" or not CHANGES_THE_MACHINE.search(code)
    ]
    assert blocks
    for language, code in blocks:
        command = command_for(language, code, checkout)
        result = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, f"{code}\n{result.stdout}\n{result.stderr}"


def test_the_configs_of_the_reference_are_valid(gpfit, root, tmp_path):
    shutil.copytree(root / "datasets", tmp_path, dirs_exist_ok=True)
    configs = re.findall(r"^```yaml\n(.*?)^```", (root / "docs/config.md").read_text(), re.M | re.S)
    assert configs
    for config in configs:
        (tmp_path / "model.yaml").write_text(config)
        assert gpfit.json("eval", "model.yaml")["log_marginal_likelihood"] < 0
