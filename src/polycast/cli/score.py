"""`polycast score`."""

from json import dumps
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from polycast.cli.flags import with_flag_groups
from polycast.cli.read_flags import ReadFlags
from polycast.cli.terminal import number, show_table, tell

if TYPE_CHECKING:
    from polycast.api.hindsight import Hindsight

SERIES_SHOWN = 20


@with_flag_groups
def score(
    forecast: Annotated[str, Argument(metavar="FORECAST", help="A forecast that Polycast wrote.")],
    actuals: Annotated[str, Argument(metavar="ACTUALS", help="What happened. The flags say how to read it.")],
    reading: ReadFlags,
    json: Annotated[bool, Option("--json", help="Print every metric for every series as JSON.")] = False,
) -> None:
    """Tell how an earlier forecast and its bounds did."""
    from polycast.api.hindsight import score as run

    result = run(forecast, actuals, **reading.keywords())
    tell(result.notes)
    if json:
        print(dumps(result.to_json(), indent=2))
    else:
        _show(result)


def _show(result: "Hindsight") -> None:
    defined = [name for name, value in result.metrics.items() if value is not None]
    names: list[str] = [name for name in ("mae", "rmse", "bias", "smape", "mase") if name in defined]
    names += [name for kind in ("coverage", "width") for name in defined if name.startswith(kind)]
    table = result.by_series
    labels = list(table.columns[: table.columns.get_loc("scored")])
    shown = table if len(table) <= SERIES_SHOWN else table.nlargest(SERIES_SHOWN, "smape")
    rows = [
        [*(row[label] for label in labels), f"{row['scored']:,}", *(number(row[name]) for name in names)]
        for row in shown.to_dict("records")
    ]
    overall = ["(all)"] * len(labels) + [f"{result.scored:,}", *(number(result.metrics[name]) for name in names)]
    print()
    show_table([*labels, "scored", *names], [*rows, *[overall] * (len(table) > 1)], len(labels))
    if len(shown) < len(table):
        print(f"\nOf {len(table):,} series, these have the largest sMAPE. Pass --json for all.")
