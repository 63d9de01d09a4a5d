"""Seeded random tables, and the text that pandas' and NumPy's writers make of them."""

import io

import numpy as np
import pandas as pd

NAMES = [
    *("x", "k", "id", "temp", "dose", "site", "yield", "pressure", "température", "batch_number"),
    *("flow rate", "run no", "home town", "dose (mg)", "time of day", "p value", "größe cm", "a b"),
]
LABELS = [
    ["adam", "sgd", "lion"],
    ["a", "b", "#"],
    ["New York", "Oslo", "San Luis Obispo", "Rio"],
    ["São Paulo", "Zürich", "La Paz"],
    ["5 mg", "10 mg", "250 mg"],
    ["lot 1", "lot 2", "lot 3"],
    ["very low", "very high"],
]


def numbers(random, rows):
    values = random.normal(random.choice([0, 3]), 1, rows) * 10.0 ** random.integers(-1, 4)
    return values.round(random.integers(1, 6)) + 0.0


def column(random, rows):
    kind = random.integers(9)
    if kind < 3:
        return random.choice(LABELS[random.integers(len(LABELS))], rows)
    if kind == 3:
        return random.integers(-5, 10 ** random.integers(1, 6), rows)
    if kind == 4:
        return pd.date_range("2024-03-01", periods=rows, freq=random.choice(["D", "95min"]))
    values = numbers(random, rows)
    if kind == 5:
        values[1:][random.random(rows - 1) < 0.2] = np.nan
    return values


def random_frame(random, only_numbers=False):
    rows = random.choice([3, 5, 8, 12, 30, 120])
    names = random.choice(NAMES, random.integers(2, 7), replace=False).tolist()
    target = random.choice(names)
    return pd.DataFrame(
        {n: (numbers if only_numbers or n == target else column)(random, rows) for n in names}
    )


def savetxt(frame, between_names, **options):
    stream = io.StringIO()
    np.savetxt(stream, frame, header=between_names.join(frame.columns), **options)
    return stream.getvalue()


def ruled(frame):
    """A header that the caller has lined up with the numbers."""
    return savetxt(frame.rename(columns="{:>13}".format), " ", fmt="%13.5f", comments="")


PANDAS = {
    "to_string": lambda frame: frame.to_string(),
    "to_string without an index": lambda frame: frame.to_string(index=False),
    "to_string to the left": lambda frame: frame.to_string(index=False, justify="left"),
    "to_string with a title": lambda frame: f"Runs of the spring trial\n{frame.to_string(index=False)}\n",
    "to_string with a named index": lambda frame: frame.rename_axis("row").to_string(),
    "to_csv": lambda frame: frame.to_csv(),
    "to_csv with tabs": lambda frame: frame.to_csv(sep="\t", index=False, lineterminator="\r\n"),
    "to_csv with bars": lambda frame: frame.to_csv(sep="|", index=False, quoting=1),
    "to_csv with spaces": lambda frame: frame.to_csv(sep=" ", index=False, na_rep="NA"),
    "to_csv with spaces and gaps": lambda frame: frame.to_csv(sep=" ", index=False),
    "to_csv as R": lambda frame: frame.to_csv(sep=" ", index_label=False, quoting=2),
    "to_csv in Europe": lambda frame: frame.to_csv(sep=";", decimal=",", index=False, float_format="%.5f"),
}
NUMPY = {
    "savetxt": lambda frame: savetxt(frame, ", "),
    "savetxt with commas": lambda frame: savetxt(frame, ",", delimiter=",", fmt="%.10g"),
    "savetxt with tabs": lambda frame: savetxt(frame, "\t", delimiter="\t", comments=""),
    "savetxt with widths": lambda frame: savetxt(frame, "\t", fmt="%12.5f", footer="the end"),
    "savetxt lined up": ruled,
}
