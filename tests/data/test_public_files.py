"""Files as their publishers saved them, against the readings that are recorded beside them."""

import json

import numpy as np
import pytest

from polycast.core.errors import DataError

EVERYDAY = [
    *("AirQualityUCI.csv", "AirQualityUCI.xlsx", "beijing_pm25.csv", "bike_hour.csv", "SeoulBikeData.csv"),
    *("DEOK_hourly.csv", "SPY.csv", "DGS10.csv", "fredmd_2023-10.csv", "airline-passengers.csv"),
    *("danish_quarterly.csv", "EURUSDDaily_utf16.csv", "electricity-short-with-ex-vars.csv", "GLB.Ts+dSST.csv"),
    *("ausgrid_weekly.tsf", "Walmart_Store_sales.csv", "Steel_industry_data.csv", "worldbank_fertility.csv"),
]
OPTIONS = {"Steel_industry_data.csv": {"midnight": "end"}}
UNNAMED = {"close": "column_5", "anomaly": "value"}
EMPTY_CELLS_LEFT_OUT = {"worldbank_fertility.csv": 10 * 61}  # countries with no value in any year


@pytest.mark.parametrize("name", EVERYDAY)
def test_everyday_files(public_data, read_with, name):
    expected = json.loads((public_data / "everyday" / "expected.json").read_text())[name]
    panel = read_with(public_data / "everyday" / name, **OPTIONS.get(name, {})).panel
    absent = expected["absent_steps"]
    assert panel.schema.step.freq == expected["freq"]
    assert (panel.times.min(), panel.times.max()) == (np.datetime64(expected["first"]), np.datetime64(expected["last"]))
    assert len(np.unique(panel.times)) == expected["timestamps"] + absent
    assert len(panel.times) == expected["data_rows"] - expected["duplicate_timestamps"] + absent
    missing = np.isnan(panel.values).sum() - absent * len(panel.values) + EMPTY_CELLS_LEFT_OUT.get(name, 0)
    assert missing == expected["missing_cells"]
    for label, time, value in expected["spot"]:
        column, _, owner = label.partition("/")
        rows = np.flatnonzero(panel.times == np.datetime64(time))
        (row,) = rows[panel.ids[panel.owners(rows)].astype(str) == owner] if owner else rows
        assert panel.targets[panel.schema.targets.index(UNNAMED.get(column, column)), row] == pytest.approx(value)


@pytest.mark.parametrize(
    ("name", "message"), [("failed_download.xlsx", "web page"), ("Steel_industry_data.csv", "--midnight end")]
)
def test_everyday_files_that_are_refused(public_data, read_with, name, message):
    with pytest.raises(DataError, match=message):
        read_with(public_data / "everyday" / name)


@pytest.mark.parametrize(
    ("name", "shape", "freq"),
    [
        ("ETTh1.csv", (7, 17_420), "h"),
        ("ETTm1.csv.gz", (7, 69_680), "15min"),
        ("Exchange.csv", (8, 7588), "D"),
        ("ILI-tfb-format.csv", (7, 966), "W-TUE"),
        ("LosLoop.csv.gz", (207, 2016), "5min"),
        ("Weather.csv.gz", (21, 52_696), "10min"),
        ("M3.parquet", (1, 236_210), "1"),
    ],
)
def test_benchmark_files_as_they_stand(public_data, read_with, name, shape, freq):
    panel = read_with(public_data / "benchmark" / name, as_is=True).panel
    assert (panel.values.shape, panel.schema.step.freq) == (shape, freq)
    assert not np.isnan(panel.values).any()


def test_both_forms_of_ili_agree(public_data, read_with):
    wide, stacked = (read_with(public_data / "benchmark" / name).panel for name in ("ILI.csv", "ILI-tfb-format.csv"))
    assert wide.schema == stacked.schema
    assert (wide.times == stacked.times).all()
    np.testing.assert_allclose(wide.values, stacked.values, rtol=1e-14)  # the files differ in a last digit


def test_weather_is_repaired(public_data, read_with):
    panel = read_with(public_data / "benchmark" / "Weather.csv.gz").panel
    assert len(panel.times) == 366 * 144
    assert np.nanmin(panel.values) > -100
