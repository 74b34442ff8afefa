"""Working out the step from the times, and reading and writing it in words."""

import re

import numpy as np
from msgspec.structs import replace

from polycast.core.errors import SettingError, plural
from polycast.core.step import (
    DAY,
    DAY_US,
    EPOCH_WEEKDAY,
    MONTH_DAYS,
    MONTHS,
    SECOND_US,
    TICKS,
    WEEKDAYS,
    WORKING_WEEK,
    Step,
)

SPELLINGS = {
    "s": "s|secs?|seconds?",
    "min": "t|mins?|minutes?|minutely",
    "h": "h|hrs?|hours?|hourly",
    "D": "d|days?|daily",
    "B": "b|business( days?)?",
    "W": "w|weeks?|weekly",
    "MS": "mo|months?|monthly",
    "QS": "q|quarters?|quarterly",
    "YS": "y|a|as|years?|yearly|annual",
}
ROUND_MINUTES = (1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720)
ROUND_SECONDS = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 3, 4, 5, 10, 15, 20, 30)
ROUND_TICKS = np.array([*ROUND_SECONDS, *(60 * minutes for minutes in ROUND_MINUTES)]) * SECOND_US
JUDGED_ROWS = 200_000
LONGEST_SECONDS = 1000 * 366 * DAY
STEP_UNITS = {
    "row": ((1, "step"),),
    "month": ((12, "year"), (3, "quarter"), (1, "month")),
    "day": ((7, "week"), (1, "day")),
    "tick": ((3_600_000_000, "hour"), (60_000_000, "minute"), (1_000_000, "second")),
}


def parse_step(text: str) -> Step:
    """The step that a user means by 15min, H, W-Mon, monthly or the like."""
    parts = re.fullmatch(r"([0-9]*) ?([A-Za-z ]*)(-[A-Za-z]{3})?", text.strip())
    if parts:
        times, unit, anchor = parts[1], "MS" if parts[2] == "M" else parts[2], (parts[3] or "").upper()
        unit = next((name for name, spellings in SPELLINGS.items() if re.fullmatch(spellings, unit.lower())), unit)
        text = ("" if times == "1" and unit else times) + unit + anchor
    if Step(text).seconds > LONGEST_SECONDS:
        raise SettingError(f"The step {text} is longer than a thousand years. Pass a shorter --freq.")
    return Step(text)


def in_words(step: Step) -> str:
    """The step's alias, with whatever else limits its calendar."""
    days = ", ".join(WEEKDAYS[day].title() for day in step.weekdays)
    hours = " to ".join(f"{second // 3600:02}:{second // 60 % 60:02}" for second in step.hours or ())
    limits = [f"on {days}" * bool(days), f"from {hours}" * bool(hours), f"on day {step.day}" * (step.day > 1)]
    return " ".join([{"B": "B, Monday to Friday", "C": "D"}.get(step.freq, step.freq), *filter(None, limits)])


def exact_span(step: Step, steps: int) -> str | None:
    """So many steps in the calendar's words, such as "3 weeks", or None where those would not be exact."""
    unit, size = step.rule[:2]
    if step.freq == "B":
        return plural(steps, "business day")
    if step.hours or step.weekdays or step.freq.endswith(("B", "C")) or (unit == "row" and size > 1):
        return None
    return next((plural(steps * size // length, name) for length, name in STEP_UNITS[unit] if size % length == 0), None)


def commonest(values: np.ndarray) -> tuple[int, float]:
    """The value that occurs most, and its share."""
    distinct, counts = np.unique(values[:JUDGED_ROWS], return_counts=True)
    return int(distinct[counts.argmax()]), float(counts.max() / counts.sum())


def infer_step(times: np.ndarray, owners: np.ndarray, zone: str | None) -> Step | None:
    """The likeliest step for times that are sorted within each id, or None if no id has two times."""
    follows = (owners[1:] == owners[:-1]) & (times[1:] > times[:-1])
    gaps = np.diff(times.view(np.int64))[follows]
    if not len(gaps):
        return None
    unit = int(np.gcd.reduce(gaps[:JUDGED_ROWS]))
    usual, share = commonest(gaps)
    if (gaps == unit).mean() >= 0.1:
        usual, share = unit, 1.0
    elif share < 0.5:
        usual = int(np.quantile(gaps, 0.5, method="lower"))
    if times.dtype.kind != "M":
        return Step(str(unit if share < 0.5 else usual))
    wall = Step("h", zone).wall(times).view(np.int64)
    if usual < 0.8 * DAY_US:
        tick = usual if share >= 0.5 else round(ROUND_TICKS[np.abs(np.log(ROUND_TICKS / usual)).argmin()])
        return _within_days(tick, wall, follows, even=not (gaps % tick).any(), zone=zone)
    if usual % DAY_US and not (gaps % usual).any() and len(gaps) > 2:
        return Step(_tick_alias(usual), zone)
    day_gaps = np.diff(wall // DAY_US)[follows]
    days = round(usual / DAY_US)
    exact = not (day_gaps % days).any()
    if days >= 27 and (monthly := _by_months(wall, follows, zone, loosely=not exact)):
        return monthly
    if days % 7 == 0 and (exact or days <= 14):
        weekday = WEEKDAYS[commonest((wall // DAY_US + EPOCH_WEEKDAY) % 7)[0]]
        timed = exact and (wall % DAY_US).any()
        return Step(f"{days}D" if timed else _alias(days // 7, f"W-{weekday}"), zone)
    if days > 1 and exact:
        return Step(f"{days}D", zone)
    weekdays = _open_weekdays(wall, follows)
    return Step("B", zone) if weekdays == WORKING_WEEK else Step("C" if weekdays else "D", zone, weekdays)


def _alias(times: int, unit: str) -> str:
    return f"{times}{unit}" if times > 1 else unit


def _tick_alias(tick: int) -> str:
    return next(_alias(tick // size, unit) for unit, size in TICKS.items() if tick % size == 0)


def _within_days(tick: int, wall: np.ndarray, follows: np.ndarray, even: bool, zone: str | None) -> Step:
    """A step under a day, with the opening days and hours of a shop or exchange if the rows keep any."""
    step = Step(_tick_alias(tick), zone)
    gaps = np.diff(wall)[follows]
    if (even and gaps.max() <= tick) or DAY_US % tick or tick % SECOND_US:
        return step
    clock = wall % DAY_US
    first, last = int(clock.min()), int(clock.max())
    if first % SECOND_US or ((clock - first) % tick).any():
        return step
    nights = int(((np.diff(wall // DAY_US) > 0) & follows).sum())
    closes = DAY_US - (last - first) - tick >= 2 * TICKS["h"] and nights >= 4
    weekdays = _open_weekdays(wall, follows, least_closures=3 - 2 * closes)
    if closes:
        return replace(step, weekdays=weekdays, hours=(first // SECOND_US, last // SECOND_US))
    if weekdays or not even:  # uneven in UTC yet even here: the rows follow the local clock
        opening = first % tick // SECOND_US
        return replace(step, weekdays=weekdays, hours=(opening, opening + DAY - tick // SECOND_US))
    return step


def _open_weekdays(wall: np.ndarray, follows: np.ndarray, least_closures: int = 1) -> tuple[int, ...]:
    """The days of the week that have rows, if the others were passed over too often for chance."""
    weeks, weekdays = np.divmod(wall // DAY_US + EPOCH_WEEKDAY, 7)
    used = tuple(np.flatnonzero(np.bincount(weekdays)).tolist())
    closures = len(np.unique(weeks[1:][(np.diff(weeks) > 0) & follows]))
    return used if len(used) < 7 and closures >= (least_closures if used == WORKING_WEEK else 3) else ()


def _by_months(wall: np.ndarray, follows: np.ndarray, zone: str | None, loosely: bool) -> Step | None:
    """A step of whole months whose days match the rows' own, or, `loosely`, come nearest to them."""
    dates = (wall // DAY_US).view("M8[D]")
    months = dates.astype("M8[M]")
    size = max(1, round(commonest(np.diff(wall // DAY_US)[follows])[0] / MONTH_DAYS))
    strides = np.diff(months.view(np.int64))[follows]
    unit = int(np.gcd.reduce(strides))
    size = unit if unit and (strides == unit).mean() >= 0.1 else size
    distinct = np.unique(dates)
    days = (distinct - distinct.astype("M8[M]")).astype(np.int64) + 1
    styles = [Step("MS"), Step("ME"), Step("BMS"), Step("BME"), Step("MS", day=int(days.max()))]
    fits = [(style.label(style.number(distinct)) == distinct).mean() for style in styles]
    if max(fits) < 1 and not loosely:
        return None
    style = styles[int(np.argmax(fits))] if max(fits) >= 0.5 else Step("ME" if np.median(days) > 24 else "MS")
    letter, span = ("Y", 12) if size % 12 == 0 else ("Q", 3) if size == 3 else ("M", 1)
    month = commonest(months.view(np.int64) % span)[0]
    is_usual = month == (span - 1 if style.rule.closing else 0)
    unit_alias = style.freq.replace("M", letter) + ("" if is_usual else f"-{MONTHS[month]}")
    return Step(_alias(size // span, unit_alias), zone, day=style.day)
