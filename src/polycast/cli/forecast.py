"""`polycast forecast` and `polycast predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from polycast.cli.flags import with_flag_groups
from polycast.cli.model_flags import Data, Device, Future, ModelFlags, Out, Report
from polycast.cli.read_flags import ReadFlags
from polycast.cli.terminal import number, show_table, tell
from polycast.core.errors import SettingError
from polycast.core.files import check_outputs

if TYPE_CHECKING:
    from polycast.api.results import ForecastTable

Save = Annotated[Path | None, Option(metavar="FILE", help="Write the fitted model, for `polycast predict`.")]
SERIES_SHOWN = 12


@with_flag_groups
def forecast(
    data: Data,
    fitting: ModelFlags,
    reading: ReadFlags,
    model: Annotated[str, Option(metavar="NAME", help="See `polycast models`.")] = "auto",
    out: Out = None,
    report: Report = None,
    save: Save = None,
    future: Future = None,
) -> None:
    """Forecast what comes after the last row, with bounds."""
    from polycast.api.forecaster import Forecaster
    from polycast.data.future import known_future

    _check_paths(out, [report, save], [data, future])
    forecaster = Forecaster(model, **fitting.keywords(), **reading.keywords())
    dataset = forecaster.read(data)
    tell(dataset.notes)
    known_future(dataset.panel, dataset.options, fitting.horizon, future)  # fail now, not after training
    table = forecaster.fit(dataset).predict(future=future)
    tell([*table.outlook.notes[len(dataset.notes) :], *forecaster.verdict])
    if save:
        forecaster.save(save)
    _deliver(table, out)
    if report:
        table.report(report)
    tell(f"Wrote {path}" for path in (out, save, report) if path)


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL_FILE", help="From `polycast forecast --save`.")],
    data: Data,
    out: Out = None,
    report: Report = None,
    future: Future = None,
    update: Annotated[bool, Option("--update", help="First learn from the rows that are new.")] = False,
    save: Annotated[Path | None, Option(metavar="FILE", help="Keep the updated model. May be MODEL_FILE.")] = None,
    model: Annotated[
        list[str] | None, Option(metavar="FILE.py:CLASS", help="Your own class, if it was made from one.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Forecast newer data with a saved model."""
    from polycast.api.forecaster import load

    if save and not update:
        raise SettingError("--save keeps an updated model, so it needs --update.")
    _check_paths(out, [report], [data, future, model_file])
    check_outputs([save], [data, future, out, report])
    forecaster = load(model_file, device=device, classes=model or ())
    table = forecaster.update(data).predict(future=future) if update else forecaster.predict(data, future)
    tell(table.outlook.notes)
    _deliver(table, out)
    if report:
        table.report(report)
    if save:
        forecaster.save(save)
    elif update:
        tell([f"{model_file} is unchanged. Pass --save FILE to keep what was learned."])
    tell(f"Wrote {path}" for path in (out, save, report) if path)


def _check_paths(out: Path | None, outputs: list[Path | None], inputs: list[Path | str | None]) -> None:
    from polycast.data.write import check_format

    check_outputs([out, *outputs], inputs)
    if out:
        check_format(out)


def _deliver(table: "ForecastTable", out: Path | None) -> None:
    from polycast.data.write import write_csv, write_table

    if out:
        write_table(table, out)
    elif sys.stdout.isatty():
        _summarise(table)
    else:
        write_csv(table, sys.stdout)


def _summarise(table: "ForecastTable") -> None:
    horizon = table.outlook.task.horizon
    series = len(table) // horizon
    steps = range(horizon) if series * horizon <= 2 * SERIES_SHOWN else (0, horizon - 1)
    rows = table.iloc[[first * horizon + step for first in range(min(series, SERIES_SHOWN)) for step in steps]]
    labels = list(table.columns).index("forecast")
    rows = rows.astype({"time": str})
    print()
    show_table(rows.columns, ([*row[:labels], *map(number, row[labels:])] for row in rows.to_numpy()), labels)
    if len(rows) < len(table):
        print(f"\nThese are {len(rows)} of {len(table):,} rows. Pass --out FILE for all of them.")
