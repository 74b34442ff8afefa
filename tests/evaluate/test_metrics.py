import numpy as np
import pandas as pd
import pytest

import polycast
from polycast.evaluate import tfb
from polycast.evaluate.metrics import METRICS

# What TFB's own code gives for naive: data, horizon, stride, windows, then the metrics in NAMES.
NAMES = ("mse_norm", "mae_norm", "rmse_norm", "mse", "mae", "rmse", "wape", "msmape")
TFB_NAIVE = [
    ("ETTh1", 96, 1, 2785, 1.2943706, 0.71318135, 1.0725336, 31.215982, 2.7233807, 5.0691677, 58.945202, 53.496198),
    ("ILI", 24, 1, 171, 6.1819871, 1.6176928, 2.1284998, 1.0868793e10, 34339.063, 92683.058, 20.327174, 53.993722),
    ("ILI", 24, 7, 26, 6.4095265, 1.6044345, 2.1074066, 1.0459497e10, 33269.752, 89846.758, 19.704766, 52.946977),
    ("Exchange", 96, 1, 1423, 0.081145748, 0.19634222, 0.27123009, 7.5585691e-4, 0.016874184, 0.026004012, 2.2728543, 1.7087178),  # noqa: E501
]  # fmt: skip


@pytest.mark.parametrize("case", TFB_NAIVE, ids=str)
def test_naive_matches_tfb(public_data, case):
    dataset, horizon, stride, windows, *expected = case
    path = public_data / "benchmark" / f"{dataset}.csv"
    score = polycast.backtest(path, "naive", horizon, protocol="tfb", stride=stride)["naive"]
    assert score.windows == windows
    assert [score.metrics[name] for name in NAMES] == pytest.approx(expected, rel=1e-5)


def by_definition(actual, forecast, history):
    """Of (windows, horizon, variables) arrays."""
    error, both = np.abs(actual - forecast), np.abs(actual) + np.abs(forecast)
    terms = {
        "mae": error,
        "mse": error**2,
        "mape": 100 * error / np.abs(actual),
        "smape": 200 * error / both,
        "msmape": 200 * error / np.maximum(0.6, both + 0.1),
        "mase": error / np.abs(history[24:] - history[:-24]).mean(axis=0),
    }
    found = {name: term.mean(axis=(1, 2)) for name, term in terms.items()}
    found |= {"rmse": found["mse"] ** 0.5, "wape": 100 * error.sum((1, 2)) / np.abs(actual).sum((1, 2))}
    return {name: values.mean() for name, values in found.items()}


def test_all_sixteen_metrics_follow_their_definitions(make_table):
    table = make_table(400)[["time", "load", "price"]]
    result = polycast.backtest(table, "naive", 6, protocol="tfb")
    rows = table[["load", "price"]].to_numpy()
    for twin, values in (("", rows), ("_norm", (rows - rows[:280].mean(0)) / rows[:280].std(0))):
        actual = np.array([values[start : start + 6] for start in range(320, 395)])
        forecast = values[319:394, None]
        for name, expected in by_definition(actual, forecast, values[:320]).items():
            assert result[0].metrics[name + twin] == pytest.approx(expected, rel=1e-4), name + twin
    error = np.abs(actual - forecast)
    np.testing.assert_allclose(result.by_step().query("model == 'naive'").mae_norm, error.mean((0, 2)), rtol=1e-5)
    np.testing.assert_allclose(result.by_series().query("model == 'naive'").mae_norm, error.mean((0, 1)), rtol=1e-5)
    assert len(METRICS) == 16


def test_coverage_width_and_pinball_follow_their_definitions(make_table):
    table = make_table(400)[["time", "load"]]
    score = polycast.backtest(table, "naive", 24, strategy="fixed", levels=[50])[0]
    (_, low, high), actual = score.examples[:, 0, 0], table.load.to_numpy()[-24:]
    pinball = [np.maximum(q * (actual - bound), (q - 1) * (actual - bound)) for q, bound in ((0.25, low), (0.75, high))]
    expected = [100 * np.mean((low <= actual) & (actual <= high)), np.mean(high - low), np.mean(pinball)]
    assert [score.metrics[name] for name in ("coverage_50", "width_50", "pinball")] == pytest.approx(expected, rel=1e-4)


def test_undefined_values_are_left_out_and_counted():
    table = pd.DataFrame({"flat": 5.0, "sales": [2.0, 4.0] * 19 + [0.0, 8.0]})
    score = polycast.backtest(table, "naive", 2, strategy="fixed")[0]
    assert (score.left_out["mape"], score.left_out["mase"]) == (1, 2)
    assert (score.metrics["mape"], score.metrics["mase"]) == pytest.approx((50 / 3, 2))
    assert polycast.backtest(table[["flat"]], "naive", 2)[0].metrics["mase"] is None


def test_the_validation_split_never_reads_a_test_row(make_table):
    table = make_table(400)
    changed = table.assign(load=table.load.where(table.index < 320, -1e6 * table.index))
    one, other = (polycast.backtest(t, "ridge", 6, protocol="tfb", split="validation")[0] for t in (table, changed))
    assert one.windows == 35 and one.metrics == other.metrics


def test_every_preset_is_valid():
    from polycast.api.request import Request

    for row in tfb._table("tfb-settings.csv"):
        for model in (row["model"], *["autoformer"] * (row["model"] == "informer")):
            built = Request.parse([model], int(row["horizon"]), preset="tfb", patience=9).build(model, row["dataset"])
            assert (built.task.lookback, built.config.lr) == (int(row["lookback"]), float(row["lr"]))
            assert built.config.patience == 9 and tfb.extent(row["dataset"])[0]
            assert not getattr(built.config, "quiet_head", False)
