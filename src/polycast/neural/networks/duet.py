"""DUET (Qiu et al., KDD 2025): routed experts make a token of each variable; a learned mask links them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from polycast.core.settings import Depth, Share, Size
from polycast.neural.config import Loss, Shape, TransformerConfig, check_odd
from polycast.neural.kernels import Dropout, Linear, linear
from polycast.neural.layers import DecomposedLinear, Encoder, instance_norm
from polycast.neural.model import NeuralModel
from polycast.neural.sizing import Recipe


class DUETConfig(TransformerConfig, frozen=True):
    n_heads: Depth = 1
    loss: Loss = "Near"
    dropout: Share = 0.2
    fc_dropout: Share = 0.0
    num_experts: Depth = 2
    k: Depth = 1
    hidden_size: Size = 64
    moving_avg: Size = 25
    CI: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_odd(self.moving_avg)
        if self.k > self.num_experts:
            raise ValueError(f"k ({self.k}) must be at most num_experts ({self.num_experts})")


class Router(nn.Module):
    """Gates (..., experts) for each history (..., L), k of them above zero."""

    def __init__(self, config: DUETConfig, lookback: int) -> None:
        super().__init__()
        self.k, self.experts = config.k, config.num_experts
        self.clean, self.noise = (
            nn.Sequential(
                Linear(lookback, config.hidden_size, bias=False),
                nn.ReLU(),
                Linear(config.hidden_size, self.experts, bias=False),
            )
            for _ in range(2)
        )
        self.mix = nn.Parameter(torch.eye(self.experts))
        self.imbalance: Tensor | float = 0.0

    def forward(self, history: Tensor) -> Tensor:
        self.imbalance = 0.0  # lets go of the last step's graph, which CUDA's capture must not meet
        logits = clean = self.clean(history).float()
        if self.training:
            sigma = functional.softplus(self.noise(history).float()) + 0.01
            noisy = clean + sigma * torch.randn_like(clean)
            logits = (noisy @ self.mix).float()
        top, chosen = logits.softmax(-1).topk(min(self.k + 1, self.experts))
        kept = top[..., : self.k]
        gates = torch.zeros_like(logits).scatter(-1, chosen[..., : self.k], kept / (kept.sum(-1, keepdim=True) + 1e-6))
        if self.training and self.experts > 1:
            if self.k < self.experts:
                runner_up, last_kept = top[..., self.k :], kept[..., -1:]
                load = torch.special.ndtr((clean - torch.where(noisy > runner_up, runner_up, last_kept)) / sigma)
            else:
                load = (gates > 0).float()
            totals = torch.stack([gates, load]).flatten(1, -2).sum(1)
            self.imbalance = (totals.var(-1) / (totals.mean(-1).square() + 1e-10)).sum()
        return gates


class ChannelMask(nn.Module):
    """Which variables attend to which, (B, N, N), by a learned distance between their spectra."""

    def __init__(self, lookback: int) -> None:
        super().__init__()
        self.metric = nn.Parameter(torch.randn(lookback // 2 + 1, lookback // 2 + 1))

    def probability(self, history: Tensor) -> Tensor:
        spectra = torch.fft.rfft(history).abs()
        points = linear(spectra - spectra.mean(1, keepdim=True), self.metric)
        # Distances from a Gram matrix cancel between near-identical variables, unless it is in float64.
        points = points.to(torch.float32 if points.is_mps else torch.float64)
        gram = points @ points.mT
        norms = gram.diagonal(dim1=1, dim2=2)
        distance = (norms[:, :, None] + norms[:, None, :] - 2 * gram).float().clamp(min=0)
        diagonal = torch.eye(history.shape[1], device=history.device)
        closeness = (1 - diagonal) / (distance + 1e-10)
        return 0.99 * (closeness / closeness.detach().amax(-1, keepdim=True) + diagonal)

    def forward(self, history: Tensor) -> Tensor:
        with torch.autocast(history.device.type, enabled=False):
            p = self.probability(history)
        if not self.training:
            return (p > 0.5).float()
        # Between two classes, Gumbel-softmax is a sigmoid of the logits' difference plus logistic noise.
        soft = torch.sigmoid(2 * p.logit(1e-30) + torch.rand_like(p).logit(1e-7))
        return (soft > 0.5).float() + (soft - soft.detach())


class DUET(nn.Module):
    def __init__(self, config: DUETConfig, shape: Shape) -> None:
        super().__init__()
        self.independent = config.CI
        self.scale, self.shift = (
            nn.Parameter(torch.ones(shape.variables, 1)),
            nn.Parameter(torch.zeros(shape.variables, 1)),
        )
        self.router = Router(config, shape.lookback)
        self.experts = DecomposedLinear(shape.lookback, config.num_experts * config.d_model, config.moving_avg)
        self.mask = ChannelMask(shape.lookback) if shape.variables > 1 else None
        self.encoder = Encoder(config) if shape.variables > 1 else None
        self.head, self.drop = Linear(config.d_model, shape.horizon), Dropout(config.fc_dropout)
        self.probes = {"experts": "router"} | ({"mask": "mask"} if shape.variables > 1 else {})

    @property
    def extra_loss(self) -> Tensor | float:
        return self.router.imbalance

    def forward(self, history: Tensor, calendar: Tensor) -> Tensor:
        normed, mean, deviation = instance_norm(history)
        gates = self.router(history if self.independent else history.mean(1, keepdim=True))
        opinions = self.experts(normed * self.scale + self.shift).unflatten(-1, (self.router.experts, -1))
        tokens = (opinions * gates[..., None].to(opinions.dtype)).sum(2)  # (B, N, D)
        if self.mask is not None and self.encoder is not None:
            tokens = self.encoder(tokens, self.mask(history))
        return (self.drop(self.head(tokens)) - self.shift) / (self.scale + 1e-10) * deviation + mean


class DUETModel(NeuralModel):
    Config, Network = DUETConfig, DUET
    uses = frozenset({"past", "known"})
    recipe = Recipe(lr=1e-3, width=256, steps=1200)
