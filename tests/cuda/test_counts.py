"""What whole commands ask of an emulated card, at two sizes each. `pytest -s` prints the counts.

They are the commands of tests/gpu/commands.py, at sizes that can be emulated.
"""

import json

import numpy as np
import pytest

ONE_STEP = ["--target=y", "--set=kernel=matern52", "--set=fit={starts: 1, max_iterations: 1}"]
BLOCKS = "--set=inference={method: vecchia, block: 30, neighbours: 8, prediction_neighbours: 12, inducing: 4}"
LOW_RANK = "--set=inference={solver: low_rank, inducing: 48}"
DENSE = "--set=inference.solver=dense"
AS_IF_LARGE = "--set=fit.uncertainty=none"  # a small table would repeat each prediction at other values
NOTHING = {"waits": 0, "allocations": 0, "bytes": 0, "compiles": 0}
SETS_OF_A_WAVE = 1024


@pytest.fixture
def table(tmp_path):
    def write(rows, target=lambda latent: latent, inputs=2):
        draw = np.random.default_rng(1)
        x = draw.random((rows, inputs))
        y = target(np.sin(6 * x[:, 0]) + x[:, 1] + draw.normal(0, 0.3, rows))
        header = ",".join([*"abc"[:inputs], "y"])
        np.savetxt(tmp_path / f"{rows}.csv", np.c_[x, y], "%.6g", ",", header=header, comments="")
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
def on_card(count):
    """A command that compiles is run again, so that no count holds a self-check."""

    def run(*arguments):
        counts = count(*arguments, "--backend=cuda")
        assert counts["compiles"] <= 3
        counts = count(*arguments, "--backend=cuda") if counts["compiles"] else counts
        assert counts["compiles"] == 0
        assert counts["waits"] > 0
        return counts

    return run


def assert_flat(small, large, growth, further_waits=0):
    """Rows that are `growth` times as many may take as many times the bytes, and nothing else."""
    assert large["waits"] <= small["waits"] + further_waits
    assert large["allocations"] <= small["allocations"]
    assert large["bytes"] <= growth * small["bytes"]


@pytest.mark.parametrize(
    "solver, growth", [(DENSE, 2), (LOW_RANK, 2), (BLOCKS, 4)], ids=["dense", "low_rank", "vecchia"]
)
def test_a_fit(on_card, table, solver, growth):
    """The probes of Vecchia's loss hold all the rows of so small a table."""
    held = (
        "--set=kernel={matern52: null, lengthscale: {value: 0.3, fixed: true}}"  # or the rounds would differ
    )
    assert_flat(*(on_card("fit", table(rows), *ONE_STEP, held, solver) for rows in (70, 140)), growth)


def test_a_wide_kernel(on_card, root, tmp_path):
    lines = (root / "datasets/digits-trials.csv").read_text().splitlines(keepends=True)
    counts = []
    for rows in 20, 40:
        (tmp_path / "trials.csv").write_text("".join(lines[: rows + 1]))
        counts.append(on_card("eval", root / "configs/wide.yaml", f"--set=data.file={tmp_path}/trials.csv"))
    assert_flat(*counts, 2)


@pytest.mark.parametrize(
    "family, target, solver",
    [
        ("bernoulli", lambda f: f > 0.5, DENSE),
        ("poisson", lambda f: np.round(np.exp(f)), DENSE),
        ("bernoulli", lambda f: f > 0.5, BLOCKS),
    ],
    ids=["classes", "counts", "classes in blocks"],
)
def test_sweeps_of_sites_allocate_nothing(on_card, table, family, target, solver):
    """Each sweep is a wave, and the rows decide how many it takes to settle."""
    small, large = (
        on_card("fit", table(rows, target), *ONE_STEP, solver, f"--set=likelihood={family}")
        for rows in (45, 90)
    )
    assert_flat(small, large, 4, further_waits=small["waits"] // 2)


def test_the_samplers_chains_share_their_waves(gpfit, emulation, table):
    fit = ["fit", table(12), *ONE_STEP, "--set=priors=weak", "--set=fit.draws=16", "--backend=cuda"]
    gpfit(*fit, env=emulation | {"GPFIT_EMULATED_REPORT": "counts.json"})
    counts = json.loads((gpfit.folder / "counts.json").read_text())
    print(counts)
    assert counts["factorizations"] > 2 * counts["waits"] > 200
    assert counts["allocations"] < counts["waits"] / 4


@pytest.mark.parametrize(
    "solver, inputs",
    [(DENSE, 2), (LOW_RANK, 2), (BLOCKS, 2), (BLOCKS, 3)],
    ids=["dense", "low_rank", "lattice", "alone"],
)
def test_predictions(on_card, table, gpfit, solver, inputs):
    """By the points, and then by the rows. A second wave takes points that are predicted alone."""
    counts = []
    for rows, points in (70, 110), (70, SETS_OF_A_WAVE + 76), (140, 110):
        gpfit("fit", table(rows, inputs=inputs), *ONE_STEP, solver, AS_IF_LARGE, "-o", "model.json")
        counts.append(on_card("predict", "model.json", table(points, inputs=inputs)))
    assert_flat(counts[0], counts[1], 10, further_waits=2 * (solver == BLOCKS))
    assert_flat(counts[0], counts[2], 2, further_waits=2 * (solver == BLOCKS))


def test_a_long_file_of_points_shares_its_factors(gpfit, emulation, table):
    """Each chunk factors the whole lattice. The reader's usual size would make four, where there are two."""
    sizes = "--set=inference={method: vecchia, neighbours: 4, prediction_neighbours: 12, inducing: 0}"
    gpfit("fit", table(3000), *ONE_STEP, sizes, AS_IF_LARGE, "-o", "model.json")
    factors = []
    for points in 4000, 16000:
        predict = ["predict", "model.json", table(points), "--backend=cuda"]
        gpfit(*predict, env=emulation | {"GPFIT_EMULATED_REPORT": "counts.json"})
        factors.append(json.loads((gpfit.folder / "counts.json").read_text())["factorizations"])
    print(factors)
    assert factors[1] < 3 * factors[0]


def test_auto_compiles_only_the_chosen_kernel_of_a_fit_that_repays_it(count, table, tmp_path):
    """At a fiftieth of the price, so that the fit is small enough to emulate."""
    counts = count(
        "fit", table(700), "--target=y", GPFIT_CACHE_DIR=str(tmp_path / "empty"), GPFIT_GPU_PRICE="2"
    )
    assert 1 <= counts["compiles"] <= 3


@pytest.mark.parametrize(
    "command", [["fit"], ["find-kernel", "-o", "found.yaml"]], ids=lambda words: words[0]
)
def test_auto_compiles_no_candidate(count, table, tmp_path, command):
    for rows in 60, 200:
        counts = count(
            command[0], table(rows), "--target=y", *command[1:], GPFIT_CACHE_DIR=str(tmp_path / "empty")
        )
        assert counts["compiles"] <= 3
