"""Conformal bounds: a forecast's past errors, by variable and step ahead, say how wide they must be."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from polycast.core.task import Batch

PRIOR_STEPS = 0.25  # of the window: how much a series' usual movement counts beside its recent one
TRUSTED_WINDOWS = 40  # with this many errors, they and the smooth curve count equally
TRUSTED_SEASONS = 3
LASTING_RHYTHM = 0.65  # the rest is evened out, since the rough hours move over the year
STILLEST = 1e-4
CALMEST = 2.0


class Misses(NamedTuple):
    """Past forecasts' errors, and the circumstances that they were made in."""

    errors: np.ndarray  # (B, N, H), with NaN for no actual
    clock: np.ndarray  # (B, H)
    changes: np.ndarray  # see recent_changes
    steps: np.ndarray

    def usual(self) -> np.ndarray:
        """(N, 1): the mean movement in one step. With no actual, enough for bounds as wide as the series' spread."""
        usual = (self.changes.sum(axis=0) / max(self.steps.sum(), 1)).clip(STILLEST)
        return np.where(np.isnan(self.errors).all(axis=(0, 2))[:, None], 0.6 / PRIOR_STEPS, usual)

    def sizes(self, window: int, usual: np.ndarray) -> np.ndarray:
        """The errors, in movements."""
        sizes = np.abs(self.errors)
        sizes /= _movement(self.changes, self.steps, window, usual)
        return sizes


@dataclass(frozen=True, eq=False)
class Intervals:
    """Errors are measured against how much the series moved lately, so bounds widen in rough times."""

    usual: np.ndarray  # (N, 1): the mean movement in one step
    rhythm: np.ndarray  # (season, N): how much larger than usual the errors are at each phase
    offsets: np.ndarray  # (bounds, 1, N, H): each bound's distance from the forecast, in movements

    @classmethod
    def fit(
        cls, misses: Misses, window: int, season: int, levels: tuple[float, ...], caution: np.ndarray
    ) -> "Intervals":
        """`caution`, (levels, N), widens the bounds that the misses alone would give."""
        usual = misses.usual()
        sizes = misses.sizes(window, usual)
        growth = _growth(sizes)
        sizes /= growth
        phase = misses.clock % season
        rhythm = np.stack([_rhythm(sizes[:, n], phase, season) for n in range(len(growth))], axis=1)
        widths = np.stack([_quantiles(sizes[:, n] / rhythm[phase, n], levels) for n in range(len(growth))], axis=1)
        sides = np.tile([-1, 1], len(levels))[:, None, None]
        offsets = sides * (caution * widths).repeat(2, axis=0)[..., None] * growth
        return cls(usual, rhythm, offsets[:, None].astype(np.float32))

    def around(self, point: np.ndarray, batch: Batch, window: int) -> np.ndarray:
        """(bounds, B, N, H)."""
        rhythm = self.rhythm[batch.clock[:, -point.shape[-1] :] % len(self.rhythm)].swapaxes(1, 2)
        return point + self.offsets * (rhythm * _movement(*recent_changes(batch, window), window, self.usual))


def calmness(held_out: Misses, throughout: Misses, window: int) -> np.ndarray:
    """(N,): how much larger a baseline's errors were over all rows than over those that size the bounds."""
    usual, means = held_out.usual(), []
    for misses in (throughout, held_out):
        sizes = misses.sizes(window, usual)
        means.append((np.nansum(sizes, axis=(0, 2)) + 1e-6) / (~np.isnan(sizes)).sum(axis=(0, 2)).clip(1))
    return (means[0] / means[1]).clip(1 / CALMEST, CALMEST)


def doubt(levels: tuple[float, ...], samples: float) -> np.ndarray:
    """How much wider than the normal's Student's bounds are, for a spread known from so few samples."""
    return 1 + (_normal(levels) ** 2 + 3) / (4 * samples)


def recent_changes(batch: Batch, window: int) -> tuple[np.ndarray, np.ndarray]:
    """How much the last `window` steps moved in all, (B, N, 1), and their number, (B, 1, 1).

    The last quarter of the window has half the say.
    """
    (whole, steps), (latest, latest_steps) = _changes(batch, window), _changes(batch, window // 4)
    return (whole + latest * steps / latest_steps.clip(1, None)) / 2, steps


def _changes(batch: Batch, window: int) -> tuple[np.ndarray, np.ndarray]:
    """The geometric mean of the changes from step to step and the distances from the window's mean."""
    history, steps = batch.history[..., -window:], batch.length.clip(max=window) - 1
    roughness = abs(history[..., 1:] - history[..., :-1]).sum(-1)
    spread = abs(history - history.mean(-1)[..., None]).sum(-1)
    return (roughness * spread)[..., None] ** 0.5, steps[:, None, None]


def _rhythm(sizes: np.ndarray, phase: np.ndarray, season: int) -> np.ndarray:
    """The mean error at each phase, drawn towards 1 unless the errors span many seasons."""
    seen = ~np.isnan(sizes)
    counts, totals = np.bincount(phase[seen], minlength=season), np.bincount(phase[seen], sizes[seen], season)
    prior = TRUSTED_SEASONS * sizes.shape[-1]  # overlapping windows meet each actual this many times over
    return LASTING_RHYTHM * (totals + prior) / (counts + prior) + 1 - LASTING_RHYTHM


def _movement(changes: np.ndarray, steps: np.ndarray, window: int, usual: np.ndarray) -> np.ndarray:
    return (changes + PRIOR_STEPS * window * usual) / (steps + PRIOR_STEPS * window)


def _growth(sizes: np.ndarray) -> np.ndarray:
    """The mean error at each step, (N, H), drawn towards a power of the step where errors are few."""
    seen = ~np.isnan(sizes)
    counts, totals = seen.sum(axis=0), np.nansum(sizes, axis=0, dtype=np.float64)
    log_step = np.log(np.arange(1, sizes.shape[-1] + 1))
    weight = (counts * (totals > 0)).clip(max=TRUSTED_WINDOWS) / np.arange(1, len(log_step) + 1) ** 0.5
    centred = log_step - (weight @ log_step / weight.sum(axis=1).clip(1e-9))[:, None]
    log_mean = np.log(totals.clip(1e-30) / counts.clip(1))
    prior = 3.0  # little evidence leaves the power near a third
    power = ((weight * centred * log_mean).sum(axis=1) + prior / 3) / ((weight * centred**2).sum(axis=1) + prior)
    curve = np.exp(power.clip(0, 1)[:, None] * log_step)
    level = totals.sum(axis=1) / (counts * curve).sum(axis=1).clip(1e-9)
    curve = np.where(counts.any(axis=1)[:, None], level[:, None] * curve, 1.0)
    return ((totals + TRUSTED_WINDOWS * curve) / (counts + TRUSTED_WINDOWS)).clip(1e-12)


def _quantiles(sizes: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    """Of errors whose mean size is 1. Few windows cannot show a tail, so Student's t stands in for it."""
    seen = sizes[~np.isnan(sizes)]
    windows = max(len(seen) / sizes.shape[-1], 1.0)
    student = np.sqrt(np.pi / 2) * _normal(levels) * doubt(levels, windows)
    if not len(seen):
        return student
    conformal = np.quantile(seen, (np.array(levels) / 100 * (1 + 1 / max(windows, len(seen) ** 0.75))).clip(max=1))
    return conformal + (student - conformal).clip(0) * TRUSTED_WINDOWS / (TRUSTED_WINDOWS + windows)


def _normal(levels: tuple[float, ...]) -> np.ndarray:
    return np.array([NormalDist().inv_cdf(0.5 + level / 200) for level in levels])
