"""What pandas and NumPy write is read back under the right names, through the C interface."""

import ctypes
import functools

import numpy as np
import pandas as pd
import pytest
from writers import NUMPY, PANDAS, random_frame

TABLES = 60


@functools.cache
def frames(only_numbers):
    return [random_frame(np.random.default_rng(seed), only_numbers) for seed in range(TABLES)]


class Reader:
    def __init__(self, build_dir, path):
        self.library, self.path = ctypes.CDLL(str(build_dir / "libgpfit.so")), path
        self.library.gpfit_table_column_name.restype = self.library.gpfit_table_text.restype = ctypes.c_char_p
        self.library.gpfit_table_number.restype = ctypes.c_double

    def __call__(self, text):
        """Each named column's texts and numbers, or None if the file is refused."""
        self.path.write_bytes(text.encode())
        library, table, scratch = self.library, ctypes.c_void_p(), ctypes.create_string_buffer(32)
        if library.gpfit_table_read(ctypes.byref(table), bytes(self.path), None, None):
            return None
        rows = [ctypes.c_size_t(row) for row in range(library.gpfit_table_rows(table))]
        columns = {
            library.gpfit_table_column_name(table, c).decode(): (
                [library.gpfit_table_text(table, row, c, scratch).decode() for row in rows],
                [library.gpfit_table_number(table, row, c) for row in rows],
            )
            for c in map(ctypes.c_size_t, range(library.gpfit_table_columns(table)))
        }
        library.gpfit_table_free(table)
        return {name: cells for name, cells in columns.items() if name not in ("", "row")}


def holds(cells, written):
    texts, numbers = cells
    if len(texts) != len(written) or (numbers is None and written.dtype.kind in "if"):
        return False
    if written.dtype.kind == "M" and numbers:
        years = 1970 + (written - pd.Timestamp(0)) / pd.Timedelta(days=365.2425)
        return np.allclose(numbers, years, rtol=1e-14, atol=0)
    if written.dtype.kind in "if":
        return np.allclose(numbers, written, rtol=1e-12, atol=0, equal_nan=True)
    return texts == list(map(str, written))


def rejoined(found, names):
    """`run no` right above `lot 2` may as well be two columns, and no word is then under a wrong name."""
    for name in names:
        words = name.split()
        for cut in range(1, len(words)):
            parts = " ".join(words[:cut]), " ".join(words[cut:])
            if name not in found and all(part in found for part in parts):
                cells = [" ".join(pair) for pair in zip(*(found[part][0] for part in parts), strict=True)]
                found = {name if n == parts[0] else n: c for n, c in found.items() if n != parts[1]}
                found[name] = cells, None
    return found


def is_same(found, frame):
    return list(found) == list(frame) and all(holds(found[name], frame[name]) for name in frame)


@pytest.mark.parametrize("writer", [*PANDAS, *NUMPY])
def test_random_tables_come_back_as_they_were(build_dir, tmp_path, writer):
    read, halved = Reader(build_dir, tmp_path / "table.txt"), 0
    for frame in frames(writer in NUMPY):
        text = (PANDAS | NUMPY)[writer](frame)
        found = read(text)
        assert found and is_same(rejoined(found, frame), frame), text
        halved += not is_same(found, frame)
    assert halved <= (TABLES // 15 if writer.startswith("to_string") else 0)
