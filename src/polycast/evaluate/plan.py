"""Which rows a backtest uses, and at which of them it forecasts."""

from typing import Literal

import numpy as np

from polycast.core.errors import SettingError
from polycast.core.panel import Panel
from polycast.core.settings import Count, Settings
from polycast.evaluate import tfb
from polycast.evaluate.splits import Split


class Plan(Settings, frozen=True):
    strategy: Literal["rolling", "fixed"] = "rolling"
    split: Literal["test", "validation"] = "test"
    protocol: Literal["tfb"] | None = None
    stride: Count | None = None  # None: 1, or more if a slow model and no protocol call for it
    rows: Count | None = None  # of each id, from its start
    seen_share: float = 0.8  # of those rows: training and validation together
    train_share: float | None = None  # of the seen rows
    num_rollings: Count | None = None  # the most windows for each id

    def __post_init__(self) -> None:
        if not (0 < self.seen_share < 1 and 0 < (self.train_share or 1) <= 1):
            raise SettingError("A share of the rows must lie between 0 and 1.")

    def for_dataset(self, name: str) -> "Plan":
        """Under TFB's protocol, with its figures for this data set wherever none is given."""
        if self.protocol is None:
            return self
        rows, train_share = tfb.extent(name)
        if self.strategy == "fixed":
            return self.sized(rows=rows)
        return self.sized(rows=rows, train_share=train_share, stride=1, num_rollings=tfb.NUM_ROLLINGS)

    @property
    def learns_from_validation(self) -> bool:
        """As a real forecast does. TFB's rolling protocol trains on the training rows alone."""
        return self.protocol is None or self.strategy == "fixed"

    def divide(self, lengths: np.ndarray, horizon: int) -> Split:
        end = lengths if self.rows is None else lengths.clip(max=self.rows)
        split = self._split(end, horizon)
        if self.split == "test":
            return split
        if self.strategy == "fixed":
            return self._split(split.seen, horizon)
        return Split.of(np.minimum(split.train, split.seen - horizon), split.seen, horizon, self.train_share)

    def cutoffs(self, panel: Panel, split: Split, horizon: int, stride: int) -> np.ndarray:
        cutoffs = split.test_cutoffs(panel, horizon, stride)
        if self.num_rollings is None:
            return cutoffs
        ids = panel.owners(cutoffs)
        return cutoffs[np.arange(len(ids)) - np.searchsorted(ids, ids) < self.num_rollings]

    def _split(self, end: np.ndarray, horizon: int) -> Split:
        seen = end - horizon
        if self.strategy == "rolling":
            by_share = (end * self.seen_share + 1e-9).astype(np.int64)
            seen = by_share if self.protocol else np.minimum(by_share, seen)
        return Split.of(seen, end, horizon, self.train_share)
