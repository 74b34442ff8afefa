"""TFB's result and report files."""

import io
import json
import os
import re
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from polycast.bench.entries import Entry
from polycast.bench.job import Result
from polycast.bench.store import Store
from polycast.bench.tfb.config import as_list
from polycast.bench.tfb.models import Translated
from polycast.bench.tfb.script import Script
from polycast.core.errors import FileError
from polycast.core.files import atomic, check_outputs
from polycast.data.write import write_csv, write_table

FAILED = "failed"


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write {folder}: {error.strerror}.") from None
    check_outputs([folder / "test_report.csv"])


def write_results(script: Script, store: Store) -> tuple[pd.DataFrame, list[Path]]:
    """Returns the report, and the files written. Their suffix is new, so no older file is replaced."""
    suffix = f"{int(time.time())}.{os.getpid()}.{os.urandom(3).hex()}"
    rows: list[dict[str, Any]] = []
    paths = []
    for number, (model, entries) in enumerate(script.runs):
        repeats = sum(_file_name(other.name) == _file_name(model.name) for other, _ in script.runs[:number])
        stem = f"{_file_name(model.name)}{f'-{repeats}' * bool(repeats)}.{suffix}"
        rows += _rows(script, model, entries, store, stem)
        paths.append(script.folder / f"{stem}.csv.tar.gz")
        _write_archive(pd.DataFrame(rows[-len(entries) :]), paths[-1])
    report = _report(script, pd.DataFrame(rows))
    paths.append(script.folder / f"test_report.{suffix}.csv")
    write_table(report, paths[-1])
    return report, paths


def _rows(script: Script, model: Translated, entries: list[Entry], store: Store, stem: str) -> Iterator[dict[str, Any]]:
    metrics = script.config.metrics()
    for number, entry in enumerate(entries):
        ((job,),) = entry.variants.values()
        result = store.get(job.key)
        if result is None:
            raise FileError(f"A result has gone from {store.folder}. Run the command again.")
        arrays = f"{stem}.{number}.npz" if result.forecasts else ""
        if arrays:
            _write_arrays(entry, result, script.folder / arrays)
        strategy = msgspec.to_builtins(script.config.strategy(entry.cell.name))
        given = script.config.evaluation_config.strategy_args
        yield {
            "model_name": model.name,
            "strategy_args": json.dumps(strategy | given, sort_keys=True),
            "model_params": json.dumps(model.params, sort_keys=True),
            **{metric.column: result.metrics.get(metric.name) for metric in metrics},
            "file_name": entry.cell.name,
            "fit_time": None if result.failure else result.fit_seconds,
            "inference_time": None if result.failure else result.predict_seconds,
            "actual_data": arrays,
            "inference_data": arrays,
            "log_info": result.failure.reason if result.failure else "",
        }


def _report(script: Script, rows: pd.DataFrame) -> pd.DataFrame:
    """A model that failed on any file is marked so: nothing is filled in."""
    report, metrics = script.config.report_config, script.config.metrics()
    wanted = [m for m in metrics if {m.name, m.column} & set(as_list(report.report_metrics))] or metrics
    by_model = rows.groupby(rows["model_name"] + ";" + rows["model_params"], sort=False)
    columns = {
        name: [
            FAILED if own["log_info"].any() else own[metric.column].astype(float).dropna().agg(report.aggregate_type)
            for metric in wanted
        ]
        for name, own in by_model
    }
    names = [metric.column for metric in wanted]
    return pd.DataFrame({"strategy_args": rows["strategy_args"].iloc[0], "metric_name": names, **columns})


def _write_archive(frame: pd.DataFrame, path: Path) -> None:
    write_csv(frame, text := io.StringIO())
    content = text.getvalue().encode()
    member = tarfile.TarInfo(path.name.removesuffix(".tar.gz"))
    member.size, member.mtime = len(content), int(time.time())
    with atomic(path) as scratch, scratch.open("wb") as file, tarfile.open("", "w:gz", file) as archive:
        archive.addfile(member, io.BytesIO(content))


def _write_arrays(entry: Entry, result: Result, path: Path) -> None:
    """`actual` and `forecast`, each (windows, horizon, targets), where TFB would put a pickle in the CSV."""
    panel, plan, horizon = entry.cell.panel, entry.cell.plan, entry.cell.horizon
    cutoffs = plan.cutoffs(panel, plan.divide(panel.lengths, horizon), horizon, plan.stride or 1)
    actual = sliding_window_view(panel.targets, horizon, axis=1)[:, cutoffs].transpose(1, 2, 0)
    forecast = np.frombuffer(result.forecasts, "<f4").reshape(len(cutoffs), -1, horizon).swapaxes(1, 2)
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, actual=actual, forecast=forecast)


def _file_name(text: str) -> str:
    return re.sub(r"[^\w-]", "_", text)[:60]
