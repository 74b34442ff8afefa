"""Related series on a regular grid."""

import hashlib
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from polycast.core.step import Step


class Schema(msgspec.Struct, frozen=True):
    """What a panel's columns and rows mean."""

    targets: tuple[str, ...]
    past: tuple[str, ...] = ()  # inputs that are observed only up to a cutoff
    known: tuple[str, ...] = ()  # inputs that are known in advance
    step: Step = msgspec.field(default_factory=Step)
    season: int = 1

    @property
    def columns(self) -> tuple[str, ...]:
        return self.targets + self.past + self.known


@dataclass(frozen=True, eq=False)
class Panel:
    """One or many ids of any length. Id i has rows offsets[i] to offsets[i + 1]; NaN means missing."""

    schema: Schema
    values: np.ndarray  # (columns, rows) float64, in the order of schema.columns
    times: np.ndarray  # (rows,)
    offsets: np.ndarray  # (ids + 1,)
    ids: np.ndarray | None = None  # (ids,) whole numbers or texts; None for a wide table
    future: np.ndarray | None = None  # (ids, known, steps): known inputs after each id's last row

    @property
    def starts(self) -> np.ndarray:
        return self.offsets[:-1]

    @property
    def ends(self) -> np.ndarray:
        return self.offsets[1:]

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    @property
    def targets(self) -> np.ndarray:
        return self.values[: len(self.schema.targets)]

    def observed_lengths(self) -> np.ndarray:
        """Each id's rows up to its last target value, or 0 if it has none."""
        ends = np.where(np.isnan(self.targets).all(axis=0), 0, np.arange(1, len(self.times) + 1))
        return (np.maximum.reduceat(ends, self.starts) - self.starts).clip(0)

    def owners(self, rows: np.ndarray) -> np.ndarray:
        """The number of the id that each row belongs to."""
        return np.searchsorted(self.offsets, rows, side="right") - 1

    def find(self, ids: np.ndarray | None) -> np.ndarray:
        """The number here of each of these ids, or -1. A wide table's one id is always found."""
        if ids is None or self.ids is None:
            return np.zeros(1, np.int64)
        numbers = {str(label): number for number, label in enumerate(self.ids.tolist())}
        return np.array([numbers.get(str(label), -1) for label in ids.tolist()])

    def head(self, lengths: np.ndarray | int) -> "Panel":
        """The first rows of each id."""
        return replace(self._cut(self.starts, np.minimum(self.starts + lengths, self.ends)), future=None)

    def tail(self, length: int) -> "Panel":
        """The last rows of each id."""
        return self._cut(np.maximum(self.ends - length, self.starts), self.ends)

    def select(self, numbers: np.ndarray) -> "Panel":
        """Only these ids, by number."""
        return replace(
            self._cut(self.starts[numbers], self.ends[numbers]),
            ids=None if self.ids is None else self.ids[numbers],
            future=None if self.future is None else self.future[numbers],
        )

    def joined(self, other: "Panel") -> "Panel":
        """With the ids of `other` after these. Only these keep their future."""
        assert self.ids is not None and other.ids is not None
        ids, future = np.concatenate([self.ids, other.ids]), self.future
        if future is not None:
            future = np.pad(future, [(0, len(other.ids)), (0, 0), (0, 0)], constant_values=np.nan)
        return Panel(
            self.schema,
            np.hstack([self.values, other.values]),
            np.concatenate([self.times, other.times]),
            np.concatenate([self.offsets, self.offsets[-1] + other.ends]),
            ids if self.ids.dtype == other.ids.dtype else ids.astype(str).astype(object),
            future,
        )

    def continued(self, known: np.ndarray) -> "Panel":
        """With rows added to each id that hold nothing but `known`, which is (ids, known, steps)."""
        steps = known.shape[-1]
        offsets = self.offsets + steps * np.arange(len(self.offsets))
        old, new = spans(offsets[:-1], offsets[1:] - steps), spans(offsets[1:] - steps, offsets[1:])
        values, times = np.full((len(self.values), offsets[-1]), np.nan), np.empty(offsets[-1], self.times.dtype)
        values[:, old], times[old] = self.values, self.times
        values[len(values) - known.shape[1] :, new] = known.swapaxes(0, 1).reshape(-1, len(new))
        times[new] = self.schema.step.after(self.times[self.ends - 1], steps).ravel()
        return Panel(self.schema, values, times, offsets, self.ids)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(msgspec.json.encode([self.schema, None if self.ids is None else self.ids.tolist()]))
        for array in (*self.values, self.times.view(np.int64), self.offsets):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]

    def _cut(self, starts: np.ndarray, ends: np.ndarray) -> "Panel":
        rows = slice(starts[0], ends[0]) if len(starts) == 1 else spans(starts, ends)
        offsets = np.concatenate([[0], np.cumsum(ends - starts)])
        return replace(self, values=self.values[:, rows], times=self.times[rows], offsets=offsets)


def spans(starts: np.ndarray, ends: np.ndarray, stride: int = 1) -> np.ndarray:
    """The ranges from each start up to its end, joined."""
    counts = np.maximum(-((starts - ends) // stride), 0)
    before = np.cumsum(counts) - counts
    return np.repeat(starts - before * stride, counts) + np.arange(counts.sum()) * stride
