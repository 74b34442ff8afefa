import io
import zipfile

import pandas as pd
import pytest

from polycast.core.errors import FileError
from polycast.data.read import read_frame
from polycast.data.write import WRITERS, check_format, write_csv, write_table

NAMES = ["=1+1", "+cmd", "-x", "@SUM(A1)", "{=A1}", "'=quoted", "007", "NA", "-5", "http://a.b", 'a,"b"', "é\n<b>"]
FORECAST = pd.DataFrame(
    {
        "id": NAMES,
        "time": pd.date_range("2024-03-31", periods=len(NAMES), freq="h", tz="Europe/Berlin"),
        "series": "0",
        "forecast": [-1.5, None, *range(10)],
    }
)


@pytest.mark.parametrize("ending", WRITERS)
def test_a_forecast_comes_back_as_it_was_written(tmp_path, ending):
    write_table(FORECAST, tmp_path / f"out{ending.upper()}")
    back = read_frame(tmp_path / f"out{ending.upper()}")
    assert back.drop(columns="forecast").to_dict("list") == FORECAST.drop(columns="forecast").to_dict("list")
    pd.testing.assert_series_equal(back.forecast, FORECAST.forecast)


def test_no_text_in_csv_starts_a_formula():
    stream = io.StringIO()
    write_csv(FORECAST.rename(columns={"series": "=A1"}).astype({"id": "category"}), stream)
    cells = pd.read_csv(io.StringIO(stream.getvalue()), dtype=str, keep_default_na=False)
    assert cells.columns[2] == "'=A1"
    assert cells.id[:9].tolist() == ["'=1+1", "'+cmd", "'-x", "'@SUM(A1)", "{=A1}", "''=quoted", "007", "NA", "-5"]
    assert cells.forecast[0] == "-1.5"


def test_a_workbook_has_no_formula_or_link(tmp_path):
    write_table(FORECAST, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


def test_an_unknown_ending_is_refused():
    with pytest.raises(FileError, match=r"out\.pkl.*\.parquet"):
        check_format("out.pkl")
