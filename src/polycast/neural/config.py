"""Settings that all networks share."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import msgspec

from polycast.core.settings import Count, Depth, Positive, Settings, Share, Size

if TYPE_CHECKING:  # None until the model is fitted, and a number wherever a network reads it
    AutoSize = int
    AutoCount = int
    AutoRate = float
else:
    AutoSize, AutoCount, AutoRate = Size | None, Count | None, Positive | None
AUTO: Any = None
Loss = Literal["MSE", "MAE", "Huber", "Near"]


class Shape(NamedTuple):
    lookback: int
    horizon: int
    variables: int
    calendar: int  # features


class TrainConfig(Settings, frozen=True):
    loss: Loss = "MAE"
    lr: AutoRate = AUTO
    lradj: Literal["cycle", "type1", "type3", "constant"] = "cycle"
    batch_size: AutoSize = AUTO
    num_epochs: Count | None = None  # passes over all training windows
    max_steps: AutoCount = AUTO
    length: Annotated[float, msgspec.Meta(gt=0, le=1000)] = 1.0  # times the automatic number of steps
    patience: Count = 3
    weight_decay: Share = 0.0
    profile: Size = 1  # the period of a seasonal profile to take out first; 1 for none
    log: bool = False  # forecast logarithms, which suits peaks above a floor
    precision: Literal["auto", "float32", "bfloat16"] = "auto"  # of training; forecasts are always float32
    cuda_graph: bool = False


class TransformerConfig(TrainConfig, frozen=True):
    d_model: AutoSize = AUTO
    d_ff: AutoSize = AUTO
    n_heads: Depth = 4
    e_layers: Depth = 1
    dropout: Share = 0.1

    def __post_init__(self) -> None:
        if self.d_model and self.d_model % self.n_heads:
            raise ValueError(f"d_model ({self.d_model}) must be a multiple of n_heads ({self.n_heads})")


class Seq2SeqConfig(TransformerConfig, frozen=True):
    e_layers: Depth = 2
    d_layers: Depth = 1
    factor: Depth = 1
    label_len: Annotated[int, msgspec.Meta(ge=0)] | None = None

    def labels(self, shape: Shape) -> int:
        """The history steps that the decoder starts from."""
        usual = shape.horizon if shape.variables == 1 else shape.lookback // 2
        return min(usual if self.label_len is None else self.label_len, shape.lookback)


def check_odd(moving_avg: int) -> None:
    if moving_avg % 2 == 0:
        raise ValueError(f"moving_avg must be odd, not {moving_avg}")
