"""A build on a system that has neither apt nor gpfit's libraries."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CONDA_PACKAGES = "gsl yaml jansson libunistring zlib"


@pytest.fixture
def checkout(root, tmp_path):
    """As much as a build reads before it gives up."""
    folder = tmp_path / "checkout"
    for part in ".ci", "core/packaging":
        shutil.copytree(root / part, folder / part)
    for part in "run", "CMakeLists.txt", "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(root / part, folder)
    return folder


@pytest.fixture
def bare_system(tmp_path):
    commands, toolchain = tmp_path / "bin", tmp_path / "toolchain.cmake"
    commands.mkdir()
    for command in Path("/usr/bin").iterdir():
        if not command.name.startswith(("apt", "dpkg")):
            (commands / command.name).symlink_to(command)
    toolchain.write_text(
        f'set(CMAKE_FIND_ROOT_PATH "{tmp_path}/root")\n'
        "set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)\nset(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)\n"
    )
    return os.environ | {"PATH": str(commands), "CMAKE_TOOLCHAIN_FILE": str(toolchain)}


def complaint(environment, *command):
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    return result.stdout + result.stderr


def test_run_names_just_what_is_missing(checkout, bare_system, tmp_path):
    said = complaint(bare_system, checkout / "run", "--version")
    assert f"conda install -c conda-forge {CONDA_PACKAGES}\n" in said and ": csv\n" in said
    for file in "lib/libyaml.so", "include/yaml.h", "lib/libjansson.so":
        (tmp_path / "root/usr" / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "root/usr" / file).touch()
    assert CONDA_PACKAGES.replace(" yaml", "") in complaint(bare_system, checkout / "run", "--version")


def test_run_names_missing_tools_with_the_libraries(checkout, bare_system, tmp_path):
    for tool in "cmake", "ninja":
        (tmp_path / "bin" / tool).unlink()
    said = complaint(bare_system, checkout / "run", "--version")
    assert "cannot find cmake ninja" in said and f"cmake ninja {CONDA_PACKAGES}\n" in said


def test_pip_says_the_same_of_a_git_url(checkout, bare_system, tmp_path):
    for words in "init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test":
        subprocess.run(["git", *words.split()], cwd=checkout, check=True, capture_output=True)
    install = ["install", "--no-deps", "--target", tmp_path / "site", f"git+{checkout.as_uri()}"]
    assert CONDA_PACKAGES in complaint(bare_system, sys.executable, "-m", "pip", *install)
