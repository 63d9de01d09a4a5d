"""data.where, data.sample, data.coordinates, and the report's maps."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "fixtures"
GLOBE = {"coordinates": {"latitude": "lat", "longitude": "lon"}}
STILL = {"max_iterations": 0}


def stored(gpfit, name):
    table = json.loads((gpfit.folder / "model.json").read_text())["table"]
    return next(column["cells"] for column in table["columns"] if column["name"] == name)


@pytest.fixture
def survey(project):
    x = np.arange(60)
    days = (np.datetime64("2024-01-01") + x).astype(str)
    project.table(
        x=x, site=np.resize(["a", "b", "c"], 60), plot=x % 4, day=days, y=["oops", *np.sin(x[1:] / 5)]
    )


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"site": "b", "x": {"max": 10}}, [1, 4, 7, 10]),
        ({"site": ["b", "c"], "plot": 2.0, "x": {"min": 10, "max": 30}}, [10, 14, 22, 26]),
        ({"day": {"min": "2024-02-27"}}, [57, 58, 59]),
        ({"day": ["2024-01-03", "2024-01-05T00:00"]}, [2, 4]),
        ({"half": {"min": 1, "max": 2}}, [2, 3, 4]),
    ],
)
def test_where_keeps_the_rows_that_meet_every_entry(project, gpfit, survey, where, kept):
    project.fit({"where": where, "inputs": "x"}, features={"half": {"ratio": ["x", 2]}}, fit=STILL)
    assert stored(gpfit, "x") == kept
    assert len(project.predict(x=[0, 100])) == 2


def test_where_leaves_a_pinned_column_out_and_notes_a_value_that_no_row_has(project, gpfit, survey):
    assert project.fit({"where": {"site": "b"}}, fit=STILL)["inputs"] == ["x", "plot", "day"]
    notes = gpfit("eval", project.config({"where": {"site": ["b", "d"]}})).stderr
    assert "no row has 'd' as its 'site'" in notes and "left out 40 of 60 rows, by data.where" in notes
    assert "data.where leaves no row" in project.refusal({"where": {"site": "d"}})
    assert "the nearest is 'site'" in project.refusal({"where": {"sight": "a"}})
    assert "is above its max" in project.refusal({"where": {"x": {"min": 3, "max": 2}}})


def test_a_sample_is_drawn_evenly_by_the_seed(project, gpfit, survey):
    def draw(seed):
        project.fit({"where": {"x": {"min": 1}}, "sample": 20}, fit=STILL | {"seed": seed})
        return stored(gpfit, "x")

    draws = [draw(seed) for seed in range(12)]
    assert draws[0] == draw(0) != draws[1] and {len(set(rows)) for rows in draws} == {20}
    assert np.mean(draws) == pytest.approx(30, abs=3) and len(np.unique(draws)) > 55
    assert "not both" in project.refusal({"sample": 5, "rows": 5})


def test_a_sample_keeps_a_row_whole(project, gpfit):
    project.table(x=range(30), a=np.sin(range(30)), b=np.cos(range(30)))
    project.fit({"target": ["a", "b"], "sample": 8}, fit=STILL)
    assert np.unique(stored(gpfit, "x"), return_counts=True)[1].tolist() == [2] * 8


def test_the_head_of_a_sorted_table_points_to_sample(project, gpfit, random):
    x = random.random(100)
    for column, is_sorted in (x, False), (np.sort(x), True):
        project.table(x=column, y=random.normal(size=100))
        assert ("data.sample" in gpfit("eval", project.config({"rows": 30})).stderr) == is_sorted


def test_coordinates_make_a_strip_isotropic(project):
    data = {"file": FIXTURES / "strip.csv", "target": "z", "coordinates": ["x", "y"]}
    assert project.fit(data, kernel={"matern52": ["x", "y"], "ard": False})["loo_rmse"] <= 0.56


def test_distance_is_the_chord_in_km(project, random):
    lat, lon, depth, y = (
        random.uniform(-90, 90, 30),
        random.uniform(-180, 360, 30),
        random.random(30),
        random.normal(size=30),
    )
    project.table(lon=lon, depth=depth, lat=lat, y=y)
    kernel = {"matern12": None, "scale": 1, "lengthscale": {"value": [5000, 0.7], "units": "own"}}
    found = project.fit(GLOBE | {"standardize": False}, kernel=kernel, noise=0.1, mean=0, fit=STILL)
    a, b = np.radians(lat), np.radians(lon)
    haversine = (
        np.sin(np.subtract.outer(a, a) / 2) ** 2
        + np.outer(np.cos(a), np.cos(a)) * np.sin(np.subtract.outer(b, b) / 2) ** 2
    )
    covariance = np.exp(
        -np.hypot(2 * 6371 * np.sqrt(haversine) / 5000, np.subtract.outer(depth, depth) / 0.7)
    )
    noisy = covariance + 0.1 * np.eye(30)
    expected = -(y @ np.linalg.solve(noisy, y) + np.linalg.slogdet(2 * np.pi * noisy)[1]) / 2
    assert found["log_marginal_likelihood"] == pytest.approx(expected)
    assert found["parameters"]["kernel.lengthscale[lat,lon]"]["own_value"] == pytest.approx(5000)
    assert project.predict("data.csv")["y_mean"] == pytest.approx(covariance @ np.linalg.solve(noisy, y))

    transforms = json.loads((project.gpfit.folder / "model.json").read_text())["transforms"]
    tilt, turn = (
        np.radians(transforms["centre"]["latitude"]),
        b - np.radians(transforms["centre"]["longitude"]),
    )
    axes = (
        np.cos(a) * np.sin(turn),
        np.sin(a) * np.cos(tilt) - np.cos(a) * np.sin(tilt) * np.cos(turn),
        np.sin(a) * np.sin(tilt) + np.cos(a) * np.cos(tilt) * np.cos(turn) - 1,
    )
    assert [item["least"] for item in transforms["inputs"][:3]] == pytest.approx(6371 * np.min(axes, 1))


def test_no_shift_of_longitude_changes_the_model(project, gpfit):
    table = np.genfromtxt(FIXTURES / "quakes.csv", delimiter=",", names=True)[:300]
    results = []
    for shift in 0, 97.3, 540:
        project.table(lat=table["lat"], lon=(table["lon"] + shift + 180) % 360 - 180, y=table["depth"])
        fit = project.fit(GLOBE)
        results.append(
            [fit["log_posterior"], fit["loo_rmse"], *project.predict(lat=[-20], lon=[181 + shift])["y_mean"]]
        )
        if shift == 0:
            across = re.search(
                r"<h2>Maps.*?class=name", gpfit("report", "model.json", "-o", "-").stdout, re.S
            )[0]
            assert re.findall(r"middle>(-?\d+)<", across) == ["170", "175", "180", "185"]
    assert results[1] == pytest.approx(results[0], rel=1e-6) and results[2] == pytest.approx(
        results[0], rel=1e-6
    )
    assert re.fullmatch(r"\w+\(lat, lon\)", gpfit.json("find-kernel", "model.yaml", "--terms", 1)["formula"])


def test_bad_places_are_refused(project):
    project.table(lat=[10, 120], lon=[5, 6], y=[1, 2])
    assert "data.csv:3:1: the latitude 'lat' is 120" in project.refusal(GLOBE)
    assert "needs both a latitude and a longitude" in project.refusal({"coordinates": {"latitude": "lat"}})
    assert "rotate cannot be used over both" in project.refusal(GLOBE, kernel={"rbf": None, "rotate": True})


def test_a_map_shades_the_prediction_where_it_belongs(project, gpfit, random):
    x, z = random.random((2, 60))
    project.table(x=x, z=z, y=x + 3 * z)
    project.fit()
    first = re.search(
        r"<figure class=map>.*?</figure>", gpfit("report", "model.json", "-o", "-").stdout, re.S
    )[0]
    shades = [
        np.array(re.findall(r"M(\d+) (\d+)H(\d+)", path), int)
        for path in re.findall(r'<path class=cell[^>]* d="([^"]*)"', first)
    ]
    assert sum((runs[:, 2] - runs[:, 0]).sum() for runs in shades) == 80 * 2000  # every cell, once
    assert shades[0][0, :2].tolist() == [0, 2000] and shades[-1][-1, 1:].tolist() == [25, 2000]
    assert re.search(r'dots site" d="([^"]*)', first)[1].count("M") == 60


def test_a_log_target_is_mapped_within_its_rows(project, gpfit, random):
    x = random.random(40)
    z = x + random.normal(0, 0.1, 40)  # two corners have no rows
    y = np.exp(5 * (x - z) + random.normal(0, 0.01, 40))
    project.table(x=x, z=z, y=y)
    project.fit({"transform": "log"})
    page = gpfit("report", "model.json", "-o", "-").stdout
    ends = re.search(r"Predicted median of y.*?<div class=key>≤ ([\d.]+)<.*?</svg>≥ ([\d.]+) ", page, re.S)
    assert [float(end) for end in ends.groups()] == pytest.approx([y.min(), y.max()], rel=0.01)
    assert "Standard deviation of log y" in page


def test_a_map_fades_far_from_its_rows(project, gpfit, random):
    x = np.linspace(0, 1, 40)
    project.table(x=x, z=x + random.normal(0, 0.02, 40), y=np.sin(20 * x))
    project.fit(kernel={"rbf": ["x", "z"], "lengthscale": 0.1}, noise=0.01, fit={"max_iterations": 0})
    (veil,) = re.findall(r'"cell veil" d="([^"]*)', gpfit("report", "model.json", "-o", "-").stdout)
    runs = np.array(re.findall(r"M(\d+) (\d+)H(\d+)", veil), int)
    assert runs[0, 1:].tolist() == [2000, 2000] and runs[0, 0] > 0  # the bottom right, and not the left
    assert 0.5 < (runs[:, 2] - runs[:, 0]).sum() / (80 * 2000) < 0.9


def test_a_place_is_named_by_its_columns(project, gpfit, random):
    project.table(lat=random.uniform(0, 9, 8), lon=random.uniform(0, 9, 8), y=random.random(8))
    config = project.config({"coordinates": {"latitude": "lat", "longitude": "lon"}})
    assert "Inputs: lat,lon\n\nkernel: matern52 of lat,lon\n" in gpfit("explain", config).stdout
