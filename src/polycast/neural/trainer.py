"""The one training loop."""

import math
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from polycast.core.errors import FileError, TrainingError
from polycast.core.files import atomic
from polycast.core.runtime import Runtime
from polycast.neural.average import RunningAverage, copy
from polycast.neural.device import seed
from polycast.neural.schedule import Schedule
from polycast.neural.step import Step


class Trainer:
    def __init__(self, name: str, step: Step, schedule: Schedule, runtime: Runtime, checkpoint: Path | None) -> None:
        self.name, self.step, self.schedule, self.runtime, self.checkpoint = name, step, schedule, runtime, checkpoint
        self.live = list(step.shell.state_dict().values())
        self.best = [tensor.clone() for tensor in self.live]
        self.average = RunningAverage(self.live, schedule.averaged_steps)
        self.rounds = self.steps = self.stale = 0
        self.best_loss = math.inf

    def run(self, validate: Callable[[], float] | None) -> None:
        """Train, and leave the network with the weights that validated best, or else the last."""
        self._resume()
        with self.runtime.bar(f"Training {self.name}", self.schedule.steps - self.steps) as advance:
            while self.rounds < self.schedule.rounds and self.stale < self.schedule.config.patience:
                self._train_round(advance)
                with self.average.in_place():
                    self._keep_if_best(validate() if validate else -self.rounds)
                if self.runtime.out_of_time:
                    break
                self._save()
        copy(self.best, self.live)

    def _keep_if_best(self, loss: float) -> None:
        self.stale += 1
        if loss < self.best_loss or math.isnan(loss):  # NaN: there is no actual to validate on
            self.best_loss, self.stale = loss, 0
            copy(self.live, self.best)

    def _train_round(self, advance: Callable[[], None]) -> None:
        device = self.step.device
        seed(device, self.runtime.seed + 1_000_003 * (self.rounds + 1))
        windows = torch.from_numpy(self.schedule.windows(self.rounds, self.runtime.seed)).to(device)
        self.step.shell.train()
        for cutoffs in windows.split(self.schedule.config.batch_size):
            self.step(cutoffs, self.schedule.rate(self.steps))
            self.steps += 1
            self.average.add(self.steps)
            advance()
            if self.runtime.out_of_time:
                break
        self.step.shell.eval()
        self.rounds += 1
        if not self.step.total_loss.isfinite():
            raise TrainingError(
                f"{self.name} diverged within {self.steps} steps: its loss is not a number. "
                f"Try a lower rate than --set lr={self.schedule.config.lr:g}."
            )

    def _tensors(self) -> list[Tensor]:
        moments = [tensor for each in self.step.moments for tensor in each]
        return [*self.live, *self.best, *self.average.means, *moments]

    def _save(self) -> None:
        if self.checkpoint:
            counts = torch.tensor([self.rounds, self.steps, self.stale, self.best_loss], dtype=torch.float64)
            tensors = {str(number): tensor.cpu().clone().contiguous() for number, tensor in enumerate(self._tensors())}
            with atomic(self.checkpoint) as scratch:
                scratch.write_bytes(save({"counts": counts, **tensors}))

    def _resume(self) -> None:
        if not (self.checkpoint and self.checkpoint.exists()):
            return
        try:
            saved = load_file(self.checkpoint)
            copy([saved[str(number)] for number in range(len(self._tensors()))], self._tensors())
            *counts, self.best_loss = saved["counts"].tolist()
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise FileError(f"The checkpoint {self.checkpoint} is damaged. Delete it to start again.") from error
        self.rounds, self.steps, self.stale = map(int, counts)
