"""What a sweep computes, how it ranks, and what it refuses."""

import pytest
from sweep_project import Project


@pytest.fixture
def project(gpfit):
    return Project(gpfit)


def test_each_run_equals_a_fit_of_its_own(project, gpfit):
    project.write({"kernel": {"smooth": "rbf", "rough": {"matern12": ["u", "v"]}}, "fit.seed": [1, 2]})
    summary = project.run()
    rows = project.rows()
    assert (summary["runs"], summary["ok"], summary["computed"], summary["groups"]) == (4, 4, 4, 1)
    assert list(rows[0])[:9] == [
        *("run", "kernel", "fit.seed", "status"),
        *("log_marginal_likelihood", "loo_rmse", "loo_nlpd", "seconds", "message"),
    ]
    assert [row["rank"] for row in rows] == ["1", "2", "3", "4"]
    assert rows == sorted(rows, key=lambda row: float(row["loo_nlpd"]))
    assert [run["run"] for run in summary["top"]] == [row["run"] for row in rows]

    row = next(row for row in rows if (row["kernel"], row["fit.seed"]) == ("rough", "2"))
    edits = ["model.yaml", "--set", "kernel={matern12: [u, v]}", "--seed", 2]
    assert float(row["log_marginal_likelihood"]) == gpfit.json("fit", *edits)["log_marginal_likelihood"]
    alone = gpfit.json("cv", *edits)
    assert float(row["loo_rmse"]) == pytest.approx(alone["rmse"], rel=1e-10)
    assert float(row["loo_nlpd"]) == pytest.approx(alone["nlpd"], rel=1e-10)

    stored = project.out / "runs" / row["run"]
    gpfit("fit", stored / "config.yaml", "-o", "again.json")
    predictions = [gpfit("predict", model, "b.csv").stdout for model in ("again.json", stored / "model.json")]
    assert predictions[0] == predictions[1]


@pytest.mark.parametrize(
    ("cv", "options"),
    [
        ({"folds": 3}, ["--folds", 3]),
        ({"folds": 3, "refit": True}, ["--folds", 3, "--refit"]),
        ({"group": "batch"}, ["--group", "batch"]),
        ({"folds": 2, "forward": "u"}, ["--folds", 2, "--forward", "u"]),
    ],
)
def test_cv_columns_equal_the_cv_command(project, gpfit, cv, options):
    project.write({"kernel": ["rbf", "matern32"]}, cv=cv)
    assert project.run("--seed", 5)["rank_by"] == "cv_nlpd"
    row = project.rows()[1]
    alone = gpfit.json("cv", "model.yaml", "--set", f"kernel={row['kernel']}", "--seed", 5, *options)
    assert float(row["cv_rmse"]) == pytest.approx(alone["rmse"], rel=1e-10)
    assert float(row["cv_nlpd"]) == pytest.approx(alone["nlpd"], rel=1e-10)


def test_a_group_column_is_no_input_of_the_stored_model(project, gpfit):
    project.write({"kernel": ["rbf"]}, cv={"group": "batch"})
    project.run()
    alone = gpfit.json("fit", "model.yaml", "--ignore", "batch")
    assert float(project.rows()[0]["log_marginal_likelihood"]) == alone["log_marginal_likelihood"]


def test_seeds_in_the_grid_leave_the_folds_alone(project):
    project.write({"fit.seed": [1, 2, 3]}, cv={"folds": 3})
    assert project.run("--set", "fit.starts=1")["groups"] == 1
    assert len({row["cv_nlpd"] for row in project.rows()}) == 1


@pytest.mark.parametrize(
    ("grid", "rank_by", "groups"),
    [
        ({"data.file": ["a.csv", "b.csv"]}, "loo_nlpd", 2),
        ({"data.rows": [12, 24]}, "loo_rmse", 2),
        ({"data.target": ["y", "v"]}, "loo_nlpd", 2),
        ({"data.inputs": [["u"], ["u", "v"]]}, "loo_nlpd", 1),
        ({"data.transform": ["none", "log"]}, "loo_nlpd", 1),
        ({"data.transform": ["none", "log"]}, "log_marginal_likelihood", 2),
        ({"data.standardize": [True, False]}, "log_marginal_likelihood", 2),
    ],
)
def test_only_comparable_runs_are_ranked_together(project, grid, rank_by, groups):
    project.write({"kernel": ["matern12", "rbf"]} | grid, rank_by=rank_by)
    assert project.run()["groups"] == groups
    sign = -1 if rank_by == "log_marginal_likelihood" else 1
    rows = project.rows()
    assert rows == sorted(rows, key=lambda row: (row["group"], sign * float(row[rank_by])))
    assert [int(row["rank"]) for row in rows] == list(range(1, 4 // groups + 1)) * groups


def test_a_bad_run_is_recorded_and_the_rest_go_on(project, gpfit):
    project.write({"kernel": ["rbff", "rbf"], "data.file": ["gone.csv", "a.csv"]})
    printed = gpfit("sweep", "sweep.yaml", "-o", "out").stdout
    assert "4 runs: 1 ok, 3 failed" in printed
    rows = {(row["kernel"], row["data.file"]): row for row in project.rows()}
    assert project.rows()[0] == rows["rbf", "a.csv"]
    assert "sweep.yaml:4:" in rows["rbff", "a.csv"]["message"]
    assert "gone.csv: No such file" in rows["rbf", "gone.csv"]["message"]
    assert [rows["rbff", "a.csv"][key] for key in ("status", "loo_nlpd", "rank")] == ["failed", "", ""]

    assert project.run()["computed"] == 0
    assert project.run("--retry-failed")["computed"] == 3
    (project.folder / "b.csv").rename(project.folder / "gone.csv")
    assert project.run()["ok"] == 2


def test_a_sweep_without_one_good_run_fails(project):
    project.write({"data.target": ["p", "q"]})
    assert "every run failed" in project.refusal(status=1)
    assert [row["status"] for row in project.rows()] == ["failed"] * 2


def test_an_enclosing_key_is_applied_first(project):
    project.write({"kernel.ard": [True, False], "kernel": [{"matern32": None}]})
    assert project.run()["ok"] == 2
    assert len({row["loo_nlpd"] for row in project.rows()}) == 2


def test_data_in_the_grid_is_found_beside_either_file(project, gpfit):
    inner = Project(gpfit, "inner")
    (project.folder / "b.csv").rename(project.folder / "outer.csv")
    project.write({"data.file": ["outer.csv", "b.csv"]}, base="inner/model.yaml")
    assert project.run(out=inner.out)["ok"] == 2


def test_set_reaches_the_sweep_file_and_the_base(project):
    project.write({"kernel": ["rbf"]})
    summary = project.run("--set", "cv.folds=2", "--set", "rank_by=cv_rmse", "--set", "data.rows=10")
    assert (summary["rank_by"], project.rows()[0]["rows"]) == ("cv_rmse", "10")


def test_labels_stay_text(project):
    project.write({"kernel": {'=1+1, "so"': "rbf"}})
    assert project.run()["top"][0]["grid"] == {"kernel": '=1+1, "so"'}
    assert project.rows()[0]["kernel"] == '\'=1+1, "so"'


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("data: {file: a.csv}", "not a sweep file"),
        ("base: gone.yaml", "gone.yaml"),
        ("base: model.yaml\ngird: {}", "did you mean 'grid'"),
        ("base: model.yaml\ngrid: {fit.strats: [1, 2]}", "did you mean 'starts'"),
        ("base: model.yaml\ngrid: {kernel: []}", "sweep.yaml:2:8: the grid has no alternatives for kernel"),
        ("base: model.yaml\ngrid: {kernel: [rbf, rbf]}", "lists rbf twice"),
        ("base: model.yaml\ngrid: {data.file: ['-']}", "needs a file"),
        ("base: model.yaml\nrank_by: cv_nlpd", "needs a cv section"),
        ("base: model.yaml\ncv: {folds: 1}", "cv.folds"),
        (
            "base: model.yaml\ngrid:\n" + "".join(f"  k{i}: [1, 2]\n" for i in range(70)),
            "more than 10000000 runs",
        ),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_sweep_file_is_refused_before_anything_is_written(project, text, complaint):
    project.sweep.write_text(text)
    assert complaint in project.refusal()
    assert not project.out.exists()


@pytest.mark.parametrize(
    ("slurm", "complaint"),
    [
        ({"partiton": "x"}, "did you mean 'partition'"),
        ({"options": ["--array=1-9"]}, "cannot hold --array"),
        ({"options": ["--wait"]}, "cannot hold --wait"),
        ({"options": {"qos": "low"}}, "must be a list"),
        ({"options": ["--qos=low", "script.sh"]}, "lists sbatch options"),
        ({}, "cannot find sbatch"),
    ],
)
def test_slurm_mistakes_are_named(project, slurm, complaint):
    project.write({"kernel": ["rbf"]}, slurm=slurm)
    assert complaint in project.refusal("--slurm", env={"PATH": str(project.folder)})


@pytest.mark.parametrize("shard", ["3/2", "0/0", "1", "-1/2", "1/2x"])
def test_a_bad_shard_is_refused(project, shard):
    project.write({"kernel": ["rbf"]})
    assert "--shard takes I/N" in project.refusal(f"--shard={shard}")


@pytest.mark.parametrize("name", ["sweep", "learning-curve"])
def test_the_examples_run(gpfit, root, name):
    quick = ["--set", "fit={starts: 1, max_iterations: 2}"]
    summary = gpfit.json("sweep", root / "configs" / f"{name}.yaml", "-o", "out", *quick)
    assert summary["ok"] == summary["runs"] >= 8
