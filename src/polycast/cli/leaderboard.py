"""`polycast leaderboard`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from polycast.cli.terminal import plain, show_table, tell
from polycast.core.errors import SettingError, listing, suggest
from polycast.core.files import atomic, check_outputs

if TYPE_CHECKING:
    from polycast.bench.leaderboard import Leaderboard


def leaderboard(
    source: Annotated[Path, Argument(metavar="GRID.toml|STORE", help="A grid that has run, or its results.")],
    metric: Annotated[str | None, Option(metavar="NAME", help="To rank by. [default: the grid's]")] = None,
    format: Annotated[
        str | None, Option(metavar="csv|markdown|latex|html", help="[default: by --out, or plain text]")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it: .csv, .md, .tex or .html.")] = None,
    pairs: Annotated[bool, Option("--pairs", help="Show the test of every pair of models.")] = False,
    all_settings: Annotated[
        bool, Option("--all-settings", help="Show every setting, not only the best on validation rows.")
    ] = False,
    grid: Annotated[str | None, Option(metavar="NAME", help="Which grid, if the store has several.")] = None,
) -> None:
    """Rank a grid's models, and say which differences are real."""
    from polycast.bench.formats import ENDINGS, FORMATS
    from polycast.bench.grid import grid_name, read_grid
    from polycast.bench.leaderboard import Leaderboard
    from polycast.bench.store import Store

    if out and not (format := format or ENDINGS.get(out.suffix.lower())):
        raise SettingError(f"Cannot tell a format from the name {out}. End it with one of: {listing(ENDINGS)}.")
    if format and format not in FORMATS:
        raise SettingError(f"Unknown format '{format}'. {suggest(format, FORMATS)}")
    check_outputs([out], [source])
    is_grid = source.suffix == ".toml"
    store = Store(read_grid(source).store_beside(source) if is_grid else source)
    board = Leaderboard.of(store, store.sheet(grid_name(source) if is_grid else grid), metric, all_settings)
    if not format:
        show_leaderboard(board, pairs)
    elif out:
        with atomic(out) as scratch:
            scratch.write_text(FORMATS[format](board, pairs), "utf-8")
        tell([f"Wrote {out}"])
    else:
        print(FORMATS[format](board, pairs), end="")


def show_leaderboard(board: "Leaderboard", pairs: bool = False) -> None:
    for table in board.tables(pairs):
        print(f"\n{plain(table.title)}")
        show_table(table.header, table.rows, table.left)
    print("", *map(plain, board.legend), sep="\n")
