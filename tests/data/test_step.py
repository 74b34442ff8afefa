import msgspec
import numpy as np
import pandas as pd
import pytest

from polycast.core.errors import SettingError
from polycast.core.step import Step
from polycast.data.steps import parse_step

SEASONS = {"250ms": 345_600, "15min": 96, "h": 24, "6h": 4, "D": 7, "2D": 1, "B": 5, "W-FRI": 52, "2W-MON": 1}
SEASONS |= {"MS": 12, "ME": 12, "BME": 12, "BMS": 12, "6MS": 2, "QS": 4, "QS-FEB": 4, "QE": 4, "YS": 1, "YE-JUN": 1}


def utc(index):
    return (index.tz_convert(None) if index.tz else index).to_numpy().astype("M8[us]")


@pytest.mark.parametrize("start", ["1969-12-20", "2024-02-27"])
@pytest.mark.parametrize("freq", SEASONS)
def test_a_step_follows_the_calendar_that_pandas_does(freq, start):
    times, step = utc(pd.date_range(start, periods=40, freq=freq)), Step(freq)
    assert (step.after(times[[5, 0, 5]], 30) == [times[6:36], times[1:31], times[6:36]]).all()
    assert (np.diff(step.count(times)) == 1).all()
    assert step.season == SEASONS[freq]


@pytest.mark.parametrize("freq", SEASONS)
def test_the_step_is_inferred_from_the_times(freq, read_with):
    series = pd.Series(np.arange(40.0), pd.date_range("2001-01-01", periods=40, freq=freq))
    panel = read_with(series.drop(series.index[[7, 20]])).panel
    assert panel.schema.step == Step(freq)
    assert (panel.times == utc(series.index)).all()
    assert np.flatnonzero(np.isnan(panel.values)).tolist() == [7, 20]


@pytest.mark.parametrize("freq", ["h", "D", "W-SUN", "MS"])
def test_future_times_keep_the_zone_across_daylight_saving(freq):
    index = pd.date_range("2024-03-30 12:00", periods=60, freq=freq, tz="Europe/Paris")
    step = Step(freq, "Europe/Paris")
    assert list(step.show(step.after(utc(index)[:1], 59)[0])) == list(index[1:])


def test_the_phase_follows_the_local_clock():
    index = pd.date_range("2024-03-30", periods=72, freq="h", tz="Europe/Paris")
    step = Step("h", "Europe/Paris")
    assert (step.count(utc(index)) % 24 == index.hour).all()
    assert (np.diff(step.number(utc(index))) == 1).all()


def test_numbered_rows_go_up_by_their_stride():
    step = Step("5")
    assert step.after(np.array([10, 12]), 2).tolist() == [[15, 20], [17, 22]]
    assert (step.dated, step.seconds, step.season) == (False, 0, 1)


def test_a_step_survives_json():
    step = Step("30min", "Asia/Tokyo", (0, 1, 2), (32_400, 54_000))
    assert msgspec.json.decode(msgspec.json.encode(step), type=Step) == step


@pytest.mark.parametrize(
    ("text", "freq"),
    {"H": "h", "1h": "h", "15T": "15min", "5 minutes": "5min", "daily": "D", "w-mon": "W-MON", "M": "MS"}.items(),
)
def test_common_spellings_of_a_step(text, freq):
    assert parse_step(text).freq == freq


@pytest.mark.parametrize("text", ["", "0", "0h", "15m", "-1D", "1.5h", "h-MON", "99999999999999D", "²"])
def test_what_is_no_step_is_refused(text):
    with pytest.raises(SettingError, match="step"):
        parse_step(text)
