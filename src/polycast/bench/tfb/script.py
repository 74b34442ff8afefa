"""One command line of TFB's, as entries for the runner."""

import argparse
import itertools
from dataclasses import dataclass
from pathlib import Path

from polycast.bench.entries import Entrant, Entry
from polycast.bench.grid import MOST_JOBS
from polycast.bench.tfb import data
from polycast.bench.tfb.config import Config, read_config
from polycast.bench.tfb.flags import flag_notes
from polycast.bench.tfb.models import Translated, translate
from polycast.core.errors import SettingError

RESULTS = Path("result")
STORE = RESULTS / ".polycast"


@dataclass(frozen=True)
class Script:
    config: Config
    folder: Path  # for its result files
    runs: list[tuple[Translated, list[Entry]]]  # each model on each file
    notes: list[str]

    @classmethod
    def of(cls, flags: argparse.Namespace) -> "Script":
        config = _with_flags(read_config(flags.config_path), flags)
        season = next((metric.seasonality for metric in config.metrics() if metric.seasonality), None)
        models = [
            translate(name, params or {}, config.model_config.recommend_model_hyper_params)
            for name, params in itertools.zip_longest(flags.model_name, flags.model_hyper_params)
        ]
        strategies = {file: config.strategy(file) for file in data.file_names(config)}
        if len(strategies) * len(models) > MOST_JOBS:
            raise SettingError(f"That is {len(strategies) * len(models):,} jobs, and the limit is {MOST_JOBS:,}.")
        cells = [data.cell(file, strategy, season) for file, strategy in strategies.items()]
        notes = [*flag_notes(flags), *config.notes()]
        runs = []
        for model in models:
            entries = []
            for cell, strategy in zip(cells, strategies.values(), strict=True):
                options = {"guarded": False, "keep_forecasts": strategy.save_true_pred}
                entrant = Entrant(
                    model.name, model.reference, model.code, model.settings, (strategy.seed,), job_options=options
                )
                entries.append(Entry(cell, entrant))
                if model.horizon not in (None, cell.horizon):
                    notes.append(f"{model.name} takes the strategy's horizon, {cell.horizon}, not {model.horizon}.")
            runs.append((model, entries))
            notes += model.notes
        return cls(config, RESULTS / flags.save_path, runs, list(dict.fromkeys(notes)))


def _with_flags(config: Config, flags: argparse.Namespace) -> Config:
    evaluation, files, report = config.evaluation_config, config.data_config, config.report_config
    given = {"seed": flags.seed, "save_true_pred": flags.save_true_pred}
    evaluation.strategy_args |= flags.strategy_args | {key: v for key, v in given.items() if v is not None}
    evaluation.metrics = flags.metrics or evaluation.metrics
    files.data_name_list = flags.data_name_list or files.data_name_list
    files.data_set_name = flags.data_set_name or files.data_set_name
    report.aggregate_type = flags.aggregate_type or report.aggregate_type
    return config
