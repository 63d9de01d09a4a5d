import csv
import io
import math
import statistics
import subprocess

import pytest

ADDED = ["y_mean", "y_sd", "y_lower", "y_upper", "y_sd_latent"]


def predict(gpfit, model, table, *options):
    rows = csv.DictReader(io.StringIO(gpfit("predict", model, "-", *options, stdin=table).stdout))
    return [{name: float(cell) for name, cell in row.items()} for row in rows]


def test_given_columns_come_back_unchanged_without_the_training_file(gpfit, model, tmp_path):
    (tmp_path / "series.csv").unlink()
    text = gpfit("predict", model, "-", stdin='note,T\n"a, b",012.50\n,1e1\n').stdout
    header, first, second = csv.reader(io.StringIO(text))
    assert header == ["note", "T", *ADDED]
    assert (first[:2], second[:2]) == (["a, b", "012.50"], ["", "1e1"])
    assert float(second[2]) == pytest.approx(13, abs=0.1)


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_the_interval_holds_the_level(gpfit, series, level):
    model = "known.json"
    gpfit("fit", series, "--set", "fit.uncertainty=none", "-o", model)
    (row,) = predict(gpfit, model, "t\n31\n", *(["--level", level] if level != 0.95 else []))
    spread = statistics.NormalDist(row["y_mean"], row["y_sd"])
    assert spread.cdf(row["y_upper"]) - spread.cdf(row["y_lower"]) == pytest.approx(level)
    assert 0 < row["y_sd_latent"] < row["y_sd"]


def test_components_add_up(gpfit, model):
    rows = predict(gpfit, model, "t\n1.25\n3.75\n26.25\n", "--components")
    for row in rows:
        assert row["y_offset"] + row["y_trend_mean"] + row["y_cycle_mean"] == pytest.approx(row["y_mean"])
        assert row["y_trend_sd"] > 0 and row["y_cycle_sd"] > 0
    assert rows[0]["y_cycle_mean"] == pytest.approx(rows[2]["y_cycle_mean"])
    assert rows[0]["y_cycle_mean"] - rows[1]["y_cycle_mean"] == pytest.approx(2, abs=0.2)


def test_components_of_a_log_target_add_up_to_its_logarithm(gpfit, series):
    gpfit("fit", series, "--set", "data.transform=log", "-o", "log.json")
    (row,) = predict(gpfit, "log.json", "t\n7.5\n", "--components")
    total = row["log_y_offset"] + row["log_y_trend_mean"] + row["log_y_cycle_mean"]
    assert math.exp(total) == pytest.approx(math.sqrt(row["y_lower"] * row["y_upper"]))


def test_samples_are_joint_and_seeded(gpfit, model):
    table = "t\n60\n60.001\n"
    near, nearby = predict(gpfit, model, table, "--samples", 2000)
    draws = [[row[f"y_sample_{i + 1}"] for i in range(2000)] for row in (near, nearby)]
    assert statistics.mean(draws[0]) == pytest.approx(near["y_mean"], abs=0.1 * near["y_sd_latent"])
    assert statistics.stdev(draws[0]) == pytest.approx(near["y_sd_latent"], rel=0.07)
    assert statistics.correlation(*draws) > 0.999
    first, again, other = (predict(gpfit, model, table, "--samples", 1, "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_ahead_continues_dates_as_they_are_written(gpfit, tmp_path):
    rows = [f"2024-{month:02},{month * 2}" for month in range(1, 12)]
    (tmp_path / "sales.csv").write_text("\n".join(["month,y", *rows]))
    gpfit("fit", "sales.csv", "--target", "y", "-o", "sales.json")
    ahead = gpfit.json("predict", "sales.json", "--ahead", 3)["predictions"]
    assert [row["month"] for row in ahead] == ["2024-12", "2025-01", "2025-02"]
    assert ahead[0]["y_mean"] == pytest.approx(24, abs=1)
    later = gpfit.json("predict", "sales.json", "-", "--ahead", 1, stdin="month\n2030-01\n2030-04\n")
    assert later["predictions"][0]["month"] == "2030-07"


def test_a_table_is_read_by_the_conventions_of_the_training_table(gpfit, tmp_path):
    rows = [f"{day:02}/03/2024,{day}" for day in range(1, 11)]
    (tmp_path / "days.csv").write_text("\n".join(["day,y", *rows]))
    gpfit("fit", "days.csv", "--target", "y", "--set", "data.date_order=dmy", "-o", "days.json")

    def mean(cell, *options):
        return gpfit.json("predict", "days.json", "-", *options, stdin=f"day\n{cell}\n")["predictions"][0][
            "y_mean"
        ]

    assert (
        mean("05/03/2024") == mean("03/05/2024", "--set", "data.date_order=mdy") == pytest.approx(5, abs=0.1)
    )


def test_an_unseen_label_is_noted_once(gpfit, tmp_path):
    (tmp_path / "flags.csv").write_text("flag,y\n-O1,1\n-O2,2\n-O1,1.1\n-O2,2.1\n")
    gpfit("fit", "flags.csv", "--target", "y", "-o", "flags.json")
    result = gpfit("predict", "flags.json", "-", stdin="flag\n" + "-O3\n" * 20000)
    assert result.stderr.count("-O3") == 1
    assert len(result.stdout.splitlines()) == 20001


def test_rows_come_out_before_the_input_ends(gpfit, model, tmp_path):
    rows = subprocess.Popen(["seq", "-f", "%.0f", "1e9"], stdout=subprocess.PIPE)
    table = subprocess.Popen(["sed", "1s/.*/t/"], stdin=rows.stdout, stdout=subprocess.PIPE)
    command = [gpfit.path, "predict", model, "-"]
    with (
        rows,
        table,
        subprocess.Popen(command, cwd=tmp_path, stdin=table.stdout, stdout=subprocess.PIPE) as process,
    ):
        header, first = process.stdout.readline(), process.stdout.readline()
        assert rows.poll() is None
        process.kill()
    assert header.startswith(b"t,y_mean") and first.startswith(b"2,")


def test_a_table_without_rows_gives_a_header(gpfit, model):
    assert gpfit("predict", model, "-", stdin="t\n").stdout == ",".join(["t", *ADDED]) + "\n"
    assert gpfit.json("predict", model, "-", stdin="t\n") == {"predictions": []}


def test_a_failure_leaves_the_earlier_output_whole(gpfit, model, tmp_path):
    gpfit("predict", model, "series.csv", "-o", "out.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert before[tmp_path / "out.csv"].count(b"\n") == 31
    result = gpfit("predict", model, "-", "-o", "out.csv", stdin="t\n" + "1\n" * 9000 + "oops\n", status=2)
    assert "9002" in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--ahead N"),
        (["series.csv", "--level", "95"], "between 0 and 1"),
        (["series.csv", "--set", "noise=1"], "data.KEY=VALUE"),
        (["series.csv", "-o", "series.csv"], "would replace"),
        (["-"], "column"),
    ],
)
def test_bad_requests(gpfit, model, arguments, message):
    result = gpfit("predict", model, *arguments, stdin="u\n1\n", status=2)
    assert message in result.stderr and result.stdout == ""
