"""What tuning may vary in each model."""

from collections.abc import Container
from typing import Annotated, Any

import msgspec
import numpy as np

from polycast.bench.cells import Cell
from polycast.bench.grid import checked
from polycast.core import catalog
from polycast.core.errors import SettingError
from polycast.core.task import Task

Bound = Annotated[int, msgspec.Meta(ge=-(10**15), le=10**15)] | Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]


class Range(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Of whole numbers, if both ends are."""

    low: Bound
    high: Bound
    log: bool = False

    def __post_init__(self) -> None:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must be at most high, and above 0 for a log range")


Choices = Annotated[list[Any], msgspec.Meta(min_length=1)]
Space = dict[str, Range | list[Any]]

TRAINING = {"lr": Range(1e-4, 1e-2, log=True), "batch_size": [16, 32, 64, 128], "loss": ["MSE", "MAE"]}
WIDE = {"d_model": [64, 128, 256], "e_layers": [1, 2, 3], "dropout": [0.0, 0.1, 0.2, 0.3]}
NARROW = WIDE | {"d_model": [16, 32, 64, 128]}  # for networks with many tokens
SPACES: dict[str, dict[str, Any]] = {
    "duet": WIDE | {"num_experts": [2, 4], "k": [1, 2]},
    "itransformer": WIDE,
    "informer": NARROW | {"factor": [1, 3, 5]},
    "autoformer": NARROW | {"factor": [1, 3]},
    "patchtst": NARROW | {"patch_len": [8, 16, 24]},
    "dlinear": {"moving_avg": [5, 13, 25, 49]},
    "mlp": WIDE,
    "ridge": {"average": [1, 4, 8], "cross": [True, False]},
}
LOOKBACKS = (96, 192, 336, 512)
LONGEST_LOOKBACK = 720


def search_space(model: Any, cell: Cell, given: dict[str, Any], pinned: Container[str]) -> Space:
    """The look-back, training and the model's own settings, less the `pinned`; and then those `given`."""
    name, kind = catalog.lookup(model)
    training = TRAINING if set(TRAINING) <= set(kind.Config.__struct_fields__) else {}
    own = checked(getattr(kind, "search_space", {}), dict[str, Any])
    usual = {"lookback": _lookbacks(cell), **training, **SPACES.get(name, {}), **own}
    space: Space = {}
    for key, values in ({key: v for key, v in usual.items() if key not in pinned} | given).items():
        try:
            space[key] = found = checked(values, Range | Choices)  # type: ignore[arg-type]
            for value in (found.low, found.high) if isinstance(found, Range) else found:
                _check(key, value, kind, name)
        except SettingError as error:
            raise SettingError(f"In the search space of {name}, {key}: {error}") from None
    return space


def _check(key: str, value: Any, kind: Any, name: str) -> None:
    if key == "lookback":
        Task(1, value)
    elif key not in kind.Config.__struct_fields__:
        kind.Config.parse({key: value}, name)
    else:  # by itself, since it may clash with a default that the search also varies
        checked(value, next(f.type for f in msgspec.structs.fields(kind.Config) if f.name == key))


def _lookbacks(cell: Cell) -> list[int]:
    """The same for every model: multiples of the horizon and season, and usual lengths, that fit."""
    horizon, season = cell.horizon, cell.panel.schema.season
    rows = cell.plan.divide(cell.panel.lengths, horizon).train
    room = int((np.min if cell.separately else np.median)(rows) - horizon) // 2
    wanted = {horizon, 2 * horizon, 4 * horizon, season, 2 * season, *LOOKBACKS}
    return sorted(size for size in wanted if 4 <= size <= min(room, LONGEST_LOOKBACK)) or [max(room, 1)]
