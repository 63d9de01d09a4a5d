"""Fixtures for the tests that drive the built `gpfit` command."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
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


class Project:
    """Tables and one config, model.yaml, in the test's folder."""

    def __init__(self, gpfit):
        self.gpfit = gpfit

    def table(self, name="data.csv", **columns):
        with open(self.gpfit.folder / name, "w", newline="") as file:
            csv.writer(file).writerows(
                [columns, *zip(*(np.asarray(c).tolist() for c in columns.values()), strict=True)]
            )
        return name

    def config(self, data=None, **keys):
        document = {"data": {"file": "data.csv", "target": "y"} | (data or {})} | keys
        (self.gpfit.folder / "model.yaml").write_text(json.dumps(document, default=str))
        return "model.yaml"

    def fit(self, data=None, **keys):
        return self.gpfit.json("fit", self.config(data, **keys), "-o", "model.json")

    def eval(self, data=None, **keys):
        return self.gpfit.json("eval", self.config(data, **keys))

    def refusal(self, data=None, command="eval", **keys):
        return self.gpfit(command, self.config(data, **keys), status=2).stderr

    def predict(self, path=None, *options, model="model.json", **columns):
        text = self.gpfit("predict", model, path or self.table("new.csv", **columns), *options).stdout
        return np.genfromtxt(
            io.StringIO(text), delimiter=",", names=True, dtype=None, encoding="utf-8", ndmin=1
        )


@pytest.fixture
def project(gpfit):
    return Project(gpfit)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def pytest_sessionfinish(session, exitstatus):
    """Tell CTest when every test was skipped, so that it does not count as a pass."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and outcomes.get("skipped") and not outcomes.get("passed"):
        session.exitstatus = CTEST_SKIPPED
