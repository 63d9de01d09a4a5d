"""Stopping trials early, costs, and what the commands say of the answer."""

import csv
import gzip
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

LINE = "data: {file: log.csv, target: loss}\ngoal: minimize\nspace: {x: {range: [0, 10]}}\n"
FIDELITY = LINE + "fidelity: {epoch: {range: [1, 9]}}\n"
# Reports x + 9 / epoch for each epoch up to its second argument.
CURVE = r"""awk -v x=$1 -v n=$2 'BEGIN { for (e = 1; e <= n; e++)
    printf "text\n{\"epoch\": %d, \"loss\": %.6f, \"flops\": %d}\n", e, x + 9 / e, 10 * e }'"""


def write(folder, config, log=None):
    (folder / "c.yaml").write_text(config)
    if log is not None:
        (folder / "log.csv").write_text(log)


def logged(folder):
    with (folder / "log.csv").open() as file:
        return list(csv.DictReader(file))


def optimize(script, *options, passed=("{x}", "{epoch}")):
    return ["optimize", "c.yaml", *map(str, options), "--", "sh", "-c", script, "sh", *passed]


def answer(gpfit, command):
    return json.loads(gpfit(command[0], "--json", *command[1:]).stdout)


@pytest.mark.parametrize("jobs", [1, 3])
def test_trials_that_fall_behind_are_stopped_and_never_the_best(gpfit, tmp_path, jobs):
    write(tmp_path, FIDELITY)
    result = answer(gpfit, optimize(CURVE + "; echo saved", "--trials", 12, "--jobs", jobs))
    rows = logged(tmp_path)
    assert {row["epoch"] for row in rows} <= {"1", "3", "9"}
    for row in rows:
        assert float(row["loss"]) == pytest.approx(float(row["x"]) + 9 / int(row["epoch"]), abs=1e-4)
        assert row["loss_by_epoch"].split()[-1] == f"{row['epoch']}={row['loss']}"
    full = [row for row in rows if row["epoch"] == "9"]
    assert result["trials"] == {
        "done": len(full),
        "stopped": 12 - len(full),
        "failed": 0,
        "running": 0,
        "forgotten": 0,
    }
    assert 1 <= len(full) <= 8
    assert result["best"]["settings"]["x"] == min(float(row["x"]) for row in full)
    gpfit("report", "c.yaml", "-o", "page.html")
    assert "Grey trials were stopped" in (tmp_path / "page.html").read_text()
    assert "Inputs: x, epoch" in gpfit("fit", "c.yaml", "-o", "model.json").stdout


def test_a_run_that_is_started_again_stops_the_same_trials(gpfit, tmp_path):
    write(tmp_path, FIDELITY)
    gpfit(*optimize(CURVE, "--trials", 8))
    unbroken = (tmp_path / "log.csv").read_text()
    (tmp_path / "log.csv").write_text("".join(unbroken.splitlines(keepends=True)[:4]))
    gpfit(*optimize(CURVE, "--trials", 8))
    assert (tmp_path / "log.csv").read_text() == unbroken


def is_alive(process):
    path = Path(f"/proc/{process}/stat")
    return path.exists() and path.read_text().rpartition(")")[2].split()[0] != "Z"


def test_a_stopped_trial_ends_at_once_with_all_that_it_started(gpfit, tmp_path):
    write(tmp_path, FIDELITY, "x,loss,epoch,loss_by_epoch\n1,1,9,1=2 9=1\n2,1,9,1=2 9=1\n3,1,9,1=2 9=1\n")
    script = "setsid sleep 300 & echo $! > child; "
    script += """echo "{\\"epoch\\": 1, \\"loss\\": 5$PYTHONUNBUFFERED}"; wait"""
    gpfit(*optimize(script, "--trials", 4))
    assert (logged(tmp_path)[-1]["loss"], logged(tmp_path)[-1]["epoch"]) == ("51", "1")
    assert not is_alive(int((tmp_path / "child").read_text()))


@pytest.mark.parametrize(
    ("script", "row", "state"),
    [
        ("""echo '{"epoch": 2, "loss": 4}'""", ["4", "2", "2=4 9=4"], "done"),
        ("""echo '{"epoch": 2, "loss": 4}'; echo 3""", ["3", "2", "2=4 9=3"], "done"),
        ("echo 3", ["3", "9", "9=3"], "done"),
        ("""echo '{"epoch": 2, "loss": 4}'; exit 3""", ["failed", "2", "2=4"], "failed"),
        ("""echo '{"epoch": 2, "loss": NaN}'; sleep 300""", ["failed", "2", ""], "failed"),
    ],
)
def test_a_trial_that_ends_before_its_last_step(gpfit, tmp_path, script, row, state):
    write(tmp_path, FIDELITY)
    gpfit(*optimize(script, "--trials", 1), status=state == "failed")
    assert list(logged(tmp_path)[0].values())[1:] == row
    assert gpfit.json("suggest", "c.yaml")["trials"][state] == 1


def test_suggest_reads_steps_gives_limits_and_widens_an_older_log(gpfit, tmp_path):
    write(tmp_path, FIDELITY, "x,loss,epoch\n1,5,9\n2,6,\n3,1,1\n4,8,1\n5,9,1\n")
    result = gpfit.json("suggest", "c.yaml", "--append")
    assert (result["trials"]["done"], result["trials"]["stopped"], result["best"]["trial"]) == (2, 3, 1)
    assert result["left_out"] == [
        {"trial": 3, "values": {"loss": 1}, "reason": "it was stopped at epoch 1 of 9"}
    ]
    assert result["rungs"] == [{"step": 1, "limit": 1}, {"step": 3, "limit": None}]
    assert len(logged(tmp_path)) == 6 and "loss_by_epoch" in logged(tmp_path)[0]


STEPS = [1, 3, 9, "", 1, 1, 3, 9, 1, "", 1, 3]
MIXED = "x,loss,epoch\n" + "".join(f"{x},{x / 2 + 9 / (e or 9)},{e}\n" for x, e in enumerate(STEPS))


@pytest.mark.parametrize(
    ("edit", "rows"),
    [
        ("fit.seed=0", 12),
        ("data.inputs=[x]", 12),
        ("kernel={rbf: x}", 4),
        ("data.ignore=[epoch]", 4),
    ],
)
def test_fit_takes_no_stopped_trial_for_a_full_one(gpfit, tmp_path, edit, rows):
    write(tmp_path, FIDELITY, MIXED)
    result = gpfit("fit", "c.yaml", "--set", edit, "-o", "model.json")
    assert "trials: 4 done, 8 stopped, 0 failed" in result.stderr
    assert ("stopped early" in result.stderr) == (rows == 4)
    assert gpfit.json("eval", "c.yaml", "--set", edit)["rows"] == rows
    (tmp_path / "new.csv").write_text("x\n5\n")
    (found,) = gpfit.json("predict", "model.json", "new.csv")["predictions"]
    assert found["loss_mean"] == pytest.approx(3.5, abs=0.1)


def test_a_log_without_steps_has_only_full_trials(gpfit, tmp_path):
    write(tmp_path, FIDELITY, "x,loss\n1,2\n2,3\n4,4\n")
    assert "trials: 3 done, 0 stopped" in gpfit("fit", "c.yaml").stderr
    assert gpfit.json("eval", "c.yaml", "--set", "data.ignore=[epoch]")["rows"] == 3


def test_a_kernel_is_found_on_full_trials(gpfit, tmp_path):
    write(tmp_path, FIDELITY, MIXED + "".join(f"{x}.5,{x / 2 + 1.25},9\n" for x in range(8)))
    result = gpfit("find-kernel", "c.yaml", "--fits", 20, "-o", "found.yaml")
    assert "left out 8 of 20 rows" in result.stderr
    assert gpfit.json("eval", "found.yaml")["rows"] == 12


def test_suggest_reads_the_step_beside_a_kernel_that_names_its_columns(gpfit, tmp_path):
    write(tmp_path, FIDELITY + "kernel: {matern52: x}\n", MIXED)
    found = gpfit.json("suggest", "c.yaml")["recommended"]
    assert (found["trial"], found["predicted"]) == (3, pytest.approx(2, abs=0.1))
    assert found["sd"] < 0.05  # the steps are no noise


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("fidelity={epoch: {range: [9, 1]}}", "fidelity.epoch.range must be"),
        ("fidelity={x: {range: [1, 9]}}", "cannot be a setting too"),
        ("fidelity=epoch", "must name one column"),
        ("goal={loss: minimize, size: minimize}", "several columns in goal"),
        ("cost=x", "and no setting"),
        ("space.x.default=11", "from 0 to 10"),
        ("optimizer.earlier=[absent.csv]", "absent.csv"),
        ("data.file=bad.csv", "bad.csv:2:4: results on the way are written as STEP=VALUE"),
    ],
)
def test_refusals(gpfit, tmp_path, edit, cause):
    write(tmp_path, FIDELITY, "x,loss\n")
    (tmp_path / "bad.csv").write_text("x,loss,epoch,loss_by_epoch\n1,1,9,good\n")
    assert cause in gpfit("suggest", "c.yaml", "--set", edit, status=2).stderr


@pytest.mark.parametrize(("cost", "budget"), [("flops", 250), ("epoch", 25)])
def test_the_budget_counts_what_trials_reported_in_every_run(gpfit, tmp_path, cost, budget):
    write(tmp_path, FIDELITY + f"cost: {cost}\n")
    gpfit(*optimize(CURVE, "--trials", 2))
    result = answer(gpfit, optimize(CURVE, "--budget", budget))
    costs = [float(row[cost]) for row in logged(tmp_path)]
    assert sum(costs[:-1]) < budget <= sum(costs) == result["spent"]
    assert result["stopped"] == "budget"


def test_seconds_are_measured_and_another_cost_must_be_given(gpfit, tmp_path):
    write(tmp_path, LINE, "x,loss\n1,1\n")
    gpfit(*optimize("sleep 0.05; echo $1", "--budget", 0.04, passed=["{x}"]))
    assert [float(row["seconds"] or 0) >= 0.05 for row in logged(tmp_path)] == [False, True]
    gpfit(*optimize("echo $1 7", "--budget", 10, "--set", "cost=euros", passed=["{x}"]))
    assert [row["euros"] for row in logged(tmp_path)] == ["", "", "7", "7"]
    command = optimize("echo $1", "--budget", 99, "--set", "cost=euros", passed=["{x}"])
    assert "no number of 0 or more for 'euros'" in gpfit(*command, status=2).stderr


def test_with_noise_the_recommendation_leads(gpfit, tmp_path):
    draw = random.Random(0)
    rows = [(x / 6, (x / 6 - 5) ** 2 + draw.gauss(0, 3)) for x in range(61)]
    write(tmp_path, LINE, "x,loss\n7.3,-9\n" + "".join(f"{x},{y}\n" for x, y in rows))
    result = gpfit.json("suggest", "c.yaml")
    assert result["best"]["trial"] == 1
    believed = result["recommended"]
    assert abs(believed["settings"]["x"] - 5) < 1 and abs(believed["predicted"]) < 3 * believed["sd"] < 4
    assert gpfit("suggest", "c.yaml").stderr.splitlines()[1].startswith("gpfit: recommended: loss")
    assert gpfit(*optimize("echo 1", "--trials", 1, passed=())).stdout.startswith("recommended: loss")


def test_a_result_with_another_fixed_value_neither_ends_the_run_nor_is_the_best(gpfit, tmp_path):
    for batch in "{choices: [1, 2, 3]}", "{range: [1, 3], integer: true}", "{range: [1, 3]}":
        write(tmp_path, LINE.replace("}}", f"}}, batch: {batch}}}"), "x,batch,loss\n1,1,0\n2,1,5\n3,1,5\n")
        options = ["--fix", "batch=2", "--until", 1, "--patience", 2]
        result = answer(gpfit, optimize("echo 0.5", *options, passed=()))
        assert [row["batch"] for row in logged(tmp_path)] == ["1", "1", "1", "2"]
        if batch != "{range: [1, 3]}":
            assert result["best"]["trial"] == 4
            assert result["left_out"][0]["reason"] == "its batch is 1, and is fixed at 2"


def test_better_trials_that_are_left_out_are_named_with_the_reason(gpfit, tmp_path):
    config = (
        "data: {file: log.csv, target: y}\ngoal: maximize\nfeatures: {total: {sum: [a, b, c]}}\n"
        "space: {a: {range: [0, 0.9]}, b: {range: [0, 1]}, c: {range: [0, 1]}}\n"
        "constraints: {total: {equals: 1}, ph: {max: 7}}\n"
    )
    rows = ["0.33,0.33,0.33,90,7", "0.5,0.4,0,99,7", "1,0,0,98,7", "0,1,0,97,8", "0,0,1,96,", "1,0,0,5,7"]
    write(tmp_path, config, "\n".join(["a,b,c,y,ph", *rows, ""]))
    result = gpfit("suggest", "c.yaml", "--json")
    assert json.loads(result.stdout)["best"]["value"] == 90
    assert [line for line in result.stderr.splitlines() if "left out" in line] == [
        "gpfit: note: trial 2 (y 99) is left out: its total is 0.9, and must be 1",
        "gpfit: note: trial 3 (y 98) is left out: its a is 1, outside the range of 0 to 0.9",
        "gpfit: note: trial 4 (y 97) is left out: its ph is 8, and must be at most 7",
        "gpfit: note: trial 5 (y 96) is left out: it has no value for the constraint on ph",
    ]


@pytest.mark.parametrize("last", ["sum,4,0.28", "mean,2,"])
def test_a_choice_named_like_a_summary_is_a_trial(gpfit, tmp_path, last):
    space = "space: {pool: {choices: [max, min, mean, sum]}, layers: {range: [1, 4], integer: true}}\n"
    write(tmp_path, LINE.partition("space")[0] + space, f"pool,layers,loss\nmax,3,0.26\nmin,1,0.31\n{last}\n")
    gpfit("suggest", "c.yaml", "--append")
    assert len(logged(tmp_path)) == 4
    (tmp_path / "log.csv").write_text("pool,layers,loss\nmax,3,0.26\nmin,1,0.31\nTotal,4,0.57\n")
    assert "holds the totals" in gpfit("suggest", "c.yaml", status=2).stderr


def test_a_gzip_log_keeps_the_rows_of_a_program_that_has_it_open(gpfit, tmp_path):
    write(tmp_path, LINE.replace("log.csv", "log.csv.gz"))
    with (tmp_path / "log.csv.gz").open("ab", buffering=0) as file:
        file.write(gzip.compress(b"x,loss\n1,1\n"))
        gpfit("suggest", "c.yaml", "--append")
        file.write(gzip.compress(b"2,2\n"))
    lines = gzip.decompress((tmp_path / "log.csv.gz").read_bytes()).decode().splitlines()
    assert [line.partition(",")[2] for line in lines] == ["loss", "1", "", "2"]


LIST = "data: {file: log.csv, target: loss}\ngoal: minimize\ncandidates: list.csv\n"


@pytest.mark.parametrize("form", ["%.2f", "%.3g", "%.7g"])
def test_a_candidate_is_tried_though_the_log_rounds_it_or_changes_its_case(gpfit, tmp_path, form):
    rows = [("Adam", 0.03117), ("Adam", 0.51949), ("SGD", 0.51949), ("SGD", 0.98765), ("SGD", 0.99191)]
    (tmp_path / "list.csv").write_text("kind,a\n" + "".join(f"{kind},{a}\n" for kind, a in rows))
    write(tmp_path, LIST, "kind,a,loss\n" + "".join(f"{kind.lower()},{form % a},1\n" for kind, a in rows[:3]))
    with (tmp_path / "log.csv").open("a") as file:
        file.write(f"sgd,{form % rows[4][1]},2\n")
    assert gpfit.json("suggest", "c.yaml", "-n", 5)["suggestions"] == [{"kind": "SGD", "a": 0.98765}]


def test_a_listed_price_is_a_known_limit_and_a_name_is_no_setting(gpfit, tmp_path):
    rows = "".join(f"{k},c{k},{k * k / 10},{5 if k % 2 else 50}\n" for k in range(8))
    (tmp_path / "list.csv").write_text("ID,compound,a,price\n" + rows)
    write(tmp_path, LIST + "constraints: {price: {max: 10}}\n", "a,loss\n0,-5\n")
    result = answer(
        gpfit, optimize('echo "$1" >> seen; echo $2', "--trials", 9, passed=["{compound}", "{a}"])
    )
    assert sorted((tmp_path / "seen").read_text().split()) == ["c1", "c3", "c5", "c7"]
    assert result["best"]["settings"] == {"a": 0.1} and result["best"]["constraints"] == {"price": 5}
    assert result["left_out"][0]["reason"] == "its price is 50, and must be at most 10"


def test_rows_with_only_some_goals_are_kept_and_off_the_front(gpfit, tmp_path):
    config = "data: {file: log.csv}\ngoal: {p: minimize, q: minimize}\nspace: {x: {range: [0, 10]}}\n"
    write(tmp_path, config, "x,p,q\n1,5,5\n2,0,NA\n3,NA,NA\n4,1,\n5,NA,failed\n")
    result = gpfit.json("suggest", "c.yaml")
    assert result["trials"] == {"done": 1, "partial": 1, "forgotten": 1, "running": 1, "failed": 1}
    assert [entry["trial"] for entry in result["pareto"]] == [1]


SLURM = {
    # A job runs at once, in a session that has its number. The file `lose` holds the next one's fate.
    "sbatch": 'while [ "${1#--}" != "$1" ]; do shift; done\n'
    "[ -e lose ] && mv lose lost && { echo 1; exit; }\n"
    'setsid sh -c \'SLURM_JOB_ID=$$ exec sh "$@"\' sh "$@" > /dev/null 2>&1 & echo $! | tee -a jobs',
    "squeue": 'for job in $(cat jobs); do grep -qs ") [RSD]" /proc/$job/stat && echo "<$job>"; done; true',
    "scancel": "echo $1 >> cancelled; kill -- -$1",
    "sacct": "[ -e accounts ] && cat lost",
    "scontrol": 'echo "JobId=1 JobState=$(cat lost) Reason=None"',
}


@pytest.fixture
def slurm(tmp_path):
    """Stand-ins for Slurm's commands, since a real cluster's only node cannot be lost."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "jobs").touch()
    for name, script in SLURM.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    return os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    ("state", "has_accounts", "results"),
    [("NODE_FAIL", True, ["NA", "1"]), ("PREEMPTED", False, ["NA", "1"]), ("TIMEOUT", True, ["failed"])],
)
def test_a_job_that_is_lost_with_its_node_is_run_again(gpfit, tmp_path, slurm, state, has_accounts, results):
    write(tmp_path, LINE)
    (tmp_path / "lose").write_text(state)
    if has_accounts:
        (tmp_path / "accounts").touch()
    gpfit(*optimize("echo 1", "--slurm", "--trials", 1, passed=()), env=slurm, status=results == ["failed"])
    assert [row["loss"] for row in logged(tmp_path)] == results


def test_a_job_of_a_killed_run_is_stopped_on_what_it_reported_meanwhile(gpfit, tmp_path, slurm):
    write(tmp_path, FIDELITY + "cost: seconds\n", "x,loss,epoch\n1,2,1\n2,2,1\n3,2,1\n4,1,9\n")
    script = """until [ -e go ]; do sleep 0.02; done; sleep 0.05; echo '{"epoch": 1, "loss": 5}'; sleep 300"""
    command = optimize(script, "--slurm", "--trials", 5)
    with subprocess.Popen([gpfit.path, *command], cwd=tmp_path, env=slurm) as process:
        while not list(tmp_path.glob("*.slurm/*.trial")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    (tmp_path / "go").touch()
    assert "taking over" in gpfit(*command, env=slurm).stderr
    assert (tmp_path / "cancelled").read_text() == (tmp_path / "jobs").read_text()
    assert logged(tmp_path)[-1]["loss_by_epoch"] == "1=5" and float(logged(tmp_path)[-1]["seconds"]) >= 0.04
