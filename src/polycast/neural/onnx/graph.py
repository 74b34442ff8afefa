"""All that `predict` does once a table is read, as one module."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from polycast.core.panel import Panel
from polycast.core.scaling import Scaling
from polycast.core.task import Batch
from polycast.neural.onnx.clock import Clock, strict_index
from polycast.neural.onnx.twins import seasonal_naive, twin


class Graph(nn.Module):
    """Inputs and outputs are (batch, steps, columns), as rows lie in a table. NaN means missing."""

    def __init__(self, model: Any, scaling: Scaling, latest: Panel) -> None:
        """`model` is a fitted `Bounded`."""
        super().__init__()
        self.networks = nn.ModuleList()
        self.model, self.schema = twin(model, self.networks), latest.schema
        self.clock = Clock(latest.schema.step, latest.times)
        self.center, self.scale, self.signed = (
            torch.tensor(np.ascontiguousarray(part.T[..., None]))
            for part in (scaling.center, scaling.scale, scaling.signed)
        )

    def forward(
        self, history: Tensor, time: Tensor, known: Tensor | None = None, id: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """The forecast and then its bounds."""
        model, batch = self.model, self._batch(history.mT, time, known, id)
        point = model.inner.predict(batch.last(model.inner.lookback)).point
        short = batch.length[:, None, None] < model.shortest_history
        point = torch.where(short, seasonal_naive(batch, model.season, model.task.horizon), point)
        forecast = model.finish(point, batch)
        parts = [forecast.point, *([] if forecast.quantiles is None else forecast.quantiles.unbind())]
        return tuple(torch.where(part == batch.floor, 0, part * batch.scale + batch.center).mT for part in parts)

    def _batch(self, history: Tensor, time: Tensor, known: Tensor | None, id: Tensor | None) -> Any:
        """What `Windows.batch` gives, in tensors. Rows of NaN at the start are steps before the id began."""
        targets, observed, lookback = len(self.schema.targets), history.shape[1], history.shape[2]
        ids = torch.zeros_like(time[:, 0]) if id is None else strict_index(id, len(self.center))
        center, scale = self.center[ids], self.scale[ids]
        length = ((~history.isnan()).sum(1).cumsum(-1) > 0).sum(-1)
        rows = torch.maximum(torch.arange(time.shape[1]), (lookback - length)[:, None])
        time = time.gather(1, rows)
        values = _filled((history - center[:, :observed]) / scale[:, :observed])
        if known is None:
            known = time[:, None][:, :0].double()
        else:
            known = known.mT.gather(2, rows[:, None].expand(-1, known.shape[2], -1))
            known = _filled((known - center[:, observed:]) / scale[:, observed:])
        signed = (self.signed[ids][:, :targets]) | ((history[:, :targets] < 0).sum(-1, keepdim=True) > 0)
        center, scale = center[:, :targets], scale[:, :targets]
        fields: dict[str, Any] = {
            "history": values[:, :targets],
            "past": values[:, targets:],
            "known": known,
            "calendar": self.clock.calendar(time) if "calendar" in self.model.uses else known[:, :0],
            "clock": self.clock.count(time),
            "length": length,
            "center": center,
            "scale": scale,
            "floor": torch.where(signed, -torch.inf, -center / scale),
        }
        return Batch(**fields)


def _filled(values: Tensor) -> Tensor:
    """A gap takes the last value before it, else the first after it, else the mean."""
    values = _carried(_carried(values).flip(-1)).flip(-1)
    return torch.where(values.isnan(), 0, values)


def _carried(values: Tensor) -> Tensor:
    """Each round doubles how far a value has been carried forward."""
    for doubling in range((values.shape[-1] - 1).bit_length()):
        reach = 2**doubling
        earlier = functional.pad(values[..., :-reach], (reach, 0), value=torch.nan)
        values = torch.where(values.isnan(), earlier, values)
    return values
