"""Which columns are forecast, which are inputs, and which are left out."""

import re
from typing import NamedTuple

import numpy as np

from polycast.core import limits
from polycast.core.errors import DataError, SettingError, listing
from polycast.data.numbers import is_numeric, numbers
from polycast.data.table import UNNAMED, Reading, Table, blank_cells, is_text, labels, words
from polycast.data.timeaxis import TIME_NAME
from polycast.data.timeparts import PART_NAMES

COUNTER_NAME = re.compile(
    rf"|unnamed( \d+)?|{words(UNNAMED)} 1|(row|record|obs|s|sr|sl|serial|line) ?(no|num|number|id|names?)?"
    r"|no|nr|n|num|index|idx|instant|observation|seq|sequence|counter|level 0|index level 0|x|i"
)
CODE_NAME = re.compile(r"(.* )?(id|code|key|sku|zip|zipcode|postcode)|id .*|(store|station|item|site) (no|nbr|number)")
CALENDAR_NAME = re.compile(
    rf"{'|'.join(PART_NAMES.values())}|season|(is )?(week ?day|week ?end|work(ing)? ?day|business day)"
    r"|dow|wday|day ?of ?week|(is |public |school |state )?holiday( flag)?|(day|month|hour|weekday|dow) \d+"
)


class Roles(NamedTuple):
    """Columns by their names in the table, and the values of those that are categories."""

    target: tuple[str, ...]
    past: tuple[str, ...]
    known: tuple[str, ...]
    categories: dict[str, tuple[str, ...]]

    def expand(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """The panel's names for these columns: a category becomes one column for each of its values."""
        return tuple(
            expanded
            for name in names
            for expanded in ([f"{name}={value}" for value in self.categories.get(name, ())] or [name])
        )


def find_roles(table: Table, keys: tuple[str, ...], reading: Reading) -> Roles:
    """The roles of the columns other than `keys`, which hold times and ids."""
    options = reading.options
    if options.pins:
        return Roles(options.target, options.past, options.known, options.pins.categories)
    target, past, known = (
        () if table.says_none(names) else tuple(map(table.resolve, names))
        for names in (options.target, options.past, options.known)
    )
    named = [*keys, *target, *past, *known]
    if len(set(named)) < len(named):
        twice = next(name for name in named if named.count(name) > 1)
        raise SettingError(
            f"Column '{twice}' has two roles. Name it in one of --time, --id, --target, --past, --known."
        )
    if not target or not options.past:
        taken = set(named)
        rest = _measurements(table, [name for name in table.columns if name not in taken], reading)
        if not target and "y" in rest and "ds" in keys and len(rest) > 1 and not options.as_is:
            reading.note("In a table with ds and y, the target is y (--target).")
            target, rest = ("y",), tuple(name for name in rest if name != "y")
        target, past = (target, past if options.past else rest) if target else (rest, past)
    if not target:
        raise DataError(
            f"No column holds numbers to forecast; the columns are {listing(table.columns)}. Name one with "
            "--target, count rows with --aggregate count, or pass --separator if columns have run together."
        )
    texts = [name for name in past + known if is_text(table[name]) and not is_numeric(table[name], reading)]
    return Roles(target, past, known, {name: _categories(table, name, reading) for name in texts})


def encode(table: Table, names: tuple[str, ...], roles: Roles, reading: Reading) -> np.ndarray:
    """These columns as numbers: (expanded columns, rows)."""
    values = np.empty((len(roles.expand(names)), len(table)))
    rows = iter(values)
    for name in names:
        if name not in roles.categories:
            next(rows)[:] = numbers(table, name, reading)
            continue
        codes, texts = labels(table[name])
        cells = np.array(texts.to_pylist(), object)
        for value in roles.categories[name]:
            next(rows)[:] = (cells == value)[codes]
        if unseen := sorted(set(cells) - {"", *roles.categories[name]}):
            reading.note(f"Ignored values of {name} that the model never saw: {listing(unseen)}.")
    return values


def _categories(table: Table, name: str, reading: Reading) -> tuple[str, ...]:
    values = sorted(filter(None, labels(table[name])[1].to_pylist()))
    if len(values) > limits.CATEGORIES:
        raise DataError(
            f"Column '{name}' has {len(values):,} texts, and an input may have {limits.CATEGORIES}. "
            "Group them, or leave the column out."
        )
    reading.note(f"{name} is a category: each of {listing(values, 4)} becomes an input of 0 or 1.")
    return tuple(values)


def _measurements(table: Table, names: list[str], reading: Reading) -> tuple[str, ...]:
    reasons = {name: _reason_to_leave(table, name, reading) for name in names}
    if all(reasons.values()) and not reading.options.target:  # a lone ramp named x is still something to forecast
        reasons |= {name: None for name, reason in reasons.items() if reason == "row counters" and len(names) == 1}
    for reason in filter(None, dict.fromkeys(reasons.values())):
        columns = [name for name in names if reasons[name] == reason]
        remedy = "" if reason == "empty columns" else " (--target, --past, --known)"
        reading.note(f"Left out {reason}: {listing(columns)}{remedy}.")
    return tuple(name for name in names if not reasons[name])


def _is_empty(table: Table, name: str, reading: Reading) -> bool:
    if not is_text(table[name]) and not blank_cells(table[name][:1]).any():
        return False  # the usual case, which need not cost a pass over the column
    return bool(np.isnan(numbers(table, name, reading, strict=False)).all())


def _reason_to_leave(table: Table, name: str, reading: Reading) -> str | None:
    column, meaning = table[name], words(name)
    if not is_numeric(column, reading):
        return "text" if is_text(column) else "other times"
    if _is_empty(table, name, reading):
        return "empty columns"
    suspect = any(pattern.fullmatch(meaning) for pattern in (COUNTER_NAME, CODE_NAME, CALENDAR_NAME, TIME_NAME))
    if reading.options.as_is or not suspect:
        return None
    values = numbers(table, name, reading, strict=False)
    values = values[np.isfinite(values)]
    if (values % 1).any():
        return None
    if CODE_NAME.fullmatch(meaning):
        return "ids and codes"
    moves = np.diff(values)
    steady = len(moves) > 0 and np.unique(moves, return_counts=True)[1].max() >= 0.6 * len(moves)
    if COUNTER_NAME.fullmatch(meaning):
        counts = steady and abs(np.median(moves)) == 1
        shuffled = len(values) > 20 and len(np.unique(values)) == len(values) == np.ptp(values) + 1
        return "row counters" if counts or shuffled else None
    if CALENDAR_NAME.fullmatch(meaning) and meaning not in ("min", "sec"):
        return "calendar codes" if steady or len(np.unique(values)) <= 12 else None
    return "other times" if steady and np.median(moves) > 0 and meaning != "t" else None
