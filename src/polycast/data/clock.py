"""Corrections to what the clock said: a midnight under the wrong date, and the zone."""

import numpy as np

from polycast.core.errors import DataError
from polycast.core.step import DAY_US, Step
from polycast.data.table import Reading
from polycast.data.timeaxis import Axis
from polycast.data.zones import check_zone, from_local_clock


def true_times(axis: Axis, owners: np.ndarray, reading: Reading) -> tuple[np.ndarray, str | None]:
    """The rows' times and their zone."""
    (times, zone), options = axis.stamps, reading.options
    if not axis.stamps.dated:
        return times, None
    if not zone and not options.as_is and options.midnight != "start":
        times = _with_closing_midnights(axis, owners, reading)
    wanted = options.pins.step.zone if options.pins else options.zone or zone
    if wanted and not options.pins:
        check_zone(wanted)
    if wanted and not zone:
        return from_local_clock(times, wanted, owners), wanted
    return (Step("h", zone).wall(times) if zone and not wanted else times), wanted


def _with_closing_midnights(axis: Axis, owners: np.ndarray, reading: Reading) -> np.ndarray:
    """Some loggers write 23:45 and then 00:00 under the same date. Sorting would move that row a day back."""
    times = axis.stamps.times
    clock = times.view(np.int64)
    moves = np.where(owners[1:] == owners[:-1], np.diff(clock), 0)
    if not (moves < 0).any() or (moves > 0).mean() < 0.5:
        return times
    midnight = clock % DAY_US == 0
    before, after = np.insert(moves, 0, 0), np.append(moves, 0)
    after_evening = midnight & (before < -DAY_US / 2) & (before > -DAY_US)
    if 2 * after_evening.sum() < max(midnight.sum(), 1):
        return times
    opens_series = midnight & (before == 0) & (after > DAY_US) & (after < 1.5 * DAY_US)
    closing = after_evening | opens_series
    if not reading.options.midnight:
        raise DataError(
            f"Row {axis.table.lines[after_evening.argmax()]} has 00:00 after the evening of the same date, "
            "so midnight seems to end its day. Pass --midnight end to read it so, "
            "or --midnight start to sort it to the start of that day."
        )
    reading.note(f"Moved {closing.sum():,} midnights to the end of their dates.")
    return times + closing * np.timedelta64(1, "D")
