"""Several goals, known constraints, candidates and fixed settings in suggest, optimize and report."""

import csv
import html
import io
import json
import random
from pathlib import Path

import pytest

BLEND = """
data: {file: log.csv}
goal: {yield: maximize, cost: minimize, ph: {match: 7}}
space: {a: {range: [0, 1]}, b: {range: [0, 1]}, c: {range: [0, 1]}, heat: {choices: [20, 25, 40, 90]}}
features:
  total: {sum: [a, b, c]}
  price: {sum: [a, {product: [3, b]}]}
constraints: {total: {equals: 1}, price: {max: 1.5}, cost: {max: 40}}
"""
BLEND_LOG = """a,b,c,heat,yield,cost,ph
0.2,0.2,0.6,20,50,10,7.5
0.333,0.333,0.333,25,60,20,6.5
0.5,0.1,0.4,25,55,25,8
0.1,0.1,0.8,90,99,41,7
0.1,0.9,0,90,99,1,7
0.1,0.2,0.7,40,failed,5,7
0.3,0.2,0.5,40,70,,7
0.4,0.2,0.4,40,NA,3,7
"""
LISTED = "data: {file: log.csv, target: y, ignore: [name]}\ngoal: maximize\ncandidates: list.csv\n"
LIST = 'name,dose,salt,y\nA-1,0.10,NaCl,\n"B, 2",1e-3,KCl,\nC,0.123456789012,KCl,\nD,2,NaCl,\n'


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def write(tmp_path):
    def files(**texts):
        for name, text in texts.items():
            (tmp_path / name.replace("_", ".")).write_text(text)

    return files


def test_the_front_holds_the_feasible_trials_that_no_other_beats(gpfit, write, tmp_path):
    write(blend_yaml=BLEND, log_csv=BLEND_LOG)
    answer = json.loads(gpfit("suggest", "blend.yaml", "--json").stdout)
    assert answer["trials"] == {"done": 5, "failed": 1, "running": 1, "partial": 1, "forgotten": 0}
    assert answer["best"] is None
    assert [entry["trial"] for entry in answer["pareto"]] == [1, 2]
    assert answer["pareto"][0]["values"] == {"yield": 50, "cost": 10, "ph": 7.5}
    assert answer["pareto"][0]["settings"] == {"a": 0.2, "b": 0.2, "c": 0.6, "heat": "20"}
    assert "on the front: yield 60, cost 20, ph 6.5, in trial 2" in gpfit("suggest", "blend.yaml").stderr
    gpfit("suggest", "blend.yaml", "-n", 12, "--append", "--fix", "heat=40")
    for row in rows_of((tmp_path / "log.csv").read_text())[8:]:
        a, b, c = (float(row[name]) for name in "abc")
        assert abs(a + b + c - 1) <= 1e-9
        assert a + 3 * b <= 1.5 + 1e-9
        assert (row["heat"], row["yield"], row["cost"]) == ("40", "", "")


def test_the_report_draws_the_front_and_keeps_names_as_text(gpfit, write, tmp_path):
    write(blend_yaml=BLEND.replace("ph:", "<i>ph:"), log_csv=BLEND_LOG.replace("ph", "<i>ph"))
    gpfit("report", "blend.yaml", "-o", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "Pareto front" in page
    assert "maximize yield, minimize cost, bring <i>ph to 7" in html.unescape(page)
    assert "<i>ph" not in page


def test_optimize_takes_a_number_for_each_measured_goal(gpfit, write, tmp_path):
    write(blend_yaml=BLEND)
    script = (
        'awk -v a="$1" -v b="$2" "BEGIN { print (a > 0.7 ? \\"failed\\" : 90 * a), 30 * a + b, 6 + 4 * b }"'
    )
    command = ["--", "sh", "-c", script, "sh", "{a}", "{b}"]
    answer = json.loads(
        gpfit("optimize", "blend.yaml", "--trials", 14, "--json", "--fix", "heat=25", *command).stdout
    )
    rows = rows_of((tmp_path / "log.csv").read_text())
    assert list(rows[0]) == ["a", "b", "c", "heat", "yield", "cost", "ph"]
    assert {row["heat"] for row in rows} == {"25"}
    assert all(float(row["ph"]) == pytest.approx(6 + 4 * float(row["b"]), abs=1e-4) for row in rows)
    assert all((row["yield"] == "failed") == (float(row["a"]) > 0.7) for row in rows)
    assert len(answer["pareto"]) >= 5
    assert "on the front: yield" in gpfit("optimize", "blend.yaml", "--trials", 14, *command).stdout
    assert "--until cannot" in gpfit("optimize", "blend.yaml", "--until", 3, *command, status=2).stderr


def test_until_counts_the_distance_from_a_value_to_match(gpfit, write):
    write(ph_yaml="data: {file: log.csv}\ngoal: {ph: {match: 7}}\nspace: {x: {range: [0, 10]}}\n")
    arguments = ["--until", 7.01, "--trials", 20, "--json", "--", "echo", "{x}"]
    answer = json.loads(gpfit("optimize", "ph.yaml", *arguments).stdout)
    assert answer["stopped"] == "until"
    assert answer["best"]["value"] == pytest.approx(7, abs=0.01)


def test_candidates_come_as_written_and_each_once(gpfit, write):
    write(list_yaml=LISTED, list_csv=LIST, log_csv="dose,salt,y\n2.0,NaCl,1\n5,LiCl,3\n")
    answer = json.loads(gpfit("suggest", "list.yaml", "--fix", "salt=NaCl", "-n", 2, "--json").stdout)
    assert answer["suggestions"] == [{"dose": 0.1, "salt": "NaCl"}]
    assert answer["candidates"] == [{"name": "A-1", "dose": "0.10", "salt": "NaCl"}]
    printed = gpfit("suggest", "list.yaml", "-n", 5, "--append").stdout.splitlines()
    assert sorted(printed) == ['"B, 2",1e-3,KCl', "A-1,0.10,NaCl", "C,0.123456789012,KCl", "name,dose,salt"]
    assert "exhausted" in gpfit("suggest", "list.yaml", status=1).stderr


def test_a_space_narrows_the_candidates(gpfit, write):
    space = "space: {dose: {range: [0.05, 1]}, salt: {choices: [KCl]}}\n"
    write(list_yaml=LISTED + space, list_csv=LIST, log_csv="dose,salt,y\n")
    result = gpfit("suggest", "list.yaml", "-n", 3)
    assert [row["name"] for row in rows_of(result.stdout)] == ["C"]
    assert "left out 3 of 4 candidates" in result.stderr
    write(list_csv=LIST.replace("1e-3", ""))
    assert (
        "list.csv:3:2: this candidate has no value for 'dose'"
        in gpfit("suggest", "list.yaml", status=2).stderr
    )


@pytest.mark.parametrize(
    ("fixed", "message"),
    [
        ("heat", "NAME=VALUE"),
        ("z=1", "a, b, c, heat"),
        ("a=x", "must be a number"),
        ("heat=30", "one of its choices"),
    ],
)
def test_a_bad_fix_is_refused(gpfit, write, fixed, message):
    write(blend_yaml=BLEND, log_csv=BLEND_LOG)
    assert message in gpfit("suggest", "blend.yaml", "--fix", fixed, status=2).stderr


def test_a_fixed_label_picks_its_campaign_for_the_best(gpfit, write):
    space = "space: {task: {choices: [old, new]}, x: {range: [0, 1]}}"
    config = "data: {file: log.csv, target: y}\ngoal: minimize\n" + space
    write(tasks_yaml=config, log_csv="task,x,y\nold,0.5,1\nnew,0.2,8\n")
    assert (
        json.loads(gpfit("suggest", "tasks.yaml", "--json", "--fix", "task=new").stdout)["best"]["trial"] == 2
    )


@pytest.mark.parametrize("command", [["suggest"], ["fit", "-o", "model.json"]])
def test_ended_rows_of_an_optuna_export_are_pointed_out(gpfit, write, command):
    config = "data: {file: log.csv, target: value}\ngoal: minimize\nspace: {params_x: {range: [0, 1]}}\n"
    log = "value,params_x,state\n1,0.1,COMPLETE\n2,0.5,COMPLETE\n,0.2,PRUNED\n,0.3,FAIL\n,0.4,RUNNING\n"
    write(study_yaml=config, log_csv=log)
    noted = gpfit(*command, "study.yaml").stderr
    assert "log.csv:4: 2 rows have the state PRUNED or FAIL" in noted
    assert "data.empty_target: failed" in noted
    assert "PRUNED" not in gpfit(*command, "study.yaml", "--set", "data.empty_target=failed").stderr


def test_a_long_log_is_fitted_on_a_sample_and_still_points_to_the_optimum(gpfit, write):
    draw = random.Random(0)
    points = [(draw.random(), draw.random()) for _ in range(500)]
    log = "a,b,y\n" + "".join(f"{a},{b},{(a - 0.3) ** 2 + (b - 0.6) ** 2}\n" for a, b in points)
    config = (
        "data: {file: log.csv, target: y}\ngoal: minimize\nspace: {a: {range: [0, 1]}, b: {range: [0, 1]}}\n"
    )
    write(long_yaml=config, log_csv=log)
    point = json.loads(gpfit("suggest", "long.yaml", "--json").stdout)["suggestions"][0]
    assert point == pytest.approx({"a": 0.3, "b": 0.6}, abs=0.005)


def test_a_model_of_version_1_keeps_its_numeric_choices_as_labels(gpfit, write):
    write(query_csv="n,x\n2,0.8\n")
    stored = Path(__file__).parent / "fixtures" / "numeric-choices-model-v1.json"
    (row,) = rows_of(gpfit("predict", stored, "query.csv").stdout)
    assert (float(row["y_mean"]), float(row["y_sd"])) == pytest.approx(
        (4.173589151624641, 0.30204074965332295)
    )


def test_a_best_trial_without_the_fixed_number_is_noted(gpfit, write):
    space = "space: {site: {choices: [1, 2]}, x: {range: [0, 1]}}"
    config = "data: {file: log.csv, target: y}\ngoal: minimize\n" + space
    write(sites_yaml=config, log_csv="site,x,y\n1,0.5,1\n2,0.2,8\n")
    assert "counts as best" not in gpfit("suggest", "sites.yaml", "--fix", "x=0.5").stderr
    noted = "trial 1 counts as best though it did not have x=0.2"
    assert noted in gpfit("suggest", "sites.yaml", "--fix", "x=0.2").stderr
    assert noted in gpfit("optimize", "sites.yaml", "--fix", "x=0.2", "--trials", 2, "--", "false").stderr
    result = gpfit("suggest", "sites.yaml", "--fix", "site=2")
    assert "in trial 2" in result.stderr and "counts as best" not in result.stderr


def test_candidates_between_steps_are_left_out(gpfit, write):
    space = "space: {n: {range: [1, 9], integer: true}, dose: {range: [0.1, 1], step: 0.2}}\n"
    listed = "name,n,dose\nA,2.5,0.3\nB,2,0.4\nC,3,0.7\n"
    write(list_yaml=LISTED + space, list_csv=listed, log_csv="n,dose,y\n")
    assert [row["name"] for row in rows_of(gpfit("suggest", "list.yaml", "-n", 3).stdout)] == ["C"]


def test_a_listed_column_with_gaps_is_measured_where_it_has_them(gpfit, write):
    config = LISTED + "constraints: {price: {max: 10}}\n"
    write(list_yaml=config, list_csv="name,x,price\nA,1,50\nB,2,5\nC,3,\n", log_csv="x,y,price\n")
    assert {row["name"] for row in rows_of(gpfit("suggest", "list.yaml", "-n", 3).stdout)} == {"B", "C"}


@pytest.mark.parametrize("header", ["", "y,name,salt,dose\n"])
def test_a_candidates_name_goes_into_the_log(gpfit, write, tmp_path, header):
    write(list_yaml=LISTED, list_csv=LIST, log_csv=header)
    gpfit("optimize", "list.yaml", "--trials", 2, "--", "echo", "{dose}")
    gpfit("suggest", "list.yaml", "-n", 2, "--append")
    logged = {row["name"]: float(row["dose"]) for row in rows_of((tmp_path / "log.csv").read_text())}
    assert logged == {row["name"]: float(row["dose"]) for row in rows_of(LIST)}


def test_listed_results_stay_out_of_the_log(gpfit, write, tmp_path):
    config = LISTED + "space: {x: {range: [0, 1]}}\nfeatures: {twice: {sum: [h, h]}}\n"
    config += "constraints: {twice: {max: 9}}\n"
    write(list_yaml=config, list_csv="name,x,y,h\nA,1,2,3\n", log_csv="name,x,y,h\n")
    gpfit("suggest", "list.yaml", "--append")
    assert (tmp_path / "log.csv").read_text() == "name,x,y,h\nA,1,,\n"


def test_optimize_reads_the_candidates_once(gpfit, write):
    write(list_yaml=LISTED, list_csv=LIST)
    result = gpfit(
        "optimize", "list.yaml", "--json", "--trials", 3, "--", "sh", "-c", "rm -f list.csv; echo 1"
    )
    assert json.loads(result.stdout)["trials"]["done"] == 3
