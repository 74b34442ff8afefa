"""The page in a real browser. `show` checks every one for errors and requests."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import polycast


def traces(page, chart):
    """What a chart has drawn, by the names in its legend."""
    data = page.locator(chart).evaluate("chart => chart.data")
    return {trace["name"]: trace for trace in data if trace.get("showlegend", True)}


def pick(page, name):
    page.locator("nav tbody").get_by_text(name, exact=True).click()
    page.locator("#series-name").get_by_text(name, exact=True).wait_for()


def hover(page, chart, across, down=0.5):
    area = page.locator(f"{chart} .nsewdrag")
    box = area.bounding_box()
    area.hover(position={"x": across * box["width"], "y": down * box["height"]}, force=True)
    return page.locator(f"{chart} .hoverlayer > g").last.text_content()


def undrawn(page):
    return page.locator(".chart:visible:not(:has(.js-line, .point, .hm image))").count()


def test_a_forecast_shows_the_numbers_of_its_table(show, demo):
    page = show(demo.outlook)
    assert page.locator(".chart").count() == 5
    assert undrawn(page) == 0
    assert all(line in page.inner_text("#verdict") for line in demo.outlook.verdict)
    assert all(note in page.text_content("#data") for note in demo.outlook.notes)
    assert f"{demo.outlook.check.scores[0].metrics['coverage_80']:.1f}%" in page.inner_text("#coverage")

    for name in ("load", "temperature"):
        pick(page, name)
        rows, drawn = demo[demo.series == name], traces(page, "#forecast")
        assert list(pd.to_datetime(drawn["Forecast"]["x"])) == list(rows.time)
        assert drawn["Forecast"]["y"] == pytest.approx(list(rows.forecast), abs=0.01)
        assert drawn["95% bounds"]["y"] == pytest.approx([*rows.lo_95, *rows.hi_95[::-1]], abs=0.01)
    assert "13 May 2024" in (label := hover(page, "#forecast", 0.9))
    assert "80% bounds: " in label

    page.click("#numbers summary")
    first = page.locator("#numbers tbody tr").first.inner_text().split("\t")
    assert first[0] == "2024-05-13 00:00"
    assert list(map(float, first[1:])) == pytest.approx(list(rows.iloc[0, 2:]), abs=0.01)

    page.check("#all-history")
    assert page.locator("#forecast").evaluate("chart => chart.layout.xaxis.range[0]").startswith("2024-03")


def test_it_fits_a_phone_and_prints_every_series(show, demo):
    page = show(demo.outlook)
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("dispatchEvent(new Event('resize'))")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#forecast svg").first.bounding_box()["width"] < 360

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#series h2").all_inner_texts() == list(demo.series.unique())
    assert page.locator("#on-paper figure:has(.js-line)").count() == 4
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("#series h2").all_inner_texts() == ["load"]


def test_a_backtest_compares_models_and_looks_inside_them(show):
    evaluation = polycast.backtest("demo", ["naive", "ridge"], 12, stride=12).evaluation
    naive, ridge, baseline = evaluation.scores
    inside = {"attention": np.full((5, 5), 0.2), "mask": np.eye(5), "experts": np.full((5, 2), 0.5)}
    members = [{"model": "mlp", "weight": 0.25}, {"model": "duet", "weight": 0.75}]
    naive = replace(naive, explanation=inside, settings={"members": members})
    page = show(replace(evaluation, scores=(naive, ridge, baseline)))

    assert page.inner_text("#verdict h2").startswith("ridge beat")
    assert page.locator("#models .hm image").count() == 3
    assert undrawn(page) == 0
    assert page.locator(".members tbody tr").first.inner_text().split() == ["duet", "–", "75%"]
    assert set(traces(page, "#by-step")) == {"naive", "ridge", "seasonal naive"}

    # The naive model repeats the actual before each cutoff, which shows that the two are lined up.
    past = traces(page, "#past")
    cutoff = past["Actual"]["x"].index(past["naive"]["x"][-12])
    assert past["naive"]["y"][-12:] == pytest.approx([past["Actual"]["y"][cutoff - 1]] * 12, abs=0.06)


def test_a_thousand_series_can_be_searched_sorted_and_picked(show, stores):
    page = show(stores.outlook)
    assert page.locator("nav tbody tr").count() == 1000
    assert page.locator(".js-plotly-plot").count() == 5

    score, baseline = stores.outlook.check.scores
    ratios = (score.by_series["mae"] / baseline.by_series["mae"]).ravel()
    for expected in (ratios.argmax(), ratios.argmin()):
        page.locator("nav thead").get_by_text("Gain").click()
        assert page.locator("nav tbody button").first.inner_text() == stores.outlook.panel.ids[expected]

    page.fill("#search", "STORE 98")
    assert page.locator("nav tbody tr:not([hidden])").count() == 11
    pick(page, "store 987")
    expected = list(stores[stores.id == "store 987"].forecast)
    assert traces(page, "#forecast")["Forecast"]["y"] == pytest.approx(expected, rel=0.005)

    page.fill("#search", "warehouse")
    assert page.is_visible("#no-match")


def test_users_text_stays_text(show, hostile):
    page, names = show(hostile), hostile.panel.schema.targets
    assert page.title() == page.inner_text("h1") == f"Forecast of {hostile.name}"
    assert page.locator("#data li").all_text_contents() == list(names)
    for name in names:
        pick(page, name)
    assert hostile.model in page.locator("#past .legendtext").all_text_contents()
    assert hostile.model in hover(page, "#past", 0.95)
    assert "%{y} $x^2" in hover(page, "#models", 0.9, 0.9)
    assert any(tick.startswith("</script>") for tick in page.locator("#by-series .ytick").all_text_contents())
    assert page.locator("main :is(img, a[href], a[*|href], tspan[style*=bold])").count() == 0


def test_a_few_numbered_rows_without_a_check_or_bounds(show):
    table = polycast.Forecaster("naive", 1, levels=()).fit(pd.DataFrame({"y": [1.0, 3, 2, 5]})).predict()
    page = show(replace(table.outlook, check=None))
    assert "not checked" in page.inner_text("#verdict h2")
    assert page.locator("#errors, #coverage, #past, nav:visible").count() == 0
    drawn = traces(page, "#forecast")
    assert {name: trace["y"] for name, trace in drawn.items()} == {"Actual": [1, 3, 2, 5], "Forecast": [5]}
