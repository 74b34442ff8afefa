"""A table's cells before anything is known about them, and the record of what is then decided."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polycast.core import limits
from polycast.core.errors import DataError, suggest
from polycast.data.options import DateOrder, ReadOptions

Column = Any  # a pyarrow Array or ChunkedArray
NONE = ("none",)  # what a list of columns is set to, to say that there is no such column
UNNAMED = "column_"


@dataclass
class Reading:
    """One pass over one source: what the user said, and what has been decided so far."""

    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    date_order: DateOrder | None = None
    decimal: str | None = None
    semicolons: bool = False  # such files often have decimal commas

    def note(self, line: str) -> None:
        if line not in self.notes:
            self.notes.append(line)


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    lines: np.ndarray | range  # the number that the user would give each row

    @classmethod
    def of(cls, names: Iterable[object], columns: Sequence[Column], first_line: int = 1) -> "Table":
        rows = len(columns[0]) if columns else 0
        check_size(rows, len(columns))
        return cls(dict(zip(distinct_names(names), columns, strict=True)), range(first_line, first_line + rows))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.resolve(name)]

    def find(self, name: str) -> str | None:
        """The column that `name` means, forgiving case and outer spaces."""
        if name in self.columns:
            return name
        alike = [own for own in self.columns if own.casefold() == tidy_name(name).casefold()]
        return alike[0] if len(alike) == 1 else None

    def resolve(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            raise DataError(f"There is no column '{name}'. {suggest(name, self.columns)}")
        return found

    def says_none(self, names: tuple[str, ...]) -> bool:
        return names == NONE and NONE[0] not in self.columns

    def keep(self, rows: np.ndarray) -> "Table":
        """Only the rows that this mask marks."""
        columns = {name: column.filter(rows) for name, column in self.columns.items()}
        return Table(columns, np.asarray(self.lines)[rows])

    def cell(self, name: str, row: int | np.integer) -> str:
        """Where a cell is and what it holds, to start a message."""
        value = self[name][int(row)].cast(pa.string()).as_py()
        return f"Row {self.lines[row]} of column '{name}' " + (f"holds {value[:40]!r}" if value else "is empty")

    def blank_rows(self) -> np.ndarray:
        blank = np.ones(len(self), bool)
        for column in self.columns.values():
            blank &= blank_cells(column)
            if not blank.any():
                break
        return blank


def check_size(rows: int, columns: int) -> None:
    if rows > limits.ROWS or columns > limits.COLUMNS or rows * columns > limits.GRID_CELLS:
        raise DataError(
            f"The table has {rows:,} rows and {columns:,} columns. The limits are {limits.ROWS:,} rows, "
            f"{limits.COLUMNS:,} columns and {limits.GRID_CELLS:,} cells."
        )


def tidy_name(name: object) -> str:
    return unicodedata.normalize("NFC", text_of(str(name))).strip()


def distinct_names(names: Iterable[object]) -> list[str]:
    """Names for every column: an empty one is named after its place, and a repeated one gains its place."""
    taken: dict[str, None] = {}
    for place, given in enumerate(names, 1):
        name = tidy_name(given) or f"{UNNAMED}{place}"
        while name in taken:
            name += f"_{place}"
        taken[name] = None
    return list(taken)


def words(name: str) -> str:
    """A column's name as lower-case words: 'StoreID' and 'store_id' are both 'store id'."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def column_of(cells: Sequence[Any]) -> Column:
    """Python values as one column: numbers if they all are, and otherwise text."""
    cells = [None if isinstance(cell, str) and not cell else cell for cell in cells]
    if all(cell is None or (type(cell) in (int, float) and not abs(cell) > 2**53) for cell in cells):
        return pa.array(cells, pa.float64())
    return pa.array([None if cell is None else text_of(cell) for cell in cells], pa.string())


def text_of(cell: Any) -> str:
    """A value as text that UTF-8 can hold. A whole number has no point."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).encode(errors="replace").decode()


def is_text(column: Column) -> bool:
    return pa.types.is_string(column.type)


def is_number(column: Column) -> bool:
    return pa.types.is_floating(column.type) or pa.types.is_integer(column.type)


def as_numpy(column: Column) -> np.ndarray:
    return column.to_numpy(zero_copy_only=False)


def matches(texts: Column, pattern: str) -> np.ndarray:
    """Which texts match the whole pattern."""
    return as_numpy(pc.match_substring_regex(texts, f"^(?:{pattern})$").fill_null(False))


def blank_cells(column: Column) -> np.ndarray:
    if is_text(column):
        return as_numpy(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))
    return as_numpy(column.is_null(nan_is_null=True))


def factorize(column: Column) -> tuple[np.ndarray, Column]:
    """Each cell's number, and the distinct cells in order of appearance. Costly work is done on those."""
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    whole = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    return as_numpy(whole.indices), whole.dictionary


def labels(column: Column) -> tuple[np.ndarray, Column]:
    """`factorize` for ids and categories, which are the same texts whatever type a format gave them."""
    codes, cells = factorize(column)
    if pa.types.is_floating(cells.type):
        cells = column_of([None if cell is None or cell != cell else text_of(cell) for cell in cells.to_pylist()])
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pa.array(map(tidy_name, texts.to_pylist()), pa.string())
    merged, texts = factorize(texts)
    return (codes if len(texts) == len(cells) else merged[codes]), texts


def sample(column: Column, size: int = 24) -> list[str]:
    """Some filled cells from all along a text column."""
    spread = column.take(np.linspace(0, len(column) - 1, min(size, len(column))).astype(int))
    return [cell for cell in spread.to_pylist() if cell and not cell.isspace()]
