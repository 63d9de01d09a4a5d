"""A sweep's folder through kills, edits, shards and company."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from sweep_project import Project, wait_until, write_data

GRID = {"kernel": ["rbf", "matern32"], "fit.seed": list(range(6))}
FIXTURE = Path(__file__).parent / "format-1"


@pytest.fixture
def project(gpfit):
    project = Project(gpfit, "a b's")
    project.write(GRID)
    return project


def test_threads_change_nothing(project):
    project.run("--threads", 5)
    assert project.outcome() == project.reference()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_the_same_command_finishes_what_is_missing(project, ending):
    expected = project.reference()
    with project.claiming(expected[0][0]["run"]), project.start() as process:
        wait_until(lambda: len(project.finished()) >= 3)
        process.send_signal(ending)
        assert process.wait() == (130 if ending == signal.SIGINT else -ending)
    before = project.finished()
    if ending == signal.SIGINT:
        assert {row["run"] for row in project.rows()} == set(before)
    assert project.run()["computed"] == 12 - len(before) > 0
    assert project.outcome() == expected
    assert before.items() <= project.finished().items()
    assert not list(project.out.glob("runs/*/.*"))


def test_two_processes_share_the_work(project):
    expected = project.reference()
    with project.start() as first, project.start() as second:
        summaries = [json.loads(process.communicate()[0]) for process in (first, second)]
    assert [summary["ok"] for summary in summaries] == [12, 12]
    assert sum(summary["computed"] for summary in summaries) == 12
    assert project.outcome() == expected


def test_a_run_is_taken_over_when_its_process_goes(project):
    key = project.reference()[0][0]["run"]
    with project.claiming(key), project.start() as process:
        assert "waiting for runs" in process.stderr.readline()
        assert key not in project.finished()
        (project.out / "claims").open().close()  # closing any descriptor drops this process's locks
        assert json.loads(process.communicate()[0])["ok"] == 12


@pytest.mark.parametrize("shards", [("1/3", "2/3", "3/3"), ("0/3", "1/3", "2/3")])
def test_shards_add_up_to_the_sweep(project, shards):
    for count, shard in enumerate(shards, 1):
        summary = project.run("--shard", shard)
        assert (summary["computed"], summary["missing"], len(project.rows())) == (
            4,
            12 - 4 * count,
            4 * count,
        )
    assert project.outcome() == project.reference()


def test_ranking_can_wait_for_the_last_shard(project):
    project.run("--shard", "2/2", "--rank-when-complete")
    assert not (project.out / "results.csv").exists()
    assert project.run("--collect")["missing"] == 6
    project.run("--shard", "1/2", "--rank-when-complete")
    assert len(project.rows()) == 12


def test_an_edited_grid_reuses_what_still_applies(project):
    project.write({"kernel": ["rbf", "matern32"], "noise": [0.1], "mean": [0, 1]})
    project.run()
    project.write(
        {"mean": [1, 0], "noise": [0.1], "kernel": {"renamed": "rbf", "new": "rq"}}, rank_by="loo_rmse"
    )
    assert project.run()["computed"] == 2
    assert sorted(row["kernel"] for row in project.rows()) == ["new", "new", "renamed", "renamed"]
    assert project.run("--set", "fit.starts=1")["computed"] == 4
    assert project.run("--set", "cv.folds=2")["computed"] == 4
    assert project.run()["computed"] == 0


def test_the_datas_content_counts_and_its_name_does_not(project):
    project.write({"data.file": ["a.csv", "b.csv"]})
    project.run()
    shutil.copy(project.folder / "a.csv", project.folder / "copy.csv")
    write_data(project.folder / "b.csv", seed=3)
    project.write({"data.file": ["a.csv", "b.csv", "copy.csv"]})
    summary = project.run()
    assert (summary["ok"], summary["computed"]) == (3, 1)


def test_data_that_changes_midway_is_not_stored_under_the_old_key(project):
    key = project.reference()[0][0]["run"]
    with project.claiming(key), project.start() as process:
        wait_until(lambda: len(project.finished()) == 11)
        write_data(project.folder / "a.csv", seed=3)
        (project.out / "claims").open().close()
        assert "a.csv changed while the sweep was running" in process.communicate()[1]
        assert process.returncode == 1
    assert key not in project.finished()


def test_damaged_runs_are_done_again(project):
    project.run()
    expected = project.outcome()
    first, second = (project.out / "runs" / row["run"] for row in project.rows()[:2])
    (first / "result.json").write_text('{"status": "o')
    (first / ".gpfit-1-0.tmp").write_text("half")
    (second / "model.json").unlink()
    assert project.run()["computed"] == 2
    assert project.outcome() == expected
    assert not (first / ".gpfit-1-0.tmp").exists()


def test_someone_elses_results_are_left_alone(project):
    project.out.mkdir()
    (project.out / "results.csv").write_text("mine")
    assert "no sweep wrote" in project.refusal()
    assert [path.read_text() for path in project.out.iterdir()] == ["mine"]


def test_a_later_format_is_refused(project):
    project.out.mkdir()
    (project.out / "gpfit-sweep.json").write_text('{"format": "gpfit-sweep", "version": 2}')
    assert "format version 2" in project.refusal()


def test_a_folder_of_format_1_is_still_reused(gpfit, tmp_path):
    shutil.copytree(FIXTURE, tmp_path / "old")
    table = tmp_path / "old/out/results.csv"
    table.unlink()
    summary = gpfit.json("sweep", "old/sweep.yaml", "-o", "old/out")
    assert (summary["ok"], summary["failed"], summary["computed"]) == (2, 1, 0)
    assert table.read_text() == (FIXTURE / "out/results.csv").read_text()
    assert "y_mean" in gpfit("predict", summary["top"][0]["model"], "old/data.csv").stdout
