"""Step counts and calendar features inside a graph.

ONNX has no dates. So the usual code fills a table by day and one by time of day, and the graph looks them up.
"""

import msgspec
import numpy as np
import torch
from torch import Tensor

from polycast.core.calendar import calendar_features
from polycast.core.step import DAY_US, SECOND_US, Step

YEARS_AROUND = 50


class Clock:
    """Times are microseconds since 1970 by the local clock, or the numbers of numbered rows."""

    def __init__(self, step: Step, times: np.ndarray) -> None:
        """The tables reach `YEARS_AROUND` years to either side of these times."""
        self.step = msgspec.structs.replace(step, zone=None)
        if not step.dated:
            return
        margin = np.timedelta64(366 * YEARS_AROUND, "D")
        days = np.arange(times.min() - margin, times.max() + margin, dtype="M8[D]").astype("M8[us]")
        self.first_day = int(days[0].astype(np.int64)) // DAY_US
        self.counts = torch.from_numpy(self.step.count(days))
        self.by_day = torch.from_numpy(calendar_features(days, self.step).T.copy())
        # Each feature follows either the date or the time of day, so the two tables add up.
        self.tick = SECOND_US * (1 if step.seconds < 60 else 60)
        one_day = calendar_features(days[0] + np.arange(0, DAY_US, self.tick).astype("m8[us]"), self.step)
        self.by_tick = torch.from_numpy((one_day - one_day[:, :1]).T.copy())

    def count(self, times: Tensor) -> Tensor:
        """`Step.count`, for times on the grid."""
        unit, size = self.step.rule[:2]
        if unit in ("day", "month"):
            return self.counts[self._day(times)]
        if not (self.step.hours or self.step.weekdays):
            return times // size
        opening = self.step.hours[0] * SECOND_US if self.step.hours else 0
        return self.counts[self._day(times)] + (times % DAY_US - opening) // size

    def calendar(self, times: Tensor) -> Tensor:
        """(B, T) to (B, F, T)."""
        if not (self.step.dated and self.by_day.shape[1]):
            return times[:, None][:, :0].float()
        return (self.by_day[self._day(times)] + self.by_tick[times % DAY_US // self.tick]).mT

    def _day(self, times: Tensor) -> Tensor:
        return strict_index(times // DAY_US - self.first_day, len(self.counts))


def strict_index(index: Tensor, size: int) -> Tensor:
    """A negative index would count from the end. This makes it fail, as one that is too large does."""
    return torch.where(index < 0, size, index)
