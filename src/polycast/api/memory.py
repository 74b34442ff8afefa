"""What a fitted model keeps of the data that it learned from."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from polycast.core.errors import listing
from polycast.core.gaps import recent
from polycast.core.model import State
from polycast.core.panel import Panel, Schema
from polycast.core.scaling import Scaling
from polycast.data.options import ReadOptions
from polycast.data.read import Dataset
from polycast.evaluate.evidence import series_names

FAR = 1.0  # in ranges of what was seen


@dataclass(frozen=True, eq=False)
class Memory:
    name: str
    reading: ReadOptions  # every decision, so that a newer table is read the same way
    latest: Panel  # each id's last look-back of rows
    scaling: Scaling
    extremes: np.ndarray  # (2, targets, ids): the lowest and highest values seen

    @classmethod
    def of(cls, dataset: Dataset, scaling: Scaling, lookback: int) -> "Memory":
        return cls(dataset.name, dataset.options, recent(dataset.panel, lookback), scaling, _extremes(dataset.panel))

    def numbers(self, panel: Panel) -> np.ndarray:
        """Where each of a panel's ids is among those remembered, or -1."""
        return self.latest.find(panel.ids)

    def has_seen(self, panel: Panel) -> np.ndarray:
        """For each row, whether it is no later than its id's last remembered value."""
        numbers = self.numbers(panel).repeat(panel.lengths)
        return (numbers >= 0) & (panel.times <= _last_observed(self.latest)[numbers])

    def updated(self, newer: "Memory") -> "Memory":
        """`newer`, with the extremes seen before, and with the ids that its table lacks or ends earlier."""
        numbers = self.numbers(newer.latest)
        current = (numbers < 0) | (_last_observed(newer.latest) >= _last_observed(self.latest)[numbers])
        low, high = np.where(numbers >= 0, self.extremes[..., numbers], np.nan)
        extremes = np.stack([np.fmin(low, newer.extremes[0]), np.fmax(high, newer.extremes[1])])
        kept = np.setdiff1d(np.arange(len(self.latest.starts)), numbers[current])
        if not len(kept):
            return replace(newer, extremes=extremes)
        pairs = zip(vars(newer.scaling).values(), vars(self.scaling).values(), strict=True)
        return replace(
            newer,
            latest=newer.latest.select(np.flatnonzero(current)).joined(self.latest.select(kept)),
            scaling=Scaling(*(np.hstack([new[:, current], old[:, kept]]) for new, old in pairs)),
            extremes=np.concatenate([extremes[..., current], self.extremes[..., kept]], axis=-1),
        )

    def surprises(self, latest: Panel) -> list[str]:
        """A note that names the series whose latest values lie far outside those seen."""
        numbers = self.numbers(latest)
        (low, high), (new_low, new_high) = self.extremes[..., numbers], _extremes(latest)
        margin = FAR * (high - low)
        targets, ids = np.nonzero((numbers >= 0) & ((new_low < low - margin) | (new_high > high + margin)))
        if not len(ids):
            return []
        names = listing(series_names(latest, ids, targets), 5)
        return [f"The latest values of {names} are far outside what the model saw. Check their units, or fit again."]

    def state(self) -> State:
        panel = self.latest
        return {
            "name": self.name,
            "reading": msgspec.to_builtins(self.reading),
            "schema": msgspec.to_builtins(panel.schema),
            "ids": None if panel.ids is None else panel.ids.tolist(),
            "rows": {"values": panel.values, "offsets": panel.offsets, "future": panel.future},
            "times": panel.times.view(np.int64),
            "scaling": vars(self.scaling),
            "extremes": self.extremes,
        }

    @classmethod
    def restore(cls, state: State) -> "Memory":
        schema, ids = msgspec.convert(state["schema"], Schema), state["ids"]
        if ids is not None:
            ids = np.array(ids, dtype=object if isinstance(ids[0], str) else None)
        times = state["times"].view("M8[us]") if schema.step.dated else state["times"]
        latest = Panel(schema, times=times, ids=ids, **state["rows"])
        reading = msgspec.convert(state["reading"], ReadOptions)
        return cls(state["name"], reading, latest, Scaling(**state["scaling"]), state["extremes"])


def _last_observed(panel: Panel) -> np.ndarray:
    """The time of each id's last target value, or else of its first row."""
    return panel.times[panel.starts + (panel.observed_lengths() - 1).clip(0)]


def _extremes(panel: Panel) -> np.ndarray:
    return np.stack([extreme.reduceat(panel.targets, panel.starts, axis=1) for extreme in (np.fmin, np.fmax)])
