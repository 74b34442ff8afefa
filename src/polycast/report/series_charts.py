"""The charts of one series, with blanks where its numbers go.

The page holds each chart once, and fills it in for the series that is picked, just as `fill` does here.
"""

from typing import Any

from polycast.core.step import DAY, Step
from polycast.core.task import Task
from polycast.evaluate.evidence import Evaluation, Outlook
from polycast.evaluate.score import Score
from polycast.report.series import Record
from polycast.report.theme import BLUE, INK, Chart, axis, colour, faded, label, layout, model_name

NUMBER = ",.12~g"
CLOCKS = ((DAY, ""), (60, ", %H:%M"), (1, ", %H:%M:%S"), (0, ", %H:%M:%S.%L"))  # by seconds in a step
FEW_STEPS = 18  # up to which each step of a forecast gets a dot
FEW_MODELS = 3  # past which all but the lead and the baseline wait for a click in the legend


def blank(name: str) -> dict[str, str]:
    return {"$": name}


def fill(part: Any, record: Record) -> Any:
    if isinstance(part, list):
        return [fill(each, record) for each in part]
    if isinstance(part, dict):
        return record[part["$"]] if "$" in part else {key: fill(each, record) for key, each in part.items()}
    return part


def forecast_chart(outlook: Outlook) -> Chart:
    """History, forecast and bounds, for a `forecast_record`."""
    task = outlook.task
    bounds = "".join(
        f"<br>{level:g}% bounds: %{{customdata[{2 * n}]:{NUMBER}}} to %{{customdata[{2 * n + 1}]:{NUMBER}}}"
        for n, level in enumerate(task.levels)
    )
    forecast = _line("Forecast", "ahead", "point", BLUE, 2.2, dotted=task.horizon <= FEW_STEPS)
    forecast |= {"customdata": blank("bounds"), "hovertemplate": f"Forecast: %{{y:{NUMBER}}}{bounds}<extra></extra>"}
    bridge = _line("Forecast", "bridge_time", "bridge", faded(BLUE, 0.5), 1.4)
    future = {"type": "rect", "x0": blank("now"), "x1": blank("end"), "y0": 0, "y1": 1, "yref": "y domain"}
    chart = _layout(outlook.panel.schema.step, 320)
    chart["shapes"] = [{**future, "fillcolor": faded(BLUE, 0.04), "line": {"width": 0}, "layer": "below"}]
    chart["xaxis"]["range"], chart["yaxis"]["range"] = blank("time_view"), blank("value_view")
    silent = {"showlegend": False, "hoverinfo": "skip"}
    return {"data": [*_bands(task, BLUE), *_actuals(), bridge | silent, forecast], "layout": chart}


def past_chart(evaluation: Evaluation, lead: Score) -> Chart:
    """Scored forecasts against what happened, for a `past_record`."""
    scores, horizon, tint = evaluation.scores, evaluation.task.horizon, colour(evaluation, lead)
    lines = []
    for number, score in sorted(enumerate(scores), key=lambda pair: pair[1] is lead):  # the lead lies on top
        name, width = label(model_name(score.model)), 2 if score is lead else 1.2
        line = _line(name, "ahead", f"point_{number}", colour(evaluation, score), width, horizon <= FEW_STEPS)
        waits = len(scores) > FEW_MODELS and score not in (lead, evaluation.baseline)
        lines.append(line | {"visible": "legendonly" if waits else True, "legendrank": 2 + (score is not lead)})
    ring = {"size": 7, "color": "white", "line": {"color": tint, "width": 1.6}}
    starts = _line(label(model_name(lead.model)), "start_time", "start", tint, 0)
    starts |= {"mode": "markers", "marker": ring, "showlegend": False, "hoverinfo": "skip"}
    bands = _bands(evaluation.task, tint) if len(lead.examples) > 1 else []
    return {
        "data": [*bands, *lines[:-1], *_actuals(), lines[-1], starts],
        "layout": _layout(evaluation.panel.schema.step, 280),
    }


def _line(name: str, x: str, y: str, tint: str, width: float, dotted: bool = False) -> dict[str, Any]:
    return {
        "type": "scatter",
        "name": name,
        "legendgroup": name,
        "legendrank": 2,
        "x": blank(x),
        "y": blank(y),
        "mode": "lines+markers" if dotted else "lines",
        "line": {"color": tint, "width": width},
        "marker": {"color": tint, "size": 5},
    }


def _actuals() -> list[dict[str, Any]]:
    lone = _line("Actual", "lone_time", "lone", INK, 0)
    return [
        _line("Actual", "time", "actual", INK, 1.4) | {"legendrank": 1},
        lone | {"mode": "markers", "showlegend": False, "hoverinfo": "skip"},
    ]


def _bands(task: Task, tint: str) -> list[dict[str, Any]]:
    width = 10 if task.horizon == 1 else 0  # one step's band has no area, so its edge has to show it
    bands = []
    for number, level in enumerate(task.levels):
        shade = faded(tint, 0.11 + 0.09 * (1 - number / max(1, len(task.levels) - 1)))
        band = _line(f"{level:g}% bounds", "band_time", f"band_{number}", shade, width)
        bands.append(band | {"fill": "toself", "fillcolor": shade, "hoverinfo": "skip", "legendrank": 4})
    return bands


def _layout(step: Step, height: int) -> dict[str, Any]:
    if step.dated:
        time = axis(type="date", hoverformat=_time_format(step), showgrid=False, ticks="outside")
    else:
        time = axis("Step", type="linear", hoverformat="d", showgrid=False, ticks="outside")
    value = axis(type="linear", hoverformat=NUMBER, separatethousands=True, ticklabelstandoff=4)
    return layout(height, xaxis=time | {"tickcolor": "#cfd6df"}, yaxis=value, hovermode="x unified")


def _time_format(step: Step) -> str:
    if step.rule.unit == "month":
        return "%b %Y"
    clock = next(text for least, text in CLOCKS if step.seconds >= least)
    return f"%a %-d %b %Y{clock}"
