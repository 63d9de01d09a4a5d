"""`gpfit optimize --slurm` against a real slurmctld and slurmd."""

import csv
import os
import signal
import subprocess

import pytest
from slurm_cluster import slurm
from sweep_project import wait_until

pytestmark = pytest.mark.usefixtures("running_cluster")

LOG = "my $HOME's 100%j.csv"
CHOICE = "$(touch a) 'b'"


@pytest.fixture(autouse=True)
def config(tmp_path):
    (tmp_path / "line.yaml").write_text(
        f'data: {{file: "{LOG}", target: y}}\ngoal: minimize\n'
        f'space: {{x: {{range: [0, 10]}}, kind: {{choices: ["{CHOICE}", "{CHOICE};"]}}}}\n'
        'slurm: {partition: other, time: "7:00", options: [--comment, two words]}\n'
    )


def arguments(trials, script, *options):
    command = ["sh", "-c", script, "sh", "{trial}", "{x}", "{kind}"]
    return ["optimize", "line.yaml", "--slurm", "--trials", str(trials), *options, "--", *command]


def logged(folder):
    with (folder / LOG).open() as file:
        return list(csv.DictReader(file))


def queue(*options):
    return slurm("squeue", "--noheader", "--format=%i", *options).split()


def test_each_trial_is_a_job(gpfit, tmp_path):
    script = (
        "[ $1 != 2 ] || { echo out of memory >&2; exit 3; }; "
        'printf \'{"y": %s, "number": %s, "seen": "%s", "job": %s}\' "$2" "$1" "$3" $SLURM_JOB_ID'
    )
    errors = gpfit(*arguments(4, script, "--set", "slurm.max_running=4")).stderr
    rows = logged(tmp_path)
    assert rows.pop(1)["y"] == "failed"
    assert "status was 3" in errors and "out of memory" in errors
    assert [row["number"] for row in rows] == ["1", "3", "4"]
    assert all(row["y"] == row["x"] and row["seen"] == row["kind"] for row in rows)
    assert len({row["job"] for row in rows}) == 3
    job = slurm("scontrol", "show", "job", rows[0]["job"])
    for expected in ("Partition=other", "TimeLimit=00:07:00", "Comment=two words"):
        assert expected in job
    assert not (tmp_path / "a").exists()


def test_the_jobs_of_a_killed_run_are_taken_over_and_a_cancelled_one_fails(gpfit, tmp_path):
    command = arguments(2, "echo $1", "--jobs", "2", "--set", "slurm.options=[--hold]")
    with subprocess.Popen([gpfit.path, *command], cwd=tmp_path) as process:
        wait_until(lambda: len(list(tmp_path.glob("*.slurm/*.trial"))) == 2)
        process.kill()
    first, second = sorted(queue("--states=PENDING"), key=int)
    slurm("scancel", first)
    slurm("scontrol", "release", second)
    errors = gpfit(*command).stderr
    assert errors.count("taking over job") == 2 and "submitted" not in errors
    assert [row["y"] for row in logged(tmp_path)] == ["failed", "2"]


def test_an_interrupt_cancels_the_jobs_whatever_the_users_variables(gpfit, tmp_path):
    command = arguments(2, "echo 1", "--jobs", "2", "--set", "slurm.options=[--hold]")
    variables = {"SCANCEL_STATE": "RUNNING", "SQUEUE_STATES": "RUNNING", "SBATCH_ARRAY_INX": "0-2"}
    with subprocess.Popen([gpfit.path, *command], cwd=tmp_path, env=os.environ | variables) as process:
        wait_until(lambda: len(list(tmp_path.glob("*.slurm/*.trial"))) == 2)
        assert len(queue("--states=PENDING", "--array")) == 2
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert not queue("--states=PENDING") and not list(tmp_path.glob("*.slurm/*.trial"))
    assert logged(tmp_path) == []


def test_a_command_that_the_nodes_lack_stops_the_run(gpfit, tmp_path):
    command = ["optimize", "line.yaml", "--slurm", "--trials", 9, "--early-failures", 1, "--", "./absent"]
    assert "./absent: not found" in gpfit(*command, "--quiet", status=1).stderr
    assert len(logged(tmp_path)) == 1


@pytest.mark.parametrize(
    ("edit", "status", "cause"),
    [
        ("slurm.partition=none", 1, "partition"),
        *((f"slurm.options=[{option}]", 2, f"cannot hold {option}") for option in ["-W", "-vW", "--arr=0-3"]),
    ],
)
def test_a_refused_submission_is_no_trial(gpfit, tmp_path, edit, status, cause):
    assert cause in gpfit(*arguments(1, "echo 1", "--set", edit), status=status).stderr
    assert logged(tmp_path) == []
