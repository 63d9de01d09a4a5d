import html
import math
import random
import re
from html.parser import HTMLParser

import pytest

MARKUP = "<b onclick='x'>&amp;\"%s</b>"


class Page(HTMLParser):
    """A report's headings, its table rows, and for each plot its texts and the points of its paths."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tag = source, None
        self.attributes, self.headings, self.rows, self.plots = set(), [], [], {}
        self.all_plots = []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tag, self.last = tag, dict(attributes)
        self.attributes |= set(self.last)
        if tag == "tr":
            self.rows.append([])
        elif self.last.get("role") == "img":
            self.plot = {"x": {}, "y": {}, "texts": []}
            self.plots.setdefault(self.last["aria-label"], self.plot)
            self.all_plots.append(self.plot)
        elif tag == "path":
            points = re.findall(r"[ML](-?\d+) (-?\d+)", self.last["d"])
            self.plot[self.last["class"]] = [(int(x) / 20, int(y) / 20) for x, y in points]

    def handle_endtag(self, tag):
        self.tag = None

    def handle_data(self, text):
        if self.tag in ("h1", "h2"):
            self.headings.append(text)
        elif self.tag == "td":
            self.rows[-1].append(text)
        elif self.tag == "text" and "class" in self.last:
            self.plot["texts"].append(text)
        elif self.tag == "text":
            side = "y" if self.last["text-anchor"] == "end" else "x"
            self.plot[side][text] = float(self.last[side].rstrip("%"))


def report(gpfit, *arguments):
    page = Page(gpfit("report", *arguments, "-o", "-").stdout)
    assert not re.search(r"<script|https?:|url\(|(?<!\.)\b(nan|inf)\b", page.source)  # a config may hold .inf
    assert not page.attributes & {"onclick", "src", "href"}
    return page


def read_off(plot, path):
    """A path's points in the data's units, as a reader finds them from the ticks of linear axes."""

    def value(ticks, at):
        (low, low_at), *_, (high, high_at) = ticks.items()
        return float(low) + (at - low_at) / (high_at - low_at) * (float(high) - float(low))

    return [(value(plot["x"], x), value(plot["y"], y)) for x, y in plot[path]]


def write_table(path, header, rows):
    lines = [",".join('"' + str(cell).replace('"', '""') + '"' for cell in row) for row in [header, *rows]]
    path.write_text("\n".join(lines))


def test_a_series_is_drawn_where_its_ticks_say(gpfit, model, tmp_path):
    page = report(gpfit, model)
    assert page.headings == [
        *("Model of y", "Data and fit", "One cycle", "The terms", "How well it predicts"),
        *("Residuals", "The worst rows", "The kernel"),
        *("How well the data settle the parameters", "The search for the parameters"),
    ]
    plot = page.plots["y against t"]
    assert list(plot["x"]) == ["0", "10", "20", "30"]
    data = [tuple(map(float, line.split(","))) for line in (tmp_path / "series.csv").read_text().split()[1:]]
    for drawn, row in zip(read_off(plot, "dots ink"), data, strict=True):
        assert drawn == pytest.approx(row, abs=0.03)
    for t, mean in read_off(plot, "line c0")[:900]:
        assert mean == pytest.approx(10 + 0.3 * t + math.sin(2 * math.pi * t / 5), abs=0.25)
    assert read_off(page.plots["rows inside it (%) against interval (%)"], "line c0")[-1] == pytest.approx(
        (100, 100), abs=0.1
    )


def test_a_band_shows_the_shape_of_a_term_whose_level_is_unknown(gpfit, series):
    page = report(gpfit, series, "--set", "kernel.sum.1.scale={value: 100, fixed: true}")
    trend = page.plots["part of y against t"]
    band = read_off(trend, "band c0")
    assert 0 < band[-500][1] - band[499][1] < 0.5  # the level alone is uncertain by several units


def test_the_headline_likelihood_is_in_own_units(gpfit, series):
    fit = gpfit.json("fit", series, "-o", "model.json")
    assert abs(fit["own_log_marginal_likelihood"] - fit["log_marginal_likelihood"]) > 1
    assert f"<dd>{fit['own_log_marginal_likelihood']:.2f} <small>in own" in report(gpfit, "model.json").source


def test_a_period_is_folded_without_the_other_terms(gpfit, model, tmp_path):
    start = float((tmp_path / "series.csv").read_text().split()[1].split(",")[0])
    plot = report(gpfit, model).plots["part of y against phase"]
    line = read_off(plot, "line c1")
    level = sum(part for _, part in line[1:]) / len(line[1:])
    for phase, part in line + read_off(plot, "dots ink"):
        assert part - level == pytest.approx(math.sin(2 * math.pi * (start / 5 + phase)), abs=0.35)


def unfitted(kernel, **keys):
    keys |= {"kernel": kernel, "fit.max_iterations": 0, "data.normalize": "false"}
    return ("--target", "y", *(word for key, value in keys.items() for word in ("--set", f"{key}={value}")))


def test_a_long_series_shows_its_peaks_and_its_stretches(gpfit, tmp_path):
    times = [*range(300), *range(9000, 9300)]
    write_table(tmp_path / "a.csv", ["t", "y"], [(t, 9 if t == 9151 else 2 * math.sin(t)) for t in times])
    page = report(gpfit, "a.csv", *unfitted("{matern12: t, lengthscale: 1}", noise=1e-4))
    lines = [read_off(plot, "line c0") for plot in page.all_plots[:4]]
    assert [max(y for _, y in line) for line in lines] == pytest.approx([9, 2, 9, 9], abs=0.05)
    ends = [end for line in lines[1:3] for end in (line[0][0], line[-1][0])]
    assert ends == pytest.approx([0, 299, 9000, 9299], abs=1)
    assert lines[3][-1][0] - lines[3][0][0] < 150 and "Close-up" in page.source


def test_a_quick_cycle_is_not_drawn_as_a_slow_one(gpfit, tmp_path):
    draw = random.Random(0)
    times = [0, 999, *(draw.uniform(0, 999) for _ in range(40))]  # an even grid would hit one phase
    write_table(tmp_path / "a.csv", ["t", "y"], [(t, math.sin(2 * math.pi * t)) for t in times])
    page = report(gpfit, "a.csv", *unfitted("{periodic: t, period: 1, lengthscale: 1}", noise=1e-4))
    line = [y for _, y in read_off(page.plots["y against t"], "line c0")[:30]]
    assert (min(line), max(line)) == pytest.approx((-1, 1), abs=0.1)


def test_a_chosen_model_gives_its_reasons_and_the_scale_of_its_terms(gpfit, root):
    airline = root / "tests/diagnostics/fixtures/airline.csv"
    fit = gpfit.json("fit", airline, "--target", "passengers", "-o", "model.json")
    page = report(gpfit, "model.json")
    assert all(f"<li>{reason}</li>" in html.unescape(page.source) for reason in fit["chosen"][0]["reasons"])
    assert "part of log passengers against year" in page.plots
    phase, _ = max(
        read_off(page.plots["part of passengers against phase"], "dots ink"), key=lambda dot: dot[1]
    )
    assert 0.45 < phase < 0.62  # July or August


def test_a_crowd_of_rows_gets_a_map_of_its_own(gpfit, tmp_path):
    draw = random.Random(0)
    places = [(draw.random(), draw.random()) for _ in range(1501)]
    write_table(tmp_path / "a.csv", ["a", "b", "y"], [(a, b, a + b) for a, b in places])
    page = report(gpfit, "a.csv", *unfitted("rbf"))
    assert page.plots["Observed y"]["cell"]
    assert not [name for name in page.plots["Predicted y"] if "site" in name or "ring" in name]


@pytest.mark.parametrize("inputs", [["x"], ["x", "z"]])
def test_an_exposure_is_no_input_and_counts_are_drawn_as_rates(gpfit, tmp_path, inputs):
    draw = random.Random(0)
    rows = [(draw.choice([100, 1000, 5000]), i / 39, draw.random()) for i in range(40)]
    write_table(tmp_path / "a.csv", ["hours", "x", "z", "y"], [(*r, round(r[0] * (1 + r[1]))) for r in rows])
    keys = ("--set", "likelihood=poisson", "--set", "data.exposure=hours", "--set", "kernel=rbf")
    gpfit("fit", "a.csv", "--target", "y", "--inputs", ",".join(inputs), *keys, "-o", "model.json")
    ranked = gpfit.json("importance", "model.json")["inputs"]
    assert list(ranked) == inputs and ranked["x"]["total"] > 0.95
    page = report(gpfit, "model.json")
    assert ("Maps" in page.headings) == ("Which inputs matter" in page.headings) == (len(inputs) == 2)
    assert "y per hours against hours" not in page.plots
    plot = page.plots["y per hours against x"]
    for x, rate in read_off(plot, "line c0") + (read_off(plot, "dots ink") if inputs == ["x"] else []):
        assert rate == pytest.approx(1 + x, abs=0.06)


def test_inputs_come_in_order_of_importance_and_names_stay_text(gpfit, tmp_path):
    draw = random.Random(0)
    rows = [(draw.random(), 10 ** draw.uniform(-4, 0), draw.choice([MARKUP, "plain"])) for _ in range(30)]
    rows = [(*row, math.log10(row[1]) + (row[2] == "plain")) for row in rows]
    write_table(tmp_path / "runs.csv", ["idle", "rate", MARKUP, f"y{MARKUP}"], rows)
    page = report(gpfit, "runs.csv", "--target", f"y{MARKUP}", "--set", "data.log=[rate]")
    assert page.headings[0] == f"Model of y{MARKUP}"
    assert [row[0] for row in page.rows[1 : page.rows.index([], 1)]] == ["rate", MARKUP, "idle"]
    assert list(page.plots[f"y{MARKUP} against rate"]["x"])[:3] in (
        ["0.0001", "0.001", "0.01"],
        ["0.001", "0.01", "0.1"],
    )
    assert MARKUP in page.plots[f"{MARKUP} against y{MARKUP}"]["texts"]


@pytest.mark.parametrize(
    ("cells", "tick", "name"),
    [
        ([f"2024-{month:02}" for month in range(1, 12)], "2024-07", "x"),
        ([f"2024-03-{day:02}" for day in range(1, 5)], "Mar 03", "x, from 2024-02-29"),
        ([f"2024-03-01T{hour:02}:00" for hour in range(6, 18)], "12:00", "x, from 2024-03-01"),
        ([10**13 + 100 * i for i in range(9)], "400", "x, from 10000000000000"),
        ([i * 1e-9 for i in range(9)], "4e-9", "x"),
        ([7, 7, 7], "7", "x"),
        ([7], "7", "x"),
    ],
)
def test_ticks_suit_the_input(gpfit, tmp_path, cells, tick, name):
    write_table(tmp_path / "runs.csv", ["x", "y"], [(cell, math.sin(i)) for i, cell in enumerate(cells)])
    plot = report(gpfit, "runs.csv", "--target", "y").plots["y against x"]
    assert tick in plot["x"] and name in plot["texts"]


def test_a_long_name_is_shortened_to_fit_its_axis(gpfit, tmp_path):
    name = "Température de la chambre de combustion à la sortie du brûleur (°C)"
    write_table(tmp_path / "runs.csv", [name, "y"], [(i, math.sin(i)) for i in range(9)])
    page = report(gpfit, "runs.csv", "--target", "y")
    assert "Température de la c…rtie du brûleur (°C)" in page.plots[f"y against {name}"]["texts"]


def test_a_sweep_shows_its_ranking_and_its_failures(gpfit, series, tmp_path):
    (tmp_path / "sweep.yaml").write_text(
        "base: series.yaml\ngrid:\n  kernel: {smooth: rbf, <i>rough: matern12, broken: {rbf: absent}}\n"
        "  noise: [0.01, 0.1, 1]\n"
    )
    gpfit("sweep", "sweep.yaml", "-o", "out")
    page = report(gpfit, "out")
    ranked = [line.split(",")[1:3] for line in (tmp_path / "out/results.csv").read_text().splitlines()[1:7]]
    assert [row[1:3] for row in page.rows[1:7]] == ranked
    assert [row[0] for row in page.rows[8:]] == ["broken"] * 3
    assert "absent" in page.rows[8][2]
    assert "<i>rough" in page.plots["kernel against loo_nlpd"]["texts"]
    assert "noise (log scale)" in page.plots["loo_nlpd against noise"]["texts"]


@pytest.mark.parametrize(
    ("goal", "steps"), [("minimize", [(1, 5), (4, 3), (6, 2)]), ("maximize", [(1, 5), (2, 7)])]
)
def test_a_log_shows_the_best_so_far(gpfit, tmp_path, goal, steps):
    results = [5, 7, "failed", 3, "", 2, 6]
    write_table(tmp_path / "log.csv", ["x", "y"], [(i / 10, y) for i, y in enumerate(results)])
    (tmp_path / "tune.yaml").write_text(
        f"data: {{file: log.csv, target: y}}\ngoal: {goal}\nspace: {{x: {{range: [0, 1]}}}}\n"
    )
    page = report(gpfit, "tune.yaml")
    corners = [(round(x), round(y)) for x, y in read_off(page.plots["y against trial"], "line c1")]
    assert corners[::2] == steps and corners[-1] == (7, steps[-1][1])
    assert [row[0] for row in page.rows[:2]] == [str(number) for number in steps[-1]]


def test_a_log_of_20000_trials_stays_small(gpfit, tmp_path):
    draw = random.Random(0)
    names = [f"x{i}" for i in range(4)]
    write_table(
        tmp_path / "log.csv", [*names, "y"], [[f"{draw.random():.4}" for _ in range(5)] for _ in range(20000)]
    )
    space = ", ".join(f"{name}: {{range: [0, 1]}}" for name in names)
    (tmp_path / "tune.yaml").write_text(
        f"data: {{file: log.csv, target: y}}\ngoal: minimize\nspace: {{{space}}}\n"
    )
    result = gpfit.json("report", "tune.yaml", "-o", "page.html")
    assert (tmp_path / "page.html").stat().st_size == result["bytes"] < 500_000


def test_a_failure_writes_no_page(gpfit, model, tmp_path):
    (tmp_path / "cut.json").write_text((tmp_path / model).read_text()[:200])
    assert "cut.json" in gpfit("report", "cut.json", "-o", "page.html", status=2).stderr
    assert "-o FILE.html" in gpfit("report", model, status=2).stderr
    assert not (tmp_path / "page.html").exists()
