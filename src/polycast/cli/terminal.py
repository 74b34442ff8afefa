"""What the commands print. Results go to standard output; notes go to standard error."""

import re
import sys
from collections.abc import Iterable, Sequence

CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """Users' text, with nothing left in it that a terminal would obey."""
    return CONTROL_CHARACTERS.sub(" ", str(text))


def tell(lines: Iterable[str]) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr)


def number(value: float | None) -> str:
    """Four significant digits, and no exponent for everyday sizes."""
    if value is None or value != value:
        return "-"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:#.4g}" if value else "0"


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are text, and the others are numbers. Nothing is cut or wrapped."""
    cells = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        padded = [(str.ljust if at < left else str.rjust)(cell, widths[at]) for at, cell in enumerate(row)]
        print("  ".join(padded).rstrip())
