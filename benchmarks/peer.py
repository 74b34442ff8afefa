"""neuralforecast's side of `speed.py peer`. Runs in an environment of its own, and prints JSON.

python peer.py ETTh1.csv MODEL SETTINGS_JSON
"""

import json
import statistics
import sys
import time

import pandas as pd
from neuralforecast import models
from neuralforecast.losses.pytorch import MSE
from neuralforecast.tsdataset import TimeSeriesDataset
from pytorch_lightning import Callback

ROWS, TEST_ROWS, VARIABLES, HORIZON, STEPS = 14_400, 2880, 7, 96, 40


class Stopwatch(Callback):
    def __init__(self):
        self.ends = []

    def __deepcopy__(self, _):
        return self

    def on_train_batch_end(self, *_):
        self.ends.append(time.perf_counter())


def build(name, given, stopwatch):
    """Its Informer and Autoformer read one variable at a time, so their step covers a seventh of our values."""
    sizes = {"hidden_size": given.get("d_model"), "dropout": given.get("dropout")}
    heads, layers, hidden = given.get("n_heads"), given.get("e_layers"), given.get("d_ff")
    patches = {"n_heads": heads, "encoder_layers": layers, "linear_hidden_size": hidden}
    inverted = {"n_series": VARIABLES, "n_heads": heads, "e_layers": layers, "d_ff": hidden}
    stepwise = {"n_head": heads, "encoder_layers": layers, "conv_hidden_size": hidden, "factor": 1}
    kind, windows, own = {
        "dlinear": (models.DLinear, VARIABLES, {}),
        "patchtst": (models.PatchTST, VARIABLES, sizes | patches),
        "itransformer": (models.iTransformer, 1, sizes | inverted),
        "informer": (models.Informer, 1, sizes | stepwise),
        "autoformer": (models.Autoformer, 1, sizes | stepwise),
    }[name]
    return kind(
        h=HORIZON, input_size=given["lookback"], loss=MSE(), max_steps=STEPS, scaler_type="identity",
        batch_size=VARIABLES, windows_batch_size=given["batch_size"] * windows, inference_windows_batch_size=256,
        callbacks=[stopwatch], logger=False, enable_progress_bar=False, enable_model_summary=False, accelerator="cpu",
        **own,
    )  # fmt: skip


def main(path, name, settings):
    wide = pd.read_csv(path, index_col="date", parse_dates=True).iloc[:ROWS]
    long = (
        ((wide - wide.mean()) / wide.std())
        .rename_axis("ds")
        .reset_index()
        .melt("ds", var_name="unique_id", value_name="y")
    )
    dataset, stopwatch = TimeSeriesDataset.from_df(long)[0], Stopwatch()
    model = build(name, json.loads(settings), stopwatch)
    model.fit(dataset, test_size=TEST_ROWS)
    start = time.perf_counter()
    forecasts = model.predict(dataset, step_size=1)
    predict = time.perf_counter() - start
    assert forecasts.size == (TEST_ROWS - HORIZON + 1) * HORIZON * VARIABLES
    steps = [after - before for before, after in zip(stopwatch.ends[5:], stopwatch.ends[6:], strict=False)]
    print(json.dumps({"step": statistics.median(steps), "predict": predict}))


if __name__ == "__main__":
    main(*sys.argv[1:])
