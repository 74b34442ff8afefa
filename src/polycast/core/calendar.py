"""Calendar features, each scaled to [-0.5, 0.5]."""

import numpy as np

from polycast.core.step import DAY, Step


def feature_names(step: Step) -> tuple[str, ...]:
    daily = ("weekday", "day", "yearday")
    shorter_than = {
        60: ("second", "minute", "hour", *daily),
        3600: ("minute", "hour", *daily),
        DAY: ("hour", *daily),
        7 * DAY: daily,
        28 * DAY: ("day", "week"),
        360 * DAY: ("month",),
    }
    return next((names for limit, names in shorter_than.items() if 0 < step.seconds < limit), ())


def calendar_features(times: np.ndarray, step: Step) -> np.ndarray:
    """(features, rows), by the local clock."""
    names = feature_names(step)
    features = np.empty((len(names), len(times)), np.float32)
    if not names:
        return features
    seconds = step.wall(times).astype("M8[s]")
    days = seconds.astype("M8[D]")
    weekday = (days.view(np.int64) + 3) % 7
    shares = {
        "second": lambda: seconds.view(np.int64) % 60 / 59,
        "minute": lambda: seconds.view(np.int64) // 60 % 60 / 59,
        "hour": lambda: seconds.view(np.int64) // 3600 % 24 / 23,
        "weekday": lambda: weekday / 6,
        "day": lambda: _days_into("M", days) / 30,
        "yearday": lambda: _days_into("Y", days) / 365,
        "week": lambda: _days_into("Y", days - weekday + 3) // 7 / 52,  # a week is in its Thursday's year
        "month": lambda: days.astype("M8[M]").view(np.int64) % 12 / 11,
    }
    for row, name in enumerate(names):
        features[row] = shares[name]() - 0.5
    return features


def _days_into(unit: str, days: np.ndarray) -> np.ndarray:
    return (days - days.astype(f"M8[{unit}]")).view(np.int64)
