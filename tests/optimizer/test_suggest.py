"""gpfit suggest."""

import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"
LINE = "data: {file: log.csv, target: y}\ngoal: minimize\nspace: {x: {range: [0, 10]}}\n"


def rows_of(text, **options):
    return list(csv.DictReader(io.StringIO(text), **options))


@pytest.fixture
def bake(tmp_path):
    for name in ("bake.yaml", "bake.csv"):
        shutil.copy(FIXTURES / name, tmp_path)
    return tmp_path / "bake.csv"


@pytest.fixture
def line(tmp_path):
    (tmp_path / "line.yaml").write_text(LINE)
    (tmp_path / "log.csv").write_text("x,y\n")
    return tmp_path / "log.csv"


def test_a_laboratory_log_gives_valid_trials_and_stays_as_it_is(gpfit, bake):
    before = bake.read_bytes()
    result = gpfit("suggest", "bake.yaml", "-n", 4)
    rows = rows_of(result.stdout)
    assert list(rows[0]) == ["flour", "oven", "yeast", "sour"]
    assert len({tuple(row.values()) for row in rows}) == 4
    for row in rows:
        assert row["flour"] in ("wheat", "rye", "spelt; whole")
        assert int(row["oven"]) in range(180, 261, 5)
        assert 0.2 <= float(row["yeast"]) <= 5
        assert (row["sour"] != "") == (row["flour"] == "rye")
    assert "9 done, 1 failed, 1 running, 1 forgotten" in result.stderr
    assert "'barley' is not among the choices" in result.stderr
    assert bake.read_bytes() == before
    assert gpfit("suggest", "bake.yaml", "-n", 4).stdout == result.stdout
    assert gpfit("suggest", "bake.yaml", "-n", 4, "--seed", 1).stdout != result.stdout


def test_the_best_trial_meets_the_constraints(gpfit, bake):
    best = gpfit.json("suggest", "bake.yaml")["best"]
    settings = {"flour": "wheat", "oven": 225, "yeast": 2.2, "sour": None}
    assert best == {"trial": 4, "value": 5.3, "settings": settings, "constraints": {"hours": 3.5}}


def test_append_keeps_the_logs_style_and_marks_trials_running(gpfit, bake):
    before = bake.read_bytes()
    first = rows_of(gpfit("suggest", "bake.yaml", "-n", 2, "--append").stdout)
    after = bake.read_bytes()
    assert after.startswith(before) and after[len(before) :].count(b"\r\n") == 2
    for printed, logged in zip(first, rows_of(after.decode(), delimiter=";")[-2:], strict=True):
        assert logged["Yeast"] == printed["yeast"].replace(".", ",")
        assert (logged["Flour"], logged["Rise"]) == (printed["flour"], "")
    second = gpfit("suggest", "bake.yaml")
    assert "3 running" in second.stderr
    assert rows_of(second.stdout)[0] not in first


def test_workers_that_append_at_once_get_different_trials(gpfit, line):
    command = [gpfit.path, "suggest", "line.yaml", "--append", "--quiet"]
    workers = [subprocess.Popen(command, cwd=gpfit.folder, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [worker.wait() for worker in workers] == [0] * 4
    assert len({row["x"] for row in rows_of(line.read_text())}) == 4


def test_a_loop_by_hand_finds_the_minimum(gpfit, line):
    for _ in range(12):
        x = gpfit.json("suggest", "line.yaml")["suggestions"][0]["x"]
        line.write_text(line.read_text() + f"{x},{(x - 7) ** 2}\n")
    assert gpfit.json("suggest", "line.yaml")["best"]["settings"]["x"] == pytest.approx(7, abs=0.05)


def test_an_exhausted_space_says_so(gpfit, line):
    line.write_text("x,y\n1,3\n2.0,failed\n3,\n4,NA\n")
    arguments = ("suggest", "line.yaml", "--set", "space.x={range: [1, 5], integer: true}", "--append")
    result = gpfit(*arguments, "-n", 3)
    assert sorted(row["x"] for row in rows_of(result.stdout)) == ["4", "5"]
    assert "exhausted" in result.stderr
    assert "exhausted" in gpfit(*arguments, status=1).stderr


def test_only_append_starts_a_missing_log(gpfit, line):
    line.unlink()
    assert "log.csv: cannot open" in gpfit("suggest", "line.yaml", status=2).stderr
    x = rows_of(gpfit("suggest", "line.yaml", "--append").stdout)[0]["x"]
    assert line.read_text() == f"x,y\n{x},\n"


def test_a_known_variance_discounts_a_result(gpfit, line):
    rows = [f"{x},{(x - 7) ** 2},0" for x in (0, 2, 4, 5.5, 8, 10)]
    line.write_text("\n".join(["x,y,var", *rows, "1,-20,1e6", ""]))
    suggested = gpfit.json("suggest", "line.yaml", "--set", "data.noise_variance=var")["suggestions"]
    assert suggested[0]["x"] == pytest.approx(7, abs=0.7)


@pytest.mark.parametrize(
    ("log", "edit", "message"),
    [
        ("x,y\n1,2\noops,3\n", "fit.seed=0", "log.csv:3:1"),
        ("x,y\n1,2\n2,oops\n", "fit.seed=0", "log.csv:3:2"),
        ("x,y\n1,2\n,3\n", "fit.seed=0", "log.csv:3: 'x' has no value"),
        ("z,y\n", "fit.seed=0", "needs a column"),
        ("x,y\n", "constraints.cost.max=1", "no column 'cost'"),
        ("x,y\n", "goal=null", "goal"),
        ("x,y\n", "optimizer.aquisition=ucb", "acquisition"),
        ("x,y,day\n", "kernel={rbf: [x, day]}", "only the settings"),
    ],
)
def test_bad_input_is_named(gpfit, line, log, edit, message):
    line.write_text(log)
    assert message in gpfit("suggest", "line.yaml", "--set", edit, "--append", status=2).stderr
    assert line.read_text() == log


def test_the_example_config_runs(gpfit, root):
    assert (
        len(
            rows_of(
                gpfit("suggest", root / "configs" / "tuning.yaml", "--set", "fit.max_iterations=3").stdout
            )
        )
        == 1
    )


def test_capped_losses_and_timeouts_do_not_flatten_the_model(gpfit, shared_cases, tmp_path):
    """Two in five of these losses are capped, and the good ones need a low peak rate."""
    log = shared_cases / "mnist-trials.csv"
    rows = rows_of(log.read_text())
    space = {"optimizer": {"choices": ["adam", "sgd"]}}
    for name in list(rows[0])[3:-3]:
        values = [float(row[name]) for row in rows if row[name]]
        space[name] = {"range": [min(values), max(values)], "log": True}
        if len(values) < len(rows):
            space[name]["when"] = {"optimizer": next(row["optimizer"] for row in rows if row[name])}
    data = {"file": str(log), "target": "loss", "empty_target": "failed"}
    (tmp_path / "mnist.yaml").write_text(json.dumps({"data": data, "goal": "minimize", "space": space}))
    report = gpfit.json("suggest", "mnist.yaml", "-n", 4)
    assert (report["trials"]["done"], report["trials"]["failed"]) == (379, 133)
    good = [float(row["1cycle_max_lr"]) for row in rows if float(row["loss"] or "inf") < 0.1]
    for trial in report["suggestions"]:
        assert trial["1cycle_max_lr"] <= max(good)
    # Some good trials have 2 to 4 epochs, so one suggestion may. Timeouts must not send the rest there.
    assert sorted(trial["epochs"] for trial in report["suggestions"])[1] >= 7
