"""What a run found: all that the terminal, the report and the plots show."""

from dataclasses import dataclass

import numpy as np

from polycast.core.panel import Panel
from polycast.core.task import Task
from polycast.evaluate.score import Score


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Models scored on the same windows, on rows that none of them was fitted or chosen on."""

    name: str  # of the data
    panel: Panel
    task: Task
    scores: tuple[Score, ...]  # seasonal naive is among them
    method: str  # a sentence that says which rows were scored, and how
    notes: tuple[str, ...]  # what was decided in reading the data

    @property
    def baseline(self) -> Score:
        return next(score for score in self.scores if score.model == "seasonal_naive")

    def skill(self, score: Score) -> float | None:
        """The share of seasonal naive's absolute error that a model removed, each series on its own scale."""
        own, baseline = score.metrics["mae_norm"], self.baseline.metrics["mae_norm"]
        return 1 - own / baseline if own is not None and baseline else None


@dataclass(frozen=True, eq=False)
class Outlook:
    """A forecast of the real future."""

    name: str
    panel: Panel  # the history; for a loaded model that is given no table, only its last rows
    task: Task
    model: str
    times: np.ndarray  # (ids, horizon); Step.show gives them their zone
    values: np.ndarray  # (1 + bounds, ids, targets, horizon) in own units: the point, then Task.bound_names
    verdict: tuple[str, ...]
    notes: tuple[str, ...]
    check: Evaluation | None  # the model, then seasonal naive, on the latest rows; None once saved, or if too few


def series_names(panel: Panel, ids: np.ndarray, targets: np.ndarray) -> list[str]:
    """Labels for people, from id and target numbers."""
    names = [panel.schema.targets[target] for target in targets]
    if panel.ids is None:
        return names
    several = len(panel.schema.targets) > 1
    return [f"{name}/{label}" if several else str(label) for name, label in zip(names, panel.ids[ids], strict=True)]
