"""scikit-learn's sample_weight."""

from typing import Any

import numpy as np

from ._calls import Handle, InputError, call
from ._library import library
from ._table import add_column, select_rows

COLUMN = "(weight)"
# scikit-learn wants whole weights to equal repeated rows. Larger ones would make the table too long.
MOST_REPEATS = 10


def weighted_table(table: Handle | None, config: Handle, sample_weight: Any) -> Handle:
    """It repeats the rows, or else has a column that the config's data.weights now names."""
    if table is None:
        raise InputError("sample_weight has values, but there is no X to go with them")
    rows = library.gpfit_table_rows(table)
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight should hold {rows} values, but has the shape {weights.shape}")
    weights = np.broadcast_to(weights, rows)
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        raise InputError(f"sample_weight[{row}] is {weights[row]}, but must be a number from 0 up")
    if not weights.any():
        raise InputError("every sample_weight is zero, so there is nothing to fit")
    if np.isin(weights, range(MOST_REPEATS + 1)).all():
        return select_rows(table, np.repeat(np.arange(rows), weights.astype(int)))
    add_column(table, COLUMN, weights, rows)
    call(library.gpfit_config_set_text, config, b"data.weights", COLUMN.encode())
    return select_rows(table, np.flatnonzero(weights))


def with_unit_weights(table: Handle, model: Handle) -> Handle:
    """Rows to add to a model that may have been made with weights."""
    if library.gpfit_config_text(library.gpfit_model_config(model), b"data.weights") == COLUMN.encode():
        rows = library.gpfit_table_rows(table)
        add_column(table, COLUMN, np.ones(rows), rows)
    return table
