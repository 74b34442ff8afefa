"""The page's charts as Plotly figures, for notebooks."""

from collections.abc import Sequence

import numpy as np
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

from polycast.core.errors import SettingError, suggest
from polycast.core.panel import Panel
from polycast.evaluate.evidence import Evaluation, Outlook, series_names
from polycast.report import score_charts
from polycast.report.series import MOST_ROWS, forecast_record
from polycast.report.series_charts import fill, forecast_chart
from polycast.report.theme import INK, Chart, label, layout

SERIES_BY_DEFAULT = 6
MOST_SERIES = 50
ROW_HEIGHT, ROW_GAP = 170, 80


def plot_outlook(outlook: Outlook, series: Sequence[str] | str | None = None) -> Figure:
    """A row for each series named, or for the first few. An id or a target names all of its series."""
    panel = outlook.panel
    matching = _find(panel, series)
    numbers = matching[: SERIES_BY_DEFAULT if series is None else MOST_SERIES]
    ids, targets = np.divmod(numbers, len(panel.targets))
    chart = forecast_chart(outlook)
    charts = [fill(chart, forecast_record(outlook, *pair, MOST_ROWS)) for pair in zip(ids, targets, strict=True)]
    title = f"Forecast of {label(outlook.name)} by {label(outlook.model)}"
    if len(numbers) < len(matching):
        title += f": the first {len(numbers)} of {len(matching):,} series"
    return _arrange(charts, series_names(panel, ids, targets), title, columns=1)


def plot_evaluation(evaluation: Evaluation) -> Figure:
    charts = [score_charts.by_model(evaluation), score_charts.by_step(evaluation)]
    titles = ["Error by model", "Error by step ahead"]
    return _arrange(charts, titles, f"Backtest of {label(evaluation.name)}", columns=2)


def _find(panel: Panel, series: Sequence[str] | str | None) -> np.ndarray:
    everything = np.arange(len(panel.starts) * len(panel.targets))
    if series is None:
        return everything
    ids, targets = np.divmod(everything, len(panel.targets))
    names = series_names(panel, ids, targets)
    spellings = [np.array(names), np.array(panel.schema.targets)[targets]]
    spellings += [] if panel.ids is None else [panel.ids.astype(str)[ids]]
    found: list[int] = []
    for name in map(str, [series] if np.isscalar(series) else series):
        matches = next((same for each in spellings if (same := each == name).any()), None)
        if matches is None:
            raise SettingError(f"'{name}' is not a series of this forecast. {suggest(name, names)}")
        found += everything[matches].tolist()
    if not found:
        raise SettingError("Name at least one series to plot, or leave `series` out.")
    return np.array(list(dict.fromkeys(found)))


def _arrange(charts: list[Chart], titles: list[str], title: str, columns: int) -> Figure:
    rows = len(charts) // columns
    height = max(rows * (ROW_HEIGHT + ROW_GAP) - ROW_GAP, 260)
    headings = [label(each, 80) for each in titles]
    figure = make_subplots(rows, columns, subplot_titles=headings, vertical_spacing=ROW_GAP / height)
    in_legend = set()
    for number, chart in enumerate(charts):
        place = {"row": number // columns + 1, "col": number % columns + 1}
        for trace in chart["data"]:
            listed = trace.get("showlegend", True) and trace["name"] not in in_legend
            in_legend |= {trace["name"]} if listed else set()
            figure.add_trace(trace | {"showlegend": listed}, **place)
        for shape in chart["layout"].get("shapes", ()):
            figure.add_shape(shape, **place)
        figure.update_xaxes(chart["layout"]["xaxis"], **place)
        figure.update_yaxes(chart["layout"]["yaxis"], **place)
    figure.update_annotations(font={"size": 13, "color": INK})
    figure.update_layout(layout(height + 160, template="none", hovermode="x unified"))
    return figure.update_layout(
        title={"text": title, "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 14}, "font": {"color": INK}},
        margin={"t": 105, "b": 55},
        legend={"y": 1 + 28 / height},
    )
