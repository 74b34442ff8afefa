"""What any network can be given from outside: inputs that are known in advance, and a logarithmic scale."""

import torch
from torch import Tensor, nn

from polycast.neural.config import Shape
from polycast.neural.kernels import Linear
from polycast.neural.layers import instance_norm

EFFECT_WIDTH = 64
LOG_MARGIN = 0.3  # in deviations: how far below a window's lowest value its logarithms count from
LOG_HEADROOM = 1.5  # above a window's highest logarithm, or one wild output would be huge


class Shell(nn.Module):
    """A network that forecasts what is left once each step's known inputs have had their effect.

    The effect also reads the calendar, so a holiday can lower the morning and raise the noon.
    With no known input, this is the bare network.
    """

    def __init__(self, network: nn.Module, shape: Shape, targets: int, known: int, log: bool) -> None:
        super().__init__()
        self.network, self.shape, self.targets, self.log, self.effect = network, shape, targets, log, None
        if known:
            last = Linear(EFFECT_WIDTH, shape.variables, bias=False)
            nn.init.zeros_(last.weight)
            first = Linear(known + 2 * shape.calendar, EFFECT_WIDTH)
            self.effect = nn.Sequential(first, nn.ReLU(), Linear(EFFECT_WIDTH, EFFECT_WIDTH), nn.ReLU(), last)

    def forward(self, history: Tensor, known: Tensor, calendar: Tensor) -> Tensor:
        """(B, targets + past, L), (B, K, L + H) and (B, F, L + H) to (B, targets, H)."""
        if self.effect is None:
            return self._forecast(history, calendar)[:, : self.targets]
        turn = 2 * torch.pi * calendar
        effect = self.effect(torch.cat([known, turn.sin(), turn.cos()], 1).mT).mT
        before, ahead = effect.split([self.shape.lookback, self.shape.horizon], -1)
        return (self._forecast(history - before, calendar) + ahead)[:, : self.targets]

    def _forecast(self, history: Tensor, calendar: Tensor) -> Tensor:
        if not self.log:
            return self.network(history, calendar)
        normed, mean, deviation = instance_norm(history)
        base = normed.amin(-1, keepdim=True) - LOG_MARGIN
        logs = (normed - base).log()
        ahead = torch.minimum(self.network(logs, calendar).float(), logs.amax(-1, keepdim=True) + LOG_HEADROOM)
        return (ahead.exp() + base) * deviation + mean
