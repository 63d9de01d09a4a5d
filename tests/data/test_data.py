"""Raw tables through the command: untidy files, prepared columns, and predictions from them."""

import csv
import io
import json
import math
import re

import numpy as np
import pytest
import yaml

CLEAN = """\
day,dose,qualité,y
2024-01-13,0.5,-O2,1.5
2024-02-02,1.25,é,2.25
2024-03-21,2,-O2,
2024-04-05,3.5,é,4.75
2024-05-30,4,-O2,3.5
"""


def with_index(text):
    return "".join(f"{i - 1 if i else ''},{line}" for i, line in enumerate(text.splitlines(True)))


UNTIDY = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "quotes and padding": re.sub(r"[^,\n]+", r' "\g<0>" ', CLEAN),
    "title and blank rows": "Doses, spring 2024\n\n" + CLEAN.replace("\n", "\n\n"),
    "names in capitals": CLEAN.replace("day,dose,qualité,y", "Day,DOSE,QUALITÉ,Y"),
    "one decomposed accent": CLEAN.replace(",é,", ",e\u0301,", 1),
    "index column": with_index(CLEAN),
    "NA": CLEAN.replace(",\n", ",NA\n"),
    "day first": re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3/\2/\1", CLEAN),
}


@pytest.fixture
def config(tmp_path):
    def write(rows=CLEAN, data=None, **sections):
        (tmp_path / "rows.csv").write_bytes(rows if isinstance(rows, bytes) else rows.encode())
        document = {"data": {"file": "rows.csv", "target": "y"} | (data or {})} | sections
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(document, sort_keys=False))
        return "config.yaml"

    return write


def likelihood(gpfit, path):
    return gpfit.json("eval", path)["log_marginal_likelihood"]


def records(text, separator=","):
    return list(csv.DictReader(io.StringIO(text), delimiter=separator))


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_file_gives_the_clean_result(gpfit, config, form):
    assert likelihood(gpfit, config(UNTIDY[form])) == likelihood(gpfit, config())


@pytest.mark.parametrize(
    ("rows", "place", "key", "value"),
    [
        (CLEAN.encode("cp1252"), "rows.csv:1:3", "encoding", "windows-1252"),
        ("x,y\n03/04/2020,1\n05/04/2020,2\n", "rows.csv:2:1", "date_order", "dmy"),
        ('x,y\n7,1\n"1,234",2\n', "rows.csv:3:1", "decimal", "point"),
        ("In,Out\nx,y\n1,1\n2,3\n", "rows.csv:2:2", "header_row", 2),
        ("x,y\n1,1\nauto,2\n3,4\n", "rows.csv:3:1", "labels", ["x"]),
    ],
)
def test_a_refusal_names_the_cell_and_the_key_that_settles_it(gpfit, config, rows, place, key, value):
    message = gpfit("eval", config(rows), status=2).stderr
    assert place in message
    assert f"data.{key}" in message
    assert math.isfinite(likelihood(gpfit, config(rows, {key: value})))


@pytest.mark.parametrize("slip", ["Adam", "adam.", "\uff41dam"])
def test_labels_that_look_alike_get_a_note(gpfit, config, slip):
    notes = gpfit("eval", config(f"solver,y\nadam,1\nsgd,2\n{slip},3\n")).stderr
    assert f"both 'adam' and '{slip}'" in notes


def test_amounts_and_an_equals_that_never_holds_get_a_note(gpfit, config):
    rows = "dose,solver,y\n" + "".join(f"{i} mg,adam,{i % 3}\n" for i in range(9))
    notes = gpfit("eval", config(rows, features={"is_adam": {"equals": ["solver", "adma"]}})).stderr
    assert "'dose' is read as labels, because of cells such as '0 mg'" in notes
    assert "no row has 'adma' in 'solver'" in notes


def test_features_have_a_limit(gpfit, config):
    message = gpfit("eval", config(features={"wide": {"sum": ["dose"] * 20000}}), status=2).stderr
    assert "20001 operations and operands; the limit is 20000" in message


def test_a_header_alone_is_named_as_the_cause(gpfit, config):
    assert "rows.csv: there are no rows" in gpfit("eval", config("x,y\n"), status=2).stderr


def test_known_variances_and_a_log_target_match_the_formulas(gpfit, config):
    x, y, variance = np.array([1.0, 10, 30, 100]), np.array([2.0, 5, 3, 9]), np.array([0.1, 0, 0.4, 2])
    rows = "x,v,y\n" + "".join(f"{a},{v},{b}\n" for a, v, b in zip(x, variance, y, strict=True))
    path = config(
        rows,
        {"log": ["x"], "transform": "log", "noise_variance": "v"},
        kernel={"rbf": None, "lengthscale": 0.4, "scale": 1},
        noise=0.05,
        mean=0,
        fit={"max_iterations": 0},
    )
    u, spread = np.log(x) / np.log(100), np.log(y).std(ddof=1)
    z = (np.log(y) - np.log(y).mean()) / spread
    kernel = np.exp(-0.5 * ((u[:, None] - u) / 0.4) ** 2)
    matrix = kernel + np.diag(0.05 + variance / (y * spread) ** 2)
    alpha = np.linalg.solve(matrix, z)
    expected = -0.5 * (z @ alpha + np.linalg.slogdet(2 * np.pi * matrix)[1])
    assert likelihood(gpfit, path) == pytest.approx(expected, rel=1e-12)

    gpfit("fit", path, "-o", "model.json")
    (row,) = records(gpfit("predict", "model.json", "-", stdin="X\n10\n").stdout)
    mean = np.log(y).mean() + spread * kernel[1] @ alpha
    log_variance = spread**2 * (1.05 - kernel[1] @ np.linalg.solve(matrix, kernel[1]))
    assert float(row["y_mean"]) == pytest.approx(math.exp(mean + log_variance / 2), rel=1e-9)


def test_predict_echoes_cells_and_keeps_the_style(gpfit, config):
    gpfit("fit", config(), "-o", "model.json")
    plain = gpfit("predict", "model.json", "-", stdin="dose,qualité,day\n1.50,-O2,2024-03\n")
    given = "note;Day;qualité;dose\n=1+1;2024-03;-O2;1,50\nx;2024-03;new;1,50\n"
    styled = gpfit("predict", "model.json", "-", stdin=given)
    first = records(styled.stdout, ";")[0]
    assert [first[name] for name in ("note", "Day", "qualité", "dose")] == [
        "'=1+1",
        "2024-03",
        "'-O2",
        "1,50",
    ]
    assert float(first["y_mean"].replace(",", ".")) == pytest.approx(
        float(records(plain.stdout)[0]["y_mean"])
    )
    assert "'new'" in styled.stderr

    written = "".join(",".join(line.split(",")[:3]) + "\n" for line in plain.stdout.splitlines())
    again = gpfit("predict", "model.json", "-", stdin=written)
    assert (again.stdout, again.stderr) == (plain.stdout, "")


def test_a_date_input_takes_a_year_but_no_serial_day(gpfit, config):
    gpfit("fit", config(data={"inputs": ["day"]}), "-o", "model.json")
    assert len(records(gpfit("predict", "model.json", "-", stdin="day\n2024.25\n").stdout)) == 1
    message = gpfit("predict", "model.json", "-", stdin="day\n45323\n", status=2).stderr
    assert "standard input:2:1: 'day' holds dates" in message


def test_a_model_keeps_no_column_that_it_does_not_read(gpfit, config, tmp_path):
    gpfit("fit", config("x,patient,y\n1,Okafor,2\n2,Lind,3\n", {"ignore": ["patient"]}), "-o", "model.json")
    assert "Okafor" not in (tmp_path / "model.json").read_text()


def test_the_raw_log_gives_the_reference_values(gpfit, shared_cases):
    expected = json.loads((shared_cases / "wide-raw.expected.json").read_text())
    result = gpfit.json("eval", shared_cases / "wide-raw.yaml")
    assert result["rows"] == 379
    for key in ("log_marginal_likelihood", "log_prior"):
        assert result[key] == pytest.approx(expected[key], rel=1e-8)
    assert result["parameters"].keys() == expected["parameters"].keys()
    for name, parameter in expected["parameters"].items():
        slack = 1e-8 if name == "mean" else 1e-8 / parameter["value"]
        difference = result["parameters"][name]["gradient"] - parameter["gradient"]
        assert abs(difference) <= 1e-5 * abs(parameter["gradient"]) + slack, name
