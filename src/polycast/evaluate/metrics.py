"""TFB's metrics, accumulated batch by batch: each is taken over one window's values, then averaged."""

from collections import Counter, defaultdict

import numpy as np

from polycast.core.panel import Panel
from polycast.core.task import Batch, Forecast, Task
from polycast.core.windows import Windows

POINT_METRICS = ("mae", "mse", "rmse", "mape", "smape", "msmape", "wape", "mase")
METRICS = (*POINT_METRICS, *(f"{name}_norm" for name in POINT_METRICS))
VALUES_IN_CACHE = 2**16
TINY = np.float32(1e-37)


class Scorer:
    """Values that a metric is not defined for are left out of it, and counted in `left_out`."""

    def __init__(self, windows: Windows, task: Task, seasonal_error: np.ndarray) -> None:
        self.windows, self.task, self.seasonal_error = windows, task, seasonal_error
        self.left_out: Counter[str] = Counter()
        self._sums: dict[str, float] = defaultdict(float)
        self._counts: Counter[str] = Counter()
        self._by_window: dict[str, list[np.ndarray]] = {"mae_norm": [], "mse_norm": []}
        # Sums of 1, the absolute error and its square, in standardised units.
        self._by_series = np.zeros((3, len(windows.panel.starts), len(windows.actuals)))
        self._by_step = np.zeros((3, task.horizon))

    def add(self, cutoffs: np.ndarray, batch: Batch, forecast: Forecast) -> dict[str, np.ndarray]:
        """Returns every metric for each of these windows."""
        horizon, shape = self.task.horizon, forecast.point.shape[:2]
        actual, own_actual = (self.windows.truth(cutoffs, horizon, own_units) for own_units in (False, True))
        bounds = np.empty((0, *actual.shape)) if forecast.quantiles is None else forecast.quantiles
        arrays = actual, own_actual, batch.scale, forecast.point, bounds
        series = [array.reshape(*array.shape[:-3], shape[0] * shape[1], array.shape[-1]) for array in arrays]
        size = max(1, VALUES_IN_CACHE // horizon)
        terms = defaultdict(list)
        for first in range(0, shape[0] * shape[1], size):
            for name, values in self._sum_steps(*(each[..., first : first + size, :] for each in series)).items():
                terms[name].append(values)
        joined = {name: np.concatenate(parts, dtype=np.float64).reshape(shape) for name, parts in terms.items()}
        return self._average(joined, batch.scale[..., 0], self.windows.panel.owners(cutoffs))

    def metrics(self) -> dict[str, float | None]:
        """None where no window has a value."""
        names = dict.fromkeys([*METRICS, *self._sums])
        return {name: self._sums[name] / self._counts[name] if self._counts[name] else None for name in names}

    def by_window(self) -> dict[str, np.ndarray]:
        return {name: np.concatenate(parts) for name, parts in self._by_window.items()}

    def by_step(self) -> dict[str, np.ndarray]:
        return _means(self._by_step)

    def by_series(self) -> dict[str, np.ndarray]:
        """Each is (ids, targets)."""
        means, scale = _means(self._by_series), self.windows.scaling.scale[: len(self.windows.actuals)].T
        mae = means["mae_norm"] * scale
        own_units = {"mae": mae, "mse": means["mse_norm"] * scale**2, "mase": mae / self.seasonal_error}
        return {**means, **own_units, "actuals": self._by_series[0]}

    def _sum_steps(
        self, actual: np.ndarray, own_actual: np.ndarray, scale: np.ndarray, point: np.ndarray, bounds: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The one pass over all values, (series, H): every term, summed over the horizon."""
        own_actual, error = own_actual.astype(np.float32), np.subtract(point, actual, dtype=np.float32)
        sums = self._sum_bounds(bounds, actual) if len(bounds) else {}
        seen = ~np.isnan(actual)
        if not seen.all():
            for values in (actual, own_actual, error):
                values[~seen] = 0
        size, square = np.abs(error), error * error
        for name, row, values in zip(
            ("seen", "abs", "square"), self._by_step, (seen.astype(np.float32), size, square), strict=True
        ):
            sums[name] = _total(values)
            row += np.einsum("sh->h", values)
        sums |= _sum_ratios(actual, error, "_norm")
        return sums | _sum_ratios(own_actual, error * scale.astype(np.float32), "")

    def _sum_bounds(self, bounds: np.ndarray, actual: np.ndarray) -> dict[str, np.ndarray]:
        sums = {}
        above = np.subtract(bounds, actual, dtype=np.float32)
        above[np.isnan(above)] = 0
        totals = _total(above)
        shares = np.array(self.task.quantiles)[:, None]
        sums["pinball"] = (_total(np.maximum(above, 0)) - shares * totals).mean(axis=0)
        for number, level in enumerate(self.task.levels):
            low, high = 2 * number, 2 * number + 1
            sums[f"width_{level:g}"] = totals[high] - totals[low]
            sums[f"outside_{level:g}"] = _total(((above[low] > 0) | (above[high] < 0)).astype(np.float32))
        return sums

    def _average(self, sums: dict[str, np.ndarray], scale: np.ndarray, ids: np.ndarray) -> dict[str, np.ndarray]:
        def over(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
            return _ratio(top.sum(axis=1), bottom.sum(axis=1))

        seen, seasonal = sums["seen"], self.seasonal_error[ids]
        scalable = ~np.isnan(seasonal)
        mase = over(np.where(scalable, sums["abs"] * scale / seasonal, 0), seen * scalable)
        found = {}
        for twin, unit in (("", scale), ("_norm", 1.0)):
            found["mae" + twin] = over(sums["abs"] * unit, seen)
            found["mse" + twin] = over(sums["square"] * unit**2, seen)
            found["rmse" + twin] = np.sqrt(found["mse" + twin])
            found["mape" + twin] = 100 * over(sums["mape" + twin], sums["nonzero" + twin])
            found["smape" + twin] = 200 * over(sums["smape" + twin], seen)
            found["msmape" + twin] = 200 * over(sums["msmape" + twin], seen)
            found["wape" + twin] = 100 * over(sums["abs"] * unit, sums["volume" + twin])
            found["mase" + twin] = mase
            found |= {name + twin: over(sums[name] * unit, seen) for name in sums if name.startswith(("width", "pin"))}
        for level in self.task.levels if "pinball" in sums else ():
            found[f"coverage_{level:g}"] = 100 - 100 * over(sums[f"outside_{level:g}"], seen)
        for name, values in found.items():
            self._sums[name] += float(np.nansum(values))
            self._counts[name] += int((~np.isnan(values)).sum())
        for name, parts in self._by_window.items():
            parts.append(found[name].astype(np.float32))
        for totals, name in zip(self._by_series, ("seen", "abs", "square"), strict=True):
            np.add.at(totals, ids, sums[name])
        self.left_out["missing"] += int(seen.size * self.task.horizon - seen.sum())
        self.left_out["mape"] += int((seen - sums["nonzero"]).sum())
        self.left_out["mase"] += int(seen[~scalable].sum())
        return found


def seasonal_error(panel: Panel, season: int) -> np.ndarray:
    """MASE's denominator, (ids, targets): the mean absolute change over a season. NaN where it is 0."""
    inside = np.arange(panel.offsets[-1]) - np.repeat(panel.starts, panel.lengths) >= season
    means = np.empty((len(panel.starts), len(panel.targets)))
    for column, values in enumerate(panel.targets):
        change = np.abs(values - np.roll(values, season))
        usable = inside & ~np.isnan(change)
        total = np.add.reduceat(np.where(usable, change, 0), panel.starts)
        means[:, column] = _ratio(total, np.add.reduceat(usable, panel.starts, dtype=np.int64))
    return np.where(means > 0, means, np.nan)


def _sum_ratios(actual: np.ndarray, error: np.ndarray, twin: str) -> dict[str, np.ndarray]:
    size, volume = np.abs(error), np.abs(actual)
    both = np.abs(actual + error) + volume
    nonzero = np.sign(volume)
    return {
        "volume" + twin: _total(volume),
        "nonzero" + twin: _total(nonzero),
        "mape" + twin: _total(size * nonzero / (volume + TINY)),
        "smape" + twin: _total(size / (both + TINY)),
        "msmape" + twin: _total(size / np.maximum(both + np.float32(0.1), np.float32(0.6))),
    }


def _total(values: np.ndarray) -> np.ndarray:
    return np.einsum("...h->...", values)  # several times as fast as sum() over a short axis


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def _means(sums: np.ndarray) -> dict[str, np.ndarray]:
    return {"mae_norm": _ratio(sums[1], sums[0]), "mse_norm": _ratio(sums[2], sums[0])}
