"""Error by model, by step and by series, and what the networks looked at."""

from itertools import pairwise

import numpy as np

from polycast.evaluate.evidence import Evaluation, series_names
from polycast.evaluate.score import Score
from polycast.report.standing import gains, ranked
from polycast.report.theme import INK, MUTED, WARNING, Chart, axis, colour, label, layout, model_name, named_axis

ERROR = "Mean error, in standard deviations"
GAIN = "Error removed, against seasonal naive"
MOST_NAMED_SERIES = 25
MOST_VARIABLES = 30


def by_model(evaluation: Evaluation) -> Chart:
    scores = ranked(evaluation)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [score.metrics["mae_norm"] for score in scores],
        "y": list(range(len(scores))),
        "width": min(0.6, 0.16 * len(scores)),
        "marker": {"color": [colour(evaluation, score) for score in scores]},
        "texttemplate": "%{x:.3~r}",
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "showlegend": False,
    }
    names = [label(model_name(score.model), 24) for score in scores]
    models = named_axis(names, range=[len(scores) - 0.5, -0.5], showgrid=False)
    frame = layout(max(260, 60 + 28 * len(scores)), xaxis=axis(ERROR, rangemode="tozero"), yaxis=models)
    frame["margin"]["r"] = 40  # for the longest bar's figure
    return {"data": [bars], "layout": frame}


def by_step(evaluation: Evaluation) -> Chart:
    horizon = evaluation.task.horizon
    lines = [
        {
            "type": "scatter",
            "name": label(model_name(score.model)),
            "x": list(range(1, horizon + 1)),
            "y": score.by_step["mae_norm"].astype(float).round(5).tolist(),
            "mode": "lines+markers" if horizon <= 18 else "lines",
            "line": {"color": colour(evaluation, score), "width": 2},
        }
        for score in ranked(evaluation)
    ]
    steps = axis("Steps ahead", showgrid=False, dtick=1 if horizon <= 12 else None)
    errors = axis("Mean error", rangemode="tozero", hoverformat=".3~r")
    return {"data": lines, "layout": layout(260, xaxis=steps, yaxis=errors, hovermode="x unified", showlegend=True)}


def by_series(evaluation: Evaluation, lead: Score) -> Chart | None:
    """Each series by name if they are few, and otherwise how their results are spread."""
    found = gains(evaluation, lead)
    scored = np.flatnonzero(~np.isnan(found))
    if lead is evaluation.baseline or len(scored) < 2:
        return None
    if len(scored) > MOST_NAMED_SERIES:
        return _spread(found[scored], colour(evaluation, lead))
    order = scored[np.argsort(-found[scored])]
    labels = series_names(evaluation.panel, *np.divmod(order, len(evaluation.panel.targets)))
    dots = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": label(model_name(score.model)),
            "x": gains(evaluation, score)[order].tolist(),
            "y": list(range(len(order))),
            "text": [label(name, 80) for name in labels],
            "marker": {"color": colour(evaluation, score), "size": 10, "opacity": 0.85},
            "hovertemplate": "%{text}: %{x:+.0%}",
        }
        for score in ranked(evaluation)
        if score is not evaluation.baseline
    ]
    gain = axis(GAIN, tickformat=",.1~%", rangemode="tozero", zeroline=True, zerolinecolor=MUTED)
    names = named_axis([label(name, 22) for name in labels], range=[len(order) - 0.5, -0.5])
    return {"data": dots, "layout": layout(90 + 24 * len(order), xaxis=gain, yaxis=names, showlegend=True)}


def explanation(evaluation: Evaluation, score: Score, kind: str) -> Chart:
    """One of `Model.explain`'s matrices, for the first variables."""
    shares = score.explanation[kind][:MOST_VARIABLES, :MOST_VARIABLES].astype(float)
    rows = [label(name, 18) for name in evaluation.panel.schema.targets[: len(shares)]]
    columns = [f"expert {number + 1}" for number in range(shares.shape[1])] if kind == "experts" else rows
    cells = {
        "type": "heatmap",
        "z": shares.round(4).tolist(),
        "text": [[f"{row} → {column}" for column in columns] for row in rows],
        "hovertemplate": "%{text}: %{z:.0%}<extra></extra>",
        "texttemplate": "%{z:.0%}" if len(columns) <= 8 else "",
        "colorscale": [[0, "#f6f9fe"], [1, "#7fabea"]],
        "textfont": {"color": INK},
        "zmin": 0,
        "zmax": float(np.nan_to_num(shares).max()) or 1,
        "showscale": len(columns) > 8,
        "colorbar": {"thickness": 8, "outlinewidth": 0, "tickformat": ".0%"},
        "xgap": 2,
        "ygap": 2,
    }
    across = named_axis(columns, showgrid=False, ticks="")
    down = named_axis(rows, showgrid=False, ticks="", autorange="reversed")
    return {"data": [cells], "layout": layout(max(240, 110 + 16 * len(rows)), xaxis=across, yaxis=down)}


def _spread(found: np.ndarray, tint: str) -> Chart:
    counts, edges = np.histogram(found.clip(-1, 1), np.linspace(-1, 1, 41).round(2))
    spans = [f"{low:+.0%} to {high:+.0%}" for low, high in pairwise(edges)]
    used = np.flatnonzero(counts)
    shown = slice(min(used[0], 18), max(used[-1] + 1, 22))  # always with both sides of zero
    bars = {
        "type": "bar",
        "x": (edges[shown] + 0.025).tolist(),
        "y": counts[shown].tolist(),
        "hovertext": ["-95% or worse", *spans[1:]][shown],
        "marker": {"color": [WARNING if edge < 0 else tint for edge in edges[shown]]},
        "hovertemplate": "%{y:,} series: %{hovertext}<extra></extra>",
    }
    gain = axis(GAIN, tickformat=",.1~%", zeroline=True, zerolinecolor=MUTED)
    return {"data": [bars], "layout": layout(240, xaxis=gain, yaxis=axis("Series"), bargap=0.1)}
