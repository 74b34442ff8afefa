import numpy as np
import pandas as pd
import pytest

from polycast.core.errors import DataError, SettingError

DAYS = pd.date_range("2024-01-01", periods=60)
NOISE = np.random.default_rng(0).normal(20, 3, 60).round(1)


def column(cells, separator=","):
    return [
        f"date{separator}y",
        *(f'{day:%Y-%m-%d}{separator}"{cell}"' for day, cell in zip(DAYS, cells, strict=False)),
    ]


def stores(ids=("north", "south", "west"), name="store"):
    return pd.DataFrame({name: np.repeat(ids, 20), "date": np.tile(DAYS[:20], 3), "sales": NOISE})


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "2", "-0,25"], [1.5, 2, -0.25]),
        (["1.234,5", "1.000", "12"], [1234.5, 1000, 12]),
        (["1,234.5", "1,000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1\u00a0234,5", "1 000 000", "1'200"], [1234.5, 1e6, 1200]),
        (["$1,200.50", "-$3", "4 €"], [1200.5, -3, 4]),
        (["(12.5)", "7-", "−3"], [-12.5, -7, -3]),
        (["5%", "１２", "+1E+02"], [5, 12, 100]),
        (["3 kWh", "4.5 kWh", ""], [3, 4.5, np.nan]),
        (["1", "n/a", ".", "#DIV/0!", "inf", " - ", "2"], [1, *[np.nan] * 5, 2]),
        (["True", "false", "TRUE"], [1, 0, 1]),
    ],
)
def test_numbers_as_people_write_them(read_text, cells, values):
    np.testing.assert_array_equal(read_text(column(cells)).panel.values[0], values)


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_a_mark_that_could_be_either_is_asked_about(read_text, cell, separator):
    table = column([cell] * 3, separator)
    with pytest.raises(DataError, match=r"Row 2 of column 'y'.*--decimal"):
        read_text(table)
    assert {read_text(table, decimal=mark).panel.values[0, 0] for mark in ".,"} == {1.234, 1234}


def test_another_column_settles_the_decimal_mark(read_text):
    panel = read_text(["date;a;b", "2024-01-01;1.234;0,5", "2024-01-02;2.000;1,5"]).panel
    assert panel.values.tolist() == [[1234, 2000], [0.5, 1.5]]


@pytest.mark.parametrize("row", [0, 45])
def test_text_among_numbers_names_its_row_and_column(read_text, row):
    cells = [*NOISE[:row], "broken", *NOISE[row + 1 :]]
    with pytest.raises(DataError, match=f"Row {row + 2} of column 'y' holds 'broken'.*--missing"):
        read_text(column(cells))
    assert np.isnan(read_text(column(cells), missing="broken").panel.values[0, row])


@pytest.mark.parametrize(("marker", "times"), [(-9999, 1), (-999.9, 1), (-200, 5), (-99, 5), (9999, 1), (999.9, 3)])
def test_a_marker_is_missing_and_reported(read_with, marker, times):
    series = pd.Series(NOISE, DAYS, copy=True)
    series.iloc[10 : 10 + times] = marker
    dataset = read_with(series)
    assert np.isnan(dataset.panel.values).sum() == times
    assert any(f"Took {marker} as missing" in note for note in dataset.notes)
    assert (read_with(series, missing="none").panel.values == series.to_numpy()).all()


@pytest.mark.parametrize(
    "values", [[-200, *NOISE], [-999, *(NOISE - 20) * 150], [999, 999, *NOISE * 30], [0, 999] * 9, [-100, 0, 100] * 9]
)
def test_a_real_value_is_not_a_marker(read_with, values):
    assert read_with(np.array(values)).panel.values[0].tolist() == list(values)


def test_a_marker_can_be_given(read_text):
    assert np.isnan(read_text(column([4, -1, 5]), missing=-1).panel.values[0]).tolist() == [False, True, False]


def test_counters_codes_and_text_are_not_targets(read_with):
    left = {"No": range(60), "sensor_id": 7, "month": DAYS.month, "weekday": DAYS.day_of_week, "remark": "ok"}
    kept = {"ramp": range(60), "flat": 3.0, "a": NOISE, "b": NOISE, "min": NOISE.round(), "n": NOISE.round()}
    dataset = read_with(pd.DataFrame({"date": DAYS} | left | kept))
    assert dataset.panel.schema.targets == tuple(kept)
    assert all(any(name in note for note in dataset.notes if "Left out" in note) for name in left)


def test_beside_a_target_other_numbers_are_past_inputs(read_with):
    frame = pd.DataFrame({"date": DAYS, "a": NOISE, "y": NOISE + 1, "b": NOISE + 2, "month": DAYS.month})
    panel = read_with(frame, target="y").panel
    assert (panel.schema.targets, panel.schema.past, panel.schema.known) == (("y",), ("a", "b"), ())
    assert (panel.values == [NOISE + 1, NOISE, NOISE + 2]).all()
    assert read_with(frame, target="y", past="b", known="month").panel.schema.columns == ("y", "b", "month")
    assert read_with(frame, target="y", past="none").panel.schema.columns == ("y",)


def test_a_wrong_name_gets_a_suggestion(read_with):
    with pytest.raises(DataError, match=r"no column 'sale'. Did you mean 'sales'"):
        read_with(stores(), target="sale")
    with pytest.raises(SettingError, match="two roles"):
        read_with(stores(), target="sales", known="sales")


@pytest.mark.parametrize("order", ["store", "date"])
@pytest.mark.parametrize("ids", [("north", "south", "west"), (1, 2, 30), ("007", "7", "NA")])
def test_repeated_times_reveal_ids(read_text, ids, order):
    panel = read_text(stores(ids).sort_values(order, kind="stable").to_csv(index=False)).panel
    assert sorted(panel.ids.tolist()) == sorted(ids)
    assert (panel.schema.targets, panel.lengths.tolist()) == (("sales",), [20] * 3)
    assert (panel.values[0, :20] == NOISE[:20]).all()


def test_ids_are_not_aggregated_away_unless_asked(read_with):
    assert len(read_with(stores(), freq="W", aggregate="mean").panel.ids) == 3
    total = read_with(stores(), id="none", aggregate="sum").panel
    np.testing.assert_allclose(total.values[0], NOISE.reshape(3, 20).sum(axis=0))


def test_numbers_that_may_be_ids_are_asked_about(read_with):
    for options in ({}, {"aggregate": "mean"}):
        with pytest.raises(DataError, match="--id k"):
            read_with(stores((4, 5, 6), "k"), **options)
    assert read_with(stores((4, 5, 6), "k"), id="k").panel.ids.tolist() == [4, 5, 6]


def test_two_columns_can_make_an_id(read_with):
    frame = pd.concat([stores().assign(item=item) for item in (1, 2)])
    assert sorted(read_with(frame).panel.ids)[:3] == ["north/1", "north/2", "south/1"]


def test_ids_may_differ_in_length_and_period(read_with):
    frame = pd.DataFrame({"unique_id": ["a"] * 50 + ["b"] * 9 + ["c"], "ds": DAYS, "y": NOISE, "x": NOISE})
    panel = read_with(frame.drop(5)).panel
    assert (panel.lengths.tolist(), panel.schema.targets, panel.schema.past) == ([50, 9, 1], ("y",), ("x",))


def test_ids_without_times_are_numbered_apart(read_with):
    panel = read_with(pd.DataFrame({"id": ["a", "b"] * 3, "y": [1, 9, 2, 8, 3, 7]})).panel
    assert (panel.times.tolist(), panel.values[0].tolist()) == ([0, 1, 2] * 2, [1, 2, 3, 9, 8, 7])


@pytest.mark.parametrize(("slip", "message"), [("North", "another spelling"), (" ", "needs an id")])
def test_a_slip_in_an_id_is_named(read_with, slip, message):
    frame = stores()
    frame.loc[4, "store"] = slip
    with pytest.raises(DataError, match=f"Row 5 .*{message}"):
        read_with(frame)


def test_an_id_with_no_values_is_left_out(read_with):
    frame = stores()
    frame.loc[20:39, "sales"] = np.nan
    assert read_with(frame).panel.ids.tolist() == ["north", "west"]


@pytest.mark.parametrize("options", [{"frequency": "h"}, {"season": 0}, {"aggregate": "avg"}, {"separator": "ab"}])
def test_a_bad_option_is_named(read_with, options):
    with pytest.raises(SettingError, match=next(iter(options))):
        read_with("demo", **options)
