"""A weighted mean of fitted models."""

from typing import Any

import numpy as np

from polycast.core import catalog
from polycast.core.model import Model, State
from polycast.core.task import Batch, Forecast
from polycast.core.windows import Training


class Ensemble(Model):
    """A subclass's `fit` finds the members, and hands them to `assemble`."""

    def assemble(self, members: list[Model], weights: np.ndarray) -> None:
        """`weights` is (members, N), or (members, 1) for all variables alike."""
        self.members, self.weights = members, weights
        self.lookback = max(member.lookback for member in members)
        self.uses = frozenset().union(*(member.uses for member in members))
        self.budget = min(member.budget for member in members)

    @property
    def learns(self) -> bool:
        return any(member.learns for member in self.members)

    @property
    def shortest_history(self) -> int:
        return max(member.shortest_history for member in self.members)

    def update(self, data: Training) -> None:
        for member in self.members:
            member.update(data)

    def predict(self, batch: Batch) -> Forecast:
        points = (member.predict(batch.last(member.lookback)).point for member in self.members)
        parts = (weight[:, None] * point for weight, point in zip(self.weights, points, strict=True))
        return Forecast(sum(parts))  # type: ignore[arg-type]

    def describe(self) -> dict[str, Any]:
        pairs = zip(self.members, self.weights.mean(axis=1).tolist(), strict=True)
        members = [{"model": member.name, "weight": weight, **member.describe()} for member, weight in pairs]
        return {**super().describe(), "members": members}

    def summary(self) -> str:
        shares: dict[str, float] = {}
        for member, weight in zip(self.members, self.weights.mean(axis=1), strict=True):
            shares[member.name] = shares.get(member.name, 0) + weight
        ranked = sorted(shares, key=lambda name: -shares[name])
        return ranked[0] if len(ranked) == 1 else ", ".join(f"{name} {shares[name]:.0%}" for name in ranked)

    def explain(self, batch: Batch) -> dict[str, np.ndarray]:
        lightest_first = [self.members[number] for number in np.argsort(self.weights.mean(axis=1))]
        return {key: found for m in lightest_first for key, found in m.explain(batch.last(m.lookback)).items()}

    def state(self) -> State:
        return {"members": [catalog.pack(member) for member in self.members], "weights": self.weights}

    def restore(self, state: State) -> None:
        self.assemble([catalog.unpack(each, self.task, self.runtime) for each in state["members"]], state["weights"])
