"""iTransformer (Liu et al., ICLR 2024): a token is one variable's whole history."""

import torch
from torch import Tensor, nn

from polycast.core.settings import Depth, Share
from polycast.neural.config import Shape, TransformerConfig
from polycast.neural.kernels import Dropout, Linear
from polycast.neural.layers import Encoder, instance_norm
from polycast.neural.model import NeuralModel
from polycast.neural.sizing import Recipe


class ITransformerConfig(TransformerConfig, frozen=True):
    e_layers: Depth = 2
    dropout: Share = 0.2
    calendar: bool = True


class ITransformer(nn.Module):
    def __init__(self, config: ITransformerConfig, shape: Shape) -> None:
        super().__init__()
        self.calendar_tokens = config.calendar
        self.embed, self.drop = Linear(shape.lookback, config.d_model), Dropout(config.dropout)
        self.encoder = Encoder(config)
        self.head = Linear(config.d_model, shape.horizon)
        self.probes = {"attention": f"encoder.layers.{config.e_layers - 1}.attention.softmax"}

    def forward(self, history: Tensor, calendar: Tensor) -> Tensor:
        _, variables, lookback = history.shape
        rows, mean, deviation = instance_norm(history)
        if self.calendar_tokens:
            rows = torch.cat([rows, calendar[..., :lookback]], 1)
        encoded = self.encoder(self.drop(self.embed(rows)), keep=variables)
        return self.head(encoded) * deviation + mean


class ITransformerModel(NeuralModel):
    Config, Network = ITransformerConfig, ITransformer
    uses = frozenset({"past", "known", "calendar"})
    recipe = Recipe(lr=5e-4, width=128, steps=800, lookback=336)
