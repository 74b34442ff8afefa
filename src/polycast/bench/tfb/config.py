"""TFB's config files, and the stock ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from polycast.bench.grid import Seed, checked
from polycast.core.errors import FileError, SettingError, suggest
from polycast.core.settings import Count
from polycast.evaluate import tfb
from polycast.evaluate.metrics import METRICS, POINT_METRICS
from polycast.evaluate.plan import Plan

FIXED = {  # horizon, look-back, season
    "yearly": (6, 7, 1),
    "quarterly": (8, 10, 4),
    "monthly": (18, 22, 12),
    "weekly": (13, 16, 1),
    "daily": (14, 17, 7),
    "hourly": (48, 60, 24),
    "other": (8, 10, 1),
}


class Strategy(msgspec.Struct, frozen=True):
    """`strategy_args`, for one file."""

    strategy_name: Literal["rolling_forecast", "fixed_forecast"]
    horizon: Count
    tv_ratio: float = 0.8
    train_ratio_in_tv: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    stride: Count = 1
    num_rollings: Count = tfb.NUM_ROLLINGS
    seed: Seed = 2021
    save_true_pred: bool = False
    target_channel: list[int | tuple[int, int]] | None = None

    @property
    def plan(self) -> Plan:
        if self.strategy_name == "fixed_forecast":
            return Plan("fixed", protocol="tfb", stride=1, train_share=self.train_ratio_in_tv)
        shares = {"seen_share": self.tv_ratio, "train_share": self.train_ratio_in_tv}
        return Plan(protocol="tfb", stride=self.stride, num_rollings=self.num_rollings, **shares)  # type: ignore[arg-type]


class Metric(msgspec.Struct, frozen=True):
    name: str
    seasonality: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] | None = None

    def __post_init__(self) -> None:
        if self.name not in METRICS:
            raise SettingError(f"Unknown metric '{self.name}'. {suggest(self.name, METRICS)}")

    @property
    def column(self) -> str:
        return self.name + f";seasonality:{self.seasonality}" * bool(self.seasonality)


class _Data(msgspec.Struct):
    feature_dict: dict[str, Any] = {}
    data_set_name: str | list[str] = "large_forecast"
    data_name_list: list[str] | None = None


class _Models(msgspec.Struct):
    recommend_model_hyper_params: dict[str, Any] = {}


class _Evaluation(msgspec.Struct):
    strategy_args: dict[str, Any]
    metrics: str | dict[str, Any] | list[str | dict[str, Any]] = "all"


class _Report(msgspec.Struct):
    report_metrics: str | list[str] = []
    aggregate_type: Literal["mean", "median", "max"] = "mean"


class Config(msgspec.Struct):
    evaluation_config: _Evaluation
    data_config: _Data = msgspec.field(default_factory=_Data)
    model_config: _Models = msgspec.field(default_factory=_Models)
    report_config: _Report = msgspec.field(default_factory=_Report)

    def strategy(self, file: str) -> Strategy:
        """A value may be a map from file names to values, with a `__default__`."""
        given = {}
        for key, value in self.evaluation_config.strategy_args.items():
            if isinstance(value, dict) and not {file, "__default__"} & value.keys():
                raise SettingError(f"The strategy's {key} has no value for {file}, and no __default__.")
            given[key] = value.get(file, value.get("__default__")) if isinstance(value, dict) else value
        return checked(given, Strategy)

    def metrics(self) -> list[Metric]:
        given = as_list(self.evaluation_config.metrics)
        named = METRICS if given == ["all"] else given
        metrics = [checked({"name": each} if isinstance(each, str) else each, Metric) for each in named]
        if len({metric.seasonality for metric in metrics} - {None}) > 1:
            raise SettingError("The metrics have several seasonalities, and a run has one. Run each by itself.")
        return list(dict.fromkeys(metrics))

    def notes(self) -> Iterator[str]:
        for key in self.evaluation_config.strategy_args:
            if key not in (*Strategy.__struct_fields__, "deterministic"):
                yield f"The strategy has no argument '{key}', so it is ignored."


def read_config(name: str) -> Config:
    """From config/, or as a path, or else a stock one."""
    stock = dict(_stock())
    try:
        for path in (Path("config") / name, Path(name)):
            if path.is_file():
                return checked(msgspec.json.decode(path.read_text("utf-8-sig")), Config)
    except OSError as error:
        raise FileError(f"Cannot read {name}: {error.strerror}.") from None
    except (ValueError, RecursionError, SettingError) as error:
        raise SettingError(f"{path} is not a TFB config: {error!s:.300}") from None
    if Path(name).name not in stock:
        raise FileError(f"There is no config/{name}, nor a stock config of that name. {suggest(name, stock)}")
    return stock[Path(name).name]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _stock() -> Iterator[tuple[str, Config]]:
    yield (
        "rolling_forecast_config.json",
        Config(
            _Evaluation({"strategy_name": "rolling_forecast", "horizon": 336}),
            _Data({"if_univariate": False}),
            _Models({"input_chunk_length": 96}),
            _Report([f"{name}_norm" for name in POINT_METRICS if name != "mase"]),
        ),
    )
    for freq, (horizon, lookback, season) in FIXED.items():
        metrics: list[Any] = [{"name": n, "seasonality": season} if n == "mase" else n for n in POINT_METRICS]
        yield (
            f"fixed_forecast_config_{freq}.json",
            Config(
                _Evaluation({"strategy_name": "fixed_forecast", "horizon": horizon}, metrics),
                _Data({"if_univariate": True, "freq": freq}),
                _Models({"input_chunk_length": lookback}),
                _Report(list(POINT_METRICS)),
            ),
        )
