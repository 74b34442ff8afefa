import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import polycast
from polycast.api.export import export
from polycast.compose.candidates import Candidate
from polycast.core.calendar import calendar_features
from polycast.core.catalog import CATALOG
from polycast.core.step import Step
from polycast.neural.onnx.clock import Clock

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

NETWORKS = [name for name, entry in CATALOG.items() if entry.path.startswith("neural.networks")]
ROLES = {"target": ["load", "price"], "past": "heat", "known": "promo"}


def run_file(tables, ids=None):
    """As a user would, from the metadata alone. Each table ends in the horizon's rows."""
    session = onnxruntime.InferenceSession("m.onnx")
    facts = json.loads(session.get_modelmeta().custom_metadata_map["polycast"])
    steps = facts["lookback"] + facts["horizon"]

    def stacked(cells, fill):
        parts = [cells(table)[-steps:] for table in tables]
        return np.stack([np.insert(part, [0] * (steps - len(part)), fill, axis=0) for part in parts])

    def clock(table):
        times = table["time"]
        return (times.dt.tz_localize(None).to_numpy("M8[us]") if times.dtype.kind == "M" else times.to_numpy()).astype(
            np.int64
        )

    inputs = {
        "history": stacked(lambda table: table[facts["history"]].to_numpy(), np.nan)[:, : facts["lookback"]],
        "time": stacked(clock, 0),
    }
    if facts["known"]:
        inputs["known"] = stacked(lambda table: table[facts["known"]].to_numpy(), np.nan)
    if facts["ids"]:
        inputs["id"] = np.array([facts["ids"].index(label) for label in ids])
    return dict(zip(facts["outputs"], session.run(None, inputs), strict=True))


def assert_agrees(forecaster, tables, ids=None):
    targets, horizon = list(forecaster.memory.latest.schema.targets), forecaster.model.task.horizon
    found = run_file(tables, ids)
    for number, table in enumerate(tables):
        given = table.assign(**{name: table[name].iloc[:-horizon] for name in targets})
        expected = forecaster.predict(given if ids is None else given.assign(shop=ids[number]))
        assert list(found) == list(expected.loc[:, "forecast":])
        for name, values in found.items():
            gap = np.abs(values[number] - expected[name].to_numpy().reshape(len(targets), horizon).T)
            assert (gap <= 1e-4 * table[targets].std().to_numpy()).all(), name


def mix_of(monkeypatch, *members):
    """Make auto an equal mix of exactly these."""
    monkeypatch.setattr("polycast.compose.auto.candidates", lambda *_: list(members))
    monkeypatch.setattr("polycast.compose.auto.Auto._weigh", lambda *_: np.full((len(members), 1), 1 / len(members)))


@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_agrees_with_predict(name, make_table):
    table = make_table(1300 if name == "duet" else 400, zone="Europe/Paris")  # the clocks change within it
    table["load"] += 1e9
    lookback = 720 if name == "duet" else 48
    forecaster = polycast.Forecaster(name, 12, lookback=lookback, max_steps=5, batch_size=4, profile=24, **ROLES)
    export(forecaster.fit(table), "m.onnx")
    assert_agrees(forecaster, [table, table[:-7], table[:280]])


def test_an_ensemble_agrees_on_many_ids_with_gaps_and_short_histories(make_table, monkeypatch):
    mix_of(
        monkeypatch,
        *map(Candidate, ["naive", "seasonal_naive"]),
        Candidate("ridge", {"profile": 7}, 30),
        Candidate("dlinear", {"max_steps": 5}, 40),
        Candidate("mlp", {"max_steps": 5, "log": True}, 20),
    )
    shops = {name: make_table(300, "D", seed=seed) for seed, name in enumerate(["north", "=süd", "west"])}
    shops["west"]["load"] = (shops["west"]["load"] - 55).clip(lower=0) * 1000
    long = pd.concat(table.assign(shop=name) for name, table in shops.items())
    forecaster = polycast.Forecaster("auto", 5, id="shop", levels=[50, 99.5], **ROLES).fit(long)
    assert forecaster.model.inner.members[2].correction is not None
    export(forecaster, "m.onnx")

    gappy = shops["north"].copy()
    gappy.loc[280:290, "load"] = gappy.loc[294, "price"] = gappy.loc[270:272, ["heat", "promo"]] = np.nan
    tables = [shops["west"], gappy, shops["=süd"][-25:], shops["=süd"][-13:], shops["north"][-9:]]
    assert_agrees(forecaster, tables, ["west", "north", "=süd", "=süd", "north"])
    assert run_file([shops["west"]], ["west"])["lo_99.5"][..., 0].min() == 0


def test_the_command_exports_numbered_rows_without_bounds(cli, make_table):
    table = make_table()[["load"]].assign(time=np.arange(400) * 5)
    forecaster = polycast.Forecaster("ridge", 1, time="time", season=24, levels=[]).fit(table)
    forecaster.save("m.polycast")
    done = cli("export m.polycast m.onnx")
    assert done.status == 0 and len(done.err.splitlines()) == 2, done.err
    onnx.checker.check_model("m.onnx", full_check=True)
    assert str(Path(polycast.__file__).parent).encode() not in Path("m.onnx").read_bytes()
    expected = forecaster.predict(table[:-1])["forecast"]
    np.testing.assert_allclose(run_file([table])["forecast"].ravel(), expected, atol=1e-5)


@pytest.mark.parametrize(
    "step",
    [
        *map(Step, ["250ms", "10s", "7min", "h", "D", "3D", "B", "W-WED", "MS", "BME", "QS-FEB", "YE"]),
        Step("h", "America/New_York"),
        Step("C", weekdays=(0, 2, 5)),
        Step("30min", "Europe/London", weekdays=(0, 1, 2, 3, 4), hours=(34_200, 57_600)),
    ],
    ids=str,
)
def test_the_graphs_clock_is_the_usual_one(step):
    times = step.label(np.arange(-100, 4000))
    clock, wall = Clock(step, times[times < np.datetime64("2100")]), step.wall(times)
    times, wall = times[wall < np.datetime64("2100")], wall[wall < np.datetime64("2100")]
    given = torch.tensor(wall.view(np.int64))[None]
    np.testing.assert_array_equal(clock.count(given)[0], step.count(times))
    np.testing.assert_allclose(clock.calendar(given)[0], calendar_features(times, step), atol=1e-7)


def test_a_time_outside_the_tables_fails_rather_than_wraps():
    clock = Clock(Step("D"), np.array(["2024-01-01"], "M8[us]"))
    with pytest.raises(IndexError):
        clock.count(torch.tensor([[1_700_000_000]]))  # seconds, by mistake


def test_a_member_that_cannot_be_exported_is_named(cli, make_table, monkeypatch):
    pytest.importorskip("statsforecast")
    mix_of(monkeypatch, Candidate("ridge"), Candidate("croston"))
    polycast.Forecaster("auto", 3, target="load").fit(make_table(60)).save("m.polycast")
    assert cli("export m.polycast m.onnx").refused("croston, in this auto model, cannot be exported")
    assert not Path("m.onnx").exists()


def test_a_graph_that_disagrees_is_not_written(make_table, monkeypatch):
    forecaster = polycast.Forecaster("naive", 3, target="load", levels=[]).fit(make_table(60))
    monkeypatch.setattr("polycast.api.export.convert", lambda *_: b"")
    monkeypatch.setattr("polycast.api.export.run", lambda *_: [np.zeros((1, 3, 1))])
    with pytest.raises(polycast.FileError, match="differs from predict"):
        export(forecaster, "m.onnx")
    assert not Path("m.onnx").exists()


def test_a_missing_extra_gives_the_line_that_installs_it(cli, make_table, monkeypatch):
    polycast.Forecaster("naive", 3).fit(make_table(60)).save("m.polycast")
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert cli("export m.polycast m.onnx").refused("pip install", "[onnx]")
