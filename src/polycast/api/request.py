"""The keyword arguments that `Forecaster` and `backtest` share, checked and turned into models."""

import numbers
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from polycast.compose.bounded import Bounded
from polycast.core import catalog
from polycast.core.errors import FileError, SettingError, listing, suggest
from polycast.core.files import PathLike
from polycast.core.model import Model
from polycast.core.panel import Schema
from polycast.core.runtime import Runtime
from polycast.core.task import Task
from polycast.data.options import ReadOptions
from polycast.evaluate import tfb


@dataclass(frozen=True)
class Request:
    task: Task
    runtime: Runtime
    reading: ReadOptions
    settings: dict[str, Any]
    preset: str | None = None

    @classmethod
    def parse(
        cls,
        models: Sequence[Any],
        horizon: int,
        *,
        lookback: int | None = None,
        levels: Iterable[float] = (80, 95),
        settings: Mapping[str, Any] | None = None,
        preset: str | None = None,
        seed: int = Runtime.seed,
        device: str = "auto",
        progress: bool = True,
        checkpoint: PathLike | None = None,
        **keywords: Any,
    ) -> "Request":
        """A keyword that is no reading option is a setting, for those of the models that have it."""
        if preset not in (None, "tfb"):
            raise SettingError(f"Unknown preset '{preset}'. The only one is 'tfb'.")
        reading = {key: keywords.pop(key) for key in ReadOptions.__struct_fields__ if key in keywords}
        settings = {**{key: value for key, value in keywords.items() if value is not None}, **(settings or {})}
        task = Task(_whole(horizon), _whole(settings.pop("lookback", lookback)), _levels(levels))
        runtime = Runtime(_whole(seed), device, progress, _folder(checkpoint))
        request = cls(task, runtime, ReadOptions.parse(reading), settings, preset)
        request._check_settings(models)
        return request

    def build(self, model: Any, dataset: str) -> Bounded:
        """An unfitted model. The data set's name matters only to a preset."""
        name, kind = catalog.lookup(model)
        settings: dict[str, Any] = tfb.preset(dataset, self.task.horizon, name) if self.preset else {}
        lookback = _whole(settings.pop("lookback", None))
        task = msgspec.structs.replace(self.task, lookback=self.task.lookback or lookback)
        config = kind.Config.parse(settings | self._own_settings(name, kind), name)
        return Bounded(kind(name, config, task, self.runtime), guarded=self.preset is None)

    def _own_settings(self, name: str, kind: type[Model]) -> dict[str, Any]:
        """`duet.lr` is for DUET alone, and wins over `lr`."""
        shared = {key: value for key, value in self.settings.items() if key in kind.Config.__struct_fields__}
        prefix = f"{name}."
        return shared | {key[len(prefix) :]: value for key, value in self.settings.items() if key.startswith(prefix)}

    def _check_settings(self, models: Sequence[Any]) -> None:
        kinds = dict(map(catalog.lookup, models))
        known = list(dict.fromkeys(key for kind in kinds.values() for key in kind.Config.__struct_fields__))
        for key in self.settings:
            if key not in known and key.rpartition(".")[0] not in kinds:
                hint = suggest(key, known) if known else "There are none to set."
                raise SettingError(f"'{key}' is not a setting of {listing(kinds)}. {hint}")
        for name, kind in kinds.items() if self.preset is None else ():
            kind.Config.parse(self._own_settings(name, kind), name)


def unused_inputs(model: Model, schema: Schema) -> list[str]:
    """A note for each kind of input that the data has and the fitted model does not read."""
    inputs = {"past": ("past-only", schema.past), "known": ("known", schema.known)}
    return [
        f"{model.name} cannot use {kind} inputs, and ignores {listing(columns, 5)}."
        for use, (kind, columns) in inputs.items()
        if columns and use not in model.uses
    ]


def _whole(value: Any) -> Any:
    integral = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    return int(value) if integral or (isinstance(value, str) and value.isdecimal() and len(value) < 20) else value


def _levels(levels: Any) -> tuple[float, ...]:
    try:
        several = isinstance(levels, Iterable) and not isinstance(levels, str)
        return tuple(sorted({float(level) for level in (levels if several else [levels])}))
    except (TypeError, ValueError):
        raise SettingError(f"Levels are percentages, such as (80, 95), not {levels!r}.") from None


def _folder(path: PathLike | None) -> Path | None:
    if path is None:
        return None
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise FileError(f"Cannot use {path} as a folder for checkpoints: {error.strerror}.") from error
    return Path(path)
