import json

import numpy as np
import pandas as pd
import pytest

import polycast
from polycast.api.hindsight import score
from polycast.data.write import WRITERS, write_table

TARGETS = ["load", "price"]


def forecast_of(table, horizon=24, **options):
    """For the table's last rows."""
    return polycast.Forecaster("seasonal_naive", horizon, **options).fit(table[:-horizon]).predict()


@pytest.fixture
def table(make_table):
    return make_table(200)[["time", *TARGETS]]


@pytest.fixture
def shops(make_table):
    parts = [
        make_table(60, "D", seed=n)[["time", "load"]].assign(shop=shop) for n, shop in enumerate(["007", "=b", "c"])
    ]
    return pd.concat(parts).sort_values("time", kind="stable")


def test_metrics_match_a_sum_by_hand():
    days = pd.date_range("2024-01-01", periods=4)
    point = 1e9 + np.array([10.0, 10, 10, 10])
    forecast = pd.DataFrame({"time": days, "series": "y", "forecast": point, "lo_80": point - 2, "hi_80": point + 2})
    result = score(forecast, pd.DataFrame({"day": days, "y": 1e9 + np.array([9.0, 12, 15, 10])}))
    expected = {"mae": 2, "rmse": 7.5**0.5, "bias": -1.5, "coverage_80": 75, "width_80": 4}
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert (result.scored, result.rows) == (4, 4) and result.metrics["mase"] is None


def test_metrics_are_those_of_a_backtest(table):
    (tested,) = polycast.backtest(table, "seasonal_naive", 24, strategy="fixed")
    result = score(forecast_of(table), table)
    for name in ("mae", "rmse", "smape", "wape", "mase"):
        assert result.metrics[name] == pytest.approx(tested.metrics[name], rel=1e-4)
    np.testing.assert_allclose(result.by_series["mae"], tested.by_series["mae"][0], rtol=1e-4)


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_scores_alike_across_a_change_of_clocks(cli, make_table, ending):
    table = make_table(280, zone="Europe/Paris")[["time", "load"]]
    long = pd.concat([table.assign(shop="007"), table.assign(shop="=b", load=table["load"] * 2)]).sort_values("time")
    forecast = polycast.Forecaster("naive", 24, id="shop").fit(long[:-48]).predict()
    write_table(forecast, f"forecast{ending}")
    long.assign(time=long["time"].dt.tz_convert("UTC")).to_csv("actuals.csv", index=False)
    found = json.loads(cli(f"score forecast{ending} actuals.csv --json").out)
    assert found["scored"] == 48 and {each["id"] for each in found["by_series"]} == {"007", "=b"}
    assert found["metrics"] == pytest.approx(score(forecast, long).metrics)


@pytest.mark.parametrize("zoned", ["forecast", "actuals"])
def test_one_zone_means_the_local_clock(table, zoned):
    tokyo = table.assign(time=table["time"].dt.tz_localize("Asia/Tokyo"))
    result = score(forecast_of(tokyo), table) if zoned == "forecast" else score(forecast_of(table), tokyo)
    assert result.metrics == score(forecast_of(table), table).metrics
    assert "local clock" in result.notes[-1]


def test_the_actuals_may_have_another_shape(table, shops):
    stacked = table.melt("time", var_name="what").sample(frac=1, random_state=0)
    assert score(forecast_of(table), stacked).metrics == score(forecast_of(table), table).metrics
    forecast = forecast_of(shops, 3, id="shop")
    forecast = forecast[forecast["time"] <= shops["time"].max()]
    wide = shops.pivot(index="time", columns="shop", values="load")
    assert score(forecast, wide).metrics == score(forecast, shops).metrics


def test_one_row_of_actuals_is_enough(table, shops):
    assert score(forecast_of(table), table[-24:-23]).scored == 2
    assert score(forecast_of(shops, 3, id="shop"), shops[-3:]).scored == 3


def test_months_match_whichever_day_names_them(make_table):
    table = make_table(60, "MS")[["time", "load"]]
    assert score(forecast_of(table, 6), table.assign(time=table["time"] + pd.offsets.MonthEnd())).scored == 6


def test_numbered_rows(table):
    assert score(forecast_of(table[TARGETS]), table[TARGETS]).scored == 48


def test_what_could_not_be_scored_is_reported(cli, table):
    write_table(forecast_of(table), "forecast.csv")
    table[:-14].drop(columns="price").to_csv("actuals.csv", index=False)
    done = cli("score forecast.csv actuals.csv")
    assert "no actuals for price" in done.err and "10 of the forecast's 48 rows" in done.err
    assert [line.split()[:2] for line in done.out.splitlines()[-3:]] == [
        ["load", "10"],
        ["price", "0"],
        ["(all)", "10"],
    ]
    assert json.loads(cli("score forecast.csv actuals.csv --json").out)["by_series"][1]["mae"] is None


def test_finer_actuals_can_be_joined(make_table):
    hourly = make_table(24 * 30)[["time", "load"]]
    daily = hourly.resample("D", on="time").sum().reset_index()
    with pytest.raises(polycast.DataError, match=r"step has changed.*--freq D with --aggregate"):
        score(forecast_of(daily, 5), hourly)
    joined = score(forecast_of(daily, 5), hourly, freq="D", aggregate="sum")
    assert joined.metrics == pytest.approx(score(forecast_of(daily, 5), daily).metrics)


@pytest.mark.parametrize(
    ("spoil", "phrase"),
    [
        (lambda forecast, table: (forecast, table[:-24]), "none of the forecast's times"),
        (lambda forecast, table: (forecast, table[::4]), "step has changed"),
        (lambda forecast, table: (forecast, table.set_axis(["time", "a", "b"], axis=1)), "series (load, price)"),
        (lambda forecast, table: (forecast, table[TARGETS]), "step numbers"),
        (lambda forecast, table: (table, forecast), "not a forecast"),
        (lambda forecast, table: (pd.concat([forecast, forecast]), table), "twice"),
        (lambda forecast, table: (forecast.assign(forecast="high"), table), "must hold a number"),
        (lambda forecast, table: (forecast.assign(time="soon"), table), "must hold a time"),
        (lambda forecast, table: (forecast.assign(lo_80=np.inf), table), "must hold a number"),
        (lambda forecast, table: (forecast[:0], table), "forecast.csv"),
    ],
)
def test_a_mismatch_is_named(cli, table, spoil, phrase):
    for name, part in zip(("forecast.csv", "actuals.csv"), spoil(forecast_of(table), table), strict=True):
        part.to_csv(name, index=False)
    assert cli("score forecast.csv actuals.csv").refused(phrase)
