"""What a model shared by all variables misses in each one, predicted from every column's recent course."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polycast.core.task import Batch
from polycast.models.least_squares import RidgePath, moments, squared_error

MOST_FEATURES = 384
MOST_TARGETS = 48  # with more, the targets are not among the features
PENALTIES = (1e-3, 0.03, 0.3, 3.0, 30.0)
WORTHWHILE = 0.98  # a target's error on each half of the validation windows must fall below this share


@dataclass(frozen=True, eq=False)
class Correction:
    blocks: np.ndarray  # (L, M): means over stretches of the window, less the window's mean
    own: np.ndarray  # (N or 0, M, N * H), from the targets
    past: np.ndarray  # (P, M, N * H), from the past inputs

    @classmethod
    def fit(
        cls, train: tuple[Batch, np.ndarray], validation: tuple[Batch, np.ndarray], use_targets: bool
    ) -> "Correction | None":
        """From batches and their residuals. None if it helps no target."""
        (batch, residuals), (_, checked) = train, validation
        _, targets, lookback = batch.history.shape
        own = targets if use_targets and targets <= MOST_TARGETS else 0
        columns = own + batch.past.shape[1]
        if not 0 < columns <= MOST_FEATURES or len(checked) < 2:
            return None
        blocks = _blocks(lookback, MOST_FEATURES // columns)
        features, checks = (
            (np.concatenate([b.history[:, :own], b.past], axis=1) @ blocks).reshape(len(b), -1)
            for b, _ in (train, validation)
        )
        path = RidgePath(*moments(features, residuals.reshape(len(batch), -1)))
        weights, best = np.zeros((features.shape[1], *checked.shape[1:])), np.full(targets, WORTHWHILE)
        for penalty in PENALTIES:
            tried = path.weights(penalty).reshape(weights.shape)
            for target in range(targets):
                before = checked[:, target]
                halves = zip(
                    np.array_split(before - checks @ tried[:, target], 2), np.array_split(before, 2), strict=True
                )
                share = max((squared_error(new) + 1e-9) / (squared_error(old) + 1e-9) for new, old in halves)
                if share < best[target]:
                    weights[:, target], best[target] = tried[:, target], share
        weights = weights.reshape(columns, blocks.shape[1], -1)
        return cls(blocks, weights[:own], weights[own:]) if weights.any() else None

    def __call__(self, batch: Batch) -> np.ndarray:
        total: Any = sum(
            (columns @ self.blocks).reshape(-1, len(weights) * weights.shape[1]) @ weights.reshape(-1, weights.shape[2])
            for columns, weights in ((batch.history, self.own), (batch.past, self.past))
            if len(weights)
        )
        return total.reshape(*batch.history.shape[:2], -1)


def _blocks(lookback: int, most: int) -> np.ndarray:
    """Single steps at the end of the window, and ever longer stretches before them."""
    edges = np.unique(np.geomspace(1, lookback, min(most, 40)).round().astype(int))
    age = np.arange(lookback, 0, -1)[:, None]
    inside = (age <= edges) & (age > np.append(0, edges[:-1]))
    return inside / inside.sum(axis=0) - 1 / lookback
