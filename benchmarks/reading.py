"""How reading compares with PyArrow's own CSV reader, and how it grows with the input.

    python benchmarks/reading.py [MEGABYTES]

Each figure comes from a fresh process, so that peak memory belongs to one file. Linux only.
"""

import multiprocessing
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from polycast.data.read import read

COLUMNS = 7
WIDE_ROW_BYTES = 20 + 8 * COLUMNS
ROWS_PER_ID = 100
REPEATS = 3


def write_csv(columns: dict[str, np.ndarray], path: Path) -> Path:
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


def wide_file(folder: Path, megabytes: float) -> Path:
    rows = int(megabytes * 1e6 / WIDE_ROW_BYTES)
    values = np.random.default_rng(0).uniform(10, 99, (COLUMNS, rows)).round(4)
    times = np.datetime64("2020-01-01", "s") + 60 * np.arange(rows)
    return write_csv({"time": times} | {f"v{n}": v for n, v in enumerate(values)}, folder / f"{megabytes}.csv")


def long_file(folder: Path, ids: int) -> Path:
    names = np.repeat([f"item{number}" for number in range(ids)], ROWS_PER_ID)
    days = np.tile(np.datetime64("2020-01-01") + np.arange(ROWS_PER_ID), ids)
    sales = np.random.default_rng(0).poisson(20, len(days))
    return write_csv({"item": names, "date": days, "sales": sales}, folder / f"{ids}-ids.csv")


def best_seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def memory(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(path: Path) -> tuple[float, float, float]:
    """Our seconds, PyArrow's seconds, and our peak memory beyond the imports' over the size of the values."""
    imports = memory("VmRSS")
    size = read(path).panel.values.nbytes
    peak = (memory("VmHWM") - imports) / size
    return best_seconds(lambda: read(path)), best_seconds(lambda: pyarrow.csv.read_csv(path)), peak


def in_fresh_process(path: Path) -> tuple[float, float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, path).result()


def main(megabytes: float) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = (in_fresh_process(wide_file(folder, size)) for size in (megabytes / 10, megabytes))
        few, many = (in_fresh_process(long_file(folder, ids)) for ids in (1000, 10_000))
    print(f"{megabytes:g} MB: {large[0]:.2f} s, {large[0] / large[1]:.2f} times PyArrow's reader")
    print(f"  peak memory: {large[2]:.1f} times the values")
    print(f"  ten times the rows: {large[0] / small[0]:.1f} times the time")
    print(f"10,000 ids: {many[0]:.2f} s, {many[0] / many[1]:.2f} times PyArrow's reader")
    print(f"  ten times the ids: {many[0] / few[0]:.1f} times the time")
    recent = pd.DataFrame(np.random.default_rng(0).random((600, COLUMNS)), pd.date_range("2024", periods=600))
    pinned = read(recent).options
    print(f"600 rows again, with pinned options: {best_seconds(lambda: read(recent, pinned), 200) * 1e3:.2f} ms")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 200)
