"""On a tiny Chronos-2 with random weights. Nothing is downloaded."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import polycast
from polycast.core import catalog
from polycast.core.runtime import Runtime
from polycast.core.scaling import Scaling
from polycast.core.task import Task
from polycast.core.windows import Training, Windows
from polycast.data.options import ReadOptions
from polycast.data.read import read
from polycast.store import read_model, write_model

chronos2 = pytest.importorskip("chronos.chronos2")
hub = pytest.importorskip("huggingface_hub")

ROLES = {"target": ["load", "price"], "past": "heat", "known": "promo"}


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    """What was asked of a hub that cannot be reached."""
    asked = []

    def refuse(repository, name):
        asked.append(repository)
        raise OSError("No route to host")

    monkeypatch.setattr(hub, "hf_hub_download", refuse)
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_: None)
    return asked


@pytest.fixture
def fitted(tiny_chronos, make_table):
    def fit(horizon=12, **settings):
        panel = read(make_table(), ReadOptions.parse(ROLES)).panel
        windows = Windows(panel, Scaling.fit(panel))
        model = catalog.create(
            "chronos2", Task(horizon), Runtime(device="cpu"), {"weights": str(tiny_chronos), **settings}
        )
        model.fit(Training(windows, panel.ends))
        return model, windows.batch(np.array([21, 200, 300]), model.lookback, horizon)

    return fit


def test_each_window_gets_the_median_that_the_library_gives_it_alone(fitted, tiny_chronos):
    model, batch = fitted()
    pipeline = chronos2.Chronos2Pipeline.from_pretrained(tiny_chronos)
    for number, point in enumerate(model.predict(batch).point):
        real = slice(-min(batch.length[number], model.lookback), None)
        before, ahead = np.split(batch.known[number, 0], [model.lookback])
        window = {
            "target": batch.history[number, :, real],
            "past_covariates": {"heat": batch.past[number, 0, real], "promo": before[real]},
            "future_covariates": {"promo": ahead},
        }
        np.testing.assert_allclose(point, pipeline.predict([window], 12)[0][:, 4], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("part", ["history", "past", "known"])
def test_other_columns_reach_their_own_window_only(fitted, part):
    model, batch = fitted()
    before = model.predict(batch).point
    getattr(batch, part)[1, -1, -10:] += 3
    moved = np.abs(model.predict(batch).point - before)[:, 0].max(axis=-1)
    assert moved[1] > 1e-4 and moved[[0, 2]].max() < 1e-6


def test_groups_of_one_keep_targets_apart(fitted):
    model, batch = fitted(group=1)
    before = model.predict(batch).point
    batch.history[:, 1, -10:] += 3
    np.testing.assert_array_equal(model.predict(batch).point[:, 0], before[:, 0])


def test_a_horizon_past_the_networks_own_continues_it(fitted):
    (long, long_batch), (short, short_batch) = fitted(horizon=37), fitted(horizon=16)
    point = long.predict(long_batch).point
    assert point.shape == (3, 2, 37) and np.isfinite(point).all()
    np.testing.assert_allclose(point[..., :16], short.predict(short_batch).point, atol=1e-6)


def test_the_callers_torch_is_left_alone(fitted):
    state = torch.get_rng_state()
    torch.set_default_dtype(torch.float64)
    try:
        model, batch = fitted()
        model.predict(batch)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert torch.equal(torch.get_rng_state(), state) and torch.is_grad_enabled()


def test_a_saved_model_carries_its_own_weights(cli, tiny_chronos, make_table, downloads):
    shutil.copytree(tiny_chronos, "weights")
    make_table().to_csv("data.csv", index=False)
    first = cli("forecast data.csv --horizon 6 --model chronos2 --set weights=weights --save m.polycast")
    assert "may have met public data" in first.err and "Loading" not in first.err
    shutil.rmtree("weights")
    assert cli("predict m.polycast data.csv").out == first.out != ""
    assert not downloads


def test_a_model_file_cannot_say_what_to_fetch(cli, tiny_chronos, make_table, downloads):
    polycast.Forecaster("chronos2", 6, weights=str(tiny_chronos)).fit(make_table()).save("m.polycast")
    state = read_model("m.polycast")
    inner = state["model"]["inner"]
    inner["pretrained"]["architecture"]["d_model"] = 65_536
    write_model(state, "m.polycast")
    assert cli("predict m.polycast demo").refused("do not fit")
    del inner["pretrained"]
    inner["settings"]["weights"] = "someone/else"
    write_model(state, "m.polycast")
    assert cli("predict m.polycast demo").refused("whole model")
    assert not downloads


def test_a_failed_download_is_explained(cli, downloads):
    assert cli("forecast demo --horizon 6 --model chronos2").refused("Cannot download", "No route to host")
    assert downloads == ["amazon/chronos-2"]


def test_a_folder_gives_sizes_and_safetensors_only(cli, tiny_chronos, make_table):
    make_table().to_csv("data.csv", index=False)
    line = "forecast data.csv --horizon 6 --model chronos2 --set weights=weights"
    shutil.copytree(tiny_chronos, "weights")
    config = json.loads(Path("weights/config.json").read_text())
    config |= {"auto_map": {"AutoConfig": "own.Config"}, "attn_implementation": "someone/kernel"}
    Path("weights/config.json").write_text(json.dumps(config))
    assert cli(line).status == 0
    Path("weights/model.safetensors").rename("weights/pytorch_model.bin")
    assert cli(line).refused("model.safetensors")
