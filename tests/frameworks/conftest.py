"""These tests need BoTorch: see `run`, beside this file."""

import pytest


def pytest_sessionfinish(session, exitstatus):
    """Without it every file skips itself whole, which CTest should report as skipped."""
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = 77
