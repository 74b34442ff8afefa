"""PatchTST (Nie et al., ICLR 2023): a token is a patch of one variable, and variables never meet."""

import torch
from torch import Tensor, nn

from polycast.core.settings import Size
from polycast.neural.config import Shape, TransformerConfig
from polycast.neural.kernels import Dropout, Linear
from polycast.neural.layers import Encoder, instance_norm, positions
from polycast.neural.model import NeuralModel
from polycast.neural.sizing import Recipe


class PatchTSTConfig(TransformerConfig, frozen=True):
    patch_len: Size = 16
    stride: Size = 8


class PatchTST(nn.Module):
    steps: Tensor
    positions: Tensor

    def __init__(self, config: PatchTSTConfig, shape: Shape) -> None:
        super().__init__()
        patches = max(shape.lookback - config.patch_len, -config.stride) // config.stride + 2
        steps = torch.arange(patches)[:, None] * config.stride + torch.arange(config.patch_len)
        self.register_buffer("steps", steps.clamp(max=shape.lookback - 1), persistent=False)  # repeats the last
        self.register_buffer("positions", positions(patches, config.d_model), persistent=False)
        self.embed, self.drop = Linear(config.patch_len, config.d_model, bias=False), Dropout(config.dropout)
        self.encoder = Encoder(config)
        self.head = Linear(config.d_model * patches, shape.horizon)

    def forward(self, history: Tensor, calendar: Tensor) -> Tensor:
        normed, mean, deviation = instance_norm(history)
        tokens = self.embed(normed.flatten(0, 1)[:, self.steps])  # (B N, patches, D)
        encoded = self.encoder(self.drop(tokens + self.positions.to(tokens.dtype)))
        # The head reads the features patch by patch, as they lie in memory.
        forecast = self.drop(self.head(encoded.flatten(1)))
        return forecast.unflatten(0, (-1, history.shape[1])) * deviation + mean


class PatchTSTModel(NeuralModel):
    Config, Network = PatchTSTConfig, PatchTST
    recipe = Recipe(lr=5e-4, width=64, steps=600, lookback=336)
