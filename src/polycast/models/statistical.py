"""Classical models for short series, fitted anew to each history by statsforecast."""

import warnings
from typing import Any, ClassVar

import numpy as np

from polycast.core.errors import require
from polycast.core.model import Model, State
from polycast.core.runtime import Runtime
from polycast.core.task import Batch, Forecast, Task
from polycast.core.windows import Training
from polycast.models.naive import seasonal_naive

FARTHEST = 1e3  # in ranges of the history: a fit that ends further out has failed


class Statistical(Model):
    method: ClassVar[str]  # the class in statsforecast.models
    longest_season: ClassVar[int] = 12  # a longer one fits slowly and badly, so its profile is taken out first
    fewest_rows: ClassVar[int] = 4
    budget = 128

    def __init__(self, name: str, config: Any, task: Task, runtime: Runtime) -> None:
        super().__init__(name, config, task, runtime)
        self.library = require("statsforecast.models", "stats")

    @property
    def shortest_history(self) -> int:
        return min(self.lookback, self.fewest_rows)

    def fit(self, data: Training) -> None:
        self.season = data.windows.schema.season
        self.lookback = self.task.lookback or min(max(200, 8 * self.season), 2000)

    def predict(self, batch: Batch) -> Forecast:
        point = seasonal_naive(batch, min(self.season, self.lookback), self.task.horizon)
        own_units = batch.history * batch.scale + batch.center
        own_units[np.abs(own_units) < 1e-9 * batch.scale] = 0
        for window, target in np.ndindex(point.shape[:2]):
            history = own_units[window, target, -min(batch.length[window], self.lookback) :]
            if len(history) >= self.shortest_history and (found := self._forecast(history)) is not None:
                point[window, target] = (found - batch.center[window, target]) / batch.scale[window, target]
        return Forecast(point)

    def build(self, season: int) -> Any:
        return getattr(self.library, self.method)(season_length=season)

    def state(self) -> State:
        return {"season": self.season}

    def restore(self, state: State) -> None:
        self.season = state["season"]

    def _forecast(self, history: np.ndarray) -> np.ndarray | None:
        """None where the fit fails, which leaves the seasonal naive forecast."""
        spread = np.ptp(history)
        if spread == 0:
            return np.full(self.task.horizon, history[-1])
        # The optimisers want values of a moderate size. Zero stays put if it is near, as growth is relative to it.
        shift = history.mean() if np.abs(history).min() > FARTHEST * spread else 0.0
        values = (history - shift) / spread * 100
        season = self.season if len(values) >= 2 * self.season else 1
        usual = np.zeros(len(values) + self.task.horizon)
        if season > self.longest_season:
            usual, season = _seasonal_part(values, season, len(usual)), 1
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                found = self.build(season).forecast(values - usual[: len(values)], self.task.horizon)["mean"]
        except Exception:  # statsforecast raises bare Exception when no model fits
            return None
        found = (found + usual[len(values) :]) * spread / 100 + shift
        return found if (np.abs(found - history[-1]) < FARTHEST * spread).all() else None


def _seasonal_part(values: np.ndarray, season: int, length: int) -> np.ndarray:
    from statsmodels.tsa.seasonal import seasonal_decompose

    return np.resize(seasonal_decompose(values, period=season).seasonal[:season], length)


class ETS(Statistical):
    method, fewest_rows = "AutoETS", 7  # statsforecast refuses fewer


class Theta(Statistical):
    method, longest_season, budget = "AutoTheta", 2000, 256


class ARIMA(Statistical):
    method, budget = "AutoARIMA", 32


class Croston(Statistical):
    longest_season, budget = 2000, 2048

    def build(self, season: int) -> Any:
        return self.library.CrostonSBA()
