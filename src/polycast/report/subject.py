"""A forecast or a backtest, seen in the one way that the page needs."""

from dataclasses import dataclass

from polycast.core.panel import Panel
from polycast.core.task import Task
from polycast.evaluate.evidence import Evaluation, Outlook
from polycast.evaluate.score import Score
from polycast.report.standing import ranked


@dataclass(frozen=True)
class Subject:
    name: str
    panel: Panel
    task: Task
    outlook: Outlook | None
    evaluation: Evaluation | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, found: Outlook | Evaluation) -> "Subject":
        outlook, evaluation = (found, found.check) if isinstance(found, Outlook) else (None, found)
        by_models = [note for score in evaluation.scores for note in score.notes] if evaluation else []
        notes = tuple(dict.fromkeys([*found.notes, *by_models]))
        return cls(found.name, found.panel, found.task, outlook, evaluation, notes)

    @property
    def series(self) -> int:
        return len(self.panel.starts) * len(self.panel.targets)

    @property
    def judged(self) -> tuple[Evaluation, Score] | None:
        """The scores, and the model that the page is about: the one used, or the best that was asked for."""
        if self.evaluation is None:
            return None
        scores = self.evaluation.scores if self.outlook else ranked(self.evaluation)
        baseline = self.evaluation.baseline
        return self.evaluation, next((score for score in scores if score is not baseline), baseline)
