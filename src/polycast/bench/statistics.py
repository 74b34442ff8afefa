"""Whether a difference is real, given that windows overlap and that seeds vary.

Losses are (seeds, units). A unit is a window, in order of time, or an id; `overlap` neighbours share a row.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft, stats

CONFIDENCE = 0.95
RESAMPLES = 1000


def p_value(first: np.ndarray, second: np.ndarray, overlap: int) -> float | None:
    """Diebold and Mariano's test of equal mean loss, two-sided. None where there is too little to tell.

    The long-run variance is the equal-weighted cosine estimate of Lazarus, Lewis, Stock and Watson (2018),
    whose t distribution allows for there being few independent stretches. The seeds' variance is added to it.
    """
    first, second = _scored(first, second)
    difference = first.mean(axis=0) - second.mean(axis=0)
    freedom = _stretches(len(difference), overlap)
    if freedom < 2:
        return None
    slow_waves = fft.dct(difference, norm="ortho")[1 : freedom + 1]
    parts = [(np.mean(slow_waves**2) / len(difference), freedom)]
    parts += [(x.mean(axis=1).var(ddof=1) / len(x), len(x) - 1) for x in (first, second) if len(x) > 1]
    variance = sum(part for part, _ in parts)
    if not variance:
        return float(not difference.any())
    joint_freedom = 1 / sum((part / variance) ** 2 / count for part, count in parts)  # Welch's
    return float(2 * stats.t.sf(abs(difference.mean()) / variance**0.5, joint_freedom))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Corrected for the number of tests made."""
    made = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, place) in enumerate(made):
        corrected[place] = highest = max(highest, min((len(made) - rank) * p, 1.0))
    return corrected


def skill(own: np.ndarray, baseline: np.ndarray, overlap: int) -> tuple[float | None, float | None, float | None]:
    """The share of the baseline's loss that a model removes, and its lower and upper bound.

    The bounds come from a circular block bootstrap of the units, with the seeds drawn again too. They are
    its standard error times Student's t, as its percentiles are too narrow when the blocks are few.
    """
    own, baseline = _scored(own, baseline)
    if not baseline.size or not baseline.mean():
        return None, None, None
    ratio, units = own.mean() / baseline.mean(), own.shape[1]
    blocks = _stretches(units, overlap)
    if blocks < 3 or not ratio:
        return float(1 - ratio), None, None
    random, length = np.random.default_rng(0), units // blocks
    own_blocks, baseline_blocks = _block_sums(own, length), _block_sums(baseline.mean(axis=0), length)
    ratios = np.empty(RESAMPLES)
    with np.errstate(all="ignore"):
        for number in range(RESAMPLES):
            starts, seeds = random.integers(units, size=blocks), random.integers(len(own), size=len(own))
            ratios[number] = own_blocks[:, starts].sum(axis=1)[seeds].mean() / baseline_blocks[starts].sum()
        spread = np.log(ratios).std() * np.sqrt(blocks / (blocks - 1))
    if not np.isfinite(spread):
        return float(1 - ratio), None, None
    reach = np.exp(stats.t.ppf(0.5 + CONFIDENCE / 2, blocks - 1) * spread)
    return float(1 - ratio), float(1 - ratio * reach), float(1 - ratio / reach)


def _stretches(units: int, overlap: int) -> int:
    """How many pieces of evidence there are: each spans two overlaps, or more, since hard spells last."""
    return min(units // (2 * overlap), max(round(0.4 * units ** (2 / 3)), 8))


def _scored(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Without the units that have no actual."""
    kept = np.isfinite(first).all(axis=0) & np.isfinite(second).all(axis=0)
    return first[:, kept], second[:, kept]


def _block_sums(losses: np.ndarray, length: int) -> np.ndarray:
    """The sum of the `length` units from each one on, wrapping round."""
    running = np.cumsum(np.concatenate([losses, losses[..., :length]], axis=-1), axis=-1)
    return (running[..., length:] - running[..., :-length]).clip(0)
