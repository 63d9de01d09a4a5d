"""What every command shares: usage, edits to the config, output, progress and Ctrl-C."""

import json
import os
import pty
import re
import signal
import subprocess
import time

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Commands:"),
        (["fitt"], "'fitt' is not a command"),
        (["--json", "fit"], "the command comes before its options"),
        (["fit"], "expected CONFIG"),
        (["fit", "series.yaml", "extra"], "unexpected argument 'extra'"),
        (["fit", "series.yaml", "--frobnicate"], "--frobnicate"),
        (["fit", "series.yaml", "--threads", "-1"], "--threads takes a whole number"),
        (["fit", "series.yaml", "--threads", "99999999999"], "too large"),
        (["fit", "series.yaml", "--backend", "cp"], "auto|cpu|cuda"),
        (["fit", "series.yaml", "--set", "noise"], "KEY=VALUE"),
        (["fit", "series.csv"], "--target COLUMN"),
        (["fit", "absent.yaml"], "absent.yaml"),
        (["predict", "series.csv", "model.json"], "the saved model comes first"),
        (["bench", "series.yaml", "--models", "0"], "1 or more"),
    ],
)
def test_bad_usage_names_its_cause(gpfit, series, arguments, message):
    result = gpfit(*arguments, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_other_files_are_not_taken_for_configs(gpfit, model, root):
    assert "is a saved model" in gpfit("fit", model, status=2).stderr
    assert "is a sweep file" in gpfit("report", root / "configs/sweep.yaml", "-o", "-", status=2).stderr


def test_columns_line_up_in_any_script(gpfit, series):
    names = ["--set", "kernel.sum.0.name=傾向", "--set", "kernel.sum.1.name=cycle\u0301"]
    lines = gpfit("eval", series, *names).stdout.replace("傾向", "1234").replace("\u0301", "").splitlines()
    assert len({line.index(" 0.5 ") for line in lines if ".scale" in line}) == 1


def test_set_and_data_edit_the_config(gpfit, series, tmp_path):
    lines = (tmp_path / "series.csv").read_text().splitlines()
    (tmp_path / "short.csv").write_text("\n".join(lines[:11]))
    result = gpfit.json(
        "eval", series, "--data", "short.csv", "--set", "noise=0.25", "--set", "mean={value: 2}"
    )
    assert result["rows"] == 10
    assert result["parameters"]["noise"]["value"] == 0.25
    assert result["parameters"]["mean"]["value"] == 2


def test_a_table_stands_for_a_config(gpfit, tmp_path):
    rows = [f"{i},{i % 3},{i * 7 % 5},{i * i}" for i in range(8)]
    (tmp_path / "runs.txt").write_text("\n".join(['a,"b, c",[d],y: z', *rows]))

    def inputs(*options):
        return gpfit.json("explain", "runs.txt", "--target", "y: z", *options)["inputs"]

    assert inputs() == ["a", "b, c", "[d]"]
    assert inputs("--inputs", "a , [d]") == inputs("--inputs", "a", "--inputs", "[d]") == ["a", "[d]"]
    assert inputs("--ignore", r"b\, c,a") == ["[d]"]


def test_seed_is_the_fit_seed(gpfit, series):
    def evaluations(*options):
        return gpfit.json("fit", series, "--set", "fit.starts=4", *options)["evaluations"]

    assert evaluations("--seed", "5") == evaluations("--set", "fit.seed=5") != evaluations()


@pytest.mark.parametrize(
    "arguments", [["--help"], ["eval", "series.yaml"], ["eval", "series.yaml", "--json"]]
)
def test_a_full_standard_output_is_a_failure(gpfit, series, tmp_path, arguments):
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [gpfit.path, *arguments], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == 1
    assert "No space left" in result.stderr


@pytest.mark.parametrize(("closing", "status"), [("<&-", 0), (">&-", 1), ("2>&-", 0), ("<&- >&- 2>&-", 1)])
def test_a_closed_standard_stream_does_no_harm_to_a_log(gpfit, tmp_path, closing, status):
    (tmp_path / "a.yaml").write_text(
        "data: {file: log.csv, target: y}\ngoal: minimize\nspace: {x: {range: [0, 1]}}"
    )
    command = [gpfit.path, "optimize", "a.yaml", "--trials", "2", "--", "sh", "-c", "cat && echo 7"]
    result = subprocess.run(["sh", "-c", f'"$@" {closing}', "sh", *command], cwd=tmp_path)
    assert result.returncode == status
    assert re.fullmatch(r"x,y\n([\d.]+,7\n){2}", (tmp_path / "log.csv").read_text())


def test_without_a_terminal_there_is_no_progress_line(gpfit, series):
    assert "\033" not in gpfit("fit", series).stderr
    assert gpfit("fit", series, "--quiet").stderr == ""


def test_a_long_job_reports_to_a_pipe_in_plain_lines(gpfit, series, tmp_path):
    os.mkfifo(tmp_path / "late.csv")
    command = [gpfit.path, "fit", series, "--data", "late.csv", "--json"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        with open(tmp_path / "late.csv", "w") as table:  # opens once gpfit has, so its clock is running
            time.sleep(5)
            table.write((tmp_path / "series.csv").read_text())
        assert re.match(r"gpfit: fit: [ -~]*\d:\d\d[ -~]*\n", process.stderr.read().decode())


def test_ctrl_c_on_a_terminal_saves_the_best_model_so_far(gpfit, root, tmp_path):
    screen, terminal = pty.openpty()
    endless = ["--set", "fit.starts=500", "--threads", "1", "--backend", "cpu"]
    with subprocess.Popen(
        [gpfit.path, "fit", root / "configs/small.yaml", *endless, "-o", "model.json", "--json"],
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm"},
        stdout=subprocess.PIPE,
        stderr=terminal,
    ) as process:
        os.close(terminal)
        shown = b""
        while b"best" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        result = json.load(process.stdout)
    os.close(screen)

    assert b"\rfit:" in shown
    assert process.returncode == 130
    assert result["interrupted"] and not result["converged"]
    assert "y_mean" in gpfit("predict", "model.json", root / "datasets/friedman-100.csv").stdout
