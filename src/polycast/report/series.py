"""The numbers behind one series' charts, as plain lists under the names that `series_charts` asks for."""

from typing import Any

import numpy as np

from polycast.core.panel import Panel, spans
from polycast.core.step import Step
from polycast.evaluate.evidence import Evaluation, Outlook
from polycast.evaluate.score import Score

Record = dict[str, Any]

MOST_ROWS = 5000  # of history, unless the first view needs more


def rows_in_view(panel: Panel, horizon: int) -> int:
    """The history that a forecast is first shown with."""
    return max(min(3 * horizon, 2000), min(3 * panel.schema.season, 10 * horizon), 60)


def forecast_record(outlook: Outlook, owner: int, target: int, most_rows: int) -> Record:
    panel, step = outlook.panel, outlook.panel.schema.step
    end = panel.offsets[owner + 1]
    rows = slice(max(panel.offsets[owner], end - most_rows), end)
    actual = panel.values[target, rows]
    in_view = min(len(actual), rows_in_view(panel, outlook.task.horizon))
    values = outlook.values[:, owner, target]
    shown = np.append(actual[-in_view:], values)
    decimals = _decimals(shown)
    values = values.round(decimals)
    times = _stamps(step, np.append(panel.times[rows], outlook.times[owner]))
    before, ahead = times[: len(actual)], times[len(actual) :]
    return {
        **_actuals(before, actual, decimals),
        **_bands(ahead, values[1:], [slice(None)]),
        "ahead": ahead.tolist(),
        "point": values[0].tolist(),
        "bounds": values[1:].T.tolist(),
        "bridge_time": [before[-1], ahead[0]],
        "bridge": [float(actual[-1]), float(values[0, 0])],
        "now": before[-1],
        "end": ahead[-1],
        "time_view": [before[-in_view], _stamps(step, step.shift(outlook.times[owner, -1:], 1))[0]],
        "value_view": _padded_range(shown),
    }


def past_record(evaluation: Evaluation, lead: Score, owner: int, target: int, most_steps: int) -> Record | None:
    """The latest scored forecasts of every model, with the lead's bounds. None if none were kept."""
    panel, horizon = evaluation.panel, evaluation.task.horizon
    first, last = np.searchsorted(lead.example_cutoffs, panel.offsets[owner : owner + 2])
    if first == last:
        return None
    kept = slice(max(first, last - max(1, most_steps // horizon)), last)
    cutoffs = lead.example_cutoffs[kept]
    # Where two forecasts overlap, the later one takes over.
    ends = np.minimum(cutoffs + horizon, np.append(cutoffs[1:], panel.offsets[owner + 1]))
    start = max(panel.offsets[owner], cutoffs[0] - max(horizon, 36 - (ends[-1] - cutoffs[0])))
    actual = panel.values[target, start : ends[-1]]
    times = _stamps(panel.schema.step, panel.times[start : ends[-1]])
    ahead = times[spans(cutoffs, ends) - start]
    used = np.arange(horizon) < (ends - cutoffs)[:, None]
    edges = np.append(0, used.sum(axis=1).cumsum())
    pieces = list(map(slice, edges[:-1], edges[1:]))
    decimals = _decimals(np.append(actual, lead.examples[0, kept, target]))

    def forecasts(score: Score) -> np.ndarray:
        return score.examples[:, kept, target][:, used].round(decimals)

    return {
        **_actuals(times, actual, decimals),
        **_bands(ahead, forecasts(lead)[1:], pieces),
        **{
            f"point_{number}": _apart([point[piece] for piece in pieces])
            for number, point in enumerate(forecasts(score)[0] for score in evaluation.scores)
        },
        "ahead": _apart([ahead[piece] for piece in pieces]),
        "start_time": ahead[edges[:-1]].tolist(),
        "start": forecasts(lead)[0, edges[:-1]].tolist(),
    }


def _actuals(times: np.ndarray, values: np.ndarray, decimals: int) -> Record:
    """A value between two gaps is listed again, since a line cannot show it."""
    seen = np.concatenate([[False], ~np.isnan(values), [False]])
    lone = seen[1:-1] & ~seen[:-2] & ~seen[2:]
    values = values.round(decimals + 1)
    return {
        "time": times.tolist(),
        "actual": values.tolist(),
        "lone_time": times[lone].tolist(),
        "lone": values[lone].tolist(),
    }


def _bands(times: np.ndarray, bounds: np.ndarray, pieces: list[slice]) -> Record:
    """Each level's outline: out along the lower bound, and back along the upper."""

    def outline(out: np.ndarray, back: np.ndarray) -> list[Any]:
        return _apart([np.concatenate([out[piece], back[piece][::-1]]) for piece in pieces])

    levels = range(len(bounds) // 2)
    bands = {f"band_{level}": outline(bounds[2 * level], bounds[2 * level + 1]) for level in levels}
    return bands and {"band_time": outline(times, times), **bands}


def _apart(pieces: list[np.ndarray]) -> list[Any]:
    """One list, with the gaps that keep Plotly from joining the pieces."""
    return [value for piece in pieces for value in (*piece.tolist(), None)][:-1]


def _stamps(step: Step, times: np.ndarray) -> np.ndarray:
    """Local clock times as text: Plotly would move numeric times to the reader's own zone."""
    if not step.dated:
        return times.astype(object)
    wall = step.wall(times)
    unit: Any = next(unit for unit in ("D", "m", "s", "us") if (wall.astype(f"M8[{unit}]") == wall).all())
    return np.datetime_as_string(wall, unit).astype(object)


def _decimals(values: np.ndarray) -> int:
    """Enough to keep three digits of how the values vary, and of a typical one."""
    values = values[np.isfinite(values) & (values != 0)]
    if not len(values):
        return 0
    typical = np.median(np.abs(values))
    return int(np.clip(2 - np.floor(np.log10(min(np.ptp(values) / 4 or typical, typical))), 0, 15))


def _padded_range(values: np.ndarray) -> list[float] | None:
    values = values[np.isfinite(values)]
    if not len(values) or not (room := 0.06 * np.ptp(values)):
        return None
    return [float(values.min() - room), float(values.max() + room)]
