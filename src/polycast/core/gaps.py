"""Filling gaps in a model's inputs, from the past only."""

from dataclasses import replace

import numpy as np

from polycast.core.panel import Panel


def fill_forward(values: np.ndarray, panel: Panel, unseen: float = 0.0) -> np.ndarray:
    """Fill gaps in place with the last value seen. Returns the row of each series' first value.

    Rows before that one take its value; `Windows.batch` hides them from any cutoff that precedes it.
    A series with no value at all takes `unseen`.
    """
    first_seen = np.tile(panel.starts, (len(values), 1))
    size = values.shape[1]
    for column in np.flatnonzero(np.isnan(values).any(axis=1)):
        rows, missing = np.arange(size), np.isnan(values[column])
        first_seen[column] = np.minimum.reduceat(np.where(missing, size, rows), panel.starts)
        source = np.maximum.accumulate(np.where(missing, 0, rows))
        source = np.maximum(source, np.repeat(first_seen[column], panel.lengths))
        values[column] = np.append(values[column], unseen)[source]
    return first_seen


def recent(panel: Panel, length: int) -> Panel:
    """Each id's last rows, with a gap that reaches into them filled from the rows before."""
    tail = panel.tail(length)
    if not np.isnan(tail.values[:, tail.starts]).any():
        return tail
    filled, values = panel.values.copy(), tail.values.copy()
    fill_forward(filled, panel, unseen=np.nan)
    values[:, tail.starts] = filled[:, panel.ends - tail.lengths]
    return replace(tail, values=values)
