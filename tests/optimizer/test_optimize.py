"""gpfit optimize. The commands are small shell scripts, which start much faster than Python."""

import csv
import gzip
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

CONFIG = "data: {file: log.csv, target: y}\ngoal: minimize\nspace: {x: {range: [0, 10]}}\n"
PARABOLA = 'echo training; awk -v x="$1" "BEGIN { print (x - 7) ^ 2 }"; echo'


@pytest.fixture(autouse=True)
def config(tmp_path):
    (tmp_path / "line.yaml").write_text(CONFIG)


def arguments(trials, script, *options, passed=("{x}",)):
    budget = ["--trials", str(trials)] if trials else []
    return ["optimize", "line.yaml", *budget, *options, "--", "sh", "-c", script, "sh", *passed]


def logged(folder):
    with (folder / "log.csv").open() as file:
        return list(csv.DictReader(file))


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_it_finds_the_minimum_and_logs_each_trial_before_the_next(gpfit, tmp_path):
    result = gpfit(*arguments(12, "wc -l < log.csv >> lines; " + PARABOLA))
    assert (tmp_path / "lines").read_text().split() == [str(count) for count in range(1, 13)]
    best = min(logged(tmp_path), key=lambda row: float(row["y"]))
    assert float(best["x"]) == pytest.approx(7, abs=0.05)
    assert f"x={best['x']}" in result.stdout.splitlines()[0]


def test_settings_arrive_as_plain_arguments(gpfit, tmp_path):
    space = (
        "space={kind: {choices: ['a b; touch c', '$(touch d)']}, "
        "n: {range: [1000000, 1000001], integer: true, when: {kind: '$(touch d)'}}}"
    )
    script = 'printf "%s|" "$@" >> seen; echo >> seen; echo $#'
    result = gpfit(*arguments(9, script, "--set", space, passed=()))
    assert sorted((tmp_path / "seen").read_text().splitlines()) == [
        "--kind=$(touch d)|--n=1000000|",
        "--kind=$(touch d)|--n=1000001|",
        "--kind=a b; touch c|",
    ]
    assert "exhausted" in result.stderr
    assert not (tmp_path / "c").exists() and not (tmp_path / "d").exists()


def test_placeholders_are_filled_only_as_whole_values(gpfit, tmp_path):
    gpfit(*arguments(1, 'echo "$@" {x} > seen; echo 1', passed=("-x", "{x}", "rate={x}")))
    x = logged(tmp_path)[0]["x"]
    assert (tmp_path / "seen").read_text() == f"-x {x} rate={x} {{x}}\n"


def test_a_misspelt_placeholder_and_an_unpassed_setting_are_noted(gpfit):
    result = gpfit(*arguments(1, "echo ${1}", "--set", "space.rate.range=[0, 1]", passed=("{x}", "{raet}")))
    notes = [line for line in result.stderr.splitlines() if "{" in line]
    assert len(notes) == 2
    assert "'{raet}' is passed as it is" in notes[0] and "no argument is {rate}" in notes[1]


@pytest.mark.parametrize("operand", ["x", "{difference: [z, x]}"])
def test_a_feature_undefined_in_part_of_the_space_shows_before_any_trial(gpfit, tmp_path, operand):
    edits = [
        "--set",
        "space.z.range=[5, 20]",
        "--set",
        f"features.f={{log: {operand}}}",
        "--set",
        "kernel.rbf=f",
    ]
    assert "everywhere in the space" in gpfit(*arguments(9, "touch ran", *edits), status=2).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo 1; exit 3", "status was 3"),
        ("echo nan", "nan"),
        ("true", "nothing"),
        ("kill $$", "signal"),
        ("echo 1,5", "1,5"),
    ],
)
def test_a_trial_without_a_result_has_failed(gpfit, tmp_path, script, reason):
    assert reason in gpfit(*arguments(2, script), status=1).stderr
    assert [row["y"] for row in logged(tmp_path)] == ["failed", "failed"]


def test_a_command_that_cannot_start_is_no_trial(gpfit, tmp_path):
    assert (
        "cannot run './absent'"
        in gpfit("optimize", "line.yaml", "--trials", 3, "--", "./absent", status=2).stderr
    )
    assert logged(tmp_path) == []


@pytest.mark.parametrize("script", ['echo "-$1 $1"', 'echo "{\\"cost\\": $1, \\"y\\": -$1}"'])
def test_constraints_come_with_the_result(gpfit, script):
    report = json.loads(gpfit(*arguments(12, script, "--json", "--set", "constraints.cost.max=4")).stdout)
    assert 3.9 < report["best"]["constraints"]["cost"] <= 4
    assert report["best_predicted"]["mean"] == pytest.approx(-4, abs=0.1)


def test_a_logarithm_as_target_is_recorded_in_its_own_column(gpfit, tmp_path):
    gpfit(*arguments(2, "echo 100", "--set", "features.z={log: y}", "--set", "data.target=z"))
    assert [row["y"] for row in logged(tmp_path)] == ["100", "100"]


def test_jobs_run_together_on_different_points(gpfit, tmp_path):
    rendezvous = (
        'touch "at-$1"; for i in $(seq 3000); do [ $(ls at-* | wc -l) -ge 3 ] && break; sleep 0.01; done; '
        "[ $i -lt 3000 ] || exit 1; "
    )
    gpfit(*arguments(9, rendezvous + PARABOLA, "--jobs", "3"))
    rows = logged(tmp_path)
    assert len(rows) == len({row["x"] for row in rows}) == 9
    for row in rows:
        assert float(row["y"]) == pytest.approx((float(row["x"]) - 7) ** 2, rel=1e-4)


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 130)])
def test_a_stopped_run_goes_on_as_if_nothing_had_happened(gpfit, tmp_path, ending, status):
    gpfit(*arguments(9, PARABOLA))
    unbroken = logged(tmp_path)
    (tmp_path / "log.csv").unlink()
    stalls = "[ $(wc -l < log.csv) -eq 8 ] && touch stalled && exec sleep 60; " + PARABOLA
    with subprocess.Popen([gpfit.path, *arguments(9, stalls, "--quiet")], cwd=tmp_path) as process:
        try:
            wait_for(tmp_path / "stalled")
            assert "another gpfit optimize" in gpfit(*arguments(9, PARABOLA), status=1).stderr
        finally:
            process.send_signal(ending)
        assert process.wait() == status
    assert logged(tmp_path) == unbroken[:7]
    gpfit(*arguments(9, PARABOLA))
    assert logged(tmp_path) == unbroken


def results(folder):
    return [row["y"] for row in logged(folder)]


def in_turn(*answers):
    """A command that gives these answers, whatever its settings."""
    return f"set -- {' '.join(map(str, answers))}; shift $(($(wc -l < log.csv) - 1)); echo $1"


@pytest.mark.parametrize(("goal", "until", "count"), [("minimize", 3, 3), ("maximize", 8, 4)])
def test_until_stops_at_a_result_that_is_good_enough(gpfit, tmp_path, goal, until, count):
    command = arguments(None, in_turn(5, 6, 3, 9, 1), "--json", f"--until={until}", "--set", f"goal={goal}")
    for _ in range(2):
        assert json.loads(gpfit(*command).stdout)["stopped"] == "until"
        assert len(logged(tmp_path)) == count


def test_until_passes_over_a_trial_that_breaks_a_constraint(gpfit, tmp_path):
    gpfit(*arguments(9, in_turn("0,9", "5,1", "0,1"), "--until", "1", "--set", "constraints.cost.max=4"))
    assert results(tmp_path) == ["0", "5", "0"]


def test_patience_counts_from_the_best_trial_across_runs(gpfit, tmp_path):
    script = in_turn(5, 6, 4, 4, "nan", 7, 1)
    assert json.loads(gpfit(*arguments(4, script, "--patience", "3", "--json")).stdout)["stopped"] == "trials"
    assert "stopped by --patience" in gpfit(*arguments(None, script, "--patience", "3")).stderr
    assert results(tmp_path) == ["5", "6", "4", "4", "failed", "7"]


def test_patience_runs_out_without_any_result(gpfit, tmp_path):
    gpfit(*arguments(None, "echo nan", "--patience", "3"), status=1)
    assert results(tmp_path) == ["failed"] * 3


def test_time_starts_no_more_trials_and_keeps_the_one_that_is_running(gpfit, tmp_path):
    script = "sleep 1; echo 4"
    result = gpfit(*arguments(5, script, "--time", "1", "--json"))
    assert json.loads(result.stdout)["stopped"] == "time"
    assert results(tmp_path) == ["4"]


@pytest.mark.parametrize(("options", "named"), [((), "--trials"), (("--time", "0"), "--time")])
def test_a_run_needs_a_usable_stopping_rule(gpfit, options, named):
    assert named in gpfit(*arguments(None, "echo 1", *options), status=2).stderr


@pytest.mark.parametrize(("script", "reason"), [("exit 3", "status was 3"), ("echo Usage", "Usage")])
def test_a_command_that_fails_from_the_start_stops_the_run(gpfit, tmp_path, script, reason):
    errors = gpfit(*arguments(50, "echo no module named torch >&2; " + script, "--quiet"), status=1).stderr
    assert "no module named torch" in errors and "first 5 trials" in errors and reason in errors
    assert results(tmp_path) == ["failed"] * 5


@pytest.mark.parametrize(
    ("script", "options"),
    [
        (in_turn(1), ()),
        (in_turn(*["nan"] * 7, 1), ()),
        (in_turn(*["oops"] * 7, 1), ("--early-failures", "8")),
    ],
)
def test_failures_of_a_command_that_works_do_not_stop_the_run(gpfit, tmp_path, script, options):
    gpfit(*arguments(8, script, *options))
    assert results(tmp_path).count("failed") == 7


def test_the_trial_number_goes_on_from_the_log_and_is_no_setting(gpfit, tmp_path):
    (tmp_path / "log.csv").write_text("x,y\n1,5\n2,NA\n")
    gpfit(*arguments(3, 'echo "$@" {trial} >> seen; echo 1', passed=("{trial}", "--out=run{trial}/m.pt")))
    assert (tmp_path / "seen").read_text().splitlines() == [
        f"{n} --out=run{n}/m.pt --x={logged(tmp_path)[n - 1]['x']} {{trial}}" for n in (3, 4)
    ]


def test_a_trial_that_overtakes_others_keeps_its_number(gpfit, tmp_path):
    last_first = (
        'for i in $(seq 3000); do [ $1 = 3 ] || grep -q ",$(($1 + 1))$" log.csv && break; sleep 0.01; done; '
        "echo $1"
    )
    gpfit(*arguments(3, last_first, "--jobs", "3", passed=("{trial}", "{x}")))
    assert results(tmp_path) == ["1", "2", "3"]


def answering(gpfit, *lines, options=()):
    (gpfit.folder / "answers").write_text("\n".join(lines) + "\n")
    script = "head -n 1 answers; sed -i 1d answers"
    return gpfit(*arguments(None, script, "--until", "0", *options))


def test_further_keys_become_columns(gpfit, tmp_path):
    first = {"y": 2, "x": 99, "seconds": 1.25, "seed": 2**63 + 1, "loss": float("nan"), "ok": True}
    second = {"note": '=SUM(A1), "b"\nc', "y": 0, "seconds": float("inf"), "curve": [1, 0.5], "ok": None}
    answering(gpfit, json.dumps(first), json.dumps(second))
    rows = logged(tmp_path)
    assert all(float(row.pop("x")) <= 10 for row in rows)
    assert [list(row.items()) for row in rows] == [
        list(zip(["y", "seconds", "seed", "loss", "ok", "note", "curve"], cells, strict=True))
        for cells in (
            ["2", "1.25", str(2**63 + 1), "NaN", "true", "", ""],
            ["0", "Infinity", "", "", "", '\'=SUM(A1), "b" c', "[1, 0.5]"],
        )
    ]
    assert gpfit.json("suggest", "line.yaml")["trials"]["done"] == 2


def test_a_new_column_leaves_the_rest_of_the_log_as_it_was(gpfit, tmp_path):
    (tmp_path / "log.csv").write_bytes(b'\xef\xbb\xbfx;who;y\r\n1,50;"Ann";5,0\r\n2,5;"B\r\nC";4')
    answering(gpfit, '{"y": 0, "seconds": 1.5}')
    text = (tmp_path / "log.csv").read_bytes()
    assert text.startswith(b'\xef\xbb\xbfx;who;y;seconds\r\n1,50;"Ann";5,0;\r\n2,5;"B\r\nC";4;\r\n')
    assert text.endswith(b";;0;1,5\r\n")


@pytest.mark.parametrize(
    "log",
    [
        b"x y\n1 5\n2 4\n",
        b"   x     y\n   1   5.0\n   2   4.0\n",
        b"# x y\n1 5\n2 4\n",
        b'"x" "y"\n"1" 1 5\n"2" 2 4\n',
        gzip.compress(b"x,y\n1,5\n2,4\n"),
        "x\ty\r\n1\t5\r\n2\t4\r\n".encode("utf-16"),
    ],
    ids=["spaces", "aligned", "numpy", "r", "gzip", "utf-16"],
)
def test_a_log_of_any_form_takes_new_columns(gpfit, tmp_path, log):
    (tmp_path / "log.csv").write_bytes(log)
    answering(gpfit, '{"y": 3, "run time": 1.5}', '{"y": 0, "run time": 2.5, "note": "a b"}')
    found = gpfit.json("suggest", "line.yaml")
    assert (found["trials"]["done"], found["best"]["trial"], found["best"]["value"]) == (4, 4, 0)


def test_no_key_can_make_the_log_unreadable(gpfit, tmp_path):
    options = [
        "--set",
        "features.root={sqrt: x}",
        "--set",
        "kernel.rbf=root",
        "--set",
        "data.noise_variance=v",
    ]
    odd = [
        {"root": 3, "": 1, " x ": 4},
        {"v": -1},
        {"v": "high"},
        {"v": 0.5, "a\nb": "\0", "#": "=1", "=k": 1},
    ]
    answering(gpfit, *(json.dumps(keys | {"y": 1}) for keys in odd), '{"y": 0, "=k": 2}', options=options)
    assert results(tmp_path) == ["1", "failed", "failed", "1", "0"]
    assert list(logged(tmp_path)[0]) == ["x", "y", "v", "a b", "#", "'=k"]
    assert gpfit.json("suggest", "line.yaml", *options)["trials"]["done"] == 3


def test_a_trial_without_a_result_keeps_its_other_keys(gpfit, tmp_path):
    lines = ['{"y": NaN, "cost": 9, "why": "diverged"}', '{"y": 0, "cost": 1}']
    answering(gpfit, *lines, options=["--set", "constraints.cost.max=4"])
    assert list(logged(tmp_path)[0].values())[1:] == ["failed", "9", "diverged"]


@pytest.mark.parametrize("answer", ["3.0123456789", '{\\"y\\": 3.0123456789, \\"key$1\\": 1}'])
def test_a_file_size_limit_tears_no_row(gpfit, tmp_path, answer):
    (tmp_path / "log.csv").write_text("x,y\n" + "5,NA\n" * 60)
    result = subprocess.run(
        [gpfit.path, *arguments(20, f'echo "{answer}"')],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512)),
    )
    assert result.returncode == 1
    assert "File too large" in result.stderr and "not recorded: x=" in result.stderr
    assert " y=3.0123456789\n" in result.stderr
    assert set(results(tmp_path)) == {"NA", "3.0123456789"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["line.yaml", "log.csv"]


@pytest.mark.parametrize(("size", "is_suspect"), [(512, True), (511, False)])
def test_a_log_that_ends_within_a_row_at_a_block_is_suspect(gpfit, tmp_path, size, is_suspect):
    (tmp_path / "log.csv").write_text(("x,y\n" + "1,NA\n" * 100 + "2,0.").ljust(size, "3"))
    assert ("cut short" in gpfit("suggest", "line.yaml").stderr) == is_suspect


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_stopping_the_run_ends_all_that_a_wrapper_started(gpfit, tmp_path, ending):
    wrapper = (
        "sleep 300 & echo $! >> started; setsid sleep 300 & echo $! >> started; "
        "(sleep 300 & echo $! >> started); mv started children; wait"
    )
    with subprocess.Popen([gpfit.path, *arguments(1, wrapper)], cwd=tmp_path) as process:
        wait_for(tmp_path / "children")
        children = [int(word) for word in (tmp_path / "children").read_text().split()]
        assert sum(map(is_running, children)) == 3
        process.send_signal(ending)
    deadline = time.monotonic() + 60
    while (left := list(filter(is_running, children))) and time.monotonic() < deadline:
        time.sleep(0.01)
    for child in left:
        os.kill(child, signal.SIGKILL)
    assert not left
    assert logged(tmp_path) == []
