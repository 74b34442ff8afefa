"""A user's `nn.Module` as a model: a plain one, or one written for Time-Series-Library."""

import inspect
import json
import linecache
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, Literal, Self

import msgspec
import torch
from torch import Tensor, nn

from polycast.core.errors import SettingError, TrainingError
from polycast.core.model import State
from polycast.core.plugins import blaming, seeded
from polycast.core.task import Batch, Forecast
from polycast.core.windows import Training
from polycast.neural.config import AutoSize, Shape, TrainConfig
from polycast.neural.model import NeuralModel
from polycast.neural.sizing import Recipe

LIBRARY_DEFAULTS = {
    "task_name": "long_term_forecast", "d_model": None, "d_ff": None, "n_heads": 8, "e_layers": 2,
    "d_layers": 1, "factor": 1, "dropout": 0.1, "activation": "gelu", "moving_avg": 25, "distil": True,
    "embed": "timeF", "output_attention": False, "label_len": None, "top_k": 5, "num_kernels": 6,
    "patch_len": 16, "stride": 8, "individual": False, "use_norm": 1, "channel_independence": 1,
    "decomp_method": "moving_avg", "down_sampling_layers": 0, "down_sampling_window": 1,
    "down_sampling_method": None, "seg_len": 6, "expand": 2, "d_conv": 4,
    "p_hidden_dims": [128, 128], "p_hidden_layers": 2,
}  # fmt: skip
FROM_THE_DATA = {"seq_len", "pred_len", "horizon", "enc_in", "dec_in", "c_out", "freq", "features", "num_class"}
SERIES_PER_PASS = 2048
ALIASES = {"seq_len": "lookback", "pred_len": "horizon"}
FREQ_BY_FEATURES = "mmwdhts"  # the library sizes its calendar embedding by this letter
READ_FROM_CONFIGS = re.compile(r"""\bconfigs?\.([a-zA-Z]\w*)|attr\(\s*(?:self\.)?configs?,\s*["']([a-zA-Z]\w*)""")


class OwnConfig(TrainConfig, frozen=True):
    precision: Literal["auto", "float32", "bfloat16"] = "float32"  # many operators have no bfloat16 form

    @classmethod
    def parse(cls, given: Mapping[str, Any], model: str) -> Self:
        """A setting whose default tells no type takes text as JSON, so that "3" is a number."""
        untyped = {field.name for field in msgspec.structs.fields(cls) if field.type is Any}
        return super().parse({key: _value(v) if key in untyped else v for key, v in given.items()}, model)


class OwnModel(NeuralModel):
    """Says where a fault in the user's code lies, in place of a traceback."""

    def fit(self, data: Training) -> None:
        with blaming(self.name, TrainingError), seeded(self.runtime.seed):
            super().fit(data)

    def restore(self, state: State) -> None:
        with seeded(self.runtime.seed):  # what it drew as it was built, it must draw again
            super().restore(state)

    def predict(self, batch: Batch) -> Forecast:
        with blaming(self.name, TrainingError):
            return super().predict(batch)

    def _estimated_weights(self, shape: Shape) -> int:
        return 0  # the settings of an unknown network tell nothing of its size

    def _windows_per_pass(self) -> int:
        return min(max(SERIES_PER_PASS // self.shell.shape.variables, 1), 64)


class Plain(nn.Module):
    """Built from any of `Shape`'s fields and its settings; maps (B, N, L) to (B, N, H)."""

    def __init__(self, kind: type[nn.Module], config: OwnConfig, shape: Shape) -> None:
        super().__init__()
        offered = {**config.to_dict(), **shape._asdict()}
        offered |= {alias: offered[name] for alias, name in ALIASES.items()}
        wanted = [name for name in _parameters(kind.__init__) if name in offered]
        self.inner = _trainable(kind(**{name: offered[name] for name in wanted}))
        self.horizon, self.reads_calendar = shape.horizon, "calendar" in _parameters(kind.forward)

    @property
    def extra_loss(self) -> Tensor | float:
        return getattr(self.inner, "extra_loss", 0.0)

    def forward(self, history: Tensor, calendar: Tensor) -> Tensor:
        forecast = self.inner(history.clone(), **({"calendar": calendar} if self.reads_calendar else {}))
        return _shaped(forecast, (*history.shape[:2], self.horizon), "batch, variables, horizon")


class FromLibrary(nn.Module):
    """Built from a `configs` object; time is its second axis, and it has a decoder's inputs."""

    def __init__(self, kind: type[nn.Module], config: OwnConfig, shape: Shape) -> None:
        super().__init__()
        given = {key: value for key, value in config.to_dict().items() if value is not None}
        self.labels = min(given.get("label_len", shape.lookback // 2), shape.lookback)
        self.horizon, self.inputs = shape.horizon, min(len(_parameters(kind.forward)) or 4, 4)
        sizes = {
            "seq_len": shape.lookback,
            "label_len": self.labels,
            **dict.fromkeys(("pred_len", "horizon"), shape.horizon),
            **dict.fromkeys(("enc_in", "dec_in", "c_out"), shape.variables),
            "freq": FREQ_BY_FEATURES[shape.calendar],
            "features": "M",
        }
        self.inner = _trainable(kind(SimpleNamespace(**(LIBRARY_DEFAULTS | given | sizes))))

    def forward(self, history: Tensor, calendar: Tensor) -> Tensor:
        batch, variables, lookback = history.shape
        marks = calendar.mT if calendar.shape[1] else history.new_zeros(batch, lookback + self.horizon, 1)
        start = lookback - self.labels
        x_dec = torch.cat([history.mT[:, start:], history.new_zeros(batch, self.horizon, variables)], 1)
        inputs = (history.mT, marks[:, :lookback], x_dec, marks[:, start:])[: self.inputs]
        # Copies, since these networks call view() on their inputs, and scale them in place.
        out = self.inner(*(part.clone(memory_format=torch.contiguous_format) for part in inputs))
        out = out[0] if isinstance(out, tuple | list) else out
        forecast = out[:, -self.horizon :] if isinstance(out, Tensor) and out.dim() == 3 else out
        return _shaped(forecast, (batch, self.horizon, variables), "batch, horizon, variables").mT


@cache
def adapt(kind: type[nn.Module]) -> type[NeuralModel]:
    built_from = _parameters(kind.__init__)
    library = next(iter(built_from), "") in ("configs", "config", "args") or len(_parameters(kind.forward)) >= 4
    uses = {"known"}
    uses |= {"past"} if library or "variables" in built_from else set()
    uses |= {"calendar"} if library or "calendar" in (*built_from, *_parameters(kind.forward)) else set()
    defaults = _library_settings(kind) if library else _plain_settings(kind)
    fields = [_field(name, default, library) for name, default in defaults.items()]
    members = {
        "__module__": kind.__module__,
        "Config": msgspec.defstruct(f"{kind.__name__}Config", fields, bases=(OwnConfig,), frozen=True),
        "Network": partial(FromLibrary if library else Plain, kind),
        "recipe": getattr(kind, "recipe", Recipe(width=64, lookback=96) if library else Recipe()),
        "search_space": getattr(kind, "search_space", {}),
        "uses": frozenset(uses),
        "from_library": library,
    }
    return type(kind.__name__, (OwnModel,), members)


def _parameters(method: Any) -> dict[str, Any]:
    """The named parameters after `self`, with their defaults."""
    found = list(inspect.signature(method).parameters.values())[1:]
    return {p.name: p.default for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _plain_settings(kind: type[nn.Module]) -> dict[str, Any]:
    settings = {
        name: value for name, value in _parameters(kind.__init__).items() if name not in (*Shape._fields, *ALIASES)
    }
    for name, default in settings.items():
        if default is inspect.Parameter.empty:
            raise SettingError(
                f"{kind.__name__} is built from '{name}', which has no default. Give it one: "
                f"Polycast fills in only {', '.join(Shape._fields)}."
            )
    storable = bool | int | float | str | list | tuple | None  # a default such as nn.GELU is no setting
    return {name: default for name, default in settings.items() if isinstance(default, storable)}


def _library_settings(kind: type[nn.Module]) -> dict[str, Any]:
    """Those that its code reads, so that any other is refused and not ignored."""
    text = _source(kind)
    usual = {name: v for name, v in LIBRARY_DEFAULTS.items() if not text or re.search(rf"[.'\"]{name}\b", text)}
    read = {"".join(names) for names in READ_FROM_CONFIGS.findall(text)}
    own = read - FROM_THE_DATA - set(dir(OwnConfig))
    return dict.fromkeys(sorted(own)) | {"label_len": None} | usual


def _source(kind: type[nn.Module]) -> str:
    """The text of the network's file, and of the files of the layers that it imports."""
    texts: dict[str, str] = {}
    waiting = list(kind.__mro__)
    while waiting:
        build = inspect.unwrap(vars(waiting.pop()).get("__init__", object.__init__))
        if not inspect.isfunction(build) or build.__module__.startswith("torch."):
            continue
        if (file := build.__code__.co_filename) not in texts:
            linecache.checkcache(file)
            texts[file] = "".join(linecache.getlines(file))
            waiting += [v for v in build.__globals__.values() if isinstance(v, type) and issubclass(v, nn.Module)]
    return "".join(texts.values())


def _field(name: str, default: Any, library: bool) -> tuple[str, Any, Any]:
    if library and name in ("d_model", "d_ff"):
        return name, AutoSize, None
    if type(default) in (bool, int, float, str):
        return name, type(default), default
    return name, Any, msgspec.field(default_factory=lambda: default)


def _value(given: Any) -> Any:
    if isinstance(given, str):
        with suppress(ValueError):
            return json.loads(given)
    return given


def _trainable(network: nn.Module) -> nn.Module:
    weights = list(network.parameters())
    if not weights or any(map(nn.parameter.is_lazy, weights)):
        raise SettingError(
            f"{type(network).__name__} has no weights to train, or has lazy layers. Build each layer "
            "with its sizes, or subclass polycast.core.model.Model for a model that does not train."
        )
    return network


def _shaped(forecast: Any, expected: tuple[int, ...], axes: str) -> Tensor:
    found = tuple(forecast.shape) if isinstance(forecast, Tensor) else type(forecast).__name__
    if found != expected:
        raise TrainingError(f"The network must return ({axes}), here {expected}, and returned {found}.")
    return forecast
