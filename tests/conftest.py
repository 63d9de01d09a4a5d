"""Fixtures for the tests that drive the built `gpfit` command."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CTEST_SKIPPED = 77


class Command:
    def __init__(self, path, folder):
        self.path = path
        self.folder = folder

    def __call__(self, *arguments, status=0, stdin=None, env=None):
        """Run gpfit in the test's own folder, and check its exit status."""
        result = subprocess.run(
            [self.path, *map(str, arguments)],
            cwd=self.folder,
            input=stdin,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("GPFIT_BUILD_DIR", ROOT / "build"))


@pytest.fixture
def gpfit(build_dir, tmp_path):
    return Command(build_dir / "gpfit", tmp_path)


@pytest.fixture(scope="session")
def shared_cases():
    cases = Path(os.environ.get("GPFIT_SHARED_DIR", ROOT.parent / "shared")) / "cases"
    if not cases.is_dir():
        pytest.skip("the reference cases are not beside this checkout")
    return cases


def pytest_sessionfinish(session, exitstatus):
    """Tell CTest when every test was skipped, so that it does not count as a pass."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and outcomes.get("skipped") and not outcomes.get("passed"):
        session.exitstatus = CTEST_SKIPPED
