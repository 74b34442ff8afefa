import base64
import json
import re
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import polycast
from polycast.core.step import Step
from polycast.report import explorer, words
from polycast.report.page import write_report
from polycast.report.series import past_record
from polycast.report.subject import Subject


def readable(found, tmp_path):
    """The page's text, without its scripts and styles."""
    write_report(found, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    return re.sub(r"<(script|style).*?</\1>", "", page.partition("</main>")[0], flags=re.DOTALL)


def with_lead(outlook, **changes):
    lead, baseline = outlook.check.scores
    return replace(outlook, check=replace(outlook.check, scores=(replace(lead, **changes), baseline)))


def test_past_its_limit_the_page_keeps_the_worst_series_and_says_so(stores, monkeypatch, tmp_path):
    monkeypatch.setattr(explorer, "MOST_SERIES", 30)
    by_series = {name: errors.copy() for name, errors in stores.outlook.check.scores[0].by_series.items()}
    by_series["mae_norm"][900] = 1e6
    outlook = with_lead(stores.outlook, by_series=by_series)
    found = explorer.Explorer.of(Subject.of(outlook))
    assert len({row.name for row in found.rows}) == 30
    assert outlook.panel.ids[900] in [row.name for row in found.rows if row.doubtful]
    assert "30 of the 1,000 series" in readable(outlook, tmp_path)

    records = [each for pack in found.packs for each in json.loads(zlib.decompress(base64.b64decode(pack)))]
    means = [np.mean(record["forecast"]["point"]) for record in records]
    assert means == pytest.approx([row.forecast for row in found.rows], rel=0.005)


def test_a_long_history_is_cut_and_the_page_says_so(tmp_path):
    table = polycast.Forecaster("naive", 3).fit(pd.DataFrame({"y": np.sin(np.arange(50_000))})).predict()
    assert "last 5,000 rows" in readable(table.outlook, tmp_path)
    assert len(explorer.Explorer.of(Subject.of(table.outlook)).packs[0]) < 100_000


@pytest.mark.parametrize("nothing", [None, np.nan])
def test_metrics_without_a_value_are_not_shown_as_numbers(demo, nothing, tmp_path):
    lead = demo.outlook.check.scores[0]
    outlook = with_lead(
        demo.outlook,
        metrics=dict.fromkeys(lead.metrics, nothing),
        by_series={name: errors * np.nan for name, errors in lead.by_series.items()},
        settings={},
    )
    for found in (outlook, outlook.check):
        text = readable(found, tmp_path)
        assert "could not be compared" in text
        assert not re.search(r"\b(nan|None)\b", text)


def test_a_model_that_lost_is_not_called_good():
    verdict = words.verdict(Subject.of(polycast.backtest("demo", "naive", 24, stride=24).evaluation))
    assert verdict.headline == "naive did worse than the simple baseline"
    assert not verdict.reassures
    assert verdict.figures[0].warns
    assert verdict.lines[-1].startswith("Do not trust naive for ")


def test_seasonal_naive_alone_is_not_compared_with_itself(tmp_path):
    text = readable(polycast.backtest("demo", "seasonal_naive", 24, stride=24).evaluation, tmp_path)
    assert "This is seasonal naive" in text
    assert "error than seasonal naive" not in text


def test_overlapping_past_forecasts_give_one_value_for_each_time(demo):
    check = demo.outlook.check
    cutoffs = len(check.panel.times) - np.array([34, 24])
    lead = replace(check.scores[0], example_cutoffs=cutoffs, examples=check.scores[0].examples[:, -2:])
    record = past_record(replace(check, scores=(lead,)), lead, 0, 0, 100)
    assert record["ahead"] == [*record["time"][-34:-24], None, *record["time"][-24:]]
    assert record["point_0"][11:] == pytest.approx(lead.examples[0, 1, 0], abs=0.01)


def test_a_file_name_that_is_not_unicode_is_still_written(demo, tmp_path):
    assert "Forecast of caf?" in readable(replace(demo.outlook, name="caf\udce9"), tmp_path)


def test_a_path_that_cannot_be_written_is_a_file_error(demo, tmp_path):
    with pytest.raises(polycast.FileError, match="Cannot write"):
        demo.report(tmp_path / "absent" / "report.html")


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (Step("h"), "4 hours"),
        (Step("15min"), "60 minutes"),
        (Step("W-SUN"), "4 weeks"),
        (Step("B"), "4 business days"),
        (Step("QS"), "4 quarters"),
        (Step(), "4 steps"),
        (Step("h", hours=(9 * 3600, 17 * 3600)), "4 steps of h"),
    ],
)
def test_steps_are_told_in_the_calendars_words(step, expected):
    assert words.span(step, 4) == expected


def test_a_win_on_one_forecast_is_not_called_proof():
    result = polycast.backtest("demo", "ridge", 24, strategy="fixed", target="load")
    verdict = words.verdict(Subject.of(result.evaluation))
    assert "luck" in verdict.lines[-1]
    assert not verdict.reassures
