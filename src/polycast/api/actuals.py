"""Reading an earlier forecast, and finding what happened for each of its rows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from polycast.core.errors import DataError, listing
from polycast.core.panel import Panel
from polycast.core.step import Step
from polycast.data.options import ReadOptions
from polycast.data.read import Dataset, read, read_frame
from polycast.data.rows import shown
from polycast.data.sources import load, naming
from polycast.data.steps import in_words, infer_step
from polycast.data.table import Reading, labels


@dataclass(frozen=True, eq=False)
class Issued:
    """A forecast table, sorted by series and time."""

    series: pd.DataFrame  # a row for each series: its `id`, if there are ids, and its `series`
    owners: np.ndarray  # (rows,) row numbers in `series`
    times: np.ndarray  # (rows,) as Step holds them
    zone: str | None
    levels: tuple[float, ...]
    values: np.ndarray  # (1 + bounds, rows)

    @classmethod
    def read(cls, source: Any) -> "Issued":
        frame = read_frame(source)
        with naming(source):
            levels = _levels(frame)
            columns = ["forecast", *(f"{side}_{level}" for level in levels for side in ("lo", "hi"))]
            _check_columns(frame, columns)
            keys = frame[["id", "series"] if "id" in frame else ["series"]]
            owners, zone = keys.groupby(list(keys), sort=False).ngroup().to_numpy(), None
            if frame["time"].dtype.kind == "M":
                zone, times = frame["time"].dt.tz, frame["time"].to_numpy("M8[us]")
            else:
                times = frame["time"].to_numpy(np.int64)
        order = np.lexsort((times, owners))
        return cls(
            keys.drop_duplicates(ignore_index=True),
            owners[order],
            times[order],
            zone and str(zone),
            tuple(map(float, levels)),
            frame[columns].to_numpy(float)[order].T,
        )

    @property
    def step(self) -> Step | None:
        """None for a forecast of one step."""
        return infer_step(self.times, self.owners, self.zone)

    def names(self, chosen: np.ndarray) -> str:
        """These series, for a message."""
        return listing(("/".join(map(str, key[::-1])) for key in self.series[chosen].to_numpy()), 5)


def read_actuals(source: Any, options: ReadOptions, issued: Issued) -> Dataset:
    """The forecast says what the reader could not tell from a few rows: the targets, the step and the ids."""
    if not (isinstance(source, str) and source == "-"):  # which can be read only once
        for attempt in _readings(source, options, issued):
            with suppress(DataError):
                return read(source, attempt)
    return read(source, options)


def find_series(issued: Issued, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """The id's and the target's number in the panel for each series. The id is -1 for an absent one."""
    ids, targets = pd.Index([] if panel.ids is None else panel.ids.astype(str)), pd.Index(panel.schema.targets)
    wanted, zeros = issued.series.astype(str), np.zeros(len(issued.series), int)
    one_name = wanted["series"].nunique() == 1
    by_name = zeros if one_name and len(targets) == 1 and "id" in wanted else targets.get_indexer(wanted["series"])
    if "id" in wanted and panel.ids is not None:
        rows, columns = ids.get_indexer(wanted["id"]), by_name
    elif "id" in wanted and wanted["id"].nunique() == 1:
        rows, columns = zeros, by_name
    elif "id" in wanted:  # a column for each id
        rows, columns = zeros - (not one_name), targets.get_indexer(wanted["id"])
    elif len(ids) > 1:  # an id for each series
        rows, columns = ids.get_indexer(wanted["series"]), zeros - (len(targets) > 1)
    else:
        rows, columns = zeros, by_name
    return np.where(columns >= 0, rows, -1), columns


def find_rows(issued: Issued, panel: Panel, ids: np.ndarray, notes: list[str]) -> np.ndarray:
    """The panel's row for each row of the forecast, or -1. `ids` is by series."""
    step, times = panel.schema.step, issued.times
    if step.dated != (times.dtype.kind == "M"):
        raise DataError("One of the forecast and the actuals has dates, and the other step numbers. Pass --time.")
    if bool(step.zone) != bool(issued.zone):
        times = step.from_wall(Step("h", issued.zone).wall(times))
        notes.append("Only one of the two tables has a time zone, so they are matched by the local clock.")
    _check_step(issued, step.number(times), step)

    def matched(found: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        rows = pd.Series(np.arange(len(found)), [panel.owners(np.arange(len(found))), found])
        rows = rows[~rows.index.duplicated()]
        return rows.reindex(pd.MultiIndex.from_arrays([ids[issued.owners], wanted]), fill_value=-1).to_numpy()

    rows = matched(panel.times, times)
    if (rows < 0).all() and step.rule.unit == "month":  # one names a month by its first day, one by its last
        rows = matched(step.number(panel.times), step.number(times))
    if (rows < 0).all():
        raise DataError(
            f"The actuals have none of the forecast's times: it runs from {_span(step, times)}, "
            f"and they run from {_span(step, panel.times)}."
        )
    return rows


def _levels(frame: pd.DataFrame) -> list[str]:
    lows = (re.fullmatch(r"lo_([1-9][0-9]?(?:\.[0-9]+)?)", name) for name in frame)
    return sorted((low[1] for low in lows if low and f"hi_{low[1]}" in frame), key=float)


def _check_columns(frame: pd.DataFrame, values: list[str]) -> None:
    if absent := [name for name in ("time", "series", "forecast") if name not in frame]:
        raise DataError(f"It is not a forecast, as it has no column {listing(absent)}. The forecast comes first.")
    for name in ("time", *values):
        kinds, noun = ("Mi", "time") if name == "time" else ("fi", "number")
        column = frame[name]
        if column.dtype.kind not in kinds or column.hasnans or (column.dtype.kind == "f" and np.isinf(column).any()):
            raise DataError(f"Column '{name}' must hold a {noun} in every row.")
    twice = frame.duplicated([name for name in ("id", "series", "time") if name in frame])
    if twice.any():
        row = frame[twice].iloc[0]
        raise DataError(f"It forecasts {row['series']} twice for {row['time']}. Score one forecast at a time.")


def _readings(source: Any, options: ReadOptions, issued: Issued) -> Iterator[ReadOptions]:
    names, step = tuple(issued.series["series"].unique()), issued.step
    for freq in dict.fromkeys([options.freq, options.freq or (step.freq if step else "D")]):
        for target in dict.fromkeys([options.target or names, options.target]):
            yield structs.replace(options, target=target, freq=freq)
    if "id" in issued.series and not options.id and (column := _id_column(source, options, issued)):
        yield from _readings(source, structs.replace(options, id=(column,)), issued)


def _id_column(source: Any, options: ReadOptions, issued: Issued) -> str | None:
    """The one column that mostly holds the forecast's ids."""
    with naming(source):
        columns = load(source, Reading(options)).columns
    ids = set(issued.series["id"].astype(str))
    texts = {name: set(labels(cells)[1].to_pylist()) for name, cells in columns.items()}
    found = [name for name, distinct in texts.items() if 2 * len(distinct & ids) > len(distinct)]
    return found[0] if len(found) == 1 else None


def _check_step(issued: Issued, numbers: np.ndarray, step: Step) -> None:
    """`numbers` are the forecast's times in the actuals' steps. Closed days may break a few of the runs."""
    own, strides = issued.step, np.diff(numbers)[np.diff(issued.owners) == 0]
    if own and own.rule[:2] != step.rule[:2] and (strides == 1).mean() <= 0.5:
        remedy = f" Pass --freq {own.freq} with --aggregate sum or mean." * (step.seconds < own.seconds)
        raise DataError(
            f"The step has changed: the forecast's is {in_words(own)}, "
            f"and that of the actuals is {in_words(step)}.{remedy}"
        )


def _span(step: Step, times: np.ndarray) -> str:
    return f"{shown(step, times.min())} to {shown(step, times.max())}"
