"""TFB's data folder."""

import csv
import os
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from polycast.bench.cells import Cell
from polycast.bench.tfb.config import Config, Strategy, as_list
from polycast.core.errors import DataError, SettingError, suggest
from polycast.core.panel import Panel
from polycast.data.options import ReadOptions
from polycast.data.public import SHA256, locate
from polycast.data.read import read

FOLDER = Path("dataset/forecasting")
META = FOLDER / "FORECAST_META.csv"
SIZES = {"large_forecast": ("large", "small"), "small_forecast": ("small",), "user_forecast": ("user",)}


def file_names(config: Config) -> list[str]:
    """Those that are named, or else those of the meta file that pass the config's filters."""
    data = config.data_config
    if data.data_name_list:
        return list(dict.fromkeys(data.data_name_list))
    for name in as_list(data.data_set_name):
        if name not in SIZES:
            raise SettingError(f"Unknown data set '{name}'. {suggest(name, SIZES)}")
    wanted = {key: [str(value).lower()] for key, value in data.feature_dict.items() if value is not None}
    wanted["size"] = [size for name in as_list(data.data_set_name) for size in SIZES[name]]
    try:
        rows = list(csv.DictReader(META.read_text("utf-8-sig").splitlines(), restval=""))
        names = [row["file_name"] for row in rows if all(row[key].lower() in wanted[key] for key in wanted)]
    except (OSError, ValueError, csv.Error):
        raise DataError(f"Cannot read {META}. Name the files with --data-name-list.") from None
    except KeyError as error:
        raise DataError(f"{META} has no column {error}.") from None
    if not names:
        raise DataError(f"No file in {META} passes the config's filters. Name the files with --data-name-list.")
    return list(dict.fromkeys(names))


def cell(file: str, strategy: Strategy, season: int | None) -> Cell:
    stem = file.removesuffix(".csv")
    absent = stem in SHA256 and not os.path.exists(FOLDER / file)  # noqa: PTH110
    dataset = read(locate(stem if absent else file, FOLDER), ReadOptions(season=season, as_is=True))
    panel = _with_targets(dataset.panel, strategy, file)
    plan = strategy.plan.for_dataset(dataset.name)
    return Cell(file, dataset.name, panel, panel.fingerprint(), plan, strategy.horizon, plan.strategy == "fixed")


def _with_targets(panel: Panel, strategy: Strategy, file: str) -> Panel:
    """The columns that `target_channel` leaves out become inputs."""
    if strategy.target_channel is None:
        return panel
    names = panel.schema.targets
    chosen: list[str] = []
    for channel in strategy.target_channel:
        found = names[slice(*channel)] if isinstance(channel, tuple) else names[channel : channel + 1 or None]
        if not found:
            raise SettingError(f"target_channel has {channel}, and {file} has {len(names)} columns.")
        chosen += found
    if not (targets := tuple(dict.fromkeys(chosen))):
        raise SettingError("target_channel is empty. Use null for every column.")
    schema = structs.replace(panel.schema, targets=targets, past=tuple(n for n in names if n not in targets))
    return replace(panel, schema=schema, values=panel.values[list(map(panel.schema.columns.index, schema.columns))])
