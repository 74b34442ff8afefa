"""Model files as each format version wrote them. They are never written again: every later release must open them."""

from pathlib import Path

import pandas as pd
import pytest

import polycast
from polycast import store

FOLDER = Path(__file__).with_name("model_files")


def test_every_version_has_its_files():
    assert {path.name for path in FOLDER.iterdir()} == {f"version-{n}" for n in range(1, store.VERSION + 1)}


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*/*.polycast")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_it_forecasts_what_it_did(path):
    if path.stem in ("ets", "theta", "arima", "croston"):
        pytest.importorskip("statsforecast")
    expected = pd.read_csv(path.with_name("forecasts.csv"), parse_dates=["time"], index_col="model").loc[path.stem]
    model = polycast.load(path)
    for forecast in (model.predict(), model.predict(path.with_name("shops.csv"))):
        pd.testing.assert_frame_equal(
            pd.DataFrame(forecast), expected.reset_index(drop=True), check_dtype=False, rtol=1e-3
        )
