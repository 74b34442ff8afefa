import io
import json
import sys
from pathlib import Path

import pandas as pd
import pytest

from polycast.cli.main import repeat_flags
from polycast.core import catalog


@pytest.fixture(autouse=True)
def table(make_table, in_own_folder):
    make_table().to_csv("t.csv", index=False)
    return make_table()


def test_a_pipe_gets_csv_and_notes_go_elsewhere(cli):
    outcome = cli("forecast t.csv --horizon 3 --model Seasonal_Naive --target load price --level 90")
    forecast = pd.read_csv(io.StringIO(outcome.out))
    assert list(forecast.columns) == ["time", "series", "forecast", "lo_90", "hi_90"] and len(forecast) == 6
    assert "Used: seasonal_naive" in outcome.err and "cannot use past-only inputs" in outcome.err


def test_a_terminal_gets_a_summary(cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "8 of 96 rows" in cli("forecast t.csv --horizon 24 --model naive").out


def test_a_saved_model_forecasts_the_same_in_a_new_process(cli, process):
    first = process("forecast t.csv --horizon 3 --model duet --set max_steps=5 --save m.polycast")
    assert first.status == 0 and process("predict m.polycast t.csv").out == first.out


def test_backtest_json_has_seasonal_naive_beside_the_models(cli):
    scores = json.loads(cli("backtest t.csv --horizon 3 --model dlinear --model naive --set num_epochs=2 --json").out)
    assert [score["model"] for score in scores] == ["dlinear", "naive", "seasonal_naive"]
    assert {"settings", "windows", "metrics", "epochs", "steps", "fit_seconds", "predict_seconds"} <= scores[0].keys()
    assert (scores[0]["epochs"], scores[0]["windows"]) == (2, 78)


def test_backtest_by_series(cli):
    lines = cli("backtest t.csv --horizon 3 --model naive --by series").out.splitlines()
    assert sum(line.split()[:2] == ["naive", "price"] for line in lines) == 1


def test_models_lists_the_catalog_and_settings(cli):
    assert all(name in cli("models").out for name in catalog.CATALOG)
    assert "num_experts" in cli("models DUET").out


@pytest.mark.parametrize(
    ("flags", "phrases"),
    [
        ("--model duett", ["Unknown model 'duett'", "duet"]),
        ("--target lod", ["lod", "load"]),
        ("--model duet --set d_modle=8", ["d_modle", "d_model"]),
        ("--model duet --set lr=fast", ["lr=fast"]),
        ("--model duet --set loss=L7", ["L7", "Huber"]),
        ("--model duet --set k=9", ["num_experts"]),
        ("--model duet --set lr", ["KEY=VALUE"]),
        ("--model duet --lookback 399", ["400 rows", "look-back 399"]),
        ("--model duet --preset tfb", ["no preset", "'t'"]),
        ("--effort huge", ["balanced"]),
        ("--level 0.8", ["percentage"]),
        ("--device tpu", ["tpu", "cpu"]),
    ],
)
@pytest.mark.parametrize("command", ["forecast", "backtest"])
def test_a_mistake_is_named_before_any_training(cli, monkeypatch, command, flags, phrases):
    monkeypatch.setattr("polycast.compose.bounded.Bounded.fit", None)
    assert cli(f"{command} t.csv --horizon 3 {flags}").refused(*phrases)


def test_text_among_the_numbers_is_named(cli, table):
    table.astype({"load": object}).assign(load=lambda t: t.load.mask(t.index == 7, "oops")).to_csv("t.csv", index=False)
    assert cli("forecast t.csv --horizon 3").refused("oops", "load", "9")


@pytest.mark.parametrize("flags", ["--model naive", "--model seasonal_naive", "--model ridge", "--effort fast"])
def test_quick_models_never_import_torch(process, flags):
    assert process(f"forecast demo --horizon 3 {flags}", "import sys; sys.modules['torch'] = None").status == 0


def test_help_imports_nothing_heavy(process):
    outcome = process("--help", "import sys; sys.modules.update(numpy=None, pandas=None, torch=None)")
    assert outcome.status == 0 and "backtest" in outcome.out


def test_a_flag_takes_several_values_until_a_file():
    assert repeat_flags(["--target", "a", "b", "t.csv", "--json"]) == [
        "--target",
        "a",
        "--target",
        "b",
        "t.csv",
        "--json",
    ]


def test_several_negative_markers(cli, make_table):
    table = make_table()
    table.loc[[5, 6], "price"] = [-7, -8]
    table.to_csv("data.csv", index=False)
    assert json.loads(cli("inspect data.csv --json --missing -7 -8").out)["missing"] == 2


def test_steps_under_a_second_get_no_season_longer_than_the_table(cli, make_table):
    make_table(100, freq="10ms").to_csv("data.csv", index=False)
    done = cli("forecast data.csv --horizon 5 --model ridge --save m.polycast")
    assert "no season is used" in done.err and Path("m.polycast").stat().st_size < 100_000


def test_the_shortest_training_is_one_step(cli):
    done = cli("backtest demo --horizon 5 --model dlinear --set length=0.0001 --json")
    assert json.loads(done.out)[0]["steps"] == 1
