"""Public holidays as an input that is known in advance."""

from functools import lru_cache

import numpy as np

from polycast.core.errors import SettingError
from polycast.core.step import DAY, Step


def holiday_column(place: str) -> str:
    return f"holidays_{place.upper()}"


def count_holidays(place: str, step: Step, times: np.ndarray) -> np.ndarray:
    """1 on a holiday and 0 on other days. For steps longer than a day, the holidays that each one holds."""
    if not step.dated:
        raise SettingError("--holidays needs dates, and these rows are only numbered. Name the dates with --time.")
    days = step.wall(times).astype("M8[D]")
    first, last = (int(day.astype("M8[Y]").astype(np.int64)) + 1970 for day in (days.min(), days.max()))
    holidays = _holidays(place.upper(), max(first - 1, 1), min(last + 1, 9998))
    if step.seconds <= DAY:
        return np.isin(days, holidays).astype(np.float64)
    holding, numbers = step.number(step.from_wall(holidays.astype("M8[us]"))), step.number(times)
    return (np.searchsorted(holding, numbers, "right") - np.searchsorted(holding, numbers)).astype(np.float64)


@lru_cache(16)
def _holidays(place: str, first_year: int, last_year: int) -> np.ndarray:
    import holidays

    country, _, region = place.partition("-")
    try:
        calendar = holidays.country_holidays(country, region or None, range(first_year, last_year + 1))
    except NotImplementedError:
        raise SettingError(
            f"There are no holidays for '{place}'. Give a country or a region, such as US or DE-BY."
        ) from None
    return np.array(sorted(calendar), "M8[D]")
