"""The models that are worth trying on data of a given size and step, cheapest first."""

from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from polycast.core.task import Task
from polycast.core.windows import Training
from polycast.models.sizing import default_lookback, fitting_lookback

SHORT_SERIES = 300  # rows, up to which classical models compete
MOST_CLASSICAL_SERIES = 5000  # each is fitted by itself
MOST_CLASSICAL_TARGETS = 32  # and fitted again for each window that measures it
FEWEST_SAMPLES_FOR_NETWORKS = 600  # windows times variables
SEASONS_FOR_PROFILE = 30


class Candidate(NamedTuple):
    name: str
    settings: dict[str, Any] = {}  # noqa: RUF012
    lookback: int | None = None


def candidates(data: Training, task: Task, effort: str, pretrained: bool) -> list[Candidate]:
    found = [Candidate("naive"), *[Candidate("seasonal_naive")] * (data.windows.schema.season > 1), Candidate("ridge")]
    if effort != "fast":
        found += _classical(data, effort) + _networks(data, task.horizon, effort)
    return found + [Candidate("chronos2")] * pretrained


def _classical(data: Training, effort: str) -> list[Candidate]:
    series = len(data.train_rows) * len(data.windows.actuals)
    if series > MOST_CLASSICAL_SERIES or find_spec("statsforecast") is None:
        return []
    names = ["croston"] if np.mean(data.windows.panel.targets == 0) > 0.5 else []
    if np.median(data.train_rows) <= SHORT_SERIES and len(data.windows.actuals) <= MOST_CLASSICAL_TARGETS:
        names += ["theta", "ets", *["arima"] * (effort == "best")]
    return [Candidate(name) for name in names]


def _networks(data: Training, horizon: int, effort: str) -> list[Candidate]:
    """Members that differ help most, so these differ in look-back, loss, scale and profile as well as in kind."""
    usual, schema = default_lookback(data, horizon), data.windows.schema
    if len(data.train_cutoffs(usual, horizon)) * len(schema.targets) < FEWEST_SAMPLES_FOR_NETWORKS:
        return []
    shortest, short, medium, long = (
        fitting_lookback(data, horizon, round(usual * x)) for x in (0.19, 0.38, 0.66, 1.41)
    )
    profile = schema.season if np.median(data.train_rows) >= SEASONS_FOR_PROFILE * schema.season else 1
    if np.median(data.train_rows) <= SHORT_SERIES and len(schema.targets) == 1:  # nothing to attend to
        lookbacks = [usual, short, medium, long] * (2 if effort == "best" else 1)
        return [Candidate("mlp", {"length": 2}, lookback) for lookback in lookbacks]
    found = [
        Candidate("mlp", {"log": True, "loss": "Near", "dropout": 0.4, "profile": profile}),
        Candidate("duet"),
        Candidate("dlinear", {"loss": "MSE"}),
        Candidate(
            "itransformer", {"log": True, "loss": "Near", "dropout": 0.3, "lr": 1e-3}, medium if profile > 1 else usual
        ),
        Candidate("mlp", {"log": True, "context": False, "dropout": 0.5, "profile": profile}),
        Candidate("mlp", {"dropout": 0.3, "profile": profile}, short),
        Candidate("duet", {"loss": "MAE", "profile": profile, "k": 2, "e_layers": 2}, short if profile > 1 else usual),
    ]
    if effort == "best":
        wide = {"d_model": 512, "lr": 5e-4, "length": 2.5, "patience": 6}
        found += [
            Candidate("mlp", {"dropout": 0.3, "profile": profile, "length": 2}, shortest),
            Candidate("mlp", {"loss": "Near", "dropout": 0.4, "length": 2}, medium),
            Candidate("itransformer", {"profile": profile, "length": 2}, short),
            Candidate("duet", {**wide, "loss": "MAE", "dropout": 0.5}),
            Candidate("duet", {"log": True, "num_experts": 4, "k": 2, "e_layers": 2, "lr": 5e-4, "length": 2}),
            Candidate("duet", {**wide, "dropout": 0.3}, medium),
            Candidate("duet", {"dropout": 0.4, "length": 2}, long),
        ]
    return found
