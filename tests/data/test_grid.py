import numpy as np
import pandas as pd
import pytest

from polycast.core.errors import DataError


def table(times):
    return pd.DataFrame({"time": times, "y": np.arange(len(times), dtype=float)})


def following(panel, steps):
    step = panel.schema.step
    return list(pd.DatetimeIndex(step.show(step.after(panel.times[-1:], steps)[0])))


def hours(count, start="2024-01-01"):
    return pd.date_range(start, periods=count, freq="h")


def opening_hours():
    every = pd.date_range("2024-01-01", "2024-02-15", freq="30min")
    return every[every.day_of_week < 5].to_series().between_time("09:30", "16:00").index


CALENDARS = {
    "business days": (pd.bdate_range("2024-01-01", periods=60), 5),
    "Monday to Saturday": (pd.bdate_range("2024-01-01", periods=60, freq="C", weekmask="1111110"), 6),
    "Sunday to Thursday": (pd.bdate_range("2024-01-01", periods=60, freq="C", weekmask="1111001"), 5),
    "three days a week": (pd.bdate_range("2024-01-01", periods=60, freq="C", weekmask="1010100"), 3),
    "opening hours": (opening_hours(), 14),
    "the 15th": (pd.date_range("2020-01-01", periods=60, freq="MS") + pd.Timedelta(days=14), 12),
    "the 30th": (pd.DatetimeIndex([pd.Timestamp("2020-01-30") + pd.DateOffset(months=n) for n in range(58)]), 12),
    "four weeks": (pd.date_range("2024-01-01", periods=60, freq="28D"), 1),
    "half past": (hours(60, "2024-01-01 00:30"), 24),
    "36 hours": (pd.date_range("2024-01-01", periods=60, freq="36h"), 1),
    "local 6 hours": (pd.date_range("2024-03-15", periods=1000, freq="6h").tz_localize("Europe/Paris")[:920], 4),
    "local days": (pd.date_range("2024-02-20", periods=60, tz="Europe/Paris"), 7),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_future_times_follow_the_same_calendar(read_with, name):
    times, season = CALENDARS[name]
    panel = read_with(table(times[:-20])).panel
    assert len(panel.times) == len(times) - 20
    assert following(panel, 20) == list(times[-20:])
    assert panel.schema.season == season
    assert (np.diff(panel.schema.step.count(panel.times)) == 1).all()


def test_a_holiday_is_missing_and_a_weekend_is_not(read_with):
    panel = read_with(table(pd.bdate_range("2024-01-01", periods=30).delete(10))).panel
    assert (panel.schema.step.freq, np.isnan(panel.values).sum()) == ("B", 1)
    assert read_with(table(pd.bdate_range("2024-01-01", periods=10)), freq="D").panel.values.shape == (1, 12)


def test_unsorted_rows_are_sorted(read_with):
    panel = read_with(table(hours(50)).sample(frac=1, random_state=0)).panel
    assert panel.values[0].tolist() == list(range(50))
    assert panel.values.flags.c_contiguous


def test_two_runs_weeks_apart_are_not_adjacent(read_with):
    panel = read_with(table(hours(48).append(hours(48, "2024-02-01")))).panel
    assert np.isnan(panel.values[0, 48:-48]).all()
    assert len(panel.times) == 31 * 24 + 48


def test_a_wavering_clock_is_put_on_its_grid(read_with):
    exact = pd.date_range("2024-01-01", periods=200, freq="5min")
    late = exact + pd.to_timedelta(np.random.default_rng(0).integers(-9, 10, 200), "s")
    assert (read_with(table(late)).panel.times == exact).all()


def test_last_trading_days_are_months(read_with):
    ends = pd.date_range("2020-01-01", periods=30, freq="BME")
    panel = read_with(table(ends.delete(4).insert(4, ends[4] - pd.Timedelta(days=1)))).panel
    assert (panel.times == ends).all()


def test_daily_readings_at_any_hour_are_days(read_with):
    days = pd.date_range("2024-01-01", periods=40)
    times = days + pd.to_timedelta(np.random.default_rng(0).integers(360, 600, 40), "min")
    assert (read_with(table(times)).panel.times == days).all()


def test_a_few_repeats_are_averaged_and_many_are_asked_about(read_with):
    dataset = read_with(table(hours(100).insert(3, hours(100)[3])))
    assert dataset.panel.values[0, 2:5].tolist() == [2, 3.5, 5]
    assert any("Averaged" in note for note in dataset.notes)
    with pytest.raises(DataError, match=r"--id .*--aggregate"):
        read_with(table(hours(50).repeat(2)))


def test_exact_copies_of_rows_are_dropped(read_with):
    assert read_with(pd.concat([table(hours(9))] * 2)).panel.values[0].tolist() == list(range(9))


def test_events_need_a_step_and_an_aggregate(read_with):
    seconds = np.sort(np.random.default_rng(0).integers(0, 30 * 86_400, 80))
    events = table(pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s"))
    with pytest.raises(DataError, match=r"--freq .*--aggregate"):
        read_with(events)
    daily = events.resample("D", on="time").y
    for how in ("sum", "mean", "min", "max", "first", "last"):
        np.testing.assert_allclose(read_with(events, freq="D", aggregate=how).panel.values[0], daily.agg(how))
    counts = read_with(events[["time"]], freq="D", aggregate="count").panel
    assert (counts.schema.targets, counts.values[0].tolist()) == (("count",), daily.count().tolist())


@pytest.mark.parametrize("freq", ["W", "MS", "ME"])
def test_totals_leave_out_periods_that_are_partly_covered(read_with, freq):
    days = table(pd.date_range("2024-01-10", "2024-06-18"))
    totals = days.resample(freq, on="time").y.sum()[1:-1]
    panel = read_with(days, freq=freq, aggregate="sum").panel
    assert (panel.times == totals.index).all()
    assert panel.values[0].tolist() == totals.tolist()


def test_a_longer_step_needs_an_aggregate(read_with):
    with pytest.raises(DataError, match="--aggregate"):
        read_with(table(hours(100)), freq="D")


@pytest.mark.parametrize("year", [2204, 2014, 1024])
def test_a_mistyped_year_is_named(read_text, year):
    times = list(pd.date_range("2024-01-01", periods=500, freq="min").astype(str))
    times[100] = f"{year}{times[100][4:]}"
    with pytest.raises(DataError, match=f"{year}-01-01 01:40:00 in row 102"):
        read_text(["time,y", *(f"{time},1" for time in times)])


def test_a_last_date_a_year_out_is_named(read_with):
    frame = table(pd.date_range("2020-01-01", "2023-12-30").append(pd.DatetimeIndex(["2024-12-31"])))
    with pytest.raises(DataError, match="jumps from 2023-12-30"):
        read_with(frame)
    assert np.isnan(read_with(frame, freq="D").panel.values).sum() == 366


def test_a_step_that_no_rows_keep_is_refused(read_with):
    with pytest.raises(DataError, match="No two rows are adjacent"):
        read_with(table(pd.date_range("2024", periods=9)), freq="h")


def test_rows_on_days_that_the_step_lacks_are_refused(read_with):
    with pytest.raises(DataError, match="off the grid"):
        read_with(table(pd.date_range("2024", periods=2, freq="W-SAT")), freq="B")


def test_as_is_repairs_nothing(read_with):
    times = hours(60).delete(9).insert(3, hours(60)[20])
    frame = table(times).assign(hour=times.hour, y=[-9999, *range(59)])
    panel = read_with(frame, as_is=True).panel
    assert (panel.times == times).all()
    assert (panel.values == frame[["y", "hour"]].T).all(axis=None)
    assert panel.schema.step.freq == "h"
