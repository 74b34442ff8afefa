import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from polycast.core import limits

PAGE = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text(encoding="utf-8")


def test_the_examples_run(cli, make_table):
    pytest.importorskip("onnxruntime")
    table = make_table(1000, start="2024-03-01")[["time", "load", "price"]]
    table[:744].to_csv("march.csv", index=False)
    table.to_csv("april.csv", index=False)
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        if language == "python":
            exec(code, names := {})
        for line in code.splitlines() if language == "sh" else ():
            done = cli(line.removeprefix("polycast"))
            assert done.status == 0, done.err

    assert "polycast" not in names  # the last example is the one that runs without it
    cli("predict load.polycast april.csv --out expected.csv")
    expected = pd.read_csv("expected.csv", parse_dates=["time"]).pivot(index="time", columns="series")
    assert list(names["forecast"].index) == list(expected.index)
    np.testing.assert_allclose(names["forecast"], expected["forecast"], atol=1e-4)


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_every_limit_is_stated(name):
    value = getattr(limits, name)
    stated = (f"{value >> 30} GiB" if value >> 30 else f"{value >> 20} MiB") if "BYTES" in name else f"{value:,}"
    assert re.search(rf" {stated}(?!,?\d)", PAGE.partition("## Limits")[2])
