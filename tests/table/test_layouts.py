"""Comments, names from elsewhere, a model's conventions and aligned logs, through the command."""

import gzip
import importlib
import json

import pytest

SQUARES = "".join(f"{i},{i * i}\n" for i in range(9))
SHIFTED = " flow rate  temp   dose\n" + "".join(
    f"{0.1 * i + 0.13:10.2f}{20 + 15 * i:6}{5 + 5 * (i % 2):4} mg\n" for i in range(8)
)


def write(gpfit, name, content):
    (gpfit.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def evaluate(gpfit, content, *options, status=0):
    return gpfit("eval", write(gpfit, "a.txt", content), "--target", "y", "--json", *options, status=status)


def rows(gpfit, content, *options):
    return json.loads(evaluate(gpfit, content, *options).stdout)["rows"]


def echoed(gpfit, text, *options):
    """The first row of a table, as the model reads it."""
    return gpfit.json("predict", "model.json", write(gpfit, "new.txt", text), *options)["predictions"][0]


def fit(gpfit, text, *options):
    arguments = ("--target", "y", "--set", "kernel=rbf", "-o", "model.json", *options)
    return gpfit.json("fit", write(gpfit, "a.txt", text), *arguments)


@pytest.mark.parametrize(
    ("text", "count", "note"),
    [
        ("k x y\n# 1 2\na 2 3\n# 3 5\n", 3, ""),
        ("k x y\na 1 2\n# a pause\n# b 5 6\nb 2 3\n", 2, "2 lines of a.txt, from line 3 on, begin with '#'"),
        ("t x y\n1 1 2\n# 5 6\n2 2 3\n", 2, "line 3 of a.txt begins with '#'"),
        ("x,y\n1,2\n2,3\n# the end\n", 2, "line 4 of a.txt begins with '#'"),
        ("k,x,y\na,1,2\n# b,2,300\nb,2,3\n", 2, "line 3 of a.txt begins with '#'"),
        ("# a title\n# x y\n1 2\n2 3\n", 2, ""),
    ],
)
def test_a_line_with_a_hash_is_a_row_or_is_counted(gpfit, text, count, note):
    result = evaluate(gpfit, text)
    assert json.loads(result.stdout)["rows"] == count
    assert note in result.stderr and ("comment" in result.stderr) == bool(note)


def test_comments_after_the_last_chunk_are_counted(gpfit):
    fit(gpfit, "x,y\n" + SQUARES)
    result = gpfit("predict", "model.json", write(gpfit, "new.txt", "x k\n" + "1 2\n" * 4096 + "# 3 4\n"))
    assert len(result.stdout.splitlines()) == 4097 and "line 4098 of new.txt" in result.stderr


def test_words_that_may_only_seem_aligned_get_a_note(gpfit):
    text = "y flow rate site\n3 0.1234567 A 12\n4 0.7654321 B 14\n"
    assert "line up in fewer columns" in evaluate(gpfit, text).stderr
    text = SHIFTED.replace("temp", "   y").replace(" flow rate  ", "flow rate          ")
    assert "line up in fewer columns" in evaluate(gpfit, text).stderr


GROUPED = "x;y\n" + "".join(f"{i}.{i}00,5;{i},5\n" for i in range(1, 8))
COMMAS = "x;y\n" + "".join(f"{i},5;{i},5\n" for i in range(1, 8))
POINTS = "x,y\n" + "".join(f"{i}.5,{i}\n" for i in range(1, 8))
THOUSANDS = "x,y\n" + "".join(f'"{i},{i}00.5",{i}\n' for i in range(1, 8))


@pytest.mark.parametrize(
    ("training", "new", "value"),
    [
        (GROUPED, "x\n4.400\n", 4400),
        (GROUPED, "x;k\n4.400;a\n", 4400),
        (GROUPED, "x\n4.400\n0.5\n", 4.4),
        (GROUPED, "x,k\n4.400,a\n", None),
        (COMMAS, "x\n4,400\n", 4.4),
        (COMMAS, "x\n4.400\n", None),
        (COMMAS, "x,k\n4.400,a\n", 4.4),
        (POINTS, "x;k\n4.400;a\n", 4.4),
        (POINTS, "x\n4.400\n", 4.4),
        (POINTS, "x\n4,400\n", None),
        (THOUSANDS, 'x,k\n"4,400",a\n', 4400),
    ],
)
def test_a_model_reads_open_numbers_as_it_did_its_own(gpfit, training, new, value):
    fit(gpfit, training)
    if value:
        found = echoed(gpfit, new)
        plain = echoed(gpfit, f"x\n{value}\n")
        assert (found["x"], found["y_mean"]) == (value, pytest.approx(plain["y_mean"]))
    else:
        assert "data.decimal" in gpfit("predict", "model.json", write(gpfit, "b.txt", new), status=2).stderr
        assert echoed(gpfit, new, "--set", "data.decimal=comma")["x"] in (4.4, 4400)


@pytest.mark.parametrize(("form", "day"), [("{}/01/2020", "2020-04-03"), ("01/{}/2020", "2020-03-04")])
def test_a_model_keeps_its_order_of_dates(gpfit, form, day):
    fit(gpfit, "x,y\n" + "".join(f"{form.format(i)},{i}\n" for i in range(10, 20)))
    assert echoed(gpfit, "x\n03/04/2020\n")["y_sd"] == echoed(gpfit, f"x\n{day}\n")["y_sd"]


def test_python_and_added_rows_follow_the_model_too(gpfit, build_dir, monkeypatch):
    monkeypatch.syspath_prepend(build_dir / "python")
    fit(gpfit, GROUPED)
    model = importlib.import_module("gpfit").Model.load(gpfit.folder / "model.json")
    assert model.predict({"x": ["4.400"]}).mean == model.predict({"x": [4400]}).mean
    model.add({"x": ["9.900"], "y": [20]})
    assert model.predict({"x": [9900]}).mean > 12  # the line gives 9.5


def test_a_file_without_a_header_takes_its_names_from_the_config(gpfit):
    expected = fit(gpfit, "x,y\n" + SQUARES)["log_marginal_likelihood"]
    assert "data.columns" in evaluate(gpfit, SQUARES, status=2).stderr
    names = ("--set", "data.columns=[x, y]")
    renamed = fit(gpfit, "a,b\n" + SQUARES, *names, "--set", "data.header_row=1")
    assert renamed["log_marginal_likelihood"] == expected
    for text in ("x,y\n" + SQUARES, "# y against time\n" + SQUARES.replace(",", "  "), SQUARES):
        assert fit(gpfit, text, *names)["log_marginal_likelihood"] == expected
    assert echoed(gpfit, "3,9\n")["x"] == echoed(gpfit, "id,note,x\n1,a,3\n")["x"] == 3
    assert echoed(gpfit, "3\n4\n", "--set", "data.columns=[x]")["x"] == 3
    refusal = evaluate(gpfit, "1,2,3\n4,5,6\n", *names, status=2).stderr
    assert "a.txt:1: this row has 3 cells, but 2 columns are named" in refusal


def test_gzip_may_be_padded_but_not_endless(gpfit):
    packed = gzip.compress(f"x,y\n{SQUARES}".encode())
    assert rows(gpfit, packed + bytes(70000)) == 9
    assert rows(gpfit, packed + bytes(3) + gzip.compress(SQUARES.encode())) == 18
    assert "damaged" in evaluate(gpfit, packed + bytes(9) + b"more", status=2).stderr
    for filling, times in ((b"\n" * 2**20, 10), (b"# " + b"-" * 2**20 + b"\n", 257)):
        endless = packed + gzip.compress(filling) * times
        assert (
            "blank lines and comments up to here pass the limit" in evaluate(gpfit, endless, status=2).stderr
        )


def optimize(gpfit, text, result, **config):
    write(gpfit, "log.txt", text)
    config["data"] |= {"file": "log.txt"}
    write(gpfit, "a.yaml", json.dumps(config | {"goal": "minimize"}))
    command = ["sh", "-c", f"echo '{result}'"]
    return json.loads(gpfit("optimize", "a.yaml", "--trials", 11, "--json", "--", *command).stdout)


def test_an_aligned_log_stays_in_its_columns_as_it_grows(gpfit):
    space = {"flow rate": {"range": [0, 1]}, "dose": {"choices": ["5 mg", "10 mg"]}}
    found = optimize(gpfit, SHIFTED, '{"temp": 70, "note": "a b"}', data={"target": "temp"}, space=space)
    assert found["trials"]["done"] == 11
    assert (found["best"]["settings"], found["best"]["value"]) == ({"flow rate": 0.13, "dose": "5 mg"}, 20)


def test_a_log_without_a_header_grows(gpfit):
    found = optimize(
        gpfit, SQUARES, 7, data={"target": "y", "columns": ["x", "y"]}, space={"x": {"range": [0, 9]}}
    )
    assert (found["trials"]["done"], found["best"]["value"]) == (11, 0)
