"""What the benchmarks share: running a command, the machine's matrix rate, and printing a table."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MATRIX_RATE = """
import time, torch
x, w, best = torch.randn(2688, 512), torch.randn(2048, 512), 9.0
for _ in range(30):
    start = time.perf_counter()
    torch.nn.functional.linear(x, w)
    best = min(best, time.perf_counter() - start)
print(2 * 2688 * 512 * 2048 / best / 1e9)
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: str

    @property
    def json(self):
        return json.loads(self.output)


def run(*words):
    """A whole command in a process of its own."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as notes:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in words], stdout=output, stderr=notes)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        output.seek(0), notes.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, words))} failed:\n{notes.read().decode()}")
        per_mb = 2**20 if sys.platform == "darwin" else 2**10
        return Run(seconds, usage.ru_maxrss / per_mb, output.read().decode())


def polycast(*words):
    return run(sys.executable, "-m", "polycast", *words)


def tfb_backtest(folder, dataset, horizon, model, *flags):
    path = next((folder / "benchmark").glob(f"{dataset}.csv*"))
    return polycast("backtest", path, "--horizon", horizon, "--model", model, "--protocol", "tfb", "--json", *flags)


def matrix_rate():
    """GFLOP/s of float32 `linear`, at its best."""
    return float(run(sys.executable, "-c", MATRIX_RATE).output)


def geometric_mean(values):
    return math.exp(sum(map(math.log, values)) / len(values))


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def parser(description, parts=None):
    """With `parts`, the command line may name some of them to run."""
    found = argparse.ArgumentParser(description=description)
    found.add_argument("--data", type=Path, default=SHARED_DATA, help="the folder with benchmark/ and everyday/")
    if parts:
        found.add_argument("parts", nargs="*", default=list(parts), metavar="PART", help=", ".join(parts))
    return found
