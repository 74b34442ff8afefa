"""Chronos-2 (Ansari et al., 2025): a pretrained model that forecasts without learning from the data."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from polycast.core.errors import require
from polycast.core.model import Model, State
from polycast.core.runtime import Runtime
from polycast.core.settings import Settings, Size
from polycast.core.task import Batch, Forecast, Task
from polycast.core.windows import Training
from polycast.neural.chronos_weights import DEFAULT_WEIGHTS, Pretrained
from polycast.neural.device import borrowed, pick_device
from polycast.neural.kernels import Linear

LONGEST_CONTEXT = 1024
SERIES_PER_PASS = 64  # attention across series is computed for every pair in a pass, then masked
NOTE = "chronos2 may have met public data sets in its training, which would flatter its scores on them."


class Chronos2Config(Settings, frozen=True):
    weights: str = DEFAULT_WEIGHTS  # a model on the Hugging Face hub, or a folder
    group: Size = 64  # the most targets that attend to each other; 1 forecasts each by itself


class Chronos2(Model):
    Config = Chronos2Config
    uses = frozenset({"past", "known"})
    budget = 128

    def __init__(self, name: str, config: Any, task: Task, runtime: Runtime) -> None:
        super().__init__(name, config, task, runtime)
        require("chronos", "pretrained")
        self.device = pick_device(runtime.device)
        self.notes.append(NOTE)

    @property
    def shortest_history(self) -> int:
        return min(self.lookback, 3)

    def fit(self, data: Training) -> None:
        self._adopt(Pretrained.fetch(self.config.weights))
        roomy = 2 * int(data.windows.panel.lengths.max())  # later forecasts have more rows behind them
        wanted = self.task.lookback or min(roomy, LONGEST_CONTEXT)
        self.lookback = min(wanted, self.network.chronos_config.context_length)

    def predict(self, batch: Batch) -> Forecast:
        targets = batch.history.shape[1]
        point = np.empty((len(batch), targets, self.task.horizon))
        with borrowed(self.device), torch.inference_mode():
            for group in np.array_split(np.arange(targets), math.ceil(targets / self.config.group)):
                size = max(1, SERIES_PER_PASS // (len(group) + batch.past.shape[1] + batch.known.shape[1]))
                for first in range(0, len(batch), size):
                    rows = slice(first, first + size)
                    medians = self._medians(*self._series(batch.take(rows), group))
                    point[rows, group] = medians[:, : len(group)].cpu().numpy()
        return Forecast(point)

    def state(self) -> State:
        """Other weights than the default travel in the file, since a file may not say what to fetch."""
        return {} if self.config.weights == DEFAULT_WEIGHTS else {"pretrained": vars(self.pretrained)}

    def restore(self, state: State) -> None:
        own = self.config.weights != DEFAULT_WEIGHTS
        self._adopt(Pretrained(**state["pretrained"]) if own else Pretrained.fetch(DEFAULT_WEIGHTS))

    def _adopt(self, pretrained: Pretrained) -> None:
        with borrowed(self.device):
            self.pretrained, self.network = pretrained, pretrained.network().to(self.device).eval()
        for layer in self.network.modules():
            if type(layer) is torch.nn.Linear:
                layer.__class__ = Linear  # the same map, by the quicker kernel

    def _series(self, batch: Batch, targets: np.ndarray) -> tuple[Tensor, Tensor]:
        """The context (B, S, T) and future (B, S, H) of these targets and all inputs, NaN where unknown."""
        before, ahead = np.split(batch.known, [self.lookback], axis=-1)
        steps = min(self.lookback, int(batch.length.max()))
        context = np.concatenate([batch.history[:, targets], batch.past, before], axis=1)[..., -steps:]
        context = np.where(np.arange(steps, 0, -1) > batch.length[:, None, None], np.nan, context)
        future = np.full((*context.shape[:2], self.task.horizon), np.nan)
        future[:, context.shape[1] - ahead.shape[1] :] = ahead
        return self._tensor(context), self._tensor(future)

    def _medians(self, context: Tensor, future: Tensor) -> Tensor:
        """(B, S, H). Past the network's longest horizon, its medians so far become context."""
        windows, series, horizon = future.shape
        layout = self.network.chronos_config
        groups = torch.arange(windows, device=self.device).repeat_interleave(series)  # windows never meet
        context = context.flatten(0, 1)
        for known in future.flatten(0, 1).split(layout.max_output_patches * layout.output_patch_size, -1):
            quantiles = self.network(
                context=context,
                group_ids=groups,
                future_covariates=known,
                num_output_patches=math.ceil(known.shape[-1] / layout.output_patch_size),
            ).quantile_preds
            median = quantiles[:, layout.quantiles.index(0.5), : known.shape[-1]]
            context = torch.cat([context, torch.where(known.isnan(), median, known)], -1)
        return context[:, -horizon:].unflatten(0, (windows, series))

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device, torch.float32)
