"""From a file or table to a panel, with a note of each decision made on the way."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import structs

from polycast.core import limits
from polycast.core.errors import DataError, listing, plural
from polycast.core.panel import Panel, Schema, spans
from polycast.core.step import Step
from polycast.data.clock import true_times
from polycast.data.future import split_future
from polycast.data.grid import as_they_stand, on_grid
from polycast.data.holidays import count_holidays, holiday_column
from polycast.data.ids import find_ids, id_names
from polycast.data.layout import reshape
from polycast.data.markers import blank_markers
from polycast.data.numbers import is_numeric, numbers
from polycast.data.options import Pins, ReadOptions
from polycast.data.roles import Roles, encode, find_roles
from polycast.data.rows import Rows
from polycast.data.sources import load, name_of, naming
from polycast.data.stamps import holds_dates, parse_stamps
from polycast.data.steps import exact_span, in_words
from polycast.data.table import NONE, Reading, Table, as_numpy, check_size, labels
from polycast.data.timeaxis import find_axis

DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Dataset:
    panel: Panel
    options: ReadOptions  # pinned: reading a newer table with them gives the same columns and step
    notes: tuple[str, ...]
    name: str


def read(source: Any, options: ReadOptions = DEFAULTS) -> Dataset:
    """Read a path, "-" for standard input, "demo", a pandas, Polars or Arrow table, or a NumPy array."""
    reading = Reading(options)
    with naming(source), np.errstate(all="ignore"):
        panel, pinned = _read(source, reading)
    return Dataset(panel, pinned, tuple(reading.notes), name_of(source))


def read_frame(source: Any) -> pd.DataFrame:
    """A table with its rows and columns as they stand, such as a forecast that was written earlier."""
    reading = Reading(ReadOptions(id=("id", "series")))
    with naming(source):
        table = load(source, reading)
        return pd.DataFrame({name: _typed(table, name, reading) for name in table.columns})


def _typed(table: Table, name: str, reading: Reading) -> Any:
    column = table[name]
    if name not in reading.options.id:
        if holds_dates(column):
            times, zone = parse_stamps(column, reading)
            return Step("h", zone).show(times)
        if is_numeric(column, reading):
            values = numbers(table, name, reading)
            return values.astype(np.int64) if name == "time" and (np.abs(values) < 2**53).all() else values
    codes, texts = labels(column)
    return (id_names(texts) if name == "id" else as_numpy(texts))[codes]


def _read(source: Any, reading: Reading) -> tuple[Panel, ReadOptions]:
    options = reading.options
    axis = find_axis(reshape(load(source, reading), reading), reading)
    ids = find_ids(axis, reading)
    table = _with_row_count(axis.table, options)
    roles = find_roles(table, axis.columns + ids.columns, reading)
    names = roles.target + roles.past + roles.known
    check_size(len(table), len(roles.expand(names)))
    values = encode(table, names, roles, reading)
    markers = blank_markers(values, roles.expand(names), reading)
    times, zone = true_times(axis, ids.owners, reading) if axis.columns else (_counted(ids.owners), None)
    time, rows = axis.columns, Rows(values, times, ids.owners, table.lines)
    del axis, table, values  # a large file's cells need not outlive their numbers

    rows, step = (
        as_they_stand(rows, zone, reading) if options.as_is else on_grid(rows, zone, len(roles.target), reading)
    )
    season = options.season or _usual_season(step, rows, reading)
    schema = Schema(roles.target, roles.expand(roles.past), roles.expand(roles.known), step, season)
    panel = Panel(schema, rows.values, rows.times, rows.offsets, ids.names)
    panel = _up_to_last_values(_with_holidays(panel, options.holidays), reading)
    if not options.pins:
        _note_outline(time, roles, step, reading)
    pins = options.pins or Pins(step, roles.categories, markers, reading.date_order, options.decimal or reading.decimal)
    columns = {"target": roles.target, "past": roles.past, "known": roles.known}
    return panel, structs.replace(
        options, time=time or NONE, id=ids.columns, **columns, season=season, decimal=None, pins=pins
    )


def _usual_season(step: Step, rows: Rows, reading: Reading) -> int:
    if step.season <= max(limits.LOOKBACK, np.diff(rows.offsets).max()):
        return step.season
    reading.note(f"A day is {step.season:,} steps, more than the table has, so no season is used. --season sets one.")
    return 1


def _with_row_count(table: Table, options: ReadOptions) -> Table:
    """Counting events needs no column of numbers, so a column of ones stands in as the only one."""
    if options.aggregate != "count" or options.target not in ((), ("count",)):
        return table
    kept = {name: table[name] for name in (*options.past, *options.known) if table.find(name)}
    return Table(kept | {"count": pa.array(np.ones(len(table)))}, table.lines)


def _counted(owners: np.ndarray) -> np.ndarray:
    """Each row's place among those of its id."""
    counts = np.bincount(owners)
    places = np.empty(len(owners), np.int64)
    places[np.argsort(owners, kind="stable")] = spans(np.zeros_like(counts), counts)
    return places


def _with_holidays(panel: Panel, place: str | None) -> Panel:
    if not place:
        return panel
    schema = structs.replace(panel.schema, known=(*panel.schema.known, holiday_column(place)))
    return replace(
        panel, schema=schema, values=np.vstack([panel.values, count_holidays(place, schema.step, panel.times)])
    )


def _up_to_last_values(panel: Panel, reading: Reading) -> Panel:
    """Without the ids that have no target value, and with the rows after an id's last one as its future."""
    missing = np.isnan(panel.targets)
    if not missing.any():
        return panel
    options = reading.options
    empty = [name for name, cells in zip(panel.schema.targets, missing, strict=True) if cells.all()]
    if len(empty) == len(missing) or (empty and not options.pins):
        raise DataError(f"There are no values in {listing(empty)}. Name the columns to forecast with --target.")
    lengths = panel.observed_lengths()
    if panel.ids is not None and (lengths <= 0).any():
        reading.note(f"Left out the ids that have no target value: {listing(panel.ids[lengths <= 0])}.")
        panel, lengths = panel.select(np.flatnonzero(lengths > 0)), lengths[lengths > 0]
        panel = replace(panel, values=np.ascontiguousarray(panel.values))
    ahead = int((panel.lengths - lengths).max())
    if ahead and options.known:
        check_size(len(lengths) * ahead, len(panel.schema.known))
        reading.note(f"The rows after the last target value give the known inputs for {plural(ahead, 'step')} ahead.")
        panel = split_future(panel, lengths)
    elif ahead:
        reading.note(f"The data ends in {plural(ahead, 'row')} with no target value. The forecast comes after.")
    if count := int(np.isnan(panel.targets).sum()):
        reading.note(f"Missing target values: {count:,} of {panel.targets.size:,}.")
    return panel


def _note_outline(time: tuple[str, ...], roles: Roles, step: Step, reading: Reading) -> None:
    zone = f" in the zone {step.zone}" if step.zone else ""
    size = (step.dated and exact_span(step, 1)) or in_words(step)
    when = f"Time: {listing(time)}{zone}, with a step of {size} (--time, --freq)."
    parts = {"Targets": roles.target, "Past-only inputs": roles.past, "Inputs known in advance": roles.known}
    reading.notes[:0] = [
        when if time else "There is no time column, so the rows are taken in their order (--time).",
        *(f"{role}: {listing(names)}." for role, names in parts.items() if names),
    ]
