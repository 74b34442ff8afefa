"""Forecast many related time series, and prove how good the forecast is."""

import pkgutil
from typing import TYPE_CHECKING, Any

from polycast.core.errors import DataError, FileError, PolycastError, SettingError, TrainingError

if TYPE_CHECKING:
    from polycast.api.backtest import backtest
    from polycast.api.forecaster import Forecaster, load
    from polycast.api.hindsight import score

__all__ = [
    "DataError",
    "FileError",
    "Forecaster",
    "PolycastError",
    "SettingError",
    "TrainingError",
    "backtest",
    "load",
    "score",
]

# Imported on first use, so that `polycast --help` does not wait for pandas.
_LAZY = {"Forecaster": "api.forecaster", "load": "api.forecaster", "backtest": "api.backtest", "score": "api.hindsight"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'polycast' has no attribute '{name}'")
    return pkgutil.resolve_name(f"polycast.{_LAZY[name]}:{name}")
