import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from polycast.cli.main import run

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def refused(self, *phrases):
        """A short message with these phrases, and status 2."""
        message = self.err.strip().splitlines()[-1]
        assert self.status == 2 and message.startswith("Error: ") and "Traceback" not in self.err, self.err
        assert all(phrase in message for phrase in phrases), message
        return True


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capfd):
    """Run a command line in this process. Further words are passed whole."""

    def call(line, *words):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            run([*line.split(), *map(str, words)])
        return Outcome(ended.value.code or 0, *capfd.readouterr())

    return call


@pytest.fixture
def process():
    """Run a command line in a process of its own, after some Python that arranges its misfortune."""

    def call(line, prelude=""):
        code = f"import os, resource, signal\n{prelude}\nfrom polycast.cli.main import main\nmain()"
        single = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONDONTWRITEBYTECODE"], "1")
        done = subprocess.run(
            [sys.executable, "-c", code, *line.split()],
            capture_output=True,
            text=True,
            env=os.environ | single,
            timeout=300,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    return call


@pytest.fixture
def make_table():
    """Two targets with a cycle of 24, one of which follows `heat` and `promo`."""

    def make(rows=400, freq="h", start="2024-03-20", seed=0, zone=None):
        random, steps = np.random.default_rng(seed), np.arange(rows)
        heat, promo = random.normal(size=rows), (random.random(rows) < 0.2) * 1.0
        cycle = np.sin(steps * 2 * np.pi / 24)
        return pd.DataFrame(
            {
                "time": pd.date_range(start, periods=rows, freq=freq, tz=zone),
                "load": 50 + 10 * cycle + 8 * promo + 6 * np.roll(heat, 2) + random.normal(size=rows),
                "price": 3 * np.roll(cycle, 5) + random.normal(size=rows) / 2,
                "heat": heat,
                "promo": promo,
            }
        )

    return make


@pytest.fixture
def public_data():
    if not SHARED.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return SHARED


@pytest.fixture(scope="session")
def tiny_chronos(tmp_path_factory):
    """A folder with a tiny Chronos-2 of random weights."""
    import torch

    chronos2 = pytest.importorskip("chronos.chronos2")
    patching = dict.fromkeys(["input_patch_size", "input_patch_stride", "output_patch_size"], 8) | {
        "context_length": 128,
        "max_output_patches": 2,
        "quantiles": [tenths / 10 for tenths in range(1, 10)],
        "use_reg_token": True,
        "use_arcsinh": True,
    }
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
    folder = tmp_path_factory.mktemp("chronos")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = chronos2.Chronos2CoreConfig(**sizes, initializer_factor=0.3, chronos_config=patching)
        chronos2.Chronos2Model(config).save_pretrained(folder)
    return folder
