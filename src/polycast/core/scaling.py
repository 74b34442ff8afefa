"""Each column of each id on its own scale."""

from dataclasses import dataclass, replace

import numpy as np

from polycast.core.panel import Panel


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each array is (columns, ids)."""

    center: np.ndarray
    scale: np.ndarray
    signed: np.ndarray  # has been negative

    @classmethod
    def fit(cls, panel: Panel, *first_rows: np.ndarray) -> "Scaling":
        """The mean and population deviation of each id's first rows.

        A series that has not moved in one of `first_rows` is measured on the next, and last on all its rows.
        """
        stretches = [*map(panel.head, first_rows), panel]
        center, scale = np.empty((2, len(panel.values), len(panel.starts)))
        for column in range(len(panel.values)):
            if column >= len(panel.schema.targets) and _is_flag([part.values[column] for part in stretches]):
                center[column], scale[column] = 0.0, 1.0  # so that a flag means the same in every id
                continue
            still = np.ones(len(panel.starts), bool)
            for part in stretches:
                if still.any():
                    center[column, still], scale[column, still] = _moments(part.values[column], part)[:, still]
                    still = scale[column] <= 1e-13 * np.abs(center[column])
            scale[column, still] = np.where(center[column] == 0, 1.0, np.abs(center[column]) / 10)[still]
        return cls(center, scale, _signed(panel))

    def apply(self, panel: Panel, out: np.ndarray) -> None:
        def by_row(statistic: np.ndarray) -> np.ndarray:
            return statistic if len(panel.starts) == 1 else np.repeat(statistic, panel.lengths, axis=1)

        np.subtract(panel.values, by_row(self.center), out=out)
        out /= by_row(self.scale)

    def extended(self, source: Panel, panel: Panel) -> "Scaling":
        """From the ids of `source` to those of `panel`. Known ids keep their scale; new ones get their own."""
        if panel.ids is None or panel.ids is source.ids:
            return replace(self, signed=self.signed | _signed(panel))
        found = source.find(panel.ids)
        own, seen = Scaling.fit(panel), found >= 0
        return Scaling(
            np.where(seen, self.center[:, found], own.center),
            np.where(seen, self.scale[:, found], own.scale),
            own.signed | (seen & self.signed[:, found]),
        )


def _signed(panel: Panel) -> np.ndarray:
    return np.logical_or.reduceat(panel.values < 0, panel.starts, axis=1)


def _is_flag(stretches: list[np.ndarray]) -> bool:
    values = next((values for values in stretches if np.nan_to_num(values).any()), stretches[0])
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _moments(values: np.ndarray, panel: Panel) -> np.ndarray:
    seen = ~np.isnan(values)
    count = np.maximum(np.add.reduceat(seen, panel.starts, dtype=np.int64), 1)
    mean = np.add.reduceat(np.where(seen, values, 0), panel.starts) / count
    apart = np.where(seen, values - np.repeat(mean, panel.lengths), 0)
    return np.stack([mean, np.sqrt(np.add.reduceat(apart * apart, panel.starts) / count)])
