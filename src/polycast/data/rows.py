"""Rows of numbers with their ids and times: sorting them, and joining those that share a step."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from polycast.core.errors import DataError, plural
from polycast.core.step import Step
from polycast.data.ids import few_repeats
from polycast.data.steps import in_words
from polycast.data.table import Reading


@dataclass(frozen=True)
class Rows:
    values: np.ndarray  # (columns, rows)
    times: np.ndarray
    owners: np.ndarray  # the number of each row's id
    lines: np.ndarray | range  # for messages

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.values.take(rows, axis=1), self.times[rows], self.owners[rows], np.asarray(self.lines)[rows])

    @property
    def same_id(self) -> np.ndarray:
        """Whether each row but the first has the id of the one before."""
        return self.owners[1:] == self.owners[:-1]

    @property
    def offsets(self) -> np.ndarray:
        return np.concatenate([[0], np.flatnonzero(~self.same_id) + 1, [len(self.times)]])


def shown(step: Step, time: np.ndarray) -> str:
    """One time, as a message gives it."""
    wall = step.wall(np.array([time]))[0]
    return str(wall).replace("T", " ").removesuffix(".000000").removesuffix(" 00:00:00") if step.dated else str(wall)


def in_order(rows: Rows, reading: Reading) -> Rows:
    backwards = rows.times[1:] < rows.times[:-1]
    if not (backwards & rows.same_id).any() and (rows.owners[1:] >= rows.owners[:-1]).all():
        return rows
    order = np.lexsort((rows.times.view(np.int64), rows.owners))
    rows = rows.take(order)
    if ((order[1:] < order[:-1]) & rows.same_id).any():
        reading.note("Sorted the rows by time.")
    return rows


def joined(rows: Rows, numbers: np.ndarray, targets: int, step: Step, reading: Reading) -> tuple[Rows, np.ndarray]:
    """One row for each id and step. The first `targets` columns follow --aggregate; inputs are averaged."""
    how = reading.options.aggregate
    again = np.concatenate([[False], rows.same_id & (numbers[1:] == numbers[:-1])])
    if not again.any() and how != "count":
        return rows, numbers
    if how:
        reading.note(f"Joined {len(again):,} rows into steps of {in_words(step)} by their {how}.")
    else:
        _check_repeats(rows, np.flatnonzero(again), step, reading)
    groups = np.cumsum(~again)
    wanted, inputs = (pd.DataFrame(part.T).groupby(groups) for part in np.split(rows.values, [targets]))
    joint = wanted.agg(how or "mean").where(wanted.count() > 0)
    values = np.ascontiguousarray(np.concatenate([joint.to_numpy(float).T, inputs.mean().to_numpy(float).T]))
    return Rows(values, rows.times[~again], rows.owners[~again], np.asarray(rows.lines)[~again]), numbers[~again]


def _check_repeats(rows: Rows, repeats: np.ndarray, step: Step, reading: Reading) -> None:
    later, earlier = rows.values[:, repeats], rows.values[:, repeats - 1]
    differing = repeats[((later != earlier) & ~(np.isnan(later) & np.isnan(earlier))).any(axis=0)]
    if not len(differing):
        reading.note(f"Left out {plural(len(repeats), 'exact repeat')} of a row.")
        return
    row = differing[0]
    example = f"rows {rows.lines[row - 1]} and {rows.lines[row]} are both at {shown(step, rows.times[row])}"
    if len(differing) > few_repeats(len(rows.times)):
        raise DataError(
            f"{len(differing):,} times repeat with other values: {example}. Pass --id with the column that "
            "tells the series apart, --time with the hour's column too, or --aggregate with sum or mean."
        )
    reading.note(f"Averaged the rows of {plural(len(repeats), 'repeated time')}: {example} (--aggregate).")
