"""Writing a table in the format that its file's ending names."""

import gzip
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import msgspec
import pandas as pd

from polycast.core.errors import FileError, listing
from polycast.core.files import PathLike, atomic

SHEET_ROWS = 1_048_575
SHEET_COLUMNS = 16_384
# A spreadsheet runs a cell that starts like this, unless it is a plain number. Quotes before it count,
# so that taking one quote off on reading always gives back the text that was written.
FORMULA = r"'*[=+\-@\t\r]"
PLAIN_NUMBER = r"[+-]?\d+(?:\.\d+)?"


def check_format(path: PathLike) -> None:
    """Refuse an ending that `write_table` does not know."""
    _writer(path)


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    write = _writer(path)
    with atomic(path) as scratch:
        write(frame, scratch)


def write_csv(frame: pd.DataFrame, stream: TextIO, separator: str = ",") -> None:
    """Write CSV in which no text can run as a spreadsheet's formula."""
    safe = frame.assign(**{name: _defused(frame[name]) for name in frame if frame[name].dtype.kind == "O"})
    safe.columns = _defused(frame.columns.to_series())
    safe.to_csv(stream, sep=separator, index=False, lineterminator="\n")


def _defused(cells: pd.Series) -> pd.Series:
    codes, texts = pd.factorize(cells)
    texts = pd.Series(texts, dtype=object).astype(str)
    risky = texts.str.match(FORMULA) & ~texts.str.fullmatch(PLAIN_NUMBER)
    return texts.mask(risky, "'" + texts).reindex(codes).set_axis(cells.index) if risky.any() else cells


def _delimited(separator: str, opener: Callable[..., Any] = open) -> Callable[[pd.DataFrame, Path], None]:
    def write(frame: pd.DataFrame, path: Path) -> None:
        with opener(path, "wt", encoding="utf-8", newline="") as stream:
            write_csv(frame, stream, separator)

    return write


def _parquet(frame: pd.DataFrame, path: Path) -> None:
    frame.to_parquet(path, index=False)


def _workbook(frame: pd.DataFrame, path: Path) -> None:
    if len(frame) > SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS:
        raise FileError(f"A table of {len(frame):,} rows does not fit on a sheet. Write .csv or .parquet.")
    # Cells have no zones, so such times go in as text.
    cells = _times_as_text(frame, frame.select_dtypes("datetimetz"))
    as_text = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    packed = io.BytesIO()
    with pd.ExcelWriter(packed, engine="xlsxwriter", engine_kwargs={"options": as_text}) as book:
        sheet = book.book.add_worksheet("Sheet1")
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # "{=…}" is text too
        sheet.set_column(0, frame.shape[1] - 1, 19)
        cells.to_excel(book, index=False)
    path.write_bytes(packed.getvalue())


def _json_records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    cells = _times_as_text(frame, frame.select_dtypes(["datetime", "datetimetz"]))
    return cells.astype(object).where(cells.notna(), None).to_dict("records")


def _json(frame: pd.DataFrame, path: Path) -> None:
    path.write_bytes(msgspec.json.encode(_json_records(frame)) + b"\n")


def _json_lines(frame: pd.DataFrame, path: Path) -> None:
    path.write_bytes(msgspec.json.Encoder().encode_lines(_json_records(frame)))


def _times_as_text(frame: pd.DataFrame, times: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{name: times[name].map(pd.Timestamp.isoformat, na_action="ignore") for name in times})


WRITERS = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".csv.gz": _delimited(",", gzip.open),
    ".parquet": _parquet,
    ".xlsx": _workbook,
    ".jsonl": _json_lines,
    ".json": _json,
}


def _writer(path: PathLike) -> Callable[[pd.DataFrame, Path], None]:
    for ending, write in WRITERS.items():
        if str(path).lower().endswith(ending):
            return write
    raise FileError(f"Cannot tell a format from the name {path}. End it with one of: {listing(WRITERS)}.")
