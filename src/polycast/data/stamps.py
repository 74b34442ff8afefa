"""One column's cells as points in time: typed, written out, or counted from an epoch."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polycast.core.step import DAY_US, SECOND_US
from polycast.data.dates import compose, parse_dates, take_apart
from polycast.data.table import Column, Reading, as_numpy, factorize, is_text, matches, sample
from polycast.data.zones import ABBREVIATIONS, offset_minutes, zone_with_offsets

ABSENT = np.iinfo(np.int64).min  # the integer behind NaT; numbered rows use it too
EARLIEST, LATEST = np.array(["0001-01-01", "9999-12-31"], "M8[us]")
EPOCH_UNITS = {"seconds": 1e6, "milliseconds": 1e3, "microseconds": 1.0, "nanoseconds": 1e-3}
SPREADSHEET_EPOCH = -25_569  # day 0 of a spreadsheet, in days since 1970

# These patterns are run by both Python and Arrow, so they keep to the syntax that the two share.
REWRITES = (
    (r"^(.*\d:\d\d) - .*\d:\d\d.*$", r"\1"),  # an interval is named after its start
    (r"^(\d{8})[ t_:]?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d{8})[ t_:]?(\d\d)(\d\d)", r"\1 \2:\3"),
    (r"^(\d{8}|\d{4}-\d\d-\d\d)[ t_]?(\d\d)$", r"\1 \2:00"),
    (r"(\d[ t_]\d\d)-(\d\d)-(\d\d)$", r"\1:\2:\3"),
    (r"(^| )(\d\d?) ?([ap]m)$", r"\1\2:00\3"),
    (r"^(.* )(\d\d:\d\d:\d\d.*) (\d{4})$", r"\1\3 \2"),  # Mon Jan 5 10:00:00 2024
)
CLOCK = (
    r"(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)? ?"
    rf"(?P<zone>(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?|{'|'.join(ABBREVIATIONS)})?"
)
STAMP = rf"(?P<date>.*?)(?:[ t_,:]+{CLOCK})?"
ISO = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"


class Stamps(NamedTuple):
    """Times as Step holds them, with NaT or ABSENT where a cell has none."""

    times: np.ndarray
    zone: str | None = None

    @property
    def dated(self) -> bool:
        return self.times.dtype.kind == "M"

    @property
    def absent(self) -> np.ndarray:
        return self.times.view(np.int64) == ABSENT


def looks_like_date(text: str) -> bool:
    """Whether a text has the shape of a date that no one would take for a number."""
    if len(text) > 80 or re.fullmatch(r"\s*[+-]?\d*[.,]?\d*\s*|\d{1,3}([., ]\d{3})+([.,]\d+)?", text):
        return False
    stamp = re.fullmatch(STAMP, _rewritten(text))
    return bool(stamp and take_apart(stamp["date"]))


def looks_like_clock(text: str) -> bool:
    return not re.fullmatch(r"\s*\d+\.\d+\s*", text) and bool(re.fullmatch(CLOCK, _rewritten(text[:80])))


def holds_dates(column: Column) -> bool:
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type) or _mostly(column, looks_like_date)


def holds_clocks(column: Column) -> bool:
    return pa.types.is_time(column.type) or _mostly(column, looks_like_clock)


def _mostly(column: Column, test: Callable[[str], bool]) -> bool:
    cells = sample(column) if is_text(column) else []
    return bool(cells) and 2 * sum(map(test, cells)) >= len(cells)


def parse_stamps(column: Column, reading: Reading) -> Stamps:
    """A column of typed or written times."""
    if is_text(column):
        codes, texts = factorize(column)
        times, zone = _parse_texts(texts.fill_null(""), reading)
        return Stamps(times[codes], zone)
    times = as_numpy(column).astype("M8[us]", copy=False)
    unreal = (times < EARLIEST) | (times > LATEST)
    times = np.where(unreal, np.datetime64("NaT"), times) if unreal.any() else times
    return Stamps(times, getattr(column.type, "tz", None))


def parse_clocks(column: Column) -> np.ndarray:
    """Times of day as timedelta64[us]."""
    codes, cells = factorize(column)
    return _since_midnight(_extract(cells.cast(pa.string()), CLOCK))[codes]


def dates_in_numbers(values: np.ndarray, name: str, reading: Reading) -> Stamps | None:
    """Numbers as times, if they are a way of writing times that suits a column of this name."""
    filled = values[np.isfinite(values)]
    if not len(filled):
        return None
    least, middle = np.quantile(filled, [0.01, 0.5], method="lower")
    digits = len(str(int(middle)))
    if digits in (6, 8, 10, 12, 14) and 1800 <= middle // 10 ** (digits - 4) <= 2200:  # such as 20240131
        texts = pa.array(np.where(np.abs(values) < 1e15, values, 0).astype(np.int64)).cast(pa.string())
        found = parse_stamps(texts, reading)
        if (~found.absent).sum() >= 0.9 * len(filled) and not (filled % 1).any():
            return found
    for unit, microseconds in EPOCH_UNITS.items():
        if 1e14 <= middle * microseconds < 5e15:
            reading.note(f"Read times as {unit} since 1970, in UTC (--zone).")
            return Stamps(_since_1970(values * microseconds, 1), "UTC" if reading.options.zone else None)
    if re.search("date|datum|fecha|stamp", name) and 10_000 <= least <= middle < 80_000:
        reading.note("Read times as a spreadsheet's day numbers.")
        return Stamps(_since_1970((values + SPREADSHEET_EPOCH) * DAY_US, SECOND_US))
    named_year = re.search(r"\b(year|yr|jahr|année|año|anno|ano)\b", name) and 1000 <= middle < 10_000
    if named_year or (re.search(r"date|period|\b(time|ds)\b", name) and 1600 <= least <= middle <= 2100):
        years = np.where(np.abs(values) < 10_000, values, 0)
        months = (years * 12 + 0.25).astype(np.int64)  # 1949.083 is February
        return Stamps(compose(months // 12, months % 12 + 1, 1).astype("M8[us]"))
    return None


def _since_1970(microseconds: np.ndarray, precision: int) -> np.ndarray:
    real = (microseconds >= EARLIEST.astype(np.int64)) & (microseconds <= LATEST.astype(np.int64))
    rounded = np.round(np.where(real, microseconds, 0) / precision).astype(np.int64) * precision
    return np.where(real, rounded, ABSENT).view("M8[us]")


def _rewritten(text: str) -> str:
    text = text.strip().lower()
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def _extract(texts: Column, pattern: str) -> dict[str, Column]:
    """Each named part of the pattern. A part that a text lacks is null."""
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC")))
    for old, new in REWRITES:
        texts = pc.replace_substring_regex(texts, old, new)
    found = pc.extract_regex(texts, f"^{pattern}$")
    parts = zip(found.type, found.flatten(), strict=True)
    return {field.name: pc.if_else(pc.equal(part, ""), None, part) for field, part in parts}


def _since_midnight(parts: dict[str, Column]) -> np.ndarray:
    hour, minute, second = (
        as_numpy(pc.replace_substring(parts[name], ",", ".").cast(pa.float64()))
        for name in ("hour", "minute", "second")
    )
    morning, afternoon = matches(parts["half"], "a"), matches(parts["half"], "p")
    hour = np.where((morning | afternoon) & (hour <= 12), hour % 12 + 12 * afternoon, hour)
    second = np.nan_to_num(second)
    real = (hour <= 24) & (minute < 60) & (second < 61)
    microseconds = np.round(np.nan_to_num(hour * 3600 + minute * 60 + second) * SECOND_US).astype(np.int64)
    return np.where(real, microseconds, ABSENT).view("m8[us]")


def _parse_texts(texts: Column, reading: Reading) -> Stamps:
    parts = _extract(texts, STAMP)
    codes, dates = factorize(parts["date"].fill_null(""))
    clocks = np.where(as_numpy(parts["hour"].is_null()), np.timedelta64(0), _since_midnight(parts))
    wall = parse_dates(dates.to_pylist(), reading)[codes] + clocks
    zoned = as_numpy(parts["zone"].is_valid()) & ~np.isnat(wall)
    if 2 * zoned.sum() <= (~np.isnat(wall)).sum():
        return Stamps(np.where(zoned, np.datetime64("NaT"), wall))  # times with and without a zone do not mix
    codes, zones = factorize(parts["zone"].fill_null("z"))
    offsets = np.array([offset_minutes(zone) for zone in zones.to_pylist()], "m8[m]")[codes]
    zoned &= np.abs(offsets) <= np.timedelta64(18, "h")
    times = np.where(zoned, wall - offsets, np.datetime64("NaT"))
    return Stamps(times, zone_with_offsets(times[zoned], offsets[zoned], reading) if zoned.any() else None)
