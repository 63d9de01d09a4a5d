import pytest
from slurm_cluster import cluster, reason_to_skip


@pytest.fixture(scope="session")
def running_cluster():
    if reason := reason_to_skip():
        pytest.skip(reason)
    with pytest.MonkeyPatch.context() as monkeypatch, cluster(monkeypatch):
        yield
