import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import polycast
from polycast.report.page import write_report

QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
PATIENCE_MS = 120_000
HOSTILE = (
    "</script><img src=x onerror=alert(1)>",
    '<a href="#">link</a> <b>bold</b>',
    "%{y} $x^2$ &amp; {{7*7}} <!--<script>",
)


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET.split(), timeout=PATIENCE_MS)
        yield browser
        browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's report. The test then fails on any error, dialog or request of the page."""
    # Far from UTC, so that a time which the browser moved would show.
    context = browser.new_context(offline=True, timezone_id="Pacific/Auckland")
    context.set_default_timeout(PATIENCE_MS)
    path, trouble = tmp_path / "report.html", []

    def show(found):
        write_report(found, path)
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield show
    context.close()
    assert trouble == []


@pytest.fixture(scope="session")
def demo():
    return polycast.Forecaster("ridge", 24).fit("demo").predict()


@pytest.fixture(scope="session")
def stores():
    """1,000 ids with a weekly pattern."""
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=70)
    sales = random.uniform(50, 500, (1000, 1)) * (2 + np.sin(days.day_of_week.to_numpy()))
    table = pd.DataFrame(
        {
            "store": np.repeat([f"store {number}" for number in range(1000)], len(days)),
            "day": np.tile(days, 1000),
            "sales": random.poisson(sales).ravel(),
        }
    )
    return polycast.Forecaster("ridge", 7).fit(table).predict()


@pytest.fixture(scope="session")
def hostile():
    """An outlook with markup wherever a user's text can be."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=HOSTILE)
    outlook = polycast.Forecaster("naive", 4).fit(table).predict().outlook
    score, baseline = outlook.check.scores
    members = [{"model": HOSTILE[1], "weight": 1.0, HOSTILE[0]: HOSTILE[0]}]
    score = replace(score, model=HOSTILE[1], explanation={"attention": np.eye(3)}, settings={"members": members})
    check = replace(outlook.check, scores=(score, baseline))
    return replace(outlook, name=HOSTILE[0], model=HOSTILE[1], notes=HOSTILE, verdict=HOSTILE, check=check)
