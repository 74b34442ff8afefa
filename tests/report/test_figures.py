import html

import numpy as np
import pandas as pd
import pytest

import polycast
from polycast.report.figures import plot_outlook


def headings(figure):
    return [note.text for note in figure.layout.annotations]


def in_legend(figure):
    return {trace.name: trace for trace in figure.data if trace.showlegend}


def test_a_plot_has_a_row_for_each_series_and_one_legend(demo):
    figure = demo.plot()
    assert headings(figure) == list(demo.series.unique())
    listed = sorted(trace.name for trace in figure.data if trace.showlegend)
    assert listed == ["80% bounds", "95% bounds", "Actual", "Forecast"]


def test_a_plot_holds_the_tables_numbers(demo):
    rows, drawn = demo[demo.series == "price"], in_legend(demo.plot("price"))
    assert drawn["Forecast"].y == pytest.approx(list(rows.forecast), abs=0.06)
    assert drawn["80% bounds"].y == pytest.approx([*rows.lo_80, *rows.hi_80[::-1]], abs=0.06)


def test_many_ids_are_cut_short_unless_named(stores):
    assert "the first 6 of 1,000 series" in stores.plot().layout.title.text
    assert headings(stores.plot(["store 500", "store 7"])) == ["store 500", "store 7"]


def test_an_unknown_series_gets_a_suggestion(demo):
    with pytest.raises(polycast.SettingError, match="Did you mean 'price'"):
        demo.plot("prise")


def test_times_are_those_of_the_local_clock_and_gaps_stay_gaps():
    times = pd.date_range("2024-07-01", periods=48, freq="h", tz="Europe/Berlin")
    values = np.where(np.isin(np.arange(48), [40, 42]), np.nan, 1e-9 * np.arange(48))
    figure = polycast.Forecaster("naive", 2).fit(pd.DataFrame({"time": times, "y": values})).predict().plot()
    drawn = in_legend(figure)
    assert drawn["Forecast"].x == ("2024-07-03T00:00", "2024-07-03T01:00")
    np.testing.assert_allclose(drawn["Actual"].y, values)
    assert [trace.x for trace in figure.data if trace.mode == "markers"] == [("2024-07-02T17:00",)]


def test_a_backtests_plot_shows_error_by_model_and_by_step():
    result = polycast.backtest("demo", ["naive", "ridge"], 6, stride=24)
    figure = result.plot()
    assert list(figure.data[0].x) == sorted(score.metrics["mae_norm"] for score in result)
    assert in_legend(figure)["ridge"].y == pytest.approx(result["ridge"].by_step["mae_norm"], abs=1e-4)


def test_names_are_escaped_for_plotly(hostile):
    figure = plot_outlook(hostile)
    assert list(map(html.unescape, headings(figure))) == list(hostile.panel.schema.targets)
    assert not set("<>$%") & set("".join([*headings(figure), figure.layout.title.text]))
