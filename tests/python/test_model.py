import datetime
import io
import multiprocessing
import os
import pickle
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from gpfit import InputError, Model, Note, kernels
from gpfit.kernels import RBF, RQ, Constant, Matern52, Mix, Periodic


def wave(rows, inputs=2, seed=0):
    generator = np.random.default_rng(seed)
    x = generator.random((rows, inputs))
    return x, np.sin(6 * x[:, 0]) + x[:, 1] + 0.05 * generator.normal(size=rows)


def test_a_config_file_gives_the_published_likelihood(root):
    assert Model(config=root / "configs/co2.yaml").evaluate() == pytest.approx(-117.023, abs=1e-3)


def test_text_mappings_and_objects_are_the_same_kernel():
    text = """
    sum:
      - {scale: 2, product: [{rbf: x0}, {periodic: x1, period: 0.5}]}
      - {rq: [x0, x1], alpha: {value: 2, bounds: [0.1, .inf]}}
      - mix: [matern52, constant]
    """
    alpha = {"value": 2, "bounds": [0.1, np.inf]}
    mapping = {
        "sum": [
            {"scale": 2, "product": [{"rbf": "x0"}, {"periodic": "x1", "period": 0.5}]},
            {"rq": ["x0", "x1"], "alpha": alpha},
            {"mix": ["matern52", "constant"]},
        ]
    }
    objects = (
        np.float64(2) * RBF(0) * Periodic("x1", period=0.5)
        + RQ([0, 1], alpha=alpha)
        + Mix(Matern52(), Constant())
    )
    models = [Model(*wave(20), kernel=kernel) for kernel in (text, mapping, objects)]
    assert len({model.evaluate() for model in models}) == 1
    assert models[0].parameters.keys() == models[2].parameters.keys()
    assert models[2].parameters["kernel.0.scale"]["value"] == 2


def test_a_frame_gives_what_the_command_gives(root, gpfit, tmp_path):
    path = root / "datasets/digits-trials.csv"
    config = (
        "data: {inputs: [learning_rate, momentum, optimizer, nesterov], empty_inputs: fill}\nfit: {starts: 1}"
    )
    (tmp_path / "model.yaml").write_text(config)
    gpfit("fit", "model.yaml", "--data", path, "--set", "data.target=loss", "-o", "command.json")
    frame = pd.read_csv(path)
    expected = pd.read_csv(io.StringIO(gpfit("predict", "command.json", path).stdout))
    for model in Model(frame, "loss", config).fit(), Model.load(tmp_path / "command.json"):
        for name, values in model.predict(frame[frame.columns[::-1]])._asdict().items():
            np.testing.assert_allclose(values, expected[f"loss_{name}"], rtol=1e-9)


def test_dates_categories_and_nullable_numbers():
    frame = pd.DataFrame(
        {
            "day": pd.date_range("2024-01-01", periods=30),
            "line": pd.Categorical([1, 2, 3] * 10),
            "dose": pd.array([None, *range(29)], dtype="Int64"),
        }
    )
    y = np.arange(30) / 10 + np.tile([0, 5, 0], 10)
    model = Model(frame, y, data={"empty_inputs": "fill"}).fit()
    np.testing.assert_allclose(model.predict(frame).mean, y, atol=0.05)
    with pytest.warns(Note, match="line"):
        model.predict({"day": ["2024-02-05"], "line": ["new"], "dose": [3]})


def test_posterior_gradients_covariance_and_components():
    x, y = wave(40)
    model = Model(x, y, kernel=RBF(0, name="wave") + RBF(1, name="slope"), noise=0.01)
    points, step = wave(5, seed=1)[0], np.array([1e-6, 0])
    posterior = model.posterior(points, gradients=True, covariance=True)
    above, below = model.posterior(points + step), model.posterior(points - step)
    np.testing.assert_allclose(posterior.mean_gradient[:, 0], (above.mean - below.mean) / 2e-6, rtol=1e-5)
    np.testing.assert_allclose(np.diag(posterior.covariance), posterior.variance, rtol=1e-8)
    parts = sum(model.posterior(points, component=name).mean for name in model.components)
    assert np.ptp(posterior.mean - parts) < 1e-9
    np.testing.assert_allclose(model.sample(points, 4000).var(axis=0), posterior.variance, rtol=0.15)


def test_added_rows_validation_and_importance():
    x, y = wave(80, inputs=3)
    model = Model(x[:40], y[:40]).fit()
    before = model.predict(x[40:]).sd_latent
    assert (model.add(x[40:], y[40:]).predict(x[40:]).sd_latent < before).all()
    assert model.refit().summary["rows"] == 80
    assert 0.04 < model.cross_validate(5)["rmse"] < 0.08
    assert list(model.importance()) == ["x0", "x1", "x2"]


def test_pickling_keeps_every_bit():
    x, y = wave(30)
    model = Model(x, y, kernel=Matern52(1)).fit()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(x), model.predict(x))


def test_errors_carry_the_librarys_message():
    x, y = wave(10)
    with pytest.raises(InputError, match="matern52"):
        Model(x, y, kernel="matern25")
    with pytest.raises(ValueError, match="should hold 10 values"):
        Model(x, y[:5])
    with pytest.raises(InputError, match="2 columns"):
        Model(x, y).predict(x[:, :1])


def test_ctrl_c_stops_a_fit_while_other_threads_run():
    model = Model(*wave(900, inputs=8), fit={"starts": 200})
    # The timer's thread needs the GIL, so the signal comes only if the fit has released it.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert model.summary["interrupted"] or not model.summary["fitted"]


def test_an_exception_from_another_signals_handler_is_not_lost():
    def out_of_time(number, frame):
        raise TimeoutError

    model = Model(*wave(900, inputs=8), fit={"starts": 200})
    before = signal.signal(signal.SIGALRM, out_of_time)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(TimeoutError):
            model.fit()
    finally:
        assert signal.signal(signal.SIGALRM, before) is out_of_time


def test_other_shapes_of_the_same_data():
    x, y = wave(20)
    frame = pd.DataFrame(x, columns=["a", "b"])
    model = Model(frame, y)
    assert Model(frame.to_records(index=False), y[:, None]).evaluate() == model.evaluate()
    assert model.predict({"b": x[0, 1], "a": x[0, 0]}).mean == model.predict(frame[:1]).mean
    durations = Model(frame.assign(a=pd.to_timedelta(np.arange(20), unit="min")), y)
    assert durations.parameters["kernel.lengthscale[a]"]["own_value"] == pytest.approx(
        Model(frame.assign(a=np.arange(20) * 60), y).parameters["kernel.lengthscale[a]"]["own_value"]
    )
    with pytest.raises(InputError, match="no X"):
        Model(None, y)


def test_masked_values_are_empty_cells_and_the_note_points_at_the_caller():
    x, y = wave(20)
    with pytest.warns(Note) as notes:
        model = Model(x, np.ma.masked_array(y, np.arange(20) < 3))
    assert model.evaluate() == pytest.approx(Model(x[3:], y[3:]).evaluate())
    assert notes[0].filename == __file__
    with pytest.raises(InputError, match="has no value"):
        Model(np.ma.masked_greater(x, 0.9), y, data={"empty_inputs": "error"})


def test_threads_and_forked_children_share_a_model():
    x, y = wave(300)
    model = Model(x, y, threads=2)
    expected = model.predict(x).sd
    with ThreadPoolExecutor(3) as pool:
        for prediction in pool.map(model.predict, [x] * 6):
            np.testing.assert_array_equal(prediction.sd, expected)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(model.predict(x).sd, expected)
    )
    child.start()
    child.join()
    assert child.exitcode == 0


def exit_status_of_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    child.kill()
    child.join()
    return child.exitcode


def test_a_child_can_use_a_model_that_another_thread_keeps_busy():
    x, y = wave(200)
    model, done = Model(x, y, threads=2), threading.Event()
    expected = model.sample(x, 1)

    def use():
        np.testing.assert_array_equal(model.sample(x, 1), expected)

    def keep_busy():
        while not done.is_set():
            use()

    with ThreadPoolExecutor(2) as pool:
        threads = [pool.submit(keep_busy) for _ in range(2)]
        try:
            for _ in range(5):
                assert exit_status_of_child(use) == 0
        finally:
            done.set()
    assert not any(thread.exception() for thread in threads)


def test_a_fork_during_a_long_call_costs_the_child_only_that_model(monkeypatch):
    monkeypatch.setattr("gpfit._turns.LONG_CALL_SECONDS", 0.01)
    x, y = wave(20)
    busy, idle, meeting = Model(x, y), Model(x, y), threading.Barrier(2)

    def long_call():
        with busy._handle:
            meeting.wait()
            meeting.wait()

    def in_child():
        with pytest.raises(RuntimeError, match="forked while another thread"):
            busy.predict(x)
        idle.predict(x)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(long_call)
        meeting.wait()
        status = exit_status_of_child(in_child)
        meeting.wait()
    assert status == 0
    np.testing.assert_array_equal(busy.predict(x).mean, idle.predict(x).mean)


def test_the_manuals_code_runs(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL):
        if "botorch" not in block:  # tests/frameworks runs those
            exec(block, names)
    assert Model.load("model.json").summary["rows"] == 81
    assert names["optimizer"].best.value < 0.01
    assert names["study"].best_value < 0.01


def test_a_long_prediction_in_parts_is_the_same_and_names_the_right_row(monkeypatch):
    model, points = Model(*wave(30)), wave(5000, seed=1)[0]
    whole = model.predict(points)
    monkeypatch.setattr("gpfit.model.OPERATIONS_PER_CALL", 1)
    np.testing.assert_allclose(model.predict(points), whole, rtol=1e-12)
    assert model.predict(points[:0]).mean.shape == (0,)
    points[4499, 1] = np.inf
    with pytest.raises(InputError, match="data:4500:2"):
        model.predict(points)


def test_several_outputs_by_name():
    x = np.linspace(0, 6, 30)
    columns = {"x": x, "a": np.sin(x), "b": 5 * np.cos(x)}
    model = Model(columns, ["a", "b"], kernel=kernels.RBF("x") * kernels.Coregion("output"), noise=0.01)
    with pytest.raises(InputError, match="output must be one of a, b"):
        model.posterior({"x": [1.0]})
    assert model.posterior({"x": [1.0]}, gradients=True, output="b").mean_gradient[0, 0] == pytest.approx(
        -5 * np.sin(1), rel=0.05
    )
    assert model.cross_validate()["outputs"].keys() == {"a", "b"}
    before = model.predict({"x": [20.0]}).mean
    after = model.add({"x": [20.0]}, [[np.nan, 9.0]]).predict({"x": [20.0]}).mean
    assert model.summary["rows"] == 61 and after[0, 1] > 8 > before[0, 1]
    assert pickle.loads(pickle.dumps(model)).predict({"x": [20.0]}).mean == pytest.approx(after)


def test_kernel_objects_take_dates_and_durations():
    days = np.datetime64("2024-01-01") + np.arange(50)
    step = kernels.After("day", at=datetime.date(2024, 2, 1), width=datetime.timedelta(days=1), name="step")
    wave = (
        kernels.Oscillator("day", period=np.timedelta64(7, "D"))
        * kernels.Cosine("day")
        * kernels.Before("day", at={"same_as": "step"})
    )
    found = Model({"day": days}, np.arange(50.0), kernel=step + wave).parameters
    assert found["step.at"]["value"] == pytest.approx(1970 + 19754 / 365.2425, abs=1e-9)
    assert [
        365.2425 * found[name]["value"] for name in ("step.width", "kernel.1.0.period[day]")
    ] == pytest.approx([1, 7])


def test_gradients_by_latitude_and_longitude():
    lat, lon = np.random.default_rng(0).uniform([40, 170], [70, 200], (30, 2)).T
    config = {"data": {"coordinates": {"latitude": "lat", "longitude": "lon"}}}
    model = Model({"lat": lat, "lon": lon}, np.sin(lat / 9) + np.cos(lon / 7), config)
    points = np.array([55, 183]) + 1e-4 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
    found = model.posterior(points, gradients=True)
    assert found.mean_gradient[0] == pytest.approx((found.mean[1::2] - found.mean[2::2]) / 2e-4, rel=1e-6)


def test_one_row_may_hold_dates_and_durations():
    days = pd.date_range("2024-03-01", periods=8, freq="3D")
    frame = pd.DataFrame({"day": days, "wait": pd.to_timedelta([5, 1, 7, 2, 9, 4, 3, 8], "s")})
    model = Model(frame, np.sin(np.arange(8)))
    expected = model.predict(frame).mean[2]
    for day in (days[2], days[2].date(), days[2].to_pydatetime(), days[2].to_datetime64(), "2024-03-07"):
        for wait in (frame.wait[2], datetime.timedelta(seconds=7), np.timedelta64(7, "s")):
            assert model.predict({"day": day, "wait": wait}).mean == pytest.approx([expected], rel=1e-12)


def test_times_nanoseconds_apart_get_a_warning():
    times = pd.date_range("2024-03-01", periods=8, freq="10ns")
    with pytest.warns(Note, match="too coarse"):
        model = Model({"t": times}, np.sin(np.arange(8))).fit()
    assert any("0.01 microseconds apart" in warning for warning in model.warnings)


def test_the_regressors_fit_arguments():
    X, y = wave(20)
    given = Model(X, y, starts=3, max_iterations=2, random_state=5).fit()
    written = Model(X, y, fit={"starts": 3, "max_iterations": 2, "seed": 5}).fit()
    assert given.summary["starts"] == 3
    assert given.summary["log_marginal_likelihood"] == written.summary["log_marginal_likelihood"]
    assert Model(X, y, fit={"starts": 3, "seed": 5}, starts=2).fit().summary["starts"] == 2


def test_a_refit_chooses_again_when_new_rows_outgrow_the_transform(random):
    x = np.linspace(0, 10, 40)
    y = 20 * np.exp(-x / 3 + 0.1 * random.normal(size=40))
    model = Model({"x": x}, y).fit().add({"x": [11, 12, 13]}, [-2, -4, -6]).refit()
    assert model.predict({"x": [1]}).mean == pytest.approx(20 * np.exp(-1 / 3), rel=0.15)


def test_steady_growth_is_forecast_far_beyond_the_rows(random):
    year = np.arange(2000, 2020)
    model = Model({"year": year}, 1.4 ** (year - 2000) * np.exp(0.03 * random.normal(size=20))).fit()
    assert model.predict({"year": [2025]}).mean == pytest.approx(1.4**25, rel=0.12)


def test_what_was_chosen_and_drawn(random):
    x = random.uniform(size=30)
    model = Model({"x": x}, np.sin(5 * x) + 0.1 * random.normal(size=30), fit={"draws": 40}).fit()
    assert sum(member["weight"] for member in model.chosen) == pytest.approx(1)
    assert model.draws["chain"].tolist() == [0, 1, 2, 3] * 10
    assert model.draws["noise"].std(ddof=1) == pytest.approx(model.parameters["noise"]["own_se"])
