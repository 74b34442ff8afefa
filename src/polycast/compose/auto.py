"""The default model: fit the candidates that suit the data, and combine the good ones."""

import time
from dataclasses import replace
from typing import Literal

import msgspec
import numpy as np

from polycast.compose.candidates import candidates
from polycast.compose.ensemble import Ensemble
from polycast.compose.weights import weigh
from polycast.core import catalog
from polycast.core.errors import DataError, TrainingError, listing
from polycast.core.model import Model
from polycast.core.settings import Positive, Settings
from polycast.core.windows import Training, thin
from polycast.evaluate.loop import errors, sample_size

FITTING_SHARE = 0.6  # of a time limit; the rest is for weighing, bounds and the latest rows


class AutoConfig(Settings, frozen=True):
    effort: Literal["fast", "balanced", "best"] = "balanced"
    pretrained: bool = False
    time_limit: Positive | None = None  # seconds


class Auto(Ensemble):
    Config = AutoConfig

    def fit(self, data: Training) -> None:
        fitted = self._fit_candidates(data)
        self.epochs, self.steps = sum(model.epochs for model in fitted), sum(model.steps for model in fitted)
        weights = self._weigh(fitted, data)
        kept = np.flatnonzero(weights.any(axis=1))
        self.assemble([fitted[number] for number in kept], weights[kept])

    def update(self, data: Training) -> None:
        super().update(data)
        for member in self.members:  # a time limit is for the fit, not for the nights after it
            member.runtime = replace(member.runtime, deadline=None)

    def summary(self) -> str:
        only_naive = [member.name for member in self.members] == ["naive"]
        return "naive (the last value), since no model clearly beat it" if only_naive else super().summary()

    def _fit_candidates(self, data: Training) -> list[Model]:
        limit = self.config.time_limit
        runtime = replace(self.runtime, deadline=limit and time.monotonic() + FITTING_SHARE * limit)
        fitted: list[Model] = []
        late: list[str] = []
        for number, candidate in enumerate(candidates(data, self.task, self.config.effort, self.config.pretrained)):
            if runtime.out_of_time and not candidate.name.endswith("naive"):
                late.append(candidate.name)
                continue
            task = msgspec.structs.replace(self.task, lookback=self.task.lookback or candidate.lookback)
            seeded = replace(runtime, seed=(runtime.seed + number) % 2**32)
            model = catalog.create(candidate.name, task, seeded, candidate.settings)
            if self._try_fit(model, data):
                model.runtime = replace(seeded, deadline=limit and time.monotonic() + limit)
                fitted.append(model)
        if late:
            self.notes.append(f"The time limit left no room for {listing(dict.fromkeys(late))}.")
        return fitted

    def _try_fit(self, model: Model, data: Training) -> bool:
        if data.train_rows.max() < model.rows_needed():
            note = f"Left out {model.name}: it needs {model.rows_needed():,} rows to learn from."
            self.notes += [note] * (note not in self.notes)
            return False
        try:
            model.fit(data)
        except (DataError, TrainingError) as error:
            self.notes.append(f"Left out {model.name}: {error}")
            return False
        return True

    def _weigh(self, fitted: list[Model], data: Training) -> np.ndarray:
        windows, horizon = data.windows, self.task.horizon
        cutoffs = data.validation_cutoffs(horizon)
        if not len(cutoffs):
            return np.eye(len(fitted))[:, :1]
        cutoffs = thin(cutoffs, min(sample_size(model, windows) for model in fitted))
        found = np.stack([np.concatenate(list(errors(model, windows, cutoffs))) for model in fitted])
        np.nan_to_num(found, copy=False)
        size = np.abs(found).mean(axis=(0, 3), keepdims=True)
        found /= size + np.median(size) + size.mean() / 100 + 1e-9  # or a few wild windows would decide for all
        apart = len(np.unique(cutoffs // horizon)) - 0.5 * len(np.unique(windows.panel.owners(cutoffs)))
        baselines = sum(model.name.endswith("naive") for model in fitted)
        # The others learned from the same rows and err alike, so their number must not drown a pretrained model.
        votes = np.where([model.name == "chronos2" for model in fitted], max((len(fitted) - baselines - 1) / 2, 1), 1)
        return weigh(found, max(apart, 1), baselines, votes)
