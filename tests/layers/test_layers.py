"""Dependencies point one way, between folders and between files, and only inference reaches a back end."""

import graphlib
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

PRODUCT = ("app", "core", "kernels")
INFERENCE = {"kernels", "core/solver", "core/inference"}
BACK_END = re.compile(r"kernels/(backend\.[ch]|(choice|cpu|cuda)/)")


@pytest.fixture(scope="module")
def includes(root):
    sources = (path for top in PRODUCT for path in (root / top).rglob("*.[ch]"))
    pattern = re.compile(rf'#include "((?:{"|".join(PRODUCT)})/[^"]+)"')
    return {str(path.relative_to(root)): set(pattern.findall(path.read_text())) for path in sources}


@pytest.fixture(scope="module")
def calls(root, build_dir):
    """For each source file, those that define the symbols it uses."""
    definers, users, sources = {}, defaultdict(set), {}
    for entry in json.loads((build_dir / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        built = Path(entry["directory"], re.search(r" -o (\S+)", entry["command"])[1])
        if any(source.is_relative_to(root / top) for top in PRODUCT) and built.exists():
            sources[str(built)] = str(source.relative_to(root))
    listing = subprocess.check_output(["nm", "-g", "--print-file-name", "--portability", *sources], text=True)
    for built, symbol, kind in re.findall(r"^(.*): (\S+) (\w)", listing, re.MULTILINE):
        if kind == "U":
            users[sources[built]].add(symbol)
        elif kind in "TDRB":
            definers[symbol] = sources[built]
    assert "core/inference/engine.c" in users
    return {
        file: {definers[name] for name in used if name in definers} - {file} for file, used in users.items()
    }


def room(file):
    """kernels is one room to those above it; its files are checked among themselves."""
    return "kernels" if file.startswith("kernels/") else str(Path(file).parent)


def test_only_inference_reaches_a_back_end(includes, calls):
    reaching = {
        file for graph in (includes, calls) for file in graph if any(map(BACK_END.match, graph[file]))
    }
    assert {room(file) for file in reaching} == INFERENCE
    private = {file for file in reaching if file.endswith(".h")}
    assert not [file for file in includes if room(file) not in INFERENCE and includes[file] & private]


def code_of(path):
    """Without comments and docstrings, which may explain by example."""
    pattern = r'""".*?"""|# [^\n]*' if path.suffix == ".py" else r"/\*.*?\*/"
    return re.sub(pattern, "", path.read_text(), flags=re.DOTALL)


@pytest.mark.parametrize(("folder", "table"), [("likelihood", "family"), ("solver", "solver")])
def test_families_and_solvers_are_named_only_at_home(root, folder, table):
    """A name that is also a word of the trade counts only as a value, as a table, or in advice."""
    home, words = root / "core" / folder, {"gaussian", "categorical", "dense", "replicates"}
    tables = "".join(map(code_of, home.glob("*.c")))
    names = set(re.findall(rf'const {table} \w+ =\s+{{\s*\.name = "(\w+)"', tables))
    assert len(names) >= 2
    exact = "|".join(rf'"{name}"|\b{name}_{table}\b|: {name}\b' for name in names)
    pattern = re.compile("|".join([exact, *(rf"(?i:(?<![a-z]){name})" for name in names - words)]))
    sources = [
        path for top in PRODUCT for path in (root / top).rglob("*") if path.suffix in (".c", ".h", ".py")
    ]
    assert not {
        str(path.relative_to(root)): found
        for path in sources
        if path.parent not in (home, root / "core/config") and (found := pattern.findall(code_of(path)))
    }


def test_the_layers_point_down(includes, calls):
    for graph in includes, calls:
        for file, used in graph.items():
            assert all(
                PRODUCT.index(other.split("/")[0]) >= PRODUCT.index(file.split("/")[0]) for other in used
            )
    assert all(
        other.startswith("app/") for file in includes if file.startswith("app/") for other in includes[file]
    )


def test_no_circle_of_files(includes, calls):
    graphlib.TopologicalSorter(includes).prepare()
    graphlib.TopologicalSorter(calls).prepare()


def test_no_circle_of_folders(includes, calls):
    rooms = defaultdict(set)
    for graph in includes, calls:
        for file, used in graph.items():
            rooms[room(file)] |= {room(other) for other in used} - {room(file)}
    graphlib.TopologicalSorter(rooms).prepare()


def test_no_blas_is_called(build_dir):
    """A call would link, to GSL's slow copy or to whichever the host program has loaded."""
    used = subprocess.check_output(
        ["nm", "--dynamic", "--undefined-only", build_dir / "libgpfit.so"], text=True
    )
    assert "dlopen" in used and "cblas_" not in used
