"""Tables as other programs write them, through the command."""

import gzip
import io
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

FRAME = pd.DataFrame({"dose": [0.5, 1.9948, 2.25, 3.5, 4.75], "y": [1.5, 2.25, -0.5, 4.75, 3.5]})


def saved_by_numpy(**options):
    stream = io.BytesIO()
    np.savetxt(stream, FRAME, **options)
    return stream.getvalue()


CSV = FRAME.to_csv(index=False).encode()
FORMS = {
    "numpy.txt": saved_by_numpy(header="dose y"),
    "numpy.csv": saved_by_numpy(header="dose,y", delimiter=","),
    "numpy-mixed.csv": saved_by_numpy(header="dose y", delimiter=","),
    "aligned.txt": FRAME.to_string(index=False).encode(),
    "indexed.txt": FRAME.to_string().encode(),
    "r.tsv": FRAME.to_csv(sep="\t", index_label=False, quoting=2).encode(),
    "r.txt": FRAME.to_csv(sep=" ", index_label=False).encode(),
    "packed.csv.gz": gzip.compress(CSV),
    "joined.csv.gz": gzip.compress(CSV[:20]) + gzip.compress(CSV[20:]),
    "excel.txt": FRAME.to_csv(sep="\t", index=False, lineterminator="\r\n").encode("utf-16"),
    "big-endian.txt": ("\ufeff" + CSV.decode()).encode("utf-16-be"),
}


def evaluate(gpfit, path, target="y"):
    (gpfit.folder / "config.yaml").write_text(json.dumps({"data": {"file": str(path), "target": target}}))
    result = gpfit.json("eval", "config.yaml")
    return pytest.approx(result["log_marginal_likelihood"], rel=1e-12), sorted(result["parameters"])


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_files_result_and_takes_more_trials(gpfit, name):
    (gpfit.folder / "clean.csv").write_bytes(CSV)
    (gpfit.folder / name).write_bytes(FORMS[name])
    likelihood, parameters = evaluate(gpfit, name)
    assert (likelihood.expected, parameters) == evaluate(gpfit, "clean.csv")

    log = {"data": {"file": name, "target": "y"}, "goal": "minimize", "space": {"dose": {"range": [0, 5]}}}
    (gpfit.folder / "log.yaml").write_text(json.dumps(log))
    before = gpfit.json("eval", "log.yaml")["log_marginal_likelihood"]
    gpfit("suggest", "log.yaml", "--append", "-n", 2)
    after = gpfit("eval", "log.yaml", "--json")
    assert json.loads(after.stdout)["log_marginal_likelihood"] == before
    assert re.search(r"2 .*running", after.stderr)
    assert (gpfit.folder / name).read_bytes()[:2] == FORMS[name][:2]


def test_files_that_other_programs_wrote(gpfit, shared_cases):
    files = shared_cases.parent / "faults" / "files"
    if not files.is_dir():
        pytest.skip("the sample files are not beside this checkout")
    frame = pd.read_csv(files / "packed.csv.gz")
    frame.to_csv(gpfit.folder / "all.csv", index=False)
    frame[["dose", "weight", "yield"]].to_csv(gpfit.folder / "numbers.csv", index=False)
    for name in (
        "packed.csv.gz",
        "excel-unicode.txt",
        "r-row-names.tsv",
        "r-spaces.txt",
        "numpy-commas.csv",
        "numpy-spaces.txt",
    ):
        likelihood, parameters = evaluate(gpfit, files / name, "yield")
        clean = "numbers.csv" if name.startswith("numpy") else "all.csv"
        assert (likelihood.expected, parameters) == evaluate(gpfit, clean, "yield")
    assert "Excel workbook" in gpfit("fit", files / "workbook.xlsx", "--target", "yield", status=2).stderr


def test_archives_and_arrays_are_named(gpfit):
    np.save(gpfit.folder / "a.npy", FRAME)
    np.savez(gpfit.folder / "a.npz", FRAME)
    with zipfile.ZipFile(gpfit.folder / "a.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
    for name, kind in {"a.npy": ".npy array", "a.npz": ".npz archive", "a.zip": "zip archive"}.items():
        message = gpfit("fit", name, "--target", "y", status=2).stderr
        assert kind in message
        assert "data.encoding" not in message


def test_a_name_is_found_with_or_without_numpys_mark(gpfit):
    (gpfit.folder / "numpy.csv").write_bytes(FORMS["numpy.csv"])
    (gpfit.folder / "saved.csv").write_bytes(CSV.replace(b"dose", b'"# dose"'))
    gpfit("fit", "saved.csv", "--target", "y", "-o", "model.json")
    assert len(gpfit.json("predict", "model.json", "numpy.csv")["predictions"]) == len(FRAME)
    assert evaluate(gpfit, "numpy.csv", "# dose")[0].expected == evaluate(gpfit, "saved.csv", "dose")[0]


def test_a_missing_target_says_where_the_names_were_read(gpfit):
    (gpfit.folder / "a.txt").write_text("# dose y\n# mg kg\n1 2\n3 4\n")
    assert "not on line 2, set data.header_row" in gpfit("fit", "a.txt", "--target", "y", status=2).stderr


def test_a_models_only_input_keeps_its_spaces(gpfit):
    (gpfit.folder / "a.csv").write_text("batch name,y\nlot 1,1\nlot 2,2\nlot 1,1.5\n")
    (gpfit.folder / "new.csv").write_text("batch name\nlot 1\nlot 2\n")
    gpfit("fit", "a.csv", "--target", "y", "-o", "model.json")
    rows = gpfit.json("predict", "model.json", "new.csv")["predictions"]
    assert [row["batch name"] for row in rows] == ["lot 1", "lot 2"]


@pytest.mark.parametrize(
    ("cell", "is_noted"),
    [
        ("tensor(0.{})", True),
        ("np.float64(-{}.5)", True),
        ("tensor([{}.], device='cuda:0')", True),
        ("run{}", False),
    ],
)
def test_printed_numbers_get_the_note_for_amounts(gpfit, cell, is_noted):
    frame = pd.DataFrame({"a": [cell.format(i) for i in range(10)], "y": np.sin(range(10))})
    frame.to_csv(gpfit.folder / "a.csv", index=False)
    assert ("write them as bare numbers" in gpfit("fit", "a.csv", "--target", "y").stderr) == is_noted


@pytest.mark.parametrize(("step", "gap"), [("1us", "1"), ("20ns", "0.02"), ("1ms", None)])
def test_times_too_close_for_a_date_are_pointed_out(gpfit, step, gap):
    times = pd.date_range("2024-03-01 12:00", periods=12, freq=step)
    pd.DataFrame({"t": times, "y": np.sin(np.arange(12) / 2)}).to_csv(gpfit.folder / "a.csv", index=False)
    result = gpfit("fit", "a.csv", "--target", "y", "--json")
    warnings = " ".join(json.loads(result.stdout)["warnings"])
    assert re.findall(r"has times (\S+) microseconds apart", warnings) == ([gap] if gap else [])
    assert ("too coarse for their spacing" in result.stderr) == bool(gap)


def test_json_numbers_have_no_more_digits_than_they_need(gpfit):
    label = 'a "1.9947999999999999\\'
    FRAME.assign(note=label, whole=3).to_csv(gpfit.folder / "a.csv", index=False)
    texts = [gpfit("fit", "a.csv", "--target", "y", "--json", "-o", "model.json").stdout]
    texts += [
        gpfit("predict", "model.json", "a.csv", "--json").stdout,
        (gpfit.folder / "model.json").read_text(),
    ]
    for text in texts:
        reals = []
        json.loads(text, parse_float=reals.append)
        assert reals
        assert [real for real in reals if len(real) > len(repr(float(real)))] == []
    assert '"dose": 1.9948,' in texts[1]
    row = json.loads(texts[1])["predictions"][0]
    assert (row["note"], repr(row["whole"])) == (label, "3.0")


@pytest.mark.parametrize(
    ("header", "row", "note"),
    [
        ("flow rate y", "{i} {x} {y}", "'flow' begins with '1'"),
        ("flow rate y", "s{i} {x} {y}", "'flow' begins with 's1'"),
        ("run,x,y", "{i},{x},{y},{x}", "'run' begins with '0.5'"),
        ("# x y", "{i} {x} {y}", "'x' begins with '0.5'"),
        ('"x" "y"', '"{i}" {x} {y}', None),
        ('"run" x y', "{i} {x} {y}", None),
        ("run  x  y", "{i}  {x}  {y}", None),
        ("x run y", "{x} {i} {y}", None),
        ("   x  y", "{i}  {x}  {y}", None),
    ],
)
def test_a_file_that_can_be_read_in_two_ways_gets_one_note(gpfit, header, row, note):
    rows = [row.format(i=i, x=x, y=y) for i, (x, y) in enumerate(FRAME.to_numpy(), 1)]
    (gpfit.folder / "a.txt").write_text("\n".join([header, *rows]))
    for run in (
        gpfit("fit", "a.txt", "--target", "y", "-o", "model.json"),
        gpfit("predict", "model.json", "a.txt"),
    ):
        assert run.stderr.count(note or "begins with") == bool(note)


@pytest.mark.parametrize(
    "text",
    [
        "x\ty\n1\t0.25\t5\n2\t0.5\t6\n",
        "     x  y\n0  0.25  5\n1  0.5  6\n",
        '\ufeff"x","y"\n"a",0.25,5\n"b",0.5,6\n',
        "x     y\n0.25  5\n0.5   6\n",
        "x y\n0.25 5\n0.5 6\n",
        "# x y\n0.25,5\n0.5,6\n",
        "# x, y\n0.25 5\n0.5 6\n",
    ],
)
def test_a_log_of_any_form_takes_another_column(gpfit, text):
    (gpfit.folder / "log.txt").write_text(text)
    (gpfit.folder / "a.yaml").write_text(
        "data: {file: log.txt, target: y}\ngoal: minimize\nspace: {x: {range: [0, 1]}}"
    )
    command = ["sh", "-c", """echo '{"y": 7, "note": "fine"}'"""]
    result = json.loads(gpfit("optimize", "a.yaml", "--trials", 4, "--json", "--", *command).stdout)
    assert result["trials"]["done"] == 4
    assert (result["best"]["settings"], result["best"]["value"]) == ({"x": 0.25}, 5)
    assert (gpfit.folder / "log.txt").read_text().count("fine") == 2


@pytest.fixture
def quarters(project, random):
    """A table of quarters, and the same table with words and with days in their place."""
    columns = {"x": random.random(24), "site": ["north", "south", "west"] * 8, "y": random.normal(size=24)}
    steps = [(2020 + i // 8, i // 2 % 4) for i in range(24)]
    project.table(t=[f"{year}-Q{quarter + 1}" for year, quarter in steps], **columns)
    project.table("words.csv", t=[f"term {year} {quarter}" for year, quarter in steps], **columns)
    project.table("days.csv", t=[f"{year}-{3 * quarter + 1:02}-01" for year, quarter in steps], **columns)
    return project


@pytest.mark.parametrize(
    ("like", "data", "keys"),
    [
        ("words.csv", {"ignore": "site", "labels": "t"}, {"kernel": "hamming"}),
        ("days.csv", {}, {"kernel": {"product": ["matern52", "hamming"]}}),
        ("words.csv", {}, {"kernel": {"sum": [{"rbf": "x"}, {"hamming": "t"}]}}),
        ("words.csv", {"labels": "t"}, {}),
        ("days.csv", {}, {}),
        ("days.csv", {}, {"kernel": "rbf"}),
        ("days.csv", {}, {"kernel": {"product": ["rbf", {"hamming": "site"}]}}),
        ("days.csv", {}, {"kernel": {"product": [{"rbf": ["t", "x"]}, "hamming"]}}),
        ("days.csv", {}, {"kernel": "hamming", "mean": {"linear": "t"}}),
        (
            "days.csv",
            {},
            {"kernel": {"sum": ["rbf", "hamming"]}, "features": {"t": {"difference": ["t", 2020]}}},
        ),
    ],
)
def test_quarters_are_dates_unless_they_are_named_as_labels(quarters, like, data, keys):
    found, expected = (quarters.eval(data | {"file": file}, **keys) for file in ("data.csv", like))
    assert found["log_marginal_likelihood"] == expected["log_marginal_likelihood"]
