"""Fitting a model to forecast the real future: choose on earlier rows, check on the latest, learn from all."""

import numpy as np

from polycast.compose.bounded import Bounded
from polycast.core import catalog
from polycast.core.errors import plural
from polycast.core.panel import Panel
from polycast.core.scaling import Scaling
from polycast.core.windows import Training, Windows, thin
from polycast.data.read import Dataset
from polycast.evaluate.evidence import Evaluation
from polycast.evaluate.loop import sample_size
from polycast.evaluate.metrics import seasonal_error
from polycast.evaluate.score import score
from polycast.evaluate.splits import Split, held_out, require_rows, suits

MOST_HORIZONS_CHECKED = 30


def fit_for_future(model: Bounded, dataset: Dataset) -> tuple[Scaling, Evaluation | None]:
    """Returns the scaling that the model works in, and its check if there were rows for one."""
    panel, horizon = dataset.panel, model.task.horizon
    require_rows(lambda lengths: Split.of(lengths, lengths, horizon), panel.lengths, model, tested=False)
    split = _with_check(panel, model) or Split.of(panel.lengths, panel.lengths, horizon)
    data = split.training(panel)
    model.fit(data)

    unit = seasonal_error(data.windows.panel, panel.schema.season)
    scaling = Scaling.fit(panel, split.train, split.seen)  # as it was, unless a series first moves in the last rows
    data = Training(Windows(panel, scaling), panel.starts + split.train)
    check = None
    if len(cutoffs := split.test_cutoffs(panel, horizon)):
        check = _check(model, dataset, data, cutoffs, unit)
        model.calibrate(data)
    model.update(data)
    return scaling, check


def _with_check(panel: Panel, model: Bounded) -> Split | None:
    """A split whose last rows are kept for the check, unless the model needs them more."""
    horizon, lengths = model.task.horizon, panel.lengths
    kept = held_out(lengths, horizon).clip(max=max(MOST_HORIZONS_CHECKED * horizon, 1000))
    split = Split.of(lengths - np.where(kept >= horizon, kept, 0), lengths, horizon)
    roomy = split.train.max() >= 2 * max(horizon, min(panel.schema.season, 24))
    return split if roomy and suits(split, model, tested=True) else None


def _check(model: Bounded, dataset: Dataset, data: Training, cutoffs: np.ndarray, unit: np.ndarray) -> Evaluation:
    models = (
        [model]
        if model.name == "seasonal_naive"
        else [model, catalog.create("seasonal_naive", model.task, model.runtime)]
    )
    for baseline in models[1:]:
        baseline.fit(data)
    cutoffs = thin(cutoffs, max(sample_size(model, data.windows), len(dataset.panel.starts)))
    scores = tuple(score(each, data.windows, cutoffs, unit) for each in models)
    method = (
        f"{plural(len(cutoffs), 'forecast')} of {plural(model.task.horizon, 'step')} on the latest rows, "
        "made before the model learned from them."
    )
    return Evaluation(dataset.name, dataset.panel, model.task, scores, method, dataset.notes)
