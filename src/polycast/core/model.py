"""What every model does."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from polycast.core.runtime import Runtime
from polycast.core.settings import Settings
from polycast.core.task import Batch, Forecast, Task
from polycast.core.windows import Training

State = dict[str, Any]  # JSON values and NumPy arrays, nested at will


class Model(ABC):
    """Models work in standardised units, and see data only as `Training` and `Batch`."""

    Config: ClassVar[type[Settings]] = Settings
    uses: frozenset[str] = frozenset()  # among "past", "known" and "calendar"
    budget = 8192  # forecasts of one series that are worth spending to measure it; few for a slow model

    def __init__(self, name: str, config: Any, task: Task, runtime: Runtime) -> None:
        self.name, self.config, self.task, self.runtime = name, config, task, runtime
        self.lookback = task.lookback or 1  # the steps that `predict` reads; final once fitted
        self.epochs = self.steps = 0
        self.notes: list[str] = []

    def rows_needed(self) -> int:
        """Training rows that the longest id must have."""
        return 1

    @property
    def learns(self) -> bool:
        """Whether it has weights that come from training windows."""
        return self.rows_needed() > 1

    @property
    def shortest_history(self) -> int:
        """An id with fewer steps than this gets the seasonal naive forecast instead."""
        return min(self.lookback, max(3, self.lookback // 4))

    @abstractmethod
    def fit(self, data: Training) -> None:
        """Learn from the training rows, and make every choice on the validation rows."""

    def update(self, data: Training) -> None:  # noqa: B027
        """Learn from all rows, keeping the choices made. Those from `data.holdout` on are new."""

    @abstractmethod
    def predict(self, batch: Batch) -> Forecast:
        """The batch has exactly `self.lookback` steps of history."""

    def describe(self) -> dict[str, Any]:
        """The settings in force, for people to read."""
        return {"lookback": self.lookback, **self.config.to_dict()}

    def summary(self) -> str:
        """What was used, in a few words."""
        return self.name

    def explain(self, batch: Batch) -> dict[str, np.ndarray]:
        """Any of `attention` (N, N), `mask` (N, N) and `experts` (N, experts), averaged over the batch."""
        return {}

    def state(self) -> State:
        """What `restore` needs, beyond the config, the task and the look-back."""
        return {}

    def restore(self, state: State) -> None:  # noqa: B027
        """Become the fitted model that gave this state."""
