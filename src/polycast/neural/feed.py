"""Training windows, cut on the device that trains."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from polycast.core.windows import Windows
from polycast.models.baseline import Baseline
from polycast.neural.config import Shape


class Feed:
    """Holds each row once. A batch is one gather from a strided view, with no visit to the host."""

    def __init__(self, windows: Windows, baseline: Baseline, shape: Shape, known: int, device: torch.device) -> None:
        targets, first_known = len(windows.actuals), len(windows.inputs) - len(windows.schema.known)
        values, actuals = windows.inputs[: shape.variables].astype(np.float32), windows.actuals
        if not baseline.empty:
            usual = baseline.at(windows.clock[None], windows.inputs[None, first_known:])[0].astype(np.float32)
            values[:targets] -= usual
            actuals = actuals - usual
        ahead = np.concatenate(
            [
                windows.inputs[first_known:][:known],
                windows.calendar[: shape.calendar] if shape.calendar else values[:0],
            ],
            dtype=np.float32,
        )

        def strided(rows: np.ndarray, before: int, size: int) -> Tensor:
            """(cutoffs, columns, size), each window starting `before` its cutoff."""
            padded = functional.pad(torch.from_numpy(rows).to(device), (before, 0))
            return padded.unfold(1, size, 1).transpose(0, 1)

        self.history = strided(values, shape.lookback, shape.lookback)
        self.ahead = strided(ahead, shape.lookback, shape.lookback + shape.horizon)
        self.actuals = strided(actuals, 0, shape.horizon)
        self.known, self.has_gaps = known, bool(np.isnan(actuals).any())
        panel = windows.panel
        self.id_starts = (
            torch.from_numpy(np.repeat(panel.starts, panel.lengths)).to(device) if len(panel.starts) > 1 else None
        )

    def __call__(self, cutoffs: Tensor) -> tuple[tuple[Tensor, Tensor, Tensor], Tensor]:
        """The shell's inputs, and the actuals."""
        history, ahead = self.history[cutoffs], self.ahead[cutoffs]
        if self.id_starts is not None:
            absent = history.shape[-1] - (cutoffs - self.id_starts[cutoffs])
            history, ahead = _repeat_first(history, absent), _repeat_first(ahead, absent)
        return (history, ahead[:, : self.known], ahead[:, self.known :]), self.actuals[cutoffs]


def _repeat_first(windows: Tensor, absent: Tensor) -> Tensor:
    """Where a window reaches back into another id, repeat its own id's first row instead."""
    steps = torch.maximum(torch.arange(windows.shape[-1], device=windows.device), absent[:, None])
    return windows.gather(2, steps[:, None].expand_as(windows))
