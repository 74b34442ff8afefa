"""The same trainer on CUDA and MPS. Skipped where there is none."""

import numpy as np
import pytest
import torch

import polycast
from polycast.evaluate.tfb import NETWORKS
from polycast.neural.step import Step

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs an MPS device")


def fit(name, device, **options):
    return polycast.Forecaster(name, 24, lookback=48, max_steps=200, device=device, **options).fit("demo")


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=cuda), pytest.param("mps", marks=mps)])
@pytest.mark.parametrize("name", NETWORKS)
def test_it_learns_as_on_the_cpu_and_its_file_loads_there(name, device):
    model = fit(name, device)
    assert model.check.scores[0].metrics["mae_norm"] < 1.2 * fit(name, "cpu").check.scores[0].metrics["mae_norm"]
    model.save("m.polycast")
    on_cpu = polycast.load("m.polycast", device="cpu").predict()
    np.testing.assert_allclose(on_cpu.forecast, model.predict().forecast, rtol=0.01, atol=0.1)


@cuda
@pytest.mark.parametrize("name", NETWORKS)
def test_a_captured_step_learns_as_an_eager_one(name):
    eager, captured = (fit(name, "cuda", cuda_graph=graph).check.scores[0] for graph in (False, True))
    assert captured.metrics["mae_norm"] == pytest.approx(eager.metrics["mae_norm"], rel=0.15)


@cuda
@pytest.mark.parametrize("name", NETWORKS)
def test_no_step_waits_for_the_host(name, monkeypatch):
    run = Step.__call__

    def strictly(*arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            run(*arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Step, "__call__", strictly)
    assert fit(name, "cuda").model.steps > 0
