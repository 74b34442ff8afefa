"""The TFB benchmark's rows, settings and published scores, found by a data set's name."""

import csv
from functools import cache
from importlib.resources import files

from polycast.core.errors import SettingError, listing, suggest

NUM_ROLLINGS = 48_000
TRAIN_SHARE = 0.875
NETWORKS = ("duet", "itransformer", "informer", "autoformer", "patchtst", "dlinear")


@cache
def _table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((files(__package__) / "tables" / name).read_text("utf-8").splitlines()))


def _rows(table: str, dataset: str) -> list[dict[str, str]]:
    return [row for row in _table(table) if row["dataset"].lower() == dataset.lower()]


def extent(dataset: str) -> tuple[int | None, float]:
    """The rows that TFB uses (None for all), and the share of those before the test that it trains on."""
    for row in _rows("tfb-datasets.csv", dataset):
        return int(row["rows"]), float(row["train_share"])
    return None, TRAIN_SHARE


def preset(dataset: str, horizon: int, model: str) -> dict[str, str]:
    """The settings of the published run, `lookback` among them. Empty for a model that TFB does not run."""
    rows = _rows("tfb-settings.csv", dataset)
    if not rows:
        names = (row["dataset"] for row in _table("tfb-datasets.csv"))
        raise SettingError(f"TFB has no preset for a file named '{dataset}'. {suggest(dataset, names)}")
    if model not in NETWORKS:
        return {}
    for row in rows:
        if (row["model"], int(row["horizon"])) == (model.replace("autoformer", "informer"), horizon):
            given = {key: value for key, value in row.items() if value and key not in ("dataset", "horizon", "model")}
            return given | ({"quiet_head": "0"} if model == "informer" else {})
    horizons = sorted({int(row["horizon"]) for row in rows})
    raise SettingError(f"TFB's presets for {dataset} are for the horizons {listing(horizons)}, not {horizon}.")


def published(dataset: str, horizon: int, model: str, metric: str = "mse_norm") -> float | None:
    """The leaderboard's score for a model, or for `best`."""
    for row in _rows("published.csv", dataset):
        if (int(row["horizon"]), row["metric"]) == (horizon, metric) and model in (*NETWORKS, "best"):
            return float(row[model]) if row.get(model) else None
    return None
