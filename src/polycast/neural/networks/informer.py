"""Informer (Zhou et al., AAAI 2021): only the queries that stand out get attention."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from polycast.neural.config import Loss, Seq2SeqConfig, Shape
from polycast.neural.kernels import Dropout, Linear
from polycast.neural.layers import (
    CircularConv,
    EncoderLayer,
    FeedForward,
    Projections,
    StepEmbedding,
    instance_norm,
    quiet,
)
from polycast.neural.model import NeuralModel
from polycast.neural.sizing import Recipe


class InformerConfig(Seq2SeqConfig, frozen=True):
    loss: Loss = "MSE"
    distil: bool = True
    normalize: bool = True
    quiet_head: bool = True


class SparseAttention(Projections):
    def __init__(self, config: InformerConfig, causal: bool = False) -> None:
        super().__init__(config)
        self.factor, self.causal = config.factor, causal

    def forward(self, x: Tensor, source: Tensor) -> Tensor:
        values = self.value(source)
        query, key = self.split(self.query(x)).contiguous(), self.split(self.key(source)).contiguous()
        top = self.top_queries(query.detach(), key.detach())[..., None]  # (B, heads, U, 1)
        rows = top.expand(-1, -1, -1, query.shape[-1])
        scores = (query.gather(2, rows) * query.shape[-1] ** -0.5) @ key.mT
        if self.causal:
            scores = scores.masked_fill(torch.arange(key.shape[2], device=x.device) > top, -math.inf)
        attended = scores.softmax(-1) @ self.split(values)
        lazy = values.cumsum(1) if self.causal else values.mean(1, keepdim=True).expand(-1, x.shape[1], -1)
        mixed = lazy.unflatten(-1, (self.heads, -1)).scatter(
            1, rows.transpose(1, 2), attended.transpose(1, 2).to(lazy.dtype)
        )
        return self.out(mixed.flatten(2))

    def top_queries(self, query: Tensor, key: Tensor) -> Tensor:
        """Those whose largest score on a sample of the keys is furthest above their mean score."""
        keys, sampled = key.shape[2], self.few(key.shape[2])
        if self.training:
            sample = torch.randint(keys, (sampled,), device=key.device)
        else:
            sample = torch.arange(sampled, device=key.device) * keys // sampled
        scores = key[:, :, sample] @ query.mT  # (B, heads, U, Q)
        return (scores.amax(2) - scores.sum(2) / keys).topk(self.few(query.shape[2]), sorted=False).indices

    def few(self, length: int) -> int:
        return max(1, min(length, self.factor * math.ceil(math.log(length))))


class Distil(nn.Module):
    """Halves the steps between two encoder layers."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv, self.norm = CircularConv(width, width, bias=True, wrap=2), nn.BatchNorm1d(width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        x = self.norm(x.flatten(0, 1)).view_as(x)
        pooled = functional.max_pool2d(x.mT[:, :, None], (1, 3), (1, 2), (0, 1))  # channels last: no copy
        return functional.elu(pooled[:, :, 0].mT)  # ELU rises, so it can follow the pooling


class DecoderLayer(nn.Module):
    def __init__(self, config: InformerConfig) -> None:
        super().__init__()
        self.self_attention, self.cross_attention = SparseAttention(config, causal=True), SparseAttention(config)
        self.ffn, self.drop = FeedForward(config), Dropout(config.dropout)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(config.d_model) for _ in range(3))

    def forward(self, x: Tensor, encoded: Tensor, skip: int) -> Tensor:
        """The first `skip` steps get no output."""
        x = self.norm1(x + self.drop(self.self_attention(x, x)))
        x = self.norm2(x[:, skip:] + self.drop(self.cross_attention(x, encoded)[:, skip:]))
        return self.norm3(x + self.ffn(x))


class Informer(nn.Module):
    def __init__(self, config: InformerConfig, shape: Shape) -> None:
        super().__init__()
        self.shape, self.labels, self.normalize = shape, config.labels(shape), config.normalize
        self.embed = StepEmbedding(config, shape.variables, shape.calendar, shape.lookback)
        self.decoder_embed = StepEmbedding(config, shape.variables, shape.calendar, self.labels + shape.horizon)
        stages: list[nn.Module] = [EncoderLayer(config, SparseAttention)]
        for _ in range(config.e_layers - 1):
            stages += [
                Distil(config.d_model) if config.distil else nn.Identity(),
                EncoderLayer(config, SparseAttention),
            ]
        self.encoder = nn.Sequential(*stages, nn.LayerNorm(config.d_model))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.d_layers))
        self.norm, self.head = nn.LayerNorm(config.d_model), Linear(config.d_model, shape.variables)
        if config.quiet_head:
            quiet(self.head)

    def forward(self, history: Tensor, calendar: Tensor) -> Tensor:
        lookback, start = self.shape.lookback, self.shape.lookback - self.labels
        normed, mean, deviation = instance_norm(history) if self.normalize else (history, 0.0, 1.0)
        encoded = self.encoder(self.embed(normed, calendar[..., :lookback]))
        x = self.decoder_embed(functional.pad(history[..., start:], (0, self.shape.horizon)), calendar[..., start:])
        for layer in self.decoder:
            x = layer(x, encoded, self.labels if layer is self.decoder[-1] else 0)
        return self.head(self.norm(x)).mT * deviation + mean


class InformerModel(NeuralModel):
    Config, Network = InformerConfig, Informer
    uses = frozenset({"past", "known", "calendar"})
    recipe = Recipe(lr=1e-3, width=32, steps=800, lookback=96, mixes_steps=True)
