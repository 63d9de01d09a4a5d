"""scikit-learn's sample_weight."""

from typing import Any

import numpy as np

from ._calls import Handle, InputError
from ._library import library
from ._table import select_rows


def weighted_table(table: Handle | None, sample_weight: Any) -> Handle:
    if table is None:
        raise InputError("sample_weight has values, but there is no X to go with them")
    rows = library.gpfit_table_rows(table)
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight should hold {rows} values, but has the shape {weights.shape}")
    weights = np.broadcast_to(weights, rows)
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0) & (weights % 1 == 0)))[:1]:
        raise InputError(f"sample_weight[{row}] is {weights[row]}, but must be a whole number from 0 up")
    if not weights.any():
        raise InputError("every sample_weight is zero, so there is nothing to fit")
    return select_rows(table, np.repeat(np.arange(rows), weights.astype(int)))
