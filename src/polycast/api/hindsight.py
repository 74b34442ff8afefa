"""How an earlier forecast did, now that the actuals are in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from polycast.api.actuals import Issued, find_rows, find_series, read_actuals
from polycast.core.errors import DataError, listing
from polycast.core.panel import Panel, Schema
from polycast.core.scaling import Scaling
from polycast.core.task import Forecast, Task
from polycast.core.windows import Windows
from polycast.data.options import ReadOptions
from polycast.evaluate.metrics import Scorer, seasonal_error


@dataclass(frozen=True, eq=False)
class Hindsight:
    """In the data's own units. A metric that is not defined is None, or NaN in the table."""

    metrics: dict[str, float | None]  # as in a backtest: over each id's values, then averaged over the ids
    by_series: pd.DataFrame
    scored: int  # of the forecast's rows, those that have an actual
    rows: int
    notes: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        table = self.by_series.astype(object).where(self.by_series.notna(), None)
        counts = {"rows": self.rows, "scored": self.scored}
        return {**counts, "metrics": self.metrics, "by_series": table.to_dict("records"), "notes": list(self.notes)}


def score(forecast: Any, actuals: Any, **reading: Any) -> Hindsight:
    """Compare a forecast table with what happened. Each may be a path. `reading` is for the actuals."""
    options, issued = ReadOptions.parse(reading), Issued.read(forecast)
    dataset = read_actuals(actuals, options, issued)
    panel, notes = dataset.panel, list(dataset.notes)
    ids, targets = find_series(issued, panel)
    if (ids < 0).all():
        of_ids = "" if panel.ids is None else f" for the ids {listing(panel.ids, 5)}"
        raise DataError(
            f"The actuals have none of the forecast's series ({issued.names(ids < 0)}). They have "
            f"{listing(panel.schema.targets, 5)}{of_ids}. Check --target and --id."
        )
    rows = find_rows(issued, panel, ids, notes)
    actual = np.where(rows >= 0, panel.targets[targets[issued.owners], rows], np.nan)
    counts = np.bincount(issued.owners, ~np.isnan(actual)).astype(int)
    if not counts.any():
        raise DataError("The actuals have the forecast's times, but no value at any of them.")
    if not counts.all():
        notes.append(f"There are no actuals for {issued.names(counts == 0)}.")
    if counts.sum() < len(actual):
        notes.append(f"Only {counts.sum():,} of the forecast's {len(actual):,} rows have an actual, and are scored.")

    unit = _seasonal_errors(panel, rows[rows >= 0])[ids, targets]
    each = _measure(issued, actual, unit, np.arange(len(counts)))
    id_numbers = pd.factorize(issued.series["id"])[0] if "id" in issued.series else np.zeros_like(counts)
    overall = pd.DataFrame(_measure(issued, actual, unit, id_numbers)).mean()
    return Hindsight(
        {name: None if np.isnan(value) else float(value) for name, value in overall.items()},
        issued.series.assign(scored=counts, **each),
        int(counts.sum()),
        len(actual),
        tuple(notes),
    )


def _seasonal_errors(panel: Panel, scored_rows: np.ndarray) -> np.ndarray:
    """MASE's unit, (ids, targets), from the actuals' rows before the forecast. NaN if they are too few."""
    firsts = panel.ends.copy()
    np.minimum.at(firsts, panel.owners(scored_rows), scored_rows)
    return seasonal_error(panel.head((firsts - panel.starts).clip(1)), panel.schema.season)


def _measure(issued: Issued, actual: np.ndarray, unit: np.ndarray, groups: np.ndarray) -> dict[str, np.ndarray]:
    """The backtest's metrics and the bias for each group of series, taken as one window."""
    places = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    steps = np.arange(len(actual)) - np.searchsorted(issued.owners, issued.owners)
    count, width, horizon = (int(numbers.max()) + 1 for numbers in (groups, places, steps))
    values, units = np.full((1 + len(issued.values), count, width, horizon), np.nan), np.ones((count, width))
    values[:, groups[issued.owners], places[issued.owners], steps] = [actual, *issued.values]
    units[groups, places] = unit

    panel = Panel(
        Schema(tuple(map(str, range(width)))),
        values[0].swapaxes(0, 1).reshape(width, -1),
        np.tile(np.arange(horizon), count),
        np.arange(count + 1) * horizon,
    )
    windows = Windows(panel, Scaling.fit(panel))
    batch = windows.batch(panel.starts, 1, horizon)
    point, *bounds = ((values[1:] - batch.center) / batch.scale).astype(np.float32)
    scorer = Scorer(windows, Task(horizon, levels=issued.levels), units)
    found = scorer.add(panel.starts, batch, Forecast(point, np.array(bounds) if bounds else None))
    bias = pd.DataFrame((values[1] - values[0]).reshape(count, -1)).mean(axis=1).to_numpy()
    return {"bias": bias} | {name: each for name, each in found.items() if not name.endswith("_norm")}
