"""Calendar dates in text, and whether the day or the month comes first."""

import datetime
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from polycast.core.errors import DataError
from polycast.data.options import DateOrder
from polycast.data.table import Reading

# In English, German, French, Spanish, Italian, Portuguese and Dutch. Any start of three letters will do.
MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
)
MONTH_NUMBERS = {
    name[:length]: number
    for number, names in enumerate(MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
FILLER = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|de|at)\b")
# Where the year, month and day stand
PLACES: dict[DateOrder, tuple[int, int, int]] = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2)}
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
YEARS_AHEAD = 20  # how far into the future a two-digit year may point


class Written(NamedTuple):
    """A date's three numbers, and the orders in which they could be meant."""

    numbers: tuple[int, int, int]
    orders: tuple[DateOrder, ...] = ("ymd",)
    short_year: bool = False


@lru_cache(4096)
def take_apart(text: str) -> Written | None:
    """The numbers of a lower-case date, or None if it has the shape of no date."""
    if len(text) > 48:
        return None
    tokens = re.findall(r"[0-9]+|[^\W0-9_年月日년월일]+|[^\w ./,'-]", FILLER.sub(" ", text))
    shape = "".join(map(_symbol, tokens))
    values = [int(token) if _is_digits(token) else MONTH_NUMBERS.get(token, 0) for token in tokens]
    match shape, values:
        case (("Ynn" | "YMn"), [year, month, day]):
            return Written((year, month, day))
        case (("nMY" | "nMn"), [day, month, year]):
            return Written((year, month, day), short_year=shape == "nMn")
        case (("MnY" | "Mnn"), [month, day, year]):
            return Written((year, month, day), short_year=shape == "Mnn")
        case "nnY", [first, second, year]:
            return Written((first, second, year), ("dmy", "mdy"))
        case "nnn", [first, second, third] if len(tokens[2]) == 2:
            return Written((first, second, third), tuple(PLACES)[: 1 + len(tokens[0])], short_year=True)
        case (("Yn" | "YM"), [year, month]):
            return Written((year, month, 1))
        case (("Ymn"), [year, _, month]) | (("nY" | "MY"), [month, year]):
            return Written((year, month, 1))
        case "Mn", [month, year] if len(tokens[1]) == 2 and re.search("[-'/]", text):
            return Written((year, month, 1), short_year=True)
        case ("Yqn", [year, _, quarter]) | (("qnY" | "qnn"), [_, quarter, year]) | ("nqY", [quarter, _, year]):
            return Written((year, 3 * quarter - 2, 1), short_year=shape == "qnn")
        case "Ywn", [year, _, week] if year and 1 <= week <= datetime.date(year, 12, 28).isocalendar().week:
            return Written(datetime.date.fromisocalendar(year, week, 1).timetuple()[:3])
        case "8", [digits]:
            return Written((digits // 10_000, digits // 100 % 100, digits % 100))
        case "6", [digits]:
            return Written((digits // 100, digits % 100, 1))
        case "Y", [year]:
            return Written((year, 1, 1))
    return None


def _is_digits(token: str) -> bool:
    return token.isascii() and token.isdigit()


def _symbol(token: str) -> str:
    if _is_digits(token):
        return {1: "n", 2: "n", 4: "Y", 6: "6", 8: "8"}.get(len(token), "?")
    return "M" if token in MONTH_NUMBERS else token if token in ("q", "m", "w") else "?"


def compose(year: np.ndarray, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    """Dates from whole numbers. One that the calendar lacks is NaT."""
    months = np.asarray((year - 1970) * 12 + month - 1).astype("M8[M]")
    dates = months.astype("M8[D]") + (day - 1)
    real = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months)
    return np.where(real, dates, np.datetime64("NaT"))


def parse_dates(texts: list[str], reading: Reading) -> np.ndarray:
    """Distinct dates, in the file's order, as datetime64[D]. What is no date is NaT."""
    written = [take_apart(text) or Written((0, 0, 0)) for text in texts]
    unsure = [place for place, date in enumerate(written) if len(date.orders) > 1]
    if not unsure:
        return _in_order(written, "ymd")
    given = reading.options.date_order
    orders = [given] if given else [order for order in PLACES if any(order in written[i].orders for i in unsure)]
    readings = {order: _in_order(written, order) for order in orders}
    reading.date_order = order = _choose(readings, texts, reading)
    reading.note(f"Read dates such as {texts[unsure[0]]} with the {ORDER_NAMES[order]} (--date-order).")
    return readings[order]


def _in_order(written: list[Written], order: DateOrder) -> np.ndarray:
    numbers = np.array([date.numbers for date in written]).reshape(-1, 3)
    unsure = np.array([len(date.orders) > 1 for date in written], bool)
    year, month, day = np.where(unsure[:, None], numbers[:, PLACES[order]], numbers).T
    short = np.array([date.short_year for date in written], bool)
    if short.any():
        year[short] = with_century(year[short])
    return compose(year, month, day)


def with_century(years: np.ndarray) -> np.ndarray:
    """Two-digit years as one unbroken run, so that 98, 99, 00 and 49, 50, 51 both stay in order."""
    distinct = np.unique(years)
    last = distinct[np.diff(distinct, append=distinct[0] + 100).argmax()]
    latest = datetime.date.today().year + YEARS_AHEAD
    return latest - (latest - last) % 100 - (last - years) % 100


def _choose(readings: dict[DateOrder, np.ndarray], texts: list[str], reading: Reading) -> DateOrder:
    """The one order that gives real dates, keeps the rows in sequence, and leaves few holes."""
    pinned = reading.options.pins.date_order if reading.options.pins else None
    for merit, margin in ((_real, 0.0), (_in_sequence, 0.1), (_filled, 0.3)):
        scores = {order: merit(dates) for order, dates in readings.items()}
        best = max(scores.values())
        readings = {order: dates for order, dates in readings.items() if scores[order] >= best * (1 - margin)}
        if pinned in readings:
            return pinned
    (order, dates), *rivals = readings.items()
    for rival, others in rivals:
        if (differ := dates.view(np.int64) != others.view(np.int64)).any():
            row = differ.argmax()
            raise DataError(
                f"The date {texts[row]} may be {dates[row]} or {others[row]}, and the other dates do not say "
                f"which. Pass --date-order {order} or --date-order {rival}."
            )
    return order


def _real(dates: np.ndarray) -> float:
    return float((~np.isnat(dates)).sum())


def _in_sequence(dates: np.ndarray) -> float:
    """1 if the dates only rise or only fall. Shuffled rows score 0 in every order."""
    moves = np.sign(np.diff(dates[~np.isnat(dates)].view(np.int64)))
    return float(abs(moves.sum()) == len(moves))


def _filled(dates: np.ndarray) -> float:
    """The share of the steps from the first date to the last that have a row. Too few dates prove nothing."""
    gaps = np.diff(np.unique(dates[~np.isnat(dates)].view(np.int64)))
    share = float(np.median(gaps) / gaps.mean()) if len(gaps) >= 4 else 1.0
    return min(max(share, 0.4), 1.0)
