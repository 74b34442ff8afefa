"""The models that are worth trying on data of a given size and step, cheapest first."""

from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from polycast.core.task import Task
from polycast.core.windows import Training
from polycast.models.sizing import default_lookback

SHORT_SERIES = 300  # rows, up to which classical models compete
MOST_CLASSICAL_SERIES = 5000  # each is fitted by itself
FEWEST_SAMPLES_FOR_NETWORKS = 1000  # windows times variables


class Candidate(NamedTuple):
    name: str
    settings: dict[str, Any] = {}  # noqa: RUF012
    lookback: int | None = None


def candidates(data: Training, task: Task, effort: str, pretrained: bool) -> list[Candidate]:
    found = [
        Candidate("naive"),
        *[Candidate("seasonal_naive")] * (data.windows.schema.season > 1),
        Candidate("ridge"),
    ]
    if effort != "fast":
        found += _classical(data, effort) + _networks(data, task.horizon, effort)
    return found + [Candidate("chronos2")] * pretrained


def _classical(data: Training, effort: str) -> list[Candidate]:
    series = len(data.train_rows) * len(data.windows.actuals)
    if series > MOST_CLASSICAL_SERIES or find_spec("statsforecast") is None:
        return []
    names = ["croston"] if np.mean(data.windows.panel.targets == 0) > 0.5 else []
    if np.median(data.train_rows) <= SHORT_SERIES:
        names += ["theta", "ets", *["arima"] * (effort == "best")]
    return [Candidate(name) for name in names]


def _networks(data: Training, horizon: int, effort: str) -> list[Candidate]:
    usual = default_lookback(data, horizon)
    if len(data.train_cutoffs(usual, horizon)) * len(data.windows.actuals) < FEWEST_SAMPLES_FOR_NETWORKS:
        return []
    return [Candidate("mlp"), Candidate("duet"), Candidate("itransformer")]
