"""How a fitted model did at some cutoffs."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from polycast.core.model import Model
from polycast.core.windows import Windows, thin
from polycast.evaluate.loop import VALUES_PER_BATCH, replay
from polycast.evaluate.metrics import Scorer

EXAMPLES_PER_ID = 8
EXAMPLE_VALUES = 500_000


@dataclass(frozen=True, eq=False)
class Score:
    model: str
    settings: dict[str, Any]
    windows: int
    metrics: dict[str, float | None]
    left_out: dict[str, int]  # values that are `missing`, or that `mape` or `mase` is not defined for
    by_series: dict[str, np.ndarray]  # metric -> (ids, targets)
    by_step: dict[str, np.ndarray]  # metric -> (horizon,)
    by_window: dict[str, np.ndarray]  # metric -> (windows,)
    example_cutoffs: np.ndarray  # (E,) rows of the panel: each id's last few windows, end to end
    examples: np.ndarray  # (1 + bounds, E, targets, horizon) in the data's own units
    explanation: dict[str, np.ndarray]  # see Model.explain
    notes: tuple[str, ...]
    epochs: int
    steps: int
    fit_seconds: float
    predict_seconds: float
    score_seconds: float

    def to_json(self) -> dict[str, Any]:
        shown = "model settings windows metrics left_out epochs steps fit_seconds predict_seconds score_seconds"
        return {name: getattr(self, name) for name in shown.split()}


def score(
    model: Model,
    windows: Windows,
    cutoffs: np.ndarray,
    seasonal_error: np.ndarray,
    fit_seconds: float = 0.0,
    batch_size: int | None = None,
) -> Score:
    scorer = Scorer(windows, model.task, seasonal_error)
    shown = _example_cutoffs(windows, cutoffs, model.task.horizon)
    examples = []
    start, score_seconds = time.perf_counter(), 0.0
    for some, batch, forecast in replay(model, windows, cutoffs, batch_size):
        scoring = time.perf_counter()
        scorer.add(some, batch, forecast)
        kept = np.flatnonzero(np.isin(some, shown))
        if len(kept):
            examples.append(batch.take(kept).own_units(forecast.take(kept)))
        score_seconds += time.perf_counter() - scoring
    predict_seconds = time.perf_counter() - start - score_seconds
    few = thin(cutoffs, max(1, min(512, VALUES_PER_BATCH // model.lookback) // len(windows.inputs)))
    return Score(
        model=model.name,
        settings=model.describe(),
        windows=len(cutoffs),
        metrics=scorer.metrics(),
        left_out=dict(scorer.left_out),
        by_series=scorer.by_series(),
        by_step=scorer.by_step(),
        by_window=scorer.by_window(),
        example_cutoffs=shown,
        examples=np.concatenate(examples, axis=1),
        explanation=model.explain(windows.batch(few, model.lookback, model.task.horizon, "calendar" in model.uses)),
        notes=tuple(model.notes),
        epochs=model.epochs,
        steps=model.steps,
        fit_seconds=fit_seconds,
        predict_seconds=predict_seconds,
        score_seconds=score_seconds,
    )


def _example_cutoffs(windows: Windows, cutoffs: np.ndarray, horizon: int) -> np.ndarray:
    """The first cutoff in each of an id's last few horizons, for as many ids as fit."""
    ids = windows.panel.owners(cutoffs)
    back = (windows.panel.ends[ids] - cutoffs - 1) // horizon
    first_in_stretch = np.append(True, (np.diff(back) != 0) | (np.diff(ids) != 0))
    room = max(1, EXAMPLE_VALUES // (len(windows.actuals) * horizon))
    each = np.clip(room // len(windows.panel.starts), 1, EXAMPLES_PER_ID)
    nearest = np.full(len(windows.panel.starts), back.max())
    np.minimum.at(nearest, ids, back)
    return cutoffs[first_in_stretch & (back < nearest[ids] + each)][:room]
