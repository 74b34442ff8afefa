"""Seeded properties, over random tables."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import polycast

MODELS = st.sampled_from([("naive", {}), ("ridge", {}), ("auto", {"effort": "fast"}), ("dlinear", {"max_steps": 5})])
quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)


@st.composite
def tables(draw):
    """Random walks that go negative, so that no floor applies, with gaps and one or several ids."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    parts = []
    for label, rows in enumerate(draw(st.lists(st.integers(30, 80), min_size=1, max_size=3))):
        walk = random.normal(size=rows).cumsum()
        walk[1:-1][random.random(rows - 2) < 0.05] = np.nan
        parts.append(
            pd.DataFrame({"id": f"s{label}", "time": pd.date_range("2020", periods=rows), "y": walk - walk[0] - 9})
        )
    return pd.concat(parts)


@quick
@given(tables(), MODELS, st.integers(1, 6), st.floats(1e-3, 1e4), st.floats(-1e3, 0))
def test_scaling_and_shifting_a_series_does_so_to_its_forecast(table, model, horizon, scale, shift):
    def forecast(rows):
        return polycast.Forecaster(model[0], horizon, **model[1]).fit(rows).predict().select_dtypes(float)

    moved = forecast(table.assign(y=(table.y + shift) * scale))
    np.testing.assert_allclose(moved / scale - shift, forecast(table), atol=2e-3)


@quick
@given(tables(), MODELS, st.integers(1, 6))
def test_saving_and_loading_changes_nothing(tmp_path_factory, table, model, horizon):
    path = tmp_path_factory.mktemp("saved") / "m.polycast"
    fitted = polycast.Forecaster(model[0], horizon, **model[1]).fit(table)
    fitted.save(path)
    pd.testing.assert_frame_equal(polycast.load(path).predict(), fitted.predict(), check_exact=True)
