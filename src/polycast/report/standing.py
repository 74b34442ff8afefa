"""How models and series compare. Series are numbered id by id, and within an id by target."""

from typing import Any

import numpy as np

from polycast.evaluate.evidence import Evaluation
from polycast.evaluate.score import Score
from polycast.evaluate.verdict import doubtful


def ranked(evaluation: Evaluation) -> list[Score]:
    """From the least error to the most. Those without one come last."""

    def error(score: Score) -> float:
        found = score.metrics["mae_norm"]
        return np.inf if found is None or np.isnan(found) else found

    return sorted(evaluation.scores, key=error)


def gains(evaluation: Evaluation, score: Score) -> np.ndarray:
    """For each series, the share of seasonal naive's error that a model removed. NaN if it had none."""
    own, baseline = (each.by_series["mae_norm"].ravel() for each in (score, evaluation.baseline))
    return 1 - own / np.where(baseline > 1e-6, baseline, np.nan)


def doubts(evaluation: Evaluation, score: Score) -> np.ndarray:
    """The numbers of the series on which seasonal naive did clearly better, the worst first."""
    numbers = np.flatnonzero(doubtful(evaluation, score))
    return numbers[np.argsort(np.nan_to_num(gains(evaluation, score)[numbers], nan=-np.inf), kind="stable")]


def members(score: Score) -> list[dict[str, Any]]:
    """An ensemble's members, the heaviest first."""
    return sorted(score.settings.get("members", []), key=lambda member: -member["weight"])
