"""What whole commands ask of an emulated card, at two sizes each. `pytest -s` prints the counts."""

import json

import numpy as np
import pytest

ONE_STEP = ["--target=y", "--set=kernel=matern52", "--set=fit={starts: 1, max_iterations: 1}"]
BLOCKS = "--set=inference={method: vecchia, block: 30, neighbours: 8, prediction_neighbours: 12, inducing: 4}"
NOTHING = {"waits": 0, "allocations": 0, "bytes": 0, "compiles": 0}


@pytest.fixture
def table(tmp_path):
    def write(rows, target=lambda latent: latent):
        draw = np.random.default_rng(1)
        a, b = draw.random((2, rows))
        y = target(np.sin(6 * a) + b + draw.normal(0, 0.3, rows))
        np.savetxt(tmp_path / f"{rows}.csv", np.c_[a, b, y], "%.6g", ",", header="a,b,y", comments="")
        return f"{rows}.csv"

    return write


@pytest.fixture
def count(gpfit, emulation):
    def run(*arguments, **environment):
        report = gpfit.folder / "counts.json"
        report.write_text(json.dumps(NOTHING))  # for a command that never loads the driver
        gpfit(*arguments, "--threads=1", env=emulation | environment | {"GPFIT_EMULATED_REPORT": str(report)})
        counts = {key: json.loads(report.read_text())[key] for key in NOTHING}
        print(*arguments[:2], counts)
        return counts

    return run


@pytest.fixture
def on_card(count, gpfit, emulation, table):
    """With the kernels in the cache, so that no count holds their self-check."""
    gpfit("cv", table(8), *ONE_STEP, "--backend=cuda", env=emulation)

    def run(*arguments):
        counts = count(*arguments, "--backend=cuda")
        assert counts["compiles"] == 0
        assert counts["waits"] > 0
        return counts

    return run


def assert_flat(small, large, growth, further_waits=0):
    """Rows that are `growth` times as many may take as many times the bytes, and nothing else."""
    assert large["waits"] <= small["waits"] + further_waits
    assert large["allocations"] <= small["allocations"]
    assert large["bytes"] <= growth * small["bytes"]


def test_an_exact_fit(on_card, table):
    assert_flat(*(on_card("fit", table(rows), *ONE_STEP) for rows in (80, 160)), 2)


def test_a_wide_kernel(count, root, tmp_path):
    lines = (root / "datasets/digits-trials.csv").read_text().splitlines(keepends=True)
    counts = []
    for rows in 20, 20, 40:  # the first fills the cache
        (tmp_path / "trials.csv").write_text("".join(lines[: rows + 1]))
        settings = [f"--set=data.file={tmp_path}/trials.csv", "--backend=cuda"]
        counts.append(count("eval", root / "configs/wide.yaml", *settings))
    assert 0 < counts[0]["compiles"] <= 2
    assert_flat(*counts[1:], 2)


@pytest.mark.parametrize(
    "family, target", [("bernoulli", lambda f: f > 0.5), ("poisson", lambda f: np.round(np.exp(f)))]
)
def test_sweeps_of_sites_allocate_nothing(on_card, table, family, target):
    """Each sweep is a wave, and the rows decide how many it takes to settle."""
    small, large = (
        on_card("fit", table(rows, target), *ONE_STEP, f"--set=likelihood={family}") for rows in (40, 80)
    )
    assert_flat(small, large, 3, further_waits=small["waits"] // 2)


def test_a_vecchia_fit(on_card, table):
    assert_flat(*(on_card("fit", table(rows), *ONE_STEP, BLOCKS) for rows in (70, 140)), 4)


def test_vecchias_predictions_stay_on_the_host(count, table, gpfit):
    for rows in 600, 1500:
        gpfit("fit", table(rows), *ONE_STEP, BLOCKS, "-o", "model.json")
        assert count("predict", "model.json", f"{rows}.csv", "--backend=cuda") == NOTHING


def test_predictions(on_card, table, gpfit):
    gpfit("fit", table(20), *ONE_STEP, "-o", "model.json")
    assert_flat(*(on_card("predict", "model.json", table(points)) for points in (10, 100)), 10)


@pytest.mark.parametrize(
    "command", [["fit"], ["find-kernel", "-o", "found.yaml"]], ids=lambda words: words[0]
)
def test_auto_compiles_no_candidate(count, table, tmp_path, command):
    for rows in 60, 200:
        counts = count(
            command[0], table(rows), "--target=y", *command[1:], GPFIT_CACHE_DIR=str(tmp_path / "empty")
        )
        assert counts["compiles"] <= 3
