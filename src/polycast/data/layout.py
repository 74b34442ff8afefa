"""Tables whose rows are not times: variables stacked in one column, or times spread across many."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from polycast.core.errors import DataError
from polycast.data.dates import MONTH_NUMBERS, compose
from polycast.data.numbers import is_numeric, numbers
from polycast.data.stamps import holds_dates, looks_like_date, parse_stamps
from polycast.data.table import Column, Reading, Table, blank_cells, check_size, is_text, labels, words
from polycast.data.timeaxis import TIME_NAME
from polycast.data.timeparts import part_named

MOST_SIDE_BY_SIDE = 1000  # more series than this on one grid are ids that share a model, not variables


def reshape(table: Table, reading: Reading) -> Table:
    """The table with one row for each time, or for each id and time."""
    layout = reading.options.layout
    is_tfb = {name.lower() for name in table.columns} - {"date"} == {"data", "cols"}
    shaped = None
    if layout == "stacked" or (is_tfb and layout != "long" and not reading.options.id):
        shaped = _unstack(table, reading)
    elif layout != "wide" and not any(map(holds_dates, table.columns.values())):
        shaped = _months_across(table, reading) or _times_across(table, reading)
    if shaped is None and layout in ("stacked", "across") and not reading.options.pins:
        needs = "a column of names and one of values" if layout == "stacked" else "times as its columns' names"
        raise DataError(f"The layout '{layout}' is for a table with {needs}, and this is not one.")
    return shaped or table


def series_table(
    about: dict[str, Column], lengths: np.ndarray, times: np.ndarray, values: np.ndarray, reading: Reading
) -> Table:
    """Series that follow one another: side by side if they are few and share their times, or else as ids."""
    count, options = len(lengths), reading.options
    shared = (lengths == lengths[0]).all() and (times.reshape(count, -1) == times[: lengths[0]]).all()
    time = "time" if times.dtype.kind == "M" else "step"
    if shared and count <= MOST_SIDE_BY_SIDE and len(about) <= 1 and not options.id and options.layout != "long":
        codes, names = labels(next(iter(about.values()), pa.array(["value"] * count)))
        columns = [times[: lengths[0]], *values.reshape(count, -1)]
        return Table.of([time, *names.take(codes).to_pylist()], [pa.array(column) for column in columns])
    owners = np.repeat(np.arange(count), lengths)
    ids = [column.take(owners) for column in about.values()]
    return Table.of([*about, time, "value"], [*ids, pa.array(times), pa.array(values)])


def _unstack(table: Table, reading: Reading) -> Table | None:
    times = [name for name, column in table.columns.items() if TIME_NAME.fullmatch(words(name)) or holds_dates(column)]
    rest = [name for name in table.columns if name not in times]
    if len(rest) != 2 or len(times) > 1:
        return None
    name, value = sorted(rest, key=lambda name: (name.lower() != "cols", is_numeric(table[name], reading)))
    variables, names = labels(table[name])
    keys = pd.DataFrame({"variable": variables, "time": labels(table[times[0]])[0] if times else 0})
    keys["repeat"] = keys.groupby(["variable", "time"]).cumcount()
    rows = keys.groupby(["time", "repeat"], sort=False).ngroup().to_numpy()
    check_size(rows.max() + 1, len(names))
    grid = np.full((len(names), rows.max() + 1), np.nan)
    grid[variables, rows] = numbers(table, value, reading)
    firsts = np.unique(rows, return_index=True)[1]
    reading.note(f"Each name in {name} is a variable, with its values in {value} (--layout long makes them ids).")
    columns = [*(table[time].take(firsts) for time in times), *map(pa.array, grid)]
    return Table(Table.of([*times, *names.to_pylist()], columns).columns, np.asarray(table.lines)[firsts])


def _months_across(table: Table, reading: Reading) -> Table | None:
    """One row for each year, with a column for each month or quarter."""
    months = {MONTH_NUMBERS[words(name)]: name for name in table.columns if words(name) in MONTH_NUMBERS}
    quarters = {3 * int(name[1]) - 2: name for name in table.columns if re.fullmatch("[Qq][1-4]", name)}
    periods = dict(sorted((months if len(months) == 12 else quarters if len(quarters) == 4 else {}).items()))
    others = [name for name in table.columns if name not in periods.values()]
    if not periods or not others:
        return None
    year = next((name for name in others if part_named(name) == "year"), others[0])
    years = numbers(table, year, reading, strict=False)
    real = (years >= 1000) & (years <= 9999)
    if real.mean() < 0.5:
        return None
    table = table.keep(real)
    times = compose(years[real].astype(np.int64)[:, None], np.array(list(periods)), 1).ravel()
    values = np.stack([numbers(table, name, reading) for name in periods.values()], axis=1).ravel()
    owners = np.repeat(np.arange(len(table)), len(periods))
    texts = [name for name in others if not is_numeric(table[name], reading) or name in reading.options.id]
    reading.note("Each row is a year, and its months or quarters make one series, named value (--layout wide).")
    columns = [*(table[name].take(owners) for name in texts), pa.array(times), pa.array(values)]
    long = Table(Table.of([*texts, "time", "value"], columns).columns, np.asarray(table.lines)[owners])
    filled = times[~np.isnan(values)]
    return long.keep((times >= filled.min()) & (times <= filled.max())) if len(filled) else long


def _times_across(table: Table, reading: Reading) -> Table | None:
    """One row for each series, with a column for each time."""
    asked = reading.options.layout == "across"
    if not asked and any(TIME_NAME.fullmatch(words(name)) for name in table.columns):
        return None
    years = {name: re.fullmatch(r"[XY]?((?:1[89]|2[01])\d\d)(?: \[YR\d+\])?", name) for name in table.columns}
    stamps = {name: year[1] if year else name for name, year in years.items() if year or looks_like_date(name)}
    if len(stamps) >= max(3, len(table.columns) / 2) or (asked and stamps):
        times = parse_stamps(pa.array(list(stamps.values())), reading).times
    elif asked and (stamps := {name: name for name in table.columns if re.fullmatch(r"\D*[0-9]{1,9}", name)}):
        times = np.array([int(re.sub(r"\D", "", name)) for name in stamps])
    else:
        return None
    filled = np.logical_or.reduce([~blank_cells(table[name]) for name in stamps])
    table = table.keep(np.logical_or.accumulate(filled[::-1])[::-1])  # footnotes have no values
    if not len(table):
        return None
    values = np.stack([numbers(table, name, reading) for name in stamps], axis=1)
    about = _naming_columns(table, [name for name in table.columns if name not in stamps], reading)
    reading.note("Each row is a series, and the columns' names are its times (--layout wide).")
    return series_table(about, np.full(len(table), len(times)), np.tile(times, len(table)), values.ravel(), reading)


def _naming_columns(table: Table, names: list[str], reading: Reading) -> dict[str, Column]:
    """What tells the rows apart: the column with the shortest distinct names, or else all that vary."""
    if reading.options.id:
        return {name: table[name] for name in reading.options.id}
    texts = {name: labels(table[name])[1].to_pylist() for name in names}
    distinct = [name for name in names if len(texts[name]) == len(table)]
    if distinct:
        names = [min(distinct, key=lambda name: (not is_text(table[name]), sum(map(len, texts[name]))))]
    return {name: table[name] for name in names if len(texts[name]) > 1 or distinct}
