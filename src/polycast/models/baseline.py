"""The part of a series that the clock and the known inputs explain.

A model takes it out of the history, forecasts the rest, and puts it back over the horizon.
"""

from dataclasses import dataclass

import numpy as np

from polycast.core.panel import Schema, spans
from polycast.core.step import DAY
from polycast.core.windows import Training, thin

MOST_ROWS = 200_000
PHASE_DOUBT = 20.0  # rows' worth of belief that an input has the same effect at every phase


@dataclass(frozen=True, eq=False)
class Baseline:
    profile: np.ndarray  # (period, N): the usual value at each phase
    effects: np.ndarray  # (K, season, N): the effect of each known input at each phase

    @classmethod
    def fit(cls, data: Training, period: int, use_known: bool = True) -> "Baseline":
        """A period of 1 has no profile."""
        windows = data.windows
        known = windows.inputs[len(windows.inputs) - len(windows.schema.known) :]
        flat = cls(np.zeros((1, len(windows.actuals))), _known_effects(data, known if use_known else known[:0]))
        if period == 1:
            return flat
        explained = flat.at(windows.clock[None], known[None])[0] if len(flat.effects) else 0
        return cls(_profile(data, period, windows.inputs[: len(windows.actuals)] - explained), flat.effects)

    def at(self, clock: np.ndarray, known: np.ndarray) -> np.ndarray:
        """(B, T) and (B, K, T) to (B, N, T)."""
        usual = self.profile[clock % len(self.profile)]
        for column, effect in enumerate(self.effects):
            usual = usual + effect[clock % len(effect)] * known[:, column, :, None]
        return usual.swapaxes(1, 2)

    @property
    def empty(self) -> bool:
        return len(self.profile) == 1 and not len(self.effects)


def periods(schema: Schema, rows: int) -> list[int]:
    """The season and, for steps under a day, the week: those that the rows hold often enough to learn."""
    week = [7 * schema.season] if schema.step.seconds * schema.season == DAY and schema.season > 1 else []
    return [period for period in (schema.season, *week) if 1 < period <= rows // 3]


def _known_effects(data: Training, known: np.ndarray) -> np.ndarray:
    """Regress changes over a season on the inputs' changes, which leaves out level and seasonality.

    Each phase then departs from the common effect as far as its own rows justify: rain matters little at night.
    """
    windows = data.windows
    lag = windows.schema.season if data.train_rows.max() >= 4 * windows.schema.season else 1
    effects = np.zeros((len(known), lag, len(windows.actuals)))
    if not len(known):
        return effects
    rows = thin(spans(windows.panel.starts + lag, data.holdout), MOST_ROWS)
    for target, values in enumerate(windows.actuals):
        seen = rows[~np.isnan(values[rows] - values[rows - lag])]
        causes, change = known[:, seen] - known[:, seen - lag], values[seen] - values[seen - lag]
        gram = causes @ causes.T
        common = np.linalg.solve(gram + np.diag(1e-3 * gram.diagonal() + 0.1), causes @ change)
        rest, phases = change - common @ causes, windows.clock[seen] % lag
        for phase in range(lag):
            own = causes[:, phases == phase]
            doubt = np.diag(0.1 * gram.diagonal() / lag + PHASE_DOUBT)
            effects[:, phase, target] = common + np.linalg.solve(own @ own.T + doubt, own @ rest[phases == phase])
    return effects


def _profile(data: Training, period: int, targets: np.ndarray) -> np.ndarray:
    """The mean, at each phase, of a value's distance from the period around it."""
    windows = data.windows
    firsts = thin(spans(windows.panel.starts, data.holdout - period + 1), MOST_ROWS)
    rows = firsts + period // 2
    phase, profile = windows.clock[rows] % period, np.zeros((period, len(targets)))
    for target, values in enumerate(targets):
        running = np.concatenate([[0], np.cumsum(values)])
        apart = values[rows] - (running[firsts + period] - running[firsts]) / period
        seen = ~np.isnan(windows.actuals[target, rows])
        profile[:, target] = np.bincount(phase, apart * seen, period) / np.bincount(phase, seen, period).clip(1)
    return profile
