"""Numbers as people write them: 1.234,5 and $1,234.50 and (12) and n/a."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polycast.core.errors import DataError
from polycast.data.table import Column, Reading, Table, as_numpy, factorize, is_number, is_text, matches

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "n/d", "nd", "nan", "-nan", "nat", "<na>", "null", "\\n", "none", "nil", "missing"]
    + ["#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "?", ":", "–", "—"]
    + [mark * times for mark in ".-*" for times in range(1, 6)]
)
CURRENCY = "[$€£¥₹₩₽]"
REWRITES = (
    ("[−–]", "-"),
    (rf" ?(?:(?:us|r)?{CURRENCY}|%) ?", ""),
    (r"^\(([^+-].*)\)$", r"-\1"),
    (r"^([^+-].*)-$", r"-\1"),
    (r"(\d)[ '’](\d\d\d)", r"\1\2"),
    (r"(\d)[ '’](\d\d\d)", r"\1\2"),  # again, since matches cannot overlap
    ("^true$", "1"),
    ("^false$", "0"),
)
UNIT = r"[\d.,]( [a-zµμ°][^ ]{0,7}|°[cf]?)$"
# What can be a number when the decimal mark is a point, and when it is a comma
WRITTEN = {
    ".": r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?",
    ",": r"[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?|,\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?",
}
OTHER_MARK = {".": ",", ",": "."}
MOST_WITNESSES = 30  # the other columns that are asked about a decimal mark


class Cells(NamedTuple):
    """A text column's distinct cells, tidied, and which decimal marks would make each a number."""

    codes: np.ndarray
    texts: Column
    missing: np.ndarray
    fits: dict[str, np.ndarray]

    def votes(self, mark: str) -> int:
        """How many cells are numbers only with this decimal mark."""
        return int((self.fits[mark] & ~self.fits[OTHER_MARK[mark]])[self.codes].sum())

    @property
    def numeric(self) -> bool:
        numbers = (self.fits["."] | self.fits[","])[self.codes].sum()
        return bool(2 * numbers >= len(self.codes) - self.missing[self.codes].sum())


def looks_like_number(text: str) -> bool:
    text = text.strip().lower()
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    return any(re.fullmatch(pattern, text) for pattern in WRITTEN.values())


def is_numeric(column: Column, reading: Reading) -> bool:
    """Whether most of a column's filled cells are numbers."""
    return _cells(column, reading).numeric if is_text(column) else is_number(column)


def numbers(table: Table, name: str, reading: Reading, strict: bool = True) -> np.ndarray:
    """A column as float64, with NaN for missing. Unless `strict`, other text is NaN as well."""
    column = table[name]
    if is_number(column):
        return as_numpy(column).astype(np.float64, copy=False)
    cells = _cells(column, reading)
    mark = _decimal_mark(table, name, cells, reading)
    wrong = (~cells.fits[mark] & ~cells.missing)[cells.codes]
    if strict and wrong.any():
        raise DataError(
            f"{table.cell(name, wrong.argmax())}, which is not a number. "
            "Correct it, pass that text to --missing if it means no value, or choose other columns."
        )
    digits = pc.replace_substring(pc.if_else(cells.fits[mark], cells.texts, None), OTHER_MARK[mark], "")
    return as_numpy(pc.replace_substring(digits, ",", ".").cast(pa.float64()))[cells.codes]


def _cells(column: Column, reading: Reading) -> Cells:
    codes, distinct = factorize(column)
    texts = pc.utf8_normalize(distinct.cast(pa.string()).fill_null(""), "NFKC")
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
    markers = [*MISSING, *(marker.strip().lower() for marker in reading.options.missing)]
    missing = as_numpy(pc.is_in(texts, pa.array(markers)))
    if not (missing | matches(texts, r"-?[\d.,]+")).all():
        texts = _without_unit(texts, missing)
        for pattern, replacement in REWRITES:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    fits = {mark: matches(texts, pattern) & ~missing for mark, pattern in WRITTEN.items()}
    return Cells(codes, texts, missing, fits)


def _without_unit(texts: Column, missing: np.ndarray) -> Column:
    """Take off a unit that stands after every number, as in 12 kWh."""
    unit = re.search(UNIT, texts[int(missing.argmin())].as_py())
    if unit and (missing | as_numpy(pc.ends_with(texts, unit[1]))).all():
        return pc.utf8_slice_codeunits(texts, 0, -len(unit[1]))
    return texts


def _decimal_mark(table: Table, name: str, cells: Cells, reading: Reading) -> str:
    if reading.options.decimal:
        return reading.options.decimal
    points, commas = cells.votes("."), cells.votes(",")
    marked = matches(cells.texts, ".*[.,].*") & cells.fits["."]
    if not (points or commas or marked.any()):
        return "."
    mark = ("," if commas > points else ".") if points or commas else _settle(table, name, cells, marked, reading)
    if mark == ",":
        reading.note("Read commas in numbers as decimal marks (--decimal).")
    elif matches(cells.texts, ".*,.*").any():
        reading.note("Read commas in numbers as thousands separators (--decimal).")
    reading.decimal = mark
    return mark


def _settle(table: Table, name: str, cells: Cells, marked: np.ndarray, reading: Reading) -> str:
    """The decimal mark of a column whose only marked numbers are like 1,234 or 1.234."""
    seen = "," if "," in cells.texts[int(marked.argmax())].as_py() else "."
    texts = [column for column in table.columns.values() if is_text(column)]
    others = [_cells(column[:1000], reading) for column in texts[:MOST_WITNESSES]]
    used = {mark for mark in WRITTEN for other in others if other.numeric and other.votes(mark)}
    if seen == "." and "," not in used and not reading.semicolons:
        return "."
    if len(used) == 1 and (seen == "," or reading.semicolons):
        return used.pop()
    if seen == "." and "." in used:
        return "."
    if reading.options.pins and reading.options.pins.decimal:
        return reading.options.pins.decimal
    # Decimals that are cut short for 987 would also be cut short for some 1,23.
    if marked.sum() >= 30 and matches(cells.texts, r"-?\d{3}").any():
        return OTHER_MARK[seen]
    raise DataError(
        f"{table.cell(name, marked[cells.codes].argmax())}, where '{seen}' may mark decimals or thousands. "
        f"Pass --decimal {seen} for decimals, or --decimal {OTHER_MARK[seen]} for thousands."
    )
