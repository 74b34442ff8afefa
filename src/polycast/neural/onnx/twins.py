"""Copies of fitted models that hold tensors for arrays, so that their own `predict` can be traced."""

import copy
import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from polycast.core.model import Model
from polycast.core.task import Batch, Forecast
from polycast.models.naive import Naive, SeasonalNaive
from polycast.models.ridge import Ridge
from polycast.neural.model import NeuralModel

REPEATERS = (Naive, SeasonalNaive)


def leaves(model: Model) -> list[Model]:
    """The models that a model is made of, or else itself."""
    parts = [model.inner] if hasattr(model, "inner") else getattr(model, "members", [])
    return [leaf for part in parts for leaf in leaves(part)] or [model]


def traceable(leaf: Model) -> bool:
    return isinstance(leaf, NeuralModel) or type(leaf) in (Ridge, *REPEATERS)


def twin(value: Any, networks: nn.ModuleList) -> Any:
    """`value` with a float64 tensor for each array in it. The networks met on the way join `networks`."""
    if isinstance(value, np.ndarray):
        return torch.tensor(value, dtype=torch.float64 if value.dtype.kind == "f" else None)
    if isinstance(value, list):
        return [twin(each, networks) for each in value]
    if not (isinstance(value, Model) or dataclasses.is_dataclass(value)):
        return value
    other: Any = copy.copy(value)
    if isinstance(value, NeuralModel):
        other.device = torch.device("cpu")
        other.restore(value.state())
        networks.append(other.shell.requires_grad_(False))
        other._forward = partial(_run_network, other)
    elif type(value) in REPEATERS:
        other.predict = _repeater(other.lookback, other.task.horizon)
    vars(other).update({name: twin(part, networks) for name, part in vars(other).items()})
    return other


def seasonal_naive(batch: Any, season: int, horizon: int) -> Tensor:
    """That of the baselines, without the masks that make a shape depend on the values."""
    repeated = batch.history[..., -season:][..., torch.arange(horizon) % season]
    return torch.where(batch.length[:, None, None] < season, batch.history[..., -1:], repeated)


def _repeater(season: int, horizon: int) -> Callable[[Batch], Forecast]:
    return lambda batch: Forecast(seasonal_naive(batch, season, horizon))  # type: ignore[arg-type]


def _run_network(model: NeuralModel, history: Tensor, batch: Any) -> Tensor:
    shell = model.shell
    past = shell.shape.variables - shell.targets
    values = torch.cat([history, batch.past[:, :past]], 1) if past else history
    known, calendar = batch.known[:, : model.known], batch.calendar[:, : shell.shape.calendar]
    return shell(values.float(), known.float(), calendar.float()).double()
