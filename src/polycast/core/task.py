"""What is asked of a model, what it is given, and what it answers.

Shapes: B cutoffs, N targets, P past inputs, K known inputs, F calendar features, L look-back, H horizon.
"""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from polycast.core import limits
from polycast.core.errors import SettingError


class Task(msgspec.Struct, frozen=True):
    horizon: int
    lookback: int | None = None  # None lets the model size it to the data
    levels: tuple[float, ...] = (80, 95)  # central intervals, in percent, rising

    def __post_init__(self) -> None:
        sizes = [("horizon", self.horizon, limits.HORIZON)]
        sizes += [] if self.lookback is None else [("look-back", self.lookback, limits.LOOKBACK)]
        for name, size, most in sizes:
            if type(size) is not int or not 1 <= size <= most:
                raise SettingError(f"The {name} must be a whole number from 1 to {most:,}, not {size!r}.")
        for level in self.levels:
            if not 1 <= level < 100:
                raise SettingError(f"A level is a percentage from 1 to below 100, such as 80, not {level:g}.")

    @property
    def quantiles(self) -> tuple[float, ...]:
        """The probability of each bound, in the order of `bound_names`."""
        return tuple(0.5 + side * level / 200 for level in self.levels for side in (-1, 1))

    @property
    def bound_names(self) -> tuple[str, ...]:
        return tuple(f"{side}_{level:g}" for level in self.levels for side in ("lo", "hi"))


@dataclass(frozen=True, eq=False)
class Batch:
    """What is known at some cutoffs: standardised, with gaps filled from the past. No future target is here."""

    history: np.ndarray  # (B, N, L)
    past: np.ndarray  # (B, P, L)
    known: np.ndarray  # (B, K, L + H)
    calendar: np.ndarray  # (B, F, L + H); F is 0 for a model that does not use it
    clock: np.ndarray  # (B, L + H) step counts: modulo a period, the phase
    length: np.ndarray  # (B,) steps that the id has before the cutoff; any earlier ones repeat its first
    center: np.ndarray  # (B, N, 1): own units are value * scale + center
    scale: np.ndarray  # (B, N, 1)
    floor: np.ndarray  # (B, N, 1): where zero lies if the series was never negative, else -inf

    def __len__(self) -> int:
        return len(self.history)

    def last(self, lookback: int) -> "Batch":
        """The same cutoffs with a shorter look-back."""
        skip = self.history.shape[-1] - lookback
        timed = ("history", "past", "known", "calendar", "clock")
        return replace(self, **{name: getattr(self, name)[..., skip:] for name in timed}) if skip else self

    def own_units(self, forecast: "Forecast") -> np.ndarray:
        """The point and then the quantiles, (1 + Q, B, N, H), without the specks that scaling leaves."""
        stacked = forecast.stacked()
        values = stacked * self.scale + self.center
        digit = 10.0 ** (9 - np.floor(np.log10(self.scale))).clip(-290, 290)
        return np.where(stacked == self.floor, 0.0, np.rint(values * digit) / digit + 0.0)

    def take(self, rows: np.ndarray | slice) -> "Batch":
        return Batch(**{name: array[rows] for name, array in vars(self).items()})


@dataclass(frozen=True, eq=False)
class Forecast:
    """In the batch's standardised units."""

    point: np.ndarray  # (B, N, H)
    quantiles: np.ndarray | None = None  # (Q, B, N, H), in the order of Task.quantiles

    def take(self, rows: np.ndarray | slice) -> "Forecast":
        return Forecast(self.point[rows], None if self.quantiles is None else self.quantiles[:, rows])

    def stacked(self) -> np.ndarray:
        """The point and then the quantiles: (1 + Q, B, N, H)."""
        return self.point[None] if self.quantiles is None else np.concatenate([self.point[None], self.quantiles])
