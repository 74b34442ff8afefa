"""Which windows each step trains on, and at what rate."""

import math
from dataclasses import dataclass

import numpy as np

from polycast.neural.config import TrainConfig

CHECKS = 6
WARM_UP = 0.1
AVERAGED = 0.25  # of the steps


@dataclass(frozen=True, eq=False)
class Schedule:
    """Training runs in rounds, each followed by validation. With `num_epochs`, a round is an epoch."""

    config: TrainConfig
    cutoffs: np.ndarray
    keep_short_batch: bool

    @property
    def round_steps(self) -> int:
        if self.config.num_epochs is None:
            return math.ceil(self.config.max_steps / min(CHECKS, math.ceil(self.config.max_steps / 20)))
        whole, rest = divmod(len(self.cutoffs), self.config.batch_size)
        return whole + bool(rest and (self.keep_short_batch or not whole))

    @property
    def steps(self) -> int:
        by_epochs = self.config.num_epochs and self.config.num_epochs * self.round_steps
        return min(limit for limit in (by_epochs, self.config.max_steps) if limit)

    @property
    def rounds(self) -> int:
        return math.ceil(self.steps / self.round_steps)

    @property
    def averaged_steps(self) -> int:
        """Our own schedule ends with a mean of the latest weights. TFB's do not."""
        return int(AVERAGED * self.steps) if self.config.lradj == "cycle" else 0

    def windows(self, number: int, seed: int) -> np.ndarray:
        """A round's cutoffs, shuffled. They depend on nothing that went before, so a run can resume."""
        wanted = min(self.round_steps, self.steps - number * self.round_steps) * self.config.batch_size
        passes = 1 if self.config.num_epochs else math.ceil(wanted / len(self.cutoffs))
        random = np.random.default_rng([seed, number])
        return np.concatenate(
            [random.choice(self.cutoffs, min(wanted, len(self.cutoffs)), replace=False) for _ in range(passes)]
        )[:wanted]

    def rate(self, step: int) -> float:
        epoch, done = step // self.round_steps + 1, (step + 0.5) / self.steps
        match self.config.lradj:
            case "type1":
                share = 0.5 ** max(epoch - 2, 0)
            case "type3":
                share = 0.9 ** max(epoch - 4, 0)
            case "cycle":
                share = min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            case _:
                share = 1.0
        return self.config.lr * share
