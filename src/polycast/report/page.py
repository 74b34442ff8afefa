"""One HTML file that holds everything it needs."""

import base64
import hashlib
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import msgspec
from markupsafe import Markup

from polycast.core.files import PathLike, atomic
from polycast.evaluate.evidence import Evaluation, Outlook
from polycast.report import score_charts, words
from polycast.report.explorer import SERIES_IN_PACK, Explorer
from polycast.report.series_charts import forecast_chart, past_chart
from polycast.report.standing import members, ranked
from polycast.report.subject import Subject
from polycast.report.theme import Chart, colour, model_name

EXPLANATIONS = ("attention", "mask", "experts")


class Inside(NamedTuple):
    """A look inside a network."""

    model: str
    kind: str
    chart: Chart


def write_report(found: Outlook | Evaluation, path: PathLike) -> None:
    page = render(Subject.of(found))
    with atomic(path) as scratch:
        scratch.write_bytes(page.encode(errors="replace"))  # a file's name need not be valid Unicode


def render(subject: Subject) -> str:
    # The browser runs these two scripts alone, by their hashes, and may fetch nothing.
    scripts = [_text("plotly", "package_data/plotly.min.js"), _text("polycast.report", "assets/page.js")]
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    return (
        _environment()
        .get_template("page.html")
        .render(
            subject=subject,
            verdict=words.verdict(subject),
            explorer=Explorer.of(subject),
            series_in_pack=SERIES_IN_PACK,
            forecast_chart=subject.outlook and forecast_chart(subject.outlook),
            style=Markup(_text("polycast.report", "assets/page.css")),
            scripts=map(Markup, scripts),
            hashes=hashes,
            **_evidence(subject),
        )
    )


def _evidence(subject: Subject) -> dict[str, Any]:
    if subject.judged is None:
        return {"evaluation": None}
    evaluation, lead = subject.judged
    return {
        "evaluation": evaluation,
        "lead": lead,
        "scores": ranked(evaluation),
        "past_chart": past_chart(evaluation, lead),
        "by_model": score_charts.by_model(evaluation),
        "by_step": score_charts.by_step(evaluation),
        "by_series": score_charts.by_series(evaluation, lead),
        "insides": [
            Inside(score.model, kind, score_charts.explanation(evaluation, score, kind))
            for score in evaluation.scores
            for kind in EXPLANATIONS
            if kind in score.explanation and score.explanation[kind].size > 1
        ],
        "most_variables": score_charts.MOST_VARIABLES,
    }


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("polycast.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"words": words, "colour": colour}
    environment.filters |= {
        "json": _json,
        "members": members,
        "model": model_name,
        "number": words.number,
        "share": words.signed_share,
    }
    return environment


def _json(value: Any) -> Markup:
    """For a script element, which no text can end without a `<`. NaN becomes null."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def _text(package: str, path: str) -> str:
    return files(package).joinpath(path).read_text(encoding="utf-8")
