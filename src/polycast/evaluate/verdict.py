"""A few plain lines on how far a forecast can be trusted."""

import numpy as np

from polycast.core.errors import listing, plural
from polycast.evaluate.evidence import Evaluation, series_names
from polycast.evaluate.score import Score

CLEARLY_WORSE = 1.05


def verdict(used: str, check: Evaluation | None) -> tuple[str, ...]:
    if check is None:
        return (f"Used: {used}.", "There are too few rows to check this forecast, so treat it and its bounds as rough.")
    score = check.scores[0]
    lines = (line(check, score) for line in (_skill, _coverage, _doubts, _unchecked))
    return (f"Used: {used}.", *filter(None, lines))


def doubtful(check: Evaluation, score: Score) -> np.ndarray:
    """(ids, targets): where seasonal naive did better by more than so few actuals can by luck."""
    margin = CLEARLY_WORSE + 2 / np.sqrt(score.by_series["actuals"].clip(1))
    return score.by_series["mae_norm"] > margin * check.baseline.by_series["mae_norm"] + 1e-6


def _skill(check: Evaluation, score: Score) -> str:
    skill = check.skill(score)
    if skill is None or score is check.baseline:
        return ""
    size = "the same as" if abs(skill) < 0.005 else f"{abs(skill):.0%} {'lower' if skill > 0 else 'higher'} than"
    windows = plural(score.windows, "forecast")
    return f"Its error was {size} seasonal naive's in {windows} of recent rows that it was not chosen on."


def _coverage(check: Evaluation, score: Score) -> str:
    held = {level: score.metrics.get(f"coverage_{level:g}") for level in check.task.levels}
    parts = [f"the {level:g}% bounds held {share:.0f}%" for level, share in held.items() if share is not None]
    return f"There, {' and '.join(parts)} of the actuals." if parts else ""


def _doubts(check: Evaluation, score: Score) -> str:
    found = np.nonzero(doubtful(check, score))
    if not len(found[0]):
        return ""
    ratios = score.by_series["mae_norm"][found] / (check.baseline.by_series["mae_norm"][found] + 1e-9)
    ids, targets = (numbers[np.argsort(-ratios)] for numbers in found)
    return f"Do not trust it for {listing(series_names(check.panel, ids, targets), 5)}: seasonal naive did better."


def _unchecked(check: Evaluation, score: Score) -> str:
    silent = [check.panel.schema.targets[n] for n in np.flatnonzero(~score.by_series["actuals"].any(axis=0))]
    return f"Do not trust it for {listing(silent, 5)}: there are no recent values." if silent else ""
