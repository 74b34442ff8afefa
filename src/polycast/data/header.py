"""Where the names and the data start in a sheet or text file that may open with titles."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from polycast.core.errors import DataError
from polycast.data.numbers import MISSING, UNIT, looks_like_number
from polycast.data.stamps import looks_like_clock, looks_like_date
from polycast.data.table import UNNAMED, Column, Reading, Table, blank_cells, words
from polycast.data.timeaxis import TIME_NAME

TOP_ROWS = 200  # titles and names lie within these
JUDGED_COLUMNS = 24


class Header(NamedTuple):
    names: list[str]  # empty if the file has none
    body: int  # the index of the first row after them


def find_header(rows: Sequence[Sequence[str]], reading: Reading) -> Header:
    """The header of a file that starts with these rows."""
    given = reading.options.header
    if given is not None:
        if given > len(rows):
            raise DataError(f"--header is {given}, but the names must be in the first {len(rows)} rows.")
        return Header(list(rows[given - 1]) if given else [], given)
    filled = [place for place, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if not filled:
        raise DataError("The file is empty.")
    later = [rows[place] for place in filled[len(filled) // 2 :][:12]]
    usual = [_usual_kind(cells) for cells in zip_longest(*(row[:JUDGED_COLUMNS] for row in later), fillvalue="")]
    data = next((place for place in filled if _is_data(rows[place], usual)), filled[0] + 1)
    comments = {place for place in filled if rows[place][0].startswith("#") and len(rows[place]) != len(later[0])}
    above = [place for place in filled if place < data and place not in comments]
    best = max(above, key=lambda place: _merit(rows, place), default=None)
    width = int(np.median([sum(bool(cell.strip()) for cell in row) for row in later]))
    if best is None or 2 * _merit(rows, best)[0] < width:
        reading.note(f"The file has no header, so its columns are {UNNAMED}1, {UNNAMED}2 and so on (--header).")
        return Header([], data)
    if best > filled[0]:
        reading.note(f"Took the columns' names from row {best + 1}, and left out the rows above (--header).")
    return Header(list(rows[best]), best + 1)


def under_header(header: Header, columns: list[Column]) -> Table:
    """The table of the cells below a header, without the blank rows and nameless blank columns."""
    names = [*header.names, *[""] * (len(columns) - len(header.names))]
    used = [place for place, name in enumerate(names) if name.strip() or not blank_cells(columns[place]).all()]
    whole = Table.of(names, columns, first_line=header.body + 1)
    distinct = list(whole.columns)
    table = Table({distinct[place]: columns[place] for place in used}, whole.lines)
    blank = table.blank_rows()
    if len(used) == 1:  # a blank line amid a lone column is a missing value
        blank = np.logical_and.accumulate(blank[::-1])[::-1]
    return table.keep(~blank) if blank.any() else table


def _kind(cell: str) -> str | None:
    cell = cell.strip().lower()[:100]
    if cell in MISSING:
        return None
    if looks_like_date(cell):
        return "date"
    number = looks_like_number(re.sub(UNIT, lambda unit: unit[0][0], cell)) or looks_like_clock(cell)
    return "number" if number else "text"


def _usual_kind(cells: Sequence[str]) -> str:
    kinds = Counter(filter(None, map(_kind, cells))).most_common(1)
    return kinds[0][0] if kinds else "text"


def _is_data(row: Sequence[str], usual: list[str]) -> bool:
    pairs = [(_kind(cell), kind) for cell, kind in zip(row, usual, strict=False) if kind != "text"]
    if "date" in usual:
        return ("date", "date") in pairs and (len(row) > 1 or len(usual) == 1)
    agreeing = [found == kind for found, kind in pairs if found]
    return bool(agreeing) and all(agreeing) and not _is_numbered_header(row)


def _is_numbered_header(row: Sequence[str]) -> bool:
    """Whether a row names its columns 0, 1, 2 or 1960, 1961, 1962."""
    run = [int(cell) for cell in row if re.fullmatch(r"\s*[0-9]{1,4}\s*", cell)]
    if run == list(range(len(run))):
        return len(run) >= max(2, len(row) - 1)
    strides = {after - before for before, after in pairwise(run)}
    return len(run) >= 3 and min(run) >= 1800 and max(run) <= 2200 and strides in ({1}, {-1}, {5}, {10})


def _merit(rows: Sequence[Sequence[str]], place: int) -> tuple[int, bool, bool]:
    """Names are many and distinct, often include the time's, and often follow a blank line."""
    cells = [cell.strip() for cell in rows[place]]
    unnamed_index = not cells[0] and all(cells[1:])
    names_time = any(TIME_NAME.fullmatch(words(cell)) for cell in cells[:JUDGED_COLUMNS])
    return len(set(cells) - {""}) + unnamed_index, names_time, place > 0 and not any(rows[place - 1])
