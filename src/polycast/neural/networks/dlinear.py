"""DLinear (Zeng et al., AAAI 2023)."""

from torch import Tensor, nn

from polycast.core.settings import Size
from polycast.neural.config import Shape, TrainConfig, check_odd
from polycast.neural.layers import DecomposedLinear
from polycast.neural.model import NeuralModel
from polycast.neural.sizing import Recipe


class DLinearConfig(TrainConfig, frozen=True):
    moving_avg: Size = 25

    def __post_init__(self) -> None:
        check_odd(self.moving_avg)


class DLinear(nn.Module):
    def __init__(self, config: DLinearConfig, shape: Shape) -> None:
        super().__init__()
        self.maps = DecomposedLinear(shape.lookback, shape.horizon, config.moving_avg)

    def forward(self, history: Tensor, calendar: Tensor) -> Tensor:
        return self.maps(history)


class DLinearModel(NeuralModel):
    Config, Network = DLinearConfig, DLinear
    recipe = Recipe(lr=2e-3, steps=600)
