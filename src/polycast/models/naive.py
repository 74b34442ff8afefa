"""The baselines."""

import numpy as np

from polycast.core.model import Model
from polycast.core.task import Batch, Forecast
from polycast.core.windows import Training


class Naive(Model):
    def fit(self, data: Training) -> None:
        self.lookback = 1

    def predict(self, batch: Batch) -> Forecast:
        return Forecast(repeat_season(batch.history, 1, self.task.horizon))


class SeasonalNaive(Model):
    def fit(self, data: Training) -> None:
        self.lookback = data.windows.schema.season

    def predict(self, batch: Batch) -> Forecast:
        return Forecast(seasonal_naive(batch, self.lookback, self.task.horizon))


def seasonal_naive(batch: Batch, season: int, horizon: int) -> np.ndarray:
    """An id that is shorter than a season repeats its last value."""
    point = repeat_season(batch.history, season, horizon)
    short = batch.length < season
    point[short] = batch.history[short][..., -1:]
    return point


def repeat_season(history: np.ndarray, season: int, horizon: int) -> np.ndarray:
    return history.take(np.arange(horizon) % season - season, axis=-1)
