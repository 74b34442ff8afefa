"""Tuning one model in one cell with Optuna.

A trial is a job like any other, scored on validation rows. The sampler is seeded and asked for one trial at a
time, so replaying it over the stored results resumes a search, and the workers have no say in its outcome.
"""

import math
from collections.abc import Iterable
from typing import Any

from polycast.bench.job import Result
from polycast.bench.spaces import Range, Space
from polycast.core.errors import require


class Search:
    def __init__(self, space: Space, asked: Iterable[str], trials: int, loss: str, seed: int) -> None:
        """The first trial is the model's defaults, with the first value of each setting that was `asked`."""
        self.optuna = require("optuna", "tune")
        self.optuna.logging.set_verbosity(self.optuna.logging.WARNING)
        sampler = self.optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(max(trials // 3, 3), 10))
        self.study = self.optuna.create_study(direction="minimize", sampler=sampler)
        self.space, self.loss, self.trials_left = space, loss, trials
        self.proposal = self.best = {key: _first(space[key]) for key in asked}
        self._best_loss = math.inf
        self._trial: Any = None

    def tell(self, result: Result | None) -> None:
        """Take the proposal's result, and make the next proposal. A failure counts as the worst loss."""
        loss = result.validation.get(self.loss, math.inf) if result else math.inf
        if loss < self._best_loss:
            self.best, self._best_loss = self.proposal, loss
        if self._trial:
            self.study.tell(self._trial, loss)
        self.trials_left -= 1
        self._trial = self.study.ask()
        self.proposal = {key: self._suggest(key, values) for key, values in self.space.items()}

    def _suggest(self, key: str, values: Range | list[Any]) -> Any:
        if not isinstance(values, Range):  # by position, since Optuna takes only plain values
            return values[self._trial.suggest_categorical(key, range(len(values)))]
        if isinstance(values.low, int) and isinstance(values.high, int):
            return self._trial.suggest_int(key, values.low, values.high, log=values.log)
        # Rounded so that the table shows the very value, and every machine's arithmetic gives one key.
        value = float(f"{self._trial.suggest_float(key, values.low, values.high, log=values.log):.3g}")
        return min(max(value, values.low), values.high)


def _first(values: Range | list[Any]) -> Any:
    return values.low if isinstance(values, Range) else values[0]
