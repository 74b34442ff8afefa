"""The one backtest loop. Scores, early stopping, bounds and ensemble weights all read it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polycast.core.errors import TrainingError
from polycast.core.model import Model
from polycast.core.task import Batch, Forecast
from polycast.core.windows import Windows

VALUES_PER_BATCH = 2**20
ERRORS_KEPT = 2**23


class Replayed(NamedTuple):
    cutoffs: np.ndarray
    batch: Batch
    forecast: Forecast


def replay(model: Model, windows: Windows, cutoffs: np.ndarray, batch_size: int | None = None) -> Iterator[Replayed]:
    """Forecast at each cutoff, a batch at a time, so that memory does not grow with their number."""
    horizon = model.task.horizon
    size = batch_size or max(1, VALUES_PER_BATCH // (len(windows.inputs) * (model.lookback + horizon)))
    for first in range(0, len(cutoffs), size):
        some = cutoffs[first : first + size]
        batch = windows.batch(some, model.lookback, horizon, calendar="calendar" in model.uses)
        forecast = model.predict(batch)
        expected = (len(some), len(windows.actuals), horizon)
        if forecast.point.shape != expected:
            raise TrainingError(f"{model.name} gave a forecast of shape {forecast.point.shape}; expected {expected}.")
        if not np.isfinite(forecast.point).all():
            raise TrainingError(f"{model.name} gave values that are not numbers. If it diverged, lower its lr.")
        yield Replayed(some, batch, forecast)


def errors(model: Model, windows: Windows, cutoffs: np.ndarray) -> Iterator[np.ndarray]:
    """Forecast minus actual, (B, N, H), with NaN where the actual is missing."""
    for some, _, forecast in replay(model, windows, cutoffs):
        yield np.subtract(forecast.point, windows.truth(some, model.task.horizon), dtype=np.float32)


def sample_size(model: Model, windows: Windows) -> int:
    """How many windows to spend on measuring a model, given its speed and the memory that errors take."""
    targets = len(windows.actuals)
    affordable = max(model.budget // targets, min(model.budget // 16, 64), 4)
    return max(4, min(affordable, ERRORS_KEPT // (targets * model.task.horizon)))
