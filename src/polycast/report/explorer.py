"""The page's list of series and the numbers behind their charts, kept to a size that opens quickly."""

import base64
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np

from polycast.evaluate.evidence import series_names
from polycast.report.series import MOST_ROWS, Record, forecast_record, past_record, rows_in_view
from polycast.report.standing import doubts, gains
from polycast.report.subject import Subject

MOST_SERIES = 2000
MOST_VALUES = 2_000_000
SERIES_IN_PACK = 20  # a pack is unpacked when one of its series is first picked
PAST_STEPS = 150  # more would be too dense to read


class Row(NamedTuple):
    name: str
    forecast: float | None  # the mean over the horizon
    error: float | None
    gain: float | None
    doubtful: bool


@dataclass(frozen=True)
class Explorer:
    rows: list[Row]
    packs: list[str]  # of records, in the order of the rows: JSON, deflated, in base 64
    limits: list[str]  # sentences on what was left out

    @classmethod
    def of(cls, subject: Subject) -> "Explorer":
        count, history, past_steps = _sizes(subject)
        doubted = doubts(*subject.judged) if subject.judged else np.empty(0, int)
        # The series that did worst are the ones that a reader will look for.
        worst = doubted[: count // 2]
        first = np.setdiff1d(np.arange(count), worst)[: count - len(worst)]
        numbers = np.union1d(worst, first)
        packs = [
            _pack([_records(subject, number, history, past_steps) for number in numbers[at:][:SERIES_IN_PACK]])
            for at in range(0, count, SERIES_IN_PACK)
        ]
        limits = []
        if count < subject.series:
            which = f"the {len(worst):,} that did worst, and the first of the rest" if len(worst) else "the first"
            limits.append(
                f"To stay small, this page charts {count:,} of the {subject.series:,} series: {which}. "
                "Its totals cover them all."
            )
        if subject.outlook and history < subject.panel.lengths.max():
            limits.append(f"Each series' history is shown for at most its last {history:,} rows.")
        return cls(_rows(subject, numbers, doubted), packs, limits)


def _sizes(subject: Subject) -> tuple[int, int, int]:
    """How many series fit, with how many rows of history and steps of past forecasts."""
    horizon, bounds = subject.task.horizon, len(subject.task.bound_names)
    in_view = rows_in_view(subject.panel, horizon)
    past_step = 2 + bounds + len(subject.evaluation.scores) if subject.evaluation else 1
    least = horizon * past_step + (in_view + horizon * (1 + 2 * bounds) if subject.outlook else 0)
    count = min(subject.series, MOST_SERIES, max(1, MOST_VALUES // least))
    spare = max(0, MOST_VALUES // count - least) // 4
    return count, max(in_view, min(spare, MOST_ROWS)), min(horizon + spare // past_step, PAST_STEPS)


def _records(subject: Subject, number: int, history: int, past_steps: int) -> dict[str, Record | None]:
    owner, target = divmod(number, len(subject.panel.targets))
    return {
        "forecast": forecast_record(subject.outlook, owner, target, history) if subject.outlook else None,
        "past": past_record(*subject.judged, owner, target, past_steps) if subject.judged else None,
    }


def _pack(records: Any) -> str:
    return base64.b64encode(zlib.compress(msgspec.json.encode(records), 4)).decode()


def _rows(subject: Subject, numbers: np.ndarray, doubted: np.ndarray) -> list[Row]:
    ids, targets = np.divmod(numbers, len(subject.panel.targets))
    forecast = error = gain = np.full(len(numbers), np.nan)
    if subject.outlook:
        forecast = subject.outlook.values[0, ids, targets].mean(axis=-1)
    if subject.judged:
        evaluation, lead = subject.judged
        error, gain = lead.by_series["mae"][ids, targets], gains(evaluation, lead)[numbers]
    figures = ([value if np.isfinite(value) else None for value in each.tolist()] for each in (forecast, error, gain))
    return list(map(Row, series_names(subject.panel, ids, targets), *figures, np.isin(numbers, doubted)))
