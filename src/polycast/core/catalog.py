"""The models by name. Each is imported only when it is asked for."""

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from polycast.core import plugins
from polycast.core.errors import FileError, SettingError, listing, suggest

if TYPE_CHECKING:
    from polycast.core.model import Model, State
    from polycast.core.runtime import Runtime
    from polycast.core.task import Task


class Entry(NamedTuple):
    path: str
    summary: str


CATALOG = {
    "auto": Entry("compose.auto:Auto", "Picks and combines the models that suit the data"),
    "duet": Entry("neural.networks.duet:DUETModel", "Routed linear experts, then masked attention over variables"),
    "itransformer": Entry("neural.networks.itransformer:ITransformerModel", "Attention over whole variables"),
    "informer": Entry("neural.networks.informer:InformerModel", "Sparse attention over time steps"),
    "autoformer": Entry("neural.networks.autoformer:AutoformerModel", "Decomposition and autocorrelation"),
    "patchtst": Entry("neural.networks.patchtst:PatchTSTModel", "Attention over patches of each variable"),
    "dlinear": Entry("neural.networks.dlinear:DLinearModel", "One linear map for the trend and one for the rest"),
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


def lookup(model: Any) -> "tuple[str, type[Model]]":
    """The proper name and the class of a catalog row, an entry point, `file.py:Class` or a class."""
    if isinstance(model, str):
        if not (in_file := plugins.split(model)):
            return _named(plugins.normal(model))
        model = plugins.from_file(*in_file)
    kind = plugins.as_model(model)
    for name, entry in CATALOG.items():
        if f"polycast.{entry.path}" == f"{kind.__module__}:{kind.__name__}":
            return name, kind
    name = plugins.name_of(kind)
    return (f"own_{name}" if name in CATALOG else name), kind


def create(model: Any, task: "Task", runtime: "Runtime", settings: Mapping[str, Any] | None = None) -> "Model":
    name, kind = lookup(model)
    return kind(name, kind.Config.parse(settings or {}, name), task, runtime)


def pack(model: "Model") -> "State":
    """A fitted model as plain data."""
    return {"name": model.name, "settings": model.config.to_dict(), "lookback": model.lookback, **model.state()}


def unpack(packed: "State", task: "Task", runtime: "Runtime") -> "Model":
    """A file's word is only ever a key among the catalog, the classes given and the entry points."""
    name, given = str(packed["name"]), dict(map(lookup, runtime.classes))
    if name not in (*CATALOG, *given) and name not in plugins.installed():
        raise FileError(
            f"This model was made from a class of your own, '{name:.80}', and a model file holds no code. "
            "Give the class with --model FILE.py:CLASS, or load(classes=[...]) in Python, or install it."
            + f" The classes given are {listing(given)}."
            * bool(given)
        )
    kind = given.get(name) or _named(name)[1]
    model = kind(name, kind.Config.parse(packed["settings"], name), task, runtime)
    model.lookback = packed["lookback"]
    model.restore(packed)
    return model


def _named(name: str) -> "tuple[str, type[Model]]":
    if name in CATALOG:
        return name, pkgutil.resolve_name(f"polycast.{CATALOG[name].path}")
    if name not in plugins.installed():
        raise SettingError(f"Unknown model '{name}'. {suggest(name, [*CATALOG, *plugins.installed()])}")
    return name, plugins.as_model(plugins.from_entry_point(name))
