"""Putting rows on a regular grid: sorted, one to a step, with NaN for the steps that have none."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from polycast.core import limits
from polycast.core.errors import DataError, plural
from polycast.core.panel import spans
from polycast.core.step import DAY_US, Step
from polycast.data.rows import Rows, in_order, joined, shown
from polycast.data.steps import commonest, in_words, infer_step, parse_step
from polycast.data.table import Reading

LEAST_ADJACENT = 0.25  # the share of rows that follow the one before by one step, below which they are events
MOST_JITTER = 0.3  # of a step
EVENTS = "For irregular times, pass --freq with the step that you want and --aggregate with sum, mean or count."


def as_they_stand(rows: Rows, zone: str | None, reading: Reading) -> tuple[Rows, Step]:
    """Each row one step, whatever its time says."""
    if (np.diff(rows.owners) < 0).any():
        rows = rows.take(np.argsort(rows.owners, kind="stable"))
    return rows, _choose_step(rows, zone, reading)


def on_grid(rows: Rows, zone: str | None, targets: int, reading: Reading) -> tuple[Rows, Step]:
    how = reading.options.aggregate
    rows = in_order(rows, reading)
    step = _choose_step(rows, zone, reading)
    source = _finer_step(rows, step) if how in ("sum", "count") else None
    if source:
        rows = _whole_steps(rows, step, source, reading)
    numbers = step.number(rows.times)
    if (strays := _off_grid(rows, step, numbers)).any():
        rows = replace(rows, times=step.label(numbers) if how else _snapped(rows, step, strays, reading))
        numbers = step.number(rows.times)
    rows, numbers = joined(rows, numbers, targets, step, reading)
    strides = np.where(rows.same_id, np.diff(numbers), 1)
    if (strides == 1).all():
        return rows, step
    _check_strides(rows, step, strides, reading)
    are_events = how in ("sum", "count") and not source
    spread = _spread(rows, step, strides, zeros=targets if are_events else 0)
    absent, filler = plural(len(spread.times) - len(rows.times), "step"), "0" if are_events else "missing"
    reading.note(f"Took {absent} with no row as {filler}; the longest run is {strides.max() - 1:,}.")
    return spread, step


def _choose_step(rows: Rows, zone: str | None, reading: Reading) -> Step:
    options, dated = reading.options, rows.times.dtype.kind == "M"
    given = options.pins.step if options.pins else None
    if not given and options.freq:
        given = structs.replace(parse_step(options.freq), zone=zone)
    if given and given.dated != dated:
        kinds = ("numbered", "dated")
        raise DataError(f"The rows are {kinds[dated]}, but the step {given.freq} is for {kinds[given.dated]} rows.")
    if given and (options.pins or options.aggregate or given.freq in ("D", "B")):
        return given
    found = infer_step(rows.times, rows.owners, zone)
    if given:  # --freq W says how long a step is, and the rows say on which day it falls
        return found if found and found.seconds == given.seconds > 0 and given.rule.unit != "tick" else given
    if found is None and dated:
        raise DataError("No series has two different times, so there is no step. Check --time and --id.")
    return found or Step()


def _finer_step(rows: Rows, step: Step) -> Step | None:
    """The rows' own step, if they are regular readings that are being summed into longer steps."""
    source = infer_step(rows.times, rows.owners, step.zone)
    if not source or source.seconds >= step.seconds:
        return None
    return source if (np.diff(source.number(rows.times))[rows.same_id] == 1).mean() >= 0.9 else None


def _whole_steps(rows: Rows, step: Step, source: Step, reading: Reading) -> Rows:
    """Without an id's first or last step if the rows cover only a part, whose total would be too low."""
    offsets, numbers = rows.offsets, step.number(rows.times)
    partial = np.zeros(len(numbers), bool)
    for edges, outwards in ((offsets[:-1], -1), (offsets[1:] - 1, 1)):
        beyond = step.number(source.shift(rows.times[edges], outwards))
        partial |= numbers == np.repeat(beyond, np.diff(offsets))
    partial &= np.repeat(~np.logical_and.reduceat(partial, offsets[:-1]), np.diff(offsets))
    if not partial.any():
        return rows
    reading.note(f"Left out {plural(partial.sum(), 'row')} at the ends, where a step is only partly covered.")
    return rows.take(np.flatnonzero(~partial))


def _off_grid(rows: Rows, step: Step, numbers: np.ndarray) -> np.ndarray:
    """Which rows do not keep exactly to the calendar that their id's first row begins."""
    offsets = rows.offsets
    firsts = np.repeat(offsets[:-1], np.diff(offsets)) if len(offsets) > 2 else offsets[:1]
    starts = rows.times[firsts]
    return (step.shift(starts, numbers - numbers[firsts]) != rows.times) | ~step.allows(starts)


def _snapped(rows: Rows, step: Step, strays: np.ndarray, reading: Reading) -> np.ndarray:
    """The nearest grid times, for a clock that wavers or a month's figure that is dated a day late."""
    unit, size = step.rule[:2]
    wall = step.wall(rows.times)
    if unit == "month":
        monthly = structs.replace(step, freq="B" * step.rule.business + ("ME" if step.rule.closing else "MS"))
        times = monthly.label(monthly.number(rows.times))
        far = np.zeros(len(times), bool)
    elif unit == "day":
        days, distance = _nearest(wall.view(np.int64) // DAY_US, size)
        times = step.from_wall((days * DAY_US).view("M8[us]"))
        far = distance > MOST_JITTER
    else:
        ticks, distance = _nearest(rows.times.view(np.int64), size)
        times, far = ticks.view(rows.times.dtype), distance > (MOST_JITTER if step.dated else 0)
    far[1:] |= rows.same_id & (times[1:] == times[:-1]) & (rows.times[1:] != rows.times[:-1])
    far |= _off_grid(replace(rows, times=times), step, step.number(times))
    if far.any():
        row = far.argmax() if far.mean() < 0.5 else strays.argmax()
        raise _wrong_step(
            rows, step, f"Row {rows.lines[row]} ({shown(step, rows.times[row])}) is off the grid", reading
        )
    reading.note(f"Moved {plural((times != rows.times).sum(), 'time')} to the nearest step of {in_words(step)}.")
    return times


def _nearest(counts: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The nearest points of the grid that the counts cluster on, and how many steps away they are."""
    phase, share = commonest(counts % size)
    if share < 0.5:
        turn = np.angle(np.exp(2j * np.pi * (counts % size / size)).mean()) / (2 * np.pi)
        phase = 0 if abs(turn) < 0.1 else round(turn * 60) * size // 60
    nearest = (counts - phase + size // 2) // size * size + phase
    return nearest, np.abs(nearest - counts) / size


def _wrong_step(rows: Rows, step: Step, cause: str, reading: Reading) -> DataError:
    found = infer_step(rows.times, rows.owners, step.zone)
    if reading.options.pins and found and found != step:
        return DataError(f"The step has changed: it was {in_words(step)}, and this table's is {in_words(found)}.")
    return DataError(f"{cause}, for a step of {in_words(step)}. {EVENTS}")


def _check_strides(rows: Rows, step: Step, strides: np.ndarray, reading: Reading) -> None:
    """Refuse a grid that would be nearly empty, before it takes any memory."""
    options, within = reading.options, strides[rows.same_id]
    adjacent = (within == 1).mean()
    if (options.pins or options.freq) and not options.aggregate and len(within) > 2 and not adjacent:
        raise _wrong_step(rows, step, "No two rows are adjacent", reading)
    if not (options.pins or options.freq) and adjacent < LEAST_ADJACENT:
        raise _wrong_step(rows, step, f"Only {adjacent:.0%} of the rows follow the one before", reading)
    row, size = int(strides.argmax()), strides.sum(dtype=float) + 1
    longest = min(max(limits.FREE_GRID_ROWS, limits.GRID_GROWTH * len(rows.times)), limits.ROWS)
    is_huge = size > longest or size * len(rows.values) > limits.GRID_CELLS
    if is_huge or (not options.freq and _cuts_off_a_stray(rows, strides, row)):
        raise DataError(
            f"The time jumps from {shown(step, rows.times[row])} in row {rows.lines[row]} to "
            f"{shown(step, rows.times[row + 1])} in row {rows.lines[row + 1]}, so {len(rows.times):,} rows "
            f"would spread over {size:,.0f} steps of {in_words(step)}. Correct a mistyped time, or pass "
            + ("a longer --freq with --aggregate." if is_huge else f"--freq {step.freq} to accept the gap.")
        )


def _cuts_off_a_stray(rows: Rows, strides: np.ndarray, row: int) -> bool:
    """Whether the gap after this row leaves one or two times far from all others, as a mistyped year does."""
    beyond = min((rows.times <= rows.times[row]).sum(), (rows.times >= rows.times[row + 1]).sum())
    if beyond > 2 or len(strides) < 8:
        return False
    return bool(strides[row] > max(100, min(10 * np.delete(strides, row).max(), 3 * len(strides))))


def _spread(rows: Rows, step: Step, strides: np.ndarray, zeros: int) -> Rows:
    """The rows with the absent steps put in: 0 in the first `zeros` columns, and NaN in the rest."""
    places = np.concatenate([[0], np.cumsum(strides)])
    firsts = rows.offsets[:-1]
    lengths = np.diff(places[firsts], append=places[-1] + 1)
    values = np.full((len(rows.values), places[-1] + 1), np.nan)
    values[:zeros] = 0
    values[:, places] = rows.values
    times = step.shift(np.repeat(rows.times[firsts], lengths), spans(np.zeros_like(lengths), lengths))
    return Rows(values, times, np.repeat(rows.owners[firsts], lengths), range(len(times)))
