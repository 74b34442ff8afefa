"""How accurate `auto` is, how well its bounds cover, and what known inputs add."""

import tempfile

import pandas as pd
from common import geometric_mean, heading, parser, polycast, row, tfb_backtest

import polycast as api
from polycast.evaluate.tfb import published

CELLS = [("ETTh1", 96), ("ETTh1", 336), ("ETTm1", 96), ("Weather", 96), ("ILI", 24), ("ILI", 60)]
M3_GROUPS = {"yearly": (6, 1), "quarterly": (8, 4), "monthly": (18, 12), "other": (8, 1)}
BIKE_INPUTS = ["holiday", "workingday", "weathersit", "temp", "hum", "windspeed"]


def effort(options, name, rival, *flags):
    columns = "MSE", "MAE", f"MSE / {rival}", f"MAE / {rival}", "80% bounds held", "95% bounds held", "Seconds"
    heading(f"auto --effort {name}, against the published {rival}", "Data, horizon", *columns)
    ratios, held = [], []
    for dataset, horizon in CELLS:
        run = tfb_backtest(options.data, dataset, horizon, "auto", "--effort", name, "--split", options.split, *flags)
        found = run.json[0]["metrics"]
        ratios.append([found[key] / published(dataset, horizon, rival, key) for key in ("mse_norm", "mae_norm")])
        held.append([found["coverage_80"], found["coverage_95"]])
        scores = [f"{value:.3f}" for value in (found["mse_norm"], found["mae_norm"], *ratios[-1])]
        row(f"{dataset}, {horizon}", *scores, *(f"{share:.1f}" for share in held[-1]), f"{run.seconds:.1f}")
    means = [f"{geometric_mean(column):.3f}" for column in zip(*ratios, strict=True)]
    row("Mean", "", "", *means, *(f"{sum(column) / len(column):.1f}" for column in zip(*held, strict=True)), "")


def pretrained(options):
    columns = "MSE without", "MSE with", "Ratio", "Its weight", "Seconds more"
    heading("auto --effort best --pretrained", "Data, horizon", *columns)
    for dataset, horizon, stride in [("ETTh1", 96, 29), ("ILI", 24, 1)]:
        flags = "--effort", "best", "--stride", stride, "--split", options.split, "--checkpoint", options.trained
        # The first run trains the networks, unless `best` has, and the other two resume from its checkpoints.
        extras = [], [], ["--pretrained"]
        _, *runs = (tfb_backtest(options.data, dataset, horizon, "auto", *flags, *more) for more in extras)
        before, after = (run.json[0]["metrics"]["mse_norm"] for run in runs)
        weight = sum(each["weight"] for each in runs[1].json[0]["settings"]["members"] if each["model"] == "chronos2")
        scores = (f"{value:.3f}" for value in (before, after, after / before))
        row(f"{dataset}, {horizon}", *scores, f"{weight:.0%}", f"{runs[1].seconds - runs[0].seconds:.0f}")


def exchange(options):
    heading("auto on exchange rates", "Horizon", "MSE", "Naive's MSE", "Ratio")
    for horizon in (96, 336):
        run = tfb_backtest(options.data, "Exchange", horizon, "auto", "--model", "naive", "--split", options.split)
        ours, naive = (score["metrics"]["mse_norm"] for score in run.json[:2])
        row(horizon, f"{ours:.4f}", f"{naive:.4f}", f"{ours / naive:.3f}")


def m3(options):
    heading("auto on M3", "Group", "Values", "sMAPE", "80% bounds held", "95% bounds held", "Seconds")
    table, total, count = pd.read_parquet(options.data / "benchmark" / "M3.parquet"), 0, 0
    for group, (horizon, season) in M3_GROUPS.items():
        rows = table.loc[table["group"] == group, ["unique_id", "step", "y"]]
        score = api.backtest(rows, "auto", horizon, strategy="fixed", split=options.split, season=season)[0]
        values, found = score.windows * horizon, score.metrics
        total, count = total + values * found["smape"], count + values
        held = (f"{found[key]:.1f}" for key in ("coverage_80", "coverage_95"))
        row(group, values, f"{found['smape']:.2f}", *held, f"{score.fit_seconds + score.predict_seconds:.0f}")
    row("All", count, f"{total / count:.2f}", "", "", "")


def known(options):
    heading("Known inputs on hourly bike rentals", "Model", "MAE without", "MAE with", "Change")
    for model in ("ridge", "itransformer", "duet"):
        flags = "--target", "cnt", "--past", "none", "--horizon", 24, "--model", model, "--split", options.split
        command = "backtest", options.data / "everyday" / "bike_hour.csv", *flags, "--json"
        runs = polycast(*command), polycast(*command, "--known", *BIKE_INPUTS)
        before, after = (run.json[0]["metrics"]["mae"] for run in runs)
        row(model, f"{before:.1f}", f"{after:.1f}", f"{after / before - 1:+.0%}")


PARTS = {
    "fast": lambda options: effort(options, "fast", "dlinear"),
    "balanced": lambda options: effort(options, "balanced", "best"),
    "best": lambda options: effort(options, "best", "best", "--checkpoint", options.trained),
    "exchange": exchange,
    "m3": m3,
    "known": known,
    "pretrained": pretrained,
}

if __name__ == "__main__":
    arguments = parser(__doc__, PARTS)
    arguments.add_argument("--split", default="test", help="validation, while developing")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as options.trained:
        for part in options.parts:
            PARTS[part](options)
