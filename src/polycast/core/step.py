"""The distance between two rows, and the calendar that it follows."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from polycast.core.errors import SettingError

DAY = 86_400
SECOND_US = 1_000_000
DAY_US = DAY * SECOND_US
MONTH_DAYS = 365.25 / 12
TICKS = {"h": 3600 * SECOND_US, "min": 60 * SECOND_US, "s": SECOND_US, "ms": 1000, "us": 1}
WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
WORKING_WEEK = (0, 1, 2, 3, 4)
EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday


class Rule(NamedTuple):
    """A frequency, taken apart: every `size` units, counted from unit number `anchor`."""

    unit: str  # row, tick (a microsecond), day or month
    size: int
    anchor: int = 0
    closing: bool = False  # a period is named after its last day
    business: bool = False


class Step(msgspec.Struct, frozen=True, omit_defaults=True):
    """Times are datetime64[us] (UTC when there is a zone), or int64 when rows are only numbered."""

    freq: str = "1"  # a pandas alias such as 15min, B or MS; a bare number for numbered rows
    zone: str | None = None
    weekdays: tuple[int, ...] = ()  # the only days that have rows, Monday being 0
    hours: tuple[int, int] | None = None  # the first and last time of each day, in seconds from midnight
    day: int = 1  # the day of the month that monthly rows fall on

    @property
    def rule(self) -> Rule:
        return _rule(self.freq)

    @property
    def dated(self) -> bool:
        return not self.freq.isdigit()

    @property
    def seconds(self) -> float:
        """The usual length of one step; 0 for numbered rows."""
        unit, size = self.rule[:2]
        return size * {"row": 0.0, "tick": 1.0, "day": DAY_US, "month": MONTH_DAYS * DAY_US}[unit] / SECOND_US

    @property
    def season(self) -> int:
        unit, size = self.rule[:2]
        if unit == "tick":
            return self._slots if self._in_sessions else max(1, round(DAY_US / size))
        if unit == "day":
            return {1: len(self._open_days) or 7, 7: 52}.get(size, 1)
        return 12 // size if unit == "month" and 12 % size == 0 else 1

    def after(self, last: np.ndarray, steps: int) -> np.ndarray:
        """The `steps` times that follow each of `last`: (len(last), steps)."""
        distinct, which = np.unique(last, return_inverse=True) if len(last) > 1 else (last, slice(None))
        return self.shift(distinct[:, None], np.arange(1, steps + 1))[which]

    def shift(self, times: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        """Each time moved by so many steps. It keeps its place in its step, such as its time of day."""
        clock = self._clock(times)
        units = self._units(clock)
        return self._times(self._start(units + steps * self._stride) + (clock - self._start(units)))

    def number(self, times: np.ndarray) -> np.ndarray:
        """The step that each time falls in. Consecutive steps always have consecutive numbers."""
        return self._number(self._clock(times))

    def allows(self, times: np.ndarray) -> np.ndarray:
        """Whether each time is on a day, and in an hour, that this calendar has."""
        clock = self._clock(times)
        into = clock - self._start(self._units(clock))
        return (into >= 0) & (into < (self.rule.size if self._in_sessions else DAY_US))

    def label(self, numbers: np.ndarray) -> np.ndarray:
        """The time that each numbered step is named after."""
        return self._times(self._start(numbers * self._stride + self.rule.anchor))

    def count(self, times: np.ndarray) -> np.ndarray:
        """Whole steps since a fixed origin, by the local clock: modulo a season, this is the phase.

        It differs from `number` only for steps under a day in a zone, where it follows daylight saving.
        """
        return self._number(_integers(self.wall(times)))

    def wall(self, times: np.ndarray) -> np.ndarray:
        """What the local clock showed at these times."""
        if not self.zone:
            return times
        return self.show(times.ravel()).tz_localize(None).to_numpy().reshape(times.shape)

    def from_wall(self, wall: np.ndarray) -> np.ndarray:
        """The inverse of `wall`. A clock time that occurs twice is taken to be the first."""
        if not self.zone:
            return wall
        first = np.ones(wall.size, bool)
        local = pd.DatetimeIndex(wall.ravel()).tz_localize(self.zone, first, nonexistent="shift_forward")
        return local.tz_convert(None).to_numpy().reshape(wall.shape)

    def show(self, times: np.ndarray) -> Any:
        """These times as users see them, ready to be a table's column."""
        return pd.DatetimeIndex(times, tz="UTC").tz_convert(self.zone) if self.zone else times

    @property
    def _open_days(self) -> tuple[int, ...]:
        return self.weekdays or (WORKING_WEEK if self.freq.endswith("B") else ())

    @property
    def _in_sessions(self) -> bool:
        """Whether steps under a day are slots of the local day. Otherwise they are elapsed time."""
        return self.rule.unit == "tick" and bool(self.hours or self.weekdays)

    @property
    def _by_local_clock(self) -> bool:
        return self.rule.unit in ("day", "month") or self._in_sessions

    @property
    def _opening(self) -> int:
        return self.hours[0] * SECOND_US if self.hours else 0

    @property
    def _slots(self) -> int:
        closing = self.hours[1] * SECOND_US if self.hours else DAY_US - 1
        return (closing - self._opening) // self.rule.size + 1

    @property
    def _stride(self) -> int:
        return 1 if self._in_sessions else self.rule.size

    def _clock(self, times: np.ndarray) -> np.ndarray:
        return _integers(self.wall(times) if self._by_local_clock else times)

    def _times(self, clock: np.ndarray) -> np.ndarray:
        times = clock.view("M8[us]") if self.dated else clock
        return self.from_wall(times) if self._by_local_clock else times

    def _number(self, clock: np.ndarray) -> np.ndarray:
        lead = self._stride - 1 if self.rule.closing else 0
        return (self._units(clock) + (lead - self.rule.anchor)) // self._stride

    def _units(self, clock: np.ndarray) -> np.ndarray:
        """The number of the month, open day, slot or microsecond that each clock time falls in."""
        if not self._by_local_clock:
            return clock
        if self.rule.unit == "month":
            return clock.view("M8[us]").astype("M8[M]").view(np.int64)
        days = clock // DAY_US
        if self._open_days:
            weeks, weekday = np.divmod(days + EPOCH_WEEKDAY, 7)
            days = weeks * len(self._open_days) + np.searchsorted(self._open_days, range(7))[weekday]
        if not self._in_sessions:
            return days
        return days * self._slots + np.clip((clock % DAY_US - self._opening) // self.rule.size, 0, self._slots - 1)

    def _start(self, units: np.ndarray) -> np.ndarray:
        """The inverse of `_units`."""
        if not self._by_local_clock:
            return units
        if self.rule.unit == "month":
            return self._day_in(units.view("M8[M]")).view(np.int64) * DAY_US
        days, slots = np.divmod(units, self._slots) if self._in_sessions else (units, 0)
        if self._open_days:
            weeks, place = np.divmod(days, len(self._open_days))
            days = weeks * 7 + np.array(self._open_days)[place] - EPOCH_WEEKDAY
        return days * DAY_US + self._opening + slots * self.rule.size

    def _day_in(self, months: np.ndarray) -> np.ndarray:
        last = (months + 1).astype("M8[D]") - 1
        days = last if self.rule.closing else np.minimum(months.astype("M8[D]") + (self.day - 1), last)
        if self.rule.business:
            return np.busday_offset(days, 0, roll="backward" if self.rule.closing else "forward")
        return days


def _integers(times: np.ndarray) -> np.ndarray:
    return times.astype("M8[us]", copy=False).view(np.int64) if times.dtype.kind == "M" else times


@lru_cache(256)
def _rule(freq: str) -> Rule:
    match = re.fullmatch(r"([1-9][0-9]{0,17})?([A-Za-z]*)(?:-([A-Z]{3}))?", freq)
    times, name, anchor = (int(match[1] or 1), match[2], match[3]) if match else (0, "?", None)
    if not anchor and freq and name in ("", "D", "B", "C", *TICKS):
        return Rule("tick" if name in TICKS else "day" if name else "row", times * TICKS.get(name, 1))
    if name == "W" and anchor in (None, *WEEKDAYS):
        return Rule("day", 7 * times, WEEKDAYS.index(anchor or "SUN") - EPOCH_WEEKDAY, closing=True)
    if re.fullmatch("B?[MQY][SE]", name) and anchor in (None, *MONTHS):
        closing = name[-1] == "E"
        month = MONTHS.index(anchor or ("DEC" if closing else "JAN"))
        return Rule("month", times * {"M": 1, "Q": 3, "Y": 12}[name[-2]], month, closing, name[0] == "B")
    raise SettingError(f"'{freq}' is not a step. Use one such as 30s, 15min, h, D, B, W, MS, ME, QS or YS.")
