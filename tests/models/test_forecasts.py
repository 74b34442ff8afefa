"""What every model in the catalog promises of a forecast."""

import numpy as np
import pandas as pd
import pytest

import polycast

NUMBERS = ["forecast", "lo_80", "hi_80", "lo_95", "hi_95"]


def values(table):
    found = table[NUMBERS].to_numpy()
    assert np.isfinite(found).all()
    assert (np.diff(table[["lo_95", "lo_80", "forecast", "hi_80", "hi_95"]]) >= 0).all()
    return found


def test_a_target_comes_back_in_its_own_units_and_by_name(fit, waves):
    table = waves().assign(a=lambda t: 500 + 100 * t.a, c=lambda t: 10_000 * t.b.shift(1, fill_value=0))
    model = fit(table, target="a")
    forecast = model.predict()
    assert set(forecast.series) == {"a"} and forecast.forecast.between(0, 1000).all()
    np.testing.assert_array_equal(values(model.predict(table[["c", "a", "time", "b"]])), values(forecast))


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e-9, 0)])
def test_magnitude_does_not_matter(name, fit, waves, scale, shift):
    table = waves()[["time", "a"]]
    plain, moved = fit(table).predict(), fit(table.assign(a=table.a * scale + shift)).predict()
    tolerance = {"croston": 1.0, "arima": 0.1}.get(name, 0.02) if shift else 0.02  # zero means something to these
    np.testing.assert_allclose((moved.forecast - shift) / scale, plain.forecast, atol=tolerance)


def test_constant_and_identical_columns(fit, waves):
    forecast = fit(waves().assign(b=lambda t: t.a, flat=7.5), horizon=1).predict().set_index("series")
    assert np.abs(values(forecast)[:2, 0]).max() < 5
    assert forecast.forecast["flat"] == 7.5


def test_fitting_again_and_loading_change_nothing(fit, waves):
    model = fit(waves())
    model.save("m.polycast")
    for other in (model, fit(waves()), polycast.load("m.polycast")):
        pd.testing.assert_frame_equal(other.predict(waves()), model.predict(), check_exact=True)
    pd.testing.assert_frame_equal(polycast.load("m.polycast").predict(), model.predict(), check_exact=True)


def test_a_known_promotion_is_followed_or_declined(name, fit, waves):
    promotion = (np.random.default_rng(0).random(204) < 0.4) * 1.0
    promotion[-4:] = [1, 0, 0, 1]
    table = waves(204)[["time"]].assign(promotion=promotion, y=np.append(10 * promotion[:-4], [np.nan] * 4))
    model = fit(table, target="y", known="promotion")
    if "known" not in model.model.uses:
        assert any("cannot use known inputs" in note for note in model.notes)
    elif name != "chronos2":  # its weights here are random
        np.testing.assert_allclose(model.predict().forecast, [10, 0, 0, 10], atol=2.5)
    else:
        assert not model.predict(table.assign(promotion=promotion[::-1])).equals(model.predict())


def test_missing_values_anywhere(fit, waves):
    table = waves()
    table.loc[[*range(9), *range(40, 46), 87, 88, 89], "a"] = np.nan
    model = fit(table)
    assert np.abs(values(model.predict())[:, 0]).max() < 5
    assert any("Missing target values: 18" in note for note in model.notes)


def test_counts_never_go_negative(fit, waves):
    counts = np.random.default_rng(0).poisson(np.linspace(6, 0.05, 90))
    assert values(fit(waves()[["time"]].assign(sales=counts)).predict()).min() == 0


def test_ids_of_any_length_and_ids_never_seen(fit, waves):
    parts = {"long": waves(90), "other": waves(60, 1).assign(a=lambda t: 1000 + 50 * t.a), "tiny": waves(2)}
    table = pd.concat(parts, names=["id"]).reset_index("id")[["id", "time", "a"]]
    model = fit(table)
    forecast = model.predict()
    for label, part in parts.items():
        own = forecast[forecast.id == label]
        assert list(own.time) == list(pd.date_range(part.time.iloc[-1], periods=5)[1:])
        assert np.abs(values(own)[:, 0] - part.a.mean()).max() < 6 * part.a.std()
    new = model.predict(waves(40, 2).assign(id="new", a=lambda t: 70 + t.a))
    assert set(new.id) == {"new"} and new.forecast.between(60, 80).all()


def test_too_few_rows_are_refused_before_training(name, waves, monkeypatch):
    monkeypatch.setattr(polycast.core.catalog.lookup(name)[1], "fit", None)
    with pytest.raises(polycast.DataError, match=r"has 99 rows.*horizon 96 needs 1\d\d\. Shorten"):
        polycast.Forecaster(name, 96).fit(waves(99))


CALENDARS = {
    "across daylight saving": pd.date_range(end="2024-03-31 04:00", periods=64, freq="h", tz="Europe/Paris"),
    "quarter hours": pd.date_range("2024-01-01", periods=64, freq="15min"),
    "month ends": pd.date_range("2015-01-31", periods=64, freq="ME"),
    "business days": pd.bdate_range("2024-01-01", periods=64),
    "Monday to Saturday": pd.bdate_range("2024-01-01", periods=64, freq="C", weekmask="1111110"),
}


@pytest.mark.parametrize("times", CALENDARS.values(), ids=CALENDARS)
def test_future_times_follow_the_calendar(fit, waves, times):
    forecast = fit(waves(60)[["a"]].assign(time=times[:60])).predict()
    assert list(forecast.time) == list(times[60:]) and str(forecast.time.dt.tz) == str(times.tz)


def test_two_runs_weeks_apart_are_not_adjacent(fit, waves):
    model = fit(waves(140)[["time", "a"]].drop(index=range(50, 90)))
    history = model.predict().outlook.panel
    assert history.lengths == [140] and np.isnan(history.targets[0, 50:90]).all()


def test_a_marker_is_missing(fit, waves):
    marked, blank = waves(), waves()
    marked.loc[[20, 50, 88], "a"], blank.loc[[20, 50, 88], "a"] = -9999, np.nan
    model = fit(marked)
    np.testing.assert_array_equal(values(model.predict()), values(fit(blank).predict()))
    assert any("-9999" in note for note in model.notes)
