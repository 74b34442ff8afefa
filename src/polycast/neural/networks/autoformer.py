"""Autoformer (Wu et al., NeurIPS 2021): decomposition in every layer, and autocorrelation for attention."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from polycast.core.settings import Size
from polycast.neural.config import Seq2SeqConfig, Shape, check_odd
from polycast.neural.kernels import Dropout, Linear
from polycast.neural.layers import CircularConv, FeedForward, Projections, StepEmbedding, moving_average
from polycast.neural.model import NeuralModel
from polycast.neural.sizing import Recipe


class AutoformerConfig(Seq2SeqConfig, frozen=True):
    moving_avg: Size = 25

    def __post_init__(self) -> None:
        super().__post_init__()
        check_odd(self.moving_avg)


class Seasonal(nn.Module):
    """What is left of (B, T, D) once its moving average over T is taken out."""

    matrix: Tensor

    def __init__(self, steps: int, width: int) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.eye(steps) - moving_average(steps, width), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return torch.bmm(self.matrix.to(x.dtype).expand(x.shape[0], -1, -1), x)


class Autocorrelation(Projections):
    """Mixes copies of the values, shifted by the lags at which queries and keys agree most."""

    def __init__(self, config: AutoformerConfig, steps: int) -> None:
        super().__init__(config)
        self.lags = min(max(int(config.factor * math.log(steps)), 1), steps)

    def forward(self, x: Tensor, source: Tensor) -> Tensor:
        _, steps, width = x.shape
        source = source[:, :steps]
        query, key, value = self.query(x), self.key(source), self.value(source)
        # Entry (t, s) of key @ query.T belongs to the lag s - t. Keys past the source's end count as 0.
        time = torch.arange(steps, device=x.device)
        shifted = (time[: source.shape[1], None] + time) % steps
        agreement = (key @ query.mT).gather(2, shifted.expand(x.shape[0], -1, -1)).sum(1).float() / width
        chosen = (agreement.mean(0, keepdim=True) if self.training else agreement).topk(self.lags).indices
        chosen = chosen.expand(x.shape[0], -1)  # (B, lags)
        weights = agreement.gather(1, chosen).softmax(-1).to(value.dtype)
        rows = (time[:, None] + chosen[:, None]) % steps  # (B, T, lags)
        mixing = value.new_zeros(x.shape[0], steps, steps).scatter(2, rows, weights[:, None].expand_as(rows))
        return self.out(mixing[..., : source.shape[1]] @ value)


class CentredNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        normed = super().forward(input)
        return normed - normed.mean(1, keepdim=True)


class EncoderLayer(nn.Module):
    def __init__(self, config: AutoformerConfig, steps: int) -> None:
        super().__init__()
        self.attention, self.ffn = Autocorrelation(config, steps), FeedForward(config, bias=False)
        self.seasonal, self.drop = Seasonal(steps, config.moving_avg), Dropout(config.dropout)

    def forward(self, x: Tensor) -> Tensor:
        x = self.seasonal(x + self.drop(self.attention(x, x)))
        return self.seasonal(x + self.ffn(x))


class DecoderLayer(nn.Module):
    def __init__(self, config: AutoformerConfig, steps: int, variables: int) -> None:
        super().__init__()
        self.self_attention, self.cross_attention = Autocorrelation(config, steps), Autocorrelation(config, steps)
        self.ffn, self.trend_conv = FeedForward(config, bias=False), CircularConv(config.d_model, variables)
        self.seasonal, self.drop = Seasonal(steps, config.moving_avg), Dropout(config.dropout)

    def forward(self, x: Tensor, encoded: Tensor) -> tuple[Tensor, Tensor]:
        trend: Tensor | float = 0.0
        for step in (
            lambda x: self.drop(self.self_attention(x, x)),
            lambda x: self.drop(self.cross_attention(x, encoded)),
            self.ffn,
        ):
            whole = x + step(x)
            x = self.seasonal(whole)
            trend = trend + (whole - x)
        return x, self.trend_conv(trend)


class Autoformer(nn.Module):
    def __init__(self, config: AutoformerConfig, shape: Shape) -> None:
        super().__init__()
        self.shape, self.labels = shape, config.labels(shape)
        self.seasonal = Seasonal(shape.lookback, config.moving_avg)
        self.embed = StepEmbedding(config, shape.variables, shape.calendar, None)
        self.decoder_embed = StepEmbedding(config, shape.variables, shape.calendar, None)
        layers = (EncoderLayer(config, shape.lookback) for _ in range(config.e_layers))
        self.encoder = nn.Sequential(*layers, CentredNorm(config.d_model))
        steps = self.labels + shape.horizon
        self.decoder = nn.ModuleList(DecoderLayer(config, steps, shape.variables) for _ in range(config.d_layers))
        self.norm, self.head = CentredNorm(config.d_model), Linear(config.d_model, shape.variables)

    def forward(self, history: Tensor, calendar: Tensor) -> Tensor:
        lookback, start = self.shape.lookback, self.shape.lookback - self.labels
        encoded = self.encoder(self.embed(history, calendar[..., :lookback]))
        seasonal = self.seasonal(history.mT).mT[..., start:]
        x = self.decoder_embed(functional.pad(seasonal, (0, self.shape.horizon)), calendar[..., start:])
        trend = history.mean(-1)[:, None]  # the running trend's label steps never reach the forecast
        for layer in self.decoder:
            x, change = layer(x, encoded)
            trend = trend + change
        return (self.head(self.norm(x)) + trend)[:, self.labels :].mT


class AutoformerModel(NeuralModel):
    Config, Network = AutoformerConfig, Autoformer
    uses = frozenset({"past", "known", "calendar"})
    recipe = Recipe(lr=1e-3, width=32, steps=600, lookback=96, mixes_steps=True)
