"""Numbers that stand for no value, such as a sensor's -9999."""

import re

import numpy as np

from polycast.core.errors import listing, plural
from polycast.data.table import NONE, Reading, text_of

NINES = re.compile(r"-99+(\.9+)?|999+(\.9+)?|99\.9+|-999\.25|-3276[78]|32767|65535")
ROUND = re.compile(r"-[1-9]00+")  # a real value can be this, so it must recur


def blank_markers(values: np.ndarray, names: tuple[str, ...], reading: Reading) -> dict[str, tuple[float, ...]]:
    """Turn markers and infinities into NaN, in place. Returns the markers found in each column."""
    options = reading.options
    lows, highs = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    if np.isinf(lows).any() or np.isinf(highs).any():
        infinite = np.isinf(values)
        values[infinite] = np.nan
        reading.note(f"Took {plural(infinite.sum(), 'infinite value')} as missing.")
        return blank_markers(values, names, reading)
    found = dict(options.pins.markers) if options.pins else {}
    if given := _numbers_among(options.missing):
        found = dict.fromkeys(names, given)
    elif not options.as_is and options.missing != NONE:
        for name, markers in _detect(values, names, lows.tolist(), highs.tolist()).items():
            found[name] = tuple(sorted({*markers, *found.get(name, ())}))
    blanked = {}
    for name, column in zip(names, values, strict=True):
        if name in found and (hits := np.isin(column, found[name])).any():
            column[hits] = np.nan
            blanked[name] = int(hits.sum())
    if blanked:
        markers = sorted({marker for name in blanked for marker in found[name]})
        reading.note(
            f"Took {listing(map(text_of, markers))} as missing in "
            f"{plural(sum(blanked.values()), 'cell')} of {listing(blanked, 4)} (--missing none keeps them)."
        )
    return found


def _numbers_among(texts: tuple[str, ...]) -> tuple[float, ...]:
    return tuple(float(text) for text in texts if re.fullmatch(r"[+-]?\d{1,30}(\.\d*)?(e[+-]?\d\d?)?", text))


def _detect(
    values: np.ndarray, names: tuple[str, ...], lows: list[float], highs: list[float]
) -> dict[str, list[float]]:
    extremes = list(zip(lows, highs, strict=True))
    sure = {end for column, ends in zip(values, extremes, strict=True) for end in ends if _is_marker(column, end)}
    # A negative marker that is plain in one column is one in the others too, however near their values.
    found = {
        name: [end for end in {low, high} & sure if end == low < 0 or _is_marker(column, end)]
        for name, column, (low, high) in zip(names, values, extremes, strict=True)
    }
    return {name: markers for name, markers in found.items() if markers}


def _is_marker(column: np.ndarray, value: float) -> bool:
    """Whether a column's lowest or highest value is a customary marker that lies far from the rest."""
    text = f"{value:.7g}"
    nines = bool(NINES.fullmatch(text))
    if not (nines or ROUND.fullmatch(text)):
        return False
    hits = column == value
    rest = column[~hits & ~np.isnan(column)]
    if not len(rest):
        return nines and value <= -999
    low, high = rest.min(), rest.max()
    varied = len(np.unique(rest[:: len(rest) // 1000 + 1])) > 5  # a price list of 0 and 999 has no marker
    if value < 0:
        apart = value < low and (low >= 0 or low - value > high - low)
        return bool(apart and ((nines and value <= -999) or (varied and hits.sum() >= 3)))
    apart = value - high > 3 * (high - low) and value > 2 * high
    return bool(apart and varied and (value >= 9999 or hits.sum() >= 2))
