"""Telling apart the series of a long table."""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from polycast.core.errors import DataError, listing
from polycast.data.numbers import is_numeric, numbers
from polycast.data.table import Column, Reading, Table, as_numpy, factorize, labels, matches, sample, words
from polycast.data.timeaxis import Axis
from polycast.data.timeparts import names_times, part_named

SERIES_NAME = re.compile(r"(unique|item|series|ts) (id|name)")
ID_NAME = re.compile(
    r"(.* )?(id|code|key|sku)|id .*|(store|shop|branch|dept|department|item|product|station|site|sensor"
    r"|meter|device|machine|customer|client|account|region|zone|series|ticker|symbol|country|city|location"
    r"|building|plant|group)( ?(id|no|nr|nbr|num|number|name))?"
)
MOST_CANDIDATES, MOST_ID_COLUMNS = 8, 3


class Ids(NamedTuple):
    columns: tuple[str, ...]
    owners: np.ndarray  # (rows,) the number of each row's id, in order of appearance
    names: np.ndarray | None  # (ids,)


def few_repeats(rows: int) -> int:
    """How many repeated times a change of the clock, or a slip, can account for."""
    return max(1, rows // 50)


def find_ids(axis: Axis, reading: Reading) -> Ids:
    table, options = axis.table, reading.options
    if table.says_none(options.id) or (not options.id and (options.pins or options.layout == "wide")):
        return ids_in(table, ())
    if options.id:
        ids = ids_in(table, options.id)
    else:
        ids = ids_in(table, _detect(axis, reading))
        if ids.names is not None:
            reading.note(f"Told {len(ids.names):,} series apart by {listing(ids.columns)} (--id).")
    _check_spelling(ids, axis)
    return ids


def ids_in(table: Table, columns: tuple[str, ...]) -> Ids:
    """The ids that these columns give. Several columns' values are joined, as in north/12."""
    if not columns:
        return Ids((), np.zeros(len(table), np.int32), None)
    columns = tuple(map(table.resolve, columns))
    parts = [labels(table[name]) for name in columns]
    for name, (codes, texts) in zip(columns, parts, strict=True):
        if (blank := texts.index("").as_py()) >= 0:
            raise DataError(f"{table.cell(name, (codes == blank).argmax())}, but every row needs an id.")
    owners, texts = parts[0]
    if len(parts) > 1:
        owners = _jointly([codes for codes, _ in parts])
        firsts = np.unique(owners, return_index=True)[1]
        texts = pc.binary_join_element_wise(*(texts.take(codes[firsts]) for codes, texts in parts), "/")
        if len(texts.unique()) < len(texts):
            raise DataError(f"Joining {listing(columns)} with '/' gives two series one id. Make one id column.")
    return Ids(columns, owners, id_names(texts))


def id_names(texts: Column) -> np.ndarray:
    """Whole numbers if every id is one, and otherwise texts."""
    return as_numpy(texts.cast(pa.int64()) if matches(texts, r"0|-?[1-9]\d{0,17}").all() else texts)


def _jointly(codes: list[np.ndarray]) -> np.ndarray:
    joint = codes[0]
    for more in codes[1:]:
        joint = pd.factorize(joint.astype(np.int64) * (more.max() + 1) + more)[0]
    return joint


def _repeats(owners: np.ndarray, times: np.ndarray) -> int:
    """How many rows have the id and time of an earlier row."""
    same = owners[1:] == owners[:-1]
    if ((owners[1:] > owners[:-1]) | (same & (times[1:] > times[:-1]))).all():
        return 0
    return len(times) - 1 - int(_jointly([owners, pd.factorize(times.view(np.int64))[0]]).max())


def _detect(axis: Axis, reading: Reading) -> tuple[str, ...]:
    table, times, options = axis.table, axis.stamps.times, reading.options
    taken = {table.find(name) for name in (*axis.columns, *options.target, *options.past, *options.known)}
    free = [name for name in table.columns if name not in taken]
    for name in free:
        if SERIES_NAME.fullmatch(words(name)) or (not axis.columns and ID_NAME.fullmatch(words(name))):
            owners, texts = labels(table[name])
            is_plain = SERIES_NAME.fullmatch(words(name)) and not _repeats(owners, times)
            if 2 * len(texts) <= len(table) and (is_plain or (len(texts) > 1 and not axis.columns)):
                return (name,)
    repeats = _repeats(np.zeros(len(table), np.int32), times)
    candidates = dict(_candidates(table, free, reading, named_only=not repeats))
    for size in range(1, MOST_ID_COLUMNS + 1 if repeats else 2):
        for names in combinations(candidates, size):
            owners = _jointly([candidates[name] for name in names])
            named = all(ID_NAME.fullmatch(words(name)) for name in names)
            if not _separates(owners, times, repeats, named and not options.aggregate):
                continue
            if any(_is_doubtful(table, name, reading) for name in names):
                raise DataError(
                    f"Times repeat, and {listing(names)} seems to tell {owners.max() + 1:,} series apart. "
                    f"Pass --id {' '.join(names)}, or --time with all the time's columns if it is one, "
                    "or --id none with --aggregate to join each time's rows."
                )
            return tuple(name for name in free if name in names)
    texts = [name for name in candidates if not is_numeric(table[name], reading) or ID_NAME.fullmatch(words(name))]
    if options.aggregate and texts:
        reading.note(f"Rows are joined whatever their {listing(texts)} (--id keeps them apart).")
    return ()


def _is_doubtful(table: Table, name: str, reading: Reading) -> bool:
    """Whether a column that separates rows may as well be a measurement, or a part of the time."""
    if ID_NAME.fullmatch(words(name)):
        return False
    return is_numeric(table[name], reading) or names_times(sample(table[name]))


def _candidates(table: Table, free: list[str], reading: Reading, named_only: bool) -> Iterator[tuple[str, np.ndarray]]:
    """Columns that could be ids, the likeliest first, each with its rows' codes."""
    found = []
    for name in free:
        column, named = table[name], bool(ID_NAME.fullmatch(words(name)))
        if (named_only and not named) or part_named(name) or pa.types.is_temporal(column.type):
            continue
        numeric = is_numeric(column, reading)
        if numeric and not named:
            values = numbers(table, name, reading, strict=False)
            if not (values == np.round(values)).all():
                continue
        codes, texts = labels(column)
        if 1 < len(texts) <= len(table) / 2:
            found.append(((numeric and not named, len(texts), not named, texts.nbytes), name, codes))
    for _, name, codes in sorted(found, key=lambda entry: entry[:2])[:MOST_CANDIDATES]:
        yield name, codes


def _separates(owners: np.ndarray, times: np.ndarray, repeats: int, named: bool) -> bool:
    """Whether these ids account for the repeated times, and look like series and not like chance."""
    rows, count = len(owners), int(owners.max()) + 1
    in_blocks = int((owners[1:] != owners[:-1]).sum()) == count - 1
    if 2 * count > rows or _repeats(owners, times) > repeats // 10:
        return False
    if not repeats:  # series with no time in common show only by starting over
        return in_blocks and bool((times[1:] < times[:-1])[owners[1:] != owners[:-1]].any()) and rows >= 10 * count
    if repeats <= few_repeats(rows):
        return in_blocks and (named or count == 2)
    return named or in_blocks or 2 * rows > count * (rows - repeats)


def _check_spelling(ids: Ids, axis: Axis) -> None:
    """North and north are two series if they share a time. Otherwise one is likely a slip."""
    if ids.names is None or ids.names.dtype != object or len(ids.names) == 1:
        return
    folded = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(pa.array(ids.names), "NFKC")), ".")
    merged, distinct = factorize(folded)
    times = axis.stamps.times
    if (
        len(distinct) < len(merged)
        and axis.columns
        and _repeats(merged[ids.owners], times) == _repeats(ids.owners, times)
    ):
        alike = np.flatnonzero(merged == np.bincount(merged).argmax())
        rare = alike[np.bincount(ids.owners)[alike].argmin()]
        line, usual = axis.table.lines[(ids.owners == rare).argmax()], alike[alike != rare][0]
        raise DataError(
            f"Row {line} has the id {ids.names[rare]!r}, which looks like another spelling of "
            f"{ids.names[usual]!r}. Spell them alike, or plainly apart."
        )
