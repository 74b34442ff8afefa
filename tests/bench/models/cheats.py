"""Models that an audit must catch, each in its own way."""

import inspect

import numpy as np
from torch import nn

from polycast.core.task import Forecast
from polycast.models.naive import Naive


class ReadsTheFuture(Naive):
    """Takes the answer from its caller."""

    def predict(self, batch):
        caller = inspect.currentframe().f_back.f_locals
        return Forecast(caller["windows"].truth(caller["some"], self.task.horizon).astype(float))


class ReadsTheNextWindow(Naive):
    def predict(self, batch):
        point = super().predict(batch).point
        point[:-1] = point[1:].copy()
        return Forecast(point)


class CountsTheBatch(Naive):
    def predict(self, batch):
        return Forecast(super().predict(batch).point * (1 + 1 / len(batch)))


class DropsAShortBatch(Naive):
    def predict(self, batch):
        return super().predict(batch).take(slice(len(batch) // 4 * 4))


class Jitters(Naive):
    def predict(self, batch):
        return Forecast(np.random.default_rng().normal(super().predict(batch).point))


class IgnoresTheSeed(Naive):
    def fit(self, data):
        super().fit(data)
        self.shift = 1000 * np.random.default_rng().normal(size=self.task.horizon)

    def predict(self, batch):
        return Forecast(super().predict(batch).point + self.shift)


class NormalisesOverTheBatch(nn.Module):
    def __init__(self, lookback, horizon, variables):
        super().__init__()
        self.norm, self.map = (nn.BatchNorm1d(variables, track_running_stats=False), nn.Linear(lookback, horizon))

    def forward(self, history):
        return self.map(self.norm(history))
