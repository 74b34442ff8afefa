"""What lets any network use inputs that are known in advance."""

import torch
from torch import Tensor, nn

from polycast.neural.config import Shape
from polycast.neural.kernels import Linear

EFFECT_WIDTH = 64


class Shell(nn.Module):
    """A network that forecasts what is left once each step's known inputs have had their effect.

    The effect also reads the calendar, so a holiday can lower the morning and raise the noon.
    With no known input, this is the bare network.
    """

    def __init__(self, network: nn.Module, shape: Shape, targets: int, known: int) -> None:
        super().__init__()
        self.network, self.shape, self.targets, self.effect = network, shape, targets, None
        if known:
            last = Linear(EFFECT_WIDTH, shape.variables, bias=False)
            nn.init.zeros_(last.weight)
            first = Linear(known + 2 * shape.calendar, EFFECT_WIDTH)
            self.effect = nn.Sequential(first, nn.ReLU(), Linear(EFFECT_WIDTH, EFFECT_WIDTH), nn.ReLU(), last)

    def forward(self, history: Tensor, known: Tensor, calendar: Tensor) -> Tensor:
        """(B, targets + past, L), (B, K, L + H) and (B, F, L + H) to (B, targets, H)."""
        if self.effect is None:
            return self.network(history, calendar)[:, : self.targets]
        turn = 2 * torch.pi * calendar
        effect = self.effect(torch.cat([known, turn.sin(), turn.cos()], 1).mT).mT
        before, ahead = effect.split([self.shape.lookback, self.shape.horizon], -1)
        return (self.network(history - before, calendar) + ahead)[:, : self.targets]
