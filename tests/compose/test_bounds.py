import numpy as np
import pandas as pd
import pytest

import polycast


def hourly(values):
    return pd.DataFrame({"time": pd.date_range("2024", periods=len(values), freq="h"), "y": values})


def test_bounds_cover_at_their_level():
    walk = np.random.default_rng(0).standard_t(4, 30_000).cumsum()
    metrics = polycast.backtest(hourly(walk), "naive", 6)[0].metrics
    assert (metrics["coverage_80"], metrics["coverage_95"]) == pytest.approx((80, 95), abs=2.5)


def test_a_random_walks_bounds_widen_with_the_root_of_the_step():
    forecast = (
        polycast.Forecaster("naive", 16).fit(hourly(np.random.default_rng(0).normal(size=20_000).cumsum())).predict()
    )
    widths = (forecast.hi_80 - forecast.lo_80).to_numpy()
    assert widths[15] / widths[0] == pytest.approx(4, rel=0.25)


def test_bounds_are_narrow_at_quiet_hours():
    noise = np.random.default_rng(0).normal(size=4800) * np.where(np.arange(4800) % 24 < 12, 0.1, 2)
    forecast = polycast.Forecaster("ridge", 24).fit(hourly(noise)).predict()
    widths = (forecast.hi_80 - forecast.lo_80).to_numpy()
    assert widths[:12].max() < widths[12:].min() / 2


def test_bounds_of_short_series_hold_about_as_often_as_they_say():
    inside = []
    for seed in range(60):
        walk = np.random.default_rng(seed).normal(size=24).cumsum() - 50
        forecast = polycast.Forecaster("naive", 4).fit(hourly(walk[:20])).predict()
        inside += list((forecast.lo_80 <= walk[20:]) & (walk[20:] <= forecast.hi_80))
    assert 0.72 < np.mean(inside) < 0.92


def test_overlapping_windows_do_not_count_as_separate_evidence():
    walks = (np.random.default_rng(seed).normal(size=400).cumsum() - 100 for seed in range(60))
    held = [polycast.backtest(hourly(walk), "naive", 30)["naive"].metrics["coverage_95"] for walk in walks]
    assert 92 < np.mean(held) < 99


def test_calm_held_out_rows_do_not_make_the_bounds_narrow():
    def width(spikes):
        values = np.random.default_rng(0).normal(size=4000)
        values[:2500] *= np.where(np.arange(2500) % 300 < 30, 1 + spikes, 1)  # long before the held-out rows
        forecast = polycast.Forecaster("naive", 6).fit(hourly(values)).predict()
        return (forecast.hi_80 - forecast.lo_80).mean()

    assert width(spikes=20) > 1.05 * width(spikes=0)


def test_a_dead_sensor_gets_wide_bounds_and_is_named():
    values = np.random.default_rng(0).normal(size=2000)
    model = polycast.Forecaster("ridge", 6).fit(hourly(values).assign(dead=pd.Series(values[::-1])[:500]))
    forecast = model.predict().query("series == 'dead'")
    assert (forecast.hi_80 - forecast.lo_80).between(2, 6).all()
    assert model.verdict[-1] == "Do not trust it for dead: there are no recent values."


def test_a_series_that_has_stopped_stays_stopped():
    steps = np.arange(3000)
    stopped = np.where(steps < 2000, 100 + 50 * np.sin(steps * np.pi / 12), 0)
    assert (polycast.Forecaster("ridge", 24, profile=24).fit(hourly(stopped)).predict().forecast == 0).all()
