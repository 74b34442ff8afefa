"""What makes a score honest, for every model in the catalog."""

import numpy as np
import pytest

from polycast.api.backtest import evaluate
from polycast.api.request import Request
from polycast.core.windows import Windows
from polycast.data.read import read
from polycast.evaluate.loop import replay
from polycast.evaluate.metrics import seasonal_error
from polycast.evaluate.plan import Plan
from polycast.evaluate.score import score


@pytest.fixture
def tested(name, brief, fit):
    """Backtest a table, and give the fitted model and its score."""

    def run(table, **plan):
        request = Request.parse([name], 4, **brief)
        model = request.build(name, "table")
        return model, evaluate(read(table, request.reading), [model], Plan(**plan)).scores[0]

    return run


def windows_of(table, seen=72):
    panel = read(table).panel
    plan = Plan(seen_share=seen / len(table))
    return Windows(panel, plan.divide(panel.lengths, 4).training(panel).windows.scaling)


def forecasts(model, windows, cutoffs, batch_size=None):
    parts = replay(model, windows, np.array(cutoffs), batch_size)
    return np.concatenate([part.forecast.stacked() for part in parts], axis=1)


def test_every_window_is_scored_whatever_the_batch(tested, waves):
    model, whole = tested(waves(), stride=1)
    windows = windows_of(waves())
    assert whole.windows == 15
    for size in (1, 4):
        again = score(model, windows, np.arange(72, 87), seasonal_error(windows.panel.head(72), 1), batch_size=size)
        assert again.metrics == pytest.approx(whole.metrics, rel=1e-4)


def test_test_rows_decide_nothing(tested, waves):
    noisy = waves()
    noisy.loc[72:, ["a", "b"]] = np.random.default_rng(1).normal(50, 9, (18, 2))
    (one, first), (other, second) = tested(waves(), stride=9), tested(noisy, stride=9)
    assert (first.settings, first.steps) == (second.settings, second.steps)
    windows = windows_of(waves())
    np.testing.assert_array_equal(forecasts(one, windows, [72, 80]), forecasts(other, windows, [72, 80]))


def test_rows_after_a_cutoff_do_not_reach_its_forecast(tested, waves):
    table = waves()
    table.loc[76:81, "a"] = np.nan  # a gap across the cutoff
    changed = table.copy()
    changed.loc[82:, "a"] += 100
    changed.loc[80:, "b"] -= 100
    model, _ = tested(table, stride=20)
    np.testing.assert_array_equal(*(forecasts(model, windows_of(each), [80]) for each in (table, changed)))


def test_a_missing_actual_is_left_out(tested, waves):
    table = waves()
    table.loc[88, "a"] = table.loc[30, "b"] = np.nan
    _, found = tested(table, strategy="fixed")
    errors = found.examples[0, 0] - table[["a", "b"]].to_numpy()[-4:].T
    assert found.left_out["missing"] == 1
    assert found.metrics["mae"] == pytest.approx(np.nanmean(np.abs(errors)), rel=1e-4)
