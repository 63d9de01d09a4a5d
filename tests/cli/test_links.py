"""A symbolic link given as an output is written through, whether or not its target exists."""

import pytest


@pytest.fixture(autouse=True)
def inputs(gpfit, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i},{i * i % 7}\n" for i in range(12)))
    (tmp_path / "m.yaml").write_text("data: {file: t.csv, target: y}\n")
    (tmp_path / "s.yaml").write_text("base: m.yaml\ngrid: {fit.seed: [1]}\n")
    gpfit("fit", "m.yaml", "-o", "m.json")
    (tmp_path / "store").mkdir()


WRITERS = ["fit m.yaml", "predict m.json t.csv", "cv m.yaml", "report m.json", "find-kernel m.yaml --fits 2"]


@pytest.mark.parametrize("command", [*WRITERS, "sweep s.yaml"])
def test_a_chain_of_dangling_links_is_kept(gpfit, tmp_path, command):
    (tmp_path / "out").symlink_to("store/latest")
    (tmp_path / "store/latest").symlink_to("result")
    gpfit(*command.split(), "-o", "out")
    assert (tmp_path / "out").is_symlink() and (tmp_path / "store/latest").is_symlink()
    assert sorted(path.name for path in (tmp_path / "store").iterdir()) == ["latest", "result"]
    assert (tmp_path / "store/result").stat().st_size > 0


@pytest.mark.parametrize("command", WRITERS[:2])
@pytest.mark.parametrize(("target", "cause"), [("absent/result", "absent/result"), ("out", "symbolic links")])
def test_a_link_that_leads_nowhere_is_refused(gpfit, tmp_path, command, target, cause):
    (tmp_path / "out").symlink_to(target)
    assert cause in gpfit(*command.split(), "-o", "out", status=2).stderr
    assert (tmp_path / "out").is_symlink()


def test_a_new_log_is_started_through_a_link(gpfit, tmp_path):
    (tmp_path / "log.csv").symlink_to(tmp_path / "store/log.csv")
    space = ["--set", "goal=minimize", "--set", "space.x.range=[0, 1]"]
    gpfit("suggest", "m.yaml", "--data", "log.csv", "--append", *space)
    assert (tmp_path / "store/log.csv").read_text().startswith("x,y\n")
