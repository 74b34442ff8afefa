"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
import warnings
import zipfile
from typing import Any

from polycast.core import limits
from polycast.core.errors import DataError, listing, suggest
from polycast.data.content import ZIP, Content, too_large, unpacked_limit
from polycast.data.header import TOP_ROWS, find_header, under_header
from polycast.data.table import Reading, Table, column_of, text_of


def read_workbook(content: Content, reading: Reading) -> Table:
    import python_calamine

    packed = content.whole()
    if packed.startswith(ZIP):
        _check_size(packed)
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(packed))
            rows = _chosen_rows(book, reading)
    except python_calamine.CalamineError as error:
        raise DataError(f"It cannot be read as a workbook: {error}.") from None
    header = find_header([[text_of(_plain(cell)) for cell in row] for row in rows[:TOP_ROWS]], reading)
    body = rows[header.body :]
    return under_header(header, [column_of([_plain(row[place]) for row in body]) for place in range(len(rows[0]))])


def _plain(cell: Any) -> Any:
    if isinstance(cell, datetime.timedelta):  # how a clock of 24:00 is stored
        seconds = round(cell.total_seconds())
        return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return cell


def _chosen_rows(book: Any, reading: Reading) -> list[list[Any]]:
    """The rows of the sheet that was asked for, or else of the one with the most numbers."""
    wanted = reading.options.sheet
    if wanted and wanted not in book.sheet_names and not reading.options.pins:
        raise DataError(f"There is no sheet '{wanted}'. {suggest(wanted, book.sheet_names)}")
    names = [wanted] if wanted in book.sheet_names else book.sheet_names
    sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    sheets = {name: rows for name, rows in sheets.items() if rows}
    if not sheets:
        raise DataError("The workbook is empty.")
    if len(sheets) == 1:
        return sheets.popitem()[1]
    best = max(sheets, key=lambda name: sum(type(cell) in (int, float) for row in sheets[name] for cell in row))
    reading.note(f"Of the sheets {listing(sheets)}, read {best} (--sheet).")
    return sheets[best]


def _check_size(packed: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one cell in a far corner could fill memory."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        if sum(member.file_size for member in archive.infolist()) > (limit := unpacked_limit(len(packed))):
            raise too_large(limit)
        for sheet in (archive.read(name) for name in archive.namelist() if "worksheets/" in name):
            filled = set(re.findall(rb'<c r="([A-Z]{1,3})\d+"[^>]*[^/]>|<c r="([A-Z]{1,3})\d+">', sheet))
            letters = max((b"".join(cell).rjust(3, b"@") for cell in filled), default=b"@@@")
            width = sum((letter - ord("@")) * 26**power for power, letter in enumerate(letters[::-1]))
            height = max(map(int, re.findall(rb'<row r="(\d{1,12})"', sheet)), default=0)
            if width * height > limits.SHEET_CELLS:
                raise DataError(
                    f"A sheet spans {height:,} rows and {width:,} columns, past the limit of "
                    f"{limits.SHEET_CELLS:,} cells. Delete any stray far cells, or save it as CSV."
                )
