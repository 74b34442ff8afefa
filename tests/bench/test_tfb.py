import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import polycast as api
from polycast.bench.tfb.flags import parse_flags
from polycast.bench.tfb.script import Script

MANUAL = Path(__file__).parents[2] / "docs" / "benchmarking.md"
DATA = Path("dataset/forecasting")
ROLLING = "--config-path rolling_forecast_config.json --data-name-list ILI.csv --strategy-args '{\"horizon\": 6}'"


@pytest.fixture(autouse=True)
def data_folder(folder):
    """Made-up data in TFB's layout."""
    DATA.mkdir(parents=True)
    stacked = pd.read_csv("waves.csv").melt("date", var_name="cols", value_name="data")[["date", "data", "cols"]]
    stacked.to_csv(DATA / "ILI.csv", index=False)
    for number, name in enumerate(("one", "two", "weekly")):
        stacked[100 * number :][:60].assign(date=range(1, 61)).to_csv(DATA / f"{name}.csv", index=False)
    meta = ["file_name,freq,if_univariate,size,length", "ILI.csv,daily,FALSE,large,600"]
    meta += ["one.csv,monthly,TRUE,small,60", "two.csv,monthly,TRUE,small,60", "weekly.csv,weekly,TRUE,small,60"]
    (DATA / "FORECAST_META.csv").write_text("\n".join(meta))


@pytest.fixture
def tfb(polycast):
    return lambda line: polycast("tfb", *shlex.split(line))


def script(line):
    return Script.of(parse_flags(shlex.split(line)))


def written(pattern):
    (path,) = Path("result").glob(pattern)
    return pd.read_csv(path)


def test_the_manuals_command_line_gives_the_presets_score_in_tfbs_files(tfb):
    (DATA / "FORECAST_META.csv").unlink()
    outcome = tfb(re.search(r"^polycast tfb ((?:.*\\\n)+.*)", MANUAL.read_text(), re.M)[1].replace("\\\n", ""))
    assert outcome.status == 0 and "no GPU here" in outcome.err
    expected = api.backtest(DATA / "ILI.csv", "dlinear", 24, protocol="tfb", preset="tfb")[0].metrics

    (row,) = written("ILI/DLinear/DLinear.*.csv.tar.gz").to_dict("records")
    assert list(row)[:3] == ["model_name", "strategy_args", "model_params"]
    assert list(row)[-6:] == ["file_name", "fit_time", "inference_time", "actual_data", "inference_data", "log_info"]
    assert [row[name] for name in ("mse_norm", "mase")] == pytest.approx([expected["mse_norm"], expected["mase"]], 1e-3)
    report = written("ILI/DLinear/test_report.*.csv")
    assert list(report) == ["strategy_args", "metric_name", f"DLinear;{row['model_params']}"]
    assert len(report) == 7 and report.set_index("metric_name").iloc[:, 1]["mse_norm"] == row["mse_norm"]


def test_a_fixed_config_picks_files_by_the_meta_file_and_fills_in_no_failure(tfb):
    models = "--model-name naive plain.py:Raises --seed 2 --eval-backend ray --num-workers 2"
    assert tfb(f"--config-path fixed_forecast_config_monthly.json {models} --aggregate_type max").status == 1
    rows, report = written("naive.*.gz"), written("test_report.*").set_index("metric_name")
    assert sorted(rows.file_name) == ["one.csv", "two.csv"]
    values = pd.read_csv(DATA / "one.csv").data.to_numpy()
    mase = np.abs(values[-18:] - values[-19]).mean() / np.abs(values[12:-18] - values[:-30]).mean()
    assert rows["mase;seasonality:12"][0] == pytest.approx(mase, rel=1e-5)
    assert report["naive;{}"]["mae"] == rows.mae.max()
    assert set(report["raises;{}"]) == {"failed"} and written("raises.*.gz").log_info.str.contains("no luck").all()


def test_a_users_config_with_maps_target_channels_and_saved_forecasts(tfb):
    strategy = {
        "strategy_name": "rolling_forecast",
        "horizon": {"ILI.csv": 5, "__default__": 9},
        "tv_ratio": 0.5,
        "stride": 10,
        "num_rollings": 4,
        "target_channel": [-1],
    }
    Path("config").mkdir()
    Path("config/mine.json").write_text(json.dumps({"evaluation_config": {"strategy_args": strategy}}))
    line = "--config-path mine.json --data-name-list ILI.csv --model-name naive"
    assert tfb(f"{line} --metrics mae --save-true-pred true").status == 0
    (row,) = written("naive.*.gz").to_dict("records")
    saved, column = np.load(Path("result") / row["inference_data"]), pd.read_csv("waves.csv").b.to_numpy()
    assert saved["actual"].shape == saved["forecast"].shape == (4, 5, 1)
    assert saved["actual"][:, 0, 0] == pytest.approx(column[300:340:10])
    assert saved["forecast"][:, 4, 0] == pytest.approx(column[299:339:10], abs=1e-5)
    assert row["mae"] == pytest.approx(np.abs(saved["actual"] - saved["forecast"]).mean(), rel=1e-5)


def test_models_pair_up_with_their_settings_over_tfbs_defaults():
    names = "duet.DUET time_series_library.Informer time_series_library.DLinear library/models/Mixer.py:Model"
    params = [
        {"loss": "mae", "CI": 0, "n_headers": 4},
        {"task_name": "long_term_forecast", "pred_len": 7},
        {"d_model": 8, "seq_len": 30, "norm": False},
    ]
    found = script(f"{ROLLING} --model-name {names} --model-hyper-params {shlex.join(map(json.dumps, params))}")
    duet, informer, dlinear, mixer = (entry.variants[""][0] for _, (entry,) in found.runs)
    assert duet.settings.items() >= {"loss": "MAE", "CI": False, "lr": 0.02, "num_epochs": 100}.items()
    assert informer.settings.items() >= {"normalize": False, "d_model": 512, "lradj": "type1"}.items()
    assert mixer.settings.items() >= {"d_model": 512, "lr": 1e-4, "task_name": "short_term_forecast"}.items()
    assert (duet.task.lookback, dlinear.task.lookback, duet.seed, duet.guarded) == (96, 30, 2021, False)
    for note in ("DUET never reads n_headers", "DLinear never reads d_model", "6, not 7", "norm is ignored"):
        assert note in "\n".join(found.notes)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--model-name time_series_library.FEDformer", "--model-name path/to/FEDformer.py:FEDformer"),
        ("--model-name darts.DLinear", "Polycast has no darts.DLinear"),
        ("--model-name naive --frobnicate", "Unrecognized arguments"),
        ("--model-name naive --model-hyper-params {", "is not JSON"),
        ('--model-name duet --model-hyper-params \'{"lr": "\\ud800"}\'', "is not JSON"),
        ("--model-name naive --metrics \udcff", "not text"),
        ("--model-name naive --model-hyper-params {} {}", "more values than --model-name"),
        ("--model-name duet.DUET --model-hyper-params '{\"lr\": -1}'", "Bad setting for duet"),
        ('--model-name naive --strategy-args \'{"horizon": "x"}\'', "Bad value for horizon"),
        ('--model-name naive --strategy-args \'{"horizon": {"a.csv": 1}}\'', "no __default__"),
        ("--model-name naive --strategy-args '{\"target_channel\": [2]}'", "has 2 columns"),
        ("--model-name naive --metrics mae_nrom", "Did you mean 'mae_norm'"),
        ("--model-name naive --config-path absent.json", "nor a stock config"),
        ("--model-name naive --config-path waves.csv", "not a TFB config"),
        ("--model-name naive --data-name-list absent.csv", "absent.csv: No such file"),
        ("--model-name naive --save-path ../waves.csv/x", "Cannot write"),
    ],
)
def test_a_mistake_gets_one_line(tfb, line, message):
    outcome = tfb(f"{ROLLING} {line}")
    assert outcome.status == 2 and message in outcome.err and outcome.err.count("\n") == 1
