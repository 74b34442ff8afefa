import numpy as np
import pandas as pd
import pytest

from polycast.core.errors import DataError, SettingError

DAYS = pd.date_range("2024-01-25", periods=20)
HOURS = pd.date_range("2024-01-31 20:00", periods=30, freq="h")
MONTHS = pd.date_range("1949-01-01", periods=30, freq="MS")
QUARTERS = pd.date_range("1974-01-01", periods=12, freq="QS")


def lines(header, cells):
    return [header, *(f"{cell},{10 + number * number % 7}" for number, cell in enumerate(cells))]


def assert_times(dataset, index):
    assert list(pd.DatetimeIndex(dataset.panel.schema.step.show(dataset.panel.times))) == list(index)
    assert dataset.panel.schema.targets == ("y",)


@pytest.mark.parametrize(
    ("index", "pattern"),
    [(DAYS, pattern) for pattern in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%Y/%m/%d")]
    + [(DAYS, pattern) for pattern in ("%Y%m%d", "%d %b %Y", '"%A, %B %d, %Y"', "%d-%b-%y", "%d%b%Y", "%Y年%m月%d日")]
    + [(HOURS, pattern) for pattern in ("%Y-%m-%dT%H:%M:%S.000", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H.%M.%S")]
    + [(HOURS, pattern) for pattern in ("%Y%m%d%H", "%Y%m%dT%H%M%S", "%Y%m%d%H%M", "%a %b %d %H:%M:%S %Y")]
    + [(HOURS, pattern) for pattern in ("%d.%m.%Y %H:%M - %d.%m.%Y %H:59", "%Y-%m-%d %H", "%d %b %Y %I%p")]
    + [(MONTHS, pattern) for pattern in ("%Y-%m", "%m/%Y", "%b %Y", "%b-%y", "%YM%m", "%Y%m", "%Y %B")],
)
def test_written_times(read_text, index, pattern):
    assert_times(read_text(lines("date,y", index.strftime(pattern))), index)


@pytest.mark.parametrize("pattern", ["{0}Q{1}", "{0}-Q{1}", "Q{1} {0}", "{0} q{1}"])
def test_quarters(read_text, pattern):
    assert_times(read_text(lines("period,y", [pattern.format(t.year, t.quarter) for t in QUARTERS])), QUARTERS)


def test_iso_weeks(read_text):
    weeks = pd.date_range("2020-12-07", periods=8, freq="W-MON")
    assert_times(read_text(lines("week,y", weeks.strftime("%G-W%V"))), weeks)
    assert_times(read_text(lines("year,week,y", weeks.strftime("%G,%V"))), weeks)


def test_month_names_in_other_languages(read_text):
    dataset = read_text(lines("Monat,y", ["Okt 2023", "nov. 2023", "décembre 2023", "enero 2024"]))
    assert_times(dataset, pd.date_range("2023-10-01", periods=4, freq="MS"))


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_epoch_numbers(read_text, unit):
    assert_times(read_text(lines("timestamp,y", HOURS.as_unit(unit).asi8)), HOURS)


def test_epoch_numbers_are_utc_when_a_zone_is_given(read_text):
    dataset = read_text(lines("timestamp,y", HOURS.as_unit("s").asi8), zone="Asia/Tokyo")
    assert_times(dataset, HOURS.tz_localize("UTC"))


def test_spreadsheet_day_numbers(read_text):
    serials = (HOURS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    assert_times(read_text(lines("date,y", np.round(serials, 8))), HOURS)


def test_years_whole_and_with_fractions(read_text):
    assert_times(read_text(lines("Year,y", range(1700, 1720))), pd.date_range("1700", periods=20, freq="YS"))
    assert_times(read_text(lines("time,y", np.round(1949 + np.arange(30) / 12, 3))), MONTHS)


@pytest.mark.parametrize(
    ("index", "header", "pattern"),
    [
        (HOURS, "Date,Time", "%d/%m/%Y,%H.%M.%S"),
        (HOURS, "Time,Date", "%H:%M,%Y-%m-%d"),
        (HOURS, "date,hr", "%Y-%m-%d,%H"),
        (HOURS, "date,time", "%Y%m%d,%H%M"),
        (HOURS, "hour,day,month,year", "%H,%d,%m,%Y"),
        (HOURS, "year,doy,hour,minute", "%Y,%j,%H,%M"),
        (MONTHS, "Year,Month", "%Y,%B"),
        (MONTHS, "Year,Period", "%Y,M%m"),
        (HOURS, "date,moment", "%Y-%m-%d,%Y-%m-%d %H:%M"),
    ],
)
def test_times_in_several_columns(read_text, index, header, pattern):
    assert_times(read_text(lines(f"{header},y", index.strftime(pattern))), index)


def test_a_part_of_the_time_is_not_taken_for_an_id(read_text):
    table = lines("year,when,y", MONTHS.strftime("%Y,%b"))
    with pytest.raises(DataError, match="--time with all"):
        read_text(table)
    assert_times(read_text(table, time=["year", "when"]), MONTHS)


def test_min_beside_max_is_not_the_minute(read_text):
    panel = read_text(lines("date,hour,min,max", HOURS.strftime("%Y-%m-%d,%H,3"))).panel
    assert (panel.schema.targets, panel.times[0]) == (("min", "max"), HOURS[0])


def test_long_runs_of_step_numbers_are_not_dates(read_with):
    assert not read_with({"date": np.arange(1, 50_000), "y": 1.5}).panel.schema.step.dated


def test_hour_24_is_the_next_midnight(read_text):
    cells = [f"2024-05-0{day},{hour}" for day in (1, 2) for hour in range(1, 25)]
    assert_times(read_text(lines("date,hour,y", cells)), pd.date_range("2024-05-01 01:00", periods=48, freq="h"))


def test_parts_with_odd_names_are_given_in_turn(read_text):
    assert_times(read_text(lines("a,b,c,y", DAYS.strftime("%Y,%m,%d")), time=["a", "b", "c"]), DAYS)


def test_dates_that_read_both_ways_are_asked_about(read_text):
    table = lines("date,y", [f"{day:02}/04/2024" for day in range(1, 13)])
    with pytest.raises(DataError, match="--date-order dmy or --date-order mdy"):
        read_text(table)
    assert read_text(table, date_order="dmy").panel.schema.step.freq == "D"
    assert read_text(table, date_order="mdy").panel.schema.step.freq == "MS"


@pytest.mark.parametrize("pattern", ["%m/%d/%Y", "%d/%m/%Y"])
def test_the_regular_reading_of_a_date_wins(read_text, pattern):
    assert_times(read_text(lines("date,y", MONTHS.strftime(pattern))), MONTHS)


def test_offsets_that_change_reveal_a_zone(read_text):
    index = pd.date_range("2023-10-28", periods=72, freq="h", tz="America/New_York") + pd.Timedelta(days=7)
    dataset = read_text(lines("time,y", [time.isoformat() for time in index]))
    assert dataset.panel.schema.step.zone == "America/New_York"
    assert_times(dataset, index)


@pytest.mark.parametrize(
    ("suffix", "zone"), [("Z", "UTC"), ("+0530", "+05:30"), (" -03", "-03:00"), (" EST", "-05:00")]
)
def test_a_fixed_offset_is_kept(read_text, suffix, zone):
    dataset = read_text(lines("time,y", HOURS.strftime(f"%Y-%m-%dT%H:%M:%S{suffix}")))
    assert dataset.panel.schema.step.zone == zone
    assert_times(dataset, HOURS.tz_localize(zone))


def test_a_local_clock_is_repaired_by_its_zone(read_text):
    index = pd.date_range("2023-10-28", periods=72, freq="h", tz="Europe/Paris")
    table = lines("time,y", index.strftime("%Y-%m-%d %H:%M"))
    assert len(read_text(table).panel.times) == 71
    assert_times(read_text(table, zone="Europe/Paris"), index)
    with pytest.raises(SettingError, match="not a time zone"):
        read_text(table, zone="Paris")


def test_a_midnight_under_the_day_before_is_asked_about(read_text):
    index = pd.date_range("2024-01-13 06:00", periods=12, freq="6h")
    table = lines("date,y", [f"{time - pd.Timedelta(minutes=1):%d/%m/%Y} {time:%H:%M}" for time in index])
    with pytest.raises(DataError, match=r"Row 5 .*--midnight end"):
        read_text(table)
    assert_times(read_text(table, midnight="end"), index)
    assert read_text(table, midnight="start").panel.times[0] == np.datetime64("2024-01-13")


@pytest.mark.parametrize("cell", ["2024-02-30", "soon", "", "2024-01-28 25:00", "2024-01-28T00:00Z"])
def test_a_bad_time_among_good_ones_names_its_row(read_text, cell):
    cells = list(DAYS.strftime("%Y-%m-%d"))
    cells[3] = cell
    with pytest.raises(DataError, match="Row 5 of column 'date'"):
        read_text(lines("date,y", cells))


def test_a_mistyped_last_date_is_not_taken_for_a_footnote(read_text):
    with pytest.raises(DataError, match="Row 22"):
        read_text(lines("date,y", [*DAYS.strftime("%Y-%m-%d"), "2024-02-31"]))


def test_an_unreadable_date_column_is_not_passed_over(read_text):
    table = lines("date,y", DAYS.strftime("%d %b"))
    with pytest.raises(DataError, match="--time none"):
        read_text(table)
    assert read_text(table, time="none").panel.times.tolist() == list(range(20))


def test_step_numbers_and_no_time_at_all(read_text):
    stepped = read_text(lines("step,y", [0, 5, 10, 20, 25])).panel
    assert (stepped.schema.step.freq, stepped.times.tolist()) == ("5", [0, 5, 10, 15, 20, 25])
    timeless = read_text(lines("time,y", [3.2, 9.9, 4.1, 4.0, 7.5])).panel
    assert (timeless.schema.targets, timeless.times.tolist()) == (("time", "y"), [0, 1, 2, 3, 4])
