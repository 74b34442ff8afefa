"""Layers that several networks share."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from polycast.neural.config import TransformerConfig
from polycast.neural.kernels import Dropout, Linear, linear

MASKED_SCORE = -math.log(1e10)


def instance_norm(history: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each window's variables at mean 0 and deviation 1, with the mean and deviation to undo it."""
    mean = history.detach().mean(-1, keepdim=True)
    centred = history - mean
    deviation = (centred.detach().square().mean(-1, keepdim=True) + 1e-5).sqrt()
    return centred / deviation, mean, deviation


def moving_average(length: int, width: int) -> Tensor:
    """The (length, length) matrix that takes a centred moving average, repeating the end values."""
    sources = (torch.arange(length)[:, None] + torch.arange(width) - width // 2).clamp(0, length - 1)
    return torch.zeros(length, length).scatter_add_(1, sources, torch.full(sources.shape, 1 / width))


def positions(length: int, width: int) -> Tensor:
    """Sines and cosines, interleaved: (length, width)."""
    feature = torch.arange(width)
    angles = torch.arange(length)[:, None] / 10000 ** (feature // 2 * 2 / width)
    return torch.where(feature % 2 == 0, angles.sin(), angles.cos())


def quiet(head: Linear) -> Linear:
    """Start a head near zero, so that training begins from the level it adds to, and not from noise."""
    with torch.no_grad():
        for weight in head.parameters():
            weight.mul_(0.1)
    return head


class DecomposedLinear(nn.Module):
    """One map of the trend plus one of the rest. Decomposition is linear, so it folds into one matrix."""

    average: Tensor

    def __init__(self, lookback: int, outputs: int, moving_avg: int) -> None:
        super().__init__()
        self.seasonal, self.trend = Linear(lookback, outputs), Linear(lookback, outputs)
        nn.init.constant_(self.seasonal.weight, 1 / lookback)
        nn.init.constant_(self.trend.weight, 1 / lookback)
        self.register_buffer("average", moving_average(lookback, moving_avg).T.contiguous(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.seasonal.weight + linear(self.trend.weight - self.seasonal.weight, self.average)
        return linear(x, weight, self.seasonal.bias + self.trend.bias)


class CircularConv(nn.Conv1d):
    """A width-3 convolution over the steps of (B, T, C), as one matrix product."""

    def __init__(self, inputs: int, outputs: int, bias: bool = False, wrap: int = 1) -> None:
        super().__init__(inputs, outputs, 3, bias=bias)
        self.wrap = wrap

    def forward(self, input: Tensor) -> Tensor:
        steps = input.shape[1]
        padded = input.index_select(1, torch.arange(-self.wrap, steps + self.wrap, device=input.device) % steps)
        taps = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], -1)
        return linear(taps, self.weight.transpose(1, 2).flatten(1), self.bias)


class StepEmbedding(nn.Module):
    """(B, N, T) values and (B, F, T) calendar features to (B, T, D) tokens."""

    positions: Tensor | None

    def __init__(self, config: TransformerConfig, variables: int, features: int, steps: int | None) -> None:
        """With `steps`, positions are added."""
        super().__init__()
        self.values = CircularConv(variables, config.d_model)
        nn.init.kaiming_normal_(self.values.weight, nonlinearity="leaky_relu")
        self.calendar = Linear(features, config.d_model, bias=False) if features else None
        self.register_buffer("positions", positions(steps, config.d_model) if steps else None, persistent=False)
        self.drop = Dropout(config.dropout)

    def forward(self, values: Tensor, calendar: Tensor) -> Tensor:
        tokens = self.values(values.mT)
        if self.calendar is not None:
            tokens = tokens + self.calendar(calendar.mT)
        return self.drop(tokens if self.positions is None else tokens + self.positions.to(tokens.dtype))


class Projections(nn.Module):
    """Attention's four maps, around whichever way a subclass mixes the values."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.heads = config.n_heads
        self.query, self.key, self.value, self.out = (Linear(config.d_model, config.d_model) for _ in range(4))

    def split(self, x: Tensor) -> Tensor:
        """(B, T, D) to (B, heads, T, D / heads)."""
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def join(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2).flatten(2)


class Attention(Projections):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config)
        self.softmax, self.drop = nn.Softmax(-1), Dropout(config.dropout)

    def forward(self, x: Tensor, source: Tensor, mask: Tensor | None = None) -> Tensor:
        """Where the (B, T, T) mask is 0, a score is damped rather than cut."""
        query, key, value = self.split(self.query(x)), self.split(self.key(source)), self.split(self.value(source))
        scores = query @ key.mT
        if mask is not None:
            scores = torch.addcmul((mask[:, None].detach() - 1) * -MASKED_SCORE, scores, mask[:, None])
        weights = self.softmax(scores * query.shape[-1] ** -0.5)
        return self.out(self.join(self.drop(weights) @ value))


class FeedForward(nn.Module):
    def __init__(self, config: TransformerConfig, bias: bool = True) -> None:
        super().__init__()
        self.up, self.down = Linear(config.d_model, config.d_ff, bias), Linear(config.d_ff, config.d_model, bias)
        self.drop = Dropout(config.dropout)

    def forward(self, x: Tensor) -> Tensor:
        return self.drop(self.down(self.drop(functional.gelu(self.up(x)))))


class EncoderLayer(nn.Module):
    def __init__(self, config: TransformerConfig, attention: Callable[..., nn.Module] = Attention) -> None:
        super().__init__()
        self.attention, self.ffn, self.drop = attention(config), FeedForward(config), Dropout(config.dropout)
        self.norm1, self.norm2 = nn.LayerNorm(config.d_model), nn.LayerNorm(config.d_model)

    def forward(self, tokens: Tensor, *mask: Tensor, keep: int | None = None) -> Tensor:
        """With `keep`, only that many first tokens get an output."""
        x = tokens if keep is None else tokens[:, :keep].contiguous()
        x = self.norm1(x + self.drop(self.attention(x, tokens, *mask)))
        return self.norm2(x + self.ffn(x))


class Encoder(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.e_layers))
        self.norm = nn.LayerNorm(config.d_model)

    def forward(self, x: Tensor, *mask: Tensor, keep: int | None = None) -> Tensor:
        *early, last = self.layers
        for layer in early:
            x = layer(x, *mask)
        return self.norm(last(x, *mask, keep=keep))
