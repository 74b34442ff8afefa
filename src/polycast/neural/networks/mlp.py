"""A residual perceptron over each variable's history: cheap, and unlike the transformers in its errors."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from polycast.core.settings import Depth, Share
from polycast.core.windows import Training
from polycast.neural.config import AUTO, AutoSize, Shape, TrainConfig
from polycast.neural.kernels import Dropout, Linear
from polycast.neural.layers import FeedForward, instance_norm, quiet
from polycast.neural.model import NeuralModel
from polycast.neural.sizing import Recipe

ROWS_FOR_CONTEXT = 2000


class MLPConfig(TrainConfig, frozen=True):
    d_model: AutoSize = AUTO
    d_ff: AutoSize = AUTO
    e_layers: Depth = 2
    dropout: Share = 0.2
    context: bool | None = None  # also read the window's level and spread, the calendar, and which variable it is


class MLP(nn.Module):
    def __init__(self, config: MLPConfig, shape: Shape) -> None:
        super().__init__()
        self.lookback = shape.lookback
        self.embed = Linear(shape.lookback, config.d_model)
        self.context = Linear(2 + 3 * shape.calendar, config.d_model, bias=False) if config.context else None
        self.identity = nn.Parameter(torch.zeros(shape.variables, config.d_model)) if config.context else None
        self.blocks = nn.ModuleList(FeedForward(config) for _ in range(config.e_layers))  # type: ignore[arg-type]
        self.drop = Dropout(config.dropout)
        self.head = quiet(Linear(config.d_model, shape.horizon))

    def forward(self, history: Tensor, calendar: Tensor) -> Tensor:
        normed, mean, deviation = instance_norm(history)
        x = self.embed(normed)
        if self.context is not None and self.identity is not None:
            now = calendar[:, None, :, self.lookback].expand(-1, history.shape[1], -1)
            turn = 2 * torch.pi * now
            facts = torch.cat([functional.softsign(mean), deviation.log() / 2, now, turn.sin(), turn.cos()], -1)
            x = x + self.context(facts) + self.identity.to(x.dtype)
        for block in self.blocks:
            x = x + block(x)
        return self.head(self.drop(x)) * deviation + mean


class MLPModel(NeuralModel):
    Config, Network = MLPConfig, MLP
    uses = frozenset({"known", "calendar"})
    recipe = Recipe(lr=1e-3, width=256, steps=1000)

    def fit(self, data: Training) -> None:
        # In a short series, a window's level gives away its future, since both went into the scaling.
        self.config = self.config.sized(context=bool(np.median(data.train_rows) >= ROWS_FOR_CONTEXT))
        super().fit(data)
