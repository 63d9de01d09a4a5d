"""A folder with data, a base config and a sweep file, for the sweep tests."""

import contextlib
import csv
import fcntl
import math
import random
import subprocess
import time

import yaml

BASE = {"data": {"file": "a.csv", "target": "y"}, "kernel": "rbf", "fit": {"starts": 2}}


def write_data(path, seed, rows=24):
    generator = random.Random(seed)
    lines = ["u,v,batch,y"]
    for row in range(rows):
        u, v = generator.random(), generator.random()
        lines.append(f"{u:.4f},{v:.4f},{row % 4},{3 + math.sin(5 * u) + v + generator.gauss(0, 0.1):.4f}")
    path.write_text("\n".join(lines) + "\n")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


class Project:
    def __init__(self, gpfit, name="."):
        self.gpfit = gpfit
        self.folder = gpfit.folder / name
        self.folder.mkdir(exist_ok=True)
        self.sweep = self.folder / "sweep.yaml"
        self.out = self.folder / "out"
        write_data(self.folder / "a.csv", seed=1)
        write_data(self.folder / "b.csv", seed=2)
        (self.folder / "model.yaml").write_text(yaml.safe_dump(BASE))

    def write(self, grid, **others):
        self.sweep.write_text(yaml.safe_dump({"base": "model.yaml", "grid": grid} | others, sort_keys=False))

    def arguments(self, options, out):
        return ["sweep", self.sweep, "-o", out or self.out, *options]

    def run(self, *options, out=None, **checks):
        return self.gpfit.json(*self.arguments(options, out), **checks)

    def refusal(self, *options, status=2, **checks):
        return self.gpfit(*self.arguments(options, None), status=status, **checks).stderr

    @contextlib.contextmanager
    def start(self, *options):
        command = [self.gpfit.path, *self.arguments([*options, "--json"], None)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    def rows(self, out=None):
        with ((out or self.out) / "results.csv").open(newline="") as table:
            return list(csv.DictReader(table))

    def outcome(self, out=None):
        """Everything that should not depend on how the sweep was run: all but the times."""
        models = {path.parent.name: path.read_text() for path in (out or self.out).glob("runs/*/model.json")}
        return [row | {"seconds": None} for row in self.rows(out)], models

    def reference(self):
        """The outcome of one process on one thread."""
        self.run("--threads", 1, out=self.folder / "reference")
        return self.outcome(self.folder / "reference")

    def finished(self):
        return {path.parent.name: path.stat().st_ino for path in self.out.glob("runs/*/result.json")}

    @contextlib.contextmanager
    def claiming(self, *keys):
        """Holds runs as another process would, so that a sweep cannot end before the test is ready."""
        self.out.mkdir(exist_ok=True)
        with (self.out / "claims").open("a") as claims:
            for key in keys:
                fcntl.lockf(claims, fcntl.LOCK_EX, 1, (int(key, 16) >> 2) + 1)
            yield
