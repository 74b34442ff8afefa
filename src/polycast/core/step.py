"""The distance between two rows, and the calendar that it follows."""

from typing import Any

import msgspec
import numpy as np
import pandas as pd

DAY = 86_400


class Step(msgspec.Struct, frozen=True):
    """Times are datetime64[us] (UTC when there is a zone), or int64 when rows are only numbered."""

    freq: str = "1"  # a pandas alias such as 15min, B or MS; a bare number for numbered rows
    zone: str | None = None

    @property
    def dated(self) -> bool:
        return not self.freq.isdigit()

    @property
    def seconds(self) -> float:
        """The usual length of one step; 0 for numbered rows."""
        if not self.dated:
            return 0.0
        return float(np.median(np.diff(pd.date_range("2001", periods=9, freq=self.freq, unit="s").asi8)))

    @property
    def season(self) -> int:
        if 0 < self.seconds < DAY:
            return max(1, round(DAY / self.seconds))
        return 5 if self.freq == "B" else {1: 7, 7: 52, 30: 12, 31: 12, 91: 4, 92: 4}.get(int(self.seconds // DAY), 1)

    def after(self, last: np.ndarray, steps: int) -> np.ndarray:
        """The `steps` times that follow each of `last`: (len(last), steps)."""
        if not self.dated:
            return last[:, None] + int(self.freq) * np.arange(1, steps + 1)
        return np.stack([pd.date_range(t, periods=steps + 1, freq=self.freq, unit="us")[1:] for t in last])

    def wall(self, times: np.ndarray) -> np.ndarray:
        """What the local clock showed at these times."""
        return self.show(times).tz_localize(None).to_numpy() if self.zone else times

    def count(self, times: np.ndarray) -> np.ndarray:
        """Whole steps since a fixed origin, by the local clock: modulo a season, this is the phase."""
        if not self.dated:
            return times // int(self.freq)
        return (self.wall(times).astype(np.int64) // (self.seconds * 1e6)).astype(np.int64)

    def show(self, times: np.ndarray) -> Any:
        """These times as users see them, ready to be a table's column."""
        return pd.DatetimeIndex(times, tz="UTC").tz_convert(self.zone) if self.zone else times
