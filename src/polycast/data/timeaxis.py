"""Finding the column, or the columns, that give each row's time."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polycast.core.errors import DataError, listing
from polycast.data import stamps
from polycast.data.numbers import MISSING, is_numeric, numbers
from polycast.data.stamps import ABSENT, Stamps, holds_clocks, holds_dates
from polycast.data.table import UNNAMED, Reading, Table, is_text, words
from polycast.data.timeparts import clock_columns, date_parts, find_parts, from_parts, part_named, with_clock

DATE_NAME = re.compile(r".*\b(date|datetime|timestamp|datum|fecha)\b.*|ds|dt|ts|yyyymm(dd)?|year ?month|日期")
TIME_NAME = re.compile(
    rf"{DATE_NAME.pattern}|(unix |epoch |utc |local |open )?time( utc| s| ms| step| idx| index| period)?"
    r"|unix|epoch( \w+)?|period|t|step|timestep|tick|year|yr|quarter|month|week|day|hour|zeit|uhrzeit|时间"
    r"|(created|updated|recorded|measured|observed) (at|on)|time (stamp|unix|epoch)|unixtime|event time"
)
MOST_HEAD_ROWS, MOST_FOOT_ROWS = 4, 30  # of units and codes above the data, and of totals and sources below


class Axis(NamedTuple):
    table: Table  # without the rows that have no time
    columns: tuple[str, ...]
    stamps: Stamps


def find_axis(table: Table, reading: Reading) -> Axis:
    names, found = _named(table, reading) or _detected(table, reading)
    absent = found.absent
    if absent.any():
        _check_timeless_rows(table, names, absent, reading)
    elif not names and _ends_in_total(table):
        absent[-1] = True
        reading.note(f"Left out row {table.lines[-1]}, which is a total.")
    if absent.any():
        table, found = table.keep(~absent), Stamps(found.times[~absent], found.zone)
    return Axis(table, names, found)


def _ends_in_total(table: Table) -> bool:
    cells = [column[-1].as_py() or "" for column in table.columns.values() if is_text(column)]
    return len(table) > 1 and any(re.fullmatch("(grand )?totals?|sum", words(cell)) for cell in cells)


def _named(table: Table, reading: Reading) -> tuple[tuple[str, ...], Stamps] | None:
    """The times that the options point to. A newer table may keep its times under other names."""
    given, pins = reading.options.time, reading.options.pins
    if table.says_none(given):
        return (), Stamps(np.arange(len(table)))
    if not given or (pins and pins.step.dated and not all(map(table.find, given))):
        return None
    names = tuple(map(table.resolve, given))
    found = _combined(table, names, reading) if len(names) > 1 else _single(table, names[0], reading)
    return names, found


def _detected(table: Table, reading: Reading) -> tuple[tuple[str, ...], Stamps]:
    options = reading.options
    taken = {table.find(name) for name in (*options.id, *options.target, *options.past, *options.known)}
    free = [name for name in table.columns if name not in taken]
    parts = find_parts(table, free)
    dated = [name for name in free if holds_dates(table[name])] or [
        name for name in free if name != parts.get("year") and _holds_coded_dates(table, name, reading)
    ]
    if dated:
        date = _best_dates(table, dated, reading)
        found = _single(table, date, reading)
        clock = clock_columns(table, [name for name in free if name != date], parts, found)
        return (date, *clock), with_clock(found, table, clock, reading)
    if "year" in parts and (names := date_parts(table, parts, reading)):
        return names, _combined(table, names, reading)
    for name in free:
        if TIME_NAME.fullmatch(words(name)) and _counts_steps(table, name, reading):
            return (name,), _single(table, name, reading)
    for name in free:
        if _is_unread_time(table, name, reading):
            raise DataError(
                f"{table.cell(name, 0)}, which is not a full date. Write dates such as 2024-01-31, name "
                "the time's column with --time, or pass --time none to take the rows in their order."
            )
    if options.time:
        table.resolve(next(name for name in options.time if not table.find(name)))
    return (), Stamps(np.arange(len(table)))


def _best_dates(table: Table, names: list[str], reading: Reading) -> str:
    """Of the columns with dates, one that tells rows apart well, and if possible is named as the time."""
    names = [name for name in names if not holds_clocks(table[name])] or names[:1]  # 10.03.04 could be either
    if len(names) == 1:
        return names[0]
    distinct = {name: len(table[name].unique()) for name in names}
    fine = [name for name in names if 3 * distinct[name] >= 2 * max(distinct.values())]
    best = min(fine, key=lambda name: not TIME_NAME.fullmatch(words(name)))
    reading.note(f"Of the columns with dates ({listing(names)}), the time is {best} (--time).")
    return best


def _is_unread_time(table: Table, name: str, reading: Reading) -> bool:
    in_words = words(name) in ("time", "period", "month") and not is_numeric(table[name], reading)
    return in_words or bool(DATE_NAME.fullmatch(words(name)))


def _holds_coded_dates(table: Table, name: str, reading: Reading) -> bool:
    """Whether a column has numbers such as 20240131, and a name or a place that marks it as the time."""
    unnamed = name == f"{UNNAMED}1" and len(table.columns) > 1
    if not (unnamed or TIME_NAME.fullmatch(words(name))) or not is_numeric(table[name], reading):
        return False
    values = numbers(table, name, reading, strict=False)
    if (unnamed or words(name) == "t") and not (np.diff(values) > 0).all():
        return False
    return stamps.dates_in_numbers(values, "period" if unnamed else words(name), reading) is not None


def _counts_steps(table: Table, name: str, reading: Reading) -> bool:
    """Whether a column mostly moves by one even stride, as step numbers do and measurements do not."""
    if not is_numeric(table[name], reading):
        return False
    values = numbers(table, name, reading, strict=False)
    values = values[np.isfinite(values)]
    if words(name) in ("step", "timestep", "time step", "time idx", "ds") and (values % 1 == 0).all():
        return len(values) > 0
    moves = np.diff(values)
    moves = moves[moves != 0]
    if not len(moves) or np.isclose(moves, np.median(moves), rtol=1e-3).mean() < 0.6:
        return False
    # Hours or months that start again and again are a calendar code, unless ids account for it.
    return not part_named(name) or (moves > 0).all() or any(map(is_text, table.columns.values()))


def _single(table: Table, name: str, reading: Reading) -> Stamps:
    column, pins = table[name], reading.options.pins
    if pa.types.is_time(column.type):
        raise DataError(f"Column '{name}' has times of day only. Pass --time with the date's column as well.")
    if holds_dates(column) or not is_numeric(column, reading):
        return stamps.parse_stamps(column, reading)
    values = numbers(table, name, reading, strict=False)
    if not pins or pins.step.dated:
        meaning = "period" if name.startswith(UNNAMED) else words(name)
        if found := stamps.dates_in_numbers(values, meaning, reading):
            return found
    real = np.abs(values) < 2**53
    if (values[real] % 1).any():  # such as seconds from the start: 0, 0.25, 0.5
        strides = np.diff(np.unique(values[real]))
        values = np.round(values / np.median(strides)) if len(strides) else np.zeros(len(values))
        real &= np.abs(values) < 2**53
    return Stamps(np.where(real, np.where(real, values, 0).astype(np.int64), ABSENT))


def _combined(table: Table, names: tuple[str, ...], reading: Reading) -> Stamps:
    """Times from several columns: a date and a clock, or year, month, day and so on."""
    if len(names) == 1:
        return _single(table, names[0], reading)
    for name in sorted(names, key=lambda name: holds_clocks(table[name])):
        if holds_dates(table[name]) or (not part_named(name) and _holds_coded_dates(table, name, reading)):
            clock = tuple(other for other in names if other != name)
            return with_clock(_single(table, name, reading), table, clock, reading)
    return from_parts(table, names, reading)


def _check_timeless_rows(table: Table, names: tuple[str, ...], absent: np.ndarray, reading: Reading) -> None:
    """Rows with no time may be blank, or words above and below the data. Any other is a mistake."""
    rows = np.flatnonzero(absent & ~table.blank_rows())
    first, last = absent.argmin(), len(absent) - absent[::-1].argmin()
    head, foot = rows[rows < first], rows[rows >= last]
    outside = {*head[:MOST_HEAD_ROWS], *foot[:MOST_FOOT_ROWS]}
    for row in rows:
        cells = [table[name][int(row)].cast(pa.string()).as_py() or "" for name in names]
        if row not in outside or re.match(r"\s*\d", cells[0]) or stamps.looks_like_date(cells[0]):
            rest = "".join(f" beside {cell[:20]!r}" for cell in cells[1:] if cell.lower() not in MISSING)
            raise DataError(
                f"{table.cell(names[0], row)}{rest}, which is not a time like those of the other rows. "
                "Correct or remove the row, or name another column with --time."
            )
    if absent.all():
        raise DataError(f"Column '{names[0]}' holds no times. Name another with --time.")
    if len(rows):
        lines = listing(table.lines[row] for row in rows)
        reading.note(f"Left out what has no time, above or below the data: row {lines}.")
