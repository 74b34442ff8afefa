"""The pages' links, and the examples of the forecasting and models pages. The others run beside their subjects."""

import re
from pathlib import Path

import pytest

from polycast.compose import auto
from polycast.core import catalog

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", ["forecasting.md", "models.md"])
def test_the_examples_run(page, cli, monkeypatch):
    every = auto.candidates
    monkeypatch.setattr(auto, "candidates", lambda *given: every(*given)[:4])  # one network is enough here
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.M | re.S)
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "sh" else ():
            done = cli(line.removeprefix("polycast"))
            assert done.status == 0, done.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_every_model_and_setting_is_described():
    page = (ROOT / "docs" / "models.md").read_text("utf-8")
    for name in catalog.CATALOG:
        settings = () if name == "auto" else catalog.lookup(name)[1].Config.__struct_fields__
        assert [word for word in (name, *settings) if f"`{word}`" not in page] == []
