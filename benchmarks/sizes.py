"""Generated tables of each shape: where the time goes, and how much memory the largest take."""

import json
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import heading, polycast, row, run

import polycast as api
from polycast.core import catalog

# name: ids, rows of each, variables, horizon
EVERYDAY = {
    "small": (1, 200, 2, 12),
    "long": (1, 200_000, 3, 48),
    "wide": (1, 2000, 200, 24),
    "many ids": (2000, 120, 1, 12),
}
LARGEST = {
    "862 variables × 17,544 rows, horizon 720": (1, 17_544, 862, 720),
    "2,000 variables × 2,000 rows": (1, 2000, 2000, 24),
    "5 million rows × 2 variables": (1, 5_000_000, 2, 24),
    "100,000 ids × 60 rows": (100_000, 60, 1, 7),
}


def write(folder, *shape):
    """In another process, as a child's peak memory starts from its parent's."""
    path = Path(folder) / "generated.parquet"
    run(sys.executable, __file__, "generate", path, *shape)
    return path


def generate(path, ids, rows, variables):
    ids, rows, variables = int(ids), int(rows), int(variables)
    random, steps = np.random.default_rng(0), np.tile(np.arange(rows), ids)
    cycle = np.sin(steps[:, None] * np.pi / 12 + random.random(variables) * 6)
    table = pd.DataFrame(20 + 3 * cycle + random.normal(size=cycle.shape)).add_prefix("v")
    table["time"] = np.datetime64("2000-01-01", "s") + steps * (60 if rows > 1e6 else 3600)
    (table.assign(id=np.arange(ids).repeat(rows)) if ids > 1 else table).to_parquet(path)


def brief(model, steps):
    if model == "auto":
        return {"effort": "fast"}
    return {"max_steps": steps} if catalog.CATALOG[model].path.startswith("neural.networks") else {}


def flags(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def through_api(path, model, horizon, settings):
    marks = [time.perf_counter()]

    def mark(result):
        marks.append(time.perf_counter())
        return result

    forecaster = mark(api.Forecaster(model, int(horizon), **json.loads(settings)))
    mark(mark(forecaster.fit(mark(forecaster.read(path)))).predict())
    print(json.dumps(np.diff(marks).tolist()))


def stages(options):
    """Networks take 20 steps and auto is at `fast`, so that what surrounds the training shows."""
    api_columns = "API: imports", "read", "fit", "predict"
    cli_columns = "backtest: whole", "fit", "predict", "score", "Peak MB"
    heading("Seconds by stage", "Input", "Model", *api_columns, *cli_columns)
    for label, (ids, rows, variables, horizon) in EVERYDAY.items():
        with tempfile.TemporaryDirectory() as folder:
            path = write(folder, ids, rows, variables)
            for model in catalog.CATALOG:
                per_series = model in ("ets", "theta", "arima", "croston")
                if model == "chronos2" or (per_series and label != "small"):  # a download; a fit for each series
                    continue
                settings = brief(model, 20)
                seconds = run(sys.executable, __file__, "api", path, model, horizon, json.dumps(settings)).json
                stride = ["--stride", horizon] if label != "small" or per_series else []
                done = polycast(
                    "backtest", path, "--horizon", horizon, "--model", model, *stride, *flags(settings), "--json"
                )
                seconds += [done.seconds, *(done.json[0][f"{key}_seconds"] for key in ("fit", "predict", "score"))]
                row(label, model, *(f"{each:.2f}" for each in seconds), f"{done.peak_mb:.0f}")


def largest(options):
    columns = "forecast, s", "Peak MB", "Windows", "backtest, s", "of it predicting", "scoring", "Peak MB"
    heading("The largest inputs, with 5 training steps", "Input", "Model", *columns)
    for label, (ids, rows, variables, horizon) in LARGEST.items():
        with tempfile.TemporaryDirectory() as folder:
            path = write(folder, ids, rows, variables)
            for model in ("ridge", "dlinear", "itransformer", "duet"):
                words = path, "--horizon", horizon, "--model", model, *flags(brief(model, 5))
                forecast = polycast("forecast", *words, "--out", Path(folder) / "forecast.parquet")
                done = polycast("backtest", *words, "--stride", options.stride, "--json")
                score = done.json[0]
                seconds = (f"{each:.1f}" for each in (done.seconds, score["predict_seconds"], score["score_seconds"]))
                peaks = f"{forecast.peak_mb:.0f}", f"{done.peak_mb:.0f}"
                row(label, model, f"{forecast.seconds:.1f}", peaks[0], f"{score['windows']:,}", *seconds, peaks[1])


def latency(options):
    heading(
        "One forecast from a loaded model, in ms",
        "Model",
        "Forward pass",
        "predict() beyond it",
        "predict(table) beyond it",
    )
    table = pd.read_csv(options.data / "benchmark" / "ETTh1.csv", parse_dates=["date"])
    for name in ("dlinear", "itransformer", "duet"):
        with tempfile.TemporaryDirectory() as folder:
            api.Forecaster(name, 96, max_steps=5).fit(table).save(Path(folder) / "model")
            loaded = api.load(Path(folder) / "model")
        passes, shell = [], loaded.model.inner.shell
        shell.register_forward_pre_hook(lambda *_, passes=passes: passes.append(-time.perf_counter()))
        shell.register_forward_hook(lambda *_, passes=passes: passes.append(passes.pop() + time.perf_counter()))
        beyond = []
        for predict in (loaded.predict, partial(loaded.predict, table.tail(1000))):
            seconds = []
            for _ in range(100):
                start = time.perf_counter()
                predict()
                seconds.append(time.perf_counter() - start - passes[-1])
            beyond.append(statistics.median(seconds))
        row(name, *(f"{1e3 * each:.2f}" for each in (statistics.median(passes), *beyond)))


if __name__ == "__main__":
    {"generate": generate, "api": through_api}[sys.argv[1]](*sys.argv[2:])
