"""Where each id's training, validation and test rows lie."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polycast.core.errors import DataError, listing
from polycast.core.model import Model
from polycast.core.panel import Panel, spans
from polycast.core.scaling import Scaling
from polycast.core.windows import Training, Windows

VALIDATION_SHARE = 0.125  # of the rows before the test
FEWEST_TO_SPLIT = 8  # among many ids, a shorter one has too few rows to tell its scale from a part


@dataclass(frozen=True, eq=False)
class Split:
    """Row counts from each id's start: training to `train`, validation to `seen`, test to `end`."""

    train: np.ndarray
    seen: np.ndarray
    end: np.ndarray

    @classmethod
    def of(cls, seen: np.ndarray, end: np.ndarray, horizon: int, train_share: float | None = None) -> "Split":
        """An id with next to nothing before its test rows is not tested."""
        seen = np.where(seen >= 2, seen, end)
        train = seen - held_out(seen, horizon) if train_share is None else (seen * train_share).astype(np.int64)
        return cls(train.clip(1), seen, end)

    def training(self, panel: Panel) -> Training:
        """The rows before the test, cut off from the rest so that no model can reach a test row."""
        seen = panel.head(self.seen)
        if np.isnan(seen.targets).all():
            raise DataError(f"There are no values of {listing(seen.schema.targets)} in the rows to learn from.")
        return Training(Windows(seen, Scaling.fit(seen, self.train)), seen.starts + self.train)

    def test_cutoffs(self, panel: Panel, horizon: int, stride: int = 1) -> np.ndarray:
        """Every `stride`-th start of a whole window, and always the last."""
        first, last = panel.starts + self.seen, panel.starts + self.end - horizon
        return np.sort(np.concatenate([spans(first, last, stride), last[last >= first]]))


def held_out(rows: np.ndarray, horizon: int) -> np.ndarray:
    """How many of these rows to keep back: a horizon or an eighth, but no more than a third."""
    wanted = np.maximum(horizon, (rows * VALIDATION_SHARE).astype(np.int64))
    return np.where(rows < np.minimum(FEWEST_TO_SPLIT, np.max(rows)), 0, np.minimum(wanted, rows // 3))


def suits(split: Split, model: Model, tested: bool) -> bool:
    """Whether some id leaves the model enough to train on, errors to size its bounds by, and a test."""
    horizon = model.task.horizon
    enough = (split.train >= model.rows_needed()) & (split.seen >= horizon + horizon // 2 + 2)
    return bool((enough & (split.end - split.seen >= horizon * tested)).any())


def require_rows(divide: Callable[[np.ndarray], Split], lengths: np.ndarray, model: Model, tested: bool) -> None:
    """Before any training, say how many rows there are and how many it would take."""
    if suits(divide(lengths), model, tested):
        return
    task, rows = model.task, int(lengths.max())
    sizes = range(rows, 100 * (model.rows_needed() + task.horizon) + rows)
    found = bisect_left(sizes, True, key=lambda size: suits(divide(np.array([size])), model, tested))
    needs = f"{sizes[found]:,}" if found < len(sizes) else "more than its protocol uses"
    lookback = f" and look-back {task.lookback}" if task.lookback else ""
    raise DataError(
        f"{'The data has' if len(lengths) == 1 else 'The longest id has'} {rows:,} rows, and "
        f"{'a backtest' if tested else 'a forecast'} with {model.name} at horizon {task.horizon}{lookback} "
        f"needs {needs}. Shorten the horizon{' or the look-back' if lookback else ''}, or give more rows."
    )
