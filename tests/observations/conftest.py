"""Models of generated tables."""

import csv
import io
import json

import numpy as np
import pytest


class Project:
    """Tables and one config, model.yaml, in the test's folder."""

    def __init__(self, gpfit):
        self.gpfit = gpfit

    def table(self, name="data.csv", **columns):
        with open(self.gpfit.folder / name, "w", newline="") as file:
            csv.writer(file).writerows(
                [columns, *zip(*(np.asarray(c).tolist() for c in columns.values()), strict=True)]
            )
        return name

    def config(self, data=None, **keys):
        document = {"data": {"file": "data.csv", "target": "y"} | (data or {})} | keys
        (self.gpfit.folder / "model.yaml").write_text(json.dumps(document, default=str))
        return "model.yaml"

    def fit(self, data=None, **keys):
        return self.gpfit.json("fit", self.config(data, **keys), "-o", "model.json")

    def eval(self, data=None, **keys):
        return self.gpfit.json("eval", self.config(data, **keys))

    def refusal(self, data=None, command="eval", **keys):
        return self.gpfit(command, self.config(data, **keys), status=2).stderr

    def predict(self, path=None, *options, model="model.json", **columns):
        text = self.gpfit("predict", model, path or self.table("new.csv", **columns), *options).stdout
        return np.genfromtxt(
            io.StringIO(text), delimiter=",", names=True, dtype=None, encoding="utf-8", ndmin=1
        )


@pytest.fixture
def project(gpfit):
    return Project(gpfit)


@pytest.fixture
def random():
    return np.random.default_rng(0)
