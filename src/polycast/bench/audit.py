"""Checks that a model's forecast depends on nothing but what is known at its cutoff."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polycast.core.errors import DataError, PolycastError, TrainingError
from polycast.core.model import Model
from polycast.core.panel import Panel, spans
from polycast.core.plugins import blaming
from polycast.core.windows import Windows
from polycast.evaluate.loop import replay
from polycast.evaluate.plan import Plan
from polycast.evaluate.splits import require_rows

TOLERANCE = 1e-4  # of a series' deviation; float32 sums differ by about a hundredth of this between batches
ABOVE_NOISE = 10
WINDOWS = 24
BATCH_SIZES = (1, 7)


class Finding(NamedTuple):
    check: str
    verdict: str  # "passed", "failed", or "unclear" where the model's own noise could hide a fault
    change: float | None  # the largest in any forecast, in deviations of its series
    meaning: str


@dataclass(frozen=True)
class Fitted:
    model: Model
    windows: Windows

    def forecast(self, cutoffs: np.ndarray, batch_size: int = WINDOWS) -> np.ndarray:
        with blaming(self.model.name, TrainingError):
            parts = replay(self.model, self.windows, cutoffs, batch_size)
            return np.concatenate([part.forecast.point.copy() for part in parts])


class Audit:
    """`build` gives a new, unfitted model, with the same seed each time."""

    def __init__(self, build: Callable[[], Model], panel: Panel) -> None:
        model, plan = build(), Plan()
        horizon = model.task.horizon
        require_rows(lambda lengths: plan.divide(lengths, horizon), panel.lengths, model, tested=True)
        self.build, self.panel, self.split = build, panel, plan.divide(panel.lengths, horizon)
        self.cutoffs = self.split.test_cutoffs(panel, horizon)[:WINDOWS]
        if len(self.cutoffs) < 4:
            raise DataError("An audit needs at least four test windows. Shorten the horizon, or give more rows.")
        self.fitted = self._fit(panel)
        self.usual = self.fitted.forecast(self.cutoffs)
        self.noise = _change(self.usual, self.fitted.forecast(self.cutoffs))
        self.refit_noise = _change(self.usual, self._fit(panel).forecast(self.cutoffs))

    def findings(self) -> Iterator[Finding]:
        checks = {
            "same input again": (lambda: self.noise, 0.0, "It draws random numbers or keeps state as it forecasts."),
            "same seed again": (lambda: self.refit_noise, self.noise, "Its training is not fixed by the seed."),
            "rows after the cutoff": (self._later_rows, self.noise, "It reads the future: its scores are void."),
            "other windows in the batch": (self._other_windows, self.noise, "Windows of a batch see each other."),
            "batch size": (self._batch_sizes, self.noise, "Its scores depend on the batch size."),
        }
        for name, (measure, noise, meaning) in checks.items():
            try:
                change = measure()
            except PolycastError as error:
                yield Finding(name, "failed", None, str(error))
                continue
            if change <= TOLERANCE:
                yield Finding(name, "passed", change, "")
            elif change <= ABOVE_NOISE * noise:
                yield Finding(name, "unclear", change, "It varies as much with nothing changed.")
            else:
                yield Finding(name, "failed", change, meaning)

    def _fit(self, panel: Panel) -> Fitted:
        model, data = self.build(), self.split.training(panel)
        with blaming(model.name, TrainingError):
            model.fit(data)
        return Fitted(model, Windows(panel, data.windows.scaling))

    def _later_rows(self) -> float:
        """Scramble all rows from a cutoff on, fit again if fits repeat, and compare forecasts up to it."""
        panel, kept = self.panel, len(self.cutoffs) // 2
        first_changed = np.maximum(panel.starts + self.split.seen, self.cutoffs[kept - 1]).clip(max=panel.ends)
        rows, observed = spans(first_changed, panel.ends), len(panel.values) - len(panel.schema.known)
        values = panel.values.copy()
        scale = self.fitted.windows.scaling.scale[:observed, panel.owners(rows)]
        values[:observed, rows] += scale * np.random.default_rng(0).normal(3, 3, scale.shape)
        changed = replace(panel, values=values)
        if self.refit_noise <= TOLERANCE:
            fitted = self._fit(changed)
        else:
            fitted = Fitted(self.fitted.model, Windows(changed, self.fitted.windows.scaling))
        return _change(self.usual[:kept], fitted.forecast(self.cutoffs)[:kept])

    def _other_windows(self) -> float:
        """Every second window stays, and the others give way to windows from long before."""
        starts = self.panel.starts[self.panel.owners(self.cutoffs)]
        earlier = (self.cutoffs + starts + 1) // 2
        changes = []
        for side in (0, 1):
            stays = np.arange(len(self.cutoffs)) % 2 == side
            changes.append(
                _change(self.usual[stays], self.fitted.forecast(np.where(stays, self.cutoffs, earlier))[stays])
            )
        return max(changes)

    def _batch_sizes(self) -> float:
        return max(_change(self.usual, self.fitted.forecast(self.cutoffs, size)) for size in BATCH_SIZES)


def _change(before: np.ndarray, after: np.ndarray) -> float:
    return float((np.abs(after - before) / np.maximum(np.abs(before), 1)).max())
