"""A grid file: what to run. docs/benchmarking.md explains each key."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from polycast.core import limits
from polycast.core.errors import FileError, SettingError, suggest
from polycast.core.runtime import Runtime
from polycast.core.settings import Count, Positive
from polycast.data.options import ReadOptions
from polycast.evaluate.metrics import METRICS
from polycast.evaluate.plan import Plan

MOST_JOBS = 200_000
MOST_BYTES = 2**20

Horizons = tuple[Annotated[int, Meta(ge=1, le=limits.HORIZON)], ...]
Seed = Annotated[int, Meta(ge=0, lt=2**32)]
Text = Annotated[str, Meta(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
Spec = TypeVar("Spec")


class DataSpec(msgspec.Struct, frozen=True):
    path: Text
    name: Text | None = None
    horizons: Horizons = ()
    where: dict[str, str | int] = {}  # the value that a row must have in each of these columns
    reading: ReadOptions = ReadOptions()


class ModelSpec(msgspec.Struct, frozen=True):
    name: Text
    label: Text | None = None
    settings: dict[str, Any] = {}  # a list stands for each of its values
    space: dict[str, Any] = {}


class Tuning(msgspec.Struct, frozen=True):
    trials: Annotated[int, Meta(ge=1, le=10_000)]


class Grid(msgspec.Struct, frozen=True):
    data: Annotated[tuple[DataSpec, ...], Meta(min_length=1)]
    models: Annotated[tuple[ModelSpec, ...], Meta(min_length=1)]
    horizons: Horizons = ()
    seeds: Annotated[tuple[Seed, ...], Meta(min_length=1)] = (Runtime.seed,)
    settings: dict[str, Any] = {}
    tune: Tuning | None = None
    protocol: Literal["tfb"] | None = None
    preset: Literal["tfb"] | None = None
    strategy: Literal["rolling", "fixed"] = "rolling"
    split: Literal["test", "validation"] = "test"
    stride: Count = 1  # never left to the model, so that all are scored on the same windows
    separately: bool | None = None  # whether each id is fitted by itself; None: under TFB's fixed protocol
    levels: tuple[float, ...] = ()
    metric: str = "mse_norm"
    timeout: Positive | None = None
    store: Text | None = None

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise SettingError(f"Unknown metric '{self.metric}'. {suggest(self.metric, METRICS)}")
        for data in self.data:
            if not (data.horizons or self.horizons):
                raise SettingError(f"{data.path} has no horizon. Add a line such as: horizons = [24].")

    @property
    def plan(self) -> Plan:
        return Plan(self.strategy, self.split, self.protocol, self.stride)

    @property
    def fits_separately(self) -> bool:
        by_protocol = (self.protocol, self.strategy) == ("tfb", "fixed")
        return by_protocol if self.separately is None else self.separately

    def store_beside(self, file: Path) -> Path:
        return file.parent / (self.store or f"{file.stem}.results")


def grid_name(file: Path) -> str:
    return file.stem.encode(errors="replace").decode()


def read_grid(path: Path) -> Grid:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise SettingError(f"It is larger than a grid file may be ({MOST_BYTES >> 20} MB).")
        return _parse(tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise SettingError(f"{path} is not a TOML file: {error!s:.200}.") from None
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from None


def checked(given: Any, kind: type[Spec]) -> Spec:
    """`given` as `kind`, or else a message that says which key is wrong."""
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        cause, place = re.fullmatch(r"(?s)(.*?)(?: - at `\$\.?(.*)`)?", str(error)).groups()  # type: ignore[union-attr]
        raise SettingError(f"Bad value for {place}: {cause}." if place else f"{cause}.") from None


def _parse(given: dict[str, Any]) -> Grid:
    _check_keys(given, Grid.__struct_fields__, "a grid")
    _check_keys(given.get("tune"), Tuning.__struct_fields__, "[tune]")
    given = _with_lists(given, "data", "models", "horizons", "seeds", "levels")
    models = [{"name": each} if isinstance(each, str) else each for each in given.get("models", ())]
    for model in models:
        _check_keys(model, ModelSpec.__struct_fields__, "a model")
    return checked(given | {"models": models, "data": list(map(_data, given.get("data", ())))}, Grid)


def _data(given: Any) -> Any:
    """How to read a file is written beside its path."""
    if not isinstance(given, dict):
        return {"path": given}
    options = set(ReadOptions.__struct_fields__) - {"pins"}
    _check_keys(given, (*DataSpec.__struct_fields__[:-1], *sorted(options)), "a data set")
    reading = ReadOptions.parse({key: value for key, value in given.items() if key in options})
    return _with_lists(given, "horizons") | {"reading": reading}


def _with_lists(given: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: [v] if key in keys and not isinstance(v, list) else v for key, v in given.items()}


def _check_keys(given: Any, known: tuple[str, ...], owner: str) -> None:
    for key in given if isinstance(given, dict) else ():
        if key not in known:
            raise SettingError(f"'{key}' is not a key of {owner}. {suggest(key, known)}")
