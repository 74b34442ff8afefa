"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from polycast.core.errors import DataError
from polycast.data.content import Content
from polycast.data.header import TOP_ROWS, Header, find_header, under_header
from polycast.data.stamps import ISO
from polycast.data.table import Column, Reading, Table, check_size, is_text, tidy_name
from polycast.data.write import FORMULA

SEPARATORS = "\t;|,"  # the comma is last, since it may also be a decimal mark
PLAIN = re.compile(r" ?-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][+-]?\d+)?")  # 007 and long codes stay text
EMPTY = ["", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "."]
BATCH_CELLS = 500_000


def read_delimited(content: Content, reading: Reading) -> Table:
    """The cells of a UTF-8 file: as numbers and times where they are plainly so, and otherwise as text."""
    separator = _separator(content, reading)
    reading.semicolons = separator == ";"
    top = list(islice(_rows(content, separator), TOP_ROWS))
    header = find_header([cells for _, cells in top], reading)
    body = [cells for _, cells in top[header.body :]]
    width = len(header.names) or max(map(len, body), default=0)
    check_size(0, width)
    skipped_lines = top[header.body - 1][0] if header.body else 0
    types = _types(header, body, width, reading)
    multiline = top[-1][0] > len(top)  # expecting line breaks in cells halves Arrow's speed
    parsing = pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=multiline, ignore_empty_lines=False)
    columns = _even_columns(content, parsing, skipped_lines, types) if body and types else None
    if columns is None:
        columns = _ragged_columns(content, separator, header, width)
    names = [re.sub(f"^'({FORMULA})", r"\1", name) for name in header.names]
    return under_header(Header(names, header.body), [_as_written(column) for column in columns])


def _separator(content: Content, reading: Reading) -> str:
    if given := reading.options.separator:
        return "\t" if given in ("tab", r"\t") else given
    # The sniffer gets unquoted lines from the middle, away from titles and footnotes.
    text = re.sub(r'"[^"]*"|["\']', "x", content.head(2**20).decode(errors="ignore"))
    lines = [re.sub(" +", " ", line.strip(" ")) for line in text.splitlines()[:TOP_ROWS] if line.strip()]
    middle = lines[len(lines) // 2 :][: min(20, len(lines) // 3 + 1)]
    sniffer = csv.Sniffer()
    sniffer.preferred = [*SEPARATORS, *[" "] * content.name.lower().endswith((".txt", ".dat"))]
    try:
        return sniffer.sniff("\n".join(middle), "".join(sniffer.preferred)).delimiter
    except csv.Error:
        return ","


def _rows(content: Content, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line number and its cells."""
    with io.TextIOWrapper(content.open(), encoding="utf-8-sig", newline="") as text:
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
        line = 0
        try:
            for cells in reader:
                yield (line := reader.line_num), cells
        except csv.Error as error:
            raise DataError(f"Line {line + 1} is not valid CSV ({error}). Check its quotation marks.") from None


def _types(header: Header, body: list[list[str]], width: int, reading: Reading) -> list[Any]:
    """The type of each column, going by the first rows."""
    options = reading.options
    columns = list(zip_longest(*(row[:width] for row in body[:20]), fillvalue=""))
    columns += [()] * (width - len(columns))
    commas = any(re.search(r"\d,\d", cell) for cells in columns for cell in cells if "," in cell)
    points_are_decimal = not (commas or reading.semicolons or options.decimal == ",")
    as_text = {name.casefold() for name in options.id}

    def type_of(name: str, cells: Sequence[str]) -> Any:
        filled = [cell for cell in cells if cell not in EMPTY]
        if tidy_name(name).casefold() in as_text:
            return pa.string()
        if filled and all(re.fullmatch(ISO, cell) for cell in filled):
            return pa.timestamp("us")
        is_plain = points_are_decimal and filled and all(map(PLAIN.fullmatch, filled))
        return pa.float64() if is_plain else pa.string()

    return [type_of(name, cells) for name, cells in zip_longest(header.names, columns, fillvalue="")]


def _even_columns(content: Content, parsing: Any, skipped_lines: int, types: list[Any]) -> list[Column] | None:
    """The columns, if every row has as many cells as the first ones, and of the same types."""
    separator = parsing.delimiter
    if separator == " " or f'{separator} "'.encode() in content.head(2**16):  # Arrow skips no spaces
        return None
    names = [str(place) for place in range(len(types))]
    block = max(2**20, 2**12 * len(types))
    options = pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped_lines, block_size=block)
    typing = pyarrow.csv.ConvertOptions(column_types=dict(zip(names, types, strict=True)), null_values=EMPTY)
    try:
        columns = pyarrow.csv.read_csv(content.open(), options, parsing, typing).columns
    except pa.ArrowInvalid:
        return None
    last = columns[-1]
    unclosed_quote = is_text(last) and len(last) and "\n" in last[-1].as_py()
    return None if unclosed_quote else columns


def _ragged_columns(content: Content, separator: str, header: Header, width: int) -> list[Column]:
    """The columns as text, with short rows filled out."""
    rows = islice(_rows(content, separator), header.body, None)
    chunks: list[list[Column]] = [[] for _ in range(width)]
    count = 0
    while batch := list(islice(rows, BATCH_CELLS // max(width, 1))):
        check_size(count := count + len(batch), width)
        for line, cells in batch:
            if any(cell.strip() for cell in cells[width:]) and not (width > 1 and _is_prose(cells)):
                raise DataError(
                    f"Line {line} has {len(cells)} cells, but the table has {width} columns. Put quotation "
                    f"marks round cells that hold {separator!r}, or pass --separator or --header."
                )
        padded = (cells[:width] + [""] * (width - len(cells)) for _, cells in batch)
        for column, texts in zip(chunks, zip(*padded, strict=True), strict=False):
            column.append(pa.array(texts, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _is_prose(cells: list[str]) -> bool:
    return not any(re.match(r"\s*[+-]?\d", cell) for cell in cells)


def _as_written(column: Column) -> Column:
    """Take off the quote that keeps a spreadsheet from running a text as a formula."""
    if is_text(column) and pc.any(pc.starts_with(column, "'")).as_py():
        return pc.replace_substring_regex(column, f"^'({FORMULA})", r"\1")
    return column
