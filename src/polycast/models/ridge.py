"""A closed-form linear model of centred windows, shared by all variables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from polycast.core.errors import DataError
from polycast.core.model import Model, State
from polycast.core.settings import Depth, Positive, Settings, Size
from polycast.core.task import Batch, Forecast
from polycast.core.windows import Training, thin
from polycast.models.baseline import Baseline, periods
from polycast.models.correction import Correction
from polycast.models.least_squares import RidgePath, moments, squared_error
from polycast.models.sizing import SHORTEST_LOOKBACK, default_lookback, fitting_lookback

PENALTIES = (1e-3, 1e-2, 0.1, 0.5, 3.0, 30.0)
TRAIN_SERIES, VALIDATION_SERIES = 20_000, 4_000  # windows times variables
LOOKBACK_SHARES = (0.19, 0.66, 1.41)  # of the usual one: 96, 336 and 720 or so when that is 512
NEARLY_BEST = 1.05
VALUES_IN_CACHE = 2**17


class RidgeConfig(Settings, frozen=True):
    penalty: Positive | None = None
    profile: Size | None = None  # the period of the seasonal profile to take out; 1 for none
    average: Depth = 4  # how many of the best candidates are averaged
    cross: bool = True  # whether a target may also draw on the other targets


class Choice(NamedTuple):
    period: int
    lookback: int
    from_last: bool  # centre on the last value, so that a strong penalty gives naive, or on the mean
    penalty: float


@dataclass(frozen=True, eq=False)
class LinearMap:
    """Every candidate with one baseline, and so their mean too, folds into one of these."""

    baseline: Baseline
    weights: np.ndarray  # (L + 1, H): for the window, less its mean, and then for its deviation

    def __call__(self, batch: Batch) -> np.ndarray:
        lookback = batch.history.shape[-1]
        usual = self.baseline.at(batch.clock, batch.known)
        centred, mean, deviation = _centre(batch.history - usual[..., :lookback])
        ahead = (centred.reshape(-1, lookback) @ self.weights[:-1]).reshape(*mean.shape[:2], -1)
        return ahead + deviation * self.weights[-1] + mean + usual[..., lookback:]


class Ridge(Model):
    Config = RidgeConfig
    uses = frozenset({"past", "known"})

    def rows_needed(self) -> int:
        return (self.task.lookback or SHORTEST_LOOKBACK) + self.task.horizon

    def fit(self, data: Training) -> None:
        horizon, schema = self.task.horizon, data.windows.schema
        usual = default_lookback(data, horizon)
        around = {fitting_lookback(data, horizon, round(usual * share)) for share in LOOKBACK_SHARES}
        lookbacks = [self.task.lookback] if self.task.lookback else sorted(around)
        self.lookback = lookbacks[-1]
        train = self._train_sample(data)
        if train is None:
            raise DataError(f"No training window of {self.lookback} + {horizon} rows has a value to learn from.")
        validation = self._sample(data, data.validation_cutoffs(horizon), VALIDATION_SERIES)

        profiles = [self.config.profile] if self.config.profile else [1, *periods(schema, data.train_rows.sum())]
        baselines = {period: Baseline.fit(data, period) for period in profiles}
        found = sorted(self._search(train, validation or train, baselines, lookbacks), key=lambda each: each[0])
        best = [each[1:] for each in found[: self.config.average] if each[0] <= NEARLY_BEST * found[0][0]]
        self.choices, self.windows = [choice for choice, _ in best], len(train[0])
        self.maps: list[LinearMap] = _average(dict(best), baselines)

        self.correction = None
        if validation and (schema.past or (self.config.cross and len(schema.targets) > 1)):
            learn, check = (
                (batch, np.concatenate([truth[some] - self._shared(batch.take(some)) for some in _slices(batch)]))
                for batch, truth in (train, validation)
            )
            self.correction = Correction.fit(learn, check, use_targets=self.config.cross)

    def update(self, data: Training) -> None:
        """Solve again on all rows. If they give fewer windows than before, the old weights keep their share."""
        if not (sample := self._train_sample(data.whole())):
            return
        share = min(1.0, len(sample[0]) / self.windows)
        baselines = {len(part.baseline.profile): part.baseline for part in self.maps}
        if share == 1:
            baselines = {period: Baseline.fit(data.whole(), period) for period in baselines}
        sums = {period: moments(*_rows(*sample, baseline)) for period, baseline in baselines.items()}
        solved = {c: _solver(*sums[c.period], c.lookback, c.from_last)(c.penalty) for c in self.choices}
        self.maps = [
            replace(new, weights=share * new.weights + (1 - share) * old.weights)
            for old, new in zip(self.maps, _average(solved, baselines), strict=True)
        ]

    def predict(self, batch: Batch) -> Forecast:
        point = self._shared(batch)
        return Forecast(point if self.correction is None else point + self.correction(batch))

    def describe(self) -> State:
        return {**super().describe(), "chosen": [choice._asdict() for choice in self.choices]}

    def state(self) -> State:
        return {
            "choices": [list(choice) for choice in self.choices],
            "windows": self.windows,
            "maps": [{"baseline": vars(part.baseline), "weights": part.weights} for part in self.maps],
            "correction": self.correction and vars(self.correction),
        }

    def restore(self, state: State) -> None:
        self.choices, self.windows = [Choice(*choice) for choice in state["choices"]], state["windows"]
        self.maps = [LinearMap(Baseline(**part["baseline"]), part["weights"]) for part in state["maps"]]
        self.correction = state["correction"] and Correction(**state["correction"])

    def _shared(self, batch: Batch) -> np.ndarray:
        shares = [[choice.period for choice in self.choices].count(len(part.baseline.profile)) for part in self.maps]
        return sum(part(batch) * (share / len(self.choices)) for part, share in zip(self.maps, shares, strict=True))  # type: ignore[return-value]

    def _train_sample(self, data: Training) -> tuple[Batch, np.ndarray] | None:
        return self._sample(data, data.train_cutoffs(self.lookback, self.task.horizon), TRAIN_SERIES)

    def _sample(self, data: Training, cutoffs: np.ndarray, series: int) -> tuple[Batch, np.ndarray] | None:
        if not len(cutoffs):
            return None
        cutoffs, horizon = thin(cutoffs, max(series // len(data.windows.actuals), 24)), self.task.horizon
        return data.windows.batch(cutoffs, self.lookback, horizon, calendar=False), data.windows.truth(cutoffs, horizon)

    def _search(
        self,
        train: tuple[Batch, np.ndarray],
        validation: tuple[Batch, np.ndarray],
        baselines: dict[int, Baseline],
        lookbacks: list[int],
    ) -> Iterator[tuple[float, Choice, np.ndarray]]:
        """Each candidate at its best penalty, with its validation error and its weights."""
        for period, baseline in baselines.items():
            sums, (inputs, future) = moments(*_rows(*train, baseline)), _rows(*validation, baseline)
            for lookback, from_last in product(lookbacks, (False, True)):
                solve = _solver(*sums, lookback, from_last)
                tried = {p: solve(p) for p in ([self.config.penalty] if self.config.penalty else PENALTIES)}
                read = slice(-lookback - 1, None)
                error, penalty = min((squared_error(inputs[:, read] @ w[read] - future), p) for p, w in tried.items())
                yield error, Choice(period, lookback, from_last, penalty), tried[penalty]


def _solver(gram: np.ndarray, cross: np.ndarray, lookback: int, from_last: bool) -> Callable[[float], np.ndarray]:
    """Penalty to weights on the whole window, for a model of its last steps less their mean or last value.

    Centring is linear, so it is done on the moments and one pass over the rows serves every candidate.
    """
    read, anchored = slice(-lookback - 1, None), 1 if from_last else lookback
    anchor, ones = np.zeros(lookback + 1), np.append(np.ones(lookback), 0)  # the deviation is not centred
    anchor[-anchored - 1 : -1] = 1 / anchored
    centred_gram = gram[read, read] - np.outer(ones, anchor @ gram[read, read])
    centred_cross = cross[read] - np.outer(ones, anchor @ cross[read])
    with_anchor = (centred_gram @ anchor)[:, None]
    path = RidgePath(centred_gram - with_anchor * ones, centred_cross - with_anchor)

    def solve(penalty: float) -> np.ndarray:
        weights, whole = path.weights(penalty), np.zeros(cross.shape, np.float32)
        whole[read] = weights + np.outer(anchor, 1 - ones @ weights)
        return whole

    return solve


def _average(solved: dict[Choice, np.ndarray], baselines: dict[int, Baseline]) -> list[LinearMap]:
    grouped: dict[int, list[np.ndarray]] = {}
    for choice, weights in solved.items():
        grouped.setdefault(choice.period, []).append(weights)
    return [LinearMap(baselines[period], np.stack(parts).mean(0, np.float64)) for period, parts in grouped.items()]


def _centre(history: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mean = history.mean(-1)[..., None]
    centred = history - mean
    return centred, mean, (centred * centred).mean(-1)[..., None] ** 0.5


def _slices(batch: Batch) -> list[slice]:
    """A few windows at a time, so that intermediate results stay in the processor's cache."""
    size = max(1, VALUES_IN_CACHE // batch.history[0].size)
    return [slice(first, first + size) for first in range(0, len(batch), size)]


def _rows(batch: Batch, truth: np.ndarray, baseline: Baseline) -> tuple[np.ndarray, np.ndarray]:
    """One row for each series of each window: its history and deviation, and its future."""
    windows, targets, lookback = batch.history.shape
    inputs, future = np.empty((windows, targets, lookback + 1), np.float32), np.empty_like(truth, order="C")
    for some in _slices(batch):
        usual = baseline.at(batch.clock[some], batch.known[some])
        inputs[some, :, :-1], mean, inputs[some, :, -1:] = _centre(batch.history[some] - usual[..., :lookback])
        future[some] = truth[some] - usual[..., lookback:] - mean
    inputs, future = inputs.reshape(windows * targets, -1), future.reshape(windows * targets, -1)
    # A wild window, such as one that holds a marker value, would otherwise decide the whole fit.
    size = inputs[:, -1] + np.abs(np.nan_to_num(future)).mean(axis=1) + 1e-9
    weight = np.minimum(1, 2 * np.quantile(size, 0.9) / size)[:, None]
    usable = np.isnan(future).mean(axis=1) <= max(0.5, np.isnan(future).mean())
    inputs *= weight * usable[:, None]
    return inputs, np.where(usable[:, None], future * weight, 0)
