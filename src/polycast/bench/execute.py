"""Running one job in this process."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polycast.api.backtest import evaluate
from polycast.bench.job import Job, Result, packed
from polycast.compose.bounded import Bounded
from polycast.core.errors import PolycastError
from polycast.core.model import Model
from polycast.core.panel import Panel
from polycast.core.runtime import Runtime
from polycast.core.task import Batch, Forecast
from polycast.core.windows import Training, thin
from polycast.data.options import ReadOptions
from polycast.data.read import Dataset
from polycast.evaluate.loop import errors, sample_size
from polycast.evaluate.metrics import METRICS
from polycast.evaluate.score import Score
from polycast.evaluate.splits import require_rows

MANY_IDS = 10  # from here on ids, and not windows, are the units that statistical tests count


class Watched(Bounded):
    """Scores the validation rows while it has not yet learned from them, and may keep its test forecasts."""

    def __init__(self, inner: Model, job: Job) -> None:
        super().__init__(inner, job.guarded)
        self.job, self.validation_seconds = job, 0.0
        self.validation: dict[str, float] = {}
        self.forecasts: list[np.ndarray] = []

    def fit(self, data: Training) -> None:
        super().fit(data)
        start = time.perf_counter()
        if self.job.scored_on != "test":
            self.validation = _validate(self, data)
        self.validation_seconds = time.perf_counter() - start
        self.forecasts.clear()

    def predict(self, batch: Batch) -> Forecast:
        forecast = super().predict(batch)
        if self.job.keep_forecasts:
            self.forecasts.append(batch.own_units(forecast)[0].astype(np.float32))
        return forecast


@dataclass(frozen=True)
class Fit:
    """What is kept of one fitted model."""

    validation: dict[str, float]
    forecasts: list[np.ndarray]
    seconds: float
    score: Score | None


def execute(job: Job, kind: type[Model], panel: Panel, device: str = "auto") -> Result:
    fits = list(_fits(job, kind, panel, Runtime(job.seed, device, progress=False)))
    validation, seconds = _means([fit.validation for fit in fits]), sum(fit.seconds for fit in fits)
    scores = [fit.score for fit in fits if fit.score]
    if not scores:
        return Result(job, validation=validation, fit_seconds=seconds)
    losses, overlap = _losses(job, scores)
    windows = sum(score.windows for score in scores)
    missing = sum(score.left_out.get("missing", 0) for score in scores)
    return Result(
        job,
        metrics=dict.fromkeys(scores[0].metrics) | _means([score.metrics for score in scores]),
        validation=validation,
        losses={name: packed(values) for name, values in losses.items()},
        overlap=overlap,
        windows=windows,
        values=windows * len(panel.targets) * job.task.horizon - missing,
        settings=scores[0].settings,
        notes=tuple(dict.fromkeys(note for score in scores for note in score.notes))[:20],
        epochs=max(score.epochs for score in scores),
        fit_seconds=seconds,
        predict_seconds=sum(score.predict_seconds for score in scores),
        forecasts=b"".join(packed(part) for fit in fits for part in fit.forecasts),
    )


def _fits(job: Job, kind: type[Model], panel: Panel, runtime: Runtime) -> Iterator[Fit]:
    config = kind.Config.parse(job.settings, job.model)
    if not job.separately or panel.ids is None:
        yield _fit(Watched(kind(job.model, config, job.task, runtime), job), panel)
        return
    for number, name in enumerate(panel.ids):
        try:
            yield _fit(Watched(kind(job.model, config, job.task, runtime), job), panel.select(np.array([number])))
        except PolycastError as error:
            raise type(error)(f"Id {name}: {error}") from error


def _fit(model: Watched, panel: Panel) -> Fit:
    plan, horizon = model.job.plan, model.task.horizon
    if model.job.scored_on == "validation":
        require_rows(lambda lengths: plan.divide(lengths, horizon), panel.lengths, model, tested=True)
        start = time.perf_counter()
        model.fit(plan.divide(panel.lengths, horizon).training(panel))
        return Fit(model.validation, [], time.perf_counter() - start, None)
    # The plan already has what the data's name would add to it.
    (score,) = evaluate(Dataset(panel, ReadOptions(), (), ""), [model], plan).scores
    return Fit(model.validation, model.forecasts, score.fit_seconds - model.validation_seconds, score)


def _validate(model: Model, data: Training) -> dict[str, float]:
    cutoffs = thin(data.validation_cutoffs(model.task.horizon), sample_size(model, data.windows))
    count = size = square = 0.0
    for batch in errors(model, data.windows, cutoffs):
        error = batch[~np.isnan(batch)].astype(np.float64)
        count, size, square = count + len(error), size + np.abs(error).sum(), square + error @ error
    return {"mae_norm": size / count, "mse_norm": square / count} if count and square < math.inf else {}


def _means(rows: list[dict[str, float]] | list[dict[str, float | None]]) -> dict[str, float]:
    """Over the rows that have a value."""
    names = dict.fromkeys(name for row in rows for name in row)
    found = {name: [value for row in rows if (value := row.get(name)) is not None] for name in names}
    return {name: math.fsum(values) / len(values) for name, values in found.items() if values}


def _losses(job: Job, scores: list[Score]) -> tuple[dict[str, np.ndarray], int]:
    """The losses to test differences on, and how many neighbours among them share a row."""
    if len(scores) > 1:
        return {name: np.array([score.metrics[name] for score in scores], float) for name in METRICS}, 1
    (score,) = scores
    if len(score.by_series["mae_norm"]) >= MANY_IDS:
        by_id = {name: np.ma.masked_invalid(score.by_series[name]).mean(axis=1) for name in score.by_window}
        return {name: values.filled(np.nan) for name, values in by_id.items()}, 1
    rolling = job.plan.strategy == "rolling"
    return score.by_window, math.ceil(job.task.horizon / (job.plan.stride or 1)) if rolling else 1
