"""From a file or table to a panel."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from polycast.core.panel import Panel, Schema
from polycast.core.step import Step
from polycast.data.demo import demo
from polycast.data.options import ReadOptions

DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Dataset:
    panel: Panel
    options: ReadOptions
    notes: tuple[str, ...]
    name: str


def read_frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if source == "demo":
        return demo()
    return pd.read_parquet(source) if str(source).endswith(".parquet") else pd.read_csv(source)


def read(source: Any, options: ReadOptions = DEFAULTS) -> Dataset:
    frame = read_frame(source)
    ids = options.id or tuple(n for n in frame if n in ("unique_id", "id"))
    time = options.time or tuple(n for n in frame if n in ("date", "time", "ds", "step"))[:1]
    numeric = [n for n in frame.select_dtypes("number") if n not in time + ids + options.known + options.past]
    target = options.target or tuple(numeric)
    past = options.past or tuple(n for n in numeric if n not in target)
    codes, names = pd.factorize(frame[ids[0]]) if ids else (np.zeros(len(frame), int), None)
    frame = frame.iloc[np.argsort(codes, kind="stable")]
    if time and frame[time[0]].dtype.kind != "i":
        times = pd.to_datetime(frame[time[0]]).to_numpy().astype("M8[us]")
        step = Step(options.freq or pd.infer_freq(times[:8]) or "D")
    else:
        times, step = frame[time[0]].to_numpy() if time else np.arange(len(frame)), Step()
    schema = Schema(target, past, options.known, step, options.season or step.season)
    values = np.ascontiguousarray(frame[list(schema.columns)].to_numpy(float).T)
    offsets = np.concatenate([[0], np.cumsum(np.bincount(codes))])
    panel = Panel(schema, values, times, offsets, None if names is None else np.asarray(names))
    pinned = msgspec.structs.replace(options, time=time, id=ids, target=target, past=past, freq=step.freq)
    name = Path(source).name.partition(".")[0] if isinstance(source, str | Path) else "table"
    return Dataset(panel, pinned, (), name)
