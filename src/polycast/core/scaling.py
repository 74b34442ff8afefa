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
    def fit(cls, panel: Panel, train_rows: np.ndarray | None = None) -> "Scaling":
        """The mean and population deviation of each id's first `train_rows` rows."""
        train = panel if train_rows is None else panel.head(train_rows)
        first_input = len(panel.schema.targets)
        center, scale = np.empty((2, len(train.values), len(train.starts)))
        for column, values in enumerate(train.values):
            if column >= first_input and _is_flag(values):
                center[column], scale[column] = 0.0, 1.0  # so that a flag means the same in every id
            else:
                center[column], scale[column] = _moments(values, train)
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


def _is_flag(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _moments(values: np.ndarray, panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    seen = ~np.isnan(values)
    count = np.maximum(np.add.reduceat(seen, panel.starts, dtype=np.int64), 1)
    mean = np.add.reduceat(np.where(seen, values, 0), panel.starts) / count
    apart = np.where(seen, values - np.repeat(mean, panel.lengths), 0)
    deviation = np.sqrt(np.add.reduceat(apart * apart, panel.starts) / count)
    if_constant = np.where(mean == 0, 1.0, np.abs(mean) / 10)
    return mean, np.where(deviation > 1e-13 * np.abs(mean), deviation, if_constant)
