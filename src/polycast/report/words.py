"""What the page says: its verdict, its headline figures, and numbers as people write them."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from polycast.core.errors import listing, plural
from polycast.core.step import DAY, Step
from polycast.data.steps import exact_span
from polycast.evaluate.evidence import Evaluation, series_names
from polycast.evaluate.score import Score
from polycast.report.standing import doubts, ranked
from polycast.report.subject import Subject
from polycast.report.theme import model_name

CLEAR_GAIN = 0.02
FEW_FORECASTS = 10  # of one series each
LOOSE_COVERAGE = 10  # points below their level, past which bounds are called too narrow


class Figure(NamedTuple):
    value: str
    meaning: str
    warns: bool = False


class Verdict(NamedTuple):
    headline: str
    lines: tuple[str, ...]
    figures: list[Figure]
    reassures: bool


def verdict(subject: Subject) -> Verdict:
    lines = subject.outlook.verdict if subject.outlook else ()
    if subject.judged is None:
        return Verdict("This forecast was not checked against these rows", lines, [], False)
    evaluation, lead = subject.judged
    skill = finite(evaluation.skill(lead))
    who = "On recent rows, this model" if subject.outlook else model_name(lead.model)
    if lead is evaluation.baseline:
        headline = "This is seasonal naive, the simple baseline"
    elif skill is None:
        headline = f"{who} could not be compared with the simple baseline"
    elif abs(skill) < CLEAR_GAIN:
        headline = f"{who} did about as well as the simple baseline"
    else:
        headline = f"{who} {'beat' if skill > 0 else 'did worse than'} the simple baseline"
    if not subject.outlook:
        lines = _backtest_lines(evaluation, lead)
    thin = lead.windows * len(subject.panel.targets) < FEW_FORECASTS
    if thin:
        lines = (*lines, "So few forecasts were scored that luck may have decided these figures.")
    return Verdict(headline, lines, _figures(evaluation, lead), (skill or 0) >= CLEAR_GAIN and not thin)


def scope(subject: Subject) -> str:
    """The line under the title."""
    step = subject.panel.schema.step
    parts = [f"{subject.series:,} series", f"{span(step, subject.task.horizon)} ahead"]
    if subject.outlook:
        times = subject.outlook.times
        together = (times[:, 0] == times[0, 0]).all()
        parts.append(period(step, times) if together else "from each id's own last row")
    return " · ".join(parts)


def data_facts(subject: Subject) -> dict[str, str]:
    panel, schema = subject.panel, subject.panel.schema
    missing = sum(int(np.isnan(column).sum()) for column in panel.targets)
    facts = {
        "Rows": f"{len(panel.times):,}" + ("" if panel.ids is None else f", in {plural(len(panel.ids), 'id')}"),
        "Period": period(schema.step, panel.times),
        "Time zone": schema.step.zone,
        "Step": span(schema.step, 1) if schema.step.dated else "numbered rows",
        "Season": plural(schema.season, "step") if schema.season > 1 else "none",
        "Targets": listing(schema.targets),
        "Past inputs": listing(schema.past),
        "Known ahead": listing(schema.known),
        "Missing": f"{missing:,} of {panel.targets.size:,} values" if missing else "nothing",
    }
    return {name: fact for name, fact in facts.items() if fact}


def baseline_meaning(subject: Subject) -> str:
    step, season = subject.panel.schema.step, subject.panel.schema.season
    return f"repeats the last {span(step, season)}" if season > 1 else "repeats the last value"


def span(step: Step, steps: int) -> str:
    return exact_span(step, steps) or f"{plural(steps, 'step')} of {step.freq}"


def period(step: Step, times: np.ndarray) -> str:
    ends = np.array([times.min(), times.max()])
    if not step.dated:
        return "step " + " to ".join(dict.fromkeys(map(str, ends)))
    clock = "" if step.seconds >= DAY else " %H:%M" if step.seconds >= 60 else " %H:%M:%S"
    monthly = step.rule.unit == "month"
    texts = (
        f"{time:%b %Y}" if monthly else f"{time.day} {time:%b %Y{clock}}" for time in pd.DatetimeIndex(step.wall(ends))
    )
    return " to ".join(dict.fromkeys(texts))


def finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def number(value: float | None, unit: str = "") -> str:
    """Three digits, or all that come before the point."""
    if value is None or not math.isfinite(value):
        return "–"
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e12 or not value else f"{value:#.3g}") + unit


def signed_share(value: float | None) -> str:
    return "–" if finite(value) is None else f"{value:+z,.0%}".replace("-", "−").replace("+0%", "0%")


def _backtest_lines(evaluation: Evaluation, lead: Score) -> tuple[str, ...]:
    lines = [f"Scored on rows that no model had learned from: {evaluation.method}"]
    if len(evaluation.scores) > 1 and finite(lead.metrics["mae_norm"]) is not None:
        order = ", ".join(model_name(score.model) for score in ranked(evaluation))
        lines.append(f"From the least error to the most: {order}.")
    if len(doubted := doubts(evaluation, lead)):
        names = series_names(evaluation.panel, *np.divmod(doubted, len(evaluation.panel.targets)))
        lines.append(f"Do not trust {lead.model} for {listing(names, 5)}: seasonal naive did better.")
    return tuple(lines)


def _figures(evaluation: Evaluation, lead: Score) -> list[Figure]:
    figures = []
    skill = finite(evaluation.skill(lead))
    if lead is not evaluation.baseline and skill is not None:
        meaning = f"{'less' if skill >= 0 else 'more'} error than seasonal naive"
        figures.append(Figure(f"{abs(skill):,.0%}", meaning, skill <= -CLEAR_GAIN))
    for level in evaluation.task.levels[:2]:
        if (held := finite(lead.metrics.get(f"coverage_{level:g}"))) is not None:
            meaning = f"of actuals fell inside the {level:g}%\N{NO-BREAK SPACE}bounds"
            figures.append(Figure(f"{held:.0f}%", meaning, held < level - LOOSE_COVERAGE))
    scored = int(np.isfinite(lead.by_series["mae_norm"]).sum())
    if lead is not evaluation.baseline and scored > 1:
        doubted = len(doubts(evaluation, lead))
        meaning = f"of {scored:,} series did clearly worse than seasonal naive"
        figures.append(Figure(f"{doubted:,}", meaning, doubted > 0))
    return figures
