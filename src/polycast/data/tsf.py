"""The Monash archive's .tsf format: a few @ lines, then one series to a line."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polycast.core.errors import DataError, suggest
from polycast.core.panel import spans
from polycast.core.step import Step
from polycast.data.layout import series_table
from polycast.data.numbers import numbers
from polycast.data.stamps import parse_stamps
from polycast.data.table import Column, Reading, Table, as_numpy, distinct_names

FREQUENCIES = {"4_seconds": "4s", "minutely": "min", "10_minutes": "10min", "half_hourly": "30min", "hourly": "h"}
FREQUENCIES |= {"daily": "D", "weekly": "7D", "monthly": "MS", "quarterly": "3MS", "yearly": "12MS"}


def read_tsf(text: str, reading: Reading) -> Table:
    lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
    tags = [line.split() for _, line in lines if line.startswith("@")]
    records = [(number, line) for number, line in lines if not line.startswith("@")]
    attributes = [tag[1:] for tag in tags if tag[0] == "@attribute"]
    if ["@data"] not in tags or not records or any(len(attribute) != 2 for attribute in attributes):
        raise DataError("A .tsf file needs lines of '@attribute NAME TYPE', then '@data', then the series.")
    places = np.array([number for number, _ in records])
    fields = pc.split_pattern(pa.array([line for _, line in records], pa.large_string()), ":")
    wrong = as_numpy(pc.list_value_length(fields)) != len(attributes) + 1
    if wrong.any():
        raise DataError(f"Line {places[wrong.argmax()]} should have {len(attributes)} attributes before its values.")
    cells = pc.split_pattern(pc.list_element(fields, len(attributes)), ",")
    lengths = as_numpy(pc.list_value_length(cells))
    values = numbers(Table({"value": cells.flatten()}, np.repeat(places, lengths)), "value", reading)
    names = distinct_names(name for name, _ in attributes)
    about = Table({name: pc.list_element(fields, i).cast(pa.string()) for i, name in enumerate(names)}, places)
    starts = [name for name, (_, kind) in zip(names, attributes, strict=True) if kind == "date"]
    frequency = next((tag[1] for tag in tags if tag[0] == "@frequency" and len(tag) > 1), None)
    steps = spans(np.zeros_like(lengths), lengths)
    times = _times(about, starts[0], frequency, lengths, steps, reading) if starts and frequency else steps
    return series_table({"series_name": _series_names(about, starts)}, lengths, times, values, reading)


def _series_names(about: Table, starts: list[str]) -> Column:
    named = [column for name, column in about.columns.items() if name not in starts]
    return named[0] if named else pa.array([f"T{number + 1}" for number in range(len(about))])


def _times(
    about: Table, start: str, frequency: str, lengths: np.ndarray, steps: np.ndarray, reading: Reading
) -> np.ndarray:
    if frequency not in FREQUENCIES:
        raise DataError(f"The @frequency '{frequency}' is unknown. {suggest(frequency, FREQUENCIES)}")
    found = parse_stamps(about[start], reading)
    if found.absent.any():
        raise DataError(f"{about.cell(start, found.absent.argmax())}, which is not a time.")
    step = Step(FREQUENCIES[frequency])
    firsts = found.times
    if step.rule.unit == "month":  # a start on the 31st has no like in shorter months
        firsts = firsts.astype("M8[M]").astype("M8[us]")
    return step.shift(np.repeat(firsts, lengths), steps)
