"""What the vectors cannot show, since they cover evaluation only."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import polycast
from polycast.api.request import Request
from polycast.core import catalog
from polycast.data.read import read
from polycast.evaluate.loop import errors
from polycast.evaluate.plan import Plan
from polycast.neural.config import Shape, TrainConfig
from polycast.neural.kernels import Dropout, linear
from polycast.neural.losses import LOSSES, masked_loss
from polycast.neural.model import NeuralModel
from polycast.neural.networks.duet import ChannelMask, DUETConfig, Router
from polycast.neural.schedule import Schedule

NETWORKS = [name for name, entry in catalog.CATALOG.items() if entry.path.startswith("neural.networks")]
VARIANTS = [
    *((name, {}, 3) for name in NETWORKS),
    ("duet", {"CI": False}, 3),
    ("duet", {"num_experts": 4, "k": 2}, 1),
    ("informer", {"normalize": False, "distil": False, "d_layers": 2}, 1),
    ("itransformer", {"calendar": False}, 3),
]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def cycles(rows=700):
    angle = np.arange(rows) * 2 * np.pi / 24
    return pd.DataFrame({"time": pd.date_range("2024", periods=rows, freq="h"), "a": np.sin(angle), "b": np.cos(angle)})


def fitted(table, name="dlinear", **options):
    panel = read(table).panel
    data = Plan().divide(panel.lengths, 6).training(panel)
    model = Request.parse([name], 6, lookback=24, **options).build(name, "table").inner
    model.fit(data)
    return model, data


@pytest.mark.parametrize(("name", "settings", "variables"), VARIANTS, ids=str)
def test_every_parameter_gets_a_gradient(name, settings, variables):
    kind = catalog.lookup(name)[1]
    network = kind.Network(kind.Config(**settings).sized(d_model=16, d_ff=16, context=True), Shape(24, 6, variables, 4))
    loss = network(torch.randn(16, variables, 24), torch.rand(16, 4, 30) - 0.5).square().mean()
    (loss + getattr(network, "extra_loss", 0)).backward()
    idle = [key for key, weight in network.named_parameters() if weight.grad is None or not weight.grad.any()]
    # These shift what a softmax or a subtracted mean then cancels, so their gradient is only rounding.
    assert [key for key in idle if not key.endswith(("key.bias", "norm.bias", "encoder.2.bias"))] == []


@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_learns_what_naive_cannot(name):
    result = polycast.backtest(cycles(), [name, "naive"], 12, lookback=24, max_steps=150, lr=3e-3, batch_size=16)
    assert result[name].metrics["mse"] < 0.1 * result["naive"].metrics["mse"]


def test_logarithms_learn_peaks_beside_a_constant_and_have_a_ceiling():
    table = cycles().assign(a=lambda table: np.exp(3 * table["a"]), b=7.0)
    options = {"lookback": 24, "max_steps": 150, "lr": 3e-3, "log": True}
    result = polycast.backtest(table, ["mlp", "naive"], 12, **options)
    assert result["mlp"].metrics["mse"] < 0.02 * result["naive"].metrics["mse"]

    forecaster = polycast.Forecaster("mlp", 12, **options).fit(table)
    torch.nn.init.constant_(forecaster.model.inner.shell.network.head.bias, 1000)
    assert table["a"].max() < forecaster.predict()["forecast"].max() < 5 * table["a"].max()


def test_the_balancing_loss_spreads_the_load():
    def busiest_before_and_after(seed):
        torch.manual_seed(seed)
        router, history = Router(DUETConfig(num_experts=4, hidden_size=16), lookback=8), torch.randn(256, 2, 8) + 3
        with torch.no_grad():
            router.clean[2].weight[0] += 0.1
        optimiser, shares = torch.optim.Adam(router.parameters(), 0.01), []
        for _ in range(150):
            optimiser.zero_grad()
            shares.append(float((router(history) > 0).float().mean((0, 1)).max()))
            router.imbalance.backward()
            optimiser.step()
        return shares[0], shares[-1]

    before, after = np.median([busiest_before_and_after(seed) for seed in range(7)], axis=0)
    assert before > 0.6 and after < 0.7 * before  # the published load is a rough proxy, so not down to a quarter


def test_the_mask_is_drawn_at_the_stated_rate():
    mask, history = ChannelMask(16).train(), torch.randn(1, 5, 16)
    with torch.no_grad():
        drawn = mask(history.expand(20_000, -1, -1))
        expected = torch.sigmoid(2 * mask.probability(history)[0].logit())
    assert set(drawn.unique().tolist()) == {0, 1}
    torch.testing.assert_close(drawn.mean(0), expected, atol=0.015, rtol=0)


def test_dropout_keeps_its_share_and_differs_each_time():
    drop, ones = Dropout(0.3).train(), torch.ones(200, 500)
    first, second = drop(ones), drop(ones)
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.01) and first.mean() == pytest.approx(1, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.09, abs=0.01)


def test_the_inference_kernel_is_a_linear_map():
    x, weight, bias = torch.randn(4, 64, 256), torch.randn(256, 256) / 16, torch.randn(256)
    with torch.no_grad():
        torch.testing.assert_close(linear(x, weight, bias), x @ weight.T + bias, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("name", "expected"), [("MSE", 2.08), ("MAE", 1.2), ("Huber", 0.4775)])
def test_a_missing_actual_is_left_out_of_the_loss(name, expected):
    forecast, actual = torch.tensor([2.0, 9.0, 0.4], requires_grad=True), torch.tensor([0, np.nan, 0])
    loss, count = masked_loss(name, forecast, actual)
    loss.backward()
    assert (loss.item(), count.item(), forecast.grad[1].item()) == pytest.approx((expected, 2, 0))
    assert LOSSES[name](forecast[::2], actual[::2]).item() == pytest.approx(expected)


@pytest.mark.parametrize(("lradj", "shares"), [("type1", [1, 1, 0.5, 0.25, 0.125]), ("type3", [1, 1, 1, 1, 0.9])])
def test_tfbs_schedules(lradj, shares):
    schedule = Schedule(TrainConfig(lr=2.0, lradj=lradj, batch_size=4, num_epochs=5), np.arange(10), False)
    assert [schedule.rate(step) / 2 for step in range(schedule.steps)] == pytest.approx(np.repeat(shares, 2))
    whole = replace(schedule, keep_short_batch=True)
    assert len(schedule.windows(0, 1)) == 8 and sorted(whole.windows(0, 1)) == list(range(10))


def test_validation_loss_is_the_mean_over_windows_not_batches(monkeypatch):
    table = cycles()
    table.loc[559, "a"] = 30  # in the last window alone
    model, data = fitted(table, max_steps=5, loss="MSE")
    cutoffs = data.validation_cutoffs(6)[-33:]
    expected = np.mean(np.concatenate(list(errors(model, data.windows, cutoffs))) ** 2)
    monkeypatch.setattr("polycast.evaluate.loop.VALUES_PER_BATCH", 32 * 2 * 30)
    assert model.validation_loss(data, cutoffs) == pytest.approx(expected, rel=1e-5)


def test_early_stopping_keeps_the_best_weights(monkeypatch):
    losses, seen = iter([3, 1, 2, 2, 0]), []

    def validate(model, *_):
        seen.append(model.shell.network.maps.trend.weight.detach().clone())
        return next(losses)

    monkeypatch.setattr(NeuralModel, "validation_loss", validate)
    model, _ = fitted(cycles(), num_epochs=9, patience=2)
    assert model.epochs == 4 and torch.equal(model.shell.network.maps.trend.weight, seen[1])


@pytest.mark.parametrize("name", NETWORKS)
def test_divergence_fails_with_a_reason(cli, name):
    outcome = cli(f"backtest demo --horizon 4 --lookback 16 --model {name} --set lr=1e30 loss=MSE max_steps=10")
    assert outcome.refused(name, "diverged") and not outcome.out


def test_a_forecast_learns_from_the_latest_rows():
    table = cycles(1000)
    table.loc[800:, ["a", "b"]] = np.sin(np.arange(800, 1000)[:, None] * 0.7 + [0, 1])
    model = polycast.Forecaster("dlinear", 6, lookback=24, lr=0.02).fit(table)
    error = np.abs(model.predict().forecast[:6] - np.sin(np.arange(1000, 1006) * 0.7)).mean()
    assert error < 0.5 * model.check.scores[0].metrics["mae"]


def test_seeds_differ_and_the_callers_state_is_left_alone():
    def state():
        settings = torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled(), dict(os.environ)
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), settings

    def forecast(seed):
        return polycast.Forecaster("duet", 4, max_steps=5, lookback=16, seed=seed).fit(cycles(200)).predict()

    usual = forecast(1)
    try:
        torch.set_default_dtype(torch.float64)
        with torch.no_grad():
            before = state()
            assert forecast(1).equals(usual) and not forecast(2).equals(usual)
            assert state() == before
    finally:
        torch.set_default_dtype(torch.float32)
