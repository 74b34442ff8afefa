"""The flags that say how to read a table."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer


def _flag(metavar: str, meaning: str, panel: str = "Columns and times") -> Any:
    return typer.Option(metavar=metavar, help=meaning, rich_help_panel=panel, show_default=False)


def _override(metavar: str, meaning: str) -> Any:
    return _flag(metavar, meaning, "If the file is misread")


@dataclass
class ReadFlags:
    time: Annotated[list[str] | None, _flag("COL", "The time's column, or its parts; none if it has none.")] = None
    id: Annotated[list[str] | None, _flag("COL", "The columns that tell series apart in a long table.")] = None
    target: Annotated[list[str] | None, _flag("COL", "What to forecast. Default: every measurement.")] = None
    past: Annotated[list[str] | None, _flag("COL", "Inputs that are known only up to now.")] = None
    known: Annotated[list[str] | None, _flag("COL", "Inputs that are known in advance.")] = None
    freq: Annotated[str | None, _flag("STEP", "The step between rows, such as 15min, h, D, B, W, MS.")] = None
    season: Annotated[int | None, _flag("N", "The steps in one season.")] = None
    aggregate: Annotated[
        str | None, _flag("HOW", "Join the rows of one step: mean, sum, min, max, first, last or count.")
    ] = None
    holidays: Annotated[str | None, _flag("COUNTRY", "Add public holidays as an input: US, DE-BY.")] = None
    zone: Annotated[str | None, _flag("ZONE", "The time zone of the times, such as Europe/Paris.")] = None
    date_order: Annotated[str | None, _override("ORDER", "How to read 03/04/05: dmy, mdy or ymd.")] = None
    midnight: Annotated[str | None, _override("start|end", "Whether 00:00 starts or ends its date.")] = None
    decimal: Annotated[str | None, _override(".|,", "The decimal mark.")] = None
    missing: Annotated[list[str] | None, _override("MARK", "A cell that means no value; none for no number.")] = None
    layout: Annotated[str | None, _override("LAYOUT", "wide, long, stacked or across.")] = None
    header: Annotated[int | None, _override("ROW", "The row that has the columns' names; 0 for none.")] = None
    separator: Annotated[str | None, _override("CHAR", "What stands between cells, such as ; or tab.")] = None
    sheet: Annotated[str | None, _override("NAME", "The sheet of a workbook, or the file in a zip.")] = None
    encoding: Annotated[str | None, _override("NAME", "The text encoding, such as cp1252.")] = None

    def keywords(self) -> dict[str, Any]:
        """The flags that were given, for `ReadOptions.parse`."""
        return {name: value for name, value in asdict(self).items() if value not in (None, [])}
