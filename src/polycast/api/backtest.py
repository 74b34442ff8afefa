"""Scoring models on rows that they have not seen."""

import time
from collections.abc import Sequence
from typing import Any

import msgspec

from polycast.api.request import Request, unused_inputs
from polycast.api.results import Backtest
from polycast.core import catalog
from polycast.core.errors import SettingError, plural
from polycast.core.model import Model
from polycast.core.windows import Windows
from polycast.data.read import Dataset, read
from polycast.evaluate.evidence import Evaluation
from polycast.evaluate.metrics import seasonal_error
from polycast.evaluate.plan import Plan
from polycast.evaluate.score import score
from polycast.evaluate.splits import require_rows

BUDGETS_FOR_A_TEST = 8


def backtest(
    table: Any,
    models: Sequence[Any] | str = ("auto",),
    horizon: int | None = None,
    *,
    strategy: str = "rolling",
    stride: int | None = None,
    split: str = "test",
    protocol: str | None = None,
    **options: Any,
) -> Backtest:
    """Fit each model on the earlier rows and score it on the last. Seasonal naive is always added.

    `options` are those of `Forecaster`.
    """
    if horizon is None:
        raise SettingError("Give the number of steps to forecast, such as horizon=24.")
    asked: list[Any] = list(models) if isinstance(models, list | tuple) else [models]
    distinct = _distinct([*asked, "seasonal_naive"])
    request = Request.parse(distinct, horizon, **options)
    plan = Plan.parse({"strategy": strategy, "stride": stride, "split": split, "protocol": protocol}, "backtest")
    dataset = read(table, msgspec.structs.replace(request.reading, as_is=True) if protocol else request.reading)
    return Backtest(evaluate(dataset, [request.build(model, dataset.name) for model in distinct], plan))


def evaluate(dataset: Dataset, models: Sequence[Model], plan: Plan, batch_size: int | None = None) -> Evaluation:
    """Fit and score unfitted models that share a horizon."""
    plan, horizon = plan.for_dataset(dataset.name), models[0].task.horizon
    for model in models:
        require_rows(lambda lengths: plan.divide(lengths, horizon), dataset.panel.lengths, model, tested=True)
    split = plan.divide(dataset.panel.lengths, horizon)
    panel = dataset.panel.head(split.end)
    data = split.training(panel)

    fit_seconds = []
    for model in models:
        start = time.perf_counter()
        model.fit(data)
        if plan.learns_from_validation:
            model.update(data)
        fit_seconds.append(time.perf_counter() - start)
        model.notes += [] if model.name.endswith("naive") else unused_inputs(model, panel.schema)

    windows, unit = Windows(panel, data.windows.scaling), seasonal_error(data.windows.panel, panel.schema.season)
    del data
    forecasts = len(plan.cutoffs(panel, split, horizon, 1)) * len(panel.targets)
    slowest = min(model.budget for model in models)
    stride = plan.stride or (1 if slowest >= Model.budget else -(-forecasts // (BUDGETS_FOR_A_TEST * slowest)))
    cutoffs = plan.cutoffs(panel, split, horizon, stride)
    scores = [
        score(model, windows, cutoffs, unit, seconds, batch_size)
        for model, seconds in zip(models, fit_seconds, strict=True)
    ]

    tested = int((split.end - split.seen).sum())
    starts = "" if plan.strategy == "fixed" else f", starting every {f'{stride:,} steps' if stride > 1 else 'step'}"
    method = (
        f"{plural(len(cutoffs), 'forecast')} of {plural(horizon, 'step')}{starts}, on {tested:,} {plan.split} rows"
        + (" under TFB's protocol." if plan.protocol else ".")
    )
    untested = int((split.end - split.seen < horizon).sum())
    notes = [f"{untested:,} ids are too short to be tested."] * bool(untested)
    return Evaluation(dataset.name, panel, models[0].task, tuple(scores), method, (*dataset.notes, *notes))


def _distinct(models: list[Any]) -> list[Any]:
    kinds: dict[str, type[Model]] = {}
    for name, kind in map(catalog.lookup, models):
        if kinds.setdefault(name, kind) is not kind:
            raise SettingError(f"Two different models are both called {name}. Rename one of the classes.")
    return list({catalog.lookup(model)[0]: model for model in models}.values())
