"""gpfit optimize. The commands are small shell scripts, which start much faster than Python."""

import csv
import json
import signal
import subprocess
import time

import pytest

CONFIG = "data: {file: log.csv, target: y}\ngoal: minimize\nspace: {x: {range: [0, 10]}}\n"
PARABOLA = 'echo training; awk -v x="$1" "BEGIN { print (x - 7) ^ 2 }"; echo'


@pytest.fixture(autouse=True)
def config(tmp_path):
    (tmp_path / "line.yaml").write_text(CONFIG)


def arguments(trials, script, *options, passed=("{x}",)):
    return [
        "optimize",
        "line.yaml",
        "--trials",
        str(trials),
        *options,
        "--",
        "sh",
        "-c",
        script,
        "sh",
        *passed,
    ]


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
