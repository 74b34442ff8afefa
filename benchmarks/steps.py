"""One training step at the ETTh1-96 presets: against neuralforecast, the matrix rate, and a plain GPU loop."""

import json
import statistics
import time
from pathlib import Path

import numpy as np
import torch
from common import heading, row, run

from polycast.api.request import Request
from polycast.core.windows import Windows
from polycast.data.read import read
from polycast.evaluate.loop import replay
from polycast.evaluate.plan import Plan
from polycast.neural.feed import Feed
from polycast.neural.step import Step

PEERS = ("dlinear", "itransformer", "patchtst", "informer", "autoformer")
HORIZON = 96


class Bench:
    """A network at its preset, ready to take steps."""

    def __init__(self, path, name, device="cpu", **settings):
        panel = read(path).panel
        split = Plan(protocol="tfb").for_dataset("ETTh1").divide(panel.lengths, HORIZON)
        self.data, self.test = split.training(panel), split.test_cutoffs(panel, HORIZON)
        self.windows = Windows(panel.head(split.end), self.data.windows.scaling)
        request = Request.parse([name], HORIZON, preset="tfb", device=device, max_steps=1, **settings)
        self.model = model = request.build(name, "ETTh1").inner
        model.fit(self.data)
        self.feed = Feed(self.data.windows, model.baseline, model.shell.shape, 0, model.device)
        self.cutoffs = torch.from_numpy(self.data.train_cutoffs(model.lookback, HORIZON)).to(model.device)

    def step_seconds(self, steps=8):
        model = self.model
        step = Step(model.shell.train(), self.feed, model.config, model.device)
        batches = self.cutoffs[torch.randperm(len(self.cutoffs))].split(model.config.batch_size)[:steps]
        return timed(lambda: [step(batch, 1e-4) for batch in batches], model.device) / len(batches)

    def plain_step_seconds(self):
        """The same network in the usual loop: a DataLoader on the host, stock Adam, and the loss read each step."""
        model, shell = self.model, self.model.shell.train()
        inputs, actuals = self.feed(self.cutoffs[: 100 * model.config.batch_size])
        rows = torch.utils.data.TensorDataset(*(part.cpu() for part in (*inputs, actuals)))
        loader = torch.utils.data.DataLoader(rows, model.config.batch_size, shuffle=True)
        optimiser = torch.optim.Adam(shell.parameters(), 1e-4)

        def epoch():
            for batch in loader:
                *inputs, actual = (part.to(model.device) for part in batch)
                optimiser.zero_grad()
                loss = torch.nn.functional.mse_loss(shell(*inputs), actual) + getattr(shell.network, "extra_loss", 0)
                loss.backward()
                optimiser.step()
                loss.item()

        return timed(epoch, model.device) / len(loader)

    def predict_seconds(self):
        self.model.shell.eval()
        start = time.perf_counter()
        np.concatenate([part.forecast.point for part in replay(self.model, self.windows, self.test)])
        return time.perf_counter() - start

    def plain_flop(self):
        """Of the matrix products in the papers' plain form, forward and backward; None for a narrow network."""
        config, (lookback, horizon, variables, calendar) = self.model.config, self.model.shell.shape
        width = getattr(config, "d_model", 0)
        if width < 256:
            return None

        def encoder(tokens):
            return config.e_layers * tokens * width * (4 * width + 2 * config.d_ff + 2 * tokens)

        if self.model.name == "itransformer":
            products = (
                (variables + calendar) * lookback * width + encoder(variables + calendar) + variables * width * horizon
            )
        elif self.model.name == "patchtst":
            patches = (lookback - config.patch_len) // config.stride + 2
            products = variables * (patches * width * (config.patch_len + horizon) + encoder(patches))
        else:
            routed = 2 * lookback * (config.k * width + config.hidden_size) + (lookback // 2 + 1) ** 2
            products = variables * (routed + width * horizon) + encoder(variables)
        return 6 * products * config.batch_size


def timed(work, device):
    """The median of five runs, after one to warm up."""
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def peer(options):
    if not options.peer:
        print("\nSkipped neuralforecast: pass --peer with the Python of an environment that has it.")
        return
    path = options.data / "benchmark" / "ETTh1.csv"
    columns = "Step, ms", "Theirs", "Times as fast", "All test windows, s", "Theirs", "Times as fast"
    heading("Against neuralforecast", "Model", *columns)
    for name in PEERS:
        bench = Bench(path, name, precision=options.precision)
        predict, step = bench.predict_seconds(), bench.step_seconds()
        output = run(
            options.peer, Path(__file__).with_name("peer.py"), path, name, json.dumps(bench.model.describe())
        ).output
        theirs = json.loads(output.splitlines()[-1])
        steps = f"{1e3 * step:.1f}", f"{1e3 * theirs['step']:.1f}", f"{theirs['step'] / step:.1f}"
        row(name, *steps, f"{predict:.2f}", f"{theirs['predict']:.2f}", f"{theirs['predict'] / predict:.1f}")


def rate(options):
    heading(
        "A step against the float32 matrix rate",
        "Model",
        "Step, ms",
        "Share of rate",
        "In float32, ms",
        "Share of rate",
    )
    for name in ("itransformer", "duet", "patchtst"):
        cells = []
        for precision in ("auto", "float32"):
            bench = Bench(options.data / "benchmark" / "ETTh1.csv", name, precision=precision)
            seconds = bench.step_seconds()
            cells += [f"{1e3 * seconds:.1f}", f"{bench.plain_flop() / seconds / 1e9 / options.rate:.0%}"]
        row(name, *cells)


def gpu(options):
    if not torch.cuda.is_available():
        print("\nSkipped the GPU: there is no CUDA device.")
        return
    heading(torch.cuda.get_device_name(), "Model", "Plain loop, ms", "Ours", "With cuda_graph", "Times as fast")
    for name in ("duet", *PEERS):
        eager, captured = (
            Bench(options.data / "benchmark" / "ETTh1.csv", name, "cuda", cuda_graph=graph) for graph in (False, True)
        )
        seconds = eager.plain_step_seconds(), eager.step_seconds(100), captured.step_seconds(100)
        row(name, *(f"{1e3 * each:.2f}" for each in seconds), f"{seconds[0] / seconds[2]:.1f}")
