"""Under `ulimit -v` and `ulimit -d`, a command runs or says why it cannot. It never hangs."""

import json
import os
import resource
import subprocess

import pytest

LIMITS = pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["-v", "-d"])
VECCHIA = "{method: vecchia, block: 8, neighbours: 8, prediction_neighbours: 8, inducing: 16}"
DENSE_STEPS = {
    "folds": ["cv", "--folds", "4"],
    "inducing": ["cv", "--folds", "2", "--refit", "--set", f"inference={VECCHIA}"],
}


@pytest.fixture
def limited(gpfit, root):
    def run(kind, kilobytes, command, *options, env=None):
        table = [root / "datasets/friedman-100.csv", "--target", "y", "--backend", "cpu", "--json"]
        return subprocess.run(
            [gpfit.path, command, *table, *options],
            cwd=gpfit.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=120,
            preexec_fn=lambda: kilobytes and resource.setrlimit(kind, (kilobytes * 1024,) * 2),
        )

    return run


def figures(result):
    assert result.returncode == 0, result.stderr
    return {
        key: value
        for key, value in json.loads(result.stdout).items()
        if isinstance(value, float) and key != "seconds"
    }


@LIMITS
@pytest.mark.parametrize("isa", [{}, {"GPFIT_ISA": "baseline"}], ids=["best", "baseline"])
def test_a_small_fit_needs_little_address_space_at_any_number_of_threads(limited, kind, isa):
    small, free = (limited(kind, size, "fit", "--threads", "64", env=isa) for size in (50_000, None))
    assert figures(small) == figures(free)


@LIMITS
@pytest.mark.parametrize("job", DENSE_STEPS.values(), ids=DENSE_STEPS)
def test_dense_algebra_needs_no_more(limited, kind, job):
    assert figures(limited(kind, 50_000, *job)) == figures(limited(kind, None, *job))


def test_threads_of_a_sweep_keep_within_the_limit(gpfit, root, tmp_path):
    (tmp_path / "sweep.yaml").write_text(
        f"base: {root}/configs/small.yaml\ngrid: {{fit.seed: {list(range(12))}}}\ncv: {{folds: 2}}\n"
    )
    command = 'ulimit -v 720000 && exec "$0" sweep sweep.yaml -o out --threads 8 --backend cpu --json'
    summary = subprocess.check_output(["sh", "-c", command, gpfit.path], cwd=tmp_path, timeout=120)
    assert json.loads(summary)["ok"] == 12
