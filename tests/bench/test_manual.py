"""The examples of the two pages. TFB's command line is run in test_tfb.py."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.M | re.S)


def test_the_pages_show_the_example_files_as_they_are():
    assert blocks("benchmarking.md", "toml")[0] == (ROOT / "examples" / "grid.toml").read_text()
    assert blocks("adding-a-model.md", "python")[0] == (ROOT / "examples" / "tiny.py").read_text()


def test_adding_a_model(polycast):
    shutil.copy(ROOT / "examples" / "tiny.py", ".")
    (commands,) = blocks("adding-a-model.md", "sh")
    assert [polycast(*shlex.split(line)[1:]).status for line in commands.splitlines()] == [0, 0, 0]
    exec(blocks("adding-a-model.md", "python")[1], names := {"__name__": "manual"})
    assert len(names["future"]) == 5 * 24


def test_the_tuning_example(polycast, grid, scores):
    pytest.importorskip("optuna")
    text = blocks("benchmarking.md", "toml")[2].replace("trials = 20", "trials = 2\n[settings]\nmax_steps = 5")
    assert polycast("bench", grid(text)).status == 0
    assert "lr=" in scores().settings["dlinear"]
