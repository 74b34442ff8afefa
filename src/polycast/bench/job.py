"""One fit of one model, and what came of it."""

import hashlib
from typing import Any, Literal

import msgspec
import numpy as np

from polycast.bench.code import Code
from polycast.core.task import Task
from polycast.evaluate.plan import Plan

BASELINE = "seasonal_naive"  # in every grid, since skill is measured against it


class Job(msgspec.Struct, frozen=True):
    """All that a score depends on, and nothing else."""

    data: str  # the panel's fingerprint
    plan: Plan
    task: Task
    model: str
    code: str  # the fingerprint of the model's code
    settings: dict[str, Any]
    seed: int
    guarded: bool = True  # see Bounded
    separately: bool = False  # each id gets a model of its own
    scored_on: Literal["validation", "test", "both"] = "both"
    keep_forecasts: bool = False

    @property
    def key(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()[:24]


class Order(msgspec.Struct, frozen=True):
    """A job as it is handed to a worker."""

    job: Job
    code: Code
    device: str = "auto"
    timeout: float | None = None


class Failure(msgspec.Struct, frozen=True):
    kind: Literal["error", "timeout", "worker"]  # the last says nothing about the job, so it is run again
    reason: str


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    job: Job
    failure: Failure | None = None
    metrics: dict[str, float | None] = {}  # on the test rows
    validation: dict[str, float] = {}
    losses: dict[str, bytes] = {}  # float32, for each window or, among many ids, for each id
    overlap: int = 1  # how many neighbouring losses share a row
    windows: int = 0
    values: int = 0  # the actuals scored
    settings: dict[str, Any] = {}  # with those that were sized to the data
    notes: tuple[str, ...] = ()
    epochs: int = 0
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    memory_bytes: int = 0
    forecasts: bytes = b""  # float32 (windows, targets, horizon), if the job keeps them
    machine: dict[str, Any] = {}  # with the versions used

    def loss(self, metric: str) -> np.ndarray:
        return np.frombuffer(self.losses[metric], "<f4").astype(np.float64)


def packed(values: Any) -> bytes:
    return np.asarray(values, "<f4").tobytes()


def loss_behind(metric: str) -> str:
    """The loss that is kept for each window, and on validation rows, and that is nearest to a metric."""
    return "mse_norm" if metric.startswith(("mse", "rmse")) else "mae_norm"
