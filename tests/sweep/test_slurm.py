"""`gpfit sweep --slurm` against a real slurmctld and slurmd."""

import signal

import pytest
from slurm_cluster import ARRAY_LIMIT, slurm
from sweep_project import Project, wait_until

pytestmark = pytest.mark.usefixtures("running_cluster")

GRID = {"kernel": {"smooth": "rbf", "bad": "rbff"}, "data.file": ["a.csv", "b.csv"], "fit.seed": [1, 2, 3]}


@pytest.fixture
def project(gpfit):
    return Project(gpfit, 'my $HOME\'s "runs"; 100%a')


def queue(*options):
    return slurm("squeue", "--noheader", "--array", "--format=%i", *options).split()


def logs(project, job):
    return sorted(path.name for path in project.out.glob(f"slurm/{job}_*.log"))


def without_messages(outcome):
    """A task's messages point into its frozen copy of the sweep file."""
    rows, models = outcome
    return [row | {"message": bool(row["message"])} for row in rows], models


def test_more_runs_than_the_array_limit(project):
    settings = {"partition": "other", "time": "7:00", "gpus": 1, "memory": "200M"}
    project.write(GRID, slurm=settings | {"options": ["--comment", "two words"]})
    summary = project.run("--slurm", "--backend", "cpu")
    assert (summary["ok"], summary["failed"], summary["missing"]) == (6, 6, 0)
    assert without_messages(project.outcome()) == without_messages(project.reference())
    assert len(logs(project, summary["job"])) == ARRAY_LIMIT
    job = slurm("scontrol", "show", "job", f"{summary['job']}_0")
    for expected in ("Partition=other", "TimeLimit=00:07:00", "gpu:1", "Node=200M", "Comment=two words"):
        assert expected in job
    assert project.run("--slurm")["job"] is None


def test_a_cancelled_task_is_reported_and_submitted_again(project):
    project.write({"fit.seed": list(range(8))})
    expected = project.reference()
    with project.claiming(*(row["run"] for row in expected[0])), project.start("--slurm") as process:
        wait_until(lambda: len(queue("--states=RUNNING")) == ARRAY_LIMIT)
        job = queue()[0].split("_")[0]
        slurm("scancel", f"{job}_2")
        wait_until(lambda: f"{job}_2" not in queue())
        (project.out / "claims").open().close()  # closing any descriptor drops this process's locks
        assert f"job {job} ended with 2 of 8 runs missing" in process.communicate()[1]
        assert process.returncode == 1
    assert sorted(row["fit.seed"] for row in project.rows()) == list("013457")

    before = project.finished()
    again = project.run("--slurm")["job"]
    assert logs(project, again) == [f"{again}_2.log"]
    assert project.outcome() == expected
    assert before.items() <= project.finished().items()


def test_a_detached_job_needs_nobody_and_is_not_submitted_twice(project):
    project.write({"fit.seed": [1, 2, 3]}, slurm={"tasks": 2, "max_running": 2, "options": ["--hold"]})
    expected = project.reference()
    job = project.run("--slurm", "--detach")["job"]
    with project.start("--slurm") as process:
        assert f"job {job} is still working" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert f"scancel {job}" in process.communicate()[1]
        assert process.returncode == 130
    assert queue() == [f"{job}_0", f"{job}_1"]

    (project.folder / "model.yaml").unlink()
    project.sweep.unlink()
    slurm("scontrol", "release", job)
    wait_until(lambda: not queue())
    assert project.outcome() == expected


def test_sbatchs_own_complaint_is_passed_on(project):
    project.write(GRID, slurm={"partition": "absent"})
    assert "invalid partition" in project.refusal("--slurm", status=1).lower()


def test_tasks_share_a_log_where_slurm_cannot_number_them(gpfit):
    project = Project(gpfit, "back\\slash %j")
    project.write({"fit.seed": [1, 2]})
    assert project.run("--slurm")["ok"] == 2
    assert (project.out / "slurm/tasks.log").read_text().count(" ok, ") == 2


def test_a_task_uses_the_cores_that_it_was_given(project):
    project.write({"fit.seed": [1]}, slurm={"cpus": 3})
    job = project.run("--slurm")["job"]
    assert "--threads=3" in (project.out / f"slurm/{job}_0.log").read_text()


def test_the_users_variables_neither_hide_a_job_nor_set_reserved_options(project, monkeypatch):
    project.write({"fit.seed": [1, 2]}, slurm={"options": ["--hold"]})
    variables = {"SQUEUE_STATES": "RUNNING", "SQUEUE_PARTITION": "usual", "SQUEUE_NAMES": "x"}
    variables |= {
        "SBATCH_WAIT": "1",
        "SBATCH_CLUSTERS": "x",
        "SLURM_CLUSTERS": "x",
        "SBATCH_PARTITION": "other",
    }
    with monkeypatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        first, second = (project.run("--slurm", "--detach")["job"] for _ in range(2))
    assert first == second
    assert queue("--states=PENDING", "--partition=other") == [f"{first}_0", f"{first}_1"]
    slurm("scancel", first)
