"""How much each candidate counts, from its validation errors.

A validation part is short and misleads. So weights are found on several stretches of it and averaged,
drawn towards equal shares, and given back to naive unless the gain over naive is more than luck.
"""

import numpy as np

FOLDS = 4
GOOD = 1.15  # a candidate within this factor of the best one's error shares in the equal part
FITTED_PART = 0.5  # of the weight, when windows are plentiful; the rest is shared equally
TRUSTED_WINDOWS = 5  # with this many independent ones, the fitted part is half of that
NEGLIGIBLE = 0.03
MOST_OWN_WEIGHTS = 64  # variables; among more, each has too few errors
LUCK = 0.25  # a gain over naive counts from this many standard errors, and counts fully from one more

Votes = np.ndarray | float  # how many shares each candidate has in the equal part


def weigh(errors: np.ndarray, apart: float, baselines: int, votes: Votes = 1.0) -> np.ndarray:
    """(candidates, windows, N, H) to (candidates, N or 1). `apart` of the windows share no actual.

    Each variable leans from the shared weights towards its own, as far as the evidence goes.
    """
    candidates, windows, variables, _ = errors.shape
    independent = apart * variables**0.5
    shared = combine(errors.reshape(candidates, windows, -1), independent, baselines, votes)[:, None]
    if not 1 < variables <= MOST_OWN_WEIGHTS:
        return shared
    own = np.stack([combine(errors[:, :, n], independent, baselines, votes) for n in range(variables)], axis=1)
    lean = (1 - shared[0]) * apart / (apart + TRUSTED_WINDOWS) * errors.any(axis=(0, 1, 3))
    weights = lean * own + (1 - lean) * shared
    weights[(weights.max(axis=1) < 2 * NEGLIGIBLE) & (shared[:, 0] == 0)] = 0  # not worth running
    return weights / weights.sum(axis=0)


def combine(errors: np.ndarray, independent: float, baselines: int = 1, votes: Votes = 1.0) -> np.ndarray:
    """`errors` is (candidates, windows, values) with 0 for no actual. Baselines come first, led by naive.

    `independent` is about how many of the windows share no actual.
    """
    stretches = np.array_split(errors, min(FOLDS, errors.shape[1]), axis=1)
    grams = np.array([(flat := part.reshape(len(part), -1)) @ flat.T for part in stretches], dtype=np.float64)
    gram = grams.sum(axis=0)
    losses = gram.diagonal()
    if losses.min() <= 1e-9 * losses.max():  # one is exact
        return np.eye(len(losses))[losses.argmin()]
    good = losses <= losses.min() * (GOOD + 4 / independent)
    if good[baselines:].any():  # a baseline must earn its weight
        good[:baselines] = False
    fitted = np.mean([_best_mix(gram - fold if len(grams) > 1 else gram) for fold in grams], axis=0)
    part = FITTED_PART * independent / (independent + TRUSTED_WINDOWS)
    weights = part * fitted + (1 - part) * good * votes / (good * votes).sum()
    weights[weights < NEGLIGIBLE * min(1, 4 * weights.max())] = 0
    weights /= weights.sum()
    gain = np.log(losses[0] / (weights @ gram @ weights + 1e-30))
    trust = np.clip(gain * np.sqrt(independent) - LUCK, 0, 1)
    return trust * weights + (1 - trust) * np.eye(len(weights))[0]


def _best_mix(gram: np.ndarray) -> np.ndarray:
    """The non-negative weights, summing to 1, with the least squared error: Frank-Wolfe with exact steps."""
    corners = np.eye(len(gram))
    weights = corners[gram.diagonal().argmin()]
    for _ in range(200):
        towards = corners[(gram @ weights).argmin()] - weights
        weights = weights + towards * np.clip(-(weights @ gram @ towards) / (towards @ gram @ towards + 1e-30), 0, 1)
    return weights
