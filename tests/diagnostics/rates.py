"""How often each kind of table gets its warning: python rates.py GPFIT FIRST_SEED COUNT [KIND ...]"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tables


def lines_named(warnings):
    return sorted(int(line) for w in warnings if "outlier" in w for line in re.findall(r"line (\d+)", w))


def clean(warn, seed):
    return not warn(tables.clean(seed))


def one_outlier(warn, seed, count=1):
    table, lines = tables.outliers(seed, count)
    return lines_named(warn(table)) == lines


def three_outliers(warn, seed):
    return one_outlier(warn, seed, 3)


def uneven_noise(warn, seed):
    return any("noise varies with x0" in w for w in warn(tables.uneven_noise(seed)[0]))


def cycle(warn, seed):
    table, period = tables.cycle(seed)
    found = re.search(r"periodic: t, period: ([^}]*)", " ".join(warn(table)))
    return bool(found) and abs(float(found[1]) / period - 1) < 0.03


def pure_noise(warn, seed):
    return any("no better than the mean" in w or "flatters" in w for w in warn(tables.pure_noise(seed)))


KINDS = {
    kind.__name__: kind for kind in (clean, one_outlier, three_outliers, uneven_noise, cycle, pure_noise)
}


def misses(command, kind, seeds, options=("--set", "kernel=matern52", "--set", "priors=weak")):
    """The warnings of each seed that did not get the right ones."""
    latest = []
    with tempfile.TemporaryDirectory() as folder:

        def warn(table):
            path = tables.write(Path(folder) / "table.csv", table)
            arguments = [command, "fit", path, "--target", "y", "--json", "--threads", "1", *options]
            found = json.loads(subprocess.run(arguments, capture_output=True, check=True).stdout)["warnings"]
            latest[:] = found
            return latest

        return {seed: list(latest) for seed in seeds if not KINDS[kind](warn, seed)}


if __name__ == "__main__":
    first, count = int(sys.argv[2]), int(sys.argv[3])
    for kind in sys.argv[4:] or KINDS:
        wrong = misses(sys.argv[1], kind, range(first, first + count))
        print(f"{kind}: {count - len(wrong)} of {count} right")
        for seed, warnings in wrong.items():
            print(f"    {seed}: {[w[:110] for w in warnings]}")
