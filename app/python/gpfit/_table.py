"""Arrays, mappings of columns and data frames as a gpfit_table."""

import ctypes
import datetime
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._calls import Handle, InputError, call
from ._frames import frame_of, series_of, series_values
from ._library import library

Columns = dict[str, Any]


def column_names(data: Any) -> list[str] | None:
    """None for an array, or a frame whose columns are numbered."""
    if isinstance(data, np.ndarray) and data.dtype.names:
        return list(data.dtype.names)
    frame = frame_of(data)
    if frame is None and not isinstance(data, Mapping):
        return None
    names = list(data if frame is None else frame.columns)
    return names if all(isinstance(name, str) for name in names) else None


def is_cell(value: Any) -> bool:
    """A number, text, date, duration or missing value, as against a column of them."""
    if isinstance(value, str | bytes | np.generic):
        return True
    return not isinstance(value, Iterable) and not hasattr(value, "__array__")


def columns_of(data: Any, names: Sequence[str] | None = None) -> Columns:
    """An array's columns take `names`, or else x0, x1, ... A flat array is one column."""
    frame = frame_of(data)
    own_names = column_names(data if frame is None else frame)
    if frame is not None:
        columns = list(frame.iter_columns())
        names = own_names or names
    elif own_names is not None:
        if isinstance(data, Mapping) and all(map(is_cell, data.values())):  # one row
            return {name: [cell] for name, cell in data.items()}
        return {name: data[name] for name in own_names}
    elif (series := series_of(data)) is not None:
        columns = [series]
    else:
        array = data if np.ma.isMaskedArray(data) else np.asarray(data)
        if array.ndim not in (1, 2):
            raise InputError(f"inputs must be rows by columns, got an array of shape {array.shape}")
        columns = [array] if array.ndim == 1 else list(array.T)
    if names is not None and len(names) != len(columns):
        raise InputError(
            f"the model has {len(names)} columns ({', '.join(names)}), and the array {len(columns)}"
        )
    return dict(zip(names or [f"x{i}" for i in range(len(columns))], columns, strict=True))


def cell_text(cell: Any) -> bytes | None:
    if cell is None:
        return None
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    text = cell.isoformat() if hasattr(cell, "isoformat") else str(cell)
    return None if text in ("nan", "NaT", "<NA>") and not isinstance(cell, str) else text.encode()


def date_cells(dates: Any) -> Any:
    """Python's dates end at microseconds, so finer ones go as text, which keeps their spacing."""
    coarse = dates.astype("datetime64[us]")
    return np.where(coarse < dates, dates.astype(str), coarse.astype(object))


def column_values(column: Any) -> tuple[Any, bool]:
    """An array, and whether the column is declared to hold labels."""
    series = series_of(column)
    return (np.asarray(column), False) if series is None else series_values(series)


def numbers_of(data: Any) -> Any:
    """[rows][columns], with NaN for every kind of gap."""
    columns = [
        np.ma.filled(column.astype(float), np.nan)
        if np.ma.isMaskedArray(column)
        else column_values(column)[0]
        for column in columns_of(data).values()
    ]
    return np.column_stack(columns).astype(float)


def add_column(table: Handle, name: str, column: Any, rows: int) -> None:
    values, is_category = column_values(column)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{name!r} should hold {rows} values, but has the shape {values.shape}")
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    if isinstance(column, np.ma.MaskedArray):
        values = np.where(column.mask, np.array(np.nan if values.dtype.kind in "iuf" else None), values)
    values = values.reshape(rows)
    if values.dtype.kind in "iuf":
        numbers = np.ascontiguousarray(values, dtype=np.float64)
        call(library.gpfit_table_add_numbers, table, name.encode(), numbers.ctypes.data)
    elif values.dtype.kind in "OUSTMb":
        cells = date_cells(values) if values.dtype.kind == "M" else values
        texts = (ctypes.c_char_p * rows)(
            *map(cell_text, cells.astype(str) if values.dtype.kind == "S" else cells)
        )
        call(
            library.gpfit_table_add_labels if is_category else library.gpfit_table_add_texts,
            table,
            name.encode(),
            texts,
        )
    else:
        raise InputError(
            f"{name!r} holds {values.dtype}, but a column must be numbers, dates, durations or text"
        )


def make_table(columns: Columns) -> Handle:
    rows = np.size(column_values(next(iter(columns.values()), ()))[0])
    table = Handle(library.gpfit_table_free, library.gpfit_table_create, b"data", rows)
    for name, column in columns.items():
        add_column(table, name, column, rows)
    return table


def select_rows(table: Handle, wanted: Any) -> Handle:
    """Messages about these rows still give their places in the whole table."""
    rows = np.ascontiguousarray(wanted, dtype=np.uintp)
    return Handle(library.gpfit_table_free, library.gpfit_table_select, table, rows.ctypes.data, len(rows))
