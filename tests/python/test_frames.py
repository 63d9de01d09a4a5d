"""Every library's frames give what a mapping of plain columns gives."""

import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from gpfit import GPClassifier, GPRegressor, InputError, Model, Optimizer

FORMS = {
    "pandas": lambda table: table.to_pandas(),
    "pandas over Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "lazy polars": lambda table: pl.from_arrow(table).lazy(),
    "table": lambda table: table,
    "batch": lambda table: table.to_batches()[0],
    "arrays": lambda table: {name: table[name].combine_chunks() for name in table.column_names},
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@pytest.fixture
def plane(random):
    a, b = random.random((2, 40))
    return pa.table({"a": a, "b": b}), np.sin(4 * a) + 0.1 * b


@each_form
def test_columns_go_by_name(form, plane):
    table, y = plane
    model = Model(form(table), y, kernel="rbf").fit()
    assert model.inputs == ["a", "b"]
    assert model.predict_mean(form(table.select(["b", "a"]))) == pytest.approx(y, abs=0.01)
    with pytest.raises(InputError, match="'b'"):
        model.predict_mean(form(table.rename_columns(["a", "c"])))


@pytest.mark.parametrize("name", ["pandas", "polars", "lazy polars", "table", "batch"])
@pytest.mark.parametrize("estimator", [GPRegressor, GPClassifier])
def test_estimators_keep_the_names(estimator, name, plane):
    table, y = plane
    fitted = estimator("rbf", priors="weak", starts=1).fit(
        FORMS[name](table), pl.Series(y > 0.5).cast(pl.Int64)
    )
    assert list(fitted.feature_names_in_) == ["a", "b"]
    assert fitted.score(FORMS[name](table), y > 0.5) > 0.8
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(FORMS[name](table.select(["b", "a"])))


@each_form
@pytest.mark.parametrize("labels", [["10", "2", None, "3"], [10, 2, None, 3]])
def test_categories_of_digits_stay_labels(form, labels, random):
    column = pa.array(labels * 5).dictionary_encode()
    if form in (FORMS["polars"], FORMS["lazy polars"]):  # its categories are text
        column = column.cast(pa.dictionary(pa.int32(), pa.string()))
    y = np.tile([1.0, 5, 3, -2], 5) + random.normal(0, 0.01, 20)
    model = Model(form(pa.table({"line": column})), y, kernel="hamming").fit()
    assert model.predict_mean({"line": ["3", "10", None]}) == pytest.approx([-2, 1, 3], abs=0.05)


def test_an_enum_is_labels():
    frame = pl.DataFrame({"line": pl.Series(["1", "2"] * 3, dtype=pl.Enum(["2", "1"]))})
    assert Model(frame, np.arange(6.0), kernel="hamming").inputs == ["line"]


@each_form
def test_every_kind_of_cell_and_its_gaps(form, random):
    start = datetime.datetime(2024, 3, 30, tzinfo=datetime.timezone.utc)
    steps = random.permutation(12).tolist()
    plain = {
        "count": steps,
        "price": [step**2 / 4 for step in steps],
        "day": [datetime.date(2024, 1, 1 + step) for step in steps],
        "time": [start + datetime.timedelta(hours=5 * step) for step in steps],
        "wait": [datetime.timedelta(seconds=step / 2) for step in steps],
        "flag": [step % 2 == 0 for step in steps],
        "site": ["north" if step < 5 else "south" for step in steps],
    }
    for gap, cells in enumerate(plain.values()):
        cells[gap] = None
    typed = plain | {
        "price": [cell if cell is None else decimal.Decimal(cell) for cell in plain["price"]],
        "time": pa.array(plain["time"], pa.timestamp("us", "Europe/Paris")),
    }
    keys = {"kernel": "{product: [rbf, hamming]}", "data": {"empty_inputs": "fill"}}
    y = random.normal(size=12)
    expected = Model(plain, y, **keys).evaluate()
    assert Model(form(pa.table(typed)), y, **keys).evaluate() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", ["pandas", "polars", "table"])
def test_several_targets_and_candidates(name, plane):
    table, y = plane
    form = FORMS[name]
    targets = pa.table({"u": [None, *y[1:]], "v": -3 * y})
    regressor = GPRegressor("{product: [rbf, {coregion: output}]}", starts=1).fit(form(table), form(targets))
    assert regressor.model_.outputs == ["u", "v"]
    assert regressor.score(form(table), form(targets.select(["v", "u"]))) > 0.99
    space = {"b": {"range": [0, 1]}, "a": {"range": [0, 1]}}
    assert dict(Optimizer(space, goal="minimize", candidates=form(table)).ask()) in table.to_pylist()


def test_what_is_no_column_is_refused():
    with pytest.raises(InputError, match="'v' holds List"):
        Model(pl.DataFrame({"v": [[1], [2]]}), [1, 2], kernel="rbf")
    with pytest.raises(InputError, match="(?s)two columns are named.*'a'"):
        Model(pa.table([[1, 2], [3, 4]], names=["a", "a"]), [1, 2], kernel="rbf")


def test_arrays_load_no_other_library():
    script = "import sys, gpfit; gpfit.Model([[0], [1]], [0, 1], kernel='rbf').fit(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "sklearn", "pandas", "narwhals"} & set(loaded.split())
