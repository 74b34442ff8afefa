"""Models without torch, so that a worker starts quickly."""

import os
import time
from pathlib import Path

import numpy as np
from nudge import nudge

from polycast.core.model import Model
from polycast.core.settings import Settings
from polycast.core.task import Forecast


class MeanConfig(Settings, frozen=True):
    shrink: float = 1.0


class Mean(Model):
    Config = MeanConfig

    def fit(self, data):
        self.lookback = self.task.lookback or 7

    def predict(self, batch):
        level = self.config.shrink * batch.history.mean(-1, keepdims=True) + nudge(self.runtime.seed)
        return Forecast(np.repeat(level, self.task.horizon, -1))


class Tunable(Mean):
    search_space = {"shrink": {"low": 0.0, "high": 1.0}}  # noqa: RUF012


class Gated(Mean):
    """Logs each fit, and from seed 3 on waits until a file named `open` exists."""

    def fit(self, data):
        folder = Path(os.environ["GATED_FOLDER"])
        with (folder / "fits.log").open("a") as log:
            print(self.runtime.seed, os.getpid(), os.getppid(), file=log)
        while self.runtime.seed >= 3 and not (folder / "open").exists():
            time.sleep(0.02)
        super().fit(data)


class Raises(Mean):
    def fit(self, data):
        print("A model may print.")
        if self.runtime.seed == 2:
            raise ValueError("no luck")
        super().fit(data)


class Hangs(Mean):
    def fit(self, data):
        time.sleep(1000)


class Dies(Mean):
    def fit(self, data):
        os._exit(9)
