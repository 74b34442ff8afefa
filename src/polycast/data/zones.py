"""Time zones: naming the one behind a file's offsets, and moving times into one."""

import re
import zoneinfo

import numpy as np
import pandas as pd

from polycast.core.errors import SettingError
from polycast.core.step import Step
from polycast.data.table import Reading

# Hours ahead of UTC. Names with several meanings, such as IST, are left out.
ABBREVIATIONS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
ABBREVIATIONS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
# One zone for each widespread set of daylight-saving rules
CHANGING_ZONES = (
    *(f"Europe/{city}" for city in ("London", "Berlin", "Athens")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles", "Halifax", "Anchorage")),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "America/Santiago", "America/Sao_Paulo"),
)


def offset_minutes(text: str) -> int:
    offset = re.search(r"([+-])(\d\d??):?(\d\d)?$", text)
    if not offset:
        return 60 * ABBREVIATIONS[text]
    return int(f"{offset[1]}1") * (60 * int(offset[2]) + int(offset[3] or 0))


def zone_with_offsets(times: np.ndarray, offsets: np.ndarray, reading: Reading) -> str:
    """A zone whose clock has these offsets at these UTC times, or else the last offset."""
    minutes = int(offsets[times.argmax()].astype(np.int64))
    last = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}" if minutes else "UTC"
    if (offsets == offsets[0]).all() or reading.options.zone or reading.options.pins:
        return last
    zone = next((zone for zone in CHANGING_ZONES if (Step("h", zone).wall(times) == times + offsets).all()), last)
    reading.note(f"The times' offset from UTC changes. They are shown in the zone {zone} (--zone).")
    return zone


def check_zone(zone: str) -> str:
    if not re.fullmatch(r"[+-](0\d|1[0-8]):[0-5]\d", zone):
        try:
            zoneinfo.ZoneInfo(zone)
            pd.Timestamp(0, tz=zone)
        except (KeyError, ValueError, OSError):
            raise SettingError(f"'{zone}' is not a time zone. Use one such as Europe/Paris or +05:30.") from None
    return zone


def from_local_clock(wall: np.ndarray, zone: str, owners: np.ndarray) -> np.ndarray:
    """UTC times for local ones. Where the clock goes back, an id's second row is the later hour."""
    first = ~pd.DataFrame({"id": owners, "time": wall}).duplicated().to_numpy()
    local = pd.DatetimeIndex(wall).tz_localize(zone, first, nonexistent="shift_forward")
    return local.tz_convert(None).to_numpy()
