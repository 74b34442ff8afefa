"""What a grid costs beyond its models, and how best to use two cores.

    python benchmarks/grid.py M3.parquet

Each time is that of a whole `polycast bench` command on an empty store, start-up included.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
M3_SERIES = 3003
REPEATS = 2
SMALL_JOBS = """
data = "demo"
horizons = [12, 24]
models = ["dlinear", "itransformer", "patchtst", "duet"]
seeds = [1, 2, 3]
settings = { lookback = 96, max_steps = 100, d_model = 32, d_ff = 64 }
"""


def seconds(grid: str, *flags: object) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "grid.toml").write_text(grid)
        command = [sys.executable, "-m", "polycast", "bench", file, "--device", "cpu", *map(str, flags)]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


def main(m3: Path) -> None:
    print(f"Load average at the start: {os.getloadavg()[0]:.1f}")
    naive = (EXAMPLES / "m3.toml").read_text().replace(', "theta"', "")
    taken = seconds(naive.replace('"data/M3.parquet"', json.dumps(str(m3.resolve()))), "--workers", 1)
    print(f"Both naive models on M3, one worker: {taken:.1f} s, {1000 * taken / M3_SERIES:.2f} ms a series")

    layouts = {"two workers of one thread": (2, 1), "one worker of two threads": (1, 2)}
    times: dict[str, list[float]] = {name: [] for name in layouts}
    for _ in range(REPEATS):  # in turns, so that other work on the machine weighs on both
        for name, (workers, threads) in layouts.items():
            times[name].append(seconds(SMALL_JOBS, "--workers", workers, "--threads", threads))
    for name, found in times.items():
        print(f"30 small jobs, {name}: {', '.join(f'{each:.1f}' for each in found)} s")
    two, one = map(statistics.mean, times.values())
    print(f"Two workers are {one / two:.2f} times as fast. Load average at the end: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
