"""A small made-up table, so that every command can be tried with no file."""

import numpy as np
import pandas as pd

HOURS = 10 * 7 * 24


def demo() -> pd.DataFrame:
    """Ten weeks of a town's weather, visitors and electricity, hour by hour."""
    random = np.random.default_rng(7)
    time = pd.date_range("2024-03-04", periods=HOURS, freq="h")
    hour, weekend = time.hour.to_numpy(), time.day_of_week.to_numpy() >= 5
    spring = np.linspace(0, 1, HOURS)

    def bump(at: float, width: float) -> np.ndarray:
        return np.exp(-0.5 * (((hour - at + 12) % 24 - 12) / width) ** 2)

    def drift(hours: int) -> np.ndarray:
        """Noise of unit size that takes about this long to forget itself."""
        memory = np.exp(-np.arange(5 * hours) / hours)
        shocks = random.normal(size=HOURS + len(memory) - 1)
        return np.convolve(shocks, memory / np.linalg.norm(memory), "valid")

    temperature = 6 + 5 * spring + 8 * bump(15, 4) + 1.3 * drift(36) + 0.4 * drift(2)
    commute = np.where(weekend, 0.55 * bump(14, 3.5), bump(8, 1.3) + 0.9 * bump(17.5, 1.7) + 0.35 * bump(13, 3))
    traffic = random.poisson((60 + 900 * commute) * (1 + 0.05 * drift(6)))
    outings = np.where(weekend, 1.7, 1.0) * (bump(12.5, 2) + 0.7 * bump(18.5, 2))
    visitors = random.poisson((6 + 120 * outings) * (0.8 + 0.02 * temperature))
    activity = np.where(weekend, 0.5, 1.0) * bump(11, 3.5) + 0.8 * bump(19, 2.2)
    load = 52 + 26 * activity - 0.7 * temperature + 1.2 * drift(12) + 0.7 * drift(1)
    price = 25 + 1.6 * (load - 40) + 2.5 * drift(24) + 2 * drift(1)
    series = {"load": load, "price": price, "temperature": temperature, "traffic": traffic, "visitors": visitors}
    return pd.DataFrame({"time": time} | {name: values.round(2) for name, values in series.items()})
