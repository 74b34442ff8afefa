import numpy as np
import pytest

import polycast
from polycast.models.least_squares import RidgePath, moments


def test_missing_outputs_are_left_out_of_the_fit():
    random = np.random.default_rng(0)
    features = random.normal(size=(400, 5))
    outputs = features @ random.normal(size=(5, 1)) + random.normal(size=(400, 1))
    seen = random.random(400) > 0.2
    found = RidgePath(*moments(features, np.where(seen[:, None], outputs, np.nan))).weights(1e-9)
    np.testing.assert_allclose(found, np.linalg.lstsq(features[seen], outputs[seen])[0], atol=0.01)


def test_a_leading_indicator_lowers_the_error(make_table):
    table = make_table(1500)
    alone, helped = (polycast.backtest(table, "ridge", 2, target="load", past=past)[0] for past in ("none", "heat"))
    assert helped.metrics["mae"] < 0.7 * alone.metrics["mae"]


def test_a_pure_cycle_is_continued(waves):
    table = waves(300).assign(a=np.sin(np.arange(300) * 0.9))[["time", "a"]]
    forecast = polycast.Forecaster("ridge", 10).fit(table).predict().forecast
    assert list(forecast) == pytest.approx(np.sin(np.arange(300, 310) * 0.9), abs=0.01)
