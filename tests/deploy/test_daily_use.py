import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import polycast


@pytest.fixture
def table(make_table):
    return make_table(900)[["time", "load", "price"]]


@pytest.fixture
def saved(cli, table):
    table[:300].to_csv("old.csv", index=False)
    assert cli("forecast old.csv --horizon 12 --model ridge --save m.polycast").status == 0


@pytest.mark.parametrize("model", ["ridge", "dlinear --lookback 48 --set max_steps=300 lr=0.01"])
def test_an_update_learns_a_new_rhythm(cli, table, model):
    table.loc[300:, "load"] = 50 + 10 * np.sin(np.arange(600) * 2 * np.pi / 7)
    table[:300].to_csv("old.csv", index=False)
    table[:-12].to_csv("new.csv", index=False)
    cli(f"forecast old.csv --horizon 12 --target load --past none --save m.polycast --model {model}")
    before = Path("m.polycast").read_bytes()

    def error(line):
        return np.abs(pd.read_csv(io.StringIO(cli(line).out))["forecast"] - table["load"].to_numpy()[-12:]).mean()

    stale, updated = (
        error("predict m.polycast new.csv"),
        error("predict m.polycast new.csv --update --save n.polycast"),
    )
    assert updated < 0.7 * stale
    assert error("predict n.polycast new.csv") == updated and Path("m.polycast").read_bytes() == before


def test_an_update_without_new_rows_changes_nothing(cli, saved):
    done = cli("predict m.polycast old.csv --update")
    assert "no rows later" in done.err and done.out == cli("predict m.polycast old.csv").out


def test_an_update_without_new_rows_still_forecasts_the_table_given(cli, saved, table):
    table[:250].to_csv("earlier.csv", index=False)
    assert cli("predict m.polycast earlier.csv --update").out == cli("predict m.polycast earlier.csv").out


def test_an_update_keeps_the_ids_that_it_does_not_see(make_table):
    shops = [make_table(200, seed=n)[["time", "load"]].assign(shop=name) for n, name in enumerate("ab")]
    forecaster = polycast.Forecaster("ridge", 6, id="shop").fit(pd.concat(shop[:150] for shop in shops))
    assert set(forecaster.update(shops[1]).predict()["id"]) == {"b"}
    forecaster.save("m.polycast")
    forecaster = polycast.load("m.polycast")
    assert "Learned from 50 new rows." in forecaster.update(pd.concat(shops)).notes


@pytest.mark.parametrize("flag", ["", "--update"])
@pytest.mark.parametrize(
    ("change", "phrases"),
    [
        (lambda table: table[::2], ["step has changed", "2h"]),
        (lambda table: table.assign(time=pd.date_range("2024", periods=900, freq="15min")), ["step has changed"]),
        (lambda table: table.drop(columns="price"), ["no column 'price'"]),
    ],
)
def test_a_table_that_changed_is_refused(cli, saved, table, change, phrases, flag):
    change(table).to_csv("new.csv", index=False)
    assert cli(f"predict m.polycast new.csv {flag}").refused("new.csv", *phrases)


@pytest.mark.parametrize("flag", ["", "--update"])
def test_values_far_outside_those_seen_are_named(cli, saved, table, flag):
    table.to_csv("same.csv", index=False)
    assert "far outside" not in cli(f"predict m.polycast same.csv {flag}").err
    table.assign(load=table["load"] * 1000).to_csv("new.csv", index=False)
    assert "of load are far outside" in cli(f"predict m.polycast new.csv {flag}").err


def test_an_update_learns_from_rows_that_were_blank(make_table):
    table = make_table(300)[["time", "load"]]
    model = polycast.Forecaster("ridge", 6).fit(table.assign(load=table.load[:280]))
    assert "Learned from 20 new rows." in model.update(table).notes


def test_an_update_never_moves_an_id_back_in_time(make_table):
    def ids(**rows):
        return pd.concat(make_table(300)[["time", "load"]][:count].assign(id=name) for name, count in rows.items())

    polycast.Forecaster("ridge", 1).fit(ids(x=290, y=290)).update(ids(x=299, y=200)).save("m.polycast")
    times = polycast.load("m.polycast").predict().set_index("id").time
    assert times.to_dict() == {"x": make_table(300).time[299], "y": make_table(300).time[290]}
