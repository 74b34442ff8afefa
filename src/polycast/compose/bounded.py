"""Any model, made safe to hand to a user: with bounds, a floor at zero, and a fallback for short ids."""

from dataclasses import replace
from typing import Any

import numpy as np

from polycast.compose.intervals import Intervals, Misses, calmness, doubt, recent_changes
from polycast.core import catalog
from polycast.core.model import Model, State
from polycast.core.panel import spans
from polycast.core.runtime import Runtime
from polycast.core.task import Batch, Forecast, Task
from polycast.core.windows import Training, Windows, thin
from polycast.evaluate.loop import replay, sample_size
from polycast.models.naive import seasonal_naive

LONGEST_WINDOW = 512
OPTIMISM = 1.03  # of errors on the rows that a model was chosen on
PRIOR_WINDOWS = 2


class Bounded(Model):
    def __init__(self, inner: Model, guarded: bool = True) -> None:
        """Unguarded, the point forecast is the inner model's, untouched, as a published run needs."""
        super().__init__(inner.name, inner.config, inner.task, inner.runtime)
        self.inner, self.guarded = inner, guarded
        self.intervals: Intervals | None = None

    def rows_needed(self) -> int:
        return self.inner.rows_needed()

    @property
    def shortest_history(self) -> int:
        return self.inner.shortest_history if self.guarded else 0

    def fit(self, data: Training) -> None:
        self.inner.fit(data)
        self._adopt(data.windows.schema.season)
        self.calibrate(data)

    def calibrate(self, data: Training) -> None:
        """Size the bounds by the errors from `data.holdout` on, which the model must not have learned from."""
        self.intervals, horizon = None, self.task.horizon
        if not self.task.levels:
            return
        cutoffs = data.validation_cutoffs(horizon, partial=True)
        if not len(cutoffs):  # nothing was held out: errors on the training rows are all there is
            last_third = replace(data, holdout=data.holdout - data.train_rows // 3)
            cutoffs = last_third.validation_cutoffs(horizon, partial=True)
        # Overlapping windows are less evidence than their number, and these rows may have been unusually calm or rough.
        apart, counted = (doubt(self.task.levels, max(len(cutoffs) / each, 1) + PRIOR_WINDOWS) for each in (horizon, 1))
        caution = OPTIMISM * np.outer(apart / counted, np.sqrt(self._calmness(data, cutoffs)))
        misses = self._misses(data.windows, cutoffs)
        self.intervals = Intervals.fit(misses, self.window, self.season, self.task.levels, caution)

    def update(self, data: Training) -> None:
        self.inner.update(data)

    def predict(self, batch: Batch) -> Forecast:
        point = self.inner.predict(batch.last(self.inner.lookback)).point
        short = batch.length < self.shortest_history
        if short.any():
            point[short] = seasonal_naive(batch.take(short), self.season, self.task.horizon)
        return self.finish(point, batch)

    def finish(self, point: np.ndarray, batch: Batch) -> Forecast:
        """The inner model's forecast with its guards and bounds. This runs on tensors too, for export."""
        if self.guarded:
            # A series that has stood still stays so. With known inputs, only one that always has: it is at 0.
            level = batch.history[..., -1:] * (0 if batch.known.shape[1] else 1)
            moved = abs(batch.history - level).sum(-1)[..., None] > 1e-6
            point = (point * moved + level * ~moved).clip(batch.floor, None)
        if self.intervals is None:
            return Forecast(point)
        bounds = self.intervals.around(point, batch, self.window)
        return Forecast(point, bounds.clip(batch.floor, None) if self.guarded else bounds)

    def describe(self) -> dict[str, Any]:
        return self.inner.describe()

    def summary(self) -> str:
        return self.inner.summary()

    def explain(self, batch: Batch) -> dict[str, np.ndarray]:
        return self.inner.explain(batch.last(self.inner.lookback))

    def state(self) -> State:
        intervals = self.intervals and vars(self.intervals)
        return {
            "inner": catalog.pack(self.inner),
            "guarded": self.guarded,
            "season": self.season,
            "intervals": intervals,
        }

    @classmethod
    def unpack(cls, state: State, task: Task, runtime: Runtime) -> "Bounded":
        model = cls(catalog.unpack(state["inner"], task, runtime), state["guarded"])
        model._adopt(state["season"])
        model.intervals = state["intervals"] and Intervals(**state["intervals"])
        return model

    def _misses(self, windows: Windows, cutoffs: np.ndarray) -> Misses:
        parts, horizon = [], self.task.horizon
        for some, batch, forecast in replay(self, windows, thin(cutoffs, sample_size(self, windows))):
            errors = np.subtract(forecast.point, windows.truth(some, horizon), dtype=np.float32)
            parts.append(Misses(errors, batch.clock[:, -horizon:].copy(), *recent_changes(batch, self.window)))
        return Misses(*map(np.concatenate, zip(*parts, strict=True)))

    def _calmness(self, data: Training, cutoffs: np.ndarray) -> np.ndarray:
        """Judged by seasonal naive, whose errors on training rows are as honest as those on others."""
        baseline = Bounded(catalog.create("seasonal_naive", self.task, self.runtime), guarded=False)
        baseline.inner.fit(data)
        baseline._adopt(self.season)
        panel = data.windows.panel
        throughout = spans(panel.starts + (data.train_rows // 2).clip(1, self.window), panel.ends)
        held_out, overall = (baseline._misses(data.windows, some) for some in (cutoffs, throughout))
        return calmness(held_out, overall, self.window)

    def _adopt(self, season: int) -> None:
        inner = self.inner
        self.season, self.window = season, min(max(4 * season, 4 * self.task.horizon, 24), LONGEST_WINDOW)
        self.lookback = max(inner.lookback, self.window, season)
        self.config, self.uses, self.budget = inner.config, inner.uses, inner.budget
        self.epochs, self.steps, self.notes = inner.epochs, inner.steps, inner.notes
