"""Data frames and their columns, of any library that narwhals reads or that speaks Arrow's protocol."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._calls import InputError


def narwhals_form(data: Any) -> Any:
    """A narwhals DataFrame or Series; None for anything else."""
    if data is None or isinstance(data, np.ndarray | Mapping | list | tuple | str):
        return None
    import narwhals.stable.v2 as nw  # only now, so that arrays do not wait for it
    from narwhals.exceptions import DuplicateError

    pandas = nw.dependencies.get_pandas()
    if pandas and isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
        data = pandas.Series(data)
    try:
        found = nw.from_native(data, allow_series=True, pass_through=True)
    except DuplicateError as error:
        raise InputError(f"two columns are named alike. {error}") from None
    if isinstance(found, nw.LazyFrame):
        return found.collect()
    if isinstance(found, nw.DataFrame | nw.Series):
        return found
    if not hasattr(data, "__arrow_c_stream__") and not hasattr(data, "__arrow_c_array__"):
        return None
    import pyarrow

    column = pyarrow.chunked_array(data)  # a table travels as one column of records
    is_table = pyarrow.types.is_struct(column.type)
    return narwhals_form(pyarrow.Table.from_struct_array(column) if is_table else column)


def frame_of(data: Any) -> Any:
    found = narwhals_form(data)
    return found if found is not None and len(found.shape) == 2 else None


def series_of(data: Any) -> Any:
    """A frame of one column counts."""
    found = narwhals_form(data)
    if found is None or len(found.shape) == 1:
        return found
    return next(found.iter_columns()) if found.shape[1] == 1 else None


def series_values(series: Any) -> tuple[Any, bool]:
    """An array with NaN, NaT or None in the gaps, and whether the column is declared to hold labels."""
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype.is_nested():
        raise InputError(f"{series.name!r} holds {dtype}, but a cell must be one number, date or text")
    if dtype.is_numeric():
        return series.cast(nw.Float64).to_numpy(), False
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype in (nw.Datetime, nw.Duration):
        return series.to_numpy(), False
    is_label = dtype in (nw.Categorical, nw.Enum)
    if dtype == nw.Unknown and np.asarray(series.to_native()).dtype != object:  # as pandas' sparse numbers
        return np.asarray(series.to_native()), False
    cells = np.fromiter(series.to_list(), object, len(series))
    cells[series.is_null().to_numpy()] = None
    return cells, is_label
