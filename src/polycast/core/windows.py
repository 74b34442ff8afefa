"""Cutting a panel into windows. A cutoff is the row of the first step to forecast."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from polycast.core.calendar import calendar_features
from polycast.core.gaps import fill_forward
from polycast.core.panel import Panel, spans
from polycast.core.scaling import Scaling
from polycast.core.task import Batch


class Windows:
    """A standardised panel. Inputs and truth come from separate calls."""

    def __init__(self, panel: Panel, scaling: Scaling) -> None:
        self.panel, self.scaling, self.schema = panel, scaling, panel.schema
        self.inputs = np.empty(panel.values.shape)  # (columns, rows), without gaps
        scaling.apply(panel, out=self.inputs)
        self.actuals = self.inputs[: len(self.schema.targets)].astype(np.float32)  # with gaps
        self._first_seen = fill_forward(self.inputs, panel)

    @cached_property
    def calendar(self) -> np.ndarray:
        return calendar_features(self.panel.times, self.schema.step)

    @cached_property
    def clock(self) -> np.ndarray:
        return self.schema.step.count(self.panel.times)

    @cached_property
    def _first_negative(self) -> np.ndarray:
        """(targets, ids): the row from which a series counts as signed."""
        rows = np.flatnonzero(self.panel.targets < 0)
        size = self.panel.targets.shape[1]
        first = np.full((len(self.actuals), len(self.panel.starts)), size)
        np.minimum.at(first, (rows // size, self.panel.owners(rows % size)), rows % size)
        return np.where(self.scaling.signed[: len(first)], -1, first)

    def batch(self, cutoffs: np.ndarray, lookback: int, horizon: int, calendar: bool = True) -> Batch:
        ids = self.panel.owners(cutoffs)
        targets, observed = len(self.actuals), len(self.actuals) + len(self.schema.past)

        def cut(array: np.ndarray, ahead: int) -> np.ndarray:
            return self._cut(array, cutoffs - lookback, lookback + ahead, ids)

        history = cut(self.inputs[:observed], 0)
        history[cutoffs[:, None] <= self._first_seen[:observed, ids].T] = 0  # nothing seen yet: the mean
        center, scale = (part[:targets, ids].T[..., None] for part in (self.scaling.center, self.scaling.scale))
        unsigned = cutoffs[:, None] <= self._first_negative[:, ids].T
        return Batch(
            history=history[:, :targets],
            past=history[:, targets:],
            known=cut(self.inputs[observed:], horizon),
            calendar=cut(self.calendar if calendar else self.actuals[:0], horizon),
            clock=cut(self.clock[None], horizon)[:, 0],
            length=cutoffs - self.panel.starts[ids],
            center=center,
            scale=scale,
            floor=np.where(unsigned[..., None], -center / scale, -np.inf),
        )

    def truth(self, cutoffs: np.ndarray, horizon: int, own_units: bool = False) -> np.ndarray:
        """(B, N, H), with NaN where the actual is missing or the id has ended."""
        ids = self.panel.owners(cutoffs)
        truth = self._cut(self.panel.targets if own_units else self.actuals, cutoffs, horizon, ids)
        left = self.panel.ends[ids] - cutoffs
        if (left < horizon).any():
            np.copyto(truth, np.nan, where=np.arange(horizon) >= left[:, None, None])
        return truth

    def _cut(self, array: np.ndarray, firsts: np.ndarray, size: int, ids: np.ndarray) -> np.ndarray:
        """(B, columns, size). Past either end of its id, a window repeats the row at that end."""
        starts, ends = self.panel.starts[ids], self.panel.ends[ids]
        if ((firsts >= starts) & (firsts + size <= ends)).all():
            return sliding_window_view(array, size, axis=1).swapaxes(0, 1)[firsts]
        rows = (firsts[:, None] + np.arange(size)).clip(starts[:, None], ends[:, None] - 1)
        return np.ascontiguousarray(array.take(rows, axis=1).swapaxes(0, 1))


@dataclass(frozen=True, eq=False)
class Training:
    """All that a model may learn from. Each id's rows from `holdout` on are for validation."""

    windows: Windows
    holdout: np.ndarray  # (ids,) row numbers

    @property
    def train_rows(self) -> np.ndarray:
        return self.holdout - self.windows.panel.starts

    def whole(self) -> "Training":
        """The same rows with none held out."""
        return Training(self.windows, self.windows.panel.ends)

    def train_cutoffs(self, lookback: int, horizon: int) -> np.ndarray:
        """Windows that lie in the training rows and are mostly observed."""
        starts = self.windows.panel.starts
        # Among many ids, short ones teach the model to forecast from a part of its look-back.
        needed = lookback if len(starts) == 1 else ((self.train_rows - horizon) // 2).clip(3).clip(max=lookback)
        cutoffs = spans(starts + needed, self.holdout - horizon + 1)
        unseen = np.isnan(self.windows.actuals).all(axis=0)
        if not unseen.any():
            return cutoffs
        gaps = np.concatenate([[0], np.cumsum(unseen)])
        cutoffs = cutoffs[gaps[cutoffs + horizon] - gaps[cutoffs] < horizon]
        whole_enough = gaps[cutoffs] - gaps[(cutoffs - lookback).clip(0)] <= lookback // 2
        return cutoffs[whole_enough] if whole_enough.any() else cutoffs

    def validation_cutoffs(self, horizon: int, partial: bool = False) -> np.ndarray:
        """Every whole window, or the one that there is room for. With `partial`, all that start here."""
        ends = self.windows.panel.ends
        stops = ends if partial else np.minimum(np.maximum(ends - horizon, self.holdout) + 1, ends)
        return spans(self.holdout, stops)


def thin(cutoffs: np.ndarray, most: int) -> np.ndarray:
    """At most `most` cutoffs, one from each of that many even stretches, so that no phase is favoured."""
    if len(cutoffs) <= most:
        return cutoffs
    edges = np.linspace(0, len(cutoffs), max(most, 1) + 1).astype(np.int64)
    return cutoffs[np.random.default_rng(0).integers(edges[:-1], edges[1:])]
