import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in a folder that has waves.csv and the models of tests/bench/models."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("polycast.bench.machine.cores", lambda: 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    shutil.copytree(HERE / "models", tmp_path, dirs_exist_ok=True)
    steps = np.arange(600)
    noise = np.random.default_rng(0).normal(0, 0.3, (2, len(steps)))
    waves = {"a": 5 + np.sin(2 * np.pi * steps / 7) + noise[0], "b": np.cos(2 * np.pi * steps / 30) + noise[1]}
    pd.DataFrame({"date": pd.date_range("2020-01-01", periods=len(steps)), **waves}).to_csv("waves.csv", index=False)
    return tmp_path


@pytest.fixture
def polycast(cli):
    return lambda *words: cli("", *words)


@pytest.fixture
def grid():
    """Write grid.toml. Unless the text says otherwise, it is on waves.csv at horizon 6."""

    def write(text, name="grid.toml"):
        usual = {"data": '"waves.csv"', "horizons": "6"}
        head = [f"{key} = {value}" for key, value in usual.items() if f"{key} =" not in text]
        Path(name).write_text("\n".join([*head, text]), "utf-8")
        return name

    return write


@pytest.fixture
def scores(polycast):
    """A leaderboard's CSV, without the columns that differ from run to run."""

    def read(source="grid.toml", *flags):
        assert polycast("leaderboard", source, "--out", "board.csv", *flags).status == 0
        return pd.read_csv("board.csv", index_col="model").drop(columns=["seconds", "megabytes"])

    return read


@pytest.fixture
def start():
    """Start a Python module in a process that does not outlive the test."""
    processes = []

    def begin(*words, **options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes.append(subprocess.Popen([sys.executable, "-m", *map(str, words)], **quiet | options))
        return processes[-1]

    yield begin
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.02)

    return wait


@pytest.fixture
def fits(folder, monkeypatch):
    """The (seed, process, parent) of each fit that `Gated` has begun."""
    monkeypatch.setenv("GATED_FOLDER", os.fspath(folder))
    log = folder / "fits.log"
    log.touch()
    return lambda: [tuple(map(int, line.split())) for line in log.read_text().splitlines()]
