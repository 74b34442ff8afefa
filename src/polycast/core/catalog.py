"""The models by name. Each is imported only when it is asked for."""

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from polycast.core.errors import SettingError, suggest

if TYPE_CHECKING:
    from polycast.core.model import Model, State
    from polycast.core.runtime import Runtime
    from polycast.core.task import Task


class Entry(NamedTuple):
    path: str
    summary: str


CATALOG = {
    "auto": Entry("compose.auto:Auto", "Picks and combines the models that suit the data"),
    "duet": Entry(
        "neural.networks.duet:DUETModel", "Routed linear experts, then masked attention over variables"
    ),
    "itransformer": Entry("neural.networks.itransformer:ITransformerModel", "Attention over whole variables"),
    "informer": Entry("neural.networks.informer:InformerModel", "Sparse attention over time steps"),
    "autoformer": Entry("neural.networks.autoformer:AutoformerModel", "Decomposition and autocorrelation"),
    "patchtst": Entry("neural.networks.patchtst:PatchTSTModel", "Attention over patches of each variable"),
    "dlinear": Entry(
        "neural.networks.dlinear:DLinearModel", "One linear map for the trend and one for the rest"
    ),
    "mlp": Entry("neural.networks.mlp:MLPModel", "A small residual network for each variable's history"),
    "ridge": Entry("models.ridge:Ridge", "A closed-form linear model: the quick answer"),
    "ets": Entry("models.statistical:ETS", "Exponential smoothing, for short series"),
    "theta": Entry("models.statistical:Theta", "The theta method, for short series"),
    "arima": Entry("models.statistical:ARIMA", "Seasonal ARIMA, for short series"),
    "croston": Entry("models.statistical:Croston", "For demand that is mostly zero"),
    "chronos2": Entry("neural.chronos:Chronos2", "Amazon's pretrained Chronos-2; downloads its weights"),
    "naive": Entry("models.naive:Naive", "Repeats the last value"),
    "seasonal_naive": Entry("models.naive:SeasonalNaive", "Repeats the last season"),
}


def lookup(name: str) -> "tuple[str, type[Model]]":
    """A model's proper name and its class."""
    key = str(name).lower().replace("-", "_")
    if key not in CATALOG:
        raise SettingError(f"Unknown model '{name}'. {suggest(key, CATALOG)}")
    return key, pkgutil.resolve_name(f"polycast.{CATALOG[key].path}")


def create(name: str, task: "Task", runtime: "Runtime", settings: Mapping[str, Any] | None = None) -> "Model":
    name, kind = lookup(name)
    return kind(name, kind.Config.parse(settings or {}, name), task, runtime)


def pack(model: "Model") -> "State":
    """A fitted model as plain data."""
    return {
        "name": model.name,
        "settings": model.config.to_dict(),
        "lookback": model.lookback,
        **model.state(),
    }


def unpack(packed: "State", task: "Task", runtime: "Runtime") -> "Model":
    model = create(packed["name"], task, runtime, packed["settings"])
    model.lookback = packed["lookback"]
    model.restore(packed)
    return model
