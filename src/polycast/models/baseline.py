"""The part of a series that the clock and the known inputs explain.

A model takes it out of the history, forecasts the rest, and puts it back over the horizon.
"""

from dataclasses import dataclass

import numpy as np

from polycast.core.panel import Schema, spans
from polycast.core.step import DAY
from polycast.core.windows import Training, thin

MOST_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Baseline:
    profile: np.ndarray  # (period, N): the usual value at each phase
    effects: np.ndarray  # (N, K): the effect of each known input

    @classmethod
    def fit(cls, data: Training, period: int, use_known: bool = True) -> "Baseline":
        """A period of 1 has no profile."""
        windows = data.windows
        known = windows.inputs[len(windows.inputs) - len(windows.schema.known) :]
        effects = (
            _known_effects(data, known) if len(known) and use_known else np.zeros((len(windows.actuals), len(known)))
        )
        return cls(_profile(data, period, effects, known), effects)

    def at(self, clock: np.ndarray, known: np.ndarray) -> np.ndarray:
        """(B, T) and (B, K, T) to (B, N, T)."""
        usual = self.profile[clock % len(self.profile)].swapaxes(1, 2)
        return usual + self.effects @ known if self.effects.shape[1] else usual

    @property
    def empty(self) -> bool:
        return len(self.profile) == 1 and self.effects.shape[1] == 0


def periods(schema: Schema, rows: int) -> list[int]:
    """The season and, for steps under a day, the week: those that the rows hold often enough to learn."""
    week = [7 * schema.season] if schema.step.seconds * schema.season == DAY and schema.season > 1 else []
    return [period for period in (schema.season, *week) if 1 < period <= rows // 3]


def _known_effects(data: Training, known: np.ndarray) -> np.ndarray:
    """Regress changes over a season on the inputs' changes, which leaves out level and seasonality."""
    windows = data.windows
    lag = windows.schema.season if data.train_rows.max() >= 4 * windows.schema.season else 1
    rows = thin(spans(windows.panel.starts + lag, data.holdout), MOST_ROWS)
    causes = known[:, rows] - known[:, rows - lag]
    effects = np.zeros((len(windows.actuals), len(known)))
    for target, values in enumerate(windows.actuals):
        change = values[rows] - values[rows - lag]
        seen = ~np.isnan(change)
        gram = causes[:, seen] @ causes[:, seen].T
        gram += np.diag(1e-3 * gram.diagonal() + 0.1)
        effects[target] = np.linalg.solve(gram, causes[:, seen] @ change[seen])
    return effects


def _profile(data: Training, period: int, effects: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The mean, at each phase, of a value's distance from the period around it."""
    windows = data.windows
    profile = np.zeros((period, len(effects)))
    if period == 1:
        return profile
    firsts = thin(spans(windows.panel.starts, data.holdout - period + 1), MOST_ROWS)
    rows = firsts + period // 2
    phase = windows.clock[rows] % period
    for target, effect in enumerate(effects):
        values = windows.inputs[target] - effect @ known
        running = np.concatenate([[0], np.cumsum(values)])
        apart = values[rows] - (running[firsts + period] - running[firsts]) / period
        seen = ~np.isnan(windows.actuals[target, rows])
        profile[:, target] = np.bincount(phase, apart * seen, period) / np.bincount(phase, seen, period).clip(1)
    return profile
