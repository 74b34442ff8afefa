"""`polycast backtest`."""

from json import dumps
from typing import TYPE_CHECKING, Annotated

from typer import Option

from polycast.cli.flags import with_flag_groups
from polycast.cli.model_flags import Data, ModelFlags, Report
from polycast.cli.read_flags import ReadFlags
from polycast.cli.terminal import number, show_table, tell
from polycast.core.errors import SettingError
from polycast.core.files import check_outputs

if TYPE_CHECKING:
    from polycast.api.results import Backtest

UNDEFINED = {
    "missing": "every metric, as they are missing",
    "mape": "MAPE, as they are 0",
    "mase": "MASE, as their series never changed",
}


@with_flag_groups
def backtest(
    data: Data,
    fitting: ModelFlags,
    reading: ReadFlags,
    model: Annotated[list[str] | None, Option(metavar="NAME", help="Repeat it to compare. [default: auto]")] = None,
    protocol: Annotated[str | None, Option(metavar="tfb", help="Use TFB's rows, split and metrics.")] = None,
    strategy: Annotated[str, Option(metavar="rolling|fixed", help="Many forecasts, or the last only.")] = "rolling",
    stride: Annotated[int | None, Option(metavar="S", help="Steps between rolling forecasts.")] = None,
    split: Annotated[str, Option(metavar="test|validation", help="The rows to score.")] = "test",
    by: Annotated[str | None, Option(metavar="series|step", help="Also show the error for each.")] = None,
    json: Annotated[bool, Option("--json", help="Print every metric and setting as JSON.")] = False,
    report: Report = None,
) -> None:
    """Score models on the last rows, which they do not see."""
    from polycast.api.backtest import backtest as run

    if by not in (None, "series", "step"):
        raise SettingError(f"--by takes series or step, not '{by}'.")
    check_outputs([report], [data])
    plan = {"protocol": protocol, "strategy": strategy, "stride": stride, "split": split}
    result = run(data, model or ["auto"], **plan, **fitting.keywords(), **reading.keywords())  # type: ignore[arg-type]
    tell([*result.evaluation.notes, *(note for score in result for note in score.notes), result.evaluation.method])
    tell(f"{count:,} actuals are left out of {UNDEFINED[kind]}." for kind, count in result[0].left_out.items() if count)
    if json:
        print(dumps([score.to_json() for score in result], indent=2))
    else:
        _show_scores(result, standardised=protocol is not None)
        if by:
            table = result.by_series() if by == "series" else result.by_step()
            labels = list(table.columns).index("mae_norm")
            print()
            show_table(table.columns, ([*row[:labels], *map(number, row[labels:])] for row in table.to_numpy()), labels)
    if report:
        result.report(report)
        tell([f"Wrote {report}"])


def _show_scores(result: "Backtest", standardised: bool) -> None:
    levels = result.evaluation.task.levels
    names = ["mse_norm", "mae_norm"] if standardised else ["mae", "smape", "mase"]
    twin = "_norm" * standardised
    names += [*(f"coverage_{level:g}" for level in levels), f"width_{levels[0]:g}{twin}", f"pinball{twin}"]
    rows = []
    for score in result:
        skill, seconds = result.evaluation.skill(score), score.fit_seconds + score.predict_seconds
        metrics = (number(score.metrics[name]) for name in names)
        rows.append([score.model, *metrics, "-" if skill is None else f"{skill:+.0%}", f"{seconds:.1f}"])
    print()
    show_table(["model", *names, "skill", "seconds"], rows)
