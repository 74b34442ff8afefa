import numpy as np
import pandas as pd
import pytest

import polycast
from polycast.compose.weights import combine, weigh


def walks(rows=1500, columns=4):
    return pd.DataFrame(np.random.default_rng(3).normal(size=(rows, columns)).cumsum(0)).add_prefix("walk")


def test_where_nothing_beats_naive_it_says_so_and_uses_naive():
    table = walks()
    model = polycast.Forecaster(horizon=20, effort="fast").fit(table)
    assert "no model clearly beat it" in model.verdict[0]
    np.testing.assert_allclose(model.predict().forecast, table.iloc[-1].repeat(20), atol=1e-6)


def test_on_the_demo_it_beats_seasonal_naive_and_says_so():
    model = polycast.Forecaster(horizon=24, effort="fast").fit("demo")
    assert model.check.skill(model.check.scores[0]) > 0.2
    assert "lower than seasonal naive" in model.verdict[1]


def test_a_short_series_gets_classical_members():
    pytest.importorskip("statsforecast")
    months = np.arange(72)
    sales = (100 + 2 * months) * (1 + 0.2 * np.sin(months * np.pi / 6)) + np.random.default_rng(0).normal(size=72)
    table = pd.DataFrame({"time": pd.date_range("2018", periods=72, freq="MS"), "sales": sales})
    score = polycast.backtest(table, horizon=6, strategy="fixed")[0]
    assert {"ets", "theta"} & {member["model"] for member in score.settings["members"]}
    assert score.metrics["smape"] < 3


def test_a_time_limit_cuts_the_candidates_and_says_so():
    model = polycast.Forecaster(horizon=24, effort="best", time_limit=1e-6).fit("demo")
    assert any("time limit left no room" in note for note in model.notes)
    assert np.isfinite(model.predict().forecast).all()


def test_weights_favour_good_members_that_differ():
    sizes = np.array([3, 1, 1, 2.5])[:, None, None]
    weights = combine(sizes * np.random.default_rng(0).normal(size=(4, 200, 10)), independent=200)
    assert weights.sum() == pytest.approx(1) and weights[1:3] == pytest.approx([0.47, 0.47], abs=0.05)


def test_votes_count_only_for_a_good_member():
    errors = np.array([3, 1, 1, 1, 3])[:, None, None] * np.random.default_rng(0).normal(size=(5, 200, 10))
    weights = combine(errors, independent=20, votes=np.array([1, 1, 1, 2, 2]))
    assert weights[3] == pytest.approx(weights[1] + 0.15, abs=0.03) and weights[4] == 0


def test_a_small_gain_over_naive_counts_only_with_evidence():
    errors = np.array([1, 0.95])[:, None, None] * np.random.default_rng(0).normal(size=(1, 200, 10))
    assert combine(errors, independent=4)[0] == 1
    assert combine(errors, independent=4000)[0] < 0.5


@pytest.mark.parametrize("start", [235, 280])
@pytest.mark.parametrize("before", [0, np.nan])
def test_the_size_of_a_late_series_changes_no_forecast(start, before):
    random, steps = np.random.default_rng(0), np.arange(300)
    table = pd.DataFrame({"a": np.sin(steps * 2 * np.pi / 7) + random.normal(size=300) / 10})
    table.index, late = pd.date_range("2023", periods=300), np.where(steps < start, before, 5 + random.random(300))
    small, large = (
        polycast.Forecaster(horizon=7, effort="fast").fit(table.assign(b=late * size)).predict().forecast
        for size in (1e-10, 1e8)
    )
    np.testing.assert_allclose(small * np.repeat([1, 1e18], 7), large, rtol=1e-3, atol=1e-4)


def test_a_candidate_without_enough_rows_is_named():
    model = polycast.Forecaster(horizon=7, effort="fast", lookback=190).fit(pd.DataFrame({"y": np.arange(200) * 1.5}))
    assert "Left out ridge: it needs 197 rows to learn from." in model.notes


def test_each_variable_leans_to_the_member_that_suits_it():
    sizes = np.array([[3, 3], [1, 2], [2, 1]])[:, None, :, None]
    weights = weigh(sizes * np.random.default_rng(0).normal(size=(3, 200, 2, 5)), apart=100, baselines=1)
    assert weights.sum(axis=0) == pytest.approx(1) and weights[1, 0] > 0.7 and weights[2, 1] > 0.7
