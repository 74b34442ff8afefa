"""Pinned options read a newer table the way the first was read, and known inputs reach into the future."""

import msgspec
import numpy as np
import pandas as pd
import pytest

from polycast.core.errors import DataError, SettingError
from polycast.data.future import known_future
from polycast.data.options import ReadOptions
from polycast.data.read import read

DAYS = pd.date_range("2023-12-01", periods=30)
SHOP = pd.DataFrame(
    {"date": DAYS, "y": np.arange(30.0), "heat": 0.5, "price": np.arange(30) + 100.0, "sky": ["sun", "rain", ""] * 10}
)
SHOPS = pd.concat([SHOP.assign(shop=1), SHOP[:-1].assign(shop=2, price=SHOP.price * 2)], ignore_index=True)


def pinned(table, **options):
    options = read(table, ReadOptions.parse(options)).options
    return msgspec.json.decode(msgspec.json.encode(options), type=ReadOptions)


def test_a_short_table_in_another_order_and_format_has_the_same_schema(tmp_path, read_with):
    first = read_with(SHOP, target="y", known=["sky", "price"]).panel
    assert first.schema.columns == ("y", "heat", "sky=rain", "sky=sun", "price")
    newer = SHOP.iloc[-1:, ::-1].assign(sky="hail", extra=1).rename(columns={"date": "day", "y": "Y"})
    newer.to_csv(tmp_path / "newer.csv", index=False)
    dataset = read(tmp_path / "newer.csv", pinned(SHOP, target="y", known=["sky", "price"]))
    assert dataset.panel.schema == first.schema
    assert dataset.panel.values[:, 0].tolist() == [29, 0.5, 0, 0, 129]
    assert any("hail" in note for note in dataset.notes)


def test_the_order_of_dates_and_markers_carry_over():
    first = SHOP.assign(date=DAYS.strftime("%m/%d/%Y"), y=[-200] * 3 + list(range(27)))
    panel = read(first[2:5], pinned(first)).panel
    assert (panel.times == DAYS[2:5]).all()
    assert np.isnan(panel.values[0]).tolist() == [True, False, False]


@pytest.mark.parametrize("name", ["price", "date"])
def test_a_missing_column_is_named(name):
    with pytest.raises(DataError, match=f"no column '{name}'"):
        read(SHOP.drop(columns=name), pinned(SHOP))


@pytest.mark.parametrize("freq", ["h", "W-MON", "MS"])
def test_a_changed_step_is_named(freq):
    with pytest.raises(DataError, match=f"step has changed: it was D, and this table's is {freq}"):
        read(SHOP.assign(date=pd.date_range("2024", periods=30, freq=freq)), pinned(SHOP))


def test_a_newer_table_may_have_other_ids():
    assert read(SHOP.assign(shop="new"), pinned(SHOPS)).panel.ids.tolist() == ["new"]


def test_rows_after_the_last_target_are_the_future(read_with):
    dataset = read_with(SHOPS.assign(y=SHOPS.y.where(SHOPS.date < DAYS[26])), target="y", known="price")
    assert dataset.panel.lengths.tolist() == [26, 26]
    values = known_future(dataset.panel.tail(5), dataset.options, 3)
    assert values.tolist() == [[[126, 127, 128]], [[252, 254, 256]]]
    with pytest.raises(DataError, match=r"price of id 1, and they are absent for 2023-12-31 to 2024-01-01.*--future"):
        known_future(dataset.panel, dataset.options, 6)


def test_a_future_table_is_matched_by_id_and_time(tmp_path, read_with):
    dataset = read_with(SHOPS[SHOPS.date < DAYS[26]], target="y", known=["price", "sky"])
    SHOPS.drop(columns=["y", "heat"])[::-1].to_csv(tmp_path / "future.csv", index=False)
    values = known_future(dataset.panel, dataset.options, 2, tmp_path / "future.csv")
    assert values.tolist() == [[[126, 127], [0, 0], [0, 1]], [[252, 254], [0, 0], [0, 1]]]
    assert (known_future(dataset.panel, dataset.options, 2, SHOP) == values[0]).all()
    with pytest.raises(DataError, match="of id 2, and they are absent for 2023-12-30"):
        known_future(dataset.panel, dataset.options, 4, SHOPS)


def test_without_times_future_rows_come_in_turn(read_with):
    dataset = read_with(SHOP[["y", "price"]], known="price")
    assert known_future(dataset.panel, dataset.options, 2, {"price": [7, 8, 9]}).tolist() == [[[7, 8]]]


def test_holidays_are_known_for_past_and_future(read_with):
    dataset = read_with(SHOP, target="y", holidays="us")
    assert dataset.panel.schema.known == ("holidays_US",)
    assert list(dataset.panel.times[dataset.panel.values[-1] == 1]) == [np.datetime64("2023-12-25")]
    assert known_future(dataset.panel, dataset.options, 3).tolist() == [[[0, 1, 0]]]


def test_a_month_counts_its_holidays(read_with):
    months = pd.Series(1.0, pd.date_range("2023-10-01", periods=3, freq="MS"))
    assert read_with(months, holidays="DE-BY").panel.values[-1].tolist() == [1, 1, 2]


@pytest.mark.parametrize("place", ["Atlantis", "US-ZZ", "utils"])
def test_an_unknown_place_is_refused(read_with, place):
    with pytest.raises(SettingError, match=place.upper()):
        read_with(SHOP, holidays=place)
