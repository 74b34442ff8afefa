"""Losses, each the mean over the actuals that are present."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional


def near_loss(forecast: Tensor, actual: Tensor) -> Tensor:
    """MAE in which far steps, being mostly noise, count less (Wang et al., CARD)."""
    weights = torch.arange(1, actual.shape[-1] + 1, device=actual.device).rsqrt()
    return ((forecast - actual).abs() * (weights / weights.mean())).mean()


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "MSE": functional.mse_loss,
    "MAE": functional.l1_loss,
    "Huber": partial(functional.huber_loss, delta=0.5),
    "Near": near_loss,
}


def masked_loss(name: str, forecast: Tensor, actual: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and the number of actuals that it is the mean over."""
    seen = ~actual.isnan()
    count = seen.sum()
    loss = LOSSES[name](torch.where(seen, forecast, 0), actual.nan_to_num())
    return loss * actual.numel() / count.clamp(min=1), count
