"""Polycast's speed and memory. Run it on an otherwise idle machine."""

import pkgutil

from common import geometric_mean, heading, matrix_rate, parser, polycast, row, tfb_backtest

from polycast.evaluate.tfb import published

TFB_RATE = 178  # GFLOP/s of the machine that TFB (commit a0087ed) was timed on
TFB_RUNS = [  # data, horizon, model, epochs, seconds, peak MB
    ("ETTh1", 96, "dlinear", 8, 30.5, 500),
    ("ETTh1", 96, "itransformer", 7, 96.2, 540),
    ("ETTh1", 96, "duet", 23, 496.7, 576),
    ("ETTh1", 96, "informer", 10, 253.1, 560),
    ("ETTh1", 96, "autoformer", 9, 238.8, 612),
    ("Exchange", 96, "patchtst", 4, 84.8, 612),
    ("ILI", 24, "duet", 15, 30.1, 502),
    ("ILI", 24, "dlinear", 7, 6.4, 458),
    ("LosLoop", 24, "duet", 1, 80.2, 1864),
]
IN_THE_MEAN = 7  # of the rest, one is mostly imports and the other has no preset
SMALL_DUET = (
    "lookback=96 d_model=128 d_ff=128 e_layers=1 n_heads=1 num_experts=2 k=1 hidden_size=256 dropout=0.1 "
    "fc_dropout=0 batch_size=32 loss=MAE lr=0.001 lradj=type1"
)


def start(options):
    heading("Start-up", "Command", "Seconds", "Peak MB")
    for line in ("--help", "forecast demo --horizon 24 --model naive", "forecast demo --horizon 24"):
        best = min(polycast(*line.split()) for _ in range(3))
        row(f"`polycast {line}`", f"{best.seconds:.2f}", f"{best.peak_mb:.0f}")


def tfb(options):
    columns = "Epochs", "Seconds", "TFB, scaled", "Times as fast", "Peak MB", "TFB's", "Scoring, s"
    heading("The same work as TFB, whole command", "Data, horizon", "Model", *columns)
    ratios = []
    for dataset, horizon, model, epochs, seconds, megabytes in TFB_RUNS:
        settings = ["--set", *SMALL_DUET.split()] if dataset == "LosLoop" else ["--preset", "tfb", "--set"]
        same_work = f"num_epochs={epochs}", "patience=999", f"precision={options.precision}"
        run = tfb_backtest(options.data, dataset, horizon, model, *settings, *same_work)
        theirs = seconds * TFB_RATE / options.rate
        ratios.append(theirs / run.seconds)
        times = (f"{each:.1f}" for each in (run.seconds, theirs, ratios[-1]))
        scoring = f"{run.json[0]['score_seconds']:.2f}"
        row(f"{dataset}, {horizon}", model, epochs, *times, f"{run.peak_mb:.0f}", megabytes, scoring)
    print(f"\nThe geometric mean of the first {IN_THE_MEAN} rows is {geometric_mean(ratios[:IN_THE_MEAN]):.1f}.")


def defaults(options):
    columns = "MSE", "Against published", "Seconds", "TFB, scaled", "Times as fast"
    heading("Our own defaults, under TFB's protocol", "Data, horizon", "Model", *columns)
    for dataset, horizon, model, _, seconds, _ in TFB_RUNS:
        if target := published(dataset, horizon, model):
            run = tfb_backtest(options.data, dataset, horizon, model)
            mse, theirs = run.json[0]["metrics"]["mse_norm"], seconds * TFB_RATE / options.rate
            times = (f"{each:.1f}" for each in (run.seconds, theirs, theirs / run.seconds))
            row(f"{dataset}, {horizon}", model, f"{mse:.4f}", f"{mse / target - 1:+.1%}", *times)


# Those that load torch here come last, as a child's peak memory starts from its parent's.
PARTS = {
    "start": start,
    "tfb": tfb,
    "defaults": defaults,
    "stages": "sizes:stages",
    "largest": "sizes:largest",
    "latency": "sizes:latency",
    "rate": "steps:rate",
    "peer": "steps:peer",
    "gpu": "steps:gpu",
}

if __name__ == "__main__":
    arguments = parser(__doc__, PARTS)
    arguments.add_argument("--peer", metavar="PYTHON", help="of an environment with neuralforecast and the same torch")
    arguments.add_argument("--precision", default="auto", help="float32 shows a processor without bfloat16")
    arguments.add_argument("--stride", default=24, help="of the largest backtests")
    options = arguments.parse_args()
    options.rate = matrix_rate()
    print(f"This machine multiplies float32 matrices at {options.rate:.0f} GFLOP/s.")
    for name in options.parts:
        (pkgutil.resolve_name(PARTS[name]) if isinstance(PARTS[name], str) else PARTS[name])(options)
