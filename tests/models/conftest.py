import numpy as np
import pandas as pd
import pytest

import polycast
from polycast.core import catalog

BRIEF = {"max_steps": 20, "d_model": 8, "d_ff": 8, "effort": "fast"}


@pytest.fixture(params=catalog.CATALOG)
def name(request):
    """Every row of the catalog."""
    if catalog.CATALOG[request.param].path.startswith("models.statistical"):
        pytest.importorskip("statsforecast")
    if request.param == "chronos2":
        pytest.importorskip("chronos")
    return request.param


@pytest.fixture
def brief(name, request):
    """Options under which the model fits in a moment."""
    fields = catalog.lookup(name)[1].Config.__struct_fields__
    options = {key: value for key, value in BRIEF.items() if key in fields} | {"lookback": 13, "season": 1}
    return options | ({"weights": str(request.getfixturevalue("tiny_chronos"))} if name == "chronos2" else {})


@pytest.fixture
def fit(name, brief, monkeypatch):
    kind = catalog.lookup(name)[1]
    monkeypatch.setattr(kind, "budget", min(kind.budget, 8) if kind.budget < 8192 else kind.budget)
    return lambda table, horizon=4, **options: polycast.Forecaster(name, horizon, **brief | options).fit(table)


@pytest.fixture
def waves():
    """Daily columns `a` and `b`: noisy waves around zero."""

    def make(rows=90, seed=0):
        steps, noise = np.arange(rows), np.random.default_rng(seed).normal(0, 0.1, (2, rows))
        columns = {"a": np.sin(steps * 0.9) + noise[0], "b": np.cos(steps * 0.5) + noise[1]}
        return pd.DataFrame({"time": pd.date_range("2024-01-01", periods=rows), **columns})

    return make
