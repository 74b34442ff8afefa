"""What a dataset holds and how its series behave: the facts behind `polycast inspect`."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from polycast.core.panel import Panel
from polycast.core.step import Step
from polycast.data.read import Dataset
from polycast.data.steps import in_words

MOST_SERIES, MOST_ROWS = 12, 4000  # the characteristics come from the last rows of a spread of series
MOST_CORRELATED = 300
LEAST_ROWS = 12


def describe(dataset: Dataset) -> dict[str, Any]:
    """Plain values, ready for JSON."""
    panel, schema = dataset.panel, dataset.panel.schema
    return {
        "name": dataset.name,
        "frequency": schema.step.freq,
        "step": in_words(schema.step),
        "zone": schema.step.zone,
        "season": schema.season,
        "start": _iso(schema.step, panel.times.min()),
        "end": _iso(schema.step, panel.times.max()),
        "rows": len(panel.times),
        "ids": len(panel.starts),
        "shortest": int(panel.lengths.min()),
        "longest": int(panel.lengths.max()),
        "series": list(schema.targets),
        "past": list(schema.past),
        "known": list(schema.known),
        "missing": int(np.isnan(panel.targets).sum()),
        "notes": list(dataset.notes),
        "characteristics": characteristics(panel),
    }


def characteristics(panel: Panel) -> dict[str, float | None]:
    """Each measure's median over the series, or None where the data is too short or too flat for it."""
    count = len(panel.starts) * len(panel.targets)
    chosen = np.unique(np.linspace(0, count - 1, MOST_SERIES).astype(int))
    with warnings.catch_warnings(action="ignore"):  # statsmodels warns about short and degenerate series
        measured = [
            _measures(panel.targets[target, panel.starts[owner] : panel.ends[owner]], panel.schema.season)
            for owner, target in zip(*np.divmod(chosen, len(panel.targets)), strict=True)
        ]
        names = ["trend", "seasonality", "stationarity", "level_shift"]
        medians = pd.DataFrame(measured, columns=names, dtype=float).median().to_dict()
        medians["correlation"] = _correlation(panel)
    return {name: float(value) if np.isfinite(value) else None for name, value in medians.items()}


def in_plain_words(measures: dict[str, float | None]) -> dict[str, str]:
    """A short verdict for each characteristic that could be measured."""
    verdicts = {
        "trend": ((0.3, 0.7), ("weak", "moderate", "strong"), "strength {:.2f}"),
        "seasonality": ((0.3, 0.7), ("weak", "moderate", "strong"), "strength {:.2f}"),
        "stationarity": ((0.05,), ("returns to its level", "wanders from its level"), "ADF p-value {:.3f}"),
        "level_shift": ((0.5, 1.5), ("little", "some", "large"), "the last quarter is {:.1f} deviations from the rest"),
        "correlation": (
            (0.2, 0.5),
            ("the series move independently", "the series move partly together", "the series move together"),
            "{:.2f} between their changes",
        ),
    }
    return {
        name.replace("_", " "): f"{phrases[np.searchsorted(bounds, value)]} ({figure.format(value)})"
        for name, (bounds, phrases, figure) in verdicts.items()
        if (value := measures[name]) is not None
    }


def _iso(step: Step, time: Any) -> str | int:
    return pd.Timestamp(step.show(np.array([time]))[0]).isoformat() if step.dated else int(time)


def _measures(series: np.ndarray, season: int) -> dict[str, float]:
    from statsmodels.tsa.stattools import adfuller

    seen = np.flatnonzero(~np.isnan(series))
    if len(seen) < LEAST_ROWS or not 0 < np.std(series[seen]) < np.inf:
        return {}
    values = np.interp(np.arange(seen[0], seen[-1] + 1), seen, series[seen])
    values = (values - values.mean()) / values.std()
    earlier, recent = np.split(values, [3 * len(values) // 4])
    measures = {"level_shift": abs(recent.mean() - earlier.mean()) / (earlier.std() or 1.0)}
    values = values[-MOST_ROWS:]
    if np.ptp(values) > 0:
        measures |= _strengths(values, season)
        measures["stationarity"] = adfuller(values, maxlag=min(24, len(values) // 2 - 3))[1]
    return measures


def _strengths(values: np.ndarray, season: int) -> dict[str, float]:
    """How far the trend and the season each stand out from the noise, from 0 to 1."""
    from statsmodels.tsa.seasonal import STL

    seasonal = 2 <= season <= len(values) // 3  # with fewer seasons, STL takes noise for one
    period = season if seasonal else max(2, len(values) // 20)
    jump = max(1, period // 7)  # smoothing at every seventh of a season is as good, and far quicker
    parts = STL(values, period=period, trend_jump=jump, low_pass_jump=jump).fit()
    noise = parts.resid if seasonal else parts.resid + parts.seasonal
    named = {"trend": parts.trend} | ({"seasonality": parts.seasonal} if seasonal else {})
    return {name: max(0.0, 1 - noise.var() / ((part + noise).var() or np.nan)) for name, part in named.items()}


def _correlation(panel: Panel) -> float:
    """The mean absolute correlation between the targets' changes, within the longest id."""
    longest = panel.lengths.argmax()
    values = panel.targets[:MOST_CORRELATED, panel.starts[longest] : panel.ends[longest]][:, -MOST_ROWS:]
    pairs = pd.DataFrame(np.diff(values).T).corr(min_periods=LEAST_ROWS).abs().to_numpy()
    return float(pd.Series(pairs[np.triu_indices(len(pairs), 1)]).mean())
