import json

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from polycast.cli.inspect import inspect
from polycast.cli.read_flags import ReadFlags
from polycast.data.describe import characteristics
from polycast.data.options import ReadOptions

NOISE = np.random.default_rng(0).normal(size=(2, 480))


def run(*arguments):
    app = typer.Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_json_has_the_promised_keys():
    facts = json.loads(run("demo", "--json", "--target", "load", "--zone", "Asia/Tokyo"))
    assert (facts["frequency"], facts["series"], facts["missing"]) == ("h", ["load"], 0)
    assert (facts["start"], facts["end"]) == ("2024-03-04T00:00:00+09:00", "2024-05-12T23:00:00+09:00")
    assert "Targets: load." in facts["notes"]


def test_names_are_printed_as_text(tmp_path):
    (tmp_path / "a.csv").write_text("step,[bold]a\x1b[31m\n1,2\n2,3\n")
    printed = run(str(tmp_path / "a.csv"))
    assert "[bold]a" in printed
    assert "\x1b" not in printed


def test_every_option_has_a_flag():
    assert set(ReadOptions.__struct_fields__) - set(ReadFlags.__annotations__) == {"as_is", "pins"}


def test_characteristics_tell_shapes_apart(read_with):
    def measured(values):
        return characteristics(read_with(values.T, season=24).panel)

    noise = measured(NOISE)
    waves = measured(NOISE + 20 * np.sin(np.arange(480) * np.pi / 12))
    rising = measured(NOISE + np.arange(480) / 5)
    assert noise["trend"] < 0.3 < 0.9 < rising["trend"]
    assert noise["seasonality"] < 0.5 < 0.9 < waves["seasonality"]
    assert noise["stationarity"] < 0.05 < rising["stationarity"]
    assert noise["level_shift"] < 0.5 < 1.5 < rising["level_shift"]
    assert noise["correlation"] < 0.2 < 0.5 < waves["correlation"]


@pytest.mark.parametrize("values", [[1.0, 2.0], [5.0] * 50])
def test_short_and_flat_series_have_no_characteristics(read_with, values):
    assert set(characteristics(read_with(pd.Series(values)).panel).values()) == {None}
