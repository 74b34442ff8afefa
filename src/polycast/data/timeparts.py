"""Times that are spread over several columns: a date and a clock, or year, month, day and hour."""

import re

import numpy as np

from polycast.core.errors import DataError, listing
from polycast.core.step import DAY_US, SECOND_US
from polycast.data import stamps
from polycast.data.dates import MONTH_NUMBERS, compose, with_century
from polycast.data.numbers import is_numeric, numbers
from polycast.data.stamps import ABSENT, Stamps, holds_clocks, holds_dates
from polycast.data.table import Reading, Table, is_text, labels, sample, words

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
CODED = r"[qmwh] ?([0-9]{1,2})"


def part_named(name: str) -> str | None:
    return next((part for part, pattern in PART_NAMES.items() if re.fullmatch(pattern, words(name))), None)


def find_parts(table: Table, names: list[str]) -> dict[str, str]:
    """The first column for each part of a time that any column gives."""
    has_max = any(words(name) == "max" for name in names)  # then min is not the minute
    names = [name for name in names if not (has_max and words(name) == "min")]
    return {part: name for name in reversed(names) if (part := _part_in(table, name))}


def _part_in(table: Table, name: str) -> str | None:
    """The part that a column gives, by its name or by cells such as Q1 and M01."""
    if words(name) == "period" and is_text(table[name]):
        letters = {cell.strip()[0].lower() for cell in sample(table[name]) if re.fullmatch(CODED, cell.lower())}
        return {"q": "quarter", "m": "month", "w": "week"}.get(letters.pop()) if len(letters) == 1 else None
    return part_named(name)


def names_times(texts: list[str]) -> bool:
    """Whether texts are all like March, Q2 or 10:30."""
    cells = map(str.lower, texts)
    return all(cell in MONTH_NUMBERS or re.fullmatch(rf"{CODED}|\d\d?:\d\d.*", cell) for cell in cells)


def clock_columns(table: Table, free: list[str], parts: dict[str, str], dates: Stamps) -> tuple[str, ...]:
    """The columns that give the time of day, where dates have none and repeat."""
    clocks = [name for name in free if holds_clocks(table[name])][:1]
    coded = [name for name in free if words(name) == "time" and not holds_dates(table[name])]
    names = clocks or _while_present(parts, "hour", "minute", "second") or coded[:1]
    if not names or dates.zone:
        return ()
    days = dates.times[~dates.absent].view(np.int64)
    return () if (days % DAY_US).any() or len(np.unique(days)) == len(days) else tuple(names)


def date_parts(table: Table, parts: dict[str, str], reading: Reading) -> tuple[str, ...]:
    """The columns that make a time together with the year."""
    within = _while_present(parts, "month", "day")
    if len(within) < 2:
        within = [parts[part] for part in ("yearday", "week", "month", "quarter") if part in parts][:1]
    years = _part_values(table, parts["year"], reading)
    if not (np.isfinite(years).any() and (np.nanmedian(years) >= 1000 or within)):
        return ()
    names = (parts["year"], *within)
    if len(within) == 2 or "yearday" in parts:
        return names + clock_columns(table, list(table.columns), parts, from_parts(table, names, reading))
    return names


def _while_present(parts: dict[str, str], *wanted: str) -> list[str]:
    return [parts[part] for count, part in enumerate(wanted, 1) if parts.keys() >= set(wanted[:count])]


def from_parts(table: Table, names: tuple[str, ...], reading: Reading) -> Stamps:
    """Times from columns for the year, the month and so on, known by their names or else by their order."""
    usual = ("year", "month", "day", "hour", "minute", "second")
    parts = {_part_in(table, name) or part: name for name, part in zip(names, usual, strict=False)}
    if len(parts) < len(names) or "year" not in parts:
        raise DataError(f"Cannot make a time of {listing(names)}. Give --time the year, month, day and hour in turn.")
    clock = tuple(parts.pop(part) for part in usual[3:] if part in parts)
    values = {part: _part_values(table, name, reading) for part, name in parts.items()}
    grid = np.stack(list(values.values()))
    real = ((grid >= 0) & (grid < 10_000) & (grid == np.round(grid))).all(axis=0)
    dates = _dates_of(dict(zip(values, np.where(real, grid, 1).astype(np.int64), strict=True)), real)
    return with_clock(Stamps(dates.astype("M8[us]")), table, clock, reading)


def _part_values(table: Table, name: str, reading: Reading) -> np.ndarray:
    """A column of years, months, days or the like as numbers. Names such as March and Q2 count."""
    if not is_text(table[name]) or is_numeric(table[name], reading):
        return numbers(table, name, reading, strict=False)
    codes, texts = labels(table[name])
    cells = [text.lower().rstrip(".") for text in texts.to_pylist()]
    coded = [re.fullmatch(CODED, cell) for cell in cells]
    found = [int(code[1]) if code else MONTH_NUMBERS.get(cell, np.nan) for cell, code in zip(cells, coded, strict=True)]
    return np.array(found, float)[codes]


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


def with_clock(dates: Stamps, table: Table, names: tuple[str, ...], reading: Reading) -> Stamps:
    times = dates.times
    for name, seconds in zip(names, (3600, 60, 1), strict=False):
        if holds_clocks(table[name]):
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
