"""Finding the column, or the columns, that give each row's time."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polycast.core.errors import DataError, listing
from polycast.core.step import DAY_US, SECOND_US
from polycast.data import stamps
from polycast.data.dates import MONTH_NUMBERS, compose, with_century
from polycast.data.numbers import MISSING, is_numeric, numbers
from polycast.data.stamps import ABSENT, Stamps
from polycast.data.table import UNNAMED, Column, Reading, Table, blank_cells, is_text, labels, sample, words

DATE_NAME = re.compile(r".*\b(date|datetime|timestamp|datum|fecha)\b.*|ds|dt|ts|yyyymm(dd)?|year ?month|日期")
TIME_NAME = re.compile(
    rf"{DATE_NAME.pattern}|(unix |epoch |utc |local |open )?time( utc| s| ms| step| idx| index| period)?"
    r"|unix|epoch( \w+)?|period|t|step|timestep|tick|year|yr|quarter|month|week|day|hour|zeit|uhrzeit|时间"
)
PART_NAMES = {
    "year": "year|yr|yyyy|yy|jahr|année|año|ano|anno",
    "quarter": "quarter|qtr",
    "month": "month|mnth|mon|mo|monat|mois|mes|mese",
    "week": "week|wk|week (no|number|of year)|weekofyear",
    "day": "day|dy|dd|day of month|tag|jour|día|dia|giorno",
    "yearday": "doy|day of year|dayofyear",
    "hour": "hour|hr|hh|hour (ending|of day)|he|stunde|heure|hora|ora",
    "minute": "minute|min",
    "second": "second|sec",
}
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
        table, found = table.keep(~absent), Stamps(found.times[~absent], found.zone)
    return Axis(table, names, found)


def holds_dates(column: Column) -> bool:
    return stamps.is_temporal(column) or _mostly(column, stamps.looks_like_date)


def part_named(name: str) -> str | None:
    return next((part for part, pattern in PART_NAMES.items() if re.fullmatch(pattern, words(name))), None)


def _holds_clocks(column: Column) -> bool:
    return pa.types.is_time(column.type) or _mostly(column, stamps.looks_like_clock)


def _mostly(column: Column, test: Callable[[str], bool]) -> bool:
    cells = sample(column) if is_text(column) else []
    return bool(cells) and 2 * sum(map(test, cells)) >= len(cells)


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
    parts = {part: name for name in reversed(free) if (part := part_named(name))}
    dated = [name for name in free if holds_dates(table[name])] or [
        name for name in free if name != parts.get("year") and _holds_coded_dates(table, name, reading)
    ]
    dated = [name for name in dated if not _holds_clocks(table[name])] or dated[
        :1
    ]  # 10.03.04 could be either
    if dated:
        date = min(
            dated,
            key=lambda name: (blank_cells(table[name]).mean() > 0.1, not TIME_NAME.fullmatch(words(name))),
        )
        found = _single(table, date, reading)
        if len(dated) > 1:
            reading.note(f"Of the columns with dates ({listing(dated)}), the time is {date} (--time).")
        clock = _clock_columns(table, [name for name in free if name != date], parts, found)
        return (date, *clock), _with_clock(found, table, clock, reading)
    if "year" in parts and (names := _date_parts(table, parts, reading)):
        return names, _combined(table, names, reading)
    for name in free:
        if TIME_NAME.fullmatch(words(name)) and _counts_steps(table, name, reading):
            return (name,), _single(table, name, reading)
    for name in free:
        if DATE_NAME.fullmatch(words(name)) or (
            is_text(table[name]) and _is_unread_time(table, name, reading)
        ):
            raise DataError(
                f"{table.cell(name, 0)}, which is not a full date. Write dates such as 2024-01-31, name "
                "the time's column with --time, or pass --time none to take the rows in their order."
            )
    if options.time:
        table.resolve(next(name for name in options.time if not table.find(name)))
    return (), Stamps(np.arange(len(table)))


def _is_unread_time(table: Table, name: str, reading: Reading) -> bool:
    return words(name) in ("time", "period", "month") and not is_numeric(table[name], reading)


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
        times = stamps.dates_in_numbers(values, meaning, reading)
        if times is not None:
            from_epoch = reading.options.zone and any("since 1970" in note for note in reading.notes)
            return Stamps(times, "UTC" if from_epoch else None)
    real = np.abs(values) < 2**53
    if (values[real] % 1).any():  # such as seconds from the start: 0, 0.25, 0.5
        strides = np.diff(np.unique(values[real]))
        values = np.round(values / np.median(strides)) if len(strides) else np.zeros(len(values))
        real &= np.abs(values) < 2**53
    return Stamps(np.where(real, np.where(real, values, 0).astype(np.int64), ABSENT))


def _clock_columns(table: Table, free: list[str], parts: dict[str, str], dates: Stamps) -> tuple[str, ...]:
    """The columns that give the time of day, where dates have none and repeat."""
    days = dates.times[~dates.absent].view(np.int64)
    if dates.zone or (days % DAY_US).any() or len(np.unique(days)) == len(days):
        return ()
    clocks = [name for name in free if _holds_clocks(table[name])]
    if clocks or "hour" not in parts:
        coded = [name for name in free if words(name) == "time" and not holds_dates(table[name])]
        return tuple(clocks or coded)[:1]
    return tuple(_while_present(parts, "hour", "minute", "second"))


def _while_present(parts: dict[str, str], *wanted: str) -> list[str]:
    return [parts[part] for count, part in enumerate(wanted, 1) if parts.keys() >= set(wanted[:count])]


def _date_parts(table: Table, parts: dict[str, str], reading: Reading) -> tuple[str, ...]:
    within = _while_present(parts, "month", "day")
    if len(within) < 2:
        within = [parts[part] for part in ("yearday", "week", "month", "quarter") if part in parts][:1]
    years = _part_values(table, parts["year"], reading)
    if not (np.isfinite(years).any() and (np.nanmedian(years) >= 1000 or within)):
        return ()
    names = (parts["year"], *within)
    if len(within) == 2 or "yearday" in parts:
        return names + _clock_columns(table, list(table.columns), parts, _combined(table, names, reading))
    return names


def _part_values(table: Table, name: str, reading: Reading) -> np.ndarray:
    """A column of years, months, days or the like as numbers. Names such as March and Q2 count."""
    if not is_text(table[name]) or is_numeric(table[name], reading):
        return numbers(table, name, reading, strict=False)
    codes, texts = labels(table[name])
    cells = [text.lower().rstrip(".") for text in texts.to_pylist()]
    coded = [re.fullmatch(r"[qmwh] ?([0-9]{1,2})", cell) for cell in cells]
    found = [
        int(code[1]) if code else MONTH_NUMBERS.get(cell, np.nan)
        for cell, code in zip(cells, coded, strict=True)
    ]
    return np.array(found, float)[codes]


def _combined(table: Table, names: tuple[str, ...], reading: Reading) -> Stamps:
    """Times from several columns: a date and a clock, or year, month, day and so on."""
    if len(names) == 1:
        return _single(table, names[0], reading)
    for name in sorted(names, key=lambda name: _holds_clocks(table[name])):
        if holds_dates(table[name]) or (not part_named(name) and _holds_coded_dates(table, name, reading)):
            return _with_clock(
                _single(table, name, reading), table, tuple(n for n in names if n != name), reading
            )
    usual = ("year", "month", "day", "hour", "minute", "second")
    parts = {part_named(name) or part: name for name, part in zip(names, usual, strict=False)}
    if len(parts) < len(names) or "year" not in parts:
        raise DataError(
            f"Cannot make a time of {listing(names)}. Give --time the year, month, day and hour in turn."
        )
    clock = tuple(parts.pop(part) for part in usual[3:] if part in parts)
    values = {part: _part_values(table, name, reading) for part, name in parts.items()}
    real = np.logical_and.reduce(
        [(value >= 0) & (value < 10_000) & (value == np.round(value)) for value in values.values()]
    )
    dates = _dates_of(
        {part: np.where(real, value, 1).astype(np.int64) for part, value in values.items()}, real
    )
    return _with_clock(Stamps(dates.astype("M8[us]")), table, clock, reading)


def _dates_of(parts: dict[str, np.ndarray], real: np.ndarray) -> np.ndarray:
    year = parts["year"]
    if real.any() and year[real].max() < 100:
        year[real] = with_century(year[real])
    if "yearday" in parts:
        dates = compose(year, 1, 1) + (parts["yearday"] - 1)
        real = real & (parts["yearday"] >= 1) & (parts["yearday"] <= 366)
    elif "week" in parts and "day" not in parts:
        dates = np.busday_offset(compose(year, 1, 4), 0, "backward", "Mon") + 7 * (parts["week"] - 1)
        real = real & (parts["week"] <= 53)
    else:
        dates = compose(year, parts.get("month", 3 * parts.get("quarter", 1) - 2), parts.get("day", 1))
    return np.where(real, dates, np.datetime64("NaT"))


def _with_clock(dates: Stamps, table: Table, names: tuple[str, ...], reading: Reading) -> Stamps:
    times = dates.times
    for name, seconds in zip(names, (3600, 60, 1), strict=False):
        if _holds_clocks(table[name]):
            times = times + stamps.parse_clocks(table[name])
            continue
        values = _part_values(table, name, reading)
        values = np.where((values >= 0) & (values <= 2400), values, np.nan)
        if len(names) == 1 and (values >= 100).any() and not (values % 100 >= 60).any():  # 930 is 09:30
            values = values // 100 + values % 100 / 60
        real = values <= (25 if seconds == 3600 else 60)
        since = np.round(np.nan_to_num(values) * seconds).astype(np.int64) * SECOND_US
        times = times + np.where(real, since, ABSENT).view("m8[us]")
    return Stamps(times, dates.zone)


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
        reading.note(
            f"Left out what has no time, above or below the data: row {listing(table.lines[r] for r in rows)}."
        )
