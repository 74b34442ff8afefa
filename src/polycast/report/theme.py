"""What all charts share: colours, axes, and labels that stay text."""

import html
from typing import Any

from polycast.evaluate.evidence import Evaluation
from polycast.evaluate.score import Score

Chart = dict[str, Any]  # Plotly's `data` and `layout`

INK, MUTED, GRID, BASELINE, WARNING = "#1f2a37", "#5b6776", "#edf0f4", "#98a2b0", "#b4530a"
BLUE = "#1f63c6"
PALETTE = (BLUE, "#e07b1a", "#12917e", "#a24fb5", "#c9405c", "#7d8a1c", "#35a6d6", "#8a5a3c")
FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif'


def label(text: object, most: int = 40) -> str:
    """Text that Plotly shows as it is. Unescaped, it would obey tags, `%{fields}` and `$TeX$`."""
    plain = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(plain) > most:  # long names tend to differ at one end or the other
        plain = f"{plain[: most // 2]}…{plain[1 - most // 2 :]}"
    return html.escape(plain, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def model_name(name: str) -> str:
    return "seasonal naive" if name == "seasonal_naive" else name


def colour(evaluation: Evaluation, score: Score) -> str:
    """A model's colour in every chart. The baseline is grey, unless it is alone."""
    others = [each for each in evaluation.scores if each is not evaluation.baseline] or [score]
    return PALETTE[others.index(score) % len(PALETTE)] if score in others else BASELINE


def faded(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    heading = {"text": title, "standoff": 8, "font": {"size": 12}}
    return {"title": heading, "gridcolor": GRID, "zeroline": False, "automargin": True, **options}


def named_axis(names: list[str], **options: Any) -> dict[str, Any]:
    """Positions 0, 1, 2… with these labels. As categories, names that look alike would merge."""
    return axis(tickvals=list(range(len(names))), ticktext=names, ticklabelstandoff=6, **options)


def layout(height: int, **options: Any) -> dict[str, Any]:
    return {
        "height": height,
        "font": {"family": FONT, "size": 12, "color": MUTED},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "hoverlabel": {"bgcolor": "white", "bordercolor": BASELINE, "font": {"color": INK}, "namelength": -1},
        **options,
    }
