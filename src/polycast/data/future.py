"""The values of known inputs at the times to be forecast."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from polycast.core.errors import DataError, SettingError, listing
from polycast.core.panel import Panel, spans
from polycast.data.clock import true_times
from polycast.data.holidays import count_holidays
from polycast.data.ids import ids_in
from polycast.data.markers import blank_markers
from polycast.data.options import ReadOptions
from polycast.data.roles import encode, find_roles
from polycast.data.rows import Rows, in_order, joined, shown
from polycast.data.sources import load, naming
from polycast.data.table import Reading
from polycast.data.timeaxis import find_axis


def split_future(panel: Panel, lengths: np.ndarray) -> Panel:
    """The panel's first `lengths` rows of each id, with the known inputs of the rest as its future."""
    ahead = panel.lengths - lengths
    rows = spans(panel.starts + lengths, panel.ends)
    future = np.full((len(ahead), len(panel.schema.known), ahead.max()), np.nan)
    steps = spans(np.zeros_like(ahead), ahead)
    future[panel.owners(rows), :, steps] = panel.values[-len(panel.schema.known) :, rows].T
    head = panel.head(lengths)
    return replace(head, values=np.ascontiguousarray(head.values), future=future)


def known_future(panel: Panel, options: ReadOptions, horizon: int, future: Any = None) -> np.ndarray:
    """The known inputs for the `horizon` steps after each id's last row: (ids, known, horizon).

    They come from the panel's own later rows, from the table `future`, which wins, and from the holidays.
    """
    schema = panel.schema
    values = np.full((len(panel.starts), len(schema.known), horizon), np.nan)
    if future is not None and not options.known:
        raise SettingError("--future gives values for the --known columns, and there are none.")
    if not schema.known:
        return values
    times = schema.step.after(panel.times[panel.ends - 1], horizon)
    if panel.future is not None:
        values[:, :, : panel.future.shape[2]] = panel.future[:, :, :horizon]
    if future is not None:
        with naming(future):
            given = _from_table(future, panel, times, options)
        np.copyto(values[:, : given.shape[1]], given, where=~np.isnan(given))
    if options.holidays:
        values[:, -1] = count_holidays(options.holidays, schema.step, times)
    _check_complete(values, times, panel)
    return values


def _from_table(source: Any, panel: Panel, times: np.ndarray, options: ReadOptions) -> np.ndarray:
    """The known columns of a table at these times, with NaN where it has none: (ids, columns, horizon)."""
    # What was said about the main file's form need not hold for this one.
    reading = Reading(structs.replace(options, header=None, separator=None, encoding=None, sheet=None))
    step = panel.schema.step
    axis = find_axis(load(source, reading), reading)
    table = axis.table
    if axis.stamps.dated != step.dated:
        raise DataError("Its times are not of the same kind as the data's: one has dates and the other step numbers.")
    has_ids = panel.ids is not None and any(map(table.find, options.id))  # otherwise every id shares its rows
    ids = ids_in(table, options.id if has_ids else ())
    roles = find_roles(table, (), reading)
    values = encode(table, roles.known, roles, reading)
    blank_markers(values, roles.expand(roles.known), reading)
    rows = in_order(Rows(values, true_times(axis, ids.owners, reading)[0], ids.owners, table.lines), reading)
    if axis.columns:
        rows, numbers = joined(rows, step.number(rows.times), 0, step, reading)
        wanted = step.number(times)
    else:  # with no times, an id's rows are its next steps in turn
        numbers = spans(np.zeros(len(rows.offsets) - 1, int), np.diff(rows.offsets))
        wanted = np.broadcast_to(np.arange(times.shape[1]), times.shape)
    owners = np.zeros(len(times), int)
    if ids.names is not None and panel.ids is not None:
        owners = pd.Index(ids.names.astype(str)).get_indexer(panel.ids.astype(str))
    keys = pd.MultiIndex.from_arrays([np.repeat(owners, times.shape[1]), wanted.ravel()])
    places = pd.MultiIndex.from_arrays([rows.owners, numbers]).get_indexer(keys).reshape(times.shape)
    return np.where(places >= 0, rows.values[:, places], np.nan).transpose(1, 0, 2)


def _check_complete(values: np.ndarray, times: np.ndarray, panel: Panel) -> None:
    absent = np.isnan(values)
    if not absent.any():
        return
    lacking = np.flatnonzero(absent.any(axis=(1, 2)))
    own = absent[lacking[0]]
    columns = dict.fromkeys(name.partition("=")[0] for name in np.array(panel.schema.known)[own.any(axis=1)])
    edges = np.flatnonzero(np.diff(own.any(axis=0), prepend=False, append=False)).reshape(-1, 2)
    edges[:, 1] -= 1
    runs = (
        " to ".join(dict.fromkeys(shown(panel.schema.step, time) for time in run)) for run in times[lacking[0], edges]
    )
    whose = "" if panel.ids is None else f" of id {panel.ids[lacking[0]]}"
    others = f" Values are absent for {len(lacking) - 1:,} more ids too." * (len(lacking) > 1)
    raise DataError(
        f"The forecast needs the future values of {listing(columns)}{whose}, and they are absent for "
        f"{listing(runs, 4)}.{others} Add rows for those times with the target left empty, "
        "or pass --future FILE."
    )
