"""Fit a model to a table, and forecast what comes next."""

from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np

from polycast.api.fitting import fit_for_future
from polycast.api.memory import Memory
from polycast.api.request import Request, unused_inputs
from polycast.api.results import ForecastTable
from polycast.compose.bounded import Bounded
from polycast.core.errors import DataError, FileError, SettingError, listing
from polycast.core.files import PathLike
from polycast.core.gaps import recent
from polycast.core.panel import Panel
from polycast.core.runtime import Runtime
from polycast.core.task import Task
from polycast.core.windows import Training, Windows
from polycast.data.future import known_future
from polycast.data.read import Dataset, read
from polycast.evaluate.evidence import Evaluation, Outlook
from polycast.evaluate.loop import replay
from polycast.evaluate.verdict import verdict
from polycast.store import read_model, write_model


class Forecaster:
    """`Forecaster("duet", horizon=96).fit(table).predict()`. A table is a path, or in memory.

    Options: `lookback`, `levels`, `preset`, `seed`, `device`, `progress` and `checkpoint`; how to read the
    table (`time`, `id`, `target`, `past`, `known`, `freq`, `season` and more); and the model's settings,
    as keywords or in `settings`.
    """

    def __init__(self, model: Any = "auto", horizon: int | None = None, **options: Any) -> None:
        if horizon is None:
            raise SettingError("Give the number of steps to forecast, such as horizon=24.")
        self._asked, self._request = model, Request.parse([model], horizon, **options)
        self._fitted: tuple[Bounded, Memory] | None = None
        self._history: Panel | None = None
        self.check: Evaluation | None = None
        self.verdict: tuple[str, ...] = ()
        self.notes: tuple[str, ...] = ()

    @property
    def model(self) -> Bounded:
        return self._parts()[0]

    @property
    def memory(self) -> Memory:
        return self._parts()[1]

    def read(self, table: Any) -> Dataset:
        """A table as `fit` would understand it. `fit` takes the result too."""
        return table if isinstance(table, Dataset) else read(table, self._request.reading)

    def fit(self, table: Any) -> Self:
        dataset = self.read(table)
        model = self._request.build(self._asked, dataset.name)
        scaling, self.check = fit_for_future(model, dataset)
        self._fitted, self._history = (model, Memory.of(dataset, scaling, model.lookback)), dataset.panel
        self.verdict = verdict(model.summary(), self.check)
        self.notes = (*dataset.notes, *model.notes, *unused_inputs(model, dataset.panel.schema))
        return self

    def update(self, table: Any) -> Self:
        """Learn from the rows of `table` that are later than any seen. Give the earlier rows too."""
        model, memory = self._parts()
        dataset = read(table, memory.reading)
        panel, old = dataset.panel, memory.has_seen(dataset.panel)
        if np.isnan(panel.targets[:, ~old]).all():
            self.notes = ("The table has no rows later than those that the model has learned from.",)
            self._history, self.check = panel, None
            return self
        scaling = memory.scaling.extended(memory.latest, panel)
        old_rows = np.add.reduceat(old, panel.starts, dtype=np.int64)
        data, lookback = Training(Windows(panel, scaling), panel.starts + old_rows), model.inner.lookback
        if model.inner.learns and not len(data.whole().train_cutoffs(lookback, model.task.horizon)):
            raise DataError(
                f"To learn from new rows, {model.name} needs them in a table of at least "
                f"{lookback + model.task.horizon:,} rows. Include the rows before them."
            )
        surprises = memory.surprises(recent(panel, model.lookback))
        model.update(data)
        self._fitted = model, memory.updated(Memory.of(dataset, scaling, model.lookback))
        self._history, self.check = panel, None
        self.notes = (*dataset.notes, f"Learned from {(~old).sum():,} new rows.", *surprises)
        return self

    def predict(self, table: Any = None, future: Any = None) -> ForecastTable:
        """Forecast from the end of `table`, or else of the rows fitted. `future` holds known inputs."""
        model, memory = self._parts()
        dataset = None if table is None else read(table, memory.reading)
        history = dataset.panel if dataset else self._history or memory.latest
        latest, scaling = recent(history, model.lookback), memory.scaling.extended(memory.latest, history)
        notes = (*dataset.notes, *memory.surprises(latest)) if dataset else self.notes
        horizon = model.task.horizon
        ahead = latest.continued(known_future(latest, memory.reading, horizon, future))
        parts = replay(model, Windows(ahead, scaling), ahead.ends - horizon)
        values = np.concatenate([batch.own_units(forecast) for _, batch, forecast in parts], axis=1)
        times = ahead.times[ahead.ends[:, None] - np.arange(horizon, 0, -1)]
        notes = (*notes, *_short_ids(latest, model))
        check = self.check if table is None else None
        return ForecastTable.of(
            Outlook(memory.name, history, model.task, model.name, times, values, self.verdict, notes, check)
        )

    def save(self, path: PathLike) -> None:
        model, memory = self._parts()
        head = {"task": msgspec.to_builtins(model.task), "seed": model.runtime.seed, "verdict": self.verdict}
        write_model({**head, "model": model.state(), "memory": memory.state()}, path)

    def export(self, path: PathLike) -> None:
        """Write one ONNX file that forecasts without Polycast."""
        from polycast.api.export import export

        export(self, path)

    def _parts(self) -> tuple[Bounded, Memory]:
        if self._fitted is None:
            raise SettingError("This forecaster has not been fitted. Call fit(table) first.")
        return self._fitted


def load(path: PathLike, *, device: str = "auto", classes: Sequence[Any] = ()) -> Forecaster:
    """A saved forecaster. `classes` are your own models that it was made from, as a file never names code."""
    state = read_model(path)
    try:
        task = msgspec.convert(state["task"], Task)
        model = Bounded.unpack(state["model"], task, Runtime(state["seed"], device, classes=tuple(classes)))
        memory, verdict = Memory.restore(state["memory"]), tuple(state["verdict"])
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError) as error:
        raise FileError(f"{path} does not hold a whole model that fits its class: {error!r:.200}") from error
    forecaster = Forecaster("naive", task.horizon)
    forecaster._asked, forecaster._fitted = type(model.inner), (model, memory)
    forecaster._request = Request(task, model.runtime, memory.reading, model.config.to_dict())
    forecaster.verdict = verdict
    return forecaster


def _short_ids(latest: Panel, model: Bounded) -> list[str]:
    short = latest.lengths < model.shortest_history
    if not short.any() or model.name.endswith("naive"):
        return []
    which = "The table has" if latest.ids is None else f"The ids {listing(latest.ids[short], 5)} have"
    return [f"{which} fewer than {model.shortest_history} rows, so the last season or value is repeated there."]
