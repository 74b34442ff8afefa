"""A network as a Polycast model."""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from polycast.core import limits
from polycast.core.calendar import feature_names
from polycast.core.errors import DataError, SettingError
from polycast.core.model import Model, State
from polycast.core.runtime import Runtime
from polycast.core.task import Batch, Forecast, Task
from polycast.core.windows import Training, thin
from polycast.evaluate.loop import replay
from polycast.models.baseline import Baseline
from polycast.models.sizing import SHORTEST_LOOKBACK, default_lookback
from polycast.neural.config import Shape, TrainConfig
from polycast.neural.device import borrowed, pick_device, seed
from polycast.neural.feed import Feed
from polycast.neural.losses import masked_loss
from polycast.neural.schedule import Schedule
from polycast.neural.shell import Shell
from polycast.neural.sizing import Recipe, sized
from polycast.neural.step import Step
from polycast.neural.trainer import Trainer

VALIDATION_SERIES = 4096  # windows times variables, at each check of a run that is not counted in epochs
UPDATE_STEPS, UPDATE_RATE = 0.25, 0.3  # as shares of the fit's
VALUES_PER_PASS = 2**20
LARGER_ON_A_GPU = 32


class NeuralModel(Model):
    """A subclass names its `Config` and its `Network`.

    A network is built from (config, shape), and maps history (B, N, L) and calendar (B, F, L + H) to
    (B, N, H). It may have an `extra_loss` to add in training, and `probes`: submodules to explain it by.
    """

    Config: ClassVar[type[TrainConfig]] = TrainConfig
    Network: ClassVar[type[nn.Module]]
    recipe = Recipe()
    uses = frozenset({"known"})

    def __init__(self, name: str, config: TrainConfig, task: Task, runtime: Runtime) -> None:
        super().__init__(name, config, task, runtime)
        self.device = pick_device(runtime.device)

    def rows_needed(self) -> int:
        return (self.task.lookback or SHORTEST_LOOKBACK) + self.task.horizon

    def fit(self, data: Training) -> None:
        schema, horizon = data.windows.schema, self.task.horizon
        self.lookback = self.task.lookback or default_lookback(data, horizon, self.recipe.lookback)
        cutoffs = data.train_cutoffs(self.lookback, horizon)
        if not len(cutoffs):
            raise DataError(f"No training window of {self.lookback} + {horizon} rows has a value to learn from.")
        self.known = len(schema.known) if "known" in self.uses else 0
        if self.known:
            self.uses |= {"calendar"}
        variables = len(schema.targets) + (len(schema.past) if "past" in self.uses else 0)
        features = len(feature_names(schema.step)) if "calendar" in self.uses else 0
        shape = Shape(self.lookback, horizon, variables, features)
        self.config = sized(self.config, self.recipe, shape, len(cutoffs))
        self.baseline = Baseline.fit(data, self.config.profile, use_known=bool(self.known))
        self._build(shape, len(schema.targets))

        checks = data.validation_cutoffs(horizon)
        if self.config.num_epochs is None:
            checks = thin(checks, min(max(VALIDATION_SERIES // variables, 32), 1024))
        trainer = self._train(data, self.config, cutoffs, lambda: self.validation_loss(data, checks))
        self.steps = trainer.steps
        self.epochs = (
            trainer.rounds if self.config.num_epochs else math.ceil(self.steps * self.config.batch_size / len(cutoffs))
        )

    def update(self, data: Training) -> None:
        """A short, gentle run in which the new windows are drawn more often than the old."""
        cutoffs = data.whole().train_cutoffs(self.lookback, self.task.horizon)
        new = cutoffs[cutoffs + self.task.horizon > data.holdout[data.windows.panel.owners(cutoffs)]]
        if not len(new):
            return
        steps = min(UPDATE_STEPS * self.steps, 10 + 20 * len(new) / self.config.batch_size)
        config = msgspec.structs.replace(
            self.config, num_epochs=None, max_steps=math.ceil(steps), lradj="cycle", lr=UPDATE_RATE * self.config.lr
        )
        self._train(data, config, np.concatenate([cutoffs, new, new]), None)

    def validation_loss(self, data: Training, cutoffs: np.ndarray) -> float:
        """The mean over all values, whatever the batches."""
        total = count = 0.0
        for some, _, forecast in replay(self, data.windows, cutoffs):
            actual = torch.from_numpy(data.windows.truth(some, self.task.horizon))
            loss, seen = masked_loss(self.config.loss, torch.from_numpy(forecast.point).float(), actual)
            total, count = total + float(loss) * int(seen), count + float(seen)
        return total / count if count else math.nan

    def predict(self, batch: Batch) -> Forecast:
        if self.baseline.empty:
            return Forecast(self._forward(batch.history, batch))
        usual = self.baseline.at(batch.clock, batch.known)
        return Forecast(self._forward(batch.history - usual[..., : self.lookback], batch) + usual[..., self.lookback :])

    def explain(self, batch: Batch) -> dict[str, np.ndarray]:
        found: dict[str, Tensor] = {}
        hooks = [
            self.shell.network.get_submodule(path).register_forward_hook(
                lambda _, __, out, name=name: found.update({name: out})
            )
            for name, path in getattr(self.shell.network, "probes", {}).items()
        ]
        try:
            if hooks:
                self.predict(batch)
        finally:
            for hook in hooks:
                hook.remove()
        targets = self.shell.targets
        means = {name: out.flatten(0, -3).mean(0).cpu().numpy() for name, out in found.items()}
        return {
            name: np.resize(mean, (targets, mean.shape[1])) if name == "experts" else mean[:targets, :targets]
            for name, mean in means.items()
        }

    def state(self) -> State:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.shell.state_dict().items()}
        sizes = {"shape": list(self.shell.shape), "targets": self.shell.targets, "known": self.known}
        return {**sizes, "steps": self.steps, "baseline": vars(self.baseline), "weights": weights}

    def restore(self, state: State) -> None:
        self.known, self.steps, self.baseline = state["known"], state["steps"], Baseline(**state["baseline"])
        self.uses |= {"calendar"} if self.known else set()
        self._build(Shape(*state["shape"]), state["targets"])
        self.shell.load_state_dict({name: torch.tensor(array) for name, array in state["weights"].items()})

    def _build(self, shape: Shape, targets: int) -> None:
        size = self._estimated_weights(shape)
        if size > limits.PARAMETERS:
            raise SettingError(
                f"{self.name} would have about {size:,} weights; the limit is {limits.PARAMETERS:,}. "
                "Lower d_model, d_ff, the layers or the look-back."
            )
        with borrowed(self.device):
            seed(self.device, self.runtime.seed)
            network = type(self).Network(self.config, shape)
            self.shell = Shell(network, shape, targets, self.known, self.config.log).to(self.device).eval()

    def _estimated_weights(self, shape: Shape) -> int:
        """From the usual settings, since building even an empty network costs a second."""
        given = {"d_model": 0, "d_ff": 0, "e_layers": 1, "d_layers": 0, "num_experts": 1, "hidden_size": 0}
        width, hidden, encoders, decoders, experts, router = (
            getattr(self.config, key, or_else) for key, or_else in given.items()
        )
        tokens = shape.lookback // getattr(self.config, "stride", shape.lookback)
        layers = (encoders + 2 * decoders) * width * (4 * width + 2 * hidden)
        inputs = 2 * shape.lookback * (experts * width + router) + getattr(self.config, "patch_len", 0) * width
        return layers + inputs + tokens * width * shape.horizon

    def _train(
        self, data: Training, config: TrainConfig, cutoffs: np.ndarray, validate: Callable[[], float] | None
    ) -> Trainer:
        with borrowed(self.device):
            feed = Feed(data.windows, self.baseline, self.shell.shape, self.known, self.device)
            schedule = Schedule(config, cutoffs, keep_short_batch=self.shell.shape.variables == 1)
            step = Step(self.shell, feed, config, self.device)
            trainer = Trainer(self.name, step, schedule, self.runtime, self._checkpoint(data, config))
            trainer.run(validate)
        return trainer

    def _checkpoint(self, data: Training, config: TrainConfig) -> Path | None:
        """Named after all that the run depends on, so that no other run can resume from it."""
        if self.runtime.checkpoint is None:
            return None
        facts = [config, self.shell.shape, self.runtime.seed, data.windows.panel.fingerprint(), data.holdout.tolist()]
        digest = hashlib.sha256(msgspec.json.encode(facts))
        for tensor in self.shell.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        return self.runtime.checkpoint / f"{digest.hexdigest()[:24]}.checkpoint"

    def _forward(self, history: np.ndarray, batch: Batch) -> np.ndarray:
        shape = self.shell.shape
        values = np.concatenate([history, batch.past[:, : shape.variables - self.shell.targets]], 1, dtype=np.float32)
        arrays = (values, batch.known[:, : self.known], batch.calendar[:, : shape.calendar])
        inputs = [torch.from_numpy(array).to(self.device, torch.float32) for array in arrays]
        size = self._windows_per_pass() * (1 if self.device.type == "cpu" else LARGER_ON_A_GPU)
        with torch.inference_mode():
            parts = [
                self.shell(*(part[first : first + size] for part in inputs)) for first in range(0, len(values), size)
            ]
            return torch.cat(parts).float().cpu().numpy()

    def _windows_per_pass(self) -> int:
        """Few enough for the activations to stay in the processor's cache."""
        shape = self.shell.shape
        if self.recipe.mixes_steps:
            tokens = shape.lookback + shape.horizon
        else:
            tokens = shape.variables * (shape.lookback // getattr(self.config, "stride", shape.lookback))
        return max(1, VALUES_PER_PASS // (max(tokens, 1) * max(getattr(self.config, "d_ff", 0), 128)))
